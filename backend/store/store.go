// Package store keeps what must outlive a process: the audit trail and the embedded federation's edits.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// FileName is the store's name in the state folder.
const FileName = "yarndeck.db"

const (
	// formatVersion is written with the first transaction. A later release that changes the layout migrates from it.
	formatVersion = "1"
	lockPatience  = 10 * time.Second
)

var (
	metaBucket = []byte("meta")
	versionKey = []byte("version")
)

// Store is one bbolt file that is open only for the length of a transaction, so that several processes can share it.
// Reading never creates it, and a damaged file is reported and left as it is.
type Store struct {
	path string
	// turn spares the goroutines of one process from polling each other's file lock.
	turn sync.RWMutex
}

// At returns the store in a state folder without touching the disk.
func At(dir string) *Store { return &Store{path: filepath.Join(dir, FileName)} }

// view runs read in a transaction, or not at all when nothing has been stored yet.
func (s *Store) view(read func(*bolt.Tx) error) error {
	s.turn.RLock()
	defer s.turn.RUnlock()
	// bbolt takes an empty file for a new store, which it cannot set up while reading.
	if info, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	return s.open(true, func(db *bolt.DB) error {
		return db.View(func(tx *bolt.Tx) error {
			if err := s.check(tx); err != nil {
				return err
			}
			return read(tx)
		})
	})
}

// update runs write in a transaction that is on disk when it returns nil. An error from write is returned as it is.
func (s *Store) update(write func(*bolt.Tx) error) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return fmt.Errorf("cannot create the state folder: %w", err)
	}
	if err := s.create(); err != nil {
		return fmt.Errorf("cannot create %s: %w", s.path, err)
	}
	return s.open(false, func(db *bolt.DB) error {
		return db.Update(func(tx *bolt.Tx) error {
			if err := s.check(tx); err != nil {
				return err
			}
			meta, err := tx.CreateBucketIfNotExists(metaBucket)
			if err != nil {
				return err
			}
			if err := meta.Put(versionKey, []byte(formatVersion)); err != nil {
				return err
			}
			return write(tx)
		})
	})
}

// create sets a missing store up under another name and links it into place. One that a kill or a full disk had cut short
// would read as damaged for good, and a rename could overwrite one that another process has just made.
func (s *Store) create() error {
	if _, err := os.Lstat(s.path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	dir := filepath.Dir(s.path)
	draft, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	db, err := bolt.Open(draft.Name(), 0o600, &bolt.Options{
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return draft, nil },
	})
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), s.path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (s *Store) open(readOnly bool, use func(*bolt.DB) error) (err error) {
	// bbolt meets a damaged page with a panic, and a file cut short with a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	var file *os.File
	defer func() {
		if fault := recover(); fault != nil {
			// A panic while opening leaves the file locked. Where it is closed already, these two fail harmlessly.
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
			_ = file.Close()
			err = s.damaged(fmt.Errorf("%v", fault))
		}
	}()
	db, err := bolt.Open(s.path, 0o600, &bolt.Options{
		ReadOnly: readOnly,
		Timeout:  lockPatience,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	})
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("another process has held %s for over %s", s.path, lockPatience)
	case fromSystem:
		return fmt.Errorf("cannot open the store: %w", err)
	case err != nil:
		return s.damaged(err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return use(db)
}

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w); it is left as it is: move it away to start afresh", s.path, cause)
}

// check refuses a file that has lost its end, which a write would pad out and so disguise, or that has another format.
func (s *Store) check(tx *bolt.Tx) error {
	if info, err := os.Stat(s.path); err == nil && info.Size() < tx.Size() {
		return s.damaged(fmt.Errorf("it has %d of its %d bytes", info.Size(), tx.Size()))
	}
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return nil
	}
	if version := string(meta.Get(versionKey)); version != formatVersion {
		return fmt.Errorf("%s has format version %q, and this yarndeck reads version %s: upgrade yarndeck", s.path, version, formatVersion)
	}
	return nil
}

// nested returns a bucket within a top-level one, or nil.
func nested(tx *bolt.Tx, outer, inner []byte) *bolt.Bucket {
	if all := tx.Bucket(outer); all != nil {
		return all.Bucket(inner)
	}
	return nil
}

// valueIn takes a nil bucket for an empty one.
func valueIn(bucket *bolt.Bucket, key []byte) []byte {
	if bucket == nil {
		return nil
	}
	return bucket.Get(key)
}

func createNested(tx *bolt.Tx, outer, inner []byte) (*bolt.Bucket, error) {
	all, err := tx.CreateBucketIfNotExists(outer)
	if err != nil {
		return nil, err
	}
	return all.CreateBucketIfNotExists(inner)
}
