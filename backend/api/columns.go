package api

// StatusTable lists KIND_STATUS.
func StatusTable() *Table[*Status] {
	return &Table[*Status]{
		Noun: "sub-cluster",
		ID:   func(r *Status) string { return r.SubCluster },
		Rows: func(p *Page) *[]*Status { return &p.Statuses },
		Columns: []Column[*Status]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Status) Value { return Text(r.SubCluster) }},
			{"health", TypeText, ShownAlways, func(r *Status) Value { return WordOf(r.Health) }},
			{"state", TypeText, ShownWide, func(r *Status) Value { return TextIfGiven(r.State) }},
			{"scheduler", TypeText, ShownAlways, func(r *Status) Value { return WordOf(r.Scheduler) }},
			{"version", TypeText, ShownAlways, func(r *Status) Value { return TextIfGiven(r.Version) }},
			{"label_mode", TypeText, ShownWide, func(r *Status) Value { return WordOf(r.LabelMode) }},
			{"capacity", TypeResource, ShownAlways, func(r *Status) Value { return Amount(r.Capacity) }},
			{"used", TypeResource, ShownAlways, func(r *Status) Value { return Amount(r.Used) }},
			{"pending", TypeResource, ShownWide, func(r *Status) Value { return Amount(r.Pending) }},
			{"nodes", TypeInteger, ShownAlways, counted((*Counts).GetNodesRunning)},
			{"unhealthy_nodes", TypeInteger, ShownWide, counted((*Counts).GetNodesUnhealthy)},
			{"lost_nodes", TypeInteger, ShownWide, counted((*Counts).GetNodesLost)},
			{"running_apps", TypeInteger, ShownWide, counted((*Counts).GetAppsRunning)},
			{"waiting_apps", TypeInteger, ShownWide, counted((*Counts).GetAppsWaiting)},
			{"latency_ms", TypeDecimal, ShownWide, func(r *Status) Value { return Optional(r.LatencyMs, Decimal) }},
			{"as_of", TypeTime, ShownWide, func(r *Status) Value { return Time(r.AsOfMs) }},
			{"started", TypeTime, ShownWide, func(r *Status) Value { return Time(r.StartedMs) }},
			{"address", TypeText, ShownWide, func(r *Status) Value { return Text(r.Address) }},
			{"active_peer", TypeText, ShownAlways, func(r *Status) Value { return Text(r.ActivePeer) }},
			{"error", TypeText, ShownAlways, func(r *Status) Value { return Text(r.Error) }},
		},
	}
}

func counted(count func(*Counts) int64) func(*Status) Value {
	return func(status *Status) Value {
		if status.Counts == nil {
			return Value{}
		}
		return Integer(count(status.Counts))
	}
}

// QueueTable lists KIND_QUEUES.
func QueueTable() *Table[*Queue] {
	return &Table[*Queue]{
		Noun: "queue",
		ID:   func(r *Queue) string { return RowID(r.SubCluster, r.Path) },
		Rows: func(p *Page) *[]*Queue { return &p.Queues },
		Columns: []Column[*Queue]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Queue) Value { return Text(r.SubCluster) }},
			{"path", TypeText, ShownAlways, func(r *Queue) Value { return Text(r.Path) }},
			{"leaf", TypeBool, ShownWide, func(r *Queue) Value { return Bool(r.Leaf) }},
			{"policy", TypeText, ShownAlways, func(r *Queue) Value { return TextIfGiven(r.Policy) }},
			{"weight", TypeDecimal, ShownAlways, func(r *Queue) Value { return Optional(r.Weight, Decimal32) }},
			{"runnable_apps", TypeInteger, ShownAlways, func(r *Queue) Value { return Optional(r.RunnableApps, Integer) }},
			{"held_apps", TypeInteger, ShownWide, func(r *Queue) Value { return Optional(r.HeldApps, Integer) }},
			{"max_apps", TypeInteger, ShownWide, func(r *Queue) Value { return Optional(r.MaxApps, Integer) }},
			{"next", TypeInteger, ShownAlways, func(r *Queue) Value { return Optional(r.Next, Integer) }},
			{"used", TypeResource, ShownAlways, func(r *Queue) Value { return Amount(r.Used) }},
			{"demand", TypeResource, ShownAlways, func(r *Queue) Value { return Amount(r.Demand) }},
			{"min", TypeResource, ShownWide, func(r *Queue) Value { return Amount(r.Min) }},
			{"max", TypeResource, ShownWide, func(r *Queue) Value { return Amount(r.Max) }},
			{"fair_share", TypeResource, ShownAlways, func(r *Queue) Value { return Amount(r.FairShare) }},
			{"steady_share", TypeResource, ShownWide, func(r *Queue) Value { return Amount(r.SteadyShare) }},
			{"memory_only_shares", TypeBool, ShownWide, func(r *Queue) Value { return Bool(r.MemoryOnlyShares) }},
			{"starved", TypeBool, ShownAlways, starved},
			{"reservable", TypeBool, ShownWide, func(r *Queue) Value { return Bool(r.Reservable) }},
			{"scheduler", TypeText, ShownWide, func(r *Queue) Value { return WordOf(r.Scheduler) }},
			{"state", TypeText, ShownWide, func(r *Queue) Value { return TextIfGiven(r.State) }},
			{"capacity_mode", TypeText, ShownWide, func(r *Queue) Value { return TextIfGiven(r.CapacityMode) }},
			{"labels", TypeList, ShownWide, func(r *Queue) Value { return List(r.Labels, Text) }},
			{"partitions", TypeList, ShownWide, func(r *Queue) Value { return List(r.Partitions, queuePartition) }},
		},
	}
}

func starved(queue *Queue) Value {
	if short, known := queue.Starvation(); known {
		return Bool(short > 0)
	}
	return Value{}
}

func queuePartition(p *QueuePartition) Value {
	return Record(Text(p.Label).As("label"), Amount(p.Used).As("used"), Amount(p.Min).As("min"), Amount(p.Max).As("max"))
}

// AccessTable lists KIND_QUEUE_ACCESS.
func AccessTable() *Table[*QueueAccess] {
	return &Table[*QueueAccess]{
		Noun: "queue",
		ID:   func(r *QueueAccess) string { return RowID(r.SubCluster, r.Path) },
		Rows: func(p *Page) *[]*QueueAccess { return &p.Access },
		Columns: []Column[*QueueAccess]{
			{"sub_cluster", TypeText, ShownAlways, func(r *QueueAccess) Value { return Text(r.SubCluster) }},
			{"path", TypeText, ShownAlways, func(r *QueueAccess) Value { return Text(r.Path) }},
			{"submit", TypeBool, ShownAlways, func(r *QueueAccess) Value { return Optional(r.Submit, Bool) }},
			{"administer", TypeBool, ShownAlways, func(r *QueueAccess) Value { return Optional(r.Administer, Bool) }},
		},
	}
}

// NodeTable lists KIND_NODES.
func NodeTable() *Table[*Node] {
	return &Table[*Node]{
		Noun: "node",
		ID:   func(r *Node) string { return RowID(r.SubCluster, r.Id) },
		Rows: func(p *Page) *[]*Node { return &p.Nodes },
		Columns: []Column[*Node]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Node) Value { return Text(r.SubCluster) }},
			{"id", TypeText, ShownAlways, func(r *Node) Value { return Text(r.Id) }},
			{"state", TypeText, ShownAlways, func(r *Node) Value { return Text(r.State) }},
			{"label", TypeText, ShownAlways, func(r *Node) Value { return Text(r.Label) }},
			{"rack", TypeText, ShownWide, func(r *Node) Value { return Text(r.Rack) }},
			{"total", TypeResource, ShownAlways, func(r *Node) Value { return Amount(r.Total) }},
			{"used", TypeResource, ShownAlways, func(r *Node) Value { return Amount(r.Used) }},
			{"containers", TypeInteger, ShownAlways, func(r *Node) Value { return Optional(r.Containers, Integer) }},
			{"version", TypeText, ShownWide, func(r *Node) Value { return TextIfGiven(r.Version) }},
			{"health_checked", TypeTime, ShownWide, func(r *Node) Value { return Time(r.HealthCheckedMs) }},
			{"health_report", TypeText, ShownAlways, func(r *Node) Value { return Text(r.HealthReport) }},
		},
	}
}

// AppTable lists KIND_APPS.
func AppTable() *Table[*App] {
	return &Table[*App]{
		Noun: "application",
		ID:   func(r *App) string { return RowID(r.SubCluster, r.Id) },
		Rows: func(p *Page) *[]*App { return &p.Apps },
		Columns: []Column[*App]{
			{"sub_cluster", TypeText, ShownAlways, func(r *App) Value { return Text(r.SubCluster) }},
			{"id", TypeText, ShownAlways, func(r *App) Value { return Text(r.Id) }},
			{"name", TypeText, ShownAlways, func(r *App) Value { return Text(r.Name) }},
			{"user", TypeText, ShownAlways, func(r *App) Value { return Text(r.User) }},
			{"queue", TypeText, ShownAlways, func(r *App) Value { return Text(r.Queue) }},
			{"state", TypeText, ShownAlways, func(r *App) Value { return Text(r.State) }},
			{"final_status", TypeText, ShownWide, func(r *App) Value { return TextIfGiven(r.FinalStatus) }},
			{"type", TypeText, ShownWide, func(r *App) Value { return TextIfGiven(r.Type) }},
			{"allocated", TypeResource, ShownAlways, func(r *App) Value { return Amount(r.Allocated) }},
			{"containers", TypeInteger, ShownWide, func(r *App) Value { return Optional(r.Containers, Integer) }},
			{"progress", TypeDecimal, ShownWide, func(r *App) Value { return Optional(r.Progress, Decimal) }},
			{"priority", TypeInteger, ShownWide, func(r *App) Value { return Optional(r.Priority, Integer) }},
			{"label", TypeText, ShownWide, func(r *App) Value { return Text(r.Label) }},
			{"started", TypeTime, ShownWide, func(r *App) Value { return Time(r.StartedMs) }},
			{"finished", TypeTime, ShownWide, func(r *App) Value { return Time(r.FinishedMs) }},
			{"tracking_url", TypeText, ShownWide, func(r *App) Value { return TextIfGiven(r.TrackingUrl) }},
			{"diagnostics", TypeText, ShownWide, func(r *App) Value { return Text(r.Diagnostics) }},
		},
	}
}

// PartitionTable lists KIND_LABELS and KIND_LABEL_MAP.
func PartitionTable() *Table[*Partition] {
	return &Table[*Partition]{
		Noun: "label",
		ID:   func(r *Partition) string { return RowID(r.SubCluster, r.Name) },
		Rows: func(p *Page) *[]*Partition { return &p.Partitions },
		Columns: []Column[*Partition]{
			{"sub_cluster", TypeText, ShownAlways, func(r *Partition) Value { return Text(r.SubCluster) }},
			{"name", TypeText, ShownAlways, func(r *Partition) Value { return Text(r.Name) }},
			{"exclusive", TypeBool, ShownAlways, func(r *Partition) Value { return Bool(r.Exclusive) }},
			{"running_nodes", TypeInteger, ShownAlways, func(r *Partition) Value { return Integer(r.RunningNodes) }},
			{"down_nodes", TypeInteger, ShownWide, func(r *Partition) Value { return Integer(r.DownNodes) }},
			{"capacity", TypeResource, ShownAlways, func(r *Partition) Value { return Amount(r.Capacity) }},
			{"used", TypeResource, ShownAlways, func(r *Partition) Value { return Amount(r.Used) }},
			{"nodes", TypeList, ShownAlways, func(r *Partition) Value { return List(r.Nodes, Text) }},
		},
	}
}

// MappingTable lists KIND_LABEL_MAPPINGS.
func MappingTable() *Table[*LabelMapping] {
	return &Table[*LabelMapping]{
		Noun: "mapping",
		ID:   func(r *LabelMapping) string { return RowID(r.SubCluster, NodeName(r.Host, r.Port)) },
		Rows: func(p *Page) *[]*LabelMapping { return &p.Mappings },
		Columns: []Column[*LabelMapping]{
			{"sub_cluster", TypeText, ShownAlways, func(r *LabelMapping) Value { return Text(r.SubCluster) }},
			{"host", TypeText, ShownAlways, func(r *LabelMapping) Value { return Text(r.Host) }},
			{"port", TypeInteger, ShownAlways, func(r *LabelMapping) Value { return Integer(r.Port) }},
			{"label", TypeText, ShownAlways, func(r *LabelMapping) Value { return Text(r.Label) }},
			{"inherited", TypeBool, ShownAlways, func(r *LabelMapping) Value { return Bool(r.Inherited) }},
			{"running", TypeBool, ShownAlways, func(r *LabelMapping) Value { return Bool(r.Running) }},
		},
	}
}

// PlanTable lists KIND_RESERVATION_PLANS.
func PlanTable() *Table[*ReservationPlan] {
	return &Table[*ReservationPlan]{
		Noun: "reservable queue",
		ID:   func(r *ReservationPlan) string { return RowID(r.SubCluster, r.Queue) },
		Rows: func(p *Page) *[]*ReservationPlan { return &p.Plans },
		Columns: []Column[*ReservationPlan]{
			{"sub_cluster", TypeText, ShownAlways, func(r *ReservationPlan) Value { return Text(r.SubCluster) }},
			{"queue", TypeText, ShownAlways, func(r *ReservationPlan) Value { return Text(r.Queue) }},
			{"capacity", TypeResource, ShownAlways, func(r *ReservationPlan) Value { return Amount(r.Capacity) }},
			{"reservations", TypeInteger, ShownAlways, func(r *ReservationPlan) Value { return Integer(len(r.Reservations)) }},
		},
	}
}
