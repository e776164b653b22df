package yarn_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestAShortListIsSizedOnceAndStaysOnREST(t *testing.T) {
	r := newReplay(t, "3.4.2", "east")
	rm := connect(t, r.URL, "")
	for range 3 {
		must(rm.Nodes(patient(t)))(t)
	}
	if nodes, sizings, others := r.count("nodes"), r.count("metrics"), r.count("conf")+r.count("jmx"); nodes != 3 || sizings != 1 || others != 0 {
		t.Errorf("%d calls for the nodes, %d for their number, and %d others", nodes, sizings, others)
	}
}

func TestALongListIsWholeWithoutTheClientPort(t *testing.T) {
	const size = 8000
	rows := make([]string, size)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":"n%d:1","state":"RUNNING","version":"3.4.2"}`, i)
	}
	r := newReplay(t, "3.4.2", "east")
	r.handle("nodes", answer(http.StatusOK, `{"nodes":{"node":[`+strings.Join(rows, ",")+`]}}`))
	rm := connect(t, r.URL, "")
	for range 3 {
		if nodes := must(rm.Nodes(patient(t)))(t); len(nodes) != size || nodes[size-1].Version != "3.4.2" {
			t.Fatalf("got %d nodes", len(nodes))
		}
	}
	if tried := r.count("jmx"); tried > 1 || rm.NodesComeOverRPC() {
		t.Errorf("the other route was tried %d times; want once, then left alone", tried)
	}
}
