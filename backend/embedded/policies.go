package embedded

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/embedded/stored"
	"yarndeck/backend/routing"
)

// routerRecord names the edits of the policies. No sub-cluster's id has a space.
const routerRecord = "the Router"

func (s *Scenario) members() []routing.Member {
	members := make([]routing.Member, len(s.clusters))
	for i, spec := range s.clusters {
		members[i] = routing.Member{ID: spec.id, State: spec.state}
	}
	return members
}

// storedPolicy checks a policy on its own, and puts it in the form of hadoopVersion.
func (s *Scenario) storedPolicy(policy *api.Policy) (*stored.Policy, error) {
	delta, shift := routing.Plan(&api.PolicyBook{}, s.members(), policy)
	if delta == nil {
		return nil, refusal(shift.Violations)
	}
	return &stored.Policy{ManagerClass: routing.ManagerClass(delta.After.Manager), Params: routing.Encode(delta.After, routing.EntryForm)}, nil
}

// policyBook lays edits over the scenario's policies.
func (s *Scenario) policyBook(edits map[string]*stored.Policy) *api.PolicyBook {
	all := map[string]*stored.Policy{}
	maps.Copy(all, s.policies)
	maps.Copy(all, edits)
	book := &api.PolicyBook{Fallback: &api.Policy{Queue: routing.AnyQueue, Manager: routing.DefaultManager}}
	for _, queue := range slices.Sorted(maps.Keys(all)) {
		if p := all[queue]; p.ManagerClass != "" {
			book.Policies = append(book.Policies, routing.Stored(queue, p.ManagerClass, p.Params, routing.EntryForm))
		}
	}
	return book
}

func (r *router) adopt(next *stored.Edits) error {
	r.book.Store(r.scenario.policyBook(next.Policies))
	return nil
}

// routerLink is the way to a Router that is always well.
func routerLink() *link { return newLink(api.Condition_CONDITION_WELL, 0) }

// Policies implements federation.PolicyStore. There is no cache: an edit routes the next application.
func (f *Federation) Policies(ctx context.Context) (*api.PolicyBook, error) {
	return call(ctx, routerLink(), func() (*api.PolicyBook, error) {
		if err := f.policies.follow(); err != nil {
			return nil, err
		}
		return proto.CloneOf(f.router.book.Load()), nil
	})
}

// SavePolicy implements federation.PolicyStore.
func (f *Federation) SavePolicy(ctx context.Context, policy *api.Policy) error {
	saved, err := f.router.scenario.storedPolicy(policy)
	if err != nil {
		return err
	}
	return f.editPolicies(ctx, func(next *stored.Edits) { put(&next.Policies, policy.Queue, saved) })
}

// DeletePolicy implements federation.PolicyStore. As with a Router, it succeeds for a queue that has none.
func (f *Federation) DeletePolicy(ctx context.Context, queue string) error {
	return f.editPolicies(ctx, func(next *stored.Edits) {
		delete(next.Policies, queue)
		if f.router.scenario.policies[queue] != nil {
			put(&next.Policies, queue, &stored.Policy{})
		}
	})
}

func (f *Federation) editPolicies(ctx context.Context, edit func(next *stored.Edits)) error {
	return routerLink().do(ctx, func() error {
		return f.policies.commit(func(next *stored.Edits) error {
			edit(next)
			return nil
		})
	})
}
