package cli

import (
	"github.com/spf13/cobra"

	"yarndeck/backend/api"
	"yarndeck/ui/cli/output"
)

func nodesCommand(inv *invocation) *cobra.Command {
	return listCommand(inv, &cobra.Command{
		Use:   "nodes",
		Short: "List the nodes, in every state",
		Example: `yarndeck --demo nodes --filter state!=running
yarndeck --demo nodes -s east --filter 'label=gpu used>16g' --sort -used`,
	}, listing[*api.Node]{
		kind:  api.Kind_KIND_NODES,
		table: api.NodeTable(),
		layout: output.Layout[*api.Node]{
			Cut:   []string{"health_report"},
			Spare: []string{"containers", output.Vcores, "health_report", "total", "used"},
			Restyle: toneByWord[*api.Node]("state", map[string]output.Tone{
				api.NodeRunning: output.Good, api.NodeDecommissioning: output.Warning, api.NodeUnhealthy: output.Bad, api.NodeLost: output.Bad,
			}),
		},
	})
}
