// Svg turns a terminal's screen, as text with its colour codes on standard input, into a picture. Borders, bars and charts
// are drawn as shapes and each word is set at its column, so that the picture holds together in whatever font a reader has.
package main

import (
	"fmt"
	"html"
	"image/color"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

const (
	cellWidth, cellHeight, margin = 8, 18, 12
	paper, ink                    = "#14171f", "#dde3ee"
	// The bits of a cell's attributes that the screens use.
	bold, reverse = 1 << 0, 1 << 5
)

// run is neighbouring cells of one look: a word, or one shape so many times.
type run struct {
	x, y, cells int
	text        string
	look
}

type look struct {
	fore, back string
	bold       bool
}

func main() {
	screen, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	lines := strings.Split(strings.TrimSuffix(string(screen), "\n"), "\n")
	width := 0
	for _, line := range lines {
		width = max(width, ansi.StringWidth(line))
	}
	terminal := vt.NewEmulator(width, len(lines))
	if _, err := terminal.WriteString(strings.Join(lines, "\r\n")); err != nil {
		log.Fatal(err)
	}
	fmt.Print(picture(runsOf(terminal), width*cellWidth+2*margin, len(lines)*cellHeight+2*margin))
}

func hex(colour color.Color, otherwise string) string {
	if colour == nil {
		return otherwise
	}
	r, g, b, _ := colour.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

func runsOf(terminal *vt.Emulator) (runs []run) {
	inWord := func(text string) bool { return text[0] > ' ' && text[0] <= '~' }
	for y := range terminal.Height() {
		for x := range terminal.Width() {
			cell := terminal.CellAt(x, y)
			next := run{x, y, 1, cell.Content, look{hex(cell.Style.Fg, ink), hex(cell.Style.Bg, paper), cell.Style.Attrs&bold != 0}}
			if cell.Style.Attrs&reverse != 0 {
				next.fore, next.back = next.back, next.fore
			}
			last := len(runs) - 1
			switch {
			case x == 0 || runs[last].look != next.look:
			case inWord(runs[last].text) && inWord(next.text):
				runs[last].text += next.text
				runs[last].cells++
				continue
			case runs[last].text == next.text && (next.text == " " || next.shape().path != ""):
				runs[last].cells++
				continue
			}
			runs = append(runs, next)
		}
	}
	return runs
}

// shape is a path, and the attributes that paint it, with %s for the colour.
type shape struct{ paint, path string }

const (
	filled  = `fill="%s" shape-rendering="crispEdges"`
	stroked = `fill="none" stroke="%s"`
)

func (r run) block(eighths int) string {
	width := r.cells * cellWidth
	return fmt.Sprintf("M%d %dh%dv-%gh-%dz", r.x*cellWidth, (r.y+1)*cellHeight, width, float64(eighths*cellHeight)/8, width)
}

// shape has no path for what is left to the font.
func (r run) shape() shape {
	// Each path starts in the middle of the cell.
	from := func(path string) string {
		return fmt.Sprintf("M%d %d%s", r.x*cellWidth+cellWidth/2, r.y*cellHeight+cellHeight/2, path)
	}
	across := from(fmt.Sprintf("m-4 0h%d", r.cells*cellWidth))
	each := func(path string) (all string) {
		for i := range r.cells {
			all += fmt.Sprintf("M%d %d%s", (r.x+i)*cellWidth+cellWidth/2, r.y*cellHeight+cellHeight/2, path)
		}
		return all
	}
	if eighths := slices.Index(strings.Split("▁▂▃▄▅▆▇█", ""), r.text) + 1; eighths > 0 {
		return shape{filled, r.block(eighths)}
	}
	return map[string]shape{
		"░": {filled + ` opacity=".3"`, r.block(8)},
		"▒": {filled + ` opacity=".55"`, r.block(8)},
		"─": {stroked, across},
		"━": {stroked + ` stroke-width="2"`, across},
		"╌": {stroked + ` stroke-dasharray="2"`, across},
		"·": {stroked + ` stroke-width="2" stroke-dasharray="0 3 2 3"`, across},
		"■": {stroked + ` stroke-width="7" stroke-dasharray="0 .5 7 .5"`, across},
		"□": {stroked, each("m-3-3h6v6h-6z")},
		"▣": {stroked, each("m-3-3h6v6h-6zm2 2h2v2h-2zm1 0v2")},
		"│": {stroked, each("m0-9v18")},
		"┃": {stroked + ` stroke-width="2"`, each("m0-7v14")},
		"┬": {stroked, each("v9m-4-9h8")},
		"┴": {stroked, each("v-9m-4 9h8")},
		"╭": {stroked, each("m0 9v-5q0-4 4-4")},
		"╮": {stroked, each("m0 9v-5q0-4-4-4")},
		"╰": {stroked, each("m0-9v5q0 4 4 4")},
		"╯": {stroked, each("m0-9v5q0 4-4 4")},
	}[r.text]
}

func picture(runs []run, width, height int) string {
	backs, paths, words := map[string]string{}, map[string]string{}, map[string]string{}
	for _, r := range runs {
		if r.back != paper {
			backs[fmt.Sprintf(filled, r.back)] += r.block(8)
		}
		if drawn := r.shape(); drawn.path != "" {
			paths[fmt.Sprintf(drawn.paint, r.fore)] += drawn.path
		} else if r.text != " " {
			style := fmt.Sprintf(`fill="%s"`, r.fore)
			if r.bold {
				style += ` font-weight="bold"`
			}
			words[style] += fmt.Sprintf(`<text x="%d" y="%d" textLength="%d">%s</text>`,
				r.x*cellWidth, r.y*cellHeight+13, r.cells*cellWidth, html.EscapeString(r.text))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="-%[3]d -%[3]d %[1]d %[2]d" font-size="13.3"
font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace">
<rect x="-%[3]d" y="-%[3]d" width="%[1]d" height="%[2]d" rx="8" fill="%[4]s"/>
`, width, height, margin, paper) +
		elements(`<path %s d="%s"/>`, backs) + elements(`<path %s d="%s"/>`, paths) + elements(`<g %s>%s</g>`, words) + "</svg>\n"
}

func elements(format string, byAttributes map[string]string) (all string) {
	for _, attributes := range slices.Sorted(maps.Keys(byAttributes)) {
		all += fmt.Sprintf(format+"\n", attributes, byAttributes[attributes])
	}
	return all
}
