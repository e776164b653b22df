package reservation

import (
	"math"
	"time"

	"yarndeck/backend/api"
)

// searchRangeMs is how far past the arrival a window is looked for.
const searchRangeMs = 366 * dayMs

// search moves one request's window later until it is admitted.
//
// Admission is not monotonic, so the search tries candidates in order: the first arrival allowed, each arrival at which
// a stage could start just as the room changes, and the start of each period. From the first that is admitted it goes
// back in whole steps towards the candidate before.
type search struct {
	*view
	// moved is the request at the arrival being tried.
	moved          *api.ReservationDefinition
	length, period int64
	jobs           []job
}

func (v *view) searchFor(d *api.ReservationDefinition, length int64) *search {
	s := &search{view: v, moved: shallowCopy(d), length: length}
	s.period, _ = periodOf(d)
	for i, stage := range d.Stages {
		if !uneven(stage) {
			s.jobs = append(s.jobs, v.jobOf(d, i))
		}
	}
	return s
}

// offerable reports whether a request is valid and would be booked whole.
func (v *view) offerable(d *api.ReservationDefinition, now time.Time) bool {
	form := validator{plan: v.message, definition: d, now: now}
	form.all()
	return len(form.Violations) == 0 && v.bookedWhole(d)
}

func (v *view) bookedWhole(d *api.ReservationDefinition) bool {
	placed, refused := v.admit(d)
	return refused == nil && placed.lostFrom == 0
}

func (s *search) at(arrival int64) *api.ReservationDefinition {
	s.moved.ArrivalMs, s.moved.DeadlineMs = arrival, arrival+s.length
	return s.moved
}

// earliest returns the first arrival from a time on that is admitted. Without one, it returns how far it looked.
func (s *search) earliest(from int64) (arrival int64, found bool) {
	horizon := s.horizon(from)
	arrival, floor := from, from // no arrival before floor is worth trying
	for span := 2 * s.length; ; span = min(2*span, searchRangeMs) {
		last := roundUp(arrival+span, s.step)
		room, _ := s.room(arrival, last+s.length, s.period)
		for arrival < last {
			if bound := s.soonestEnd(room, arrival, last+s.length) - s.length; bound > arrival {
				floor = bound
			} else if s.bookedWhole(s.at(arrival)) {
				return s.stepBack(floor, arrival), true
			} else {
				floor = arrival + 1
			}
			if arrival >= horizon || s.work.spent() {
				return arrival, false
			}
			arrival = min(s.candidate(room, floor), last)
			if floor <= horizon {
				arrival = min(arrival, horizon)
			}
		}
		if arrival > from+searchRangeMs || arrival+s.length > maxTimeMs {
			return arrival, false
		}
	}
}

// horizon is the time after which the plan only repeats itself, or the end of the search's range.
func (s *search) horizon(from int64) int64 {
	quiet := from
	if once := s.everyone.once; len(once) > 0 {
		quiet = max(from, once[len(once)-1].at+2*s.averageWindow)
	}
	return roundUp(min(quiet+s.longestPeriod, from+searchRangeMs), s.step)
}

// candidate is the first candidate that is not before floor.
func (s *search) candidate(room curve, floor int64) int64 {
	next := room.changeAfter(floor - 1)
	if s.period > 0 {
		next = min(next, roundUp(floor, s.period))
	}
	if ordered(s.moved.Interpreter) {
		var lead int64
		for _, j := range s.jobs[:len(s.jobs)-1] {
			lead += j.duration
			next = min(next, room.changeAfter(floor+lead-1)-lead)
		}
		s.work.spend(len(s.jobs))
	}
	return next
}

// stepBack returns an admitted arrival, whole steps before one that is, such that one step earlier is refused or before
// the floor.
func (s *search) stepBack(floor, admitted int64) int64 {
	steps := largest((admitted-floor)/s.step, func(steps int64) bool { return s.bookedWhole(s.at(admitted - steps*s.step)) })
	return admitted - steps*s.step
}

// largest returns most if that passes, and otherwise a number that passes while the next does not. Zero always passes.
func largest(most int64, passes func(int64) bool) int64 {
	if most <= 0 || passes(most) {
		return max(most, 0)
	}
	good, bad := int64(0), most
	for bad-good > 1 {
		if middle := good + (bad-good)/2; passes(middle) {
			good = middle
		} else {
			bad = middle
		}
	}
	return good
}

// soonestEnd is a time before which no planner could finish the request if it starts at start, and at most end. A later
// start never ends sooner, which lets the search pass over a full stretch of the plan in one sweep.
func (s *search) soonestEnd(room curve, start, end int64) int64 {
	soonest := start
	switch s.moved.Interpreter {
	case api.Interpreter_INTERPRETER_ANY:
		soonest = end
		for _, j := range s.jobs {
			soonest = s.soonestJobEnd(j, room, start, soonest)
		}
	case api.Interpreter_INTERPRETER_ALL:
		for _, j := range s.jobs {
			soonest = max(soonest, s.soonestJobEnd(j, room, start, end))
		}
		if len(s.jobs) > 1 {
			soonest = max(soonest, s.areaEnd(room, start, end))
		}
	default:
		for _, j := range s.jobs {
			soonest = s.soonestJobEnd(j, room, soonest, end)
		}
	}
	return soonest
}

// soonestJobEnd starts every gang as early as it can, which is the best that can be done with gangs of one size.
func (s *search) soonestJobEnd(j job, room curve, start, end int64) int64 {
	var running []batch
	var runningGangs int64
	for first, left := room.index(start), j.gangs; start+j.duration <= end && !s.work.spent(); {
		for room.until(first) <= start {
			first++
		}
		for len(running) > 0 && running[0].start+j.duration <= start {
			runningGangs, running = runningGangs-running[0].gangs, running[1:]
		}
		fit, next := s.tightest(j, room[first:], running, runningGangs, start)
		if fit >= left {
			return start + j.duration
		}
		if fit > 0 {
			running, runningGangs, left = append(running, batch{start, fit}), runningGangs+fit, left-fit
		}
		start = next
	}
	return end
}

// tightest is how many gangs can start beside those that are running, and when the last tightest stretch ends.
func (s *search) tightest(j job, room curve, running []batch, runningGangs, start int64) (fit, next int64) {
	fit = math.MaxInt64
	for at, end := start, start+j.duration; at < end && fit > 0; s.work-- {
		here := room[0].holds(j.gang) - runningGangs
		at = min(room.until(0), end)
		if len(running) > 0 && running[0].start+j.duration <= at {
			at, runningGangs, running = running[0].start+j.duration, runningGangs-running[0].gangs, running[1:]
		}
		if at == room.until(0) {
			room = room[1:]
		}
		if here <= fit {
			fit, next = here, at
		}
	}
	return fit, next
}

// areaEnd is a time before which the room does not add up to what all the jobs take together.
func (s *search) areaEnd(room curve, start, end int64) int64 {
	var memoryMs, vcoreMs float64
	for _, j := range s.jobs {
		all := j.gang.times(j.gangs)
		memoryMs += float64(all.memory) * float64(j.duration)
		vcoreMs += float64(all.vcores) * float64(j.duration)
	}
	for i := room.index(start); start < end; i++ {
		freeMemory, freeVcores := float64(max(room[i].memory, 0)), float64(max(room[i].vcores, 0))
		length := float64(min(room.until(i), end) - start)
		if memoryMs <= freeMemory*length && vcoreMs <= freeVcores*length {
			// The divisors are kept above zero, and the result is rounded well down, so that it stays a lower bound.
			return start + int64(max(0, max(memoryMs/max(freeMemory, 1), vcoreMs/max(freeVcores, 1))-1))
		}
		memoryMs, vcoreMs, start = memoryMs-freeMemory*length, vcoreMs-freeVcores*length, room.until(i)
		s.work--
	}
	return end
}
