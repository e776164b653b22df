package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"yarndeck/backend/embedded/stored"
)

func (m *member) Allocations(ctx context.Context) ([]byte, error) {
	return read(ctx, m, func(c *cluster) []byte { return bytes.Clone(c.allocations.text) })
}

// DeployAllocations writes the file inside the store's transaction, where no other process can deploy or refresh, and
// puts it back if the transaction fails.
func (m *member) DeployAllocations(ctx context.Context, file []byte) error {
	file = bytes.Clone(file)
	return m.link.do(ctx, func() error {
		if _, err := readAllocations(file); err != nil {
			return fmt.Errorf("the new allocation file: %w; the previous settings stay", err)
		}
		var replaced []byte
		err := m.ledger.commit(func(next *stored.Edits) (err error) {
			next.Allocations = file
			if m.dir != "" {
				replaced, err = m.replaceAllocations(file)
			}
			return err
		})
		if err != nil && replaced != nil {
			if undoErr := overwrite(filepath.Join(m.dir, allocationsFile), replaced); undoErr != nil {
				return fmt.Errorf("%w; the new file is in place but not in force: %w", err, undoErr)
			}
		}
		return err
	})
}

// replaceAllocations returns what the file held, once it has been replaced.
func (m *member) replaceAllocations(file []byte) ([]byte, error) {
	present, err := m.readFile(allocationsFile)
	if err != nil {
		return nil, err
	}
	m.cluster.mu.Lock()
	inForce := m.cluster.allocations.text
	m.cluster.mu.Unlock()
	path := filepath.Join(m.dir, allocationsFile)
	if !bytes.Equal(present, inForce) && !bytes.Equal(present, file) {
		return nil, errors.New(m.shown(allocationsFile) + ` has an edit that is not in force; run "refresh queues", or remove the file to drop the edit`)
	}
	if err := overwrite(path, file); err != nil {
		return nil, err
	}
	return present, nil
}
