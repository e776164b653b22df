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
		weight := *list[queueRow](s, "queues", "-s", "east", "--filter", "path=root.default")[0].Weight
		restore()
		s.change(0, "refresh", "queues", "-s", "east")
		if !strings.Contains(changed.Outcomes[0].Message, "root.default: weight was 0.5, is 7") || weight != 7 {
			s.Errorf("the weight is %v after %+v", weight, changed)
		}
	})
}
