package views

import (
	"slices"

	"yarndeck/backend/api"
)

// Catalogue lists the actions of every screen and dialog in each of its states, one list for each set that is offered
// together. It is for their names and keys: they are not to be run.
func Catalogue() (screens, dialogs [][]Action) {
	shared := &Shared{}
	var all []Screen
	for _, tab := range slices.Concat(Tabs(), Annexes()) {
		all = append(all, tab.New(shared))
	}
	for focus := queuePane; focus < overviewPanes; focus++ {
		panes := newOverview(shared)
		panes.focus = focus
		all = append(all, panes)
	}
	booking, policies, marked := newReservations(shared), newRouting(shared), nodesOf(shared, "", nil)
	booking.candidate = &candidate{screen: booking, plan: &api.ReservationPlan{}, definition: &api.ReservationDefinition{}}
	policies.edit(anyQueue)
	marked.marks.toggle("", nil)
	for _, screen := range append(all, newWhatIf(shared, &api.Queue{}), booking, policies, marked) {
		screen.SetFilter("any")
		screens = append(screens, screen.Actions())
	}
	for _, dialog := range []Layer{
		&filterPrompt{}, &form{}, NewSheet("", nil), newLabelPicker(shared, nil, nil),
		&Preview{shared: shared}, &Preview{shared: shared, stage: finished},
	} {
		dialogs = append(dialogs, dialog.Actions())
	}
	return screens, dialogs
}
