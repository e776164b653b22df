package store

import (
	"bytes"
	"encoding/binary"
	"errors"

	bolt "go.etcd.io/bbolt"
)

// editsBucket holds a bucket for each embedded sub-cluster, with one record in it. additionsBucket holds one for what has
// been added to that record, by big-endian number: apart, since bbolt would rewrite the record with anything beside it.
// The sum of the two buckets' sequences is the revision.
var (
	editsBucket     = []byte("edits")
	recordKey       = []byte("record")
	additionsBucket = []byte("additions")
)

// Edits is what has been changed on one embedded sub-cluster: a single record, whose form is the caller's.
type Edits struct {
	store *Store
	key   []byte
}

// Record is a version of the edits. Before the first edit it has revision 0 and no data.
type Record struct {
	Revision uint64
	// Data is what was last written whole, and then each addition since.
	Data      []byte
	Additions int
}

// Edits returns the edits of a scenario's sub-cluster. The scenario's key may not hold a slash.
func (s *Store) Edits(scenario, subCluster string) *Edits {
	return &Edits{store: s, key: []byte(scenario + "/" + subCluster)}
}

// Load returns the present record. Its data is left out when the revision is the one that the caller has.
func (e *Edits) Load(have uint64) (record Record, err error) {
	err = e.store.view(func(tx *bolt.Tx) error {
		record = e.recordIn(tx, have)
		return nil
	})
	return record, err
}

func (e *Edits) recordIn(tx *bolt.Tx, have uint64) (record Record) {
	own, additions := nested(tx, editsBucket, e.key), nested(tx, additionsBucket, e.key)
	if own != nil {
		record.Revision = own.Sequence()
	}
	if additions != nil {
		record.Revision, record.Additions = record.Revision+additions.Sequence(), int(additions.Sequence())
	}
	if own != nil && record.Revision != have {
		record.Data = bytes.Clone(own.Get(recordKey))
	}
	if additions != nil && record.Revision != have {
		cursor := additions.Cursor()
		for key, data := cursor.First(); key != nil; key, data = cursor.Next() {
			record.Data = append(record.Data, data...)
		}
	}
	return record
}

// Replace stores what edit makes of the present record, with no other writer in between, and returns the new record once
// it is on disk. An error from edit stores nothing and is returned as it is.
func (e *Edits) Replace(edit func(present Record) ([]byte, error)) (record Record, err error) {
	err = e.store.update(func(tx *bolt.Tx) error {
		present := e.recordIn(tx, 0)
		if record.Data, err = edit(present); err != nil {
			return err
		}
		own, err := createNested(tx, editsBucket, e.key)
		if err == nil && present.Additions > 0 {
			err = tx.Bucket(additionsBucket).DeleteBucket(e.key)
		}
		if err != nil {
			return err
		}
		record.Revision = present.Revision + 1
		return errors.Join(own.SetSequence(record.Revision), own.Put(recordKey, record.Data))
	})
	return record, err
}

// Add is Replace for data that goes on the end of the record, which edit gets as from Load. It returns the new revision.
func (e *Edits) Add(have uint64, edit func(present Record) ([]byte, error)) (revision uint64, err error) {
	err = e.store.update(func(tx *bolt.Tx) error {
		present := e.recordIn(tx, have)
		data, err := edit(present)
		if err != nil {
			return err
		}
		additions, err := createNested(tx, additionsBucket, e.key)
		if err != nil {
			return err
		}
		revision = present.Revision + 1
		number, err := additions.NextSequence()
		return errors.Join(err, additions.Put(binary.BigEndian.AppendUint64(nil, number), data))
	})
	return revision, err
}

// Damaged reports a record that the caller cannot make sense of, in the words used for any damage to the store.
func (e *Edits) Damaged(cause error) error { return e.store.damaged(cause) }
