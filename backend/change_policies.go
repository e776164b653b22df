package backend

import (
	"context"
	"fmt"
	"slices"
	"time"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
	"yarndeck/backend/routing"
)

// policyEdit plans the change of one queue's policy.
type policyEdit func(*api.PolicyBook, []routing.Member) (*api.PolicyDelta, *api.RoutingShift)

// policyChange is any change of policies, with a step for each queue.
type policyChange struct {
	service *Service
	words   []string
	edits   []policyEdit
}

func (s *Service) setPolicies(asked *api.SetPolicies) changeKind {
	change := policyChange{service: s, words: append([]string{"policy", "set"}, routing.Flags(asked.Policies...)...)}
	for _, policy := range asked.Policies {
		change.edits = append(change.edits, func(book *api.PolicyBook, members []routing.Member) (*api.PolicyDelta, *api.RoutingShift) {
			return routing.Plan(book, members, policy)
		})
	}
	return change
}

func (s *Service) deletePolicy(asked *api.DeletePolicy) changeKind {
	edit := func(book *api.PolicyBook, members []routing.Member) (*api.PolicyDelta, *api.RoutingShift) {
		return routing.PlanDelete(book, members, asked.Queue)
	}
	return policyChange{s, []string{"policy", "delete", asked.Queue}, []policyEdit{edit}}
}

func (s *Service) undoPolicies(done []*api.Outcome) changeKind {
	change := policyChange{service: s}
	for _, outcome := range done {
		change.edits = append(change.edits, func(book *api.PolicyBook, members []routing.Member) (*api.PolicyDelta, *api.RoutingShift) {
			return routing.PlanRestore(book, members, outcome.GetPolicyDelta())
		})
	}
	return change
}

func (c policyChange) arguments() []string { return c.words }

func (policyChange) traits() traits {
	return traits{needs: []federation.Need{federation.NeedPolicies}, router: true}
}

func (c policyChange) plan(ctx context.Context, surveys []*federation.Survey) (steps []*step, against objections) {
	router := surveys[0]
	members, err := c.service.routingMembers(ctx)
	if err != nil {
		return nil, forbidding(violation("unreachable", "%v", err))
	}
	if reason := router.Policies.ReadOnlyReason; reason != "" {
		against.violations = append(against.violations, violation("unsupported", "%s", reason))
	}
	told := map[string]bool{}
	for _, edit := range c.edits {
		s := c.step(router, edit, members)
		// Some warnings hold for every queue of an import alike.
		s.warnings = slices.DeleteFunc(slices.Clone(s.warnings), func(warning string) bool {
			repeated := told[warning]
			told[warning] = true
			return repeated
		})
		steps = append(steps, s)
	}
	return steps, against
}

func (c policyChange) step(router *federation.Survey, edit policyEdit, members []routing.Member) *step {
	delta, shift := edit(router.Policies, members)
	s := newStep(router.Member, api.Result_RESULT_PLANNED, "the policy is deleted").about(shift.Queue)
	if s.violations = shift.Violations; delta == nil {
		return s
	}
	// What was read through the Router's cache may be out of date, so it is no reason to send nothing.
	if routing.Equal(delta.Before, delta.After) && router.Policies.ReadLagMs == 0 {
		return alreadySo(router.Member, delta.Queue, "has this policy already")
	}
	if lag := time.Duration(router.Policies.ReadLagMs) * time.Millisecond; lag > 0 {
		shift.Warnings = append(shift.Warnings, fmt.Sprintf("the present policies were read through the Router's cache, which hides what others changed in the last %s", lag))
	}
	s.warnings, s.outcome.RoutingShift, s.outcome.Delta = shift.Warnings, shift, &api.Outcome_PolicyDelta{PolicyDelta: delta}
	store := c.service.options.Policies
	send := func(ctx context.Context) error { return store.DeletePolicy(ctx, delta.Queue) }
	if delta.After != nil {
		s.outcome.Message = routing.Summary(delta.After)
		send = func(ctx context.Context) error { return store.SavePolicy(ctx, delta.After) }
	}
	s.sends = append(s.sends, send)
	s.readBack = func(ctx context.Context) (finding, error) {
		after := router.Member.Fresh(ctx, federation.NeedPolicies)
		if after.Err != nil {
			return finding{}, after.Err
		}
		saved := routing.Equal(routing.Find(after.Policies, delta.Queue), delta.After)
		if lag := time.Duration(after.Policies.ReadLagMs) * time.Millisecond; !saved && lag > 0 {
			return finding{message: fmt.Sprintf("accepted; the Router may list the old policy for up to %s", lag)}, nil
		}
		return shows(saved, "the store holds another policy"), nil
	}
	return s
}
