// Package ui is the dashboard's root model: navigation, the header, the palette, help, the flow of a change, and every
// call to the backend. The screens themselves are in package views.
package ui

import (
	"context"
	"fmt"
	"io"
	"time"

	tea "charm.land/bubbletea/v2"

	"yarndeck/backend/api"
)

// Options is all that the dashboard knows of its terminal, so that one process can run many.
type Options struct {
	Input   io.Reader
	Output  io.Writer
	Environ []string
	// Theme is auto, dark or light. Empty is auto.
	Theme string
	// ASCII draws with ASCII alone, as a locale that is not UTF-8 also does.
	ASCII bool
	// ParseTime and ParseStage are package reservation's, which the dashboard may not import. The reservation form needs them.
	ParseTime  func(text string, now time.Time) (time.Time, error)
	ParseStage func(text string) (*api.Stage, error)
}

// Run shows the dashboard until the user quits or ctx ends. Signals are the caller's to turn into the end of ctx.
func Run(ctx context.Context, client api.DeckClient, options Options) error {
	if theme := options.Theme; theme != "" && theme != "auto" && theme != "dark" && theme != "light" {
		return &api.UsageError{Message: fmt.Sprintf("the theme %q is not one of auto, dark, light", theme)}
	}
	calls, hangUp := context.WithCancel(ctx)
	defer hangUp()
	program := tea.NewProgram(New(calls, client, options),
		tea.WithInput(options.Input), tea.WithOutput(options.Output), tea.WithoutSignalHandler(),
		// Never nil, which would stand for the environment of this process.
		tea.WithEnvironment(append([]string{}, options.Environ...)))
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	return err
}
