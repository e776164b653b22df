package embedded

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/embedded/stored"
	"yarndeck/backend/store"
)

// change checks a write against the cluster, which it leaves as it is, and either refuses it or records its effect in
// next, a copy of the edits in force. A new kind of write is a field of stored.Edits, a change that sets it, and a step in
// adopt that acts on it.
type change func(c *cluster, next *stored.Edits) error

// write makes a change once the sub-cluster is reached.
func (m *member) write(ctx context.Context, work func() error) error {
	_, err := call(ctx, m.link, func() (struct{}, error) { return struct{}{}, work() })
	return err
}

// commit checks a change and stores it in one transaction, and only then puts it in force.
func (m *member) commit(edit change) error {
	m.editing.Lock()
	defer m.editing.Unlock()
	if m.journal == nil {
		next, err := m.cluster.propose(edit)
		if err != nil {
			return err
		}
		return m.cluster.adopt(next, m.options.Now())
	}
	record, err := m.journal.Replace(func(present store.Record) ([]byte, error) {
		if err := m.takeUp(present); err != nil {
			return nil, err
		}
		next, err := m.cluster.propose(edit)
		if err != nil {
			return nil, err
		}
		return proto.Marshal(next)
	})
	if err != nil {
		return err
	}
	return m.takeUp(record)
}

// follow takes up what other processes have stored.
func (m *member) follow() error {
	if m.journal == nil {
		return nil
	}
	m.editing.Lock()
	defer m.editing.Unlock()
	record, err := m.journal.Load(m.revision)
	if err != nil || record.Revision == m.revision {
		return err
	}
	return m.takeUp(record)
}

func (m *member) takeUp(record store.Record) error {
	edits := &stored.Edits{}
	err := proto.Unmarshal(record.Data, edits)
	if err == nil && edits.Version > stored.Version {
		return fmt.Errorf("the demo's edits have format version %d, and this yarndeck reads version %d: upgrade yarndeck",
			edits.Version, stored.Version)
	}
	if err == nil {
		err = m.cluster.adopt(edits, m.options.Now())
	}
	if err != nil {
		return m.journal.Damaged(fmt.Errorf("the edits of %s: %w", m.spec.id, err))
	}
	m.revision = record.Revision
	return nil
}

func (c *cluster) propose(edit change) (*stored.Edits, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := proto.CloneOf(c.edits)
	next.Version = stored.Version
	return next, edit(c, next)
}

// adopt puts edits in force in place of the present ones, or fails and changes nothing.
func (c *cluster) adopt(next *stored.Edits, wall time.Time) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	relabelled := !proto.Equal(next.Labels, c.edits.Labels)
	reloaded := !bytes.Equal(next.Allocations, c.edits.Allocations)
	excluded := !maps.Equal(next.ExcludedUntilMs, c.edits.ExcludedUntilMs)

	file := c.spec.allocations
	if reloaded && len(next.Allocations) > 0 {
		if file, err = readAllocations(next.Allocations); err != nil {
			return err
		}
	}
	if relabelled {
		if _, err := restoreLabels(next.Labels); err != nil {
			return err
		}
	}

	c.edits = next
	if relabelled {
		c.book = nil
	}
	if reloaded {
		c.load(file)
	}
	if reloaded || excluded {
		c.now.wall = wall
		c.reviewNodes()
		c.take(nil)
	}
	return nil
}
