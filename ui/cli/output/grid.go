package output

import (
	"bufio"
	"bytes"
	"slices"
	"strings"

	"yarndeck/backend/api"
)

const (
	gutter = "  "
	// narrowestCut is the fewest cells in which a text still says something.
	narrowestCut = 14
	// roomyCut is as far as texts are cut before the headings are stacked.
	roomyCut = 40
	// widestPadding keeps one enormous text from making every other row as long.
	widestPadding = 500
)

// strip is one aligned run of cells down a table.
type strip struct {
	column, title        string
	right, loose, vcores bool
	// texts and tones stay nil while every cell is empty.
	texts []string
	tones []Tone
	// applies is set once a cell holds more than NotApplicable.
	applies bool
	widest  int
}

func (s *strip) set(row, rows int, text string, tone Tone) {
	if text == "" {
		return
	}
	if s.texts == nil {
		s.texts, s.tones = make([]string, rows), make([]Tone, rows)
	}
	if text == api.UnknownText || text == NotApplicable {
		tone = Faint
	}
	if s.tones[row] = tone; row > 0 && text == s.texts[row-1] {
		s.texts[row] = text // already cleaned and measured
		return
	}
	s.texts[row] = api.CleanText(text)
	s.applies = s.applies || text != NotApplicable
	s.widest = max(s.widest, cellWidth(s.texts[row]))
}

type grid struct {
	screen Screen
	indent string
	rows   int
	strips []*strip
	// stacked headings take two lines.
	stacked bool
	// cutAt bounds the loose strips; 0 leaves them whole.
	cutAt int
}

// fit makes the grid as narrow as the screen by the least harmful means that will do: cutting long texts, stacking the
// headings, then leaving out spare columns, whose names it returns. If none will, the terminal wraps the lines.
func (g *grid) fit(spare []string) (leftOut []string) {
	g.cutAt = roomyCut
	if !g.fits() {
		g.stacked, g.cutAt = true, narrowestCut
	}
	leftOut = g.shed(spare)
	least := g.cutAt
	for g.cutAt = max(least, g.screen.Width); g.cutAt > least && !g.fits(); {
		g.cutAt--
	}
	return leftOut
}

// shed leaves out spare columns until the grid fits, then takes back those that a later, wider one made room for.
func (g *grid) shed(spare []string) (leftOut []string) {
	all := g.strips
	fitsWithout := func(names []string) bool {
		g.strips = slices.DeleteFunc(slices.Clone(all), func(s *strip) bool {
			return slices.Contains(names, s.column) || s.vcores && slices.Contains(names, Vcores)
		})
		return g.fits()
	}
	for _, name := range spare {
		present := slices.ContainsFunc(all, func(s *strip) bool { return s.column == name || s.vcores && name == Vcores })
		if present && !fitsWithout(leftOut) {
			leftOut = append(leftOut, name)
		}
	}
	defer func(cutAt int) { g.cutAt = cutAt }(g.cutAt)
	g.cutAt = roomyCut // not at the cost of the texts
	for i := len(leftOut) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(leftOut), i, i+1); fitsWithout(fewer) {
			leftOut = fewer
		}
	}
	fitsWithout(leftOut)
	return leftOut
}

func (g *grid) fits() bool {
	total := len(g.indent) - len(gutter)
	for _, s := range g.strips {
		total += len(gutter) + g.width(s)
	}
	return total <= g.screen.Width
}

func (g *grid) heading(s *strip) (upper, lower string) {
	if space := strings.LastIndexByte(s.title, ' '); g.stacked && space >= 0 && len(s.title) > s.widest {
		return s.title[:space], s.title[space+1:]
	}
	return "", s.title
}

func (g *grid) width(s *strip) int {
	width := s.widest
	if s.loose && g.cutAt > 0 {
		width = min(width, g.cutAt)
	}
	upper, lower := g.heading(s)
	return max(width, len(upper), len(lower))
}

func (g *grid) write(out *bufio.Writer) {
	widths := make([]int, len(g.strips))
	for i, s := range g.strips {
		widths[i] = g.width(s)
	}
	var line []byte
	writeLine := func(cell func(*strip) (string, Tone)) {
		line = append(line[:0], g.indent...)
		for i, s := range g.strips {
			text, tone := cell(s)
			line = append(g.appendCell(line, text, tone, widths[i], s.right), gutter...)
		}
		if line = bytes.TrimRight(line, " "); len(line) > 0 {
			line = append(line, '\n')
			_, _ = out.Write(line)
		}
	}
	writeLine(func(s *strip) (string, Tone) { upper, _ := g.heading(s); return upper, Heading })
	writeLine(func(s *strip) (string, Tone) { _, lower := g.heading(s); return lower, Heading })
	for row := range g.rows {
		writeLine(func(s *strip) (string, Tone) {
			if s.texts[row] == "" && s != g.strips[len(g.strips)-1] {
				return "-", Faint // keeps the eye, and awk, in the right column
			}
			return s.texts[row], s.tones[row]
		})
	}
}

func (g *grid) appendCell(line []byte, text string, tone Tone, width int, right bool) []byte {
	taken := cellWidth(text)
	if taken > width {
		text = g.screen.Cut(text, width)
		taken = cellWidth(text)
	}
	text = g.screen.Paint(tone, text)
	if !right {
		line = append(line, text...)
	}
	for range min(width, widestPadding) - taken {
		line = append(line, ' ')
	}
	if right {
		line = append(line, text...)
	}
	return line
}
