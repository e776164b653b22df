package embedded

import (
	"errors"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"yarndeck/backend/allocfile"
	"yarndeck/backend/api"
	"yarndeck/backend/embedded/stored"
	"yarndeck/backend/fairshare"
	"yarndeck/backend/labels"
)

func (p *parser) cluster(entry value) *clusterSpec {
	r := entry.record("id", "state", "label_mode", "condition", "latency", "labels", "nodes", "faults", "allocations", "reservations")
	spec := &clusterSpec{
		id: p.id(r.get("id").required()),
		state: r.get("state").choice(api.MemberRunning, "SC_NEW", "SC_UNHEALTHY", "SC_DECOMMISSIONING", "SC_DECOMMISSIONED",
			"SC_LOST", "SC_UNREGISTERED"),
		labelMode:   enum(r.get("label_mode"), api.LabelMode_LABEL_MODE_CENTRALIZED),
		condition:   enum(r.get("condition"), api.Condition_CONDITION_WELL),
		latency:     r.get("latency").duration(time.Hour),
		labels:      &stored.Labels{},
		allocations: p.allocations(r.get("allocations")),
	}
	manager := labels.NewManager(spec.labelMode)
	for _, label := range r.get("labels").pairs() {
		defined := &api.Label{Name: label.key, Exclusive: label.choice("exclusive", "shared") == "exclusive"}
		label.check(refusal(manager.AddLabels([]*api.Label{defined})))
	}
	spec.labels.Defined = manager.Book().Labels
	for _, group := range r.get("nodes").list() {
		p.nodeGroup(spec, group)
	}
	p.faults(spec, r.get("faults").list())
	for _, entry := range r.get("reservations").list() {
		spec.bookings = append(spec.bookings, p.booking(spec, entry))
	}
	return spec
}

func (p *parser) id(v value) string {
	id := v.text("")
	// Ids name folders, and some file systems ignore case.
	if slices.ContainsFunc(p.ids, func(other string) bool { return strings.EqualFold(other, id) }) {
		v.failf("there are two sub-clusters named %s", id)
	} else if !plainName(id) {
		v.failf("%.60q is not an id: use letters, digits, -, _ and inner dots", id)
	}
	p.ids = append(p.ids, id)
	withinLimit(v, len(p.ids), maxSubClusters, "sub-cluster")
	return id
}

func (p *parser) allocations(v value) allocations {
	text := v.raw()
	if text == "" {
		text = "<allocations>\n</allocations>\n"
	}
	file, known := p.files[text]
	if !known {
		var err error
		if file, err = readAllocations([]byte(text)); err != nil {
			if finding, found := errors.AsType[*allocfile.Finding](err); found && v.node.Style&yaml.LiteralStyle != 0 {
				v.line, err = v.node.Line+finding.Line, errors.New(finding.Message)
			}
			v.check(err)
			return file
		}
		p.files[text] = file
	}
	p.queues += len(file.file.Config.Queues)
	withinLimit(v, p.queues, maxQueues, "queue")
	return file
}

func (p *parser) nodeGroup(spec *clusterSpec, entry value) {
	r := entry.record("hosts", "rack", "memory", "vcores", "label", "host_label")
	pattern, rack, total := r.get("hosts").required(), r.get("rack").text("/default-rack"), readSize(r, size{memory: 65536, vcores: 16})
	hosts, err := expandHosts(pattern.text(""), maxNodes-len(p.hosts))
	pattern.check(err)
	for _, host := range hosts {
		if _, taken := p.hosts[host]; taken {
			pattern.failf("the host %s is listed twice", host)
		}
		p.hosts[host] = hostPlace{spec, len(spec.nodes)}
		spec.nodes = append(spec.nodes, nodeSpec{host: host, rack: rack, total: total})
	}
	assignLabel(spec, r.get("host_label"), hosts, 0)
	assignLabel(spec, r.get("label"), hosts, nodePort)
}

func assignLabel(spec *clusterSpec, v value, hosts []string, port int32) {
	label := v.text("")
	if label == "" {
		return
	}
	var defined []string
	for _, l := range spec.labels.Defined {
		defined = append(defined, l.Name)
	}
	if !slices.Contains(defined, label) {
		v.failf("%.60q is not among the labels of %s%s", label, spec.id, suggest(label, defined))
	}
	for _, host := range hosts {
		spec.labels.Assignments = append(spec.labels.Assignments, &api.Assignment{Host: host, Port: port, Label: label})
	}
}

func (p *parser) faults(spec *clusterSpec, entries []value) {
	for _, entry := range entries {
		r := entry.record("hosts", "state", "report")
		pattern := r.get("hosts").required()
		f := &fault{state: r.get("state").choice(api.NodeUnhealthy, api.NodeLost), report: r.get("report").text("")}
		hosts, err := expandHosts(pattern.text(""), maxNodes)
		pattern.check(err)
		for _, host := range hosts {
			switch place := p.hosts[host]; {
			case place.cluster != spec:
				pattern.failf("%s has no host %s", spec.id, host)
				return
			case spec.nodes[place.index].fault != nil:
				pattern.failf("the host %s has two faults", host)
				return
			default:
				spec.nodes[place.index].fault = f
			}
		}
	}
}

func (p *parser) booking(spec *clusterSpec, entry value) booking {
	r := entry.record("name", "user", "queue", "at", "for", "containers", "memory", "vcores")
	b := booking{
		name:  r.get("name").required().text(""),
		user:  r.get("user").required().text(""),
		queue: fairshare.FullPath(r.get("queue").required().text("")),
		at: scalar(r.get("at").required(), 0, `a time of day in UTC, such as "02:30"`, func(text string) (time.Duration, bool) {
			clock, err := time.Parse("15:04", text)
			return clock.Sub(clock.Truncate(day)), err == nil
		}),
		length:     r.get("for").required().duration(day).Truncate(tick),
		containers: r.get("containers").integer(1, 1, 100_000),
		container:  readSize(r, size{memory: 1024, vcores: 1}),
	}
	reservable := func(q fairshare.Declared) bool { return q.Path == b.queue && q.Reservable }
	switch {
	case !entry.present():
	case b.length == 0:
		r.get("for").failf("for must be at least 1s")
	case !slices.ContainsFunc(spec.allocations.file.Config.Queues, reservable):
		r.get("queue").failf("%s is not a queue with <reservation/> in the allocations of %s", b.queue, spec.id)
	}
	withinLimit(entry, len(spec.bookings)+1, maxBookings, "reservation")
	return b
}
