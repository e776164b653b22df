//go:build lab

package contract

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRefreshWithOneBrokenAndOneFrozen(t *testing.T) {
	s := hadoopSubject(t)
	mend := s.swapFile(filepath.Join(hadoop.Conf("west"), "capacity-scheduler.xml"), func(file string) string {
		return strings.Replace(file, "<value>50</value>", "<value>95</value>", 1)
	})
	defer mend()
	if err := hadoop.Freeze("north"); err != nil {
		t.Fatal(err)
	}
	thaw := func() {
		if err := hadoop.Thaw("north"); err != nil {
			t.Error(err)
		}
	}
	defer thaw()

	failed := s.expect(s.change(3, "refresh", "queues", "--timeout", "4s"), "east applied, north unreachable, west refused")
	if north, west := failed.Outcomes[1].Message, failed.Outcomes[2].Message; north != "no answer within 4s" || !strings.Contains(west, "Illegal capacity") {
		t.Errorf("north says %q and west %q", north, west)
	}
	north := document[[]statusRow](s, 3, "status", "--timeout", "2s")[1]
	if north.Health != "unreachable" || north.Capacity != nil || north.Error == "" {
		t.Errorf("got %+v", north)
	}
	s.expectViolation(s.change(1, "labels", "add", "blocked", "--timeout", "2s"), "north did not answer")
	partial := s.expect(s.change(3, "labels", "add", "late", "--partial", "--timeout", "2s"), "east applied!, north unreachable, west applied!")

	mend()
	thaw()
	s.expect(s.change(0, "retry", failed.id()), "north applied, west applied")
	s.expect(s.change(0, "retry", partial.id()), "north applied!")
	s.change(0, "labels", "remove", "late", "--all")
}
