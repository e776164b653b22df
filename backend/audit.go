package backend

import (
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/store"
)

// auditLog is the audit trail, read again only when some process has added to it.
type auditLog struct {
	trail *store.Trail

	mu       sync.Mutex
	revision uint64
	entries  []*api.Report
}

// all returns every entry, newest first.
func (a *auditLog) all() ([]*api.Report, uint64, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	revision, err := a.trail.Revision()
	if err != nil || revision == a.revision {
		return a.entries, a.revision, err
	}
	var entries []*api.Report
	err = a.trail.Walk(func(entry *api.Report) bool {
		entries = append(entries, withFollowUps(entry))
		return true
	})
	if err == nil {
		a.entries, a.revision = entries, revision
	}
	return a.entries, a.revision, err
}

// find returns the newest entry that matches, or nil.
func (a *auditLog) find(matches func(*api.Report) bool) (found *api.Report, err error) {
	err = a.trail.Walk(func(entry *api.Report) bool {
		if matches(withFollowUps(entry)) {
			found = entry
		}
		return found == nil
	})
	return found, err
}

// record stores a report that its caller still owns, and gives it its id. An outcome that is still awaited is stored as
// unknown, which is the truth if this process never stores the report again.
func (a *auditLog) record(report *api.Report) error {
	entry := copyReport(report)
	entry.PlanToken = ""
	for i, outcome := range entry.Outcomes {
		stored := proto.CloneOf(outcome)
		stored.LabelImpact, stored.ReservationCheck, stored.RoutingShift = nil, nil, nil
		if stored.Result == api.Result_RESULT_PLANNED {
			stored.Result, stored.Message = api.Result_RESULT_UNKNOWN, "no outcome has been recorded"
		}
		entry.Outcomes[i] = stored
	}
	id, err := a.trail.Record(entry)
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
		Violations: slices.Clone(r.Violations), Warnings: slices.Clone(r.Warnings), Outcomes: slices.Clone(r.Outcomes),
	}
}
