package theme

// Plainly is the ASCII stand-in for a glyph. Screens draw only glyphs that are one cell wide. One that is not listed
// is the lowest step of a chart or someone else's text, and becomes "_".
func Plainly(glyph rune) byte {
	switch glyph {
	case '─', '·', '▃', '╌':
		return '-'
	case '│', '┃':
		return '|'
	case '╭', '╮', '╰', '╯', '▣', '✓', '┬', '┴':
		return '+'
	case '█', '■', '▇':
		return '#'
	case '▅', '▄', '━':
		return '='
	case '░', '□', '▂':
		return '.'
	case '●', '◆', '▆':
		return '*'
	case '◐', '…':
		return '~'
	case '○', '◌':
		return 'o'
	case '✕', '×':
		return 'x'
	case '▲':
		return '!'
	case '▸', '›', '→':
		return '>'
	case '▒':
		return '%'
	case '←', '‹', '◂':
		return '<'
	case '▾', '↓':
		return 'v'
	case '↑':
		return '^'
	}
	return '_'
}
