package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"yarndeck/backend/store"
)

type report struct {
	Command  string
	Outcomes []struct{ Result string }
}

func (r report) result() string {
	if len(r.Outcomes) == 0 {
		return ""
	}
	return r.Outcomes[0].Result
}

// edit is the nth change to edits.yaml's federation. No two touch the same thing, so each one's fate can be read later.
// A third of them label two hosts, and the rest kill an application.
type edit int

func (e edit) subjects() []string {
	if e%3 == 0 {
		return []string{fmt.Sprint("n", 2*e), fmt.Sprint("n", 2*e+1)}
	}
	return []string{fmt.Sprintf("application_1767600123456_%04d", e)}
}

func (e edit) words() []string {
	subjects := e.subjects()
	if len(subjects) == 2 {
		return []string{"labels", "set", subjects[0] + "=gpu", subjects[1] + "=gpu"}
	}
	return []string{"apps", "kill", subjects[0]}
}

// editor remembers which edits were reported as applied.
type editor struct {
	operator
	mu           sync.Mutex
	acknowledged map[edit]bool
}

func newEditor(t *testing.T) *editor {
	scenario := must(filepath.Abs("testdata/edits.yaml"))
	return &editor{operator: newOperator(t, "--scenario", scenario), acknowledged: map[edit]bool{}}
}

func (e *editor) command(which edit) *exec.Cmd {
	return e.process(append(which.words(), "--yes", "-o", "json")...)
}

// note reports whether the edit was acknowledged, which a process may have done and still been killed.
func (e *editor) note(which edit, got result) bool {
	var printed report
	applied := json.Unmarshal([]byte(got.stdout), &printed) == nil && printed.result() == "applied"
	e.mu.Lock()
	defer e.mu.Unlock()
	e.acknowledged[which] = applied
	return applied
}

func (e *editor) mustApply(which edit) {
	if got := runFor(e.command(which), patience); !e.note(which, got) {
		e.Errorf("%v: %v", which.words(), got)
	}
}

// verify holds each edit's acknowledgement, effect and audit entry against each other.
func (e *editor) verify() {
	e.Helper()
	changed, audited := map[string]bool{}, map[string]string{}
	for _, row := range list[struct{ Host string }](e.operator, "labels", "map", "gpu") {
		changed[row.Host] = true
	}
	for _, row := range list[struct{ ID string }](e.operator, "apps", "--state", "killed") {
		changed[row.ID] = true
	}
	for _, entry := range list[report](e.operator, "audit") {
		audited[entry.Command] = entry.result()
	}
	for which, acknowledged := range e.acknowledged {
		subjects, command := which.subjects(), strings.Join(which.words(), " ")
		made, entry := changed[subjects[0]], audited[command]
		switch {
		case made != changed[subjects[len(subjects)-1]]:
			e.Errorf("%s is half applied", command)
		case acknowledged && !made:
			e.Errorf("%s was acknowledged, and is lost", command)
		case entry != "unknown" && made != (entry == "applied"):
			e.Errorf("%s is applied: %v, and the audit trail has %q", command, made, entry)
		}
	}
}

// killer ends processes at seeded points of a span, which it stretches and shrinks so that about a quarter of them finish
// on a machine of any speed.
type killer struct {
	random           *rand.Rand
	span             float64
	killed, finished int
}

func newKiller(seed uint64) *killer {
	return &killer{random: rand.New(rand.NewPCG(seed, 1)), span: float64(20 * time.Millisecond)}
}

func (k *killer) try(e *editor, which edit) {
	// The first part of a run only loads the program.
	got := runFor(e.command(which), time.Duration(k.span*(0.3+0.7*k.random.Float64())))
	switch acknowledged := e.note(which, got); {
	case got.exit == -1:
		k.killed, k.span = k.killed+1, k.span*1.1
	case acknowledged:
		k.finished, k.span = k.finished+1, k.span*0.75
	default:
		e.Errorf("%v: %v", which.words(), got)
		e.FailNow()
	}
}

func TestKillsDuringEditsLoseNothing(t *testing.T) {
	t.Parallel()
	k := newKiller(1)
	// Each round starts with no store, so some kills fall while it is created.
	for k.killed < 200 || k.finished == 0 {
		e := newEditor(t)
		for which := range edit(12) {
			k.try(e, which)
		}
		e.mustApply(12)
		e.verify()
	}
}

func TestProcessesAtOnceLoseNothingThoughOneIsKilled(t *testing.T) {
	t.Parallel()
	k := newKiller(2)
	for range 3 {
		e := newEditor(t)
		for which := edit(0); which < 18; which += 3 {
			var others sync.WaitGroup
			others.Go(func() { e.mustApply(which) })
			others.Go(func() { e.mustApply(which + 1) })
			k.try(e, which+2)
			others.Wait()
		}
		e.verify()
	}
}

// withRoom lets a command write no further into any file than a number of 512-byte blocks.
func withRoom(command *exec.Cmd, blocks int) *exec.Cmd {
	command.Path = must(exec.LookPath("sh"))
	command.Args = slices.Concat([]string{"sh", "-c", `ulimit -f "$0" && exec "$@"`, strconv.Itoa(blocks)}, command.Args)
	return command
}

func TestFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	random, page, refused := rand.New(rand.NewPCG(3, 1)), os.Getpagesize()/512, 0
	// A new store has four pages, so each of the first edits fills the disk at another point of its creation.
	for _, first := range []int{0, 1, page + 1, 2*page + 1, 3*page + 1, 4*page + 1} {
		e := newEditor(t)
		for which, room := edit(0), first; which < 10; which, room = which+1, random.IntN(20*page) {
			got := runFor(withRoom(e.command(which), room), patience)
			if e.note(which, got) {
				continue
			}
			if refused++; got.exit != 1 || !strings.Contains(got.stdout+got.stderr, "file too large") {
				t.Errorf("with room for %d blocks: %v", room, got)
			}
		}
		e.mustApply(10)
		e.verify()
	}
	if refused < 6 {
		t.Errorf("only %d edits were refused", refused)
	}
}

// unprivileged runs a command as somebody whom permissions bind, which root is not.
func unprivileged(command *exec.Cmd) *exec.Cmd {
	if os.Geteuid() == 0 {
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

func TestReadOnlyStateFolderRefusesEditsAndAllowsReading(t *testing.T) {
	t.Parallel()
	for _, used := range []bool{false, true} {
		e := newEditor(t)
		scenario := filepath.Join(e.state, "edits.yaml")
		check(os.WriteFile(scenario, must(os.ReadFile(e.target[1])), 0o600))
		check(os.Chmod(scenario, 0o444))
		if e.target[1] = scenario; used {
			e.mustApply(0)
			check(os.Chmod(filepath.Join(e.state, store.FileName), 0o444))
		}
		check(os.Chmod(filepath.Dir(e.state), 0o755))
		check(os.Chmod(e.state, 0o555))
		edited := runFor(unprivileged(e.command(3)), patience)
		read := runFor(unprivileged(e.process("labels", "map", "gpu")), patience)
		check(os.Chmod(e.state, 0o700))

		if e.note(3, edited) || edited.exit != 1 || !strings.Contains(edited.stdout, "permission denied") {
			t.Errorf("an edit: %v", edited)
		}
		if read.exit != 0 || strings.Contains(read.stdout, "n0 ") != used || strings.Contains(read.stdout, "n6 ") {
			t.Errorf("a reading: %v", read)
		}
		e.verify()
	}
}
