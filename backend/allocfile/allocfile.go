// Package allocfile reads the Fair Scheduler's allocation file as Hadoop 3.4 does, and lints, edits and applies it.
//
// Parse assumes a ResourceManager with the default settings; the methods of Site read, lint and edit for any.
package allocfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
)

// A file past one of these limits is refused.
const (
	MaxBytes    = 32 << 20
	MaxElements = 1_000_000
	MaxDepth    = 100
	// MaxPathBytes limits a queue's full name.
	MaxPathBytes = 1024
)

// Site holds the ResourceManager settings that change what a file means. The zero value is Hadoop's defaults.
type Site struct {
	// ResourceTypes is yarn.resource-types: the types, beyond memory and vcores, that the file may name.
	ResourceTypes []string
	// NoUserQueues and NoUndeclaredQueues are yarn.scheduler.fair.user-as-default-queue and allow-undeclared-pools set to
	// false. They matter to a file without placement rules.
	NoUserQueues, NoUndeclaredQueues bool
}

// File is an allocation file that Hadoop loads.
type File struct {
	// Config is for fairshare.New. Its Queues start with root, and include those that Hadoop drops for their policy.
	Config *fairshare.Config
	// Rules are the placement rules in force: the file's, or else the site's.
	Rules Rules
	// The reservation system's class names, or empty.
	ReservationAgent, ReservationPolicy, ReservationPlanner string

	queues map[string]*queue
}

// Line is where the queue is first declared, or 0 if it is not.
func (f *File) Line(path string) int {
	if q := f.queues[path]; q != nil && len(q.elements) > 0 {
		return q.elements[0].line
	}
	return 0
}

// Severity says whether a file loads despite a finding.
type Severity string

const (
	// Error means that Hadoop rejects the whole file, or hangs on it.
	Error Severity = "error"
	// Warning means that the file loads, but does not do what it seems to say.
	Warning Severity = "warning"
)

// Finding is one fault of a file. Its text is safe to show on one line of a terminal.
type Finding struct {
	Severity Severity
	// Rule is a fixed word, listed in docs/allocation-files.md.
	Rule string
	// Line counts from 1.
	Line int
	// Text is the part of the file at fault, shortened; it may be empty.
	Text string
	// Message says what Hadoop does and how to fix the file. It quotes Text where that helps.
	Message string
}

func (f *Finding) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Message) }

func newFinding(severity Severity, rule string, line int, text, message string) *Finding {
	return &Finding{Severity: severity, Rule: rule, Line: line, Text: api.CleanText(excerpt(text)), Message: api.CleanText(message)}
}

// Parse reads a file for the default Site.
func Parse(data []byte) (*File, error) { return Site{}.Parse(data) }

// Parse reads a file. If Hadoop would reject it or hang on it, the error is the *Finding of its first fault.
func (s Site) Parse(data []byte) (*File, error) {
	r := s.read(data)
	return r.result()
}

// Lint returns every error and warning, by line. There is an error if and only if Parse fails. A fault in the encoding or
// in the XML itself is the only finding, since nothing after it can be read.
func (s Site) Lint(data []byte) []Finding {
	r := s.read(data)
	if r.file != nil {
		r.review()
	}
	return r.sorted()
}

// reader turns a document into a File, and carries on past faults so as to find them all.
type reader struct {
	site     Site
	doc      *document
	file     *File
	findings []Finding
	patterns
	// order lists the queues, parents first.
	order  []*queue
	leaves int
	// top holds the last of each top-level setting.
	top map[string]*element
	// unreadable holds the lower-case names of the elements with errors, from whose absence review must conclude nothing.
	unreadable map[string]bool
}

func (s Site) read(data []byte) *reader {
	r := &reader{site: s, patterns: newPatterns(), top: map[string]*element{}, unreadable: map[string]bool{}}
	var fault *Finding
	if r.doc, fault = readDocument(data); fault != nil {
		r.findings = append(r.findings, *fault)
	} else {
		r.readAllocations(r.doc.root)
	}
	return r
}

func (r *reader) sorted() []Finding {
	slices.SortStableFunc(r.findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return r.findings
}

func (r *reader) result() (*File, error) {
	for _, finding := range r.sorted() {
		if finding.Severity == Error {
			return nil, &finding
		}
	}
	return r.file, nil
}

func (r *reader) fail(e *element, rule, format string, args ...any) {
	r.unreadable[strings.ToLower(e.name)] = true
	r.report(Error, e, rule, fmt.Sprintf(format, args...))
}

func (r *reader) warn(e *element, rule, format string, args ...any) {
	r.report(Warning, e, rule, fmt.Sprintf(format, args...))
}

func (r *reader) report(severity Severity, e *element, rule, message string) {
	end := e.end
	if len(e.children) > 0 {
		end = e.opened
	}
	r.findings = append(r.findings, *newFinding(severity, rule, e.line, r.doc.text[e.start:end], message))
}

// excerpt shortens text from the file for a message.
func excerpt(text string) string { return api.Excerpt(text, 80) }
