package backend

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
	"yarndeck/backend/reservation"
)

// CheckReservation implements api.DeckServer.
func (s *Service) CheckReservation(ctx context.Context, request *api.ReservationRequest) (*api.ReservationCheck, error) {
	query := &api.Query{Kind: api.Kind_KIND_RESERVATION_PLANS}
	if request.SubCluster != "" {
		query.SubClusters = []string{request.SubCluster}
	}
	from, err := s.readFresh(ctx, query, &listing{needs: []federation.Need{federation.NeedPlans}})
	if err != nil {
		return nil, err
	}
	plan, reservable, err := findPlan(from.surveys, request.Queue)
	if err != nil {
		return nil, err
	}
	check := reservation.Check(plan, request.Definition, time.Now())
	if plan == nil {
		check.Queue = api.CleanText(request.Queue)
		check.Warnings = append(check.Warnings, reservable)
		if len(from.surveys) == 1 {
			check.SubCluster = from.surveys[0].ID
		}
	}
	return check, nil
}

// findPlan returns the one plan for a queue among the surveys, or nil and a line on the plans that there are. A silent
// sub-cluster is an error, since it may be the one meant.
func findPlan(surveys []*federation.Survey, queue string) (found *api.ReservationPlan, others string, err error) {
	var holders, reservable []string
	for _, survey := range surveys {
		for _, plan := range survey.Plans {
			reservable = append(reservable, plan.Queue+" on "+survey.ID)
			if plan.Queue == queue || plan.Queue == "root."+queue || !strings.Contains(queue, ".") && strings.HasSuffix(plan.Queue, "."+queue) {
				found, holders = plan, append(holders, survey.ID)
			}
		}
	}
	if len(holders) > 1 {
		return nil, "", usageError(fmt.Sprintf("%s is reservable on %s: name one with -s", queue, api.Enumerate(holders)))
	}
	for _, survey := range surveys {
		if survey.Err != nil && len(surveys) > 1 {
			return nil, "", fmt.Errorf("%s: %w; name the sub-cluster to check on with -s", survey.ID, survey.Err)
		} else if survey.Err != nil {
			return nil, "", errors.New(survey.ID + ": " + survey.Err.Error())
		}
	}
	if len(reservable) == 0 {
		return nil, "no queue is reservable here", nil
	}
	return found, "reservable: " + api.Enumerate(reservable), nil
}
