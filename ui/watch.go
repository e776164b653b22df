package ui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/views"
)

// retryDelay is the pause before a backend that has failed is asked again.
const retryDelay = time.Second

// watch is the open stream of one feed.
type watch struct {
	ctx  context.Context
	stop context.CancelFunc
	// sent is the feed's query as it was last handed over.
	sent *api.Query
	// outbox holds only the newest query that has not gone out, so that a stalled stream never holds up Update.
	outbox chan *api.Query
}

// reconcile makes the open streams match the feeds that are on screen, and puts the screen's question.
func (m *Model) reconcile() tea.Cmd {
	feeds := append(m.screen().Feeds(), m.shared.Federation(), m.news.Feed())
	for _, d := range m.dialogs {
		if watcher, ok := d.Layer.(views.Watcher); ok {
			feeds = append(feeds, watcher.Feeds()...)
		}
	}
	var opened []tea.Cmd
	for _, feed := range feeds {
		w := m.watches[feed]
		if w == nil {
			w = &watch{outbox: make(chan *api.Query, 1)}
			w.ctx, w.stop = context.WithCancel(m.ctx)
			m.watches[feed] = w
			opened = append(opened, m.open(feed, w))
		}
		if w.sent != feed.Query() {
			w.sent = feed.Query()
			w.post(w.sent)
		}
	}
	for feed, w := range m.watches {
		if !slices.Contains(feeds, feed) {
			w.stop()
			feed.Close()
			delete(m.watches, feed)
		}
	}
	if inquirer, ok := m.screen().(views.Inquirer); ok {
		opened = append(opened, m.perform(inquirer.Inquire()))
	}
	return tea.Batch(opened...)
}

// reload has everything on screen polled now.
func (m *Model) reload() {
	for _, w := range m.watches {
		w.post(reloading(w.sent))
	}
}

func reloading(query *api.Query) *api.Query {
	query = proto.CloneOf(query)
	query.Reload = true
	return query
}

// post is called only from Update, so there is room once the outbox has been emptied.
func (w *watch) post(query *api.Query) {
	select {
	case superseded := <-w.outbox:
		if superseded.Reload {
			query = reloading(query)
		}
	default:
	}
	w.outbox <- query
}

func (w *watch) send(stream api.Deck_WatchClient) {
	for {
		select {
		case query := <-w.outbox:
			if stream.Send(query) != nil {
				return // the receiving side learns why
			}
		case <-w.ctx.Done():
			return
		}
	}
}

func (m *Model) open(feed *views.Feed, w *watch) tea.Cmd {
	return func() tea.Msg {
		stream, err := m.client.Watch(w.ctx)
		if err != nil {
			return m.broken(feed, w, err)
		}
		go w.send(stream)
		return m.nextPage(feed, w, stream)
	}
}

// nextPage waits for one page. The one after it is asked for only when Update has taken this one.
func (m *Model) nextPage(feed *views.Feed, w *watch, stream api.Deck_WatchClient) reply {
	page, err := stream.Recv()
	if err != nil {
		return m.broken(feed, w, err)
	}
	return func() tea.Cmd {
		if m.watches[feed] != w {
			return nil
		}
		failing := m.shared.Failing()
		feed.Receive(page)
		next := func() tea.Msg { return m.nextPage(feed, w, stream) }
		// A sub-cluster may have come back because of a new Kerberos ticket, which may be somebody else's.
		if m.cutOff || m.shared.Failing() < failing {
			m.cutOff = false
			return tea.Batch(next, m.describe())
		}
		return next
	}
}

// broken tells the feed, and after a pause forgets the watch, so that reconcile opens another.
func (m *Model) broken(feed *views.Feed, w *watch, err error) reply {
	w.stop()
	return func() tea.Cmd {
		if m.watches[feed] != w {
			return nil
		}
		m.cutOff = true
		feed.Fail(cause(err).Error())
		return m.after(retryDelay, func() tea.Cmd {
			if m.watches[feed] == w {
				delete(m.watches, feed)
			}
			return nil
		})
	}
}
