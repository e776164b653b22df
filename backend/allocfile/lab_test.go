//go:build lab

package allocfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
	"yarndeck/backend/yarn"
	"yarndeck/test/lab"
)

func sameShares(want, got []*api.Queue) error {
	live := byPath(got)
	for _, w := range want {
		if g := live[w.Path]; g == nil || !w.FairShare.Equal(g.FairShare) || !w.SteadyShare.Equal(g.SteadyShare) {
			return fmt.Errorf("%s: computed %v and %v, but Hadoop has %v and %v", w.Path, w.FairShare, w.SteadyShare, g.GetFairShare(), g.GetSteadyShare())
		}
	}
	return nil
}

// TestAnEditedFileOnHadoop deploys a rewritten file, first with a slip in it and then whole.
func TestAnEditedFileOnHadoop(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l := lab.New(t, lab.Options{Members: []string{"east"}})
	endpoint, err := yarn.ParseEndpoint(l.URL("east"))
	must(err)
	rm := yarn.New(endpoint, yarn.Options{User: "yarn"})
	defer rm.Close()
	queues := func() []*api.Queue {
		rows, err := rm.Queues(t.Context())
		must(err)
		return rows
	}
	path := filepath.Join(l.Conf("east"), "fair-scheduler.xml")
	deploy := func(content string) {
		must(os.WriteFile(path, []byte(content), 0o600))
		must(rm.Refresh(t.Context(), &api.Refresh{Kind: api.RefreshKind_REFRESH_KIND_QUEUES}))
	}
	awaitMatch := func(file *File) {
		lab.Await(t, func() error {
			live := queues()
			if differences, complete := Compare(file, live); len(differences) > 0 || !complete {
				return fmt.Errorf("differences %v, complete %t", differences, complete)
			}
			computed, err := fairshare.Shares(file.Config, fairshare.LoadOf(live))
			must(err)
			return sameShares(computed, live)
		})
	}

	deployed, err := os.ReadFile(path)
	must(err)
	file, err := Parse(deployed)
	must(err)
	awaitMatch(file)

	edits := fairshare.Edits{"prod": {Weight: new(float32(4))}, "prod.etl": {Min: api.NewResource(9000, 5), Max: api.NewResource(12000, 7)}}
	edited, err := (Site{}).Rewrite(deployed, edits)
	must(err)
	file, err = Parse(edited)
	must(err)
	deploy(strings.Replace(string(edited), ">4<", ">4,0<", 1))
	before := queues()
	differences, _ := Compare(file, before)
	if len(differences) == 0 || !strings.Contains(fmt.Sprint(differences), "root.prod:") {
		t.Errorf("after a rejected file: %v", differences)
	}

	deploy(string(edited))
	awaitMatch(file)
	predicted, err := fairshare.WhatIf(before, edits)
	if weighed := before[1].Weight != nil; weighed != (err == nil) {
		t.Fatalf("weights given: %t; what-if: %v", weighed, err)
	}
	must(sameShares(predicted, queues()))
}
