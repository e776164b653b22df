package store

import (
	"bytes"

	bolt "go.etcd.io/bbolt"
)

// editsBucket holds a bucket for each embedded sub-cluster, with one record in it. That bucket's sequence is its revision.
var (
	editsBucket = []byte("edits")
	recordKey   = []byte("record")
)

// Edits is what has been changed on one embedded sub-cluster: a single record, whose form is the caller's.
type Edits struct {
	store *Store
	key   []byte
}

// Record is a version of the edits. Before the first edit it has revision 0 and no data.
type Record struct {
	Revision uint64
	Data     []byte
}

// Edits returns the edits of a scenario's sub-cluster. The scenario's key may not hold a slash.
func (s *Store) Edits(scenario, subCluster string) *Edits {
	return &Edits{store: s, key: []byte(scenario + "/" + subCluster)}
}

// Load returns the present record. Its data is left out when the revision is the one that the caller has.
func (e *Edits) Load(have uint64) (record Record, err error) {
	err = e.store.view(func(tx *bolt.Tx) error {
		all := tx.Bucket(editsBucket)
		if all == nil || all.Bucket(e.key) == nil {
			return nil
		}
		own := all.Bucket(e.key)
		if record.Revision = own.Sequence(); record.Revision != have {
			record.Data = bytes.Clone(own.Get(recordKey))
		}
		return nil
	})
	return record, err
}

// Replace stores what edit makes of the present record, with no other writer in between, and returns the new record once
// it is on disk. An error from edit stores nothing and is returned as it is.
func (e *Edits) Replace(edit func(present Record) ([]byte, error)) (record Record, err error) {
	err = e.store.update(func(tx *bolt.Tx) error {
		all, err := tx.CreateBucketIfNotExists(editsBucket)
		if err != nil {
			return err
		}
		own, err := all.CreateBucketIfNotExists(e.key)
		if err != nil {
			return err
		}
		if record.Data, err = edit(Record{Revision: own.Sequence(), Data: bytes.Clone(own.Get(recordKey))}); err != nil {
			return err
		}
		if record.Revision, err = own.NextSequence(); err != nil {
			return err
		}
		return own.Put(recordKey, record.Data)
	})
	return record, err
}

// Damaged reports a record that the caller cannot make sense of, in the words used for any damage to the store.
func (e *Edits) Damaged(cause error) error { return e.store.damaged(cause) }
