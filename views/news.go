package views

import (
	"slices"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// newsRows is how many of the latest audit entries are watched, so that one's own does not hide another's just before it.
const newsRows = 4

// News follows the audit trail, to tell of the changes that other viewers and processes make.
type News struct {
	feed Feed
	// seen is the newest entry that has been considered, once started is set.
	seen    uint64
	started bool
	own     []uint64
}

// Feed is to be watched for as long as the dashboard is open.
func (n *News) Feed() *Feed {
	if n.feed.query == nil {
		n.feed.ask(&api.Query{Kind: api.Kind_KIND_AUDIT, Scope: &api.Scope{Recent: true}, Window: &api.Window{Rows: newsRows}})
	}
	return &n.feed
}

// Own notes an entry that this dashboard made.
func (n *News) Own(id uint64) {
	if !slices.Contains(n.own, id) {
		n.own = append(n.own, id)
	}
}

// Latest tells, once, of the newest change by somebody else since the dashboard opened; otherwise it is nil. It must not be
// called while a change of one's own has yet to be given to Own.
func (n *News) Latest() widget.Line {
	if n.feed.page == nil {
		return nil
	}
	var line widget.Line
	for _, entry := range slices.Backward(n.feed.page.Reports) {
		if n.started && entry.Id > n.seen && !slices.Contains(n.own, entry.Id) {
			line = widget.Styled(theme.Mark|theme.Bold, "◆ "+entry.Actor).Add(theme.Muted, " ran ").Add(theme.Plain, entry.Command)
		}
		n.seen = max(n.seen, entry.Id)
	}
	n.started = true
	return line
}
