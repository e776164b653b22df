package widget

import (
	"math"

	"yarndeck/theme"
)

// Stack is one column of a load drawn against a capacity. Its figures are parts of the capacity.
type Stack struct {
	// Chosen is the part of Load that is picked out.
	Load, Chosen float64
	// Trial lies on top of Load.
	Trial   float64
	Refused bool
}

// The glyphs of a Stack.
const (
	LoadGlyph    = "░"
	SolidGlyph   = "█"
	RefusedGlyph = "▒"
	ExcessGlyph  = "✕"
)

// Draw fills a column from its foot, where so many lines stand for the capacity. Rounding never hides an amount, and never
// moves one across the capacity.
func (s Stack) Draw(c Canvas, lines int) {
	fill := func(from, to int, glyph string, style theme.Style) {
		c.Part(0, c.Height-to, 1, to-from).Fill(glyph, style|theme.Graphic)
	}
	load := steps(s.Load, lines)
	fill(0, load, LoadGlyph, theme.Muted)
	fill(0, steps(s.Chosen, lines), SolidGlyph, theme.Accent)
	total := s.Load + s.Trial
	if total > 1+1e-9 {
		fill(lines, max(lines+1, int(math.Round(min(total, 2)*float64(lines)))), ExcessGlyph, theme.Bad|theme.Bold)
	}
	if !(s.Trial > 0) {
		return
	}
	if s.Load < 1 {
		load = min(load, lines-1)
	}
	if s.Refused {
		fill(load, min(lines, max(load+1, steps(total, lines))), RefusedGlyph, theme.Bad)
		return
	}
	drawColumn(c, load, max(load*8+2, steps(total, lines*8)), theme.Good)
}
