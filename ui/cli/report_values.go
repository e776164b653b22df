package cli

import (
	"yarndeck/backend/api"
	"yarndeck/ui/cli/output"
)

// printReport writes a change's result as JSON or CSV, with any further fields. The reasons for a failure also go to
// standard error, for whoever reads the log while a program reads the result.
func (inv *invocation) printReport(report *api.Report, further ...api.Value) error {
	if inv.flags.format == formatCSV {
		columns := outcomeColumns(report)
		for _, field := range further {
			columns = append(columns, constantColumn[*api.Outcome](field))
		}
		printRows(inv, columns, report.Outcomes)
	} else if err := output.Document(inv.out, api.Record(append(reportFields(report), further...)...)); err != nil {
		return err
	}
	for _, violation := range report.Violations {
		inv.complain(violation.Message)
	}
	for _, outcome := range report.Outcomes {
		if outcome.Result.Failed() && (outcome.Result != api.Result_RESULT_REFUSED || len(report.Violations) == 0) {
			inv.complain(outcome.SubCluster + ": " + api.Word(outcome.Result) + ": " + outcome.Message)
		}
	}
	return nil
}

// reportFields are the fields of a change's JSON document.
func reportFields(report *api.Report) []api.Value {
	return []api.Value{
		ifGiven(report.Id, api.Integer).As("id"),
		api.TextIfGiven(report.Command).As("command"),
		api.List(report.Violations, api.ViolationValue).As("violations"),
		api.List(report.Warnings, api.Text).As("warnings"),
		api.List(report.Outcomes, outcomeValue).As("outcomes"),
	}
}

// outcomeColumns are the columns of a change's CSV. Each row repeats what belongs to the change as a whole.
func outcomeColumns(report *api.Report) []api.Column[*api.Outcome] {
	return []api.Column[*api.Outcome]{
		constantColumn[*api.Outcome](ifGiven(report.Id, api.Integer).As("id")),
		column("sub_cluster", api.TypeText, func(o *api.Outcome) api.Value { return api.Text(o.SubCluster) }),
		column("result", api.TypeText, func(o *api.Outcome) api.Value { return api.WordOf(o.Result) }),
		column("verified", api.TypeBool, func(o *api.Outcome) api.Value { return api.Optional(o.Verified, api.Bool) }),
		column("message", api.TypeText, func(o *api.Outcome) api.Value { return api.Text(o.Message) }),
		column("details", api.TypeList, func(o *api.Outcome) api.Value { return api.List(o.Details, api.Text) }),
		constantColumn[*api.Outcome](api.List(report.Violations, api.ViolationValue).As("violations")),
		constantColumn[*api.Outcome](api.List(report.Warnings, api.Text).As("warnings")),
	}
}

func outcomeValue(outcome *api.Outcome) api.Value {
	return api.Record(append(api.OutcomeValue(outcome).Items, ifGiven(outcome.LabelImpact, impactValue).As("label_impact"))...)
}

// ifGiven is unknown for an absent message, or a number that is 0 for none.
func ifGiven[M comparable](message M, value func(M) api.Value) api.Value {
	var absent M
	if message == absent {
		return api.Value{}
	}
	return value(message)
}

func impactValue(impact *api.LabelImpact) api.Value {
	return api.Record(
		api.List(impact.Partitions, func(p *api.PartitionShift) api.Value {
			return api.Record(
				api.Text(p.Label).As("label"), api.Amount(p.Before).As("before"), api.Amount(p.After).As("after"),
				api.Integer(p.NodesBefore).As("nodes_before"), api.Integer(p.NodesAfter).As("nodes_after"),
			)
		}).As("partitions"),
		api.List(impact.Queues, func(q *api.QueueShift) api.Value {
			return api.Record(
				api.Text(q.Path).As("path"), api.Text(q.Label).As("label"),
				api.Amount(q.Before).As("before"), api.Amount(q.After).As("after"), api.Amount(q.Used).As("used"),
			)
		}).As("queues"),
		api.List(impact.Apps, func(a *api.App) api.Value {
			return api.Record(
				api.Text(a.Id).As("id"), api.Text(a.Name).As("name"), api.Text(a.User).As("user"),
				api.Text(a.Queue).As("queue"), api.Amount(a.Allocated).As("allocated"),
			)
		}).As("apps"),
	)
}
