package embedded

import (
	"math/rand/v2"
	"slices"
	"time"

	"yarndeck/backend/api"
)

// How long before the warm-up its first applications were submitted.
const (
	standingAge = 9 * time.Hour
	passingAge  = time.Minute
)

// run is one copy of a job, on its way to a sub-cluster or on one.
type run struct {
	*job
	// turn picks the name.
	turn int
	// due is the tick from which it may be submitted.
	due       int
	submitted time.Time
	// headStart is the part of its work, from 0 to 1, that was done before the warm-up.
	headStart float64
}

// router submits the workload, and chooses each application's sub-cluster.
type router struct {
	scenario *Scenario
	random   *rand.Rand
	ticks    int
	pausing  []run
}

func newRouter(scenario *Scenario) *router {
	return &router{scenario: scenario, random: rand.New(rand.NewPCG(scenario.seed, 0))}
}

// opening routes every copy of every job, by sub-cluster. Those that never end come first, and so get their room first.
func (r *router) opening(start time.Time, working func(int) bool) (standing, passing [][]run) {
	var endless, finite []run
	for _, j := range r.scenario.jobs {
		for turn := range j.copies {
			if j.duration == 0 {
				endless = append(endless, run{job: j, turn: turn})
			} else {
				finite = append(finite, run{job: j, turn: turn, headStart: r.random.Float64()})
			}
		}
	}
	r.random.Shuffle(len(finite), func(i, j int) { finite[i], finite[j] = finite[j], finite[i] })
	backdate(endless, start.Add(-passingAge), standingAge)
	backdate(finite, start, passingAge)
	return r.route(endless, working), r.route(finite, working)
}

func backdate(runs []run, end time.Time, span time.Duration) {
	for i := range runs {
		runs[i].submitted = end.Add(-span / time.Duration(len(runs)) * time.Duration(len(runs)-i))
	}
}

// due starts a tick, and routes the runs whose pause is over.
func (r *router) due(now time.Time, working func(int) bool) [][]run {
	r.ticks++
	var ready []run
	r.pausing = slices.DeleteFunc(r.pausing, func(next run) bool {
		if next.due <= r.ticks {
			next.submitted = now
			ready = append(ready, next)
		}
		return next.due <= r.ticks
	})
	return r.route(ready, working)
}

// again lines up the next run of each one that has ended.
func (r *router) again(ended []run) {
	for _, last := range ended {
		pause := int(last.pause / tick)
		r.pausing = append(r.pausing, run{job: last.job, turn: last.turn + 1, due: r.ticks + pause/2 + r.random.IntN(pause+1)})
	}
}

// route groups runs by sub-cluster. One with nowhere to go tries again at the next tick.
func (r *router) route(runs []run, working func(int) bool) [][]run {
	arrivals := make([][]run, len(r.scenario.clusters))
	for _, next := range runs {
		if home, found := r.choose(next.job, working); found {
			arrivals[home] = append(arrivals[home], next)
		} else {
			r.pausing = append(r.pausing, next)
		}
	}
	return arrivals
}

// choose draws among the active sub-clusters that answer, by the weights of the job's queue.
func (r *router) choose(j *job, working func(int) bool) (home int, found bool) {
	if j.home != routed {
		return j.home, working(j.home)
	}
	weights, own := r.scenario.routing[j.queue]
	if !own {
		weights = r.scenario.routing[anyQueue]
	}
	total := 0
	for i, spec := range r.scenario.clusters {
		weight := 1
		if weights != nil {
			weight = weights[i]
		}
		if weight > 0 && spec.state == api.MemberRunning && working(i) {
			if total += weight; r.random.IntN(total) < weight {
				home = i
			}
		}
	}
	return home, total > 0
}
