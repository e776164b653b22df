package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"yarndeck/backend/api"
)

func setQueuesCommand(inv *invocation) *cobra.Command {
	return changeCommand(inv, &cobra.Command{
		Use:   "set QUEUE.SETTING=VALUE...",
		Short: "In the demo, change a queue's weight, minimum or maximum",
		Long: "SETTING is weight, min or max; the last two take MEMORY,VCORES. The allocation file is rewritten with its comments " +
			"and layout intact, and refreshed. A real ResourceManager's file is out of reach: deploy it, and use refresh queues --expect.",
		Example: "yarndeck --demo queues set -s east root.adhoc.weight=3 root.ml.max=1t,256",
		Args:    arguments(1, unlimited, "a setting such as root.adhoc.weight=3"),
	}, func(_ context.Context, args []string) (*api.Change, error) {
		var edits []*api.QueueEdit
		for _, arg := range args {
			edit, err := parseQueueEdit(arg)
			if err != nil {
				return nil, usagef("%s: %v", arg, err)
			}
			edits = append(edits, edit)
		}
		return &api.Change{Kind: &api.Change_EditQueues{EditQueues: &api.EditQueues{Edits: edits}}}, nil
	})
}

func parseQueueEdit(text string) (edit *api.QueueEdit, err error) {
	name, value, _ := strings.Cut(text, "=")
	dot := strings.LastIndexByte(name, '.')
	edit = &api.QueueEdit{Path: strings.TrimSpace(name[:max(dot, 0)])}
	switch setting := strings.ToLower(strings.TrimSpace(name[dot+1:])); {
	case edit.Path == "":
		err = fmt.Errorf("name the queue, as in root.adhoc.%s", text)
	case setting == "weight":
		weight, fault := strconv.ParseFloat(strings.TrimSpace(value), 32)
		if edit.Weight = new(float32(weight)); fault != nil {
			err = fmt.Errorf("%q is not a number", value)
		}
	case setting == "min":
		edit.Min, err = parseSize(value)
	case setting == "max":
		edit.Max, err = parseSize(value)
	default:
		err = fmt.Errorf("%q is not weight, min or max", setting)
	}
	return edit, err
}

func parseSize(text string) (*api.Resource, error) {
	memory, count, _ := strings.Cut(text, ",")
	vcores, err := strconv.ParseInt(strings.TrimSpace(count), 10, 32)
	if err != nil {
		return nil, fmt.Errorf("%q is not MEMORY,VCORES such as 64g,16", text)
	}
	mb, err := api.ParseMemory(memory)
	return api.NewResource(mb, vcores), err
}
