package embedded

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"yarndeck/backend/api"
)

// document is a YAML file being read. It keeps the first fault, after which every value reads as absent, so that the code
// that reads it needs no error check for each value.
type document struct {
	name string
	err  error
	// budget is how many more bytes may be read. An alias is paid for at each use.
	budget int
	// digest covers the values read, and so not the encoding, the layout or the comments.
	digest hash.Hash
}

// value is a place in a document, which may be absent.
type value struct {
	doc  *document
	node *yaml.Node
	// key is what to call it in messages, and line is where it is or should be.
	key  string
	line int
}

// record is a mapping whose keys are all known.
type record struct {
	value
	entries []value
}

func readDocument(name string, data []byte) (value, error) {
	if len(data) > maxScenarioBytes {
		return value{}, fmt.Errorf("%s is over the limit of %d MiB for a scenario", name, maxScenarioBytes>>20)
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return value{}, fmt.Errorf("%s is empty: a scenario starts with \"version: 1\"", name)
	}
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return value{}, fmt.Errorf("%s: line %d: a second document starts here, and a scenario is one", name, second.Line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return value{}, fmt.Errorf("%s: %s", name, api.CleanText(strings.TrimPrefix(err.Error(), "yaml: ")))
	}
	doc := &document{name: name, budget: maxExpandedBytes, digest: sha256.New()}
	return value{doc: doc}.child("the scenario", first.Content[0]), nil
}

func (v value) child(key string, node *yaml.Node) value {
	child := value{doc: v.doc, node: node, key: key, line: node.Line}
	if node.Kind == yaml.AliasNode {
		child.node = node.Alias
	}
	const perValue = 16
	if v.doc.budget -= perValue + len(key) + len(child.node.Value); v.doc.budget < 0 {
		child.failf("aliases expand the scenario past the limit of %d MiB", maxExpandedBytes>>20)
	}
	if child.node.Tag == "!!null" {
		child.node = nil
	}
	return child
}

func (v value) failf(format string, args ...any) {
	if v.doc.err == nil {
		v.doc.err = errors.New(api.CleanText(fmt.Sprintf("%s: line %d: %s", v.doc.name, v.line, fmt.Sprintf(format, args...))))
	}
}

// check records err, if there is one, as this value's fault.
func (v value) check(err error) {
	if err != nil {
		v.failf("%s: %v", v.key, err)
	}
}

func (v value) present() bool { return v.node != nil && v.doc.err == nil }

func (v value) required() value {
	if v.node == nil {
		v.failf("%s is missing", v.key)
	}
	return v
}

func (v value) is(kind yaml.Kind, what string) bool {
	if v.present() && v.node.Kind != kind {
		v.failf("%s must be %s", v.key, what)
	}
	if v.present() {
		fmt.Fprintf(v.doc.digest, "%q%d%q", v.key, len(v.node.Content), v.node.Value)
	}
	return v.present()
}

func (v value) list() (items []value) {
	if v.is(yaml.SequenceNode, "a list") {
		for _, node := range v.node.Content {
			items = append(items, v.child("an entry of "+v.key, node).required())
		}
	}
	return items
}

// pairs returns a mapping's values in the order of the file, each under its key.
func (v value) pairs() (entries []value) {
	if !v.is(yaml.MappingNode, `"key: value" pairs`) {
		return nil
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		entry := v.child(pair[0].Value, pair[1])
		entry.line = pair[0].Line
		if pair[0].Kind != yaml.ScalarNode {
			entry.failf("a key in %s must be a plain name", v.key)
		} else if seen[entry.key] {
			entry.failf("%q is given twice", entry.key)
		}
		seen[entry.key] = true
		entries = append(entries, entry)
	}
	return entries
}

func (v value) record(keys ...string) record {
	entries := v.pairs()
	for _, entry := range entries {
		if !slices.Contains(keys, entry.key) {
			entry.failf("unknown key %q%s", entry.key, suggest(entry.key, keys))
		}
	}
	return record{value: v, entries: entries}
}

// suggest is the tail of a message about an unknown name: the likeliest known one, or else all of a few.
func suggest(typed string, known []string) string {
	if hint := api.DidYouMean(typed, known); hint != "" || len(known) == 0 || len(known) > 16 {
		return hint
	}
	return "; use " + strings.Join(known, ", ")
}

func (r record) get(key string) value {
	for _, entry := range r.entries {
		if entry.key == key {
			return entry
		}
	}
	return value{doc: r.doc, key: key, line: r.line}
}

// raw returns a scalar as it is, line breaks included.
func (v value) raw() string {
	if !v.is(yaml.ScalarNode, "a single value") {
		return ""
	}
	return v.node.Value
}

func (v value) text(fallback string) string {
	if !v.present() {
		return fallback
	}
	return api.CleanText(strings.TrimSpace(v.raw()))
}

// scalar parses a value, if it is there, and refuses what is not as wanted.
func scalar[T any](v value, fallback T, wanted string, parse func(text string) (T, bool)) T {
	text := v.text("")
	if !v.present() {
		return fallback
	}
	parsed, ok := parse(text)
	if !ok {
		v.failf("%s must be %s, not %.60q", v.key, wanted, text)
		return fallback
	}
	return parsed
}

func (v value) integer(fallback, least, most int) int {
	return scalar(v, fallback, fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && least <= n && n <= most
	})
}

func (v value) duration(most time.Duration) time.Duration {
	wanted := "a time such as 90s or 2h30m, up to " + strings.TrimSuffix(most.String(), "0m0s")
	return scalar(v, 0, wanted, func(text string) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		return d, err == nil && 0 <= d && d <= most
	})
}

// choice returns the one of words that the value is, in any case. The first is the default.
func (v value) choice(words ...string) string {
	return scalar(v, words[0], "one of "+strings.Join(words, ", "), func(text string) (string, bool) {
		i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
		return words[max(i, 0)], i >= 0
	})
}

func enum[E api.Enum](v value, fallback E) E {
	word, err := api.ParseWord[E](v.text(api.Word(fallback)))
	v.check(err)
	return word
}
