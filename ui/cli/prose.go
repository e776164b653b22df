package cli

import (
	"fmt"

	"yarndeck/backend/api"
	"yarndeck/ui/cli/output"
)

// proseRows writes each row as text, in place of a table.
type proseRows[R api.Row] func(R)

func (write proseRows[R]) Add(rows []R) {
	for _, row := range rows {
		write(row)
	}
}

func (proseRows[R]) End() {}

// fact writes texts one under another, beside their title. An empty one is left out.
func (inv *invocation) fact(tone output.Tone, title string, texts ...string) {
	screen := inv.screen()
	for _, text := range texts {
		if text != "" {
			fmt.Fprint(inv.out, screen.Hang(screen.Paint(tone, fmt.Sprintf("%-12s", title)), api.CleanText(text)))
			title = ""
		}
	}
}
