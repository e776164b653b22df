package backend

import (
	"context"
	"slices"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
)

// changeKind is one kind of write. A new kind implements it in a file of its own and adds a case to kindOf; the pipeline
// does the rest.
type changeKind interface {
	// arguments is the command line that asks for the change, without the flags that choose sub-clusters.
	arguments() []string
	traits() traits
	// plan decides the change on the sub-clusters that answered. It returns a step for each that is involved, and the
	// violations that belong to none of them.
	plan(ctx context.Context, surveys []*federation.Survey) ([]*step, []*api.Violation)
}

// traits are what the pipeline must know about a kind before it reads anything.
type traits struct {
	needs []federation.Need
	// mustName refuses to take silence for "everywhere" when there are several sub-clusters.
	mustName bool
	// independent marks a change that overwrites nothing and that no sub-cluster's state can forbid, so that each goes
	// ahead without waiting for the others.
	independent bool
}

// step is a change's part on one sub-cluster.
type step struct {
	member *federation.Member
	// outcome is the preview. Its result is planned while there is something to send, and its delta holds the old values
	// that a confirmed preview must still find.
	outcome    *api.Outcome
	violations []*api.Violation
	warnings   []string
	// sends are the requests, in order, each with a timeout of its own.
	sends []func(context.Context) error
	// readBack looks at the sub-cluster afterwards.
	readBack func(context.Context) (finding, error)
}

// finding is what a read-back saw.
type finding struct {
	// verified is nil when the sub-cluster does not show whether the change was made.
	verified *bool
	// message and details replace those of the preview when the message is not empty.
	message string
	details []string
}

func newStep(member *federation.Member, result api.Result, message string) *step {
	return &step{member: member, outcome: &api.Outcome{SubCluster: member.ID(), Result: result, Message: api.CleanText(message)}}
}

func (s *step) planned() bool { return s.outcome.Result == api.Result_RESULT_PLANNED }

// kindOf returns the kind of a change that is not a retry or an undo. An error is an api.UsageError.
func kindOf(change *api.Change) (changeKind, error) {
	switch kind := change.GetKind().(type) {
	case *api.Change_AddLabels:
		return addLabels{kind.AddLabels}, nil
	case *api.Change_RemoveLabels:
		return removeLabels{kind.RemoveLabels}, nil
	case *api.Change_AssignLabels:
		return assignLabels{AssignLabels: kind.AssignLabels}, nil
	case *api.Change_Refresh:
		return newRefresh(kind.Refresh)
	default:
		return nil, usageError("the change is empty, or of a kind that this yarndeck does not know")
	}
}

// inverseOf returns the change that reverses these outcomes of one audit entry, all of which have a delta.
func inverseOf(done []*api.Outcome) changeKind {
	switch done[0].Delta.(type) {
	case *api.Outcome_LabelDelta:
		return undoLabels{done}
	default:
		return nil
	}
}

// commandLine writes a change as it would be typed in a shell.
func commandLine(arguments []string, change *api.Change) string {
	words := slices.Clone(arguments)
	for _, id := range change.SubClusters {
		words = append(words, "-s", id)
	}
	if change.All {
		words = append(words, "--all")
	}
	if change.Partial {
		words = append(words, "--partial")
	}
	return api.ShellWords(words...)
}
