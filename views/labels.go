package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// labelMap draws every node as a cell, by partition and rack. It is a screen, and a pane of the overview.
type labelMap struct {
	search
	// compact is the overview's form, where the cursor stops only at partitions.
	compact bool
	// room is about how many terminal cells the map has.
	room  int
	marks marks[*api.Node]

	plan        mapPlan
	cursor, top int
	height      int
	// id is what the cursor holds on to.
	id string
}

func newLabels(shared *Shared) Screen { return newLabelMap(shared, false) }

func newLabelMap(shared *Shared, compact bool) *labelMap {
	m := &labelMap{compact: compact, marks: marks[*api.Node]{}}
	m.search = search{shared: shared, sortable: columnNames(api.PartitionTable()), restart: func() { m.cursor, m.id = 0, "" }}
	m.feed.received = func() { m.layOut(m.plan.width) }
	return m
}

// layOut places the page's partitions and cells, and finds the cursor among them.
func (m *labelMap) layOut(width int) {
	m.plan = planMap(m.shared, m.feed.page, width, m.compact)
	if i := slices.IndexFunc(m.plan.stops, func(s stop) bool { return s.id() == m.id }); i >= 0 {
		m.cursor = i
	}
	m.moveTo(m.cursor)
}

func (m *labelMap) moveTo(index int) {
	m.cursor = max(0, min(index, len(m.plan.stops)-1))
	m.id = m.current().id()
}

// current is the zero stop on an empty map.
func (m *labelMap) current() stop {
	if m.cursor < len(m.plan.stops) {
		return m.plan.stops[m.cursor]
	}
	return stop{}
}

func (m *labelMap) Crumb() string { return "labels" }

func (m *labelMap) Legend() widget.Line {
	return slices.Concat(key(theme.Muted, "□", "idle"), key(theme.Good, "▣", "in use"), key(theme.Warn, "■", "full"),
		key(theme.Bad, "✕", "unhealthy"), key(theme.Bad, "○", "gone"), key(theme.Mark, "◆", "marked"))
}

func (m *labelMap) Feeds() []*Feed {
	const terminalCellsEach, leastCells = 5, 48
	room := m.room
	if !m.compact {
		room = m.shared.Width * m.shared.Height
		if m.subCluster() == "" {
			room /= max(1, len(m.shared.Active()))
		}
	}
	scope := &api.Scope{Unlabelled: true, Cells: int32(max(leastCells, room/terminalCellsEach))}
	if m.feed.ask(m.query(api.Kind_KIND_LABEL_MAP, scope, len(m.marks) > 0)) {
		m.restart()
		m.marks.reset()
		m.layOut(m.plan.width)
	}
	return []*Feed{&m.feed}
}

func (m *labelMap) Actions() []Action {
	at := m.current()
	nothing := unless(at.partition != nil, "no label is selected")
	actions := []Action{{
		Name: "labels.nodes", Keys: Keys("enter"), Hint: "nodes", Help: "List the nodes of the label, or of its rack", Unavailable: nothing,
		Run: func() Effect { return Push{nodesOf(m.shared, at.partition.SubCluster, at.scope())} },
	}}
	if !m.compact {
		actions = append(actions, m.editActions(at)...)
	}
	actions = slices.Concat(actions, m.marks.actions(), m.actions())
	actions = append(actions,
		Action{Name: "list.describe", Keys: Keys("d"), Hint: "describe", Help: "Show everything about the row", Unavailable: nothing, Run: func() Effect {
			return Open{NewSheet(at.name(), func(width int) []widget.Line { return widget.FieldLines(m.current().details(m.shared), width) })}
		}},
		Action{Name: "list.copy", Keys: Keys("c"), Help: "Copy the row's name", Unavailable: nothing, Run: func() Effect { return Copy{at.name()} }},
	)
	return append(actions, moves(m.height/2, func(lines int) { m.moveTo(m.plan.below(m.cursor, lines)) })...)
}

func (m *labelMap) editActions(at stop) []Action {
	mark := markAction()
	mark.Unavailable, mark.Run = unless(at.partition != nil, "no node is selected"), m.mark
	return []Action{
		mark,
		relabel(m.shared, m.marks, at.node()),
		{
			Name: "labels.add", Keys: Keys("a"), Hint: "add", Help: "Add a label", Unavailable: m.shared.writeBarrier(),
			Run: func() Effect { return addLabelForm(m.shared) },
		},
		{
			Name: "labels.remove", Keys: Keys("ctrl+d"), Hint: "remove", Help: "Remove the label",
			Unavailable: cmp.Or(m.shared.writeBarrier(), unless(at.partition.GetName() != "", "choose a label to remove")),
			Run:         func() Effect { return removeLabelForm(m.shared, at.partition) },
		},
		{Name: "labels.left", Keys: Keys("left", "h"), Help: "The node before", Run: Do(func() { m.moveTo(m.cursor - 1) })},
		{Name: "labels.right", Keys: Keys("right", "l"), Help: "The next node", Run: Do(func() { m.moveTo(m.cursor + 1) })},
	}
}

// mark toggles the cursor's node, or on a partition's heading all of its nodes.
func (m *labelMap) mark() Effect {
	at := m.current()
	cells := []*api.Cell{at.cell}
	if at.cell == nil {
		cells = nil
		for _, rack := range at.partition.Racks {
			cells = append(cells, rack.Cells...)
		}
	}
	if slices.ContainsFunc(cells, func(cell *api.Cell) bool { return cell.Nodes > 1 }) {
		return Refusal("a cell here stands for several nodes: Enter lists them, to be marked there")
	}
	unmarked := slices.DeleteFunc(slices.Clone(cells), func(cell *api.Cell) bool { return m.marks.has(cellID(cell)) })
	if len(unmarked) > 0 {
		cells = unmarked
	}
	for _, cell := range cells {
		m.marks.toggle(cellID(cell), cell.Node)
	}
	if next := m.cursor + 1; at.cell != nil && next < len(m.plan.stops) && m.plan.stops[next].cell != nil {
		m.moveTo(next)
	}
	return nil
}

func (m *labelMap) Draw(c widget.Canvas) {
	if at := m.current(); at.partition != nil && c.Height >= 16 {
		var below widget.Canvas
		c, below = c.SplitTop(c.Height - 5 - roomy(c, 1))
		drawFields(below, at.name(), at.details(m.shared))
	}
	m.draw(c, m.pane("Labels", true))
}

func (m *labelMap) draw(c widget.Canvas, pane widget.Pane) {
	if width := c.Width - 4; width != m.plan.width {
		m.layOut(width)
	}
	if m.plan.densest > 1 {
		pane.Footer = muted("up to " + number(int64(m.plan.densest)) + " a cell")
	}
	if len(m.plan.lines) > c.Height-2 {
		pane.Footer = widget.Join(pane.Footer, muted("↑↓ more"))
	}
	pane.Footer = widget.Join(m.marks.count(), pane.Footer)
	inside := pane.Draw(c)
	m.height = m.feed.drawState(inside.Inset(1), m.shared, "label").Height
	if m.height == 0 || len(m.plan.stops) == 0 {
		return
	}
	room, at := inside.Part(0, 0, inside.Width, m.height), m.current()
	// A line on either side of the cursor stays in view: its heading above, or its cells below.
	for _, line := range []int{at.line + 2, at.line - 2, at.line} {
		m.top = widget.Follow(m.top, line, m.height, len(m.plan.lines))
	}
	room.Part(1, 0, room.Width, room.Height).WriteLines(m.plan.lines[m.top:])
	for _, s := range m.plan.stopsOn(m.top, m.top+m.height) {
		if len(m.marks) > 0 && s.node() != nil && m.marks.has(s.id()) {
			room.Write(s.x+1, s.line-m.top, widget.Styled(theme.Mark, "◆"))
		}
	}
	line := room.Row(at.line - m.top)
	if at.cell == nil {
		drawCursor(line, pane.Focused)
		return
	}
	line.Write(at.x, 0, widget.Styled(theme.Bold, "["))
	line.Write(at.x+2, 0, widget.Styled(theme.Bold, "]"))
	line.Part(at.x, 0, 3, 1).Highlight(theme.Selected)
}

// stop is a place for the cursor: a partition's heading, or one of its cells.
type stop struct {
	partition *api.Partition
	rack      *api.Rack
	cell      *api.Cell
	line, x   int
}

func cellID(cell *api.Cell) string { return api.RowID(cell.Node.GetSubCluster(), cell.Node.GetId()) }

func (s stop) id() string {
	if s.cell != nil {
		return cellID(s.cell)
	}
	return api.RowID(s.partition.GetSubCluster(), "label "+s.partition.GetName())
}

// node is nil unless the stop is exactly one node.
func (s stop) node() *api.Node {
	if s.cell.GetNodes() != 1 {
		return nil
	}
	return s.cell.Node
}

func (s stop) name() string {
	if s.cell != nil {
		return s.cell.Node.GetId()
	}
	return cmp.Or(s.partition.GetName(), defaultPartition)
}

func (s stop) scope() *api.Scope {
	scope := &api.Scope{Labels: []string{s.partition.Name}}
	if s.rack.GetMerged() <= 1 {
		scope.Rack = s.rack.GetName()
	}
	return scope
}

func (s stop) details(shared *Shared) []widget.Field {
	var f fields
	switch {
	case s.node() != nil:
		return nodeDetails(s.node())
	case s.cell != nil:
		f.add("Nodes", widget.Plain(number(int64(s.cell.Nodes))+", from this one on"))
		f.add("Unhealthy", optional(&s.cell.Unhealthy))
		f.add("Gone", optional(&s.cell.Gone))
		f.add("Memory", percentBar(s.cell.Load, theme.ForLoad(s.cell.Load), 20))
		f.add("Rack", widget.Plain(rackName(s.rack)))
		f.add("Label", labelName(s.partition.Name))
	case s.partition != nil:
		if shared.status(s.partition.SubCluster).GetScheduler() == api.Scheduler_SCHEDULER_CAPACITY {
			f.add("Queues", reach(s.partition))
		}
		f.add("Nodes", widget.Plain(fmt.Sprintf("%d running, %d down", s.partition.RunningNodes, s.partition.DownNodes)))
		f.add("Use", widget.Plain(sharing(s.partition)))
		f.add("Sub-cluster", widget.Plain(s.partition.SubCluster))
		f.add("Capacity", amount(s.partition.Capacity))
		f.add("Used", amount(s.partition.Used))
	}
	return f
}

// reach names the Capacity queues that may use a partition.
func reach(partition *api.Partition) widget.Line {
	const most = 200
	if len(partition.Queues) == 0 {
		return widget.Styled(theme.Warn, "▲ no queue can use it")
	}
	line := widget.Plain(strings.Join(partition.Queues[:min(most, len(partition.Queues))], ", "))
	if more := len(partition.Queues) - most; more > 0 {
		line = line.Add(theme.Muted, " and "+number(int64(more))+" more")
	}
	return line
}

func sharing(partition *api.Partition) string {
	switch {
	case partition.Name == "":
		return "default"
	case partition.Exclusive:
		return "exclusive"
	}
	return "shared"
}
