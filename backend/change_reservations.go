package backend

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
	"yarndeck/backend/reservation"
)

// booker is who asks for reservations, and when.
type booker struct {
	user string
	now  func() time.Time
}

func (s *Service) booker() booker { return booker{s.options.User(), s.options.Now} }

func bookingTraits() traits { return traits{needs: []federation.Need{federation.NeedPlans}} }

type submitReservation struct {
	*api.SubmitReservation
	booker
}

func (submitReservation) traits() traits { return traits{needs: bookingTraits().needs, single: true} }

func (r submitReservation) arguments() []string {
	return append([]string{"reservations", "submit"}, reservation.Flags(r.Queue, r.Definition)...)
}

func (r submitReservation) check(surveys []*federation.Survey) error {
	_, _, err := findPlan(surveys, r.Queue)
	return err
}

func (r submitReservation) plan(_ context.Context, surveys []*federation.Survey) ([]*step, objections) {
	survey, plan, _ := findPlan(surveys, r.Queue) // check has passed
	if plan == nil {
		return nil, forbidding(checkWithoutPlan(surveys, r.Queue, r.Definition, r.now()).Violations...)
	}
	return []*step{r.submitStep(survey, plan, r.Id, r.Definition)}, objections{}
}

// submitStep books once: a request that the same user has booked already is left at that, whatever its id.
func (b booker) submitStep(survey *federation.Survey, plan *api.ReservationPlan, id string, definition *api.ReservationDefinition) *step {
	for _, booked := range plan.Reservations {
		if (booked.Id == id || id == "" && booked.User == b.user) && reservation.SameDefinition(booked.Definition, definition) {
			return alreadySo(survey.Member, booked.Id, "is booked already")
		}
	}
	s := newStep(survey.Member, api.Result_RESULT_PLANNED, "a new booking in "+plan.Queue).about(id)
	if id != "" {
		if s.violations = reservation.ValidateSubmit(id, plan.Queue, plan, definition, b.now()).Violations; len(s.violations) > 0 {
			return s
		}
	}
	b.predict(s, plan, definition, "")
	cluster := survey.Member.SubCluster
	s.book(&api.ReservationDelta{Queue: plan.Queue, After: definition}, func(ctx context.Context) (err error) {
		if id == "" {
			if id, err = cluster.NewReservationID(ctx); err != nil {
				return federation.Unreachable(fmt.Errorf("cannot get a reservation id: %s", err.Error()))
			}
			s.outcome = proto.CloneOf(s.outcome)
			s.about(id)
		}
		return cluster.SubmitReservation(ctx, id, plan.Queue, definition)
	})
	return s
}

func alreadySo(member *federation.Member, subject, message string) *step {
	s := newStep(member, api.Result_RESULT_UNCHANGED, message).about(subject)
	s.outcome.Verified = new(true)
	return s
}

func (b booker) predict(s *step, plan *api.ReservationPlan, definition *api.ReservationDefinition, replaces string) {
	check := reservation.CheckAs(plan, definition, b.now(), reservation.Asker{User: b.user, Replaces: replaces})
	s.outcome.ReservationCheck, s.violations, s.warnings = check, check.Violations, check.Warnings
}

// book completes a step whose subject is, by the time that it has been sent, a reservation's id.
func (s *step) book(delta *api.ReservationDelta, send func(context.Context) error) {
	s.outcome.Delta = &api.Outcome_ReservationDelta{ReservationDelta: delta}
	s.sends = append(s.sends, send)
	s.readBack = func(ctx context.Context) (finding, error) {
		after := s.member.Fresh(ctx, federation.NeedPlans)
		_, booked := reservation.Find(after.Plans, s.outcome.Subject)
		return shows(sameBooking(booked, delta.After), "the plan does not show it"), after.Err
	}
}

// sameBooking reports whether a reservation has this definition, or is absent for none.
func sameBooking(booked *api.Reservation, definition *api.ReservationDefinition) bool {
	if booked == nil || definition == nil {
		return booked == nil && definition == nil
	}
	return reservation.SameDefinition(booked.Definition, definition)
}

type updateReservation struct {
	*api.UpdateReservation
	booker
}

func (updateReservation) traits() traits { return bookingTraits() }

func (r updateReservation) arguments() []string {
	return append([]string{"reservations", "update", r.Id}, reservation.Flags(r.Queue, r.Definition)...)
}

func (r updateReservation) plan(_ context.Context, surveys []*federation.Survey) ([]*step, objections) {
	for _, survey := range surveys {
		if plan, booked := reservation.Find(survey.Plans, r.Id); booked != nil {
			s := r.updateStep(survey, plan, booked, r.Definition)
			s.warnings = append(reservation.Omissions(booked.Definition, r.Definition), s.warnings...)
			if r.Queue != "" && !namesQueue(r.Queue, plan.Queue) {
				s.refuse("queue", "%s is in %s, and a reservation cannot move: delete it and submit it to %s", booked.Id, plan.Queue, r.Queue)
			}
			return []*step{s}, objections{}
		}
	}
	return nil, objectionsIn(reservation.ValidateUpdate(r.Id, nil, r.Definition, r.now()))
}

func (b booker) updateStep(survey *federation.Survey, plan *api.ReservationPlan, booked *api.Reservation, definition *api.ReservationDefinition) *step {
	if sameBooking(booked, definition) {
		return alreadySo(survey.Member, booked.Id, "has this definition already")
	}
	s := newStep(survey.Member, api.Result_RESULT_PLANNED, "planned afresh in "+plan.Queue).about(booked.Id)
	b.predict(s, plan, definition, booked.Id)
	s.outcome.Details = reservation.Changes(booked.Definition, definition)
	if booked.User != b.user {
		s.warnings = append(s.warnings, fmt.Sprintf("it is %s's, and Hadoop gives an updated reservation to the user who updates it", booked.User))
	}
	s.book(&api.ReservationDelta{Queue: plan.Queue, Before: booked.Definition, After: definition}, func(ctx context.Context) error {
		return survey.Member.SubCluster.UpdateReservation(ctx, booked.Id, definition)
	})
	return s
}

type deleteReservation struct{ *api.DeleteReservation }

func (deleteReservation) traits() traits        { return bookingTraits() }
func (r deleteReservation) arguments() []string { return []string{"reservations", "delete", r.Id} }

func (r deleteReservation) resumed([]*api.Outcome) changeKind { return resumedDeletion{r} }

func (r deleteReservation) plan(_ context.Context, surveys []*federation.Survey) ([]*step, objections) {
	for _, survey := range surveys {
		if plan, booked := reservation.Find(survey.Plans, r.Id); booked != nil {
			return []*step{deleteStep(survey, plan, booked)}, objections{}
		}
	}
	return nil, objectionsIn(reservation.ValidateDelete(r.Id, nil))
}

func objectionsIn(found reservation.Findings) objections {
	return objections{violations: found.Violations, notFound: found.NotBooked}
}

// resumedDeletion takes a reservation that is gone for the work of the first try.
type resumedDeletion struct{ deleteReservation }

func (r resumedDeletion) plan(ctx context.Context, surveys []*federation.Survey) ([]*step, objections) {
	steps, _ := r.deleteReservation.plan(ctx, surveys)
	return steps, objections{}
}

func deleteStep(survey *federation.Survey, plan *api.ReservationPlan, booked *api.Reservation) *step {
	message := fmt.Sprintf("%s's %s leaves %s", booked.User, cmp.Or(booked.Definition.GetName(), "booking"), plan.Queue)
	s := newStep(survey.Member, api.Result_RESULT_PLANNED, message).about(booked.Id)
	s.book(&api.ReservationDelta{Queue: plan.Queue, Before: booked.Definition}, func(ctx context.Context) error {
		return survey.Member.SubCluster.DeleteReservation(ctx, booked.Id)
	})
	return s
}

// undo books a deleted reservation under its old id, which its applications name.
func (b booker) undo(survey *federation.Survey, done *api.Outcome) *step {
	delta := done.GetReservationDelta()
	_, booked := reservation.Find(survey.Plans, done.Subject)
	_, plan, _ := findPlan([]*federation.Survey{survey}, delta.Queue) // a full path on one sub-cluster is never ambiguous
	refused := newStep(survey.Member, api.Result_RESULT_REFUSED, "").about(done.Subject)
	switch {
	case sameBooking(booked, delta.Before):
		return alreadySo(survey.Member, done.Subject, "is as it was already")
	case !sameBooking(booked, delta.After):
		return refused.refuse("changed-since", "%s has changed since", done.Subject)
	case plan == nil:
		return refused.refuse("changed-since", "%s is no longer reservable", delta.Queue)
	case delta.Before == nil:
		return deleteStep(survey, plan, booked)
	case delta.After == nil:
		return b.submitStep(survey, plan, done.Subject, delta.Before)
	default:
		return b.updateStep(survey, plan, booked, delta.Before)
	}
}
