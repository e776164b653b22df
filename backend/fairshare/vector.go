package fairshare

import (
	"math"

	"yarndeck/backend/api"
)

// vector is an amount of each resource type, in the order that a resourceTypes gives.
type vector [MaxResourceTypes]int64

const (
	memory = iota
	vcores
	firstOther
)

func (v *vector) add(other *vector, times int64) {
	for i := range v {
		v[i] += other[i] * times
	}
}

func (v *vector) cut(limit *vector) {
	for i := range v {
		v[i] = min(v[i], limit[i])
	}
}

func (v *vector) raise(floor *vector) {
	for i := range v {
		v[i] = max(v[i], floor[i])
	}
}

func (v *vector) fits(room *vector) bool {
	for i := range v {
		if v[i] > room[i] {
			return false
		}
	}
	return true
}

// resourceTypes names the types after memory and vcores.
type resourceTypes []string

func (t resourceTypes) count() int { return firstOther + len(t) }

func (t resourceTypes) vector(r *api.Resource) vector {
	v := vector{r.GetMemoryMb(), r.GetVcores()}
	for i, name := range t {
		v[firstOther+i] = r.GetOthers()[name]
	}
	return v
}

// resource leaves out the further types of which there is nothing.
func (t resourceTypes) resource(v *vector) *api.Resource {
	r := api.NewResource(v[memory], v[vcores])
	for i, name := range t {
		if amount := v[firstOther+i]; amount != 0 {
			if r.Others == nil {
				r.Others = map[string]int64{}
			}
			r.Others[name] = amount
		}
	}
	return r
}

func (p *PerType[N]) at(types resourceTypes, i int) N {
	switch i {
	case memory:
		return p.Memory
	case vcores:
		return p.Vcores
	}
	if figure, named := p.Others[types[i-firstOther]]; named {
		return figure
	}
	return p.Rest
}

func (t resourceTypes) limit(l *Limit, cluster *vector) vector {
	var v vector
	for i := range t.count() {
		if l.Fractions != nil {
			v[i] = truncate(float64(cluster[i]) * l.Fractions.at(t, i))
		} else {
			v[i] = l.Amounts.at(t, i)
		}
	}
	v[vcores] = min(v[vcores], math.MaxInt32)
	return v
}

// truncate converts as Java does, where Go leaves the result to the processor: it saturates, and NaN is 0.
func truncate(x float64) int64 {
	switch {
	case x >= math.MaxInt64:
		return math.MaxInt64
	case x > math.MinInt64:
		return int64(x)
	case x < 0:
		return math.MinInt64
	}
	return 0
}

// addSaturating adds two amounts, neither of them negative.
func addSaturating(a, b int64) int64 {
	return int64(min(uint64(a)+uint64(b), math.MaxInt64))
}
