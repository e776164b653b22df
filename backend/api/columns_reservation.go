package api

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// ReservationTable lists KIND_RESERVATIONS.
func ReservationTable() *Table[*Reservation] {
	return &Table[*Reservation]{
		Noun: "reservation",
		ID:   func(r *Reservation) string { return RowID(r.SubCluster, r.Id) },
		Rows: func(p *Page) *[]*Reservation { return &p.Reservations },
		Columns: []Column[*Reservation]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Reservation) Value { return Text(r.SubCluster) }},
			{"id", TypeText, ShownAlways, func(r *Reservation) Value { return Text(r.Id) }},
			{"queue", TypeText, ShownAlways, func(r *Reservation) Value { return Text(r.Queue) }},
			{"name", TypeText, ShownAlways, func(r *Reservation) Value { return Text(r.Definition.GetName()) }},
			{"user", TypeText, ShownAlways, func(r *Reservation) Value { return Text(r.User) }},
			{"arrival", TypeTime, ShownAlways, func(r *Reservation) Value { return Time(r.Definition.GetArrivalMs()) }},
			{"deadline", TypeTime, ShownAlways, func(r *Reservation) Value { return Time(r.Definition.GetDeadlineMs()) }},
			{"every", TypeText, ShownAlways, recurrence},
			{"peak", TypeResource, ShownAlways, peak},
			{"accepted", TypeTime, ShownWide, func(r *Reservation) Value { return Time(r.AcceptedMs) }},
			{"allocations", TypeList, ShownWide, func(r *Reservation) Value { return List(r.FirstAllocations(), AllocationValue) }},
		},
	}
}

// AllocationValue is an allocation in epoch times as commands print it.
func AllocationValue(a *Allocation) Value {
	return Record(Time(a.StartMs).As("start"), Time(a.EndMs).As("end"), Amount(a.Resource).As("resource"))
}

// recurrence keeps Go's form, 24h0m0s, which programs can read with a library. Tables and screens use FormatDuration.
func recurrence(r *Reservation) Value {
	if period := r.Definition.PeriodMs(); period > 0 {
		return Text((time.Duration(period) * time.Millisecond).String())
	}
	return Text("")
}

func peak(r *Reservation) Value {
	var most *Resource
	for _, allocation := range r.Allocations {
		most = NewResource(max(most.GetMemoryMb(), allocation.Resource.GetMemoryMb()), max(most.GetVcores(), allocation.Resource.GetVcores()))
	}
	return Amount(most)
}

// Period is 0 for a definition that does not recur, and for one whose recurrence is not valid.
func (d *ReservationDefinition) Period() (ms int64, valid bool) {
	ms, err := strconv.ParseInt(cmp.Or(d.GetRecurrence(), "0"), 10, 64)
	if err != nil || ms < 0 {
		return 0, false
	}
	return ms, true
}

// PeriodMs is Period where validity is judged elsewhere.
func (d *ReservationDefinition) PeriodMs() int64 {
	ms, _ := d.Period()
	return ms
}

// FirstAllocations gives the allocations by the clock: for a recurring reservation, those of its first window.
func (r *Reservation) FirstAllocations() []*Allocation {
	period, arrival := r.Definition.PeriodMs(), r.Definition.GetArrivalMs()
	if period == 0 {
		return r.Allocations
	}
	first := make([]*Allocation, len(r.Allocations))
	for i, offsets := range r.Allocations {
		shift := arrival - arrival%period
		if offsets.EndMs+shift <= arrival {
			shift += period
		}
		first[i] = &Allocation{StartMs: offsets.StartMs + shift, EndMs: offsets.EndMs + shift, Resource: offsets.Resource}
	}
	slices.SortFunc(first, func(a, b *Allocation) int { return cmp.Compare(a.StartMs, b.StartMs) })
	return first
}
