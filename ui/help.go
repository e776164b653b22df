package ui

import (
	"slices"
	"strings"

	"yarndeck/theme"
	"yarndeck/views"
	"yarndeck/views/widget"
)

func keyLabel(key string) string {
	switch key {
	case "up":
		return "↑"
	case "down":
		return "↓"
	case "left":
		return "←"
	case "right":
		return "→"
	}
	return key
}

// reachable drops from each action the keys that an earlier one takes, and then the actions left with none.
func reachable(actions []views.Action) []views.Action {
	var kept []views.Action
	taken := map[string]bool{}
	for _, action := range actions {
		action.Keys = slices.DeleteFunc(slices.Clone(action.Keys), func(key string) bool { return taken[key] })
		for _, key := range action.Keys {
			taken[key] = action.Unavailable == ""
		}
		if len(action.Keys) > 0 {
			kept = append(kept, action)
		}
	}
	return kept
}

// helpSection is the heading that an action is listed under.
func (m *Model) helpSection(action views.Action) string {
	switch group, _, _ := strings.Cut(action.Name, "."); group {
	case "app":
		return "Anywhere"
	case "go":
		return "Screens"
	case "move":
		return "Moving"
	}
	return "In " + m.screen().Crumb()
}

func (m *Model) help() views.Layer {
	const keyWidth, leastColumn = 14, 50
	var sections [][]widget.Line
	places := map[string]int{}
	for _, action := range reachable(m.Actions()) {
		heading := m.helpSection(action)
		if _, seen := places[heading]; !seen {
			places[heading] = len(sections)
			sections = append(sections, []widget.Line{widget.Styled(theme.Bold, heading)})
		}
		sections[places[heading]] = append(sections[places[heading]], helpLine(action, keyWidth))
	}
	return views.NewSheet("Keys", func(width int) []widget.Line {
		columns := make([][]widget.Line, max(1, width/leastColumn))
		for _, section := range sections {
			shortest := &columns[slices.IndexFunc(columns, func(c []widget.Line) bool {
				return !slices.ContainsFunc(columns, func(other []widget.Line) bool { return len(other) < len(c) })
			})]
			if len(*shortest) > 0 {
				*shortest = append(*shortest, nil)
			}
			for _, line := range section {
				*shortest = append(*shortest, line.Wrap(width/len(columns)-1, keyWidth)...)
			}
		}
		return sideBySide(columns, width/len(columns))
	})
}

func helpLine(action views.Action, keyWidth int) widget.Line {
	labels := make([]string, len(action.Keys))
	for i, key := range action.Keys {
		labels[i] = keyLabel(key)
	}
	line := widget.Styled(theme.Accent, strings.Join(labels, " ")+" ").Pad(keyWidth)
	if action.Unavailable != "" {
		return line.Add(theme.Muted, action.Help+" ("+action.Unavailable+")")
	}
	return line.Add(theme.Plain, action.Help)
}

func sideBySide(columns [][]widget.Line, width int) []widget.Line {
	var lines []widget.Line
	for x, column := range columns {
		for y, line := range column {
			if y == len(lines) {
				lines = append(lines, nil)
			}
			lines[y] = lines[y].Pad(x * width).Then(line)
		}
	}
	return lines
}
