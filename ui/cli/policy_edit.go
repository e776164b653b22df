package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"yarndeck/backend/api"
	"yarndeck/backend/routing"
)

// policyFlags describe an edit of one queue's policy.
type policyFlags struct{ routerWeights, amrmWeights, alpha, manager string }

func declarePolicyFlags(inv *invocation, cmd *cobra.Command) *policyFlags {
	f, flags := &policyFlags{}, cmd.Flags()
	flags.StringVar(&f.routerWeights, "router-weights", "", "the `WEIGHTS` that choose an application's home, such as east:70,west:30; they are scaled to add up to 1")
	flags.StringVar(&f.amrmWeights, "amrm-weights", "", "the `WEIGHTS` that spread its containers; a new policy takes the router weights")
	flags.StringVar(&f.alpha, "alpha", "", "how far free room outweighs the AMRM weights: a `NUMBER` from 0 to 1")
	flags.StringVar(&f.manager, "manager", "", "the policy manager's `NAME`: "+strings.Join(routing.SavableManagers(), ", "))
	inv.offer(cmd, "manager", routing.SavableManagers)
	return f
}

// edit is nil when no flag is given. Whether its numbers make sense is for the backend to say.
func (f *policyFlags) edit(queue string) (edit *api.Policy, err error) {
	if *f == (policyFlags{}) {
		return nil, nil
	}
	edit = &api.Policy{Queue: queue, Manager: f.manager}
	if edit.RouterWeights, err = parseWeights("--router-weights", f.routerWeights); err != nil {
		return nil, err
	}
	if edit.AmrmWeights, err = parseWeights("--amrm-weights", f.amrmWeights); err != nil {
		return nil, err
	}
	if f.alpha != "" {
		alpha, err := strconv.ParseFloat(strings.TrimSpace(f.alpha), 32)
		if errors.Is(err, strconv.ErrSyntax) {
			return nil, usagef("--alpha: %q is not a number such as 0.5", f.alpha)
		}
		edit.HeadroomAlpha = new(float32(alpha))
	}
	return edit, nil
}

func parseWeights(flag, typed string) (map[string]float32, error) {
	if typed == "" {
		return nil, nil
	}
	weights, err := routing.ParseWeights(typed)
	if err != nil {
		return nil, usagef("%s: %v", flag, err)
	}
	return weights, nil
}

func setPolicies(edits ...*api.Policy) *api.Change {
	return &api.Change{Kind: &api.Change_SetPolicies{SetPolicies: &api.SetPolicies{Policies: edits}}}
}

func setPolicyCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set QUEUE",
		Short: "Set how a queue's applications are routed",
		Long: "QUEUE is spelt exactly as applications spell it, or is * for every queue without a policy. What the flags leave out is kept. " +
			"The manager defaults to the present one if that uses the weights, and else to WeightedLocality.",
		Example: `yarndeck --demo policy set root.adhoc --router-weights east:70,west:30
yarndeck --demo policy set root.prod.etl --alpha 0.5 --dry-run`,
		Args: arguments(1, 1, "a queue"),
	}
	flags := declarePolicyFlags(inv, cmd)
	return changeCommand(inv, cmd, func(_ context.Context, args []string) (*api.Change, error) {
		edit, err := flags.edit(args[0])
		if edit == nil && err == nil {
			return nil, usagef("policy set needs --router-weights, --amrm-weights, --alpha or --manager")
		}
		return setPolicies(edit), err
	})
}

func deletePolicyCommand(inv *invocation) *cobra.Command {
	return changeCommand(inv, &cobra.Command{
		Use:     "delete QUEUE",
		Short:   "Take a queue's policy away, so that it follows that of *",
		Example: "yarndeck --demo policy delete root.prod.etl --dry-run",
		Args:    arguments(1, 1, "a queue"),
	}, func(_ context.Context, args []string) (*api.Change, error) {
		return &api.Change{Kind: &api.Change_DeletePolicy{DeletePolicy: &api.DeletePolicy{Queue: args[0]}}}, nil
	})
}

func importPoliciesCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Set policies from a file",
		Long:  "FILE is the batch XML of yarn routeradmin or, with --queue, a stored policy in either of Hadoop's JSON forms.",
		Example: `yarndeck --router router:8089 policy import weights.xml --dry-run
yarndeck --demo policy import etl.json --queue root.adhoc`,
		Args:              arguments(1, 1, "a file, or - for standard input"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	queue := cmd.Flags().String("queue", "", "the `QUEUE` that the JSON is for, or the one to take from the XML")
	return changeCommand(inv, cmd, func(ctx context.Context, args []string) (*api.Change, error) {
		content, err := inv.readFile(ctx, args[0])
		if err != nil {
			return nil, err
		}
		edits, err := routing.ParseImport(content, *queue)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", fileName(args[0]), err)
		}
		return setPolicies(edits...), nil
	})
}
