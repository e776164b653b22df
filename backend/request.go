package backend

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
	"yarndeck/backend/store"
)

// request is a change with all that it leaves unsaid filled in.
type request struct {
	// change is what the audit trail keeps. In a retry or an undo the entry's id is spelt out.
	change  *api.Change
	command string
	kind    changeKind
	// subClusters is empty for every active one.
	subClusters  []string
	all, partial bool
	// retried holds the failed outcomes that a retry is for.
	retried []*api.Outcome
	// addresses are those of the entry that a retry or an undo follows.
	addresses map[string]string
	// warnings say how what was left unsaid has been taken.
	warnings []string
}

func (s *Service) resolve(ctx context.Context, change *api.Change, caller *Caller, trail func() *store.Trail) (*request, error) {
	if change.GetAll() && len(change.SubClusters) > 0 {
		return nil, usageError("give -s or --all, not both")
	}
	switch {
	case change.GetRetry() != nil:
		return s.resolveRetry(ctx, proto.CloneOf(change), caller, trail)
	case change.GetUndo() != nil:
		return s.resolveUndo(ctx, proto.CloneOf(change), caller, trail)
	}
	kind, err := s.kindOf(change)
	if err != nil {
		return nil, err
	}
	return &request{
		change: change, command: commandLine(kind.arguments(), change), kind: kind,
		subClusters: change.SubClusters, all: change.All, partial: change.Partial,
	}, nil
}

func (s *Service) resolveRetry(ctx context.Context, change *api.Change, caller *Caller, trail func() *store.Trail) (*request, error) {
	actor := s.actor(caller)
	entry, err := s.entryFor(ctx, trail(), change.GetRetry(), "retry", func(entry *api.Report) bool { return entry.Actor == actor })
	if err != nil {
		return nil, err
	}
	named, err := s.outcomesOn(ctx, change.SubClusters, entry)
	if err != nil {
		return nil, err
	}
	failed := keep(named, func(o *api.Outcome) bool { return o.Result.Failed() })
	if len(failed) == 0 {
		return nil, fmt.Errorf("change %d (%s) has no failed sub-cluster to retry", entry.Id, entry.Command)
	}
	again, err := s.resolve(ctx, entry.Change, caller, trail)
	if err != nil {
		return nil, err
	}
	// A change with a violation was sent nowhere, so all of it is tried again.
	if len(entry.Violations) == 0 || len(change.SubClusters) > 0 {
		again.subClusters = subClustersOf(failed)
	}
	if kind, ok := again.kind.(resumable); ok && slices.ContainsFunc(entry.Outcomes, reached) {
		again.kind = kind.resumed(failed)
	}
	again.change, again.partial, again.retried = change, again.partial || change.Partial, append(again.retried, failed...)
	again.command, again.addresses = commandLine([]string{"retry", strconv.FormatUint(entry.Id, 10)}, change), entry.Addresses
	return again, nil
}

func (s *Service) resolveUndo(ctx context.Context, change *api.Change, caller *Caller, trail func() *store.Trail) (*request, error) {
	actor := s.actor(caller)
	unnamed := change.GetUndo().Id == 0
	var passed []string
	entry, err := s.entryFor(ctx, trail(), change.GetUndo(), "undo", func(entry *api.Report) bool {
		if entry.Actor == actor && !entry.Undoable {
			passed = append(passed, entryName(entry))
		}
		return entry.Actor == actor && entry.Undoable
	})
	if err != nil {
		return nil, err
	}
	named, err := s.outcomesOn(ctx, change.SubClusters, entry)
	if err != nil {
		return nil, err
	}
	done := keep(named, reversible)
	if len(done) == 0 && slices.ContainsFunc(named, inDoubt) {
		return nil, fmt.Errorf("change %d (%s) is in doubt: retry it, which reads first, and then undo the retry", entry.Id, entry.Command)
	}
	if len(done) == 0 {
		return nil, fmt.Errorf("change %d (%s) applied nothing that can be undone", entry.Id, entry.Command)
	}
	inverse := &request{
		change: change, command: commandLine([]string{"undo", strconv.FormatUint(entry.Id, 10)}, change), kind: s.inverseOf(done),
		subClusters: subClustersOf(done), partial: change.Partial, addresses: entry.Addresses,
	}
	if unnamed {
		inverse.warnings = explainChoice(entry, passed)
	}
	return inverse, nil
}

// explainChoice says which entry an undo without an id is for, and names the caller's later ones.
func explainChoice(entry *api.Report, passed []string) []string {
	lines := []string{"this reverses change " + entryName(entry) + ", your latest that can be undone"}
	if len(passed) > 0 {
		lines = append(lines, "passed over, with nothing that can be undone: your later "+api.Plural(len(passed), "change ", "changes ")+api.Enumerate(passed))
	}
	if undone := entry.Change.GetUndo(); undone != nil {
		lines = append(lines, fmt.Sprintf("change %d is itself an undo, so this makes change %d again; to go further back, give an id from audit", entry.Id, undone.Id))
	}
	return lines
}

// entryName cuts the command, which may name every host in a file.
func entryName(entry *api.Report) string {
	command := fmt.Sprintf("%.80s", entry.Command)
	if command != entry.Command {
		command += "..."
	}
	return fmt.Sprintf("%d (%s)", entry.Id, command)
}

// entryFor finds the audit entry that a follow-up means, and writes its id into the follow-up.
func (s *Service) entryFor(ctx context.Context, trail *store.Trail, followUp *api.FollowUp, verb string, byDefault func(*api.Report) bool) (*api.Report, error) {
	entry, err := findEntry(trail, followUp.Id, byDefault)
	var own, shared bool
	if entry != nil {
		own, shared, err = trail.Holds(entry.Id)
	}
	caveat := ""
	if entry == nil && trail.Adrift() {
		caveat = unlessElsewhere
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the audit trail: %w", err)
	case entry == nil && followUp.Id == 0:
		return nil, fmt.Errorf("you have no change on %s to %s%s", s.options.Target, verb, caveat)
	case entry == nil:
		return nil, fmt.Errorf("the audit trail of %s has no change %d%s", s.options.Target, followUp.Id, caveat)
	case !own && !trail.Confirmed():
		return nil, fmt.Errorf("change %d was made through another address, and %s does not answer, so it may be another cluster", entry.Id, s.options.Target)
	}
	followUp.Id = entry.Id
	if shared && trail.Confirmed() {
		err = s.rename(ctx, entry)
	}
	return entry, err
}

// rename has a shared entry call its cluster, which is the target's only member, by the name that it has here.
func (s *Service) rename(ctx context.Context, entry *api.Report) error {
	members, err := s.federation.Select(ctx, nil)
	if err != nil {
		return err
	}
	// Any read makes a member tell its name. If it fails, the plan's own will say why.
	name := members[0].Fresh(ctx, federation.NeedStatus).ID
	for _, outcome := range entry.Outcomes {
		outcome.SubCluster = name
	}
	entry.Addresses = nil
	if len(entry.Change.GetSubClusters()) > 0 {
		entry.Change.SubClusters = []string{name}
	}
	return nil
}

// outcomesOn returns an entry's outcomes on the named sub-clusters, or all of them for no names. One that was silent at the
// time is recorded under its address.
func (s *Service) outcomesOn(ctx context.Context, ids []string, entry *api.Report) ([]*api.Outcome, error) {
	if len(ids) == 0 {
		return entry.Outcomes, nil
	}
	members, err := s.federation.Select(ctx, ids)
	return keep(entry.Outcomes, func(o *api.Outcome) bool {
		return slices.ContainsFunc(members, func(m *federation.Member) bool { return m.AnswersTo(o.SubCluster) })
	}), err
}

func inDoubt(outcome *api.Outcome) bool {
	return outcome.Delta != nil && (outcome.Result == api.Result_RESULT_UNKNOWN || outcome.Result == api.Result_RESULT_MISMATCH)
}

// creditDoubts gives a retry's step that finds nothing to do the delta of the try that was in doubt, which evidently
// landed, so that it can be undone.
func (r *request) creditDoubts(steps []*step) []*step {
	doubts := map[string]*api.Outcome{}
	for _, doubt := range keep(r.retried, inDoubt) {
		doubts[api.RowID(doubt.SubCluster, doubt.Subject)] = doubt
	}
	for _, step := range steps {
		if doubt := doubts[api.RowID(step.outcome.SubCluster, step.outcome.Subject)]; doubt != nil && step.outcome.GetVerified() {
			step.outcome.Delta = doubt.Delta
		}
	}
	return steps
}

func succeeded(outcome *api.Outcome) bool {
	return outcome.Result == api.Result_RESULT_APPLIED || outcome.Result == api.Result_RESULT_UNCHANGED
}

// reached reports whether the change got as far as an outcome's sub-cluster, or had no need to.
func reached(outcome *api.Outcome) bool {
	return succeeded(outcome) || outcome.TookMs != nil
}

func subClustersOf(outcomes []*api.Outcome) []string {
	ids := make([]string, len(outcomes))
	for i, outcome := range outcomes {
		ids[i] = outcome.SubCluster
	}
	return slices.Compact(ids)
}
