package api

// Check is one step on the way to a cluster, as doctor found it.
type Check struct {
	// SubCluster is empty for a step that comes before any is known. Peer is one of its ResourceManagers, if it is real.
	SubCluster, Peer string
	Name             string
	OK               bool
	Detail           string
	// Fix is set when the step failed.
	Fix string
}

// The names of the rows that are no steps.
const (
	// CheckMembership is the one row of a sub-cluster that was not checked, because it is not active.
	CheckMembership = "membership"
	// CheckNote points out a line of the site files that does not do what it seems to.
	CheckNote = "note"
)

// CheckTable lists doctor's rows.
func CheckTable() *Table[*Check] {
	return &Table[*Check]{
		Noun: "check",
		Columns: []Column[*Check]{
			{"sub_cluster", TypeText, ShownAlways, func(c *Check) Value { return Text(c.SubCluster) }},
			{"peer", TypeText, ShownWide, func(c *Check) Value { return Text(c.Peer) }},
			{"check", TypeText, ShownAlways, func(c *Check) Value { return Text(c.Name) }},
			{"ok", TypeBool, ShownAlways, func(c *Check) Value { return Bool(c.OK) }},
			{"detail", TypeText, ShownAlways, func(c *Check) Value { return Text(c.Detail) }},
			{"fix", TypeText, ShownWide, func(c *Check) Value { return Text(c.Fix) }},
		},
	}
}
