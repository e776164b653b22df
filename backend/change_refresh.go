package backend

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"yarndeck/backend/allocfile"
	"yarndeck/backend/api"
	"yarndeck/backend/federation"
)

// nodeEventDelay is how long a ResourceManager is given to act on a node refresh, which it does after it has answered.
const nodeEventDelay = 300 * time.Millisecond

type refresh struct{ *api.Refresh }

func newRefresh(asked *api.Refresh) (changeKind, error) {
	return refresh{asked}, asked.Check()
}

func (r refresh) arguments() []string {
	words := []string{"refresh", api.Word(r.Kind)}
	if r.GracefulSeconds != nil {
		words = append(words, "--graceful", (time.Duration(*r.GracefulSeconds) * time.Second).String())
	}
	if r.Immediate {
		words = append(words, "--immediate")
	}
	if r.ExpectName != "" {
		words = append(words, "--expect", r.ExpectName)
	}
	return words
}

// traits reads what the read-back will compare, or else the status: a sub-cluster that cannot answer a read is sent
// nothing, and so is reported as unreachable instead of unknown.
func (r refresh) traits() traits {
	need := federation.NeedStatus
	switch r.Kind {
	case api.RefreshKind_REFRESH_KIND_QUEUES:
		need = federation.NeedQueues
	case api.RefreshKind_REFRESH_KIND_NODES, api.RefreshKind_REFRESH_KIND_NODE_RESOURCES:
		need = federation.NeedNodes
	default:
	}
	return traits{
		needs: []federation.Need{need}, partial: true, mustName: r.Kind == api.RefreshKind_REFRESH_KIND_NODES,
		independent: r.ExpectName == "", // a fault in the expected file stops the refresh everywhere
	}
}

func (r refresh) plan(ctx context.Context, surveys []*federation.Survey) ([]*step, objections) {
	return federation.FanOut(surveys, func(before *federation.Survey) *step { return r.planOne(ctx, before) }), objections{}
}

func (r refresh) planOne(ctx context.Context, before *federation.Survey) *step {
	member := before.Member
	s := newStep(member, api.Result_RESULT_PLANNED, "rereads "+r.subject())
	s.sends = append(s.sends, func(ctx context.Context) error { return member.SubCluster.Refresh(ctx, r.Refresh) })
	s.readBack = func(context.Context) (finding, error) { return finding{message: "reread " + r.subject()}, nil }
	switch r.traits().needs[0] {
	case federation.NeedQueues:
		s.warnings = reservationWarnings(ctx, before)
		s.readBack = func(ctx context.Context) (finding, error) { return readBackQueues(ctx, before, nil) }
		if r.ExpectName != "" {
			r.expect(s, before)
		}
	case federation.NeedNodes:
		s.readBack = func(ctx context.Context) (finding, error) { return readBackNodes(ctx, before) }
		if r.Kind == api.RefreshKind_REFRESH_KIND_NODES {
			s.outcome.Message += ", and decommissions the hosts that they rule out"
		}
	default:
	}
	if r.Immediate {
		s.warnings = []string{"hosts in its exclude file are decommissioned at once, and their containers are killed"}
	}
	return s
}

// expect makes a step's read-back hold the tree to the expected file. A file that Hadoop would throw away is not worth a
// refresh; whether it would depends on the sub-cluster's resource types.
func (r refresh) expect(s *step, before *federation.Survey) {
	if !runsFair(before) {
		s.warnings = append(s.warnings, "it does not run the Fair Scheduler, so it is not compared with the expected file")
		return
	}
	file, err := siteOf(before).Parse(r.Expect)
	if err != nil {
		s.refuse("allocations", "Hadoop would reject the expected file: %v", err)
		return
	}
	s.readBack = func(ctx context.Context) (finding, error) { return readBackQueues(ctx, before, file) }
}

func (r refresh) subject() string {
	return map[api.RefreshKind]string{
		api.RefreshKind_REFRESH_KIND_QUEUES:           "its queue settings",
		api.RefreshKind_REFRESH_KIND_NODES:            "its include and exclude files",
		api.RefreshKind_REFRESH_KIND_NODE_RESOURCES:   "its node resource settings",
		api.RefreshKind_REFRESH_KIND_ADMIN_ACLS:       "its list of administrators",
		api.RefreshKind_REFRESH_KIND_SERVICE_ACLS:     "its service authorization policy",
		api.RefreshKind_REFRESH_KIND_USER_GROUPS:      "its mapping of users to groups",
		api.RefreshKind_REFRESH_KIND_SUPERUSER_GROUPS: "its proxy user settings",
		api.RefreshKind_REFRESH_KIND_MAX_PRIORITY:     "its highest application priority",
	}[r.Kind]
}

// reservationWarnings tells of a fault in the Capacity Scheduler since Hadoop 3.3: after a queue refresh its plan follower
// stops, and only its log says so.
func reservationWarnings(ctx context.Context, before *federation.Survey) []string {
	const harm = "since Hadoop 3.3, a reservation that starts after a queue refresh gets no capacity until the ResourceManager restarts"
	if !slices.ContainsFunc(before.Queues, func(q *api.Queue) bool { return q.Reservable && q.Scheduler == api.Scheduler_SCHEDULER_CAPACITY }) {
		return nil
	}
	survey := before.Member.Fresh(ctx, federation.NeedPlans)
	if survey.Err != nil {
		return []string{"its reservations could not be read; " + harm}
	}
	var warnings []string
	for _, plan := range survey.Plans {
		if booked := len(plan.Reservations); booked > 0 {
			warnings = append(warnings, fmt.Sprintf("%s has %s; %s", plan.Queue, api.Count(booked, "reservation"), harm))
		}
	}
	return warnings
}

func readBackQueues(ctx context.Context, before *federation.Survey, expected *allocfile.File) (finding, error) {
	after := before.Member.Fresh(ctx, federation.NeedQueues)
	if after.Err != nil {
		return finding{}, after.Err
	}
	changes := queueDifferences(before.Queues, after.Queues)
	found := finding{message: "nothing changed in the queue tree"}
	if len(changes) > 0 {
		found = changed(changes, "queue")
	}
	if expected == nil {
		if len(changes) == 0 && runsFair(after) {
			found.details = []string{"Hadoop's Fair Scheduler also reports success for a file that it throws away; --expect FILE tells which"}
		}
		return found, nil
	}
	mismatches, complete := allocfile.Compare(expected, after.Queues)
	switch {
	case len(mismatches) > 0:
		lines := make([]string, len(mismatches))
		for i, mismatch := range mismatches {
			lines[i] = api.CleanText(mismatch.String())
		}
		found = summary(lines, "")
		found.verified, found.message = new(false), "the tree differs from the file: "+found.message
	case complete:
		found.verified, found.message = new(true), "agrees with the file; "+found.message
	default:
		found.verified, found.message = nil, "tells too little to be compared with the file; "+found.message
	}
	return found, nil
}

func queueDifferences(before, after []*api.Queue) []string {
	return differences(api.QueueTable(), configured(before), configured(after), (*api.Queue).GetPath,
		"leaf", "policy", "weight", "min", "max", "max_apps", "steady_share", "reservable", "state", "capacity_mode", "labels")
}

// configured leaves out the queues of running reservations, which come and go and change by themselves.
func configured(queues []*api.Queue) []*api.Queue {
	reservable := map[string]bool{}
	return keep(queues, func(queue *api.Queue) bool {
		reservable[queue.Path] = queue.Reservable
		return !reservable[queue.Parent]
	})
}

func readBackNodes(ctx context.Context, before *federation.Survey) (finding, error) {
	time.Sleep(nodeEventDelay)
	after := before.Member.Fresh(ctx, federation.NeedNodes)
	if after.Err != nil {
		return finding{}, after.Err
	}
	if changes := differences(api.NodeTable(), before.Nodes, after.Nodes, (*api.Node).GetId, "state", "total"); len(changes) > 0 {
		return changed(changes, "node"), nil
	}
	return finding{message: "no node changed"}, nil
}

func changed(changes []string, noun string) finding {
	found := summary(changes, api.Count(len(changes), noun)+" changed: ")
	found.verified = new(true)
	return found
}

// summary is the one line of the form "NAME: what", or for several a lead and their names, with the lines as details.
func summary(lines []string, lead string) finding {
	if len(lines) == 1 {
		return finding{message: lines[0]}
	}
	names := make([]string, len(lines))
	for i, line := range lines {
		names[i], _, _ = strings.Cut(line, ": ")
	}
	return finding{message: lead + api.Enumerate(slices.Compact(names)), details: lines}
}
