package api

import (
	"maps"
	"slices"
)

// PolicyTable lists a federation's routing policies.
func PolicyTable() *Table[*Policy] {
	return &Table[*Policy]{
		Noun: "routing rule",
		ID:   func(r *Policy) string { return r.Queue },
		Rows: func(p *Page) *[]*Policy { return &p.Policies },
		Columns: []Column[*Policy]{
			{"queue", TypeText, ShownAlways, func(r *Policy) Value { return Text(r.Queue) }},
			{"manager", TypeText, ShownAlways, func(r *Policy) Value { return TextIfGiven(r.Manager) }},
			{"router_weights", TypeRecord, ShownAlways, func(r *Policy) Value { return weightsValue(r, r.RouterWeights) }},
			{"amrm_weights", TypeRecord, ShownAlways, func(r *Policy) Value { return weightsValue(r, r.AmrmWeights) }},
			{"headroom_alpha", TypeDecimal, ShownAlways, func(r *Policy) Value { return Optional(r.HeadroomAlpha, Decimal32) }},
			{"fault", TypeText, ShownAlways, func(r *Policy) Value { return Text(r.Fault) }},
		},
	}
}

// weightsValue is unknown, not empty, when the policy could not be read.
func weightsValue(policy *Policy, weights map[string]float32) Value {
	if len(weights) == 0 && policy.Fault != "" {
		return Value{}
	}
	fields := make([]Value, 0, len(weights))
	for _, id := range slices.Sorted(maps.Keys(weights)) {
		fields = append(fields, Decimal32(weights[id]).As(id))
	}
	return Record(fields...)
}

// RouteTable lists the routes of one Routing. They are not in a Page, so it has no Rows.
func RouteTable() *Table[*Route] {
	return &Table[*Route]{
		Noun: "sub-cluster",
		ID:   func(r *Route) string { return r.SubCluster },
		Columns: []Column[*Route]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Route) Value { return Text(r.SubCluster) }},
			{"chance", TypeDecimal, ShownAlways, func(r *Route) Value { return Optional(r.Chance, Decimal) }},
			{"containers", TypeDecimal, ShownAlways, func(r *Route) Value { return Optional(r.Containers, Decimal) }},
			{"router_weight", TypeDecimal, ShownWide, func(r *Route) Value { return Optional(r.RouterWeight, Decimal32) }},
			{"amrm_weight", TypeDecimal, ShownWide, func(r *Route) Value { return Optional(r.AmrmWeight, Decimal32) }},
			{"note", TypeText, ShownAlways, func(r *Route) Value { return Text(r.Note) }},
		},
	}
}
