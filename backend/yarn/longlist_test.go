package yarn_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestAShortListCostsNoFurtherCall(t *testing.T) {
	r := newReplay(t, "3.4.2", "east")
	must(connect(t, r.URL, "").Nodes(patient(t)))(t)
	if nodes, others := r.count("nodes"), r.count("conf")+r.count("jmx")+r.count("metrics"); nodes != 1 || others != 0 {
		t.Errorf("%d calls for the nodes, and %d others", nodes, others)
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
