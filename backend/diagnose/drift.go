package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"yarndeck/backend/api"
)

// drift finds what differs between sub-clusters. Queues are compared only under the same scheduler.
func drift(clusters []Cluster) []finding {
	findings := append(versionDrift(clusters), labelDrift(clusters)...)
	for _, scheduler := range []api.Scheduler{api.Scheduler_SCHEDULER_FAIR, api.Scheduler_SCHEDULER_CAPACITY} {
		alike := slices.DeleteFunc(slices.Clone(clusters), func(c Cluster) bool { return c.Queues == nil || schedulerOf(c) != scheduler })
		if len(alike) > 1 {
			findings = append(findings, queueDrift(alike)...)
		}
	}
	return findings
}

func driftFinding(severity api.Severity, kind, subject, headline, detail string, cause *api.Place) finding {
	return finding{Problem: &api.Problem{Severity: severity, Kind: kind, Subject: subject, Headline: headline, Detail: detail, Cause: cause}}
}

// variety writes "a on east and north; b on west", given each sub-cluster's value or "". It is empty when they agree.
func variety(clusters []Cluster, values []string) string {
	var first string
	if !slices.ContainsFunc(values, func(value string) bool {
		if first == "" {
			first = value
		}
		return value != "" && value != first
	}) {
		return ""
	}
	holders := map[string][]string{}
	for i, value := range values {
		if value != "" {
			holders[value] = append(holders[value], clusters[i].ID)
		}
	}
	var parts []string
	for _, value := range slices.Sorted(maps.Keys(holders)) {
		parts = append(parts, value+" on "+api.Enumerate(holders[value]))
	}
	return strings.Join(parts, "; ")
}

func versionDrift(clusters []Cluster) []finding {
	versions := make([]string, len(clusters))
	for i, c := range clusters {
		versions[i] = c.Status.Version
	}
	text := variety(clusters, versions)
	if text == "" {
		return nil
	}
	return []finding{driftFinding(info, "version-drift", "Hadoop", "Hadoop versions differ", "Hadoop is "+text+".",
		&api.Place{Screen: api.Place_SCREEN_FEDERATION})}
}

// An absence is the names that the same sub-clusters lack.
type absence struct {
	from, names []string
	// holder has the first of the names.
	holder string
}

type absences map[string]*absence

// note records a name, if some sub-cluster lacks it.
func (all absences) note(name, holder string, from []string) {
	if len(from) == 0 {
		return
	}
	key := strings.Join(from, "\t")
	if all[key] == nil {
		all[key] = &absence{from: from, holder: holder}
	}
	all[key].names = append(all[key].names, name)
}

func (a *absence) finding(kind, noun string, screen api.Place_Screen, advice string) finding {
	names := api.Enumerate(a.names)
	missing := verb(len(a.names), " is", " are") + " missing on " + api.Enumerate(a.from)
	return driftFinding(warning, kind, names, verb(len(a.names), names, api.Count(len(a.names), noun))+missing,
		"The "+verb(len(a.names), noun, noun+"s")+" "+names+missing+". "+advice,
		&api.Place{Screen: screen, SubCluster: a.holder, Row: a.names[0]})
}

func labelDrift(clusters []Cluster) (findings []finding) {
	clusters = slices.DeleteFunc(slices.Clone(clusters), func(c Cluster) bool {
		return c.Labels == nil || c.Labels.Mode == api.LabelMode_LABEL_MODE_DISABLED
	})
	kinds, models := map[string][]string{}, map[string]*api.Label{}
	for i, c := range clusters {
		for _, label := range c.Labels.Labels {
			if kinds[label.Name] == nil {
				kinds[label.Name], models[label.Name] = make([]string, len(clusters)), label
			}
			if kinds[label.Name][i] = "shared"; label.Exclusive {
				kinds[label.Name][i] = "exclusive"
			}
		}
	}
	missing := absences{}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		holder := clusters[slices.IndexFunc(kinds[name], func(kind string) bool { return kind != "" })].ID
		missing.note(name, holder, idsWhere(clusters, func(i int) bool { return kinds[name][i] == "" }))
		if text := variety(clusters, kinds[name]); text != "" {
			findings = append(findings, driftFinding(warning, "label-exclusivity-drift", name, name+" is exclusive on only some sub-clusters",
				"The label "+name+" is "+text+". To change that, remove it and add it again.",
				&api.Place{Screen: api.Place_SCREEN_LABELS, SubCluster: holder, Row: name}))
		}
	}
	for _, a := range missing {
		f, add := a.finding("label-drift", "label", api.Place_SCREEN_LABELS, "An application that asks for a missing label is refused there."), new(api.AddLabels)
		for _, name := range a.names {
			add.Labels = append(add.Labels, models[name])
		}
		f.Fix = &api.Change{SubClusters: a.from, Kind: &api.Change_AddLabels{AddLabels: add}}
		findings = append(findings, f)
	}
	return findings
}

func idsWhere(clusters []Cluster, chosen func(i int) bool) (ids []string) {
	for i, c := range clusters {
		if chosen(i) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// queueDrift names only the top of a missing subtree.
func queueDrift(clusters []Cluster) (findings []finding) {
	paths, copies := alignQueues(clusters)
	missing, differing, first := absences{}, []string{}, finding{}
	for _, path := range paths {
		queues := copies[path]
		at := slices.IndexFunc(queues, func(q *api.Queue) bool { return q != nil })
		parents := copies[queues[at].Parent]
		missing.note(path, clusters[at].ID, idsWhere(clusters, func(i int) bool { return queues[i] == nil && parents != nil && parents[i] != nil }))
		if text := settingDrift(clusters, queues); text != "" {
			if differing = append(differing, path); len(differing) == 1 {
				first = driftFinding(info, "queue-settings-drift", path, path+" differs between sub-clusters", path+" has "+text+".",
					&api.Place{Screen: api.Place_SCREEN_QUEUES, SubCluster: clusters[at].ID, Row: path})
			}
		}
	}
	if len(differing) > 1 {
		first.Headline = api.Count(len(differing), "queue") + " differ between sub-clusters"
		first.Detail += " Also different: " + api.Enumerate(differing[1:]) + "."
	}
	if len(differing) > 0 {
		findings = append(findings, first)
	}
	for _, a := range missing {
		findings = append(findings, a.finding("queue-drift", "queue", api.Place_SCREEN_QUEUES,
			"An application that is routed there is refused, or runs under other settings."))
	}
	return findings
}

// alignQueues has each sub-cluster's copy of a queue, or nil. It leaves out those that come and go: the queues of
// reservations, and leaves that are named after a user who has applications.
func alignQueues(clusters []Cluster) (paths []string, copies map[string][]*api.Queue) {
	users := map[string]bool{}
	for _, c := range clusters {
		for _, app := range c.Apps {
			users[app.User] = true
		}
	}
	copies = map[string][]*api.Queue{}
	for i, c := range clusters {
		for _, q := range c.Queues {
			if parents := copies[q.Parent]; q.Leaf && users[q.Name] || parents != nil && parents[i].GetReservable() {
				continue
			}
			if copies[q.Path] == nil {
				paths, copies[q.Path] = append(paths, q.Path), make([]*api.Queue, len(clusters))
			}
			copies[q.Path][i] = q
		}
	}
	return paths, copies
}

// settingDrift compares the settings that do not depend on a sub-cluster's size, where they are known.
func settingDrift(clusters []Cluster, queues []*api.Queue) string {
	values := make([]string, len(queues))
	for _, setting := range []func(*api.Queue) string{policyOf, weightOf, percentOf} {
		for i, q := range queues {
			if values[i] = ""; q != nil {
				values[i] = setting(q)
			}
		}
		if text := variety(clusters, values); text != "" {
			return text
		}
	}
	return ""
}

func policyOf(q *api.Queue) string {
	if q.Policy == "" {
		return ""
	}
	return "policy " + q.Policy
}

func weightOf(q *api.Queue) string {
	if q.Weight == nil {
		return ""
	}
	return "weight " + api.Decimal32(*q.Weight).String()
}

func percentOf(q *api.Queue) string {
	if part := partition(q.Partitions, ""); q.CapacityMode == "percentage" && part.GetMinPercent() > 0 {
		return fmt.Sprintf("%.1f%% of the capacity", part.GetMinPercent())
	}
	return ""
}
