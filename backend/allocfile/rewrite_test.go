package allocfile

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
	"yarndeck/backend/internal/vectors"
)

func TestRewriteChangesOnlyWhatItMust(t *testing.T) {
	edits := fairshare.Edits{
		"prod":        {Weight: new(float32(3))},
		"prod.etl":    {Weight: new(float32(0.1)), Min: api.NewResource(1, 2), Max: api.NewResource(3, 4)},
		"prod.spare":  {Weight: new(float32(4)), Max: api.NewResource(1<<32, 6)},
		"prod.r&d.ml": {Weight: new(float32(5))},
		"users":       {Weight: new(float32(6))},
	}
	want := savedForms(strings.NewReplacer(
		"<!-- paying work -->", "<!-- paying work -->\n      <weight>3</weight>",
		" 2.5 ", " 0.1 ", "memory-mb=4096", "memory-mb=1, vcores=2", "50%", "3 mb, 4 vcores",
		`"spare"><weight><![CDATA[0`, `"spare"><maxResources>memory-mb=4294967296, vcores=6</maxResources><weight><![CDATA[4`,
		"</pool>", `</pool>
      <queue name="r&amp;d">
        <queue name="ml">
          <weight>5</weight>
        </queue>
      </queue>`,
		`"parent" />`, `"parent" ><weight>6</weight></queue>`,
	).Replace(soundFile))
	for form, data := range savedForms(soundFile) {
		if got, err := (Site{}).Rewrite(data, edits); err != nil || !bytes.Equal(got, want[form]) {
			t.Errorf("%s: %v\n%s", form, err, cmp.Diff(string(want[form]), string(got)))
		}
	}
}

func TestRewriteRefusesWhatItCannotWrite(t *testing.T) {
	for _, c := range []struct{ xml, path, want string }{
		{inQueue(""), "root", `inside a <queue name="root">`},
		{inQueue(""), "q.x", "root.q is a leaf"},
		{inQueue(""), "a..b", "not a valid queue name"},
		{inQueue("<weight/>"), "q", "line 1: <weight> is empty"},
	} {
		if _, err := (Site{}).Rewrite([]byte(c.xml), fairshare.Edits{c.path: {Weight: new(float32(2))}}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.path, err, c.want)
		}
	}
}

func randomEdit(rng *rand.Rand) fairshare.Edit {
	size := func() *api.Resource { return api.NewResource(rng.Int64N(1<<32), rng.Int64N(1000)) }
	return []fairshare.Edit{{Weight: new(rng.Float32() * 9)}, {Min: size()}, {Max: size()}, {Weight: new(float32(2)), Min: size(), Max: size()}}[rng.IntN(4)]
}

func TestARewrittenFileParsesAsTheOldOneWithOnlyTheEdits(t *testing.T) {
	rng, tried := rand.New(rand.NewPCG(1, 2)), 0
	files := vectors.Load[allocationCase](t, "allocations")
	for _, tree := range vectors.Load[struct{ XML string }](t, "trees") {
		files = append(files, allocationCase{XML: tree.XML})
	}
	for _, c := range files {
		want, err := Parse(c.data())
		if err != nil || want.queues["root.ROOT"] != nil {
			continue
		}
		config, edits := want.Config, fairshare.Edits{}
		config.Queues = append(config.Queues, fairshare.Declared{Path: "root.新", Leaf: true, Settings: config.Inherit(&config.Queues[0].Settings)})
		for i := range config.Queues[1:] {
			if q := &config.Queues[i+1]; q.Path == "root.新" || rng.IntN(4) > 0 {
				edits[q.Path] = randomEdit(rng)
				edits[q.Path].Apply(&q.Settings)
			}
		}
		edited, err := (Site{}).Rewrite(c.data(), edits)
		if err != nil {
			t.Fatalf("%q: %v", c.data(), err)
		}
		got, err := Parse(edited)
		if err != nil {
			t.Fatalf("%q: %v", edited, err)
		}
		// Rest is about further resource types, of which these files have none.
		if diff := cmp.Diff(config, got.Config, cmpopts.IgnoreFields(fairshare.PerType[int64]{}, "Rest"),
			cmpopts.SortSlices(func(a, b fairshare.Declared) bool { return a.Path < b.Path })); diff != "" {
			t.Errorf("%q became %q\n%s", c.data(), edited, diff)
		}
		tried++
	}
	if tried == 0 {
		t.Error("no file was tried")
	}
}

func TestCompareNamesTheQueue(t *testing.T) {
	const deployed = `<queue name="a"><weight>2</weight><queue name="x"/><queue name="y"/></queue><queue name="b"><maxResources>50%</maxResources></queue>`
	old, err := Parse([]byte(top(deployed)))
	if err != nil {
		t.Fatal(err)
	}
	tree := fairshare.New(old.Config)
	tree.SetCluster(api.NewResource(12000, 10))
	if _, err := tree.Submit(fairshare.Submission{ID: "1", Queue: "undeclared"}); err != nil {
		t.Fatal(err)
	}
	tree.Update(0)
	for _, c := range []struct {
		old, now string
		weights  bool
		want     []string
	}{
		{"", "", true, nil},
		{"", "", false, nil},
		{">2<", ">4<", true, []string{"root.a: weight is 2.0, but by the file 4.0"}},
		{">2<", ">4<", false, []string{
			"root.a: steady share is 6000 mb, 0 vcores, but by the file 8000 mb, 0 vcores",
			"root.b: steady share is 3000 mb, 0 vcores, but by the file 2000 mb, 0 vcores",
		}},
		{"50%", "10%", false, []string{"root.b: max is 6000 mb, 5 vcores, but by the file 1200 mb, 1 vcores"}},
		{`"y"/>`, `"y"/><queue name="z"><queue name="deep"/></queue>`, false, []string{"root.a.z: queue is missing, but by the file a parent"}},
		{`"y"/>`, `"y"><schedulingPolicy>fifo</schedulingPolicy><minResources>1 mb, 1 vcores</minResources><maxRunningApps>3</maxRunningApps></queue>`, true, []string{
			"root.a.y: policy is fair, but by the file fifo", "root.a.y: min is 0 mb, 0 vcores, but by the file 1 mb, 1 vcores",
			"root.a.y: max apps is unlimited, but by the file 3",
		}},
	} {
		file, err := Parse([]byte(top(strings.Replace(deployed, c.old, c.now, 1))))
		if err != nil {
			t.Fatal(err)
		}
		live := tree.Rows()
		for _, row := range live {
			if !c.weights {
				row.Weight = nil
			}
		}
		differences, complete := Compare(file, live)
		var got []string
		for _, d := range differences {
			got = append(got, d.String())
		}
		if !slices.Equal(got, c.want) || !complete {
			t.Errorf("%s: got %q, complete %t", c.now, got, complete)
		}
	}
	empty := fairshare.New(old.Config).Rows()
	empty[1].Weight = nil
	if differences, complete := Compare(old, empty); len(differences) > 0 || complete {
		t.Errorf("with no weight and no nodes: got %v, complete %t", differences, complete)
	}
}
