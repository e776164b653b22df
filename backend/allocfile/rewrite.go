package allocfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
)

// Rewrite returns a copy of the file with the edits made, and every other byte as it was. A missing setting is added to its
// queue, and a missing queue to its parent, in the layout of what surrounds it.
//
// It fails if the file does not parse, if a queue would have to go under a leaf or a reservable queue, or if root is edited
// and the file does not declare it.
func (s Site) Rewrite(data []byte, edits fairshare.Edits) ([]byte, error) {
	r := s.read(data)
	if _, err := r.result(); err != nil {
		return nil, err
	}
	if same, err := r.doc.encode(r.doc.text); err != nil || !bytes.Equal(same, data) {
		return nil, errors.New("the file holds bytes that its encoding does not define: save it as UTF-8")
	}
	edits, err := edits.Checked()
	if err != nil {
		return nil, err
	}
	w := &rewriter{reader: r, additions: map[string]*addition{}}
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		if err := w.edit(path, edits[path]); err != nil {
			return nil, err
		}
	}
	for _, host := range w.hosts {
		w.insert(host)
	}
	edited, err := r.doc.encode(w.spliced())
	if err == nil {
		_, err = s.Parse(edited)
	}
	if err != nil {
		return nil, fmt.Errorf("the edited file would not load: %w", err)
	}
	return edited, nil
}

type splice struct {
	span
	text string
}

// addition is what goes into one queue, which is new itself if it has no element.
type addition struct {
	name     string
	element  *element
	settings []string
	queues   []*addition
}

type rewriter struct {
	*reader
	splices   []splice
	additions map[string]*addition
	hosts     []*addition
}

func (w *rewriter) edit(path string, edit fairshare.Edit) error {
	q := w.file.queues[path]
	if q != nil && len(q.elements) == 0 {
		return fmt.Errorf(`%s cannot be edited until the queues are inside a <queue name="root">`, path)
	}
	for _, name := range []string{"weight", "minResources", "maxResources"} {
		var old *element
		if q != nil {
			old = q.setting(name)
		}
		switch value := w.format(name, edit, old); {
		case value == "":
		case old != nil:
			w.replaceValue(old, value)
		default:
			into, err := w.additionTo(path)
			if err != nil {
				return err
			}
			into.settings = append(into.settings, "<"+name+">"+value+"</"+name+">")
		}
	}
	return nil
}

// format returns "" for a setting that the edit leaves alone.
func (w *rewriter) format(name string, edit fairshare.Edit, old *element) string {
	amount := edit.Min
	switch {
	case name == "weight" && edit.Weight != nil:
		return strconv.FormatFloat(float64(*edit.Weight), 'f', -1, 32)
	case name == "weight":
		return ""
	case name == "maxResources":
		amount = edit.Max
	}
	if amount == nil {
		return ""
	}
	// The form with units stops at 32 bits, and allows none of any further type.
	if len(w.site.ResourceTypes)+len(amount.Others) == 0 && amount.MemoryMb <= math.MaxInt32 && amount.Vcores <= math.MaxInt32 &&
		(old == nil || !bytes.ContainsRune(old.value, '=')) {
		return fmt.Sprintf("%d mb, %d vcores", amount.MemoryMb, amount.Vcores)
	}
	return html.EscapeString(fmt.Sprintf("%s=%d, %s=%d", memoryName, amount.MemoryMb, vcoresName, amount.Vcores) + otherTypes(amount))
}

func otherTypes(r *api.Resource) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.GetOthers())) {
		fmt.Fprintf(&text, ", %s=%d", name, r.Others[name])
	}
	return text.String()
}

// replaceValue keeps the white space and comments around and within the old value.
func (w *rewriter) replaceValue(e *element, value string) {
	for _, piece := range e.pieces {
		raw := w.doc.text[piece.start:piece.end]
		if written := strings.Trim(raw, xmlSpace); written != "" {
			start := piece.start + strings.Index(raw, written)
			w.splices, value = append(w.splices, splice{span{start, start + len(written)}, value}), ""
		}
	}
}

func (w *rewriter) additionTo(path string) (*addition, error) {
	if a := w.additions[path]; a != nil {
		return a, nil
	}
	above, name := fairshare.SplitPath(path)
	a := &addition{name: name}
	w.additions[path] = a
	if q := w.file.queues[path]; q != nil {
		a.element, w.hosts = w.doc.root, append(w.hosts, a)
		if len(q.elements) > 0 {
			a.element = q.elements[len(q.elements)-1]
		}
		return a, nil
	}
	if q := w.file.queues[above]; q != nil && (!q.isParent || q.settings.Reservable) {
		return nil, fmt.Errorf("%s cannot be declared: %s is a leaf or is reservable", path, above)
	}
	parent, err := w.additionTo(above)
	if err != nil {
		return nil, err
	}
	parent.queues = append(parent.queues, a)
	return a, nil
}

// layout is what goes before an element, and how much more goes before its children. Both are empty within one line.
type layout struct{ lead, step string }

func (w *rewriter) indentOf(e *element) (string, bool) {
	before := strings.TrimRight(w.doc.text[:e.start], " \t")
	return w.doc.text[len(before):e.start], strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "\r")
}

func (w *rewriter) layoutInside(e *element) layout {
	if e.firstBreak == 0 {
		return layout{}
	}
	ending := w.doc.text[e.firstBreak : e.firstBreak+1]
	if strings.HasPrefix(w.doc.text[e.firstBreak:], "\r\n") {
		ending = "\r\n"
	}
	own, _ := w.indentOf(e)
	for _, child := range e.children {
		if indent, alone := w.indentOf(child); alone {
			return layout{ending + indent, strings.TrimPrefix(indent, own)}
		}
	}
	step := "  "
	if strings.HasSuffix(own, "\t") {
		step = "\t"
	}
	return layout{ending + own + step, step}
}

func (a *addition) render(l layout) (settings, queues string) {
	for _, setting := range a.settings {
		settings += l.lead + setting
	}
	var all strings.Builder
	for _, q := range a.queues {
		own, below := q.render(layout{l.lead + l.step, l.step})
		all.WriteString(l.lead + `<queue name="` + html.EscapeString(q.name) + `">` + own + below + l.lead + "</queue>")
	}
	return settings, all.String()
}

func (w *rewriter) insert(a *addition) {
	e := a.element
	settings, queues := a.render(w.layoutInside(e))
	if e.opened == e.end {
		w.splices = append(w.splices, splice{span{e.end - len("/>"), e.end}, ">" + settings + queues + "</" + e.name + ">"})
		return
	}
	first, last := cmp.Or(e.firstBreak, e.opened), cmp.Or(e.lastBreak, e.closing)
	w.splices = append(w.splices, splice{span{first, first}, settings}, splice{span{last, last}, queues})
}

func (w *rewriter) spliced() string {
	slices.SortStableFunc(w.splices, func(a, b splice) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, s := range w.splices {
		out.WriteString(w.doc.text[done:s.start] + s.text)
		done = s.end
	}
	return out.String() + w.doc.text[done:]
}
