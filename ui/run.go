// Package ui is the dashboard's root model: navigation, the header, the palette, help, the flow of a change, and every
// call to the backend. The screens themselves are in package views.
package ui

import (
	"context"
	"errors"
	"io"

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
}

// Run shows the dashboard until the user quits or ctx ends.
func Run(_ context.Context, _ api.DeckClient, _ Options) error {
	return errors.New("this build has no dashboard; see yarndeck --help for the commands")
}
