package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"yarndeck/backend/api"
)

func retryCommand(inv *invocation) *cobra.Command {
	return followUpCommand(inv, &cobra.Command{
		Use:     "retry [ID]",
		Short:   "Make a change again where it failed",
		Long:    "The default is your latest on this target.",
		Example: "yarndeck --demo retry 12 --dry-run",
	}, func(entry *api.FollowUp) *api.Change { return &api.Change{Kind: &api.Change_Retry{Retry: entry}} })
}

func undoCommand(inv *invocation) *cobra.Command {
	return followUpCommand(inv, &cobra.Command{
		Use:   "undo [ID]",
		Short: "Reverse a change where it was applied, unless the value has changed since",
		Long: "The default is your latest on this target that can be undone, which may itself be an undo. " +
			"The preview names it, and your later ones that were passed over.",
		Example: "yarndeck --demo undo\nyarndeck --demo undo 12 --yes",
	}, func(entry *api.FollowUp) *api.Change { return &api.Change{Kind: &api.Change_Undo{Undo: entry}} })
}

func followUpCommand(inv *invocation, cmd *cobra.Command, change func(*api.FollowUp) *api.Change) *cobra.Command {
	cmd.Long = "ID is an entry that audit lists; --yes needs one. " + cmd.Long
	cmd.Args = arguments(0, 1, "")
	return changeCommand(inv, cmd, func(_ context.Context, args []string) (*api.Change, error) {
		if len(args) == 0 {
			if inv.flags.yes && !inv.flags.dryRun {
				return nil, usagef("%s --yes needs the id of an entry that audit lists", cmd.Name())
			}
			return change(&api.FollowUp{}), nil
		}
		id, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil || id == 0 {
			return nil, usagef("%q is not the id of an audit entry, which is a number from 1", args[0])
		}
		return change(&api.FollowUp{Id: id}), nil
	})
}
