package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"yarndeck/backend/api"
	"yarndeck/ui/cli/output"
)

const (
	// mostListed caps each list under an outcome, so that one sub-cluster does not scroll the others away.
	mostListed = 10
	// longestCommand caps the command that heads a report, which may name every host in a file.
	longestCommand = 400
	// underOutcome indents what belongs to an outcome.
	underOutcome = "    "
)

// reportText writes a change for people. It is shown the report as it grows, and says each thing once.
type reportText struct {
	out    *bufio.Writer
	screen output.Screen
	uncut  bool
	// previewed is the plan that the reader has confirmed, whose particulars are not repeated.
	previewed *api.Report

	started  bool
	answered map[string]bool
}

func newReportText(out *bufio.Writer, screen output.Screen, uncut bool) *reportText {
	return &reportText{out: out, screen: screen, uncut: uncut, answered: map[string]bool{}}
}

// progress writes the outcomes that have arrived.
func (t *reportText) progress(report *api.Report) {
	t.outcomes(report, func(outcome *api.Outcome) bool { return outcome.Result != api.Result_RESULT_PLANNED })
}

// whole writes all that progress has not.
func (t *reportText) whole(report *api.Report) {
	t.outcomes(report, func(*api.Outcome) bool { return true })
	t.objections(report)
}

func (t *reportText) objections(report *api.Report) {
	for _, warning := range report.Warnings {
		if !slices.Contains(t.previewed.GetWarnings(), warning) {
			t.line(t.screen.Paint(output.Warning, "warning: "), warning)
		}
	}
	for _, violation := range report.Violations {
		t.line(t.screen.Paint(output.Bad, "violation: "), violation.Message+" ["+violation.Rule+"]")
	}
}

func (t *reportText) outcomes(report *api.Report, due func(*api.Outcome) bool) {
	if !t.started && t.previewed == nil && report.Command != "" {
		fmt.Fprint(t.out, t.screen.Paint(output.Faint, t.screen.Cut(api.CleanText(report.Command), longestCommand))+"\n")
	}
	t.started = true
	nameWidth := 0
	for _, outcome := range report.Outcomes {
		nameWidth = max(nameWidth, len(outcome.SubCluster))
	}
	for _, outcome := range report.Outcomes {
		if due(outcome) && !t.answered[outcome.SubCluster] {
			t.answered[outcome.SubCluster] = true
			t.outcome(outcome, nameWidth)
		}
	}
}

func (t *reportText) outcome(outcome *api.Outcome, nameWidth int) {
	name := t.screen.Paint(output.Heading, fmt.Sprintf("%-*s", nameWidth, api.CleanText(outcome.SubCluster)))
	result := t.screen.Paint(resultTone(outcome.Result), fmt.Sprintf("%-*s", len("unreachable"), api.Word(outcome.Result)))
	message := outcome.Message
	if outcome.GetVerified() && outcome.Result == api.Result_RESULT_APPLIED {
		message += " (verified)"
	}
	t.line(name+"  "+result+"  ", message)

	var seen *api.Outcome
	for _, planned := range t.previewed.GetOutcomes() {
		if planned.SubCluster == outcome.SubCluster {
			seen = planned
		}
	}
	if !slices.Equal(outcome.Details, seen.GetDetails()) {
		capped(t, outcome.Details, func(details []string) {
			for _, detail := range details {
				t.line(underOutcome, detail)
			}
		})
	}
	movesNodes := slices.ContainsFunc(outcome.LabelImpact.GetPartitions(), func(p *api.PartitionShift) bool { return p.NodesBefore+p.NodesAfter > 0 })
	if movesNodes && seen == nil && !outcome.Result.Failed() {
		t.impact(outcome.LabelImpact)
	}
}

func (t *reportText) line(lead, text string) {
	fmt.Fprint(t.out, t.screen.Hang(lead, api.CleanText(text)))
}

func capped[T comparable](t *reportText, items []T, write func([]T)) {
	if t.uncut || len(items) <= mostListed+1 {
		write(items)
		return
	}
	write(items[:mostListed])
	t.line(underOutcome, fmt.Sprintf("and %d more; --wide lists all", len(items)-mostListed))
}

// section writes a titled table under an outcome, or nothing when there are no rows.
func section[R api.Row](t *reportText, title string, rows []R, layout output.Layout[R], columns ...api.Column[R]) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprint(t.out, "\n"+underOutcome+title+"\n")
	capped(t, rows, func(rows []R) {
		table := output.Table[R]{Out: t.out, Screen: t.screen, Columns: columns, Layout: layout, Wide: t.uncut, Indent: underOutcome}
		table.Add(rows)
		table.End()
	})
}

func (t *reportText) impact(impact *api.LabelImpact) {
	type partition = *api.PartitionShift
	section(t, "Capacity of each partition (computed):", impact.Partitions, output.Layout[partition]{Restyle: restyleShift},
		column("label", api.TypeText, func(p partition) api.Value { return api.Text(cmp.Or(p.Label, noLabel)) }),
		column("nodes", api.TypeText, func(p partition) api.Value {
			return api.Text(strconv.FormatInt(p.NodesBefore, 10) + " -> " + strconv.FormatInt(p.NodesAfter, 10))
		}),
		column("before", api.TypeResource, func(p partition) api.Value { return api.Amount(p.Before) }),
		column("after", api.TypeResource, func(p partition) api.Value { return api.Amount(p.After) }),
	)
	type queue = *api.QueueShift
	section(t, "Queues whose guarantee shrinks:", impact.Queues, output.Layout[queue]{},
		column("queue", api.TypeText, func(q queue) api.Value { return api.Text(q.Path) }),
		column("label", api.TypeText, func(q queue) api.Value { return api.Text(cmp.Or(q.Label, noLabel)) }),
		column("before", api.TypeResource, func(q queue) api.Value { return api.Amount(q.Before) }),
		column("after", api.TypeResource, func(q queue) api.Value { return api.Amount(q.After) }),
		column("used", api.TypeResource, func(q queue) api.Value { return api.Amount(q.Used) }),
	)
	appColumns := slices.DeleteFunc(api.AppTable().Columns, func(c api.Column[*api.App]) bool {
		return !slices.Contains([]string{"id", "name", "user", "queue", "allocated"}, c.Name)
	})
	section(t, "Running applications in a partition that shrinks:", impact.Apps,
		output.Layout[*api.App]{Cut: []string{"name", "queue"}, Spare: []string{output.Vcores, "name"}}, appColumns...)
	fmt.Fprint(t.out, "\n")
}

// restyleShift tells a label that does not exist on one side from a capacity that is unknown.
func restyleShift(shift *api.PartitionShift, column string, cell output.Cell) output.Cell {
	switch {
	case column == "before" && shift.Before == nil, column == "after" && shift.After == nil:
		return output.Cell{Text: "absent", Tone: output.Faint}
	case column == "after" && shift.After.MemoryMb < shift.Before.GetMemoryMb():
		cell.Tone = output.Warning
	}
	return cell
}
