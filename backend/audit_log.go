package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/store"
)

const (
	// recentEntries is the length of the trail under Scope.recent.
	recentEntries = 16
	// identifyEvery is how often a listing asks a silent cluster who it is.
	identifyEvery = 10 * time.Second
)

// unlessElsewhere ends a message about what a trail lacks while it is store.Trail.Adrift.
const unlessElsewhere = "; any made through the cluster's other addresses cannot be found while it does not answer"

// auditLogs lists the trail of whichever cluster the target leads to.
type auditLogs struct {
	target        *store.Trail
	whole, recent auditLog

	mu sync.Mutex
	// confirmed is set once the cluster has said who it is. It was last asked at asked.
	confirmed bool
	asked     time.Time
}

func newAuditLogs(target *store.Trail) *auditLogs {
	return &auditLogs{target: target, whole: auditLog{trail: target, most: math.MaxInt}, recent: auditLog{trail: target, most: recentEntries}}
}

// identify asks the cluster who it is and returns its trail, which is also the one to be listed from now on.
func (a *auditLogs) identify(ctx context.Context) *store.Trail {
	trail := a.target.Identified(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.asked = time.Now(); trail.Confirmed() || !a.confirmed {
		a.confirmed = trail.Confirmed()
		a.whole.follow(trail)
		a.recent.follow(trail)
	}
	return trail
}

// trailOnce is identify for one call, which may need the trail several times or never.
func (a *auditLogs) trailOnce(ctx context.Context) func() *store.Trail {
	return sync.OnceValue(func() *store.Trail { return a.identify(ctx) })
}

func (a *auditLogs) read(ctx context.Context, scope *api.Scope) (*reading, error) {
	a.mu.Lock()
	due := !a.confirmed && time.Since(a.asked) > identifyEvery
	a.mu.Unlock()
	if due && a.target.MayGain() {
		_ = a.identify(ctx).Remember() // a listing works in a folder that cannot be written
	}
	log := &a.whole
	if scope.GetRecent() {
		log = &a.recent
	}
	reports, edition, err := log.all()
	if err != nil {
		return nil, fmt.Errorf("cannot read the audit trail: %w", err)
	}
	if len(reports) == 0 && !scope.GetRecent() && log.adrift() {
		return nil, errors.New("no change was made through this address" + unlessElsewhere)
	}
	return &reading{reports: reports, revision: fmt.Sprint(edition)}, nil
}

// auditLog is the audit trail as it is listed. It reads only what some process has recorded since it last looked.
type auditLog struct {
	mu    sync.Mutex
	trail *store.Trail
	// most is how many of the newest entries are kept.
	most     int
	revision uint64
	// entries is newest first, and is replaced, never changed; edition counts the times.
	entries []*api.Report
	edition uint64
	// intents are the ids of the entries that lack an outcome, which are the only ones to be recorded again.
	intents []uint64
}

// all returns the entries, newest first, and a number that changes when they do.
func (a *auditLog) all() ([]*api.Report, uint64, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	revision, err := a.trail.Revision()
	if err == nil && revision != a.revision {
		if err = a.catchUp(); err == nil {
			a.revision = revision
		}
	}
	return a.entries, a.edition, err
}

func (a *auditLog) adrift() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.trail.Adrift()
}

func (a *auditLog) follow(trail *store.Trail) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !trail.Same(a.trail) {
		a.revision, a.entries, a.intents = 0, nil, nil
		a.edition++
	}
	a.trail = trail
}

// catchUp reads back to the newest entry that is known. A store that has been replaced lacks it, and so is read whole.
func (a *auditLog) catchUp() error {
	var fresh, known []*api.Report
	var intents []uint64
	take := func(entry *api.Report) *api.Report {
		if slices.ContainsFunc(entry.Outcomes, func(o *api.Outcome) bool { return o.Message == noOutcome }) {
			intents = append(intents, entry.Id)
		}
		return withFollowUps(entry)
	}
	err := a.trail.Walk(func(entry *api.Report) bool {
		if len(a.entries) > 0 && entry.Id == a.entries[0].Id && entry.TimeMs == a.entries[0].TimeMs {
			known = a.entries
			return false
		}
		fresh = append(fresh, take(entry))
		return len(fresh) < a.most
	})
	if err != nil {
		return err
	}
	entries := slices.Concat(fresh, known)
	for _, id := range a.intents {
		at, kept := slices.BinarySearchFunc(known, id, func(entry *api.Report, id uint64) int { return cmp.Compare(id, entry.Id) })
		if !kept {
			continue
		}
		entry, err := a.trail.Entry(id)
		if err != nil {
			return err
		}
		if entry == nil {
			entry = proto.CloneOf(known[at])
		}
		entries[len(fresh)+at] = take(entry)
	}
	a.entries, a.intents = entries[:min(len(entries), a.most)], intents
	a.edition++
	return nil
}
