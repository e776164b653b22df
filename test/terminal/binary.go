// Package terminal runs the built binary, and other programs, in a real pseudo-terminal whose screen a test can read.
package terminal

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Build compiles yarndeck as it is released, into a folder of its own that remove deletes.
func Build() (binary string, remove func(), err error) {
	dir, err := os.MkdirTemp("", "yarndeck-build-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	binary = filepath.Join(dir, "yarndeck")
	_, source, _, _ := runtime.Caller(0)
	build := exec.Command("go", "build", "-o", binary, ".")
	build.Dir, build.Env = filepath.Join(filepath.Dir(source), "..", ".."), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		remove()
		return "", nil, fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, remove, nil
}

// WithBinary is a TestMain that runs the tests with the path of a fresh build in binary. Any user may run that.
func WithBinary(m *testing.M, binary *string) {
	built, remove, err := Build()
	if err == nil {
		defer remove()
		err = errors.Join(os.Chmod(filepath.Dir(built), 0o755), os.Chmod(built, 0o755))
	}
	if err != nil {
		panic(err)
	}
	*binary = built
	m.Run()
}

// Environ is the environment of a user with this home folder, a colour terminal, and no Hadoop or yarndeck settings.
func Environ(home string) []string {
	return []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "LANG=C.UTF-8"}
}
