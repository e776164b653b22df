package embedded

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"yarndeck/backend/api"
	"yarndeck/backend/embedded/stored"
)

const (
	scenarioVersion = "1"
	day             = 24 * time.Hour
)

// parser reads a scenario and counts what it has read against the limits.
type parser struct {
	*Scenario
	ids                      []string
	queues, apps, containers int
	hosts                    map[string]hostPlace
	// files spares reading an allocation file that several sub-clusters share more than once.
	files map[string]allocations
}

type hostPlace struct {
	cluster *clusterSpec
	index   int
}

// ParseScenario reads a scenario file. The error is one line, which names the file and the line at fault.
func ParseScenario(name string, data []byte) (*Scenario, error) {
	root, err := readDocument(name, data)
	if err != nil {
		return nil, err
	}
	// A later version may have other keys, so the version is the first thing to be refused.
	version := record{value: root, entries: root.pairs()}.get("version").required()
	if text := version.text(scenarioVersion); text != scenarioVersion {
		version.failf("this is version %.20q, and this yarndeck reads version %s", text, scenarioVersion)
	}
	top := root.record("version", "seed", "warm_up", "users", "sub_clusters", "routing", "workload")
	p := parser{hosts: map[string]hostPlace{}, files: map[string]allocations{}, Scenario: &Scenario{
		seed:     uint64(top.get("seed").integer(1, 0, math.MaxInt32)),
		warmUp:   top.get("warm_up").duration(maxWarmUp),
		groups:   map[string][]string{},
		policies: map[string]*stored.Policy{},
	}}
	for _, user := range top.get("users").pairs() {
		p.groups[user.key] = texts(user)
	}
	clusters := top.get("sub_clusters").required()
	for _, entry := range clusters.list() {
		p.clusters = append(p.clusters, p.cluster(entry))
	}
	if len(p.clusters) == 0 {
		clusters.failf("sub_clusters is empty")
	}
	for _, queue := range top.get("routing").pairs() {
		p.policies[queue.key] = p.policy(queue)
	}
	for _, entry := range top.get("workload").list() {
		p.jobs = append(p.jobs, p.job(entry))
	}
	if root.doc.err != nil {
		return nil, root.doc.err
	}
	p.key = fmt.Sprintf("file-%.6x", root.doc.digest.Sum(nil))
	return p.Scenario, nil
}

func texts(list value) (all []string) {
	for _, item := range list.list() {
		all = append(all, item.text(""))
	}
	return all
}

func withinLimit(at value, total, limit int, noun string) {
	if total > limit {
		at.failf("the scenario is over the limit of %s", api.Count(limit, noun))
	}
}

// home returns the index of the sub-cluster with this id.
func (p *parser) home(at value, id string) int {
	index := slices.Index(p.ids, id)
	if index < 0 {
		at.failf("there is no sub-cluster %q%s", id, suggest(id, p.ids))
	}
	return index
}

func (p *parser) job(entry value) *job {
	r := entry.record("names", "user", "queue", "type", "on", "reservation", "copies", "containers", "memory", "vcores",
		"duration", "pause", "failure_percent")
	j := &job{
		names:          texts(r.get("names").required()),
		user:           r.get("user").required().text(""),
		queue:          r.get("queue").text("default"),
		kind:           r.get("type").text("MAPREDUCE"),
		reservation:    r.get("reservation").text(""),
		home:           routed,
		copies:         r.get("copies").integer(1, 1, maxApps),
		containers:     r.get("containers").integer(1, 1, 100_000),
		container:      readSize(r, size{memory: 1024, vcores: 1}),
		duration:       r.get("duration").duration(day),
		pause:          r.get("pause").duration(day),
		failurePercent: r.get("failure_percent").integer(0, 0, 100),
	}
	if len(j.names) == 0 {
		r.get("names").failf("names is empty")
	}
	if on := r.get("on"); on.present() {
		j.home = p.home(on, on.text(""))
	}
	if j.reservation != "" {
		p.checkReservation(r.get("reservation"), j)
	}
	p.apps += j.copies
	p.containers += j.copies * j.containers
	withinLimit(entry, p.apps, maxApps, "application")
	withinLimit(entry, p.containers, maxContainers, "container")
	return j
}

func (p *parser) checkReservation(at value, j *job) {
	if j.home == routed {
		at.failf(`a job with a reservation needs "on", the sub-cluster that holds it`)
		return
	}
	var names []string
	for _, b := range p.clusters[j.home].bookings {
		names = append(names, b.name)
	}
	if !slices.Contains(names, j.reservation) {
		at.failf("%s has no reservation %q%s", p.ids[j.home], j.reservation, suggest(j.reservation, names))
	}
}

func readSize(r record, fallback size) size {
	const mostMemory = 1 << 30
	return size{
		memory: scalar(r.get("memory"), fallback.memory, "a size such as 512m or 64g, up to 1p", func(text string) (int64, bool) {
			mb, err := api.ParseMemory(text)
			return mb, err == nil && 0 < mb && mb <= mostMemory
		}),
		vcores: int64(r.get("vcores").integer(int(fallback.vcores), 1, 4096)),
	}
}

// plainName reports whether text can be a host's name or a folder's: ASCII letters, digits, "-", "_" and inner dots.
func plainName(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return text != "" && len(text) <= 253 && text[0] != '.' && strings.Trim(text, allowed) == ""
}
