package widget

import "yarndeck/theme"

// Pair is one amount as it is and as it would be. Its figures are parts of the chart's height.
type Pair struct {
	Name, Figure  Line
	Before, After float64
}

// DrawPairs stands pairs of columns side by side, as many as fit, each over its name and figure. Unless compare is set,
// only After is drawn.
func DrawPairs(c Canvas, pairs []Pair, compare bool) (drawn int) {
	const narrowest, widest, captions = 12, 24, 2
	pairs = pairs[:min(len(pairs), c.Width/narrowest)]
	if len(pairs) == 0 {
		return 0
	}
	each := min(widest, c.Width/len(pairs))
	for i, pair := range pairs {
		plot, caption := c.Part((c.Width-each*len(pairs))/2+i*each, 0, each, c.Height).Inset(1).SplitTop(c.Height - captions)
		for y, line := range []Line{pair.Name, pair.Figure} {
			caption.Write(max(0, (caption.Width-line.Width())/2), y, line)
		}
		plot = plot.Inset(plot.Width / 6)
		plot.Row(plot.Height-1).Fill("·", theme.Faint)
		eighths := steps(pair.After, plot.Height*8)
		if compare {
			var before Canvas
			before, plot = plot.SplitLeft(plot.Width / 2)
			lines := steps(pair.Before, before.Height)
			before.Part(0, before.Height-lines, before.Width, lines).Fill(LoadGlyph, theme.Muted)
			if eighths > 0 { // Before is rounded to whole lines, which must not pass for a change
				eighths = max(1, eighths+lines*8-steps(pair.Before, plot.Height*8))
			}
		}
		drawColumn(plot, 0, eighths, theme.Accent)
	}
	return len(pairs)
}

// drawColumn fills the canvas from a line, counted from its foot, up to so many eighths of a line.
func drawColumn(c Canvas, from, eighths int, style theme.Style) {
	for y := from; y*8 < eighths; y++ {
		c.Row(c.Height-1-y).Fill(areaGlyph(min(8, eighths-y*8)), style|theme.Graphic)
	}
}
