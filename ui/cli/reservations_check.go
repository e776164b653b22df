package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"yarndeck/backend/api"
	"yarndeck/backend/reservation"
	"yarndeck/ui/cli/output"
)

func checkReservationCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Predict whether a reservation would be admitted",
		Long:  "It books nothing, lists every reason for a refusal, and exits 0 only if it predicts admission.",
		Example: `yarndeck --demo reservations check -s east --queue root.sla \
    --arrival +1h --deadline +3h --stage containers=10,memory=2g,duration=30m
yarndeck --rm rm1 reservations check -f request.json -o json`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := declareReservationFlags(inv, cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request, err := flags.request(cmd.Context())
		switch {
		case err != nil:
			return err
		case request.Queue == "":
			return usagef("reservations check needs --queue")
		case len(inv.flags.subClusters) > 1:
			return usagef("a reservation is on one sub-cluster: give -s once")
		}
		request.SubCluster = cmp.Or(inv.flags.subClusters...)
		return inv.withBackend(cmd.Context(), func(client api.DeckClient) error {
			check, err := client.CheckReservation(cmd.Context(), request)
			if err != nil {
				return err
			}
			return inv.printCheck(request, check)
		})
	}
	return takes(cmd, "sub-cluster", "output", "wide")
}

func (inv *invocation) printCheck(request *api.ReservationRequest, check *api.ReservationCheck) error {
	report := checkReport(request, check)
	if inv.flags.format == formatTable {
		newReportText(inv.out, inv.screen(), inv.flags.wide).check(report, check)
	} else if err := inv.printReport(report, checkFields(check)...); err != nil {
		return err
	}
	if !check.Admitted {
		return exitFailed
	}
	return nil
}

// checkReport puts a prediction in the form of a change's preview.
func checkReport(request *api.ReservationRequest, check *api.ReservationCheck) *api.Report {
	result, verb := api.Result_RESULT_PLANNED, "admit"
	if !check.Admitted {
		result, verb = api.Result_RESULT_REFUSED, "refuse"
	}
	window := windowText(request.Definition.ArrivalMs, request.Definition.DeadlineMs)
	outcome := &api.Outcome{SubCluster: check.SubCluster, Result: result, Message: check.Queue + " would " + verb + " it " + window}
	words := append([]string{"reservations", "check"}, reservation.Flags(request.Queue, request.Definition)...)
	if check.SubCluster != "" {
		words = append(words, "-s", check.SubCluster)
	}
	return &api.Report{Command: api.ShellWords(words...), Violations: check.Violations, Warnings: check.Warnings, Outcomes: []*api.Outcome{outcome}}
}

func checkFields(check *api.ReservationCheck) []api.Value {
	return []api.Value{
		api.Text(check.Queue).As("queue"),
		api.Bool(check.Admitted).As("admitted"),
		api.List(check.Allocations, func(a *api.Allocation) api.Value {
			return api.Record(api.Time(a.StartMs).As("start"), api.Time(a.EndMs).As("end"), api.Amount(a.Resource).As("resource"))
		}).As("allocations"),
		ifGiven(check.EarliestFit, func(w *api.TimeWindow) api.Value {
			return api.Record(api.Time(w.ArrivalMs).As("arrival"), api.Time(w.DeadlineMs).As("deadline"))
		}).As("earliest_fit"),
		ifGiven(check.LargestFit, func(d *api.ReservationDefinition) api.Value {
			return api.Record(api.List(d.Stages, stageValue).As("stages"))
		}).As("largest_fit"),
		ifGiven(check.Shortfall, func(s *api.Shortfall) api.Value {
			return api.Record(
				ifGiven(s.Stage, api.Integer).As("stage"), api.Text(s.Resource).As("resource"), api.Time(s.TimeMs).As("time"),
				api.Integer(s.Needed).As("needed"), api.Integer(s.Free).As("free"),
			)
		}).As("shortfall"),
	}
}

func stageValue(stage *api.Stage) api.Value {
	return api.Record(
		api.Integer(stage.Containers).As("containers"), api.Amount(stage.Capability).As("capability"),
		api.Integer(stage.Concurrency).As("concurrency"), api.Integer(stage.DurationMs).As("duration_ms"),
	)
}

func (t *reportText) check(report *api.Report, check *api.ReservationCheck) {
	t.outcome(report.Outcomes[0], 0)
	t.objections(report)
	if fit := check.EarliestFit; fit != nil && !check.Admitted {
		t.line("earliest fit: ", windowText(fit.ArrivalMs, fit.DeadlineMs))
	}
	for _, stage := range check.LargestFit.GetStages() {
		t.line("largest fit: ", "--stage "+reservation.FormatStage(stage))
	}
	type allocation = *api.Allocation
	section(t, "Where it would be placed (computed):", check.Allocations, output.Layout[allocation]{},
		column("start", api.TypeTime, func(a allocation) api.Value { return api.Time(a.StartMs) }),
		column("end", api.TypeTime, func(a allocation) api.Value { return api.Time(a.EndMs) }),
		column("memory", api.TypeResource, func(a allocation) api.Value { return api.Amount(a.Resource) }),
	)
}

func windowText(arrivalMs, deadlineMs int64) string {
	return fmt.Sprintf("between %s and %s", api.Time(arrivalMs), api.Time(deadlineMs))
}
