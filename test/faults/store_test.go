package faults

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"yarndeck/backend/store"
)

func versionOne() []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/version-1.db.gz")))))))
}

func withStore(t *testing.T, content []byte) (o operator, path string) {
	o = newOperator(t, "--demo")
	path = filepath.Join(o.state, store.FileName)
	check(os.WriteFile(path, content, 0o600))
	return o, path
}

func TestStoreOfVersionOneOpensWholeAndTakesMoreEdits(t *testing.T) {
	t.Parallel()
	o, _ := withStore(t, versionOne())
	verify := func(entries int) {
		for command, want := range map[string]string{
			"labels map fpga":                            "east,e1-n01,8041,fpga",
			"apps --state killed":                        "_0001,jupyter-churn",
			"apps --queue root.default":                  "_0002,jupyter-ranker",
			"nodes --filter e1-n02":                      "65536,16",
			"policy --filter root.adhoc":                 `""east"":0.7`,
			"queues -s north --filter weight=7":          "root.adhoc",
			"reservations --filter far-off --sort queue": "2100-01-01",
		} {
			if got := o.run(append(strings.Fields(command), "-o", "csv")...); got.exit != 0 || !strings.Contains(got.stdout, want) {
				t.Errorf("%s lacks %s: %v", command, want, got)
			}
		}
		trail := list[report](o, "audit")
		for _, entry := range trail {
			if entry.result() != "applied" || len(trail) != entries {
				t.Fatalf("the audit trail is %v", trail)
			}
		}
	}
	verify(8)
	if got := o.run("apps", "kill", "--filter", "zeppelin", "--yes"); got.exit != 0 {
		t.Fatal(got)
	}
	verify(9)
}

func TestDamagedStoreIsReportedAndKept(t *testing.T) {
	t.Parallel()
	const page = 4096
	whole := versionOne()
	for name, content := range map[string][]byte{
		"another file": []byte("notes\n"),
		"zeroes":       make([]byte, len(whole)),
		"no head":      append(make([]byte, 2*page), whole[2*page:]...),
		"only a head":  whole[:2*page],
		"cut short":    whole[:7*page],
		"scribbled":    append(whole[:2*page:2*page], bytes.Repeat([]byte{0xa5}, len(whole)-2*page)...),
	} {
		o, path := withStore(t, content)
		for _, command := range []string{"audit", "nodes", "labels add ssd2 --yes"} {
			got := runFor(o.process(strings.Fields(command)...), patience)
			if got.exit != 1 || !strings.Contains(got.stderr, path+" is damaged") || strings.Count(got.stderr, "\n") != 1 {
				t.Errorf("%s, %s: %v", name, command, got)
			}
		}
		if !bytes.Equal(must(os.ReadFile(path)), content) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}
