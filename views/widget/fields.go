package widget

import "yarndeck/theme"

// Field is one named fact about a row.
type Field struct {
	Name  string
	Value Line
}

// fieldGap separates a name from its value, and one column of fields from the next.
const fieldGap = 2

// FieldLines lists fields one below another, with long values wrapped.
func FieldLines(fields []Field, width int) []Line {
	nameWidth := widestName(fields)
	var lines []Line
	for _, field := range fields {
		lines = append(lines, field.line(nameWidth).Wrap(width, nameWidth)...)
	}
	return lines
}

// FieldGrid sets fields in as many columns as fit, reading downwards. Those too long for a column come first, each on a
// line of its own.
func FieldGrid(fields []Field, width int) []Line {
	const valueWidth = 22
	nameWidth := widestName(fields)
	columns := max(1, width/(nameWidth+valueWidth+fieldGap))
	columnWidth := width / columns
	var lines, short []Line
	for _, field := range fields {
		if line := field.line(nameWidth); line.Width() > columnWidth-fieldGap {
			lines = append(lines, line)
		} else {
			short = append(short, line)
		}
	}
	grid := make([]Line, (len(short)+columns-1)/columns)
	for i, line := range short {
		grid[i%len(grid)] = grid[i%len(grid)].Pad(i / len(grid) * columnWidth).Then(line)
	}
	return append(lines, grid...)
}

func (f Field) line(nameWidth int) Line {
	return Styled(theme.Muted, f.Name).Pad(nameWidth).Then(f.Value)
}

func widestName(fields []Field) int {
	width := 0
	for _, field := range fields {
		width = max(width, Plain(field.Name).Width()+fieldGap)
	}
	return width
}
