package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"yarndeck/backend/target"
	"yarndeck/test/terminal"
	"yarndeck/ui/cli"
)

var binary string

func TestMain(m *testing.M) { terminal.WithBinary(m, &binary) }

// must fails the test, by a panic, on an error that it does not expect.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func noVariables(string) string { return "" }

// operator works on one target, with one state folder.
type operator struct {
	*testing.T
	state  string
	target []string
}

func newOperator(t *testing.T, target ...string) operator { return operator{t, t.TempDir(), target} }

type result struct {
	exit           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("exit status %d\n%.2000s%.2000s", r.exit, r.stdout, r.stderr)
}

func (o operator) arguments(args []string) []string {
	return slices.Concat(o.target, []string{"--state-dir", o.state}, args)
}

// run runs a command in this process.
func (o operator) run(args ...string) result {
	var stdout, stderr bytes.Buffer
	exit := cli.Run(o.Context(), o.arguments(args), cli.Env{
		Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Now: time.Now,
		OpenFile: func(name string) (io.ReadCloser, error) { return os.Open(name) },
		Connect:  target.Connector(noVariables),
	})
	return result{exit, stdout.String(), stderr.String()}
}

// process is a command for the built binary.
func (o operator) process(args ...string) *exec.Cmd {
	command := exec.CommandContext(o.Context(), binary, o.arguments(args)...)
	command.Env = terminal.Environ(o.state)
	return command
}

// runFor runs a process, and kills it if it lasts longer than a time.
func runFor(command *exec.Cmd, life time.Duration) result {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	check(command.Start())
	defer time.AfterFunc(life, func() { _ = command.Process.Kill() }).Stop()
	_ = command.Wait() // the status is the result
	return result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// patience is how long anything may take, on the slowest machine, before a test fails.
const patience = time.Minute

func list[Row any](o operator, args ...string) (rows []Row) {
	o.Helper()
	got := o.run(append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(got.stdout), &rows); err != nil || got.exit != 0 {
		o.Fatalf("%v: %v, %v", args, err, got)
	}
	return rows
}
