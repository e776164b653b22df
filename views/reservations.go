package views

import (
	"cmp"
	"strconv"
	"time"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// reservations lists the reservable queues.
type reservations struct {
	*list[*api.ReservationPlan]
	// check keeps what was typed from one check to the next.
	check *checkForm
}

func newReservations(shared *Shared) Screen {
	r := &reservations{check: newCheckForm(shared)}
	r.list = newList(shared, listing[*api.ReservationPlan]{
		group: "reservations", kind: api.Kind_KIND_RESERVATION_PLANS, table: api.PlanTable(), columns: r.planColumns,
		name: (*api.ReservationPlan).GetQueue, details: planDetails,
	})
	return r
}

func (r *reservations) planColumns([]*api.ReservationPlan) []widget.Column[*api.ReservationPlan] {
	type row = *api.ReservationPlan
	return r.withSubCluster(row.GetSubCluster, []widget.Column[row]{
		{Title: "RESERVABLE QUEUE", Sort: "queue", Key: "N", Min: 20, Cell: func(p row) widget.Line { return widget.Plain(p.Queue) }},
		{Title: "MEMORY", Sort: "capacity", Key: "M", Right: true, Cell: func(p row) widget.Line { return memory(p.Capacity) }},
		{Title: "VCORES", Sort: "capacity_vcores", Right: true, Cell: func(p row) widget.Line { return vcores(p.Capacity) }},
		{Title: "BOOKINGS", Sort: "reservations", Right: true, Cell: func(p row) widget.Line { return optional(new(int64(len(p.Reservations)))) }},
	}...)
}

func planDetails(plan *api.ReservationPlan) []widget.Field {
	var f fields
	f.add("Capacity", amount(plan.Capacity))
	f.add("Largest", amount(plan.MaxAllocation))
	f.add("User's peak", widget.Plain(api.Decimal32(plan.InstantPercent).String()+"%"))
	f.add("User's mean", widget.Plain(api.Decimal32(plan.AveragePercent).String()+"%"))
	for _, line := range firstOf(plan.Reservations, func(booking *api.Reservation) widget.Line {
		definition := booking.Definition
		when := window(definition.GetArrivalMs(), definition.GetDeadlineMs())
		if period, _ := strconv.ParseInt(definition.GetRecurrence(), 10, 64); period > 0 {
			when = widget.Plain("every "+span(time.Duration(period)*time.Millisecond)).Add(theme.Muted, " from ").Then(when)
		}
		return widget.Join(widget.Styled(theme.Bold, cmp.Or(definition.GetName(), "unnamed")), given(booking.User), when, muted(booking.Id))
	}) {
		f.add("Booking", line)
	}
	return f
}

func window(fromMs, toMs int64) widget.Line {
	return value(api.Time(fromMs)).Then(muted(" to ")).Then(value(api.Time(toMs)))
}

func (r *reservations) Crumb() string       { return "reservations" }
func (r *reservations) Legend() widget.Line { return nil }
func (r *reservations) Feeds() []*Feed      { return []*Feed{r.ask(nil)} }

func (r *reservations) Actions() []Action {
	return r.actions(r.onRow(Action{
		Name: "reservations.check", Keys: Keys("enter"), Hint: "check a request", Help: "Ask whether a reservation would be admitted",
		Unavailable: unless(r.shared.ParseTime != nil && r.shared.ParseStage != nil, "this dashboard cannot read requests; use: yarndeck reservations check"),
	}, r.check.open))
}

func (r *reservations) Draw(c widget.Canvas) {
	r.draw(r.drawDetails(c, c.Height/2-2), r.pane("Reservations", true))
}
