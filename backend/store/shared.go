package store

import (
	"bytes"
	"context"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"yarndeck/backend/api"
)

// An entry always stays in the trail of the target that made it. clustersBucket holds a bucket for each cluster's identity,
// which maps the id of each entry that was made on that cluster to its target, so targets share entries and never whole
// trails: an address that comes to lead elsewhere takes none along. identitiesBucket maps a target to its latest identity.
var (
	clustersBucket   = []byte("clusters")
	identitiesBucket = []byte("identities")
)

// Identifier asks a target, which has one sub-cluster, for an identity that no other cluster has. That is "" when there is
// no proof of one.
type Identifier func(context.Context) (identity string, answered bool)

// SharedBy returns the same trail, able to be Identified.
func (t *Trail) SharedBy(identify Identifier) *Trail {
	return &Trail{store: t.store, target: t.target, identify: identify}
}

// Identified returns the trail with the entries that other targets have made on the cluster that this one leads to. While
// that does not answer, it is taken to be the one that answered last.
func (t *Trail) Identified(ctx context.Context) *Trail {
	if t.identify == nil {
		return t
	}
	identified := t.SharedBy(t.identify)
	if identity, answered := t.identify(ctx); answered {
		identified.cluster, identified.confirmed = []byte(identity), true
		return identified
	}
	_ = t.store.view(func(tx *bolt.Tx) error { // the trail's next use reports a fault
		identified.cluster = bytes.Clone(valueIn(tx.Bucket(identitiesBucket), t.target))
		return nil
	})
	return identified
}

// Confirmed reports whether the cluster answered when the trail was Identified.
func (t *Trail) Confirmed() bool { return t.confirmed }

// Adrift reports whether entries of other targets may be missing, because the cluster has never said who it is.
func (t *Trail) Adrift() bool { return !t.confirmed && len(t.cluster) == 0 && t.MayGain() }

// Remember keeps a confirmed identity for when the cluster is silent, if there are entries to be found by it.
func (t *Trail) Remember() error {
	news := false
	err := t.store.view(func(tx *bolt.Tx) error {
		news = t.confirmed && t.shared(tx) != nil && !bytes.Equal(valueIn(tx.Bucket(identitiesBucket), t.target), t.cluster)
		return nil
	})
	if err != nil || !news {
		return err
	}
	return t.store.update(t.keepIdentity)
}

func (t *Trail) keepIdentity(tx *bolt.Tx) error {
	identities, err := tx.CreateBucketIfNotExists(identitiesBucket)
	if err != nil {
		return err
	}
	return identities.Put(t.target, t.cluster)
}

// Same reports whether two trails of one target hold the same entries.
func (t *Trail) Same(other *Trail) bool { return bytes.Equal(t.cluster, other.cluster) }

// MayGain reports whether being Identified could add any entry, and so is worth a call to the cluster.
func (t *Trail) MayGain() (may bool) {
	if t.identify == nil {
		return false
	}
	_ = t.store.view(func(tx *bolt.Tx) error { // the trail's next use reports a fault
		for p := newestIn(tx.Bucket(identitiesBucket)); p.key != nil && !may; p.back() {
			may = !bytes.Equal(p.key, t.target)
		}
		return nil
	})
	return may
}

// Holds reports whether an entry was made through this target, and whether it is known to be of this cluster.
func (t *Trail) Holds(id uint64) (own, shared bool, err error) {
	err = t.store.view(func(tx *bolt.Tx) error {
		own, shared = valueIn(t.own(tx), keyOf(id)) != nil, valueIn(t.shared(tx), keyOf(id)) != nil
		return nil
	})
	return own, shared, err
}

func (t *Trail) shared(tx *bolt.Tx) *bolt.Bucket { return nested(tx, clustersBucket, t.cluster) }

// share lists an entry under its cluster. Where that is only presumed, the entry must have reached no cluster at all.
func (t *Trail) share(tx *bolt.Tx, id uint64, report *api.Report) error {
	if t.confirmed {
		if err := t.keepIdentity(tx); err != nil {
			return err
		}
	}
	reached := slices.ContainsFunc(report.Outcomes, func(o *api.Outcome) bool { return o.Result != api.Result_RESULT_UNREACHABLE })
	if len(t.cluster) == 0 || !t.confirmed && reached {
		return nil
	}
	entries, err := createNested(tx, clustersBucket, t.cluster)
	if err != nil {
		return err
	}
	_, err = entries.NextSequence()
	return errors.Join(err, entries.Put(keyOf(id), t.target))
}
