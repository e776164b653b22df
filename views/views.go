// Package views has the dashboard's screens and dialogs. They are models with no I/O: a screen says what it wants watched
// (Feed) and what can be done (Action), an action answers with an Effect for the root model to carry out, and Draw paints
// the state.
package views

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"yarndeck/backend/api"
	"yarndeck/views/widget"
)

// Tab is a screen that the number keys and the palette open.
type Tab struct {
	Title string
	// Aliases are further names for the palette.
	Aliases []string
	New     func(*Shared) Screen
}

// Tabs lists the top screens in the order of their keys.
func Tabs() []Tab {
	return []Tab{
		{"Overview", []string{"home"}, func(s *Shared) Screen { return newOverview(s) }},
		{"Queues", []string{"scheduler"}, newQueues},
		{"Labels", []string{"partitions"}, newLabels},
		{"Nodes", []string{"hosts"}, newNodes},
		{"Apps", []string{"applications", "jobs"}, newApps},
		{"Reservations", []string{"plans"}, func(s *Shared) Screen { return newReservations(s) }},
		{"Federation", []string{"status", "health"}, func(s *Shared) Screen { return newFederation(s) }},
		{"Audit", []string{"history", "changes"}, newAudit},
	}
}

// Annexes lists the screens that have no number. Each opens from another screen, and by name from the palette.
func Annexes() []Tab {
	return []Tab{
		{"Problems", []string{"alerts"}, func(s *Shared) Screen { return newProblems(s) }},
		{"Waiting", []string{"why", "stuck"}, func(s *Shared) Screen { return waitsOf(s, "", "") }},
		{"Drains", []string{"decommissioning"}, func(s *Shared) Screen { return drainsOf(s, "") }},
		{"Routing", []string{"policies", "policy"}, func(s *Shared) Screen { return newRouting(s) }},
	}
}

// Layer is a screen, or a dialog over one. Only the top layer gets keys.
type Layer interface {
	// Actions lists what can be done now. Of several with one key, the first that is available is run.
	Actions() []Action
	Draw(widget.Canvas)
}

// Watcher is a layer that shows live rows.
type Watcher interface {
	// Feeds brings the queries up to date and returns those needed now. A feed that is no longer returned is closed.
	Feeds() []*Feed
}

// Typist is a dialog that takes pastes, and the keys that none of its actions does.
type Typist interface {
	Type(tea.Msg)
}

// Screen fills the room between the tabs and the status line.
type Screen interface {
	Layer
	Watcher
	// Crumb names the screen in the trail of those that led to it.
	Crumb() string
	// Legend explains the screen's glyphs, on the status line.
	Legend() widget.Line
	// SetFilter is what "/" does, for the palette's ":nodes gpu".
	SetFilter(string)
}

// Shared is what all the screens of one dashboard have in common. The root model keeps it current.
type Shared struct {
	// Session is nil until the backend has described itself.
	Session *api.Session
	Now     time.Time
	// Width and Height are the room that a screen has.
	Width, Height int
	// Scope is the one sub-cluster being looked at; empty for all.
	Scope        string
	Paused, Wide bool
	Requests     RequestSyntax
	// KeepsFiles says that WriteAllocations works.
	KeepsFiles bool
	// CommandLine, if set, replaces the usual way of writing a command in full.
	CommandLine func(command string) string
	// Bindings has, by an action's name, the keys that replace its usual ones.
	Bindings map[string][]string

	federation Feed
}

// Federation is the feed of every sub-cluster's status, which is watched for as long as the dashboard is open.
func (s *Shared) Federation() *Feed {
	s.federation.ask(&api.Query{Kind: api.Kind_KIND_STATUS, Hold: s.hold(false)})
	return &s.federation
}

// Active lists the sub-clusters that are members in good standing, whether they answer or not.
func (s *Shared) Active() []*api.Status {
	var active []*api.Status
	for _, status := range s.federation.page.GetStatuses() {
		if status.State == "" || status.State == api.MemberRunning {
			active = append(active, status)
		}
	}
	return active
}

// Failing counts the sub-clusters whose latest read failed.
func (s *Shared) Failing() (count int) {
	for _, status := range s.federation.page.GetStatuses() {
		if status.Error != "" {
			count++
		}
	}
	return count
}

// routerSilence is why the Router does not answer; empty when it does, or there is none.
func (s *Shared) routerSilence() string { return s.federation.page.GetRouterSilence() }

// status is nil for a sub-cluster that is not known yet.
func (s *Shared) status(subCluster string) *api.Status {
	for _, status := range s.federation.page.GetStatuses() {
		if status.SubCluster == subCluster {
			return status
		}
	}
	return nil
}

func (s *Shared) hold(marking bool) api.Hold {
	switch {
	case s.Paused:
		return api.Hold_HOLD_PAUSE
	case marking:
		return api.Hold_HOLD_ORDER
	}
	return api.Hold_HOLD_UNSPECIFIED
}

// writeBarrier is why nothing may be changed; empty when it may.
func (s *Shared) writeBarrier() string {
	if s.Session == nil {
		return "the backend has not answered yet"
	}
	if reason := s.Session.ReadOnlyReason; reason != "" {
		return "read-only: " + reason
	}
	return ""
}
