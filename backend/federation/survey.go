package federation

import (
	"context"
	"slices"
	"sync"
	"time"

	"yarndeck/backend/api"
)

// Need is one kind of read.
type Need uint8

// The kinds of read. Each fills the Survey field of its name.
const (
	NeedStatus Need = iota
	NeedQueues
	NeedNodes
	NeedLabels
	NeedApps
	// NeedAllApps fills Apps with the finished ones too.
	NeedAllApps
	NeedPlans
	needCount
)

// Survey is what is known of one sub-cluster. Its messages and slices are shared, and must not be changed.
type Survey struct {
	Member *Member
	ID     string

	// Status is there whenever it was asked for, even from a sub-cluster that has never answered.
	Status *api.Status
	Queues []*api.Queue
	// Nodes and Apps are in the natural order of their ids.
	Nodes  []*api.Node
	Labels *api.LabelBook
	Apps   []*api.App
	Plans  []*api.ReservationPlan

	// AsOf dates the oldest part. It is zero while any part has never been read.
	AsOf time.Time
	// Err is why the latest read of some part failed.
	Err error
	// Revision differs between two surveys of the same member and needs whenever their rows may.
	Revision uint64
}

// Source tells a front end how far to trust the survey's rows.
func (s *Survey) Source() *api.Source {
	source := &api.Source{SubCluster: s.ID, AsOfMs: epochMs(s.AsOf)}
	if s.Err != nil {
		source.Error = api.CleanText(s.Err.Error())
	}
	return source
}

func epochMs(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMilli()
}

// part puts one feed's data into a survey.
type part func(*Survey)

func (m *Member) openFeeds(finishQueues func([]*api.Queue)) {
	cluster := m.SubCluster
	apps := func(which AppSet) *feed[part] {
		read := func(ctx context.Context) ([]*api.App, error) { return cluster.Apps(ctx, which) }
		return partFeed(m, 3*time.Second, read, func(apps []*api.App, id string) part {
			stampAndSort(apps, func(app *api.App) string { app.SubCluster = id; return app.Id })
			return func(s *Survey) { s.Apps = apps }
		})
	}
	m.feeds = [needCount]*feed[part]{
		NeedStatus: partFeed(m, 2*time.Second, cluster.Status, func(status *api.Status, _ string) part {
			return func(s *Survey) { s.Status = status }
		}),
		NeedQueues: partFeed(m, 2*time.Second, cluster.Queues, func(queues []*api.Queue, id string) part {
			for _, queue := range queues {
				queue.SubCluster = id
			}
			finishQueues(queues)
			return func(s *Survey) { s.Queues = queues }
		}),
		NeedNodes: partFeed(m, 3*time.Second, cluster.Nodes, func(nodes []*api.Node, id string) part {
			stampAndSort(nodes, func(node *api.Node) string { node.SubCluster = id; return node.Id })
			return func(s *Survey) { s.Nodes = nodes }
		}),
		NeedLabels: partFeed(m, 3*time.Second, cluster.Labels, func(book *api.LabelBook, _ string) part {
			return func(s *Survey) { s.Labels = book }
		}),
		NeedApps:    apps(UnfinishedApps),
		NeedAllApps: apps(AllApps),
		NeedPlans: partFeed(m, 5*time.Second, cluster.Plans, func(plans []*api.ReservationPlan, id string) part {
			stampAndSort(plans, func(plan *api.ReservationPlan) string {
				plan.SubCluster = id
				stampAndSort(plan.Reservations, func(r *api.Reservation) string { r.SubCluster = id; return r.Id })
				return plan.Queue
			})
			return func(s *Survey) { s.Plans = plans }
		}),
	}
	// The status poll is what notices a silent ResourceManager, so it backs off less than the others.
	m.feeds[NeedStatus].pace.longest = 10 * time.Second
	m.feeds[NeedStatus].published = m.notePoll
}

func partFeed[T any](m *Member, every time.Duration, read func(context.Context) (T, error), finish func(T, string) part) *feed[part] {
	return newFeed(pace{shortest: every, longest: time.Minute}, func(ctx context.Context) (part, error) {
		data, err := Read(ctx, m, read)
		if err != nil {
			return nil, err
		}
		return finish(data, m.ID()), nil
	})
}

// stampAndSort orders rows by the key that stamp returns. Stamp is called once for each row.
func stampAndSort[R api.Row](rows []R, stamp func(R) string) {
	type keyed struct {
		key string
		row R
	}
	pairs := make([]keyed, len(rows))
	for i, row := range rows {
		pairs[i] = keyed{stamp(row), row}
	}
	slices.SortFunc(pairs, func(a, b keyed) int { return api.CompareNatural(a.key, b.key) })
	for i, pair := range pairs {
		rows[i] = pair.row
	}
}

// Latest returns what has been read so far, without waiting.
func (m *Member) Latest(needs ...Need) *Survey {
	snapshots := make([]*snapshot[part], len(needs))
	for i, need := range needs {
		snapshots[i] = m.feeds[need].latest.Load()
	}
	return m.assemble(needs, snapshots)
}

// Fresh reads all that is needed at once, within one timeout.
func (m *Member) Fresh(ctx context.Context, needs ...Need) *Survey {
	return m.assemble(needs, FanOut(needs, func(need Need) *snapshot[part] { return m.feeds[need].fresh(ctx) }))
}

func (m *Member) assemble(needs []Need, snapshots []*snapshot[part]) *Survey {
	survey := &Survey{Member: m, ID: m.ID()}
	for i, snapshot := range snapshots {
		if snapshot.data != nil {
			snapshot.data(survey)
		}
		if i == 0 || snapshot.asOf.Before(survey.AsOf) {
			survey.AsOf = snapshot.asOf
		}
		if survey.Err == nil {
			survey.Err = snapshot.err
		}
		survey.Revision += snapshot.revision
		if needs[i] == NeedStatus {
			survey.Status = m.describe(survey.Status, snapshot)
			survey.Revision += snapshot.serial*uint64(len(api.Health_name)) + uint64(survey.Status.Health)
		}
	}
	return survey
}

// Watch keeps the needs polled, and signals wake after each read, until stop is called. Wake needs room for one signal.
func (m *Member) Watch(wake chan<- struct{}, needs ...Need) (stop func()) {
	stops := make([]func(), len(needs))
	for i, need := range needs {
		stops[i] = m.feeds[need].watch(wake)
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// Reload brings every poll forward to now.
func (m *Member) Reload() {
	for _, feed := range m.feeds {
		feed.poke()
	}
}

// FanOut runs work on every item at once and returns the results in the items' order.
func FanOut[In, Out any](items []In, work func(In) Out) []Out {
	results := make([]Out, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { results[i] = work(item) })
	}
	running.Wait()
	return results
}
