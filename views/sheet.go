package views

import (
	"fmt"

	"yarndeck/views/widget"
)

// sheetWidth is the room for text in a dialog, where the terminal has it.
const sheetWidth = 104

// scroller shows lines that may not all fit.
type scroller struct{ top, height int }

func (s *scroller) actions() []Action {
	return moves(s.height-1, func(lines int) { s.top = max(0, s.top+lines) })
}

// dialog draws the lines in a dialog, and returns room for so many more below them that never scroll away.
func (s *scroller) dialog(c widget.Canvas, pane widget.Pane, width int, lines []widget.Line, fixed int) widget.Canvas {
	s.height = max(0, min(len(lines), c.Height-2-fixed))
	s.top = min(s.top, len(lines)-s.height)
	if s.height < len(lines) {
		pane.Footer = muted(fmt.Sprintf("↑↓ lines %d-%d of %d", s.top+1, s.top+s.height, len(lines)))
	}
	text, below := pane.Dialog(c, width, s.height+fixed).SplitTop(s.height)
	text.WriteLines(lines[s.top:])
	return below
}

// Sheet is a dialog of text to read.
type Sheet struct {
	scroller
	title string
	lines func(width int) []widget.Line
}

// NewSheet asks for its lines on every frame, so that they can be live.
func NewSheet(title string, lines func(width int) []widget.Line) *Sheet {
	return &Sheet{title: title, lines: lines}
}

// Actions implements Layer.
func (s *Sheet) Actions() []Action {
	done := Action{Name: "sheet.close", Keys: Keys("esc", "q", "enter", "d", "?"), Hint: "close", Help: "Close details or help", Run: Just(Close{})}
	return append(s.actions(), done)
}

// Draw implements Layer.
func (s *Sheet) Draw(c widget.Canvas) {
	const leastWidth = 56
	lines := s.lines(widget.DialogWidth(c, sheetWidth))
	width := leastWidth
	for _, line := range lines {
		width = max(width, line.Width())
	}
	s.dialog(c, widget.Pane{Title: widget.Heading(s.title)}, width, lines, 0)
}
