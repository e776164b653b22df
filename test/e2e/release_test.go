//go:build release

package e2e

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"yarndeck/test/terminal"
)

// inCheckout runs a command in a copy of the source that is deleted afterwards.
func inCheckout(t *testing.T, script string, args ...string) {
	const copyAndRun = `set -e; copy=$(mktemp -d); trap 'rm -rf "$copy"' EXIT
		tar -C ../.. --exclude=.git --exclude=./dist -cf - . | tar -C "$copy" -xf -; cd "$copy"; `
	if output, err := exec.Command("sh", append([]string{"-c", copyAndRun + script, "sh"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func (a account) showsTheDashboard(program string) {
	command := a.command()
	command.Path = program
	term := terminal.Start(a, command, 80, 24)
	term.Await("Sub-clusters")
	term.Await("east")
}

func TestReleaseByGoInstall(t *testing.T) {
	a := newAccount(t)
	inCheckout(t, `GOBIN=$1 go install .`, a.home)
	a.showsTheDashboard(filepath.Join(a.home, "yarndeck"))
}

func TestReleaseArchive(t *testing.T) {
	a, name := newAccount(t), "yarndeck_v9.8.7_linux_"+runtime.GOARCH
	inCheckout(t, `.ci/release v9.8.7 "$1" "linux_$2" darwin_arm64; tar -C "$1" -xzf "$1/$3.tar.gz"`, a.home, runtime.GOARCH, name)
	read := func(path ...string) string {
		content, err := os.ReadFile(filepath.Join(a.home, filepath.Join(path...)))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	for _, archive := range []string{name + ".tar.gz", "yarndeck_v9.8.7_darwin_arm64.tar.gz"} {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(archive))), archive); !strings.Contains(read("SHA256SUMS"), line) {
			t.Errorf("SHA256SUMS lacks %s", line)
		}
	}
	for file, want := range map[string]string{
		"yarndeck.1": "yarndeck v9.8.7", "README.md": "# yarndeck", "completions/yarndeck.bash": "complete -o",
		"completions/_yarndeck": "#compdef yarndeck", "completions/yarndeck.fish": "complete -c yarndeck",
	} {
		if !strings.Contains(read(name, file), want) {
			t.Errorf("%s lacks %q", file, want)
		}
	}
	program := filepath.Join(a.home, name, "yarndeck")
	if version, err := exec.Command(program, "version").Output(); string(version) != "yarndeck version v9.8.7\n" {
		t.Errorf("got %q, %v", version, err)
	}
	if linked, err := elf.NewFile(strings.NewReader(read(name, "yarndeck"))); err != nil || linked.Section(".interp") != nil {
		t.Errorf("the binary is not static (%v)", err)
	}
	a.showsTheDashboard(program)
}
