// Package reservation holds YARN's rules for reservations, and reads requests as people write them. It is pure: the
// time is always an argument, and no argument is changed.
package reservation

import (
	"time"

	"yarndeck/backend/api"
)

// Check reports every reason that the plan has to refuse a definition's form. A nil plan is a queue that has none.
func Check(plan *api.ReservationPlan, definition *api.ReservationDefinition, now time.Time) *api.ReservationCheck {
	v := validator{plan: plan, definition: definition, now: now}
	if plan == nil {
		v.noPlan("the queue")
	}
	v.all()
	return &api.ReservationCheck{
		SubCluster: plan.GetSubCluster(), Queue: plan.GetQueue(), Capacity: plan.GetCapacity(),
		Admitted: len(v.Violations) == 0, Violations: v.Violations, Warnings: v.Warnings,
	}
}
