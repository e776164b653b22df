package backend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/store"
)

// noOutcome is the message of an outcome in a recorded intent.
const noOutcome = "no outcome has been recorded"

// recentEntries is the length of the trail under Scope.recent.
const recentEntries = 16

// auditLog is the audit trail as it is listed. It reads only what some process has recorded since it last looked.
type auditLog struct {
	mu    sync.Mutex
	trail *store.Trail
	// most is how many of the newest entries are kept.
	most int
	// identified is set once the cluster has been asked who it is.
	identified bool
	revision   uint64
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
	if !a.identified && a.trail.MayGain() {
		a.follow(a.trail.Identified(context.Background()))
	}
	revision, err := a.trail.Revision()
	if err == nil && revision != a.revision {
		if err = a.catchUp(); err == nil {
			a.revision = revision
		}
	}
	return a.entries, a.edition, err
}

// trail returns the trail of the cluster that the target leads to now, which is also the one to be listed from now on.
func (s *Service) trail(ctx context.Context) *store.Trail {
	trail := s.options.Trail.Identified(ctx)
	if trail.Confirmed() {
		for _, log := range []*auditLog{s.audit, s.recentAudit} {
			log.mu.Lock()
			log.follow(trail)
			log.mu.Unlock()
		}
	}
	return trail
}

func (a *auditLog) follow(trail *store.Trail) {
	if !trail.Same(a.trail) {
		a.revision, a.entries, a.intents = 0, nil, nil
		a.edition++
	}
	a.trail, a.identified = trail, true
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
		entries[len(fresh)+at] = take(cmp.Or(entry, proto.CloneOf(known[at])))
	}
	a.entries, a.intents = entries[:min(len(entries), a.most)], intents
	a.edition++
	return nil
}

// findEntry returns the entry with an id or, for 0, the newest that matches; or else nil.
func findEntry(trail *store.Trail, id uint64, matches func(*api.Report) bool) (found *api.Report, err error) {
	if id != 0 {
		return trail.Entry(id)
	}
	err = trail.Walk(func(entry *api.Report) bool {
		if matches(withFollowUps(entry)) {
			found = entry
		}
		return found == nil
	})
	return found, err
}

// record stores a report that its caller still owns, and gives it its id. An outcome that is still awaited is stored as
// unknown, which is the truth if this process never stores the report again.
func record(trail *store.Trail, report *api.Report) error {
	entry := copyReport(report)
	entry.PlanToken = ""
	for i, outcome := range entry.Outcomes {
		stored := proto.CloneOf(outcome)
		stored.LabelImpact, stored.ReservationCheck, stored.RoutingShift = nil, nil, nil
		if stored.Result == api.Result_RESULT_PLANNED {
			stored.Result, stored.Message = api.Result_RESULT_UNKNOWN, noOutcome
		}
		entry.Outcomes[i] = stored
	}
	id, err := trail.Record(entry)
	if err != nil {
		return fmt.Errorf("cannot write the audit trail: %w", err)
	}
	report.Id = id
	return nil
}

// withFollowUps says, in a report that its caller owns, whether retry and undo can use it.
func withFollowUps(report *api.Report) *api.Report {
	// A request that broke a rule would only break it again.
	sound := !slices.ContainsFunc(report.Violations, func(v *api.Violation) bool { return !slices.Contains(circumstances(), v.Rule) })
	report.Retriable = report.Id != 0 && sound && slices.ContainsFunc(report.Outcomes, func(o *api.Outcome) bool { return o.Result.Failed() })
	report.Undoable = report.Id != 0 && slices.ContainsFunc(report.Outcomes, reversible)
	return report
}

// circumstances are the rules that refuse a change for when or how it came, and not for what it asks.
func circumstances() []string {
	return []string{"unreachable", "inactive", "plan-changed", "read-only", "audit"}
}

// reversible holds for what was applied, and for what a retry found that the first try had applied after all.
func reversible(outcome *api.Outcome) bool {
	return succeeded(outcome) && outcome.Delta != nil
}

// copyReport shares the outcomes and violations, which are replaced and never changed, but not the lists of them.
func copyReport(r *api.Report) *api.Report {
	return &api.Report{
		Id: r.Id, TimeMs: r.TimeMs, Actor: r.Actor, Command: r.Command, Change: r.Change, PlanToken: r.PlanToken,
		Violations: slices.Clone(r.Violations), Warnings: slices.Clone(r.Warnings), Outcomes: slices.Clone(r.Outcomes), Addresses: r.Addresses,
	}
}
