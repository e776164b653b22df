package backend

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/store"
)

// noOutcome is the message of an outcome in a recorded intent. It is stored data, by which an intent is known.
const noOutcome = "no outcome has been recorded"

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
