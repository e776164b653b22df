package views

import (
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// checkForm asks whether a reservation would be admitted, and shows the verdict under the request.
type checkForm struct {
	form
	shared                           *Shared
	plan                             *api.ReservationPlan
	arrival, deadline, stages, every textBox
	interpreter                      *choice

	// asked is the request whose verdict is awaited or shown; nil once the form has been edited.
	asked   *api.ReservationRequest
	verdict *api.ReservationCheck
}

func newCheckForm(shared *Shared) *checkForm {
	f := &checkForm{
		shared: shared, arrival: newTextBox("+1h", ""), deadline: newTextBox("+3h", ""), every: newTextBox("", "once"),
		stages:      newTextBox("containers=10,memory=2g,vcores=1,concurrency=5,duration=30m", ""),
		interpreter: &choice{options: api.Words[api.Interpreter](), cursor: int(api.Interpreter_INTERPRETER_ALL) - 1},
	}
	const times = "+2h, 2027-03-01 02:00, RFC 3339 or epoch milliseconds"
	f.form = form{verb: "check", submit: f.ask, answer: f.verdictLines, entries: []entry{
		{"Arrival", f.arrival, times},
		{"Deadline", f.deadline, times},
		{"Stages", f.stages, "containers, memory, vcores, concurrency, duration; \";\" between stages"},
		{"Run", f.interpreter, "any one stage, all in any order, in order, or in order with no gaps"},
		{"Every", f.every, "to repeat it: 6h, 24h"},
	}}
	return f
}

func (f *checkForm) open(plan *api.ReservationPlan) Effect {
	f.plan, f.asked, f.mistake = plan, nil, ""
	f.title = "check a reservation in " + plan.Queue + " on " + plan.SubCluster
	return Open{f}
}

// Type withdraws the verdict, which was about another request.
func (f *checkForm) Type(msg tea.Msg) {
	f.asked = nil
	f.form.Type(msg)
}

func (f *checkForm) ask() (Effect, error) {
	definition, err := f.definition()
	if err != nil {
		return nil, err
	}
	request := &api.ReservationRequest{SubCluster: f.plan.SubCluster, Queue: f.plan.Queue, Definition: definition}
	f.asked, f.verdict = request, nil
	return CheckReservation{Request: request, Done: func(verdict *api.ReservationCheck, err error) {
		if f.asked != request {
			return
		}
		if f.verdict = verdict; err != nil {
			f.mistake = err.Error()
		}
	}}, nil
}

func (f *checkForm) definition() (*api.ReservationDefinition, error) {
	arrival, err := f.shared.ParseTime(f.arrival.Text(), f.shared.Now)
	if err != nil {
		return nil, fmt.Errorf("arrival: %w", err)
	}
	deadline, err := f.shared.ParseTime(f.deadline.Text(), f.shared.Now)
	if err != nil {
		return nil, fmt.Errorf("deadline: %w", err)
	}
	definition := &api.ReservationDefinition{ArrivalMs: arrival.UnixMilli(), DeadlineMs: deadline.UnixMilli()}
	if definition.Interpreter, err = api.ParseWord[api.Interpreter](f.interpreter.chosen()); err != nil {
		return nil, err
	}
	for text := range strings.SplitSeq(strings.Trim(f.stages.Text(), "; "), ";") {
		stage, err := f.shared.ParseStage(text)
		if err != nil {
			return nil, fmt.Errorf("stage %d: %w", len(definition.Stages)+1, err)
		}
		definition.Stages = append(definition.Stages, stage)
	}
	if strings.TrimSpace(f.every.Text()) != "" {
		period, err := parseDuration("every", f.every.Text())
		if err != nil {
			return nil, err
		}
		definition.Recurrence = strconv.FormatInt(period.Milliseconds(), 10)
	}
	return definition, nil
}

func (f *checkForm) verdictLines(width int) []widget.Line {
	switch {
	case f.asked == nil:
		return nil
	case f.verdict == nil:
		return []widget.Line{muted("◌ checking…")}
	}
	headline := widget.Styled(theme.Bad|theme.Bold, "✕ Would be refused.")
	if f.verdict.Admitted {
		headline = widget.Styled(theme.Good|theme.Bold, "✓ Would be admitted.").Add(theme.Muted, " Nothing has been booked.")
	}
	var facts fields
	if fit := f.verdict.EarliestFit; fit != nil && !f.verdict.Admitted {
		facts.add("Earliest fit", window(fit.ArrivalMs, fit.DeadlineMs))
	}
	for _, line := range firstOf(f.verdict.Allocations, func(a *api.Allocation) widget.Line {
		return widget.Join(window(a.StartMs, a.EndMs), amount(a.Resource))
	}) {
		facts.add("Placed", line)
	}
	lines := append([]widget.Line{headline}, findings(f.verdict.Violations, f.verdict.Warnings, width)...)
	return append(lines, widget.FieldLines(facts, width)...)
}
