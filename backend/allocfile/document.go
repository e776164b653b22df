package allocfile

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
)

const (
	xmlSpace   = " \t\r\n"
	cdataOpen  = "<![CDATA["
	cdataClose = "]]>"
)

// document is a well-formed file. Offsets are into its text.
type document struct {
	*source
	root *element
}

type span struct{ start, end int }

// element keeps what Hadoop's DOM would show, and the offsets that Rewrite needs.
type element struct {
	name     string
	attrs    []xml.Attr
	children []*element
	line     int
	// The start tag is start to opened, and the end tag closing to end. In <a/> the last three are equal.
	start, opened, closing, end int
	// firstBreak and lastBreak are line endings directly inside the element, or 0.
	firstBreak, lastBreak int

	// value is the first node if that is text, joined across comments; pieces are where it is written.
	value  []byte
	pieces []span
	// valueDone is set once a node has ended the value.
	valueDone bool
	// later is the first text after the value that is not white space.
	later string
}

func (e *element) attr(name string) string {
	for _, a := range e.attrs {
		if tagName(a.Name) == name {
			return a.Value
		}
	}
	return ""
}

// tagName keeps a prefix as part of the name: Hadoop does not process namespaces.
func tagName(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

// builder adds the well-formedness checks that encoding/xml leaves out.
type builder struct {
	document
	open           []*element
	elements, line int
}

func readDocument(data []byte) (*document, *Finding) {
	if len(data) > MaxBytes {
		return nil, newFinding(Error, "limit", 1, "", fmt.Sprintf("the file is over the limit of %d MiB", MaxBytes>>20))
	}
	src, fault := decode(data)
	if fault != nil {
		return nil, fault
	}
	b := &builder{document: document{source: src}, line: src.lineAt(src.body)}
	decoder := xml.NewDecoder(strings.NewReader(src.text[src.body:]))
	for at := (span{end: src.body}); ; {
		if fault := b.checkAhead(at.end); fault != nil {
			return nil, fault
		}
		token, err := decoder.RawToken()
		at = span{at.end, src.body + int(decoder.InputOffset())}
		if errors.Is(err, io.EOF) {
			return &b.document, b.finish()
		}
		if err != nil {
			return nil, b.syntaxFault(err, at)
		}
		if fault := b.add(token, at); fault != nil {
			return nil, fault
		}
		b.line += src.lineBreaks(at.start, at.end)
	}
}

// checkAhead refuses a DOCTYPE before any of it is read.
func (b *builder) checkAhead(offset int) *Finding {
	rest := b.text[offset:]
	switch {
	case strings.HasPrefix(rest, "<!DOCTYPE"):
		return newFinding(Error, "doctype", b.line, "<!DOCTYPE", "Hadoop refuses a DOCTYPE: remove it, and write out any entities")
	case len(rest) > 5 && strings.EqualFold(rest[:5], "<?xml") && strings.ContainsRune(xmlSpace+"?", rune(rest[5])):
		return b.fault(rest[:5], "<?xml must be in lower case and the very first thing in the file: remove what comes before it, even a blank line")
	}
	return nil
}

func (b *builder) fault(text, format string, args ...any) *Finding {
	return newFinding(Error, "xml", b.line, text, fmt.Sprintf(format, args...))
}

func (b *builder) syntaxFault(err error, at span) *Finding {
	cause := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		cause = syntax.Msg
	}
	switch {
	case strings.Contains(cause, "entity"):
		cause = excerpt(cause) + ": write & as &amp;, and other characters as themselves"
	case strings.Contains(cause, "EOF"):
		return b.fault(b.text[at.start:at.end], "the file ends inside the tag, comment or CDATA that starts here: close it")
	}
	b.line += b.lineBreaks(at.start, at.end)
	from := strings.LastIndexAny(b.text[:at.end], "\r\n") + 1
	return b.fault(strings.TrimSpace(b.text[max(from, at.start):at.end]), "the XML is malformed: %.200s", cause)
}

func (b *builder) finish() *Finding {
	if e := b.current(); e != nil {
		b.line = e.line
		return b.fault(b.text[e.start:e.opened], "the file ends before <%s> is closed: add </%[1]s>", excerpt(e.name))
	}
	if b.root == nil {
		return b.fault("", "the file has no element: the least that loads is <allocations/>")
	}
	return nil
}

func (b *builder) current() *element {
	if len(b.open) == 0 {
		return nil
	}
	return b.open[len(b.open)-1]
}

func (b *builder) add(token xml.Token, at span) *Finding {
	raw, parent := b.text[at.start:at.end], b.current()
	if reference := surrogateReference(raw); reference != "" {
		return b.fault(reference, "%s is half of a character: write the character itself", excerpt(reference))
	}
	switch token := token.(type) {
	case xml.StartElement:
		return b.begin(token, at)
	case xml.EndElement:
		if parent == nil {
			return b.fault(raw, "%s closes nothing: remove it", excerpt(raw))
		}
		if tagName(token.Name) != parent.name {
			return b.fault(raw, "%s comes while <%s> of line %d is open: close that first", excerpt(raw), excerpt(parent.name), parent.line)
		}
		parent.closing, parent.end, b.open = at.start, at.end, b.open[:len(b.open)-1]
	case xml.CharData:
		if parent != nil {
			parent.addText(token, raw, at)
		} else if text := strings.TrimLeft(raw, xmlSpace); text != "" {
			b.line += b.lineBreaks(at.start, at.end-len(text))
			return b.fault(text, "%+q is outside the top element: remove it", excerpt(strings.TrimRight(text, xmlSpace)))
		}
	case xml.ProcInst:
		if !strings.ContainsRune(xmlSpace+"?", rune(raw[len("<?")+len(token.Target)])) {
			return b.fault(raw, "a space is missing after <?%s", excerpt(token.Target))
		}
		if parent != nil {
			parent.valueDone = true
		}
	case xml.Directive:
		return b.fault(raw, "%q is not XML: a comment is written <!-- so -->", excerpt(raw))
	}
	return nil
}

// surrogateReference finds a reference such as &#xD800; in a tag or text, which encoding/xml lets through.
func surrogateReference(raw string) string {
	if strings.HasPrefix(raw, "<!") || strings.HasPrefix(raw, "<?") {
		return ""
	}
	for {
		_, rest, found := strings.Cut(raw, "&#")
		if !found {
			return ""
		}
		var number string
		number, raw, _ = strings.Cut(rest, ";")
		code, _ := strconv.ParseInt(number, 10, 32)
		if digits, hex := strings.CutPrefix(number, "x"); hex {
			code, _ = strconv.ParseInt(digits, 16, 32)
		}
		if utf16.IsSurrogate(rune(code)) {
			return "&#" + number + ";"
		}
	}
}

func (b *builder) begin(token xml.StartElement, at span) *Finding {
	raw, parent := b.text[at.start:at.end], b.current()
	e := &element{name: tagName(token.Name), attrs: token.Attr, line: b.line, start: at.start, opened: at.end}
	switch b.elements++; {
	case b.elements > MaxElements:
		return newFinding(Error, "limit", b.line, raw, fmt.Sprintf("the file is over the limit of %d elements", MaxElements))
	case len(b.open) == MaxDepth:
		return newFinding(Error, "limit", b.line, raw, fmt.Sprintf("elements are nested deeper than the limit of %d", MaxDepth))
	case parent != nil:
		parent.children, parent.valueDone = append(parent.children, e), true
	case b.root != nil:
		return b.fault(raw, "%s comes after the top element has ended: move it inside", excerpt(raw))
	default:
		b.root = e
	}
	b.open = append(b.open, e)
	return b.checkAttributes(e, raw)
}

func (b *builder) checkAttributes(e *element, raw string) *Finding {
	seen, rest := map[xml.Name]bool{}, raw
	for i := range e.attrs {
		a := &e.attrs[i]
		if seen[a.Name] {
			return b.fault(raw, "the attribute %s is given twice: keep one", excerpt(tagName(a.Name)))
		}
		seen[a.Name] = true
		quote := strings.IndexAny(rest, `"'`)
		var written string
		written, rest, _ = strings.Cut(rest[quote+1:], rest[quote:quote+1])
		if !strings.ContainsRune(xmlSpace+"/>", rune(rest[0])) {
			return b.fault(raw, "a space is missing after the attribute %s", excerpt(tagName(a.Name)))
		}
		if strings.ContainsAny(written, "\t\r\n") {
			a.Value = strings.NewReplacer("\t", " ", "\n", " ").Replace(a.Value)
		}
	}
	return nil
}

func (e *element) addText(text []byte, raw string, at span) {
	cdata := strings.HasPrefix(raw, cdataOpen)
	if cdata {
		at = span{at.start + len(cdataOpen), at.end - len(cdataClose)}
		e.valueDone = e.valueDone || len(e.pieces) > 0
	} else if first := strings.IndexAny(raw, "\r\n"); first >= 0 {
		if e.firstBreak == 0 {
			e.firstBreak = at.start + first
		}
		last := strings.LastIndexAny(raw, "\r\n")
		if strings.HasSuffix(raw[:last+1], "\r\n") {
			last--
		}
		e.lastBreak = at.start + last
	}
	if !e.valueDone {
		e.value, e.pieces, e.valueDone = append(e.value, text...), append(e.pieces, at), cdata
	} else if e.later == "" && strings.Trim(raw, xmlSpace) != "" {
		e.later = strings.Trim(string(text), xmlSpace)
	}
}
