package ui_test

import (
	"bytes"
	"context"
	"image/color"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"yarndeck/test/headless"
	"yarndeck/ui"
)

func TestRunEndsOnAKeyOrWithItsContext(t *testing.T) {
	client := connect(t, small(t))
	ended, end := context.WithCancel(t.Context())
	end()
	for keys, ctx := range map[string]context.Context{"?\x03": t.Context(), "": ended} {
		var output bytes.Buffer
		if err := ui.Run(ctx, client, ui.Options{Input: strings.NewReader(keys), Output: &output, Theme: "dark"}); err != nil {
			t.Errorf("after %q: %v", keys, err)
		}
		const enter, leave = "\x1b[?1049h", "\x1b[?1049l"
		if text := output.String(); strings.LastIndex(text, enter) > strings.LastIndex(text, leave) {
			t.Errorf("after %q the terminal is left on its alternate screen", keys)
		}
	}
}

func TestOnlyTheAutomaticThemeFollowsTheBackground(t *testing.T) {
	client := connect(t, small(t))
	onWhite := func(theme string) string {
		dashboard := headless.New(t.Context(), client, ui.Options{Theme: theme}, 80, 24)
		dashboard.Send(tea.BackgroundColorMsg{Color: color.White})
		return dashboard.Frame()
	}
	if onWhite("auto") != onWhite("light") || onWhite("dark") == onWhite("light") {
		t.Error("on a white background, auto should look light and dark should not")
	}
}
