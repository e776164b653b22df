package backend

import (
	"context"
	"fmt"
	"slices"
	"time"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
	"yarndeck/backend/routing"
	"yarndeck/backend/store"
)

// routingPatience is how long a policy waits to hear from the sub-clusters. One of them being silent is the usual reason
// for changing a policy, and must not hold the change up for the whole timeout.
const routingPatience = 2 * time.Second

// TryRouting implements api.DeckServer.
func (s *Service) TryRouting(ctx context.Context, request *api.RouteRequest) (*api.RoutingShift, error) {
	router, err := s.federation.Router()
	if err != nil {
		return nil, err
	}
	surveyed := make(chan *federation.Survey, 1)
	go func() { surveyed <- router.Glance(ctx, federation.NeedPolicies) }()
	members, err := s.routingMembers(ctx)
	survey := <-surveyed
	switch {
	case err != nil:
		return nil, err
	case survey.Policies == nil:
		return nil, fmt.Errorf("%s: %w", survey.ID, survey.Err)
	case request.Edit == nil:
		return &api.RoutingShift{Queue: api.CleanText(request.Queue), Before: routing.Route(survey.Policies, members, request.Queue)}, nil
	}
	request.Edit.Queue = request.Queue
	_, shift := routing.Plan(survey.Policies, members, request.Edit)
	return shift, nil
}

// routingMembers describes every listed sub-cluster, active or not.
func (s *Service) routingMembers(ctx context.Context) ([]routing.Member, error) {
	members, err := s.federation.Glance(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, routingPatience)
	defer cancel()
	return federation.FanOut(members, func(member *federation.Member) routing.Member {
		described := routing.Member{ID: member.ID(), State: member.State()}
		if !member.Active() {
			return described
		}
		survey := member.Glance(ctx, federation.NeedStatus)
		if capacity, used := survey.Status.Capacity, survey.Status.Used; survey.Err == nil && capacity != nil && used != nil {
			described.Free = api.NewResource(max(0, capacity.MemoryMb-used.MemoryMb), max(0, capacity.Vcores-used.Vcores))
		}
		described.Silent = survey.Err != nil
		return described
	}), nil
}

// recentPolicies mends what is read through the Router's cache with the changes in the audit trail that the cache has yet
// to show. Without it, an edit would be completed from the policy before the last, and so take that last edit back.
type recentPolicies struct {
	federation.PolicyStore
	trail *store.Trail
}

func (r recentPolicies) Policies(ctx context.Context) (*api.PolicyBook, error) {
	book, err := r.PolicyStore.Policies(ctx)
	if err != nil || book.ReadLagMs == 0 {
		return book, err
	}
	var recent []*api.Outcome
	err = r.trail.Walk(func(entry *api.Report) bool {
		young := entry.TimeMs > time.Now().UnixMilli()-book.ReadLagMs
		if young {
			recent = append(recent, keep(entry.Outcomes, reversible)...)
		}
		return young
	})
	for _, outcome := range slices.Backward(recent) {
		if delta := outcome.GetPolicyDelta(); delta != nil && routing.Equal(routing.Find(book, delta.Queue), delta.Before) {
			book.Policies = slices.DeleteFunc(book.Policies, func(p *api.Policy) bool { return p.Queue == delta.Queue })
			if delta.After != nil {
				delta.After.Params = routing.Encode(delta.After, routing.UnknownForm)
				book.Policies = append(book.Policies, delta.After)
			}
		}
	}
	return book, err
}

func policyRows(from *reading) []*api.Policy { return slices.Clone(from.router.Policies.GetPolicies()) }
