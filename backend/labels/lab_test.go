//go:build lab

package labels

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"yarndeck/backend/api"
	"yarndeck/backend/yarn"
	"yarndeck/test/lab"
)

// TestEditsOnHadoop makes random edits on a Capacity ResourceManager whose hosts have several nodes, and undoes half.
func TestEditsOnHadoop(t *testing.T) {
	l := lab.New(t, lab.Options{Members: []string{"west"}})
	if err := l.Load("west node 127.2.0.1:8042 8192 4", "west node 127.2.0.3:8042 4096 4", "west node 127.2.0.3:8043 4096 4 disks failed"); err != nil {
		t.Fatal(err)
	}
	endpoint, err := yarn.ParseEndpoint(l.URL("west"))
	if err != nil {
		t.Fatal(err)
	}
	rm := hadoop{t, yarn.New(endpoint, yarn.Options{User: "yarn"})}
	defer rm.Close()
	lab.Await(t, func() error {
		if !slices.ContainsFunc(rm.tell().Nodes, isDown) {
			return errors.New("no node is unhealthy")
		}
		return nil
	})

	random, written, twice, shifts := rand.New(rand.NewPCG(1, 1)), 0, 0, 0
	for range 150 {
		first := rm.tell()
		edit := randomEdit(random, first)
		if edit.Violations != nil {
			continue
		}
		after := rm.write(first, edit)
		written, twice, shifts = written+1, twice+len(edit.Replace)/2, shifts+len(edit.Impact.Queues)
		if random.IntN(2) == 0 {
			undone := rm.write(after, PlanUndo(after, edit.Delta))
			same(t, Partitions(Cluster{Book: undone.Book, Nodes: idle(undone.Nodes)}), Partitions(Cluster{Book: first.Book, Nodes: idle(first.Nodes)}))
		}
	}
	if t.Logf("%d edits, %d with two replaces, %d queue guarantees", written, twice, shifts); twice == 0 || shifts == 0 && !strings.HasPrefix(lab.Version(), "2.") {
		t.Error("the edits were too simple")
	}
}

func idle(nodes []*api.Node) (unused []*api.Node) {
	for _, node := range nodes {
		unused = append(unused, &api.Node{Id: node.Id, State: node.State, Label: node.Label, Total: node.Total})
	}
	return unused
}

func randomEdit(random *rand.Rand, c Cluster) Edit {
	var batch []*api.Assignment
	for range 1 + random.IntN(2) {
		id := nodeID{[]string{"127.2.0.1", "127.2.0.3"}[random.IntN(2)], []int32{0, 0, 8041, 8042, 8043}[random.IntN(5)]}
		batch = append(batch, id.assign([]string{"gpu", "ssd", "spare", ""}[random.IntN(4)]))
	}
	switch roll := random.IntN(12); roll {
	case 0, 1:
		return PlanAdd(c, []*api.Label{{Name: "spare"}})
	case 2:
		return PlanRemove(c, []string{"spare"})
	case 3:
		return PlanAssign(c, attach, batch[:1])
	case 4, 5:
		return PlanAssign(c, detach, []*api.Assignment{idOf(batch[0]).assign(managerOf(c).label(idOf(batch[0])))})
	}
	return PlanAssign(c, set, batch)
}

type hadoop struct {
	t *testing.T
	*yarn.ResourceManager
}

func (rm hadoop) tell() Cluster {
	book, bookErr := rm.Labels(rm.t.Context())
	nodes, nodesErr := rm.Nodes(rm.t.Context())
	queues, queuesErr := rm.Queues(rm.t.Context())
	if err := errors.Join(bookErr, nodesErr, queuesErr); err != nil {
		rm.t.Fatal(err)
	}
	slices.SortFunc(nodes, func(a, b *api.Node) int { return api.CompareNatural(a.Id, b.Id) })
	return Cluster{Book: book, Nodes: nodes, Queues: queues}
}

// write sends an edit, and waits until the ResourceManager's figures are the forecast ones.
func (rm hadoop) write(first Cluster, edit Edit) (after Cluster) {
	t := rm.t
	refusedFor(t, edit.Violations)
	var err error
	if edit.Add != nil {
		err = rm.AddLabels(t.Context(), edit.Add)
	}
	for _, call := range edit.Replace {
		err = errors.Join(err, rm.ReplaceLabels(t.Context(), call))
	}
	if edit.Remove != nil {
		err = errors.Join(err, rm.RemoveLabels(t.Context(), edit.Remove))
	}
	if differences := Verify(rm.tell().Book, edit.Delta); err != nil || differences != nil {
		t.Fatalf("%v, %v after %v on %v", err, differences, edit.Replace, first.Book)
	}
	lab.Await(t, func() error {
		after = rm.tell()
		return missedForecast(after, edit.Impact)
	})
	return after
}

func missedForecast(c Cluster, impact *api.LabelImpact) error {
	for _, p := range Partitions(c) {
		for _, shift := range impact.Partitions {
			if shift.Label == p.Name && !shift.After.Equal(p.Capacity) {
				return fmt.Errorf("partition %v, forecast %v", p, shift)
			}
		}
		// Root is guaranteed the whole of each partition that the lab shares out. Hadoop 2 does not give that as a resource.
		if root := partOf(c.Queues[0], p.Name).GetMin(); root != nil && (p.Name == "" || p.Name == "gpu") && root.MemoryMb != p.Capacity.MemoryMb {
			return fmt.Errorf("partition %v, but root has %v", p, root)
		}
	}
	for _, shift := range impact.Queues {
		queue := c.Queues[slices.IndexFunc(c.Queues, func(q *api.Queue) bool { return q.Path == shift.Path })]
		// Hadoop rounds down at each level of the tree.
		if gap := partOf(queue, shift.Label).GetMin().GetMemoryMb() - shift.After.MemoryMb; max(gap, -gap) > 2 {
			return fmt.Errorf("queue %v, forecast %v", partOf(queue, shift.Label), shift)
		}
	}
	return nil
}
