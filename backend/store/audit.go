package store

import (
	"encoding/binary"
	"fmt"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
)

// auditBucket holds a bucket for each target, in which a big-endian id maps to an api.Report. Its own sequence hands out
// the ids, so an id never names entries of two targets; a target's sequence is its revision.
var auditBucket = []byte("audit")

// Trail is the audit trail of one target.
type Trail struct {
	store  *Store
	target []byte
}

// Trail returns the audit trail kept under a target's key, which may not be empty.
func (s *Store) Trail(target string) *Trail { return &Trail{store: s, target: []byte(target)} }

// Record stores the report, as a new entry if its id is 0, and returns its id.
func (t *Trail) Record(report *api.Report) (uint64, error) {
	id := report.Id
	data, err := proto.Marshal(report)
	if err != nil {
		return 0, err
	}
	err = t.store.update(func(tx *bolt.Tx) error {
		entries, err := createNested(tx, auditBucket, t.target)
		if err != nil {
			return err
		}
		if id == 0 {
			if id, err = tx.Bucket(auditBucket).NextSequence(); err != nil {
				return err
			}
		}
		if _, err := entries.NextSequence(); err != nil {
			return err
		}
		return entries.Put(binary.BigEndian.AppendUint64(nil, id), data)
	})
	return id, err
}

// Revision is a number that every Record raises, in this process or another.
func (t *Trail) Revision() (revision uint64, err error) {
	err = t.read(func(entries *bolt.Bucket) error {
		revision = entries.Sequence()
		return nil
	})
	return revision, err
}

// Walk visits the entries, newest first, for as long as visit returns true. The store is locked meanwhile.
func (t *Trail) Walk(visit func(*api.Report) bool) error {
	return t.read(func(entries *bolt.Bucket) error {
		cursor := entries.Cursor()
		for key, data := cursor.Last(); key != nil; key, data = cursor.Prev() {
			report := &api.Report{}
			if err := proto.Unmarshal(data, report); err != nil {
				return t.store.damaged(fmt.Errorf("audit entry %x: %w", key, err))
			}
			report.Id = binary.BigEndian.Uint64(key)
			if !visit(report) {
				break
			}
		}
		return nil
	})
}

func (t *Trail) read(read func(*bolt.Bucket) error) error {
	return t.store.view(func(tx *bolt.Tx) error {
		if entries := nested(tx, auditBucket, t.target); entries != nil {
			return read(entries)
		}
		return nil
	})
}
