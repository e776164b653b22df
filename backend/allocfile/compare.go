package allocfile

import (
	"fmt"
	"math"
	"strconv"

	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
)

// Difference is one way in which a live queue is not what a file says.
type Difference struct {
	Path string
	// Setting is one of: queue, policy, weight, min, max, max apps, steady share.
	Setting string
	// Want is the file's value and Got the cluster's, as text.
	Want, Got string
}

func (d Difference) String() string {
	return fmt.Sprintf("%s: %s is %s, but by the file %s", d.Path, d.Setting, d.Got, d.Want)
}

// Compare returns where the rows of one Fair sub-cluster differ from the file, in the file's order. A live queue that the
// file does not declare is no difference. Maxima are compared as the cluster reports them, cut to its size.
//
// Where a row has no weight, as before Hadoop 3.4, its steady share is compared instead. That names the siblings of a
// queue whose weight differs as well, and misses a change that moves no share.
//
// complete is false if a row lacks a figure that could not be made up for, so that no difference does not prove a match.
func Compare(file *File, live []*api.Queue) (differences []Difference, complete bool) {
	load := fairshare.LoadOf(live)
	load.Active, load.Live = nil, live
	c := comparison{live: byPath(live), unsettled: map[string]bool{}, complete: load.Cluster != nil, types: file.Config.ResourceTypes}
	// Shares fails only over an active queue, and there is none.
	expected, _ := fairshare.Shares(file.Config, load)
	c.expected = byPath(expected)
	for i := range file.Config.Queues {
		c.compareSettings(&file.Config.Queues[i], load.Cluster != nil)
	}
	for _, declared := range file.Config.Queues[1:] {
		c.compareShare(declared.Path, load.Cluster)
	}
	return c.differences, c.complete
}

type comparison struct {
	live, expected map[string]*api.Queue
	types          []string
	differences    []Difference
	// unsettled marks the parents under which a difference already found would move the shares.
	unsettled map[string]bool
	complete  bool
}

func byPath(rows []*api.Queue) map[string]*api.Queue {
	index := make(map[string]*api.Queue, len(rows))
	for _, row := range rows {
		index[row.Path] = row
	}
	return index
}

func (c *comparison) check(path, setting string, known bool, want, got string) {
	if !known {
		c.complete = false
	} else if want != got {
		c.differences = append(c.differences, Difference{api.CleanText(path), setting, want, got})
		if parent, _ := fairshare.SplitPath(path); setting != "max apps" && setting != "steady share" {
			c.unsettled[parent], c.unsettled[path] = true, true
		}
	}
}

func kindOf(leaf bool) string {
	if leaf {
		return "a leaf"
	}
	return "a parent"
}

func (c *comparison) compareSettings(want *fairshare.Declared, sized bool) {
	path, got := want.Path, c.live[want.Path]
	if got == nil {
		if parent, _ := fairshare.SplitPath(path); parent == "" || c.live[parent] != nil {
			c.check(path, "queue", true, kindOf(want.Leaf), "missing")
		}
		return
	}
	c.check(path, "queue", true, kindOf(want.Leaf), kindOf(got.Leaf))
	c.check(path, "policy", got.Policy != "", string(want.Policy), got.Policy)
	if got.Weight != nil {
		c.check(path, "weight", true, fairshare.FormatFloat(want.Weight), fairshare.FormatFloat(*got.Weight))
	}
	c.check(path, "min", got.Min != nil, c.describe(want.Min), c.describe(got.Min))
	if expected := c.expected[path]; expected != nil {
		c.check(path, "max", sized && got.Max != nil, c.describe(expected.Max), c.describe(got.Max))
	}
	c.check(path, "max apps", got.MaxApps != nil, describeAppLimit(want.MaxApps), describeAppLimit(got.GetMaxApps()))
}

func (c *comparison) compareShare(path string, cluster *api.Resource) {
	want, got := c.expected[path], c.live[path]
	switch {
	case want == nil || got == nil || got.Weight != nil:
	case c.unsettled[want.Parent]:
		c.unsettled[path] = true
	default:
		before := len(c.differences)
		c.check(path, "steady share", cluster.GetMemoryMb() > 0 && got.SteadyShare != nil, c.describe(want.SteadyShare), c.describe(got.SteadyShare))
		c.unsettled[path] = c.unsettled[path] || len(c.differences) > before
	}
}

// describe keeps to the types that the file can name.
func (c *comparison) describe(r *api.Resource) string {
	shown := &api.Resource{MemoryMb: r.GetMemoryMb(), Vcores: r.GetVcores(), Others: map[string]int64{}}
	for _, name := range c.types {
		shown.Others[name] = r.GetOthers()[name]
	}
	return describe(shown)
}

func describe(r *api.Resource) string {
	amount := func(n, unlimited int64) string {
		if n == unlimited {
			return "unlimited"
		}
		return strconv.FormatInt(n, 10)
	}
	return amount(r.GetMemoryMb(), math.MaxInt64) + " mb, " + amount(r.GetVcores(), math.MaxInt32) + " vcores" + otherTypes(r)
}

func describeAppLimit(limit int64) string {
	if limit >= fairshare.NoAppLimit {
		return "unlimited"
	}
	return strconv.FormatInt(limit, 10)
}
