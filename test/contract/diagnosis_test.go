package contract

import (
	"slices"
	"strings"
	"testing"
)

func TestWaitingApplicationsAndProblemsAreNamed(t *testing.T) {
	onEach(t, func(s subject) {
		type wait struct{ ID, Cause, Subject, Setting, Explanation string }
		waits := list[wait](s, "why")
		held := find(s, waits, func(w wait) bool { return w.Cause == "queue-apps" })
		if !strings.Contains(held.Setting, "maxRunningApps") || !strings.Contains(held.Explanation, held.Subject) {
			s.Errorf("got %+v", held)
		}
		if slices.ContainsFunc(waits, func(w wait) bool { return w.Cause == "unknown" }) {
			s.Errorf("some wait is unexplained: %+v", waits)
		}
		if got := s.run("why", held.ID[len(held.ID)-4:]); got.exit != 1 || !strings.Contains(got.stderr, held.ID) {
			s.Errorf("the end of an id: %+v", got)
		}
		type problem struct{ Kind, Detail string }
		find(s, list[problem](s, "problems"), func(p problem) bool { return strings.Contains(p.Detail, "local-dirs") })
	})
}
