package views

import (
	"fmt"
	"slices"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// mapPlan is a page of the label map laid out for a width. It is made once for each page, not for each frame.
type mapPlan struct {
	width int
	lines []widget.Line
	// stops are in reading order.
	stops []stop
	// densest is the most nodes that one cell stands for.
	densest int32

	compact              bool
	nameWidth, rackWidth int
}

// cellPitch leaves a space after each cell, for the cursor's brackets.
const cellPitch = 2

func planMap(shared *Shared, page *api.Page, width int, compact bool) mapPlan {
	plan := mapPlan{width: width, compact: compact}
	for _, partition := range page.GetPartitions() {
		plan.nameWidth = max(plan.nameWidth, min(labelName(partition.Name).Width(), 24))
		for _, rack := range partition.Racks {
			plan.rackWidth = max(plan.rackWidth, min(widget.Plain(rackName(rack)).Width(), 24))
		}
	}
	subCluster := ""
	for _, partition := range page.GetPartitions() {
		status := shared.status(partition.SubCluster)
		if partition.SubCluster != subCluster && !compact {
			plan.addSubCluster(partition.SubCluster, status)
		}
		subCluster = partition.SubCluster
		plan.addPartition(partition, status)
	}
	return plan
}

func (p *mapPlan) addSubCluster(id string, status *api.Status) {
	if len(p.lines) > 0 {
		p.lines = append(p.lines, nil)
	}
	var scheduler, mode widget.Line
	switch status.GetScheduler() {
	case api.Scheduler_SCHEDULER_FAIR:
		scheduler = muted("the Fair Scheduler does not place by label")
	case api.Scheduler_SCHEDULER_CAPACITY:
		scheduler = muted("Capacity Scheduler")
	default:
	}
	if m := status.GetLabelMode(); m != api.LabelMode_LABEL_MODE_CENTRALIZED && m != api.LabelMode_LABEL_MODE_UNSPECIFIED {
		mode = widget.Styled(theme.Warn, "labels are "+api.Word(m))
	}
	p.lines = append(p.lines, widget.Join(widget.Styled(theme.Bold, id), mode, scheduler))
}

func (p *mapPlan) addPartition(partition *api.Partition, status *api.Status) {
	p.stops = append(p.stops, stop{partition: partition, line: len(p.lines)})
	name := labelName(partition.Name)
	name[0].Style |= theme.Bold
	nodes := widget.Plain(api.Count(partition.RunningNodes, "node"))
	if partition.RunningNodes == 0 {
		nodes[0].Style = theme.Warn
	}
	if p.compact {
		p.addCompact(partition, name, nodes)
		return
	}
	line := widget.Plain(" ").Then(name).Pad(p.nameWidth + 3).Then(muted(sharing(partition)).Pad(10)).Then(nodes.PadLeft(11))
	line = line.Then(memory(partition.Capacity).PadLeft(10)).Add(theme.Plain, "  ").Then(memoryGauge(partition.Used, partition.Capacity, 17))
	if partition.DownNodes > 0 {
		line = line.Add(theme.Bad, fmt.Sprintf("  %d down", partition.DownNodes))
	}
	p.lines = append(p.lines, line)
	if status.GetScheduler() == api.Scheduler_SCHEDULER_CAPACITY {
		p.lines = append(p.lines, muted("   queues ").Then(reach(partition)))
	}
	p.addRacks(partition, 3, true)
}

// addCompact fits as many of the partition's facts on its heading as there is room for.
func (p *mapPlan) addCompact(partition *api.Partition, name, nodes widget.Line) {
	const roomy = 40
	if len(p.lines) > 0 && p.width >= roomy {
		p.lines = append(p.lines, nil)
		p.stops[len(p.stops)-1].line++
	}
	line := name.Add(theme.Plain, " ").Then(nodes)
	for _, fact := range []widget.Line{memory(partition.Capacity), muted(sharing(partition))} {
		if longer := widget.Join(line, fact); longer.Width() <= p.width {
			line = longer
		}
	}
	p.lines = append(p.lines, line)
	p.addRacks(partition, 0, p.width >= roomy && len(partition.Racks) <= 6)
}

func rackName(rack *api.Rack) string {
	if rack.Merged > 1 {
		return fmt.Sprintf("%s+%d", rack.Name, rack.Merged-1)
	}
	return rack.Name
}

// addRacks flows racks across the lines in columns as wide as the largest, and wraps one that is wider than a line.
func (p *mapPlan) addRacks(partition *api.Partition, indent int, named bool) {
	head, largest := 0, 0
	if named {
		head = p.rackWidth + 1
	}
	for _, rack := range partition.Racks {
		largest = max(largest, len(rack.Cells))
	}
	line, x := widget.Line{}.Pad(indent), indent
	wrap := func(to int) {
		p.lines = append(p.lines, line)
		line, x = widget.Line{}.Pad(to), to
	}
	for _, rack := range partition.Racks {
		if x > indent && x+head+len(rack.Cells)*cellPitch-1 > p.width {
			wrap(indent)
		}
		if named {
			name := muted(rackName(rack) + " ").Pad(head)
			line, x = line.Then(name), x+name.Width()
		}
		for i, cell := range rack.Cells {
			if x >= p.width && i > 0 {
				wrap(indent + head)
			}
			if !p.compact {
				p.stops = append(p.stops, stop{partition, rack, cell, len(p.lines), x})
			}
			line, x = append(line, cellGlyph(cell)), x+cellPitch
			p.densest = max(p.densest, cell.Nodes)
		}
		gap := 1
		if named {
			gap = (largest-len(rack.Cells))*cellPitch + 2
		}
		// Trailing spaces stop at the edge, where they would be cut with a mark.
		line, x = line.Then(widget.Line{}.Pad(min(gap, p.width-x))), x+gap
	}
	if len(partition.Racks) > 0 {
		wrap(0)
	}
}

func cellGlyph(cell *api.Cell) widget.Span {
	glyph := func(style theme.Style, text string) widget.Span {
		return widget.Span{Text: text, Style: style | theme.Graphic}
	}
	switch {
	case cell.Gone == cell.Nodes:
		return glyph(theme.Bad, "○ ")
	case cell.Unhealthy+cell.Gone == cell.Nodes:
		return glyph(theme.Bad, "✕ ")
	case cell.Unhealthy > 0:
		return glyph(theme.Bad, "▲ ")
	case cell.Load == 0:
		return glyph(theme.Muted, "□ ")
	case theme.ForLoad(cell.Load) == theme.Good:
		return glyph(theme.Good, "▣ ")
	}
	return glyph(theme.Warn, "■ ")
}

// firstOn is the index of the first stop on a line or after it.
func (p *mapPlan) firstOn(line int) int {
	i, _ := slices.BinarySearchFunc(p.stops, line, func(s stop, line int) int { return s.line - line })
	return i
}

// stopsOn lists the stops from one line up to, and not including, another.
func (p *mapPlan) stopsOn(from, to int) []stop { return p.stops[p.firstOn(from):p.firstOn(to)] }

// below finds the stop most nearly under another, so many lines of stops down, or for a negative count up.
func (p *mapPlan) below(from, lines int) int {
	if len(p.stops) == 0 {
		return 0
	}
	x, at := p.stops[from].x, p.firstOn(p.stops[from].line)
	for ; lines < 0 && at > 0; lines++ {
		at = p.firstOn(p.stops[at-1].line)
	}
	for ; lines > 0 && p.stops[at].line < p.stops[len(p.stops)-1].line; lines-- {
		at = p.firstOn(p.stops[at].line + 1)
	}
	for at+1 < len(p.stops) && p.stops[at+1].line == p.stops[at].line && p.stops[at+1].x-x < x-p.stops[at].x {
		at++
	}
	return at
}
