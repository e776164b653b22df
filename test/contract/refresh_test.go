package contract

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryRefreshReachesEverySubCluster(t *testing.T) {
	onEach(t, func(s subject) {
		for _, kind := range []string{"node-resources", "admin-acls", "user-groups", "superuser-groups", "max-priority"} {
			s.expect(s.change(0, "refresh", kind), "east applied, north applied, west applied")
		}
		s.expect(s.change(0, "refresh", "nodes", "--immediate", "--all"), "east applied, north applied, west applied")
		for _, unsafe := range [][]string{{"refresh", "nodes", "--all", "-y"}, {"refresh", "nodes", "--immediate", "-y"}, {"refresh", "queues"}} {
			if got := s.run(unsafe...); got.exit != 2 {
				s.Errorf("%v: %+v", unsafe, got)
			}
		}
	})
}

func TestQueueRefreshReportsWhatChanged(t *testing.T) {
	onEach(t, func(s subject) {
		if same := s.expect(s.change(0, "refresh", "queues", "-s", "east"), "east applied"); !strings.Contains(same.Outcomes[0].Message, "nothing changed") {
			s.Errorf("got %+v", same)
		}
		restore := s.swapFile(filepath.Join(s.eastFiles(), "fair-scheduler.xml"), func(file string) string {
			return strings.Replace(file, "<weight>0.5</weight>", "<weight>7</weight>", 1)
		})
		changed := s.expect(s.change(0, "refresh", "queues", "-s", "east"), "east applied!")
		weight := list[queueRow](s, "queues", "-s", "east", "--filter", "path=root.default")[0].Weight
		restore()
		s.change(0, "refresh", "queues", "-s", "east")
		o := changed.Outcomes[0]
		if !strings.Contains(strings.Join(o.Details, "\n"), "root.default: ") {
			s.Errorf("got %+v", changed)
		}
		if !s.weightless && (!strings.Contains(o.Message, "root.default") || !strings.HasPrefix(o.Details[0], "root.default: weight from 0.5 to 7") || *weight != 7) {
			s.Errorf("the weight is %v after %+v", *weight, changed)
		}
	})
}

func TestQueueSettingsAreEditedOnlyWhereTheFileIsWithinReach(t *testing.T) {
	edit := []string{"queues", "set", "-s", "east", "adhoc.weight=3", "root.adhoc.max=8g,4"}
	demo := embeddedSubject(t)
	demo.expect(demo.change(0, edit...), "east applied!")
	demo.expect(demo.change(0, edit...), "east unchanged!")
	if adhoc := list[queueRow](demo, "queues", "-s", "east", "--filter", "path=root.adhoc")[0]; *adhoc.Weight != 3 || *adhoc.SteadyShare != (resource{8192, 4}) {
		t.Errorf("got %+v", adhoc)
	}
	for _, typed := range []string{"weight=3", "adhoc.wieght=3", "adhoc.weight=4,0", "adhoc.max=8g"} {
		if got := demo.run("queues", "set", "-s", "east", "--yes", typed); got.exit != 2 {
			t.Errorf("%s: %+v", typed, got)
		}
	}
	onHadoop(t, func(s subject) { s.expectViolation(s.change(1, edit...), "--expect") })
}
