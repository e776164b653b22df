package fairshare

import (
	"cmp"
	"slices"
	"strings"
)

// contender is what a policy knows of a queue or an application.
type contender struct {
	// A queue's name is its path, and it starts at 0.
	name              string
	startMs           int64
	weight            float32
	used, demand, min vector
	// standing is valid while the contender is in a line.
	standing standing
}

// standing places a contender among its siblings: the lower class first, then the first ratio that differs.
type standing struct {
	class  int
	ratios [MaxResourceTypes]float64
}

const (
	needy = iota
	content
	idle
)

func (c *contender) base() *contender { return c }

// judge sets the contender's standing under its parent's policy. Under fifo all stand alike, and the start decides.
func (c *contender) judge(policy Policy, cluster *vector, types int) {
	switch policy {
	case Fair:
		c.standing = c.byMemory()
	case DRF:
		c.standing = c.byDominantResource(cluster, types)
	default:
		c.standing = standing{}
	}
}

func (c *contender) byMemory() standing {
	s, used, weight := standing{class: content}, float64(c.used[memory]), float64(c.weight)
	if due := min(c.min[memory], c.demand[memory]); c.used[memory] < due {
		s.class, s.ratios[0] = needy, used/float64(due)
	} else if c.demand[memory] == 0 {
		s.class = idle
	}
	// Any positive weight goes before those that are not; among these, the higher weight and then plain usage decide.
	if weight > 0 {
		s.ratios[1], s.ratios[2] = -1, used/weight
	} else {
		s.ratios[1], s.ratios[2] = -weight, used
	}
	return s
}

func (c *contender) byDominantResource(cluster *vector, types int) standing {
	ratio := func(a, b float64) float64 {
		if types > firstOther {
			return float64(float32(a) / float32(b))
		}
		return a / b
	}
	var load [MaxResourceTypes]float64
	var heaviest [MaxResourceTypes]int
	for i := range types {
		load[i], heaviest[i] = ratio(float64(c.used[i]), float64(cluster[i])), i
	}
	slices.SortStableFunc(heaviest[:types], func(a, b int) int { return compareRatio(load[b], load[a]) })
	s := standing{class: content}
	if dominant := heaviest[0]; c.used[dominant] < c.min[dominant] {
		s.class = needy
	}
	for place, i := range heaviest[:types] {
		if s.class == needy {
			s.ratios[place] = ratio(float64(c.used[i]), float64(c.min[i]))
		} else {
			s.ratios[place] = ratio(load[i], float64(c.weight))
		}
	}
	return s
}

// compareRatio takes NaN as a tie.
func compareRatio(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	}
	return 0
}

type member interface {
	comparable
	base() *contender
}

func byStanding[M member](first, second M) int {
	a, b := &first.base().standing, &second.base().standing
	if a.class != b.class {
		return a.class - b.class
	}
	for i := range a.ratios {
		if order := compareRatio(a.ratios[i], b.ratios[i]); order != 0 {
			return order
		}
	}
	return byStart(first, second)
}

func byStart[M member](first, second M) int {
	a, b := first.base(), second.base()
	if a.startMs != b.startMs {
		return cmp.Compare(a.startMs, b.startMs)
	}
	return strings.Compare(a.name, b.name)
}

func insertSorted[M member](list []M, m M, compare func(M, M) int) []M {
	at, _ := slices.BinarySearchFunc(list, m, compare)
	return slices.Insert(list, at, m)
}

// removeSorted searches in full when ties of NaN have kept the list from being in one strict order.
func removeSorted[M member](list []M, m M, compare func(M, M) int) []M {
	at, found := slices.BinarySearchFunc(list, m, compare)
	if !found || list[at] != m {
		at = slices.Index(list, m)
	}
	if at == 0 {
		clear(list[:1])
		return list[1:]
	}
	return slices.Delete(list, at, at+1)
}
