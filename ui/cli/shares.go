package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"yarndeck/backend/allocfile"
	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
)

// sharesRun is one question about the shares that a file gives.
type sharesRun struct {
	offline
	size    sizeFlags
	active  optionalList
	against string
}

func sharesCommand(inv *invocation) *cobra.Command {
	run := &sharesRun{offline: offline{inv: inv}}
	cmd := &cobra.Command{
		Use:   "shares FILE",
		Short: "Compute the shares that an allocation file gives",
		Long: "The steady share divides the cluster among all queues, and the fair share among the active ones. " +
			"With a target, the size and the active queues default to those of each Fair sub-cluster; without, no queue is active. " +
			"The current context is the target when -s is given, or the size is not.",
		Example: `yarndeck shares fair-scheduler.xml --memory 4t --vcores 1024 --active prod.etl,adhoc
yarndeck --rm rm1 shares new.xml --against fair-scheduler.xml`,
		PreRunE: func(*cobra.Command, []string) error {
			run.needsCluster = run.size.memoryMB == nil || run.size.vcores == nil
			live, err := run.live()
			if err == nil && !live && run.needsCluster {
				return usagef("shares needs --memory and --vcores, a target flag such as --rm, or a current context")
			}
			return err
		},
	}
	run.size.declare(cmd, "cluster")
	cmd.Flags().Var(&run.active, "active", "the leaf `QUEUES` that have applications, with commas between")
	cmd.Flags().StringVar(&run.against, "against", "", "show what each queue gains or loses from this older `FILE`")
	annotateColumns(cmd, shareTable(true, true, true))
	return takes(offlineCommand(&run.offline, cmd, run.print), "filter", "sort", "wide")
}

func (r *sharesRun) print(ctx context.Context, name string) error {
	file, err := r.parse(ctx, name)
	if err != nil {
		return err
	}
	var old *allocfile.File
	if r.against != "" {
		if old, err = r.parse(ctx, r.against); err != nil {
			return err
		}
	}
	live, err := r.live()
	if err != nil {
		return err
	}
	trees := r.trees
	if !live {
		trees = [][]*api.Queue{nil}
	} else if len(trees) == 0 {
		return errors.New("no sub-cluster that answered runs the Fair Scheduler")
	}
	var rows []*share
	for _, tree := range trees {
		more, err := r.sharesOn(tree, file, old)
		if err != nil {
			return err
		}
		rows = append(rows, more...)
	}
	anyActive := slices.ContainsFunc(rows, func(row *share) bool { return row.active })
	if err := printTable(r.inv, shareTable(live, old != nil, anyActive), r.inv.shareLayout(), rows); err != nil {
		return err
	}
	if old != nil && r.inv.flags.format == formatTable && !slices.ContainsFunc(rows, func(row *share) bool { return row.change() != shareSame }) {
		r.inv.note("No share changes.")
	}
	return nil
}

// sharesOn computes the rows for one sub-cluster's live tree, or with nil for the cluster that the flags describe.
func (r *sharesRun) sharesOn(tree []*api.Queue, file, old *allocfile.File) ([]*share, error) {
	var load fairshare.Load
	subCluster := ""
	if tree != nil {
		load, subCluster = fairshare.LoadOf(tree), tree[0].SubCluster
	}
	if load.Cluster == nil && (r.size.memoryMB == nil || r.size.vcores == nil) {
		return nil, fmt.Errorf("%s does not tell its size: give --memory and --vcores", subCluster)
	}
	load.Cluster = r.size.over(load.Cluster)
	if r.active != nil {
		load.Active = make([]string, len(r.active))
		for i, name := range r.active {
			load.Active[i] = fairshare.FullPath(name)
		}
	}
	var before []*api.Queue
	if old != nil {
		var err error
		if before, err = sharesBefore(old, &load); err != nil {
			return nil, err
		}
	}
	after, err := fairshare.Shares(file.Config, load)
	if err != nil {
		return nil, fmt.Errorf("--active: %w", err)
	}
	return pairShares(subCluster, before, after, load.Active), nil
}

// sharesBefore gives the old file's shares, in which an active queue that is new takes no part. It adds the active ones
// to the load's live queues, because a reload keeps a queue with applications though the file no longer has it.
func sharesBefore(old *allocfile.File, load *fairshare.Load) ([]*api.Queue, error) {
	leaves := map[string]bool{}
	for _, queue := range load.Live {
		leaves[queue.Path] = true
	}
	for queue := range fairshare.New(old.Config).Queues() {
		leaves[queue.Path()] = leaves[queue.Path()] || queue.Leaf()
	}
	then := *load
	then.Active = slices.DeleteFunc(slices.Clone(load.Active), func(path string) bool { return !leaves[path] })
	for _, path := range then.Active {
		load.Live = append(load.Live, &api.Queue{Path: path, Leaf: true})
	}
	return fairshare.Shares(old.Config, then)
}

// pairShares joins two trees by path, and keeps the order of both: parents first, and siblings by name.
func pairShares(subCluster string, before, after []*api.Queue, active []string) []*share {
	byPath, children := map[string]*share{}, map[string][]*share{}
	rowOf := func(queue *api.Queue) *share {
		if byPath[queue.Path] == nil {
			byPath[queue.Path] = &share{subCluster: subCluster, queue: queue}
			children[queue.Parent] = append(children[queue.Parent], byPath[queue.Path])
		}
		return byPath[queue.Path]
	}
	for _, queue := range after {
		rowOf(queue).after = queue
	}
	for _, queue := range before {
		rowOf(queue).before = queue
	}
	for _, path := range active {
		for row := byPath[path]; row != nil; row = byPath[row.queue.Parent] {
			row.active = true
		}
	}
	rows := make([]*share, 0, len(byPath))
	var descend func(parent string)
	descend = func(parent string) {
		slices.SortStableFunc(children[parent], func(a, b *share) int { return api.CompareNatural(a.queue.Name, b.queue.Name) })
		for _, row := range children[parent] {
			rows = append(rows, row)
			descend(row.queue.Path)
		}
	}
	descend("")
	return rows
}
