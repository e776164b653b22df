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
	focus    overviewPane
}

type overviewPane int

const (
	statusPane overviewPane = iota
	queuePane
	labelPane
	overviewPanes
)

func newOverview(shared *Shared) Screen {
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
		{Title: "MEMORY", Sort: "used", Key: "M", Min: 12, Max: 29, Graph: func(r row, width int) widget.Line { return memoryGauge(r.Used, r.Capacity, width) }},
		{Title: "VCORES", Sort: "used_vcores", Key: "C", Min: 12, Max: 29, Graph: func(r row, width int) widget.Line { return vcoreGauge(r.Used, r.Capacity, width) }},
		{Title: "TREND", Min: 6, Max: 20, Drop: 3, Graph: func(r row, width int) widget.Line { return memoryChart(r, width, 1)[0] }},
		{Title: "CAPACITY", Sort: "capacity", Right: true, Drop: 6, Cell: func(r row) widget.Line { return memory(r.Capacity) }},
		{Title: "NODES", Sort: "nodes", Right: true, Drop: 1, Cell: nodeCount},
		{Title: "RUNNING", Sort: "running_apps", Right: true, Drop: 4, Cell: count((*api.Counts).GetAppsRunning)},
		{Title: "WAITING", Sort: "waiting_apps", Right: true, Drop: 5, Cell: count((*api.Counts).GetAppsWaiting)},
		{Title: "LATENCY", Sort: "latency_ms", Right: true, Drop: 2, Cell: func(r row) widget.Line { return milliseconds(r.LatencyMs) }},
	})
	statuses.instead = shared.silence
	return &overview{statuses: statuses, queues: newQueueTree(shared), labels: newLabelMap(shared, true)}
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
	feeds := []*Feed{o.statuses.ask(nil)}
	if status, ok := o.statuses.selected(); ok {
		o.queues.pinned, o.labels.pinned = status.SubCluster, status.SubCluster
	}
	if o.queues.pinned == "" {
		return feeds
	}
	shared := o.statuses.shared
	o.labels.room = labelPaneWidth(shared.Width) * (shared.Height - o.statusHeight(shared.Height))
	return slices.Concat(feeds, o.queues.Feeds(), o.labels.Feeds())
}

func (o *overview) Actions() []Action {
	step := func(by overviewPane) func() Effect {
		return Do(func() { o.focus = (o.focus + by + overviewPanes) % overviewPanes })
	}
	actions := []Action{
		{Name: "overview.next-pane", Keys: Keys("tab"), Hint: "pane", Help: "The next pane", Run: step(1)},
		{Name: "overview.previous-pane", Keys: Keys("shift+tab"), Help: "The pane before", Run: step(-1)},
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

func (o *overview) statusHeight(height int) int {
	const border, heading = 2, 1
	return min(max(1, o.statuses.matched())+border+heading, max(4, height*2/5))
}

func labelPaneWidth(width int) int { return max(min(26, width/2), width*3/10) }

func (o *overview) Draw(c widget.Canvas) {
	top, rest := c.SplitTop(o.statusHeight(c.Height))
	pane := o.statuses.pane("Sub-clusters", o.focus == statusPane)
	o.statuses.draw(top, pane)

	left, right := rest.SplitLeft(c.Width - labelPaneWidth(c.Width))
	left = o.queues.drawDetails(left, roomy(c, 7))
	const leastChart = 6
	if spare := left.Height - o.queues.matched() - 4; spare >= leastChart && o.statuses.current != nil {
		var chart widget.Canvas
		left, chart = left.SplitTop(left.Height - min(spare, 12))
		drawHistory(chart, o.statuses.current)
	}
	o.queues.draw(left, o.queues.pane("Queues", o.focus == queuePane))
	o.labels.draw(right, o.labels.pane("Labels", o.focus == labelPane))
}

// Totals sums up the sub-clusters in scope for the header, most important first. Only those that answer are counted.
func (s *Shared) Totals() []widget.Line {
	var asked, answering, nodes, running, waiting int64
	for _, status := range s.Active() {
		if s.Scope != "" && status.SubCluster != s.Scope {
			continue
		}
		asked++
		if counts := status.Counts; counts != nil && s.silence(status) == nil {
			answering++
			nodes, running, waiting = nodes+counts.NodesRunning, running+counts.AppsRunning, waiting+counts.AppsWaiting
		}
	}
	counted := func(n int64, noun string) widget.Line { return widget.Plain(number(n)).Add(theme.Muted, " "+noun) }
	plural := func(n int64, noun string) widget.Line {
		if n != 1 {
			noun += "s"
		}
		return counted(n, noun)
	}
	var totals []widget.Line
	switch {
	case asked == 0:
		return nil
	case s.Scope != "":
		totals = append(totals, widget.Styled(theme.Mark|theme.Bold, "only "+s.Scope))
	case answering < asked:
		totals = append(totals, widget.Styled(theme.Warn, number(answering)+" of "+api.Count(asked, "sub-cluster")))
	default:
		totals = append(totals, plural(asked, "sub-cluster"))
	}
	if answering == 0 {
		return totals
	}
	return append(totals, plural(nodes, "node"), counted(running, "running"), counted(waiting, "waiting"))
}

// Freshness says whether the figures are live, and otherwise how old the newest of them are.
func (s *Shared) Freshness() widget.Line {
	var newest int64
	for _, status := range s.Active() {
		newest = max(newest, status.AsOfMs)
	}
	switch age := s.since(newest); {
	case s.federation.broken != "":
		return widget.Styled(theme.Bad, "✕ no backend")
	case s.Paused:
		return widget.Styled(theme.Warn|theme.Badge|theme.Bold, " PAUSED ")
	case newest == 0:
		return muted("◌ no data yet")
	case age > overdue || !slices.ContainsFunc(s.Active(), func(status *api.Status) bool { return s.silence(status) == nil }):
		return widget.Styled(theme.Warn, "▲ "+span(age)+" old")
	}
	return widget.Styled(theme.Good, "● ").Add(theme.Muted, "live")
}
