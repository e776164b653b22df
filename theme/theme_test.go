package theme

import (
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"
)

func TestDetect(t *testing.T) {
	for environ, want := range map[string]struct{ noColor, ascii bool }{
		"":                            {},
		"NO_COLOR=":                   {},
		"NO_COLOR=0":                  {noColor: true},
		"NO_COLOR=please":             {noColor: true},
		"LANG=en_GB.UTF-8":            {},
		"LANG=C.utf8":                 {},
		"LANG=C":                      {ascii: true},
		"LANG=de_DE.ISO-8859-1":       {ascii: true},
		"LANG=C.UTF-8 LC_ALL=POSIX":   {ascii: true},
		"LANG=C LC_CTYPE=UTF-8":       {},
		"LANG=C.UTF-8 LC_ALL= LC_X=C": {},
	} {
		got := Detect(strings.Fields(environ))
		if got.NoColor != want.noColor || got.ASCII != want.ascii {
			t.Errorf("%q gives %+v, want %+v", environ, got, want)
		}
	}
}

func TestNoColorKeepsAttributesOnly(t *testing.T) {
	look := New(Terminal{Profile: colorprofile.TrueColor, NoColor: true})
	for style := range styles {
		if rest := strings.Trim(look.Sequence(style), "\x1b[m;127"); rest != "" {
			t.Fatalf("style %d is %q, more than bold, faint and reverse", style, look.Sequence(style))
		}
	}
}

func TestSelectionShowsOnEveryTerminal(t *testing.T) {
	for _, terminal := range []Terminal{
		{Profile: colorprofile.TrueColor}, {Profile: colorprofile.ANSI256, Light: true}, {Profile: colorprofile.ANSI}, {NoColor: true},
	} {
		look := New(terminal)
		for role := range roles {
			if look.Sequence(role) == look.Sequence(role|Selected) {
				t.Errorf("%+v: role %d looks the same when selected", terminal, role)
			}
		}
	}
}
