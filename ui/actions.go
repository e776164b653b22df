package ui

import (
	"cmp"
	"strconv"
	"strings"

	"yarndeck/views"
	"yarndeck/views/widget"
)

func (t *tab) name() string { return strings.ToLower(t.Title) }

// show goes to a tab, and from within it back to its own screen.
func (m *Model) show(t *tab) {
	if t == m.active {
		t.stack = t.stack[:1]
	}
	m.active = t
}

// tabKey is the one that goes to the tab at an index; empty if it has been taken away.
func (m *Model) tabKey(index int) string {
	if keys, bound := m.shared.Bindings["go."+m.tabs[index].name()]; bound {
		return m.KeyLabel(cmp.Or(keys...))
	}
	return strconv.Itoa(index + 1)
}

func interrupt() views.Action {
	return views.Action{Name: "app.interrupt", Keys: views.Keys("ctrl+c"), Help: "Quit, from anywhere", Run: views.Just(views.Quit{})}
}

func (m *Model) suspend() views.Action {
	action := views.Action{Name: "app.suspend", Keys: views.Keys("ctrl+z"), Help: "Suspend, until fg", Run: views.Just(views.Suspend{})}
	switch {
	case !m.options.JobControl:
		action.Unavailable = "no shell here could resume it"
	case m.applying():
		action.Unavailable = "a change is being applied"
	}
	return action
}

func (m *Model) globalActions() []views.Action {
	keys, open := views.Keys, func(layer func() views.Layer) func() views.Effect {
		return func() views.Effect { return views.Open{Dialog: layer()} }
	}
	reload := views.Action{Name: "app.reload", Keys: keys("ctrl+r"), Help: "Read the sub-clusters now", Run: func() views.Effect {
		m.reload()
		return views.Notice{Line: widget.Plain("reloading")}
	}}
	if m.shared.Paused {
		reload.Unavailable = "updates are paused; " + m.shared.Key("app.pause", "p") + " resumes them"
	}
	var actions []views.Action
	if stack := m.active.stack; len(stack) > 1 {
		actions = append(actions, views.Action{
			Name: "app.back", Keys: keys("esc", "q"), Hint: "back", Help: "Back to the screen before",
			Run: views.Do(func() { m.active.stack = stack[:len(stack)-1] }),
		})
	}
	actions = append(actions, []views.Action{
		views.Admin(m.shared),
		{Name: "app.scope", Keys: keys("s"), Hint: "sub-cluster", Help: "Show one sub-cluster, or all",
			Run: open(func() views.Layer { return views.ScopeMenu(m.shared, m.setScope) })},
		m.contextAction(),
		{Name: "app.pause", Keys: keys("p"), Help: "Pause or resume updates", Run: views.Do(func() { m.shared.Paused = !m.shared.Paused })},
		reload,
		{Name: "app.wide", Keys: keys("ctrl+w"), Help: "Show every column", Run: m.toggleWide},
		{Name: "app.palette", Keys: keys(":"), Hint: "command", Help: "Find a screen or action by name", Run: open(m.palette)},
		{Name: "app.help", Keys: keys("?"), Hint: "help", Help: "The keys of this screen", Run: open(m.help)},
		{Name: "app.quit", Keys: keys("q"), Hint: "quit", Help: "Quit", Run: views.Just(views.Quit{})},
		interrupt(),
		m.suspend(),
	}...)
	for i, t := range m.tabs {
		actions = append(actions, views.Action{
			Name: "go." + t.name(), Keys: keys(strconv.Itoa(i + 1)), Help: t.Title, Run: views.Do(func() { m.show(t) }),
		})
	}
	return actions
}

// setScope also leaves the screens that were drilled into, since each is tied to the sub-cluster that it came from.
func (m *Model) setScope(subCluster string) {
	m.shared.Scope = subCluster
	for _, t := range m.tabs {
		t.stack = t.stack[:1]
	}
}

func (m *Model) toggleWide() views.Effect {
	if m.shared.Wide = !m.shared.Wide; !m.shared.Wide {
		return nil
	}
	return views.Notice{Line: widget.Plain("showing every column: < and > scroll them")}
}
