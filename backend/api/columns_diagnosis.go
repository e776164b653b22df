package api

// WaitTable lists why applications wait.
func WaitTable() *Table[*Wait] {
	return &Table[*Wait]{
		Noun: "waiting application",
		ID:   func(r *Wait) string { return RowID(r.SubCluster, r.Id) },
		Rows: func(p *Page) *[]*Wait { return &p.Waits },
		Columns: []Column[*Wait]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Wait) Value { return Text(r.SubCluster) }},
			{"id", TypeText, ShownAlways, func(r *Wait) Value { return Text(r.Id) }},
			{"name", TypeText, ShownWide, func(r *Wait) Value { return Text(r.Name) }},
			{"user", TypeText, ShownWide, func(r *Wait) Value { return Text(r.User) }},
			{"queue", TypeText, ShownWide, func(r *Wait) Value { return Text(r.Queue) }},
			{"cause", TypeText, ShownAlways, func(r *Wait) Value { return Text(r.Cause) }},
			{"subject", TypeText, ShownAlways, func(r *Wait) Value { return Text(r.Subject) }},
			{"setting", TypeText, ShownWide, func(r *Wait) Value { return Text(r.Setting) }},
			{"request", TypeResource, ShownWide, func(r *Wait) Value { return Amount(r.Request) }},
			{"resource", TypeText, ShownWide, func(r *Wait) Value { return TextIfGiven(r.Resource) }},
			{"limit", TypeInteger, ShownWide, func(r *Wait) Value { return Optional(r.Limit, Integer) }},
			{"used", TypeInteger, ShownWide, func(r *Wait) Value { return Optional(r.Used, Integer) }},
			{"shortfall", TypeInteger, ShownWide, func(r *Wait) Value { return Optional(r.Shortfall, Integer) }},
			{"inferred", TypeBool, ShownWide, func(r *Wait) Value { return Bool(r.Inferred) }},
			{"in_the_way", TypeList, ShownWide, func(r *Wait) Value { return List(r.InTheWay, Text) }},
			{"also", TypeList, ShownWide, func(r *Wait) Value { return List(r.Also, Text) }},
			{"explanation", TypeText, ShownAlways, func(r *Wait) Value { return Text(r.Explanation) }},
		},
	}
}

// ProblemTable lists problems.
func ProblemTable() *Table[*Problem] {
	return &Table[*Problem]{
		Noun: "problem",
		ID:   func(r *Problem) string { return RowID(r.SubCluster, RowID(r.Kind, r.Subject)) },
		Rows: func(p *Page) *[]*Problem { return &p.Problems },
		Columns: []Column[*Problem]{
			{"severity", TypeText, ShownAlways, func(r *Problem) Value { return WordOf(r.Severity) }},
			{"sub_cluster", TypeText, ShownAlways, func(r *Problem) Value { return Text(r.SubCluster) }},
			{"kind", TypeText, ShownAlways, func(r *Problem) Value { return Text(r.Kind) }},
			{"subject", TypeText, ShownAlways, func(r *Problem) Value { return Text(r.Subject) }},
			{"headline", TypeText, ShownWide, func(r *Problem) Value { return Text(r.Headline) }},
			{"fixable", TypeBool, ShownWide, func(r *Problem) Value { return Bool(r.Fix != nil) }},
			{"detail", TypeText, ShownAlways, func(r *Problem) Value { return Text(r.Detail) }},
		},
	}
}

// DrainTable lists the nodes that are being decommissioned.
func DrainTable() *Table[*Drain] {
	return &Table[*Drain]{
		Noun: "draining node",
		ID:   func(r *Drain) string { return RowID(r.Node.SubCluster, r.Node.Id) },
		Rows: func(p *Page) *[]*Drain { return &p.Drains },
		Columns: []Column[*Drain]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Drain) Value { return Text(r.Node.SubCluster) }},
			{"id", TypeText, ShownAlways, func(r *Drain) Value { return Text(r.Node.Id) }},
			{"state", TypeText, ShownAlways, func(r *Drain) Value { return Text(r.Node.State) }},
			{"label", TypeText, ShownWide, func(r *Drain) Value { return Text(r.Node.Label) }},
			{"containers", TypeInteger, ShownAlways, func(r *Drain) Value { return Optional(r.Node.Containers, Integer) }},
			{"used", TypeResource, ShownAlways, func(r *Drain) Value { return Amount(r.Node.Used) }},
			{"apps", TypeList, ShownAlways, func(r *Drain) Value { return List(r.Apps, func(a *App) Value { return Text(a.Id) }) }},
		},
	}
}
