package views

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// control is the part of a form's line that the user changes.
type control interface {
	Typist
	draw(c widget.Canvas, focused bool)
}

// entry is one line of a form.
type entry struct {
	name    string
	control control
	// help is shown while the entry has the focus.
	help string
}

// form is a dialog of entries. Enter submits from any of them.
type form struct {
	title   string
	entries []entry
	// verb says what Enter does.
	verb string
	// submit returns an error to keep the form open and show it.
	submit func() (Effect, error)

	focus   int
	mistake string
}

func (f *form) Type(msg tea.Msg) {
	f.mistake = ""
	f.entries[f.focus].control.Type(msg)
}

func (f *form) Actions() []Action {
	step := func(by int) func() Effect {
		return Do(func() { f.focus = (f.focus + by + len(f.entries)) % len(f.entries) })
	}
	return []Action{
		{Name: "form.submit", Keys: Keys("enter"), Hint: f.verb, Help: "Submit the form", Run: func() Effect {
			effect, err := f.submit()
			if f.mistake = ""; err != nil {
				f.mistake = err.Error()
			}
			return effect
		}},
		{Name: "form.next", Keys: Keys("tab", "down"), Hint: "next", Help: "The next entry", Run: step(1)},
		{Name: "form.previous", Keys: Keys("shift+tab", "up"), Help: "The entry before", Run: step(-1)},
		cancel(),
	}
}

func (f *form) Draw(c widget.Canvas) {
	width := widget.DialogWidth(c, 84)
	var mistake []widget.Line
	if f.mistake != "" {
		mistake = widget.Styled(theme.Bad, "✕ "+f.mistake).Wrap(width, 2)
	}
	fixed := len(f.entries) + 2
	room, below := widget.Pane{Title: widget.Heading(f.title)}.Dialog(c, width, fixed+len(mistake)).SplitTop(fixed)
	below.WriteLines(mistake)
	nameWidth := 0
	for _, entry := range f.entries {
		nameWidth = max(nameWidth, len(entry.name)+4)
	}
	for y, entry := range f.entries {
		name, control := room.Row(y).SplitLeft(nameWidth)
		name.Write(2, 0, muted(entry.name))
		entry.control.draw(control, y == f.focus)
	}
	drawCursor(room.Row(f.focus).Part(0, 0, nameWidth-1, 1), true)
	room.Row(fixed-2).Fill("─", theme.Faint)
	room.Write(0, fixed-1, muted(f.entries[f.focus].help))
}

// textBox is a control for typing.
type textBox struct{ *widget.Input }

func newTextBox(text, placeholder string) textBox {
	return textBox{widget.NewInput(text, placeholder)}
}

func (t textBox) draw(c widget.Canvas, focused bool) { t.Draw(c, focused) }

// choice is a control that holds one of its options.
type choice struct {
	options []string
	cursor  int
}

func (c *choice) chosen() string { return c.options[c.cursor] }

func (c *choice) Type(msg tea.Msg) {
	switch keyName(msg) {
	case "right", "l", "space":
		c.cursor = (c.cursor + 1) % len(c.options)
	case "left", "h":
		c.cursor = (c.cursor + len(c.options) - 1) % len(c.options)
	}
}

func keyName(msg tea.Msg) string {
	if press, ok := msg.(tea.KeyPressMsg); ok {
		return press.String()
	}
	return ""
}

func (c *choice) draw(canvas widget.Canvas, focused bool) {
	c.drawOptions(canvas, focused, func(i int) bool { return i == c.cursor }, "● ", "○ ")
}

// drawOptions scrolls the line to keep the cursor's option in view.
func (c *choice) drawOptions(canvas widget.Canvas, focused bool, on func(int) bool, yes, no string) {
	var line widget.Line
	for i, option := range c.options {
		span := widget.Span{Text: no + option, Style: theme.Muted}
		if on(i) {
			span = widget.Span{Text: yes + option, Style: theme.Accent}
		}
		if focused && i == c.cursor {
			span.Style |= theme.Selected | theme.Bold
		}
		line = append(line, span, widget.Span{Text: "  "})
	}
	first := 0
	for first < c.cursor && line[2*first:2*c.cursor+2].Width() > canvas.Width {
		first++
	}
	canvas.Write(0, 0, line[2*first:len(line)-1])
}

// subClusterTicks is a control that holds either all the active sub-clusters or some of them.
type subClusterTicks struct {
	// The first option is "all".
	choice
	ticked []string
	// deliberate keeps an empty ticked from meaning all, until all itself is ticked.
	deliberate, allTicked bool
}

// newSubClusterTicks starts with one sub-cluster ticked, or for "" with all.
func newSubClusterTicks(shared *Shared, ticked string) *subClusterTicks {
	ticks := &subClusterTicks{choice: choice{options: []string{"all active"}}}
	for _, status := range shared.Active() {
		ticks.options = append(ticks.options, status.SubCluster)
	}
	if i := slices.Index(ticks.options, ticked); i > 0 {
		ticks.cursor, ticks.ticked = i, []string{ticked}
	}
	return ticks
}

func (t *subClusterTicks) all() bool { return len(t.ticked) == 0 && (t.allTicked || !t.deliberate) }

func (t *subClusterTicks) entry() entry {
	return entry{"Sub-clusters", t, "← → move, space ticks"}
}

func (t *subClusterTicks) Type(msg tea.Msg) {
	switch at := slices.Index(t.ticked, t.chosen()); {
	case keyName(msg) != "space":
		t.choice.Type(msg)
	case t.cursor == 0:
		t.ticked, t.allTicked = nil, !t.all()
	case at >= 0:
		t.ticked = slices.Delete(t.ticked, at, at+1)
	default:
		t.ticked, t.allTicked = append(t.ticked, t.chosen()), false
	}
}

func (t *subClusterTicks) draw(c widget.Canvas, focused bool) {
	on := func(i int) bool { return i == 0 && t.all() || slices.Contains(t.ticked, t.options[i]) }
	t.drawOptions(c, focused, on, "[✓] ", "[ ] ")
}

// propose closes a form and previews its change on the ticked sub-clusters.
func (t *subClusterTicks) propose(title string, change *api.Change) Effect {
	change.SubClusters, change.All = slices.Sorted(slices.Values(t.ticked)), t.all()
	return Close{Propose{Title: title, Change: change}}
}
