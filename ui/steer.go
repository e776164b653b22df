package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views"
)

// What follows lets another model, the tour, sit at a dashboard in the user's place.

// Find returns the action of this name, if it can be run now.
func (m *Model) Find(name string) (action views.Action, ok bool) {
	actions := m.Actions()
	at := slices.IndexFunc(actions, func(action views.Action) bool { return action.Name == name && action.Unavailable == "" })
	if at < 0 {
		return action, false
	}
	return actions[at], true
}

// Run does what a key does whose action has this Run.
func (m *Model) Run(run func() views.Effect) tea.Cmd {
	m.notice = nil
	return tea.Batch(m.perform(run()), m.reconcile())
}

// Settled reports whether every question that the dashboard has put has been answered. A change may still be under way.
func (m *Model) Settled() bool {
	for feed := range m.watches {
		if !feed.Current() {
			return false
		}
	}
	return m.shared.Session != nil && m.asking == 0
}

// Afresh ends the dashboard's calls, and returns a new one on the same terminal and another backend.
func (m *Model) Afresh(client api.DeckClient) (*Model, tea.Cmd) {
	return m.handOver(handover{client: client})
}

// Theme is what the terminal is drawn with.
func (m *Model) Theme() *theme.Theme { return m.theme }
