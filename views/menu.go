package views

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"yarndeck/theme"
	"yarndeck/views/widget"
)

// Item is one choice in a Menu.
type Item struct {
	Label, Note string
	// Key is shown as a reminder.
	Key string
	// Aliases are further names to find it by.
	Aliases []string
	// Current marks the choice in force, where the cursor starts.
	Current bool
	// Unavailable is why it cannot be chosen.
	Unavailable string
	// Run is called as the menu closes.
	Run func() Effect
}

// Menu is a dialog of choices that typing narrows.
type Menu struct {
	title string
	// items returns the choices for what has been typed.
	items       func(typed string) []Item
	input       *widget.Input
	cursor, top int
	// foot is shown under the choices.
	foot func() []widget.Line
}

// NewMenu offers a fixed set of choices.
func NewMenu(title string, items []Item) *Menu {
	menu := NewLiveMenu(title, "type to narrow", func(typed string) []Item { return Narrow(items, typed) })
	menu.cursor = max(0, slices.IndexFunc(items, func(item Item) bool { return item.Current }))
	return menu
}

// NewLiveMenu asks for its choices whenever it needs them.
func NewLiveMenu(title, placeholder string, items func(typed string) []Item) *Menu {
	return &Menu{title: title, items: items, input: widget.NewInput("", placeholder)}
}

// Narrow keeps the items that typed could mean: exact names first, then those that start so, then those that hold it.
func Narrow(items []Item, typed string) []Item {
	typed = strings.ToLower(strings.TrimSpace(typed))
	var exact, starting, holding []Item
	for _, item := range items {
		names := append([]string{strings.ToLower(item.Label)}, item.Aliases...)
		switch {
		case slices.Contains(names, typed):
			exact = append(exact, item)
		case slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, typed) }):
			starting = append(starting, item)
		case strings.Contains(strings.ToLower(item.Label+" "+item.Note), typed):
			holding = append(holding, item)
		}
	}
	return slices.Concat(exact, starting, holding)
}

// Type implements Typist.
func (m *Menu) Type(msg tea.Msg) {
	before := m.input.Text()
	if m.input.Type(msg); m.input.Text() != before {
		m.cursor = 0
	}
}

// Actions implements Layer.
func (m *Menu) Actions() []Action {
	items := m.items(m.input.Text())
	step := func(by int) func() Effect {
		return Do(func() { m.cursor = (m.cursor + by + len(items)) % max(1, len(items)) })
	}
	choose := Action{Name: "menu.choose", Keys: Keys("enter"), Hint: "choose", Help: "Take the choice", Unavailable: "nothing matches"}
	if m.cursor < len(items) {
		choose.Unavailable = items[m.cursor].Unavailable
		choose.Run = func() Effect { return Close{items[m.cursor].Run()} }
	}
	return []Action{
		choose,
		{Name: "menu.next", Keys: Keys("down", "tab", "ctrl+n"), Hint: "next", Help: "The next choice", Run: step(1)},
		{Name: "menu.previous", Keys: Keys("up", "shift+tab", "ctrl+p"), Help: "The choice before", Run: step(-1)},
		cancel(),
	}
}

func cancel() Action {
	return Action{Name: "menu.cancel", Keys: Keys("esc"), Hint: "cancel", Help: "Close the menu or form", Run: Just(Close{})}
}

// Draw implements Layer.
func (m *Menu) Draw(c widget.Canvas) {
	const width, mostItems = 72, 16
	var foot []widget.Line
	if m.foot != nil {
		foot = m.foot()
	}
	// The size is that of all the choices, so that the dialog holds still while they narrow.
	all, items := m.items(""), m.items(m.input.Text())
	room := widget.Pane{Title: widget.Heading(m.title)}.Dialog(c, width, min(max(1, len(all)), mostItems)+2+len(foot))
	_, input := room.Row(0).SplitLeft(room.Write(0, 0, widget.Styled(theme.Accent, "› ")))
	m.input.Draw(input, true)
	room.Row(1).Fill("─", theme.Faint)
	rows, below := room.Part(0, 2, room.Width, room.Height).SplitTop(room.Height - 2 - len(foot))
	below.WriteLines(foot)
	if len(items) == 0 {
		rows.Write(2, 0, muted("Nothing matches."))
		return
	}
	labelWidth := 0
	for _, item := range all {
		labelWidth = max(labelWidth, min(widget.Plain(item.Label).Width(), width/2))
	}
	m.cursor = min(m.cursor, len(items)-1)
	m.top = widget.Follow(m.top, m.cursor, rows.Height, len(items))
	for y, item := range items[m.top:min(len(items), m.top+rows.Height)] {
		item.draw(rows.Row(y), labelWidth)
	}
	drawCursor(rows.Row(m.cursor-m.top), true)
}

func (i Item) draw(c widget.Canvas, labelWidth int) {
	style, note, right := theme.Plain, i.Note, widget.Styled(theme.Accent, i.Key+" ")
	if i.Unavailable != "" {
		style, note = theme.Muted, "("+i.Unavailable+")"
	}
	if i.Current {
		right = widget.Styled(theme.Good, "✓ ")
	}
	left, _ := c.SplitLeft(c.WriteRight(0, right) - 1)
	left.Write(2, 0, widget.Styled(style, i.Label).Pad(labelWidth).Add(theme.Muted, "  "+note))
}

// ScopeMenu chooses the sub-cluster that every screen shows.
func ScopeMenu(shared *Shared, choose func(subCluster string)) *Menu {
	items := []Item{{Label: "all", Note: "every active sub-cluster", Run: Do(func() { choose("") }), Current: shared.Scope == ""}}
	for _, status := range shared.Active() {
		id := status.SubCluster
		items = append(items, Item{Label: id, Note: healthWord(status), Run: Do(func() { choose(id) }), Current: shared.Scope == id})
	}
	return NewMenu("Sub-cluster", items)
}
