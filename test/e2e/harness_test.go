package e2e

import (
	"bytes"
	"os/exec"
	"testing"

	"yarndeck/test/terminal"
)

// The keys that are not letters.
const (
	enter  = "\r"
	escape = "\x1b"
)

var binary string

func TestMain(m *testing.M) { terminal.WithBinary(m, &binary) }

// account is a user with a home folder of their own, in which every process that they start keeps its state.
type account struct {
	*testing.T
	home    string
	environ []string
}

func newAccount(t *testing.T, environ ...string) account {
	t.Parallel()
	home := t.TempDir()
	return account{t, home, append(terminal.Environ(home), environ...)}
}

func (a account) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(a.Context(), binary, args...)
	command.Dir, command.Env = a.home, a.environ
	return command
}

func (a account) open(width, height int, args ...string) *terminal.Terminal {
	a.Helper()
	return terminal.Start(a, a.command(args...), width, height)
}

// run runs a command with no terminal, and fails the test unless it exits as expected.
func (a account) run(exit int, args ...string) (stdout, stderr string) {
	a.Helper()
	var out, complaints bytes.Buffer
	command := a.command(args...)
	command.Stdout, command.Stderr = &out, &complaints
	if err := command.Run(); command.ProcessState.ExitCode() != exit {
		a.Fatalf("%v: %v, want exit status %d\n%s%s", args, err, exit, &out, &complaints)
	}
	return out.String(), complaints.String()
}
