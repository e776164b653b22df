package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// turnPatience is longer than any one change takes at the default timeout, and finite because its process may be suspended.
const turnPatience = time.Minute

// Lock waits for the target's turn to be changed, among all who share the state folder. It does not lock the store. Where
// the lock cannot be made at all, neither can the change's record, whose failure then says why.
func (t *Trail) Lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, turnPatience, errors.New("another change to this target has been under way for over a minute"))
	defer cancel()
	// The target's own lock is taken as well, for a process to which the cluster did not say who it is.
	unlockTarget, err := t.store.lock(ctx, t.target)
	if err != nil || len(t.cluster) == 0 {
		return unlockTarget, err
	}
	unlockCluster, err := t.store.lock(ctx, append([]byte("cluster "), t.cluster...))
	if err != nil {
		unlockTarget()
		return nil, err
	}
	return func() { unlockCluster(); unlockTarget() }, nil
}

func (s *Store) lock(ctx context.Context, name []byte) (unlock func(), err error) {
	dir := filepath.Join(filepath.Dir(s.path), "locks")
	_ = os.MkdirAll(dir, 0o700)
	file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256(name))), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return func() {}, nil //nolint:nilerr // as above
	}
	unlock = func() { _ = file.Close() }
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			unlock()
			return nil, context.Cause(ctx)
		}
	}
	return unlock, nil
}
