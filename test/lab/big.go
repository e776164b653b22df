//go:build lab

package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// UpBig starts the big-lab script's one large ResourceManager: east under the Fair Scheduler, or west under Capacity. It
// takes a minute or two. The caller ends it with Down.
func UpBig(member string) (*Lab, error) {
	scheduler := map[string]string{"east": "fair", "west": "capacity"}[member]
	return launch(Options{}, func(l *Lab) error {
		return l.runScript(filepath.Join(filepath.Dir(script()), "big-lab"), "", scheduler)
	})
}

// JavaLine is the command line in which Yarn's script would end, for timing Hadoop's command without the script.
func (l *Lab) JavaLine(member string, args ...string) ([]string, error) {
	command := l.Yarn(context.Background(), member, args...)
	command.Env = append(command.Environ(), "LAB_JAVA=echo")
	line, err := command.Output()
	return append([]string{"java"}, strings.Fields(string(line))...), err
}

// ClientAddress is a member's client port.
func (l *Lab) ClientAddress(member string) string { return "127.0.0.1:" + l.port(member, 32) }

// Pid is the process id of a running member.
func (l *Lab) Pid(member string) (int, error) {
	text, err := os.ReadFile(filepath.Join(l.dir, member, "pid"))
	if err != nil {
		return 0, fmt.Errorf("%s is not running: %w", member, err)
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
