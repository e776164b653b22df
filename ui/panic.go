package ui

import (
	"fmt"
	"runtime/debug"

	tea "charm.land/bubbletea/v2"
)

// guarded carries a command's panic into Update. Bubble Tea prints one from there before it returns; one from a command's
// own goroutine it prints afterwards, when the process may have ended.
func guarded(cmd tea.Cmd) tea.Cmd {
	if cmd == nil {
		return nil
	}
	return func() (msg tea.Msg) {
		defer func() {
			if fault := recover(); fault != nil {
				trace := fmt.Sprintf("%v\n\n%s", fault, debug.Stack())
				msg = reply(func() tea.Cmd { panic(trace) })
			}
		}()
		msg = cmd()
		batch, _ := msg.(tea.BatchMsg)
		for i := range batch {
			batch[i] = guarded(batch[i])
		}
		return msg
	}
}
