//go:build lab

package lab_test

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"yarndeck/test/lab"
)

func TestLabTakesSettingsAndLeavesNothing(t *testing.T) {
	l := lab.New(t, lab.Options{Members: []string{"north"}, Idle: true, YarnSite: []string{"lab.marker=present"}})
	reply, err := http.Get(l.URL("north") + "/conf?name=lab.marker")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), "present") {
		t.Errorf("the setting did not reach the daemon: %s", body)
	}

	if err := l.Down(); err != nil {
		t.Fatal(err)
	}
	if late, err := http.Get(l.URL("north")); err == nil {
		late.Body.Close()
		t.Error("the daemon still answers")
	}
	if _, err := os.Stat(l.Conf("north")); !os.IsNotExist(err) {
		t.Errorf("the lab's files remain: %v", err)
	}
}
