package store

import (
	"bytes"
	"encoding/binary"
	"errors"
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
	// identify is nil for a trail that is never shared.
	identify Identifier
	// cluster, if not empty, is the identity under which the entries that other targets made are seen and new ones are
	// shared. Unless it is confirmed, it is only what the target last led to.
	cluster   []byte
	confirmed bool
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
		return errors.Join(entries.Put(keyOf(id), data), t.share(tx, id, report))
	})
	return id, err
}

func keyOf(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

// Revision is a number that every Record raises, in this process or another.
func (t *Trail) Revision() (revision uint64, err error) {
	err = t.store.view(func(tx *bolt.Tx) error {
		for _, bucket := range []*bolt.Bucket{t.own(tx), t.shared(tx)} {
			if bucket != nil {
				revision += bucket.Sequence()
			}
		}
		return nil
	})
	return revision, err
}

func (t *Trail) own(tx *bolt.Tx) *bolt.Bucket { return nested(tx, auditBucket, t.target) }

// Walk visits the entries, newest first, for as long as visit returns true. The store is locked meanwhile.
func (t *Trail) Walk(visit func(*api.Report) bool) error {
	return t.store.view(func(tx *bolt.Tx) error {
		own, shared := newestIn(t.own(tx)), newestIn(t.shared(tx))
		for own.key != nil || shared.key != nil {
			key, data := own.key, own.value
			order := bytes.Compare(own.key, shared.key)
			if order < 0 {
				key, data = shared.key, madeBy(tx, shared.value, shared.key)
			} else {
				own.back()
			}
			if order <= 0 {
				shared.back()
			}
			if report, err := t.decode(key, data); err != nil || !visit(report) {
				return err
			}
		}
		return nil
	})
}

// Entry returns the entry with this id, or nil.
func (t *Trail) Entry(id uint64) (report *api.Report, err error) {
	err = t.store.view(func(tx *bolt.Tx) (err error) {
		key := keyOf(id)
		if data := valueIn(t.own(tx), key); data != nil {
			report, err = t.decode(key, data)
		} else if maker := valueIn(t.shared(tx), key); maker != nil {
			report, err = t.decode(key, madeBy(tx, maker, key))
		}
		return err
	})
	return report, err
}

func madeBy(tx *bolt.Tx, target, key []byte) []byte {
	return valueIn(nested(tx, auditBucket, target), key)
}

func (t *Trail) decode(key, data []byte) (*api.Report, error) {
	report := &api.Report{}
	if data == nil {
		return nil, t.store.damaged(fmt.Errorf("audit entry %x is missing", key))
	}
	if err := proto.Unmarshal(data, report); err != nil {
		return nil, t.store.damaged(fmt.Errorf("audit entry %x: %w", key, err))
	}
	report.Id = binary.BigEndian.Uint64(key)
	return report, nil
}

// place is a position in a bucket. Its key is nil once it has passed the oldest.
type place struct {
	cursor     *bolt.Cursor
	key, value []byte
}

func newestIn(bucket *bolt.Bucket) (p place) {
	if bucket != nil {
		p.cursor = bucket.Cursor()
		p.key, p.value = p.cursor.Last()
	}
	return p
}

func (p *place) back() { p.key, p.value = p.cursor.Prev() }
