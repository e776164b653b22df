package ui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"yarndeck/backend/api"
	"yarndeck/views"
)

// Headless runs a dashboard with no terminal, one message at a time on the caller's goroutine, for tests and benchmarks.
type Headless struct {
	ctx   context.Context
	model *Model
	inbox chan tea.Msg
	frame string
	quit  bool
}

// NewHeadless starts a dashboard that runs until ctx ends.
func NewHeadless(ctx context.Context, client api.DeckClient, options Options, width, height int) *Headless {
	h := &Headless{ctx: ctx, model: New(ctx, client, options), inbox: make(chan tea.Msg)}
	h.model.resize(width, height)
	h.start(h.model.Init())
	h.frame = h.model.View().Content
	return h
}

func (h *Headless) start(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	go func() {
		select {
		case h.inbox <- cmd():
		case <-h.ctx.Done():
		}
	}()
}

// Send takes one message through to its finished frame.
func (h *Headless) Send(msg tea.Msg) {
	switch msg := msg.(type) {
	case nil:
	case tea.QuitMsg:
		h.quit = true
	case tea.BatchMsg:
		for _, cmd := range msg {
			h.start(cmd)
		}
	default:
		model, cmd := h.model.Update(msg)
		h.model = model.(*Model)
		h.start(cmd)
		h.frame = h.model.View().Content
	}
}

// Press sends a key, spelt as actions spell it.
func (h *Headless) Press(key string) {
	if key == " " {
		key = "space"
	}
	press, _ := parseKey(key)
	h.Send(press)
}

// Drain handles the replies that are waiting, and reports whether there were any.
func (h *Headless) Drain() bool {
	for handled := false; ; handled = true {
		select {
		case msg := <-h.inbox:
			h.Send(msg)
		default:
			return handled
		}
	}
}

// Await handles replies until the screen shows a text and waits for no sub-cluster, or the dashboard's context ends.
func (h *Headless) Await(text string) error {
	loading := func() bool {
		for feed := range h.model.watches {
			if feed.Loading() {
				return true
			}
		}
		return false
	}
	for loading() || !strings.Contains(h.Text(), text) {
		select {
		case msg := <-h.inbox:
			h.Send(msg)
		case <-h.ctx.Done():
			return h.ctx.Err()
		}
	}
	return nil
}

// Frame is the latest frame as a terminal would get it.
func (h *Headless) Frame() string { return h.frame }

// Text is the latest frame without its styles.
func (h *Headless) Text() string { return ansi.Strip(h.frame) }

// Actions lists what a key can do now.
func (h *Headless) Actions() []views.Action { return h.model.Actions() }

// HasQuit reports whether the user has asked to leave.
func (h *Headless) HasQuit() bool { return h.quit }
