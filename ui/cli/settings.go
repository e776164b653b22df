package cli

import (
	"context"

	"github.com/spf13/cobra"

	"yarndeck/backend/api"
	"yarndeck/ui/cli/output"
)

// settings is empty where there is no file to read.
func (inv *invocation) settings() (api.Settings, error) {
	if inv.env.Settings == nil {
		return api.Settings{}, nil
	}
	return inv.env.Settings()
}

// ascii leaves a mistake in the settings file for noteSurprises to report.
func (inv *invocation) ascii() bool {
	settings, _ := inv.settings()
	return inv.flags.ascii || settings.ASCII
}

// noteSurprises tells a command that the settings file is being done without, or that only the environment names its cluster.
func (inv *invocation) noteSurprises(ctx context.Context, client api.DeckClient, target api.Target) error {
	settings, err := inv.settings()
	if err != nil {
		inv.note("Going on without the settings: " + err.Error())
	}
	if inv.env.Settings == nil || target.Live || len(target.Kinds()) > 0 || settings.Current != "" {
		return nil
	}
	session, err := client.Describe(ctx, &api.DescribeRequest{})
	if err == nil {
		inv.note("Using " + session.Target + ", read-only until it is named: " + session.TargetFlags)
	}
	return err
}

func (inv *invocation) contextNames() (names []string) {
	settings, _ := inv.settings()
	for _, context := range settings.Contexts {
		names = append(names, context.Name)
	}
	return names
}

func contextTable(current string) *api.Table[api.NamedContext] {
	return &api.Table[api.NamedContext]{Noun: "context", Columns: []api.Column[api.NamedContext]{
		column("name", api.TypeText, func(c api.NamedContext) api.Value { return api.Text(c.Name) }),
		column("current", api.TypeBool, func(c api.NamedContext) api.Value { return api.Bool(c.Name == current) }),
		column("read_only", api.TypeBool, func(c api.NamedContext) api.Value { return api.Bool(c.ReadOnly) }),
		column("colour", api.TypeText, func(c api.NamedContext) api.Value { return api.Text(c.Colour) }),
		column("target", api.TypeText, func(c api.NamedContext) api.Value { return api.Text(c.Target) }),
	}}
}

func contextsCommand(inv *invocation) *cobra.Command {
	return localListing(&cobra.Command{
		Use:   "contexts",
		Short: "List the targets that the settings file names",
		Long:  "The file is $XDG_CONFIG_HOME/yarndeck/config.yaml. Its current context is used when no flag names a target.",
		Example: `yarndeck contexts
yarndeck --context prod status`,
		RunE: func(*cobra.Command, []string) error {
			settings, err := inv.settings()
			if err != nil {
				return err
			}
			return printTable(inv, contextTable(settings.Current), output.Layout[api.NamedContext]{Cut: []string{"target"}}, settings.Contexts)
		},
	}, contextTable(""))
}

// localListing completes a command whose rows do not come from the backend's List.
func localListing[R api.Row](cmd *cobra.Command, table *api.Table[R], flags ...string) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = noArguments, cobra.NoFileCompletions
	for _, column := range table.Columns {
		annotate(cmd, annotationColumns, column.Name)
	}
	return takes(cmd, append(flags, "output", "filter", "sort", "wide")...)
}
