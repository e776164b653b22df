package views

import (
	"slices"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// overview has three linked panes: the sub-cluster chosen in the first fills the other two.
type overview struct {
	statuses *list[*api.Status]
	queues   *queues
	labels   *labelMap
	problems problems
	focus    overviewPane
	// tallest is the most lines that the two linked panes have needed, so that they keep their size from one to the next.
	tallest int
}

type overviewPane int

const (
	statusPane overviewPane = iota
	queuePane
	labelPane
	overviewPanes
)

func newOverview(shared *Shared) *overview {
	type row = *api.Status
	count := func(of func(*api.Counts) int64) func(row) widget.Line {
		return func(r row) widget.Line {
			if r.Counts == nil {
				return unknown()
			}
			return optional(new(of(r.Counts)))
		}
	}
	statuses := newStatusList(shared, []widget.Column[row]{
		{Title: "MEMORY", Sort: "used", Key: "M", Min: 12, Max: 32, Graph: func(r row, width int) widget.Line { return memoryGauge(r.Used, r.Capacity, width) }},
		{Title: "VCORES", Sort: "used_vcores", Key: "C", Min: 12, Max: 32, Graph: func(r row, width int) widget.Line { return vcoreGauge(r.Used, r.Capacity, width) }},
		{Title: "TREND", Min: 6, Max: 20, Drop: 3, Graph: func(r row, width int) widget.Line { return memoryChart(r, width, 1)[0] }},
		{Title: "CAPACITY", Sort: "capacity", Right: true, Drop: 6, Cell: func(r row) widget.Line { return memory(r.Capacity) }},
		{Title: "NODES", Sort: "nodes", Right: true, Drop: 1, Cell: nodeCount},
		{Title: "RUNNING", Sort: "running_apps", Right: true, Drop: 4, Cell: count((*api.Counts).GetAppsRunning)},
		{Title: "WAITING", Sort: "waiting_apps", Right: true, Drop: 5, Cell: count((*api.Counts).GetAppsWaiting)},
		{Title: "LATENCY", Sort: "latency_ms", Right: true, Drop: 2, Cell: func(r row) widget.Line { return milliseconds(r.LatencyMs) }},
	})
	statuses.instead = shared.silence
	return &overview{statuses: statuses, queues: newQueueTree(shared), labels: newLabelMap(shared, true), problems: newProblems(shared)}
}

func (o *overview) Crumb() string { return "overview" }

func (o *overview) Legend() widget.Line {
	if o.focus == labelPane {
		return o.labels.Legend()
	}
	return o.queues.Legend()
}

func (o *overview) SetFilter(filter string) {
	[overviewPanes]*search{&o.statuses.search, &o.queues.search, &o.labels.search}[o.focus].SetFilter(filter)
}

func (o *overview) Feeds() []*Feed {
	feeds := []*Feed{o.statuses.ask(nil), o.problems.ask(nil)}
	if status, ok := o.statuses.selected(); ok {
		o.queues.pinned, o.labels.pinned = status.SubCluster, status.SubCluster
	}
	if o.queues.pinned == "" {
		return feeds
	}
	return slices.Concat(feeds, o.queues.Feeds(), o.labels.Feeds())
}

func (o *overview) Actions() []Action {
	step := func(by overviewPane) func() Effect {
		return Do(func() { o.focus = (o.focus + by + overviewPanes) % overviewPanes })
	}
	actions := []Action{
		{Name: "overview.next-pane", Keys: Keys("tab"), Hint: "pane", Help: "The next pane", Run: step(1)},
		{Name: "overview.previous-pane", Keys: Keys("shift+tab"), Help: "The pane before", Run: step(-1)},
		o.openProblems(),
	}
	back := Action{Name: "overview.back", Keys: Keys("esc"), Help: "Back to the sub-clusters", Run: Do(func() { o.focus = statusPane })}
	switch o.focus {
	case queuePane:
		return append(append(actions, o.queues.Actions()...), back)
	case labelPane:
		return append(append(actions, o.labels.Actions()...), back)
	default:
		open := Action{Name: "overview.open", Keys: Keys("enter"), Hint: "queues", Help: "Go to the sub-cluster's queues", Run: step(1)}
		return append(actions, o.statuses.actions(open, conditionAction(o.statuses))...)
	}
}

func (o *overview) openProblems() Action {
	return Action{
		Name: "overview.problems", Keys: Keys("!"), Hint: "problems", Help: "List the problems, the worst first",
		Run: func() Effect { return Push{newProblems(o.problems.shared)} },
	}
}

func (o *overview) statusHeight(height int) int {
	const border, heading = 2, 1
	return min(max(1, o.statuses.matched())+border+heading, max(4, height*2/5))
}

func labelPaneWidth(width int) int { return max(min(26, width/2), width*3/10) }

func (o *overview) Draw(c widget.Canvas) {
	c = o.problems.drawFoot(c, o.openProblems())
	top, rest := c.SplitTop(o.statusHeight(c.Height))
	statuses := o.statuses.pane("Sub-clusters", o.focus == statusPane)
	if session := o.statuses.shared.Session; session.GetDemo() && session.Target == "demo" {
		statuses.Note = muted("new here? run ").Add(theme.Mark|theme.Bold, "yarndeck tour")
	}
	o.statuses.draw(top, statuses)
	o.tallest = max(o.tallest, o.queues.matched()+4)
	if o.labels.plan.mapRoom != (mapRoom{}) { // before it is first drawn, the map is laid out in no width at all
		o.tallest = max(o.tallest, len(o.labels.plan.lines)+3)
	}
	middle, band := rest.SplitTop(rest.Height - o.bandHeight(rest))
	left, right := middle.SplitLeft(c.Width - labelPaneWidth(c.Width))
	o.queues.draw(left, o.queues.pane("Queues", o.focus == queuePane))
	o.labels.draw(right, o.labels.pane("Labels", o.focus == labelPane))
	if status, ok := o.statuses.selected(); ok && band.Height > 0 {
		details, chart := band.SplitLeft(max(min(80, band.Width*2/3), band.Width/2))
		o.drawDetails(details, status)
		drawChart(chart, status, "Memory", memory(status.Capacity), memoryChart)
	}
}

// bandHeight is the room for details and a chart: a fair part of a tall screen, or what the linked panes leave of another.
func (o *overview) bandHeight(c widget.Canvas) int {
	const least = 8
	spare := min(c.Height/2, c.Height-o.tallest)
	if spare < least {
		spare = 0
	}
	return max(spare, roomy(c, c.Height/3))
}

// drawDetails shows the row that the focus is on.
func (o *overview) drawDetails(c widget.Canvas, status *api.Status) {
	switch queue, label := o.queues.current, o.labels.current(); {
	case o.focus == queuePane && queue != nil:
		o.statuses.shared.drawFields(c, queue.Path, queueDetails(queue))
	case o.focus == labelPane && label.partition != nil:
		o.statuses.shared.drawFields(c, label.name(), label.details(o.labels.shared))
	default:
		o.statuses.shared.drawFields(c, status.SubCluster, o.statuses.details(status))
	}
}
