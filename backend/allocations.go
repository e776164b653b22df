package backend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"yarndeck/backend/allocfile"
	"yarndeck/backend/api"
	"yarndeck/backend/fairshare"
	"yarndeck/backend/federation"
)

// TryQueueEdits implements api.DeckServer.
func (s *Service) TryQueueEdits(ctx context.Context, request *api.WhatIfRequest) (*api.WhatIf, error) {
	survey, err := s.glanceAt(ctx, request.SubCluster, federation.NeedQueues, federation.NeedAllocations)
	if err != nil {
		return nil, err
	}
	predicted, err := whatIf(survey, request.Edits)
	if err != nil {
		return nil, err
	}
	file := s.allocationsOf(survey)
	answer := &api.WhatIf{HasFile: file.Content != nil, CanApply: survey.Allocations != nil}
	for i, is := range predicted {
		was := survey.Queues[i]
		if is.GetWeight() != was.GetWeight() || !is.Min.Equal(was.Min) || !is.Max.Equal(was.Max) ||
			!is.FairShare.Equal(was.FairShare) || !is.SteadyShare.Equal(was.SteadyShare) {
			answer.Queues = append(answer.Queues, is)
		}
	}
	if request.WantFile && !answer.HasFile {
		return nil, errors.New("no ResourceManager serves its allocation file: start yarndeck with --allocations FILE")
	}
	if request.WantFile {
		answer.File, err = siteOf(survey).Rewrite(file.Content, editsOf(request.Edits))
	}
	return answer, err
}

// whatIf returns a survey's queues, in the same order, as they would be after the edits.
func whatIf(survey *federation.Survey, edits []*api.QueueEdit) ([]*api.Queue, error) {
	if !runsFair(survey) {
		return nil, fmt.Errorf("%s does not run the Fair Scheduler, whose shares these are", survey.ID)
	}
	return fairshare.WhatIf(survey.Queues, editsOf(edits))
}

func runsFair(survey *federation.Survey) bool {
	return len(survey.Queues) > 0 && survey.Queues[0].Scheduler == api.Scheduler_SCHEDULER_FAIR
}

func editsOf(asked []*api.QueueEdit) fairshare.Edits {
	edits := fairshare.Edits{}
	for _, edit := range asked {
		path := fairshare.FullPath(edit.Path)
		earlier := edits[path]
		edits[path] = fairshare.Edit{Weight: cmp.Or(edit.Weight, earlier.Weight), Min: cmp.Or(edit.Min, earlier.Min), Max: cmp.Or(edit.Max, earlier.Max)}
	}
	return edits
}

// siteOf lets an allocation file name the resource types that a sub-cluster has.
func siteOf(survey *federation.Survey) allocfile.Site {
	if len(survey.Queues) == 0 {
		return allocfile.Site{}
	}
	return allocfile.Site{ResourceTypes: slices.Sorted(maps.Keys(survey.Queues[0].Max.GetOthers()))}
}

// allocationsOf returns the copy that was given for a sub-cluster, or for all of them, or else its own file if it tells.
func (s *Service) allocationsOf(survey *federation.Survey) api.AllocationCopy {
	found := api.AllocationCopy{Name: survey.ID + "'s allocation file", Content: survey.Allocations}
	for _, given := range s.options.Allocations {
		if survey.Member.AnswersTo(given.SubCluster) {
			return given
		}
		if given.SubCluster == "" {
			found = given
		}
	}
	return found
}

// attachAllocations reads the allocation files for a listing that needs them.
func (s *Service) attachAllocations(from *reading, listing *listing) error {
	if !slices.Contains(listing.needs, federation.NeedAllocations) {
		return nil
	}
	from.allocations = map[*federation.Survey]*allocfile.File{}
	for _, survey := range from.surveys {
		if given := s.allocationsOf(survey); given.Content != nil && runsFair(survey) {
			file, err := s.parsed.parse(survey, given.Content)
			if err != nil {
				return fmt.Errorf("%s: %w", given.Name, err)
			}
			from.allocations[survey] = file
		}
	}
	return nil
}

// parsedAllocations keeps each sub-cluster's latest allocation file parsed.
type parsedAllocations struct {
	mu    sync.Mutex
	files map[string]parsedFile
}

type parsedFile struct {
	content []byte
	file    *allocfile.File
	err     error
}

func (p *parsedAllocations) parse(survey *federation.Survey, content []byte) (*allocfile.File, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parsed, known := p.files[survey.ID]
	if !known || !bytes.Equal(parsed.content, content) {
		parsed.content = content
		parsed.file, parsed.err = siteOf(survey).Parse(content)
		if p.files == nil {
			p.files = map[string]parsedFile{}
		}
		p.files[survey.ID] = parsed
	}
	return parsed.file, parsed.err
}
