package labels

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"yarndeck/backend/api"
)

// MaxFileBytes is the size of the largest assignment file: room for 100,000 long host names in UTF-16.
const MaxFileBytes = 32 << 20

// maxWarnings caps the warnings of one kind, which could otherwise be as many as the nodes.
const maxWarnings = 10

// ParseAssignmentFile reads what ParseAssignments does, from UTF-8 or from UTF-16 with a byte order mark. Spaces may
// surround "=", and a word that starts with # makes the rest of its line a comment. It warns of each entry that overrides
// an earlier one.
func ParseAssignmentFile(data []byte) (assignments []*api.Assignment, warnings []string, err error) {
	if len(data) > MaxFileBytes {
		return nil, nil, fmt.Errorf("the file is larger than %d MiB", MaxFileBytes>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, nil, err
	}
	var list assignmentList
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		number++
		entries, err := parseLine(line)
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", number, err)
		}
		for _, next := range entries {
			if warning := list.put(next); warning != "" {
				warnings = append(warnings, fmt.Sprintf("line %d: %s", number, warning))
			}
		}
	}
	if list.entries == nil {
		return nil, nil, errNoAssignments
	}
	return list.entries, capWarnings(warnings), nil
}

func capWarnings(warnings []string) []string {
	if len(warnings) <= maxWarnings {
		return warnings
	}
	return append(warnings[:maxWarnings], fmt.Sprintf("and %d more like that", len(warnings)-maxWarnings))
}

func parseLine(line string) (entries []*api.Assignment, err error) {
	if strings.ContainsRune(line, 0) {
		return nil, errors.New("it holds a NUL byte: save the file as UTF-8 text")
	}
	for _, word := range lineWords(line) {
		next, err := parseAssignment(word)
		if err != nil {
			return nil, err
		}
		entries = append(entries, next)
	}
	return entries, nil
}

// lineWords splits a line into entries, and closes the spaces within one. After "h1=", a word is its label unless that
// word starts an entry of its own: "h1= h2=a" and "h1 = h2 = a" both clear h1.
func lineWords(line string) (words []string) {
	const separators = "=,"
	fields := strings.Fields(line)
	for i := 0; i < len(fields) && fields[i][0] != '#'; i++ {
		word := fields[i]
		separatorAt := func(i int) bool { return i < len(fields) && strings.ContainsAny(fields[i][:1], separators) }
		if !strings.ContainsAny(word, separators) && separatorAt(i+1) {
			i++
			word += fields[i]
		}
		open := strings.ContainsAny(word[len(word)-1:], separators)
		if open && i+1 < len(fields) && !strings.ContainsAny(fields[i+1], separators+"#") && !separatorAt(i+2) {
			i++
			word += fields[i]
		}
		words = append(words, word)
	}
	return words
}
