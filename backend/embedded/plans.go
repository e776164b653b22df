package embedded

import (
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
	"yarndeck/backend/reservation"
)

// reservation is the booking as a ResourceManager lists it, had it been accepted on the day that it started.
func (b booking) reservation(id reservation.ID) *api.Reservation {
	period, start, end := day.Milliseconds(), b.at.Milliseconds(), (b.at + b.length).Milliseconds()
	firstDay := time.UnixMilli(id.ClusterMs).Truncate(day).Add(day).UnixMilli()
	held := b.container.times(b.containers)
	r := &api.Reservation{
		Id: id.String(), Queue: b.queue, User: b.user, AcceptedMs: id.ClusterMs,
		Definition: &api.ReservationDefinition{
			Name: b.name, ArrivalMs: firstDay + start, DeadlineMs: firstDay + end,
			Interpreter: api.Interpreter_INTERPRETER_ALL, Recurrence: strconv.FormatInt(period, 10),
			Stages: []*api.Stage{{
				Capability: b.container.resource(), Containers: int64(b.containers), Concurrency: int64(b.containers), DurationMs: end - start,
			}},
		},
	}
	if end > period {
		r.Allocations = append(r.Allocations, &api.Allocation{EndMs: end - period, Resource: held.resource()})
	}
	r.Allocations = append(r.Allocations, &api.Allocation{StartMs: start, EndMs: min(end, period), Resource: held.resource()})
	return r
}

// heldAt is what a reservation holds at a time, or nil.
func heldAt(r *api.Reservation, at time.Time) *api.Resource {
	ms := at.UnixMilli()
	if period, _ := strconv.ParseInt(r.Definition.Recurrence, 10, 64); period > 0 {
		ms %= period
	}
	for _, a := range r.Allocations {
		if a.StartMs <= ms && ms < a.EndMs {
			return a.Resource
		}
	}
	return nil
}

// currentPlans lists the reservable queues, with the cluster's own reservations and not copies. The settings are
// Hadoop's defaults, which the Fair Scheduler has no way to change, but for the largest container: that is the largest node.
func (c *cluster) currentPlans() (plans []*api.ReservationPlan) {
	if !c.reservable {
		return nil
	}
	var largest size
	for i := range c.nodes {
		largest = size{max(largest.memory, c.nodes[i].total.memory), max(largest.vcores, c.nodes[i].total.vcores)}
	}
	for _, q := range c.tree.Rows() {
		if !q.Reservable || q.Leaf {
			continue
		}
		plan := &api.ReservationPlan{
			Queue: q.Path, Capacity: q.SteadyShare, MaxAllocation: largest.resource(), StepMs: time.Second.Milliseconds(),
			MaxPeriodMs: day.Milliseconds(), InstantPercent: 100, AveragePercent: 100, WindowMs: day.Milliseconds(),
		}
		for _, r := range c.reservations {
			if r.Queue == q.Path {
				plan.Reservations = append(plan.Reservations, r)
			}
		}
		plans = append(plans, plan)
	}
	return plans
}

func (c *cluster) planRows() []*api.ReservationPlan {
	plans := c.currentPlans()
	for i, plan := range plans {
		plans[i] = proto.CloneOf(plan)
		plans[i].Queue = api.CleanText(plan.Queue)
	}
	return plans
}

// defaultChild names the leaf that has what a plan's live reservations leave.
func defaultChild(plan string) string {
	_, name := fairshare.SplitPath(plan)
	return name + "-default"
}

// followPlans gives each live reservation a leaf, weighted by its part of the plan, and moves the applications of those
// that have ended to the default leaf.
func (c *cluster) followPlans() {
	if !c.reservable {
		return
	}
	c.tree.Update(c.now.stamp.UnixMilli())
	leaves := map[string]map[string]float32{}
	for _, plan := range c.currentPlans() {
		weights, rest := map[string]float32{}, float32(1)
		for _, r := range plan.Reservations {
			if held := heldAt(r, c.now.wall); held != nil {
				weights[r.Id] = float32(api.MemoryLoad(held, plan.Capacity))
				rest -= weights[r.Id]
			}
		}
		weights[defaultChild(plan.Queue)] = max(rest, 0)
		// As in Hadoop, a plan whose policy forbids its children goes without, and applications for it are rejected.
		if c.tree.SetReservations(plan.Queue, weights) == nil {
			leaves[plan.Queue] = weights
		}
	}
	for _, a := range c.apps {
		plan, leaf := fairshare.SplitPath(a.live.Queue().Path())
		if _, live := leaves[plan][leaf]; !live && leaves[plan] != nil {
			_ = a.live.Move(plan + "." + defaultChild(plan)) // refused while a limit is in the way, and tried again each tick
		}
	}
}

// liveReservation returns the reservation of that name if it has a leaf and holds something now.
func (c *cluster) liveReservation(name string) *api.Reservation {
	i := slices.IndexFunc(c.reservations, func(r *api.Reservation) bool {
		return r.Definition.Name == name && heldAt(r, c.now.wall) != nil && c.tree.Queue(r.Queue+"."+r.Id) != nil
	})
	if i < 0 {
		return nil
	}
	return c.reservations[i]
}
