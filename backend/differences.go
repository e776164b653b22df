package backend

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"yarndeck/backend/api"
)

// differences returns a line, "NAME: what", for each row that came, went, or changed in one of the named columns. A value that is unknown
// on either side is no difference. The rows that changed in the earliest of the columns come first.
func differences[R api.Row](table *api.Table[R], before, after []R, name func(R) string, columnNames ...string) []string {
	var columns []api.Column[R]
	for _, columnName := range columnNames {
		at := slices.IndexFunc(table.Columns, func(c api.Column[R]) bool { return c.Name == columnName })
		columns = append(columns, table.Columns[at])
	}
	old := make(map[string]R, len(before))
	for _, row := range before {
		old[name(row)] = row
	}
	// byColumn[0] has the rows that came or went.
	byColumn := make([][]string, len(columns)+1)
	for _, row := range after {
		was, existed := old[name(row)]
		delete(old, name(row))
		if !existed {
			byColumn[0] = append(byColumn[0], name(row)+": new")
		} else if first, changes := changedCells(columns, was, row); len(changes) > 0 {
			byColumn[first+1] = append(byColumn[first+1], name(row)+": "+strings.Join(changes, "; "))
		}
	}
	for _, row := range before {
		if _, gone := old[name(row)]; gone {
			byColumn[0] = append(byColumn[0], name(row)+": gone")
		}
	}
	return slices.Concat(byColumn...)
}

func changedCells[R api.Row](columns []api.Column[R], before, after R) (first int, changes []string) {
	for i, column := range columns {
		was, is := column.Get(before), column.Get(after)
		same := was.Resource.Equal(is.Resource)
		if column.Type != api.TypeResource {
			same = reflect.DeepEqual(was, is)
		}
		if same || !was.Known() || !is.Known() {
			continue
		}
		if len(changes) == 0 {
			first = i
		}
		changes = append(changes, fmt.Sprintf("%s from %s to %s", strings.ReplaceAll(column.Name, "_", " "), was, is))
	}
	return first, changes
}
