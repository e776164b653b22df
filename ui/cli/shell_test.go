package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"yarndeck/backend/target"
)

// scenario describes east and west, each with two hosts, and with any further keys given for it.
func scenario(east, west string) string {
	const member = `
  - id: %s
    labels: {gpu: exclusive}
    nodes:
      - {hosts: %[1]s1, memory: 16g, vcores: 8, label: gpu}
      - {hosts: %[1]s2, memory: 16g, vcores: 8}
    allocations: |
      <allocations>
        <queue name="prod">
          <schedulingPolicy>fair</schedulingPolicy>
          <queue name="etl"><schedulingPolicy>fair</schedulingPolicy></queue>
        </queue>
        <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
        <queue name="sla"><reservation/></queue>
      </allocations>
    %s`
	return "version: 1\nsub_clusters:" + fmt.Sprintf(member, "east", east) + fmt.Sprintf(member, "west", west) + "\n"
}

// shell runs commands on the real backend, over an embedded federation whose state lasts for one test.
type shell struct {
	t     *testing.T
	ctx   context.Context
	files fstest.MapFS
	// env's streams are made for each run, unless a test has set them.
	env Env
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	environment := map[string]string{"XDG_STATE_HOME": t.TempDir(), "HADOOP_USER_NAME": "alice"}
	s := &shell{t: t, ctx: t.Context(), files: fstest.MapFS{}}
	s.env = Env{
		Stdin:    strings.NewReader(""),
		Now:      time.Now,
		OpenFile: func(name string) (io.ReadCloser, error) { return s.files.Open(name) },
		Connect:  target.Connector(func(name string) string { return environment[name] }),
		Version:  "1.2.3",
	}
	s.write("pair.yaml", scenario("", ""))
	s.write("half.yaml", scenario("", "condition: dead"))
	s.write("none.yaml", scenario("condition: dead", "condition: dead"))
	return s
}

func (s *shell) write(name, content string) { s.files[name] = &fstest.MapFile{Data: []byte(content)} }

func (s *shell) answer(typed string) { s.env.Interactive, s.env.Stdin = true, strings.NewReader(typed) }

type result struct {
	t              *testing.T
	stdout, stderr string
}

// run splits line at its spaces, takes a pair of single quotes for an empty argument, and requires the exit status.
func (s *shell) run(status int, line string) result {
	s.t.Helper()
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.Trim(args[i], "'")
	}
	var stdout, stderr strings.Builder
	env := s.env
	env.Stdout, env.Stderr = alsoTo(&stdout, env.Stdout), alsoTo(&stderr, env.Stderr)
	if got := Run(s.ctx, args, env); got != status {
		s.t.Fatalf("%s: exit status %d, want %d\n%s%s", line, got, status, &stdout, &stderr)
	}
	return result{s.t, stdout.String(), stderr.String()}
}

func alsoTo(record, watcher io.Writer) io.Writer {
	if watcher == nil {
		return record
	}
	return io.MultiWriter(watcher, record)
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) {
	if err := f(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (r result) prints(parts ...string) result {
	r.t.Helper()
	return r.has(r.stdout, parts)
}

func (r result) says(parts ...string) result {
	r.t.Helper()
	return r.has(r.stderr, parts)
}

// has takes any run of white space for any other.
func (r result) has(text string, parts []string) result {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			r.t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	return r
}

func (r result) onlySays(part string) {
	r.t.Helper()
	if r.says(part); r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || strings.Contains(r.stderr, "rpc error") {
		r.t.Errorf("want one line on standard error alone, got:\n%s%s", r.stdout, r.stderr)
	}
}

type object = map[string]json.RawMessage

func decode[T []object | object | document](r result) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		r.t.Fatalf("%v in:\n%s", err, r.stdout)
	}
	return value
}

type document struct {
	ID         *int
	Violations []struct{ Rule string }
	Outcomes   []struct {
		SubCluster string `json:"sub_cluster"`
		Result     string
	}
}

// outcomes requires a change's results, given as "east=applied west=refused".
func (r result) outcomes(want string) document {
	r.t.Helper()
	doc := decode[document](r)
	var got []string
	for _, outcome := range doc.Outcomes {
		got = append(got, outcome.SubCluster+"="+outcome.Result)
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("the outcomes are %v, want %s", got, want)
	}
	return doc
}

func (r result) rows(want int) {
	r.t.Helper()
	if len(decode[[]object](r)) != want {
		r.t.Fatalf("want %d rows, got:\n%s", want, r.stdout)
	}
}
