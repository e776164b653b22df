//go:build lab

// Package lab gives a test suite its own Apache Hadoop daemons, run by the yarn-lab script beside this file. Each lab has
// its own folder and loopback ports, so suites may run at the same time.
package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Options describe a lab. The zero value is east, west and north, unfederated, with their lines of conf/workload.
type Options struct {
	// Members are started in this order; README.md lists them.
	Members []string
	// Idle leaves out the workload, so that the members have no nodes until Load adds some.
	Idle bool
	// YarnSite and CoreSite are further key=value settings for every member.
	YarnSite, CoreSite []string
	// Allocations replaces the XML of the Fair members' allocation file.
	Allocations string
	// Capacity replaces the key=value lines of west's capacity-scheduler.xml.
	Capacity []string
}

// Lab is a set of running daemons.
type Lab struct {
	dir     string
	ports   *portRange
	env     []string
	janitor *exec.Cmd
	leash   io.Closer
	down    func() error
}

// Version is the Hadoop version that labs run, which LAB_HADOOP chooses.
func Version() string { return cmp.Or(os.Getenv("LAB_HADOOP"), "3.4.2") }

// New starts a lab that ends with the test.
func New(t testing.TB, options Options) *Lab {
	t.Helper()
	l, err := Up(options)
	return endWith(t, l, err)
}

func endWith(t testing.TB, l *Lab, err error) *Lab {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Down(); err != nil {
			t.Error(err)
		}
	})
	return l
}

// Up starts a lab and plays its workload. Containers may still be being placed when it returns. The caller ends it with Down.
func Up(options Options) (*Lab, error) {
	verb, members := "up", options.Members
	if options.Idle {
		verb = "start"
	}
	if len(members) == 0 {
		members = []string{"east", "west", "north"}
	}
	return launch(options, func(l *Lab) error { return l.run("", verb, members...) })
}

func launch(options Options, start func(*Lab) error) (*Lab, error) {
	ports, err := claimPorts()
	if err != nil {
		return nil, err
	}
	l := &Lab{ports: ports}
	l.down = sync.OnceValue(l.dismantle)
	if err = l.prepare(options); err == nil {
		err = start(l)
	}
	if err != nil {
		return nil, errors.Join(err, l.Down())
	}
	return l, nil
}

func (l *Lab) prepare(options Options) (err error) {
	if l.dir, err = os.MkdirTemp("", "yarn-lab-"); err != nil {
		return err
	}
	l.env = append(os.Environ(), "LAB_DIR="+l.dir, "LAB_PORT="+strconv.Itoa(l.ports.base), "LAB_HADOOP="+Version())
	for variable, content := range map[string]string{
		"LAB_YARN_SITE":   strings.Join(options.YarnSite, "\n"),
		"LAB_CORE_SITE":   strings.Join(options.CoreSite, "\n"),
		"LAB_CAPACITY":    strings.Join(options.Capacity, "\n"),
		"LAB_ALLOCATIONS": options.Allocations,
	} {
		if content == "" {
			continue
		}
		path := filepath.Join(l.dir, variable)
		if err := os.WriteFile(path, []byte(content+"\n"), 0o600); err != nil {
			return err
		}
		l.env = append(l.env, variable+"="+path)
	}
	return l.hireJanitor()
}

// hireJanitor starts the process that takes the lab down when its input closes. That also happens when a suite panics,
// times out or is killed. It leads the process group of the lab's scripts, and ends those first.
func (l *Lab) hireJanitor() (err error) {
	janitor := exec.Command("sh", "-c", `trap '' TERM; read -r _; kill 0; "$0" down && rm -rf "$LAB_DIR"`, script())
	janitor.Env = l.env
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if l.leash, err = janitor.StdinPipe(); err != nil {
		return err
	}
	if err := janitor.Start(); err != nil {
		return err
	}
	l.janitor = janitor
	return nil
}

// Down kills every daemon and deletes the lab's files. It may be called more than once.
func (l *Lab) Down() error { return l.down() }

func (l *Lab) dismantle() error {
	defer l.ports.claim.Close()
	if l.janitor == nil {
		return os.RemoveAll(l.dir)
	}
	return errors.Join(l.leash.Close(), l.janitor.Wait())
}

// URL is a member's web address.
func (l *Lab) URL(member string) string {
	return "http://" + net.JoinHostPort(loopback, l.port(member, 88))
}

func (l *Lab) port(member string, offset int) string {
	slot := map[string]int{"east": 1, "west": 2, "north": 3, "router": 4}[member]
	return strconv.Itoa(l.ports.base + 100*slot + offset)
}

// Conf is the folder of a member's site files, with its fair-scheduler.xml or capacity-scheduler.xml and its exclude file.
func (l *Lab) Conf(member string) string { return filepath.Join(l.dir, member) }

// Load plays workload lines and waits for them.
func (l *Lab) Load(lines ...string) error { return l.run(strings.Join(lines, "\n")+"\n", "load") }

// Freeze suspends a member, so that it accepts connections and never answers.
func (l *Lab) Freeze(member string) error { return l.run("", "freeze", member) }

// Thaw resumes a frozen member.
func (l *Lab) Thaw(member string) error { return l.run("", "thaw", member) }

// Stop kills members and keeps their files.
func (l *Lab) Stop(members ...string) error { return l.run("", "stop", members...) }

// Start starts members, new or stopped, and waits until they answer.
func (l *Lab) Start(members ...string) error { return l.run("", "start", members...) }

// Yarn prepares Hadoop's own command against a member, such as "rmadmin", "-refreshQueues". Give the context a
// deadline: these commands retry a dead daemon for 15 minutes.
func (l *Lab) Yarn(ctx context.Context, member string, args ...string) *exec.Cmd {
	return l.command(ctx, script(), append([]string{"yarn", member}, args...))
}

func (l *Lab) command(ctx context.Context, program string, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = l.env
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: l.janitor.Process.Pid}
	return command
}

func (l *Lab) run(input, verb string, args ...string) error {
	return l.runScript(script(), input, verb, args...)
}

func (l *Lab) runScript(program, input, verb string, args ...string) error {
	command := l.command(context.Background(), program, append([]string{verb}, args...))
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s %s: %w: %s", filepath.Base(program), verb, strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return nil
}

// Java runs a class of this folder on Hadoop's class path, with the JVM's default settings, and returns what it prints.
func Java(ctx context.Context, class string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, script(), append([]string{"java", class}, args...)...)
	var log strings.Builder
	command.Stderr = &log
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", class, err, log.String()[max(0, log.Len()-4000):])
	}
	return string(output), nil
}

func script() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "yarn-lab")
}

// Await calls check until it returns nil, and fails the test with its last error after a minute.
func Await(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still, after a minute: %v", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
