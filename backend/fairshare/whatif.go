package fairshare

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
)

// Load is the state of a cluster for which shares are wanted.
type Load struct {
	Cluster *api.Resource
	// Active are the leaves that have a runnable application. A path may leave out "root.".
	Active []string
	// Live are queues of a running scheduler that stay even if the config does not declare them.
	Live []*api.Queue
}

// LoadOf reads the size and the active leaves from the rows of one Fair sub-cluster. Cluster is nil if they do not give it.
// Live is set to the leaves in use, which a reload would keep.
func LoadOf(rows []*api.Queue) Load {
	load := Load{Cluster: clusterOf(rows)}
	for _, row := range rows {
		// A share shows that a queue is active, whether or not its applications are counted.
		active := row.GetRunnableApps() > 0 || row.FairShare.GetMemoryMb() > 0
		if row.Leaf && active {
			load.Active = append(load.Active, row.Path)
		}
		if row.Leaf && (active || row.GetHeldApps() > 0) {
			load.Live = append(load.Live, row)
		}
	}
	return load
}

// Shares returns the queues that a config makes, with their steady and instantaneous shares under a load. Only the
// settings and shares of the rows mean anything. It fails if an active queue is neither a leaf of the config nor live.
func Shares(config *Config, load Load) ([]*api.Queue, error) {
	t := New(config)
	t.SetCluster(load.Cluster)
	live := make(map[string]bool, len(load.Live))
	for _, row := range load.Live {
		live[row.Path] = true
		if q, err := t.findOrDraft(FullPath(row.Path), row.Leaf); err == nil {
			if t.attach(q); row.Weight != nil && q.parent != nil && q.parent.settings.Reservable {
				q.weight = *row.Weight
			}
		}
	}
	for _, path := range load.Active {
		switch q := t.Queue(path); {
		case q != nil && q.leaf:
			for ; q != nil; q = q.parent {
				q.apps, q.slots.running = q.apps+1, q.slots.running+1
			}
		case live[path]:
		case q != nil:
			return nil, fmt.Errorf("%s is not a leaf queue: name the active leaves in it", q.name)
		default:
			return nil, noSuchQueue(FullPath(path), slices.Sorted(maps.Keys(t.queues)))
		}
	}
	t.DivideSteadyShares()
	t.divide(instantaneous)
	return t.Rows(), nil
}

func noSuchQueue(path string, known []string) error {
	return fmt.Errorf("there is no queue %s%s", api.CleanText(path), api.DidYouMean(path, known))
}

// Edit changes some settings of one queue; a nil field is left as it is.
type Edit struct {
	Weight *float32
	// Max leaves the further types that it does not name unlimited.
	Min, Max *api.Resource
}

// Edits are by queue path, which may leave out "root.".
type Edits map[string]Edit

// Checked returns the edits by full path, or an error if a path or a value is not valid.
func (edits Edits) Checked() (Edits, error) {
	checked := make(Edits, len(edits))
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		path, edit := FullPath(name), edits[name]
		if err := checkPath(path); err != nil {
			return nil, err
		}
		if _, twice := checked[path]; twice {
			return nil, fmt.Errorf("%s is edited twice", path)
		}
		if w := edit.Weight; w != nil && !(*w >= 0 && *w <= math.MaxFloat32) {
			return nil, fmt.Errorf("the weight of %s must be a finite number, 0 or more", path)
		}
		if negative(edit.Min) || negative(edit.Max) {
			return nil, fmt.Errorf("the minimum and maximum of %s may not be negative", path)
		}
		checked[path] = edit
	}
	return checked, nil
}

func negative(r *api.Resource) bool {
	return slices.Min(slices.AppendSeq([]int64{r.GetMemoryMb(), r.GetVcores()}, maps.Values(r.GetOthers()))) < 0
}

// Apply makes the edit in settings.
func (e Edit) Apply(s *Settings) {
	if e.Weight != nil {
		s.Weight = *e.Weight
	}
	if e.Min != nil {
		s.Min = e.Min
	}
	if e.Max != nil {
		s.Max = LimitOf(e.Max)
	}
}

// WhatIf returns copies of the rows of one Fair sub-cluster as they would be after the edits: Weight, Min, Max, both shares
// and Next are computed anew, and usage and demand stay. It fails if a row lacks a figure that the shares depend on, as the
// weights are lacking before Hadoop 3.4.
func WhatIf(queues []*api.Queue, edits Edits) ([]*api.Queue, error) {
	load := LoadOf(queues)
	config, err := configOf(queues, load.Cluster, edits)
	if err != nil {
		return nil, err
	}
	computed, err := Shares(config, load)
	if err != nil {
		return nil, err
	}
	byPath := make(map[string]*api.Queue, len(computed))
	for _, row := range computed {
		byPath[row.Path] = row
	}
	rows := make([]*api.Queue, len(queues))
	for i, old := range queues {
		row, now := proto.CloneOf(old), byPath[old.Path]
		if now == nil {
			return nil, fmt.Errorf("%s has a policy that its parent forbids, or no parent", old.Path)
		}
		row.Weight, row.Min, row.Max, row.FairShare, row.SteadyShare = now.Weight, now.Min, now.Max, now.FairShare, now.SteadyShare
		if old.ConfiguredMax != nil {
			row.ConfiguredMax = now.ConfiguredMax
		}
		rows[i] = row
	}
	Rank(rows)
	return rows, nil
}

// configOf declares the live queues with the settings that their rows show, and makes the edits.
func configOf(rows []*api.Queue, cluster *api.Resource, edits Edits) (*Config, error) {
	edits, err := edits.Checked()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || rows[0].Scheduler != api.Scheduler_SCHEDULER_FAIR {
		return nil, errors.New("a what-if needs the queues of a Fair Scheduler")
	}
	types, sized := typesOf(cluster)
	if !sized {
		return nil, fmt.Errorf("the size of the cluster is unknown, or has over %d resource types", MaxResourceTypes)
	}
	config, paths := NewConfig(), make([]string, len(rows))
	config.ResourceTypes, config.Queues = types, make([]Declared, len(rows))
	for i, row := range rows {
		settings, err := settingsOf(row, cluster)
		if err != nil {
			return nil, err
		}
		edits[row.Path].Apply(&settings)
		delete(edits, row.Path)
		config.Queues[i], paths[i] = Declared{Path: row.Path, Leaf: row.Leaf, Settings: settings}, row.Path
	}
	if len(edits) > 0 {
		return nil, noSuchQueue(slices.Min(slices.Collect(maps.Keys(edits))), paths)
	}
	return config, nil
}

func settingsOf(row *api.Queue, cluster *api.Resource) (Settings, error) {
	switch {
	case row.Weight == nil:
		return Settings{}, fmt.Errorf("the weight of %s is unknown: a ResourceManager gives it from Hadoop 3.4 on", row.Path)
	case row.Min == nil || row.Max == nil || !slices.Contains([]Policy{Fair, DRF, FIFO}, Policy(row.Policy)):
		return Settings{}, fmt.Errorf("the minimum, maximum or policy of %s is unknown", row.Path)
	}
	// A maximum that was cut to the cluster is taken for none, unless the row gives it uncut too.
	uncut := func(shown, whole, configured int64) int64 {
		if shown < whole {
			return shown
		}
		if row.ConfiguredMax != nil && configured >= whole {
			return configured
		}
		return math.MaxInt64
	}
	most := &api.Resource{
		MemoryMb: uncut(row.Max.MemoryMb, cluster.MemoryMb, row.ConfiguredMax.GetMemoryMb()),
		Vcores:   uncut(row.Max.Vcores, cluster.Vcores, row.ConfiguredMax.GetVcores()),
		Others:   map[string]int64{},
	}
	for name, whole := range cluster.Others {
		most.Others[name] = uncut(row.Max.Others[name], whole, row.ConfiguredMax.GetOthers()[name])
	}
	return Settings{Policy: Policy(row.Policy), Weight: *row.Weight, Min: row.Min, Max: LimitOf(most)}, nil
}
