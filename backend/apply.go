package backend

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
)

// Apply implements api.DeckServer.
func (s *Service) Apply(asked *api.ApplyRequest, stream grpc.ServerStreamingServer[api.Report]) error {
	// The change runs beside the stream and leaves only its newest report here, so that a caller who has stopped reading
	// holds up neither the other sub-clusters nor the audit trail.
	newest := make(chan *api.Report, 1)
	var failure error
	go func() {
		defer close(newest)
		failure = s.apply(stream.Context(), asked, func(report *api.Report) {
			select {
			case <-newest:
			default:
			}
			newest <- withFollowUps(sortOutcomes(copyReport(report)))
		})
	}()
	var gone error
	for report := range newest {
		if gone == nil {
			gone = stream.Send(report)
		}
	}
	if failure != nil {
		return failure
	}
	return gone
}

func (s *Service) apply(ctx context.Context, asked *api.ApplyRequest, publish func(*api.Report)) error {
	request, preview, err := s.requestOf(asked, callerOf(ctx))
	if err != nil {
		return err
	}
	independent := request.kind.traits().independent
	if !independent {
		s.editing.Lock()
		defer s.editing.Unlock()
	}
	plan, err := s.address(ctx, request, callerOf(ctx), true)
	if err != nil {
		return err
	}
	if independent || plan.forbidden() {
		plan.postpone(preview.silence)
	} else {
		plan.decide(ctx, preview.silence)
	}
	if asked.GetPlanToken() != "" {
		plan.holdTo(preview)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	report := plan.report()
	if plan.forbidden() || !slices.ContainsFunc(plan.steps, (*step).planned) {
		s.recordOrWarn(report)
	} else if err := s.audit.record(report); err != nil {
		plan.forbid("audit", err.Error())
		report = plan.report()
	} else {
		publish(report)
		plan.carryOut(ctx, report, publish)
		s.recordOrWarn(sortOutcomes(report))
	}
	publish(report)
	return nil
}

// requestOf returns what is to be applied, and its preview, which is empty when there was none.
func (s *Service) requestOf(asked *api.ApplyRequest, caller *Caller) (*request, *plan, error) {
	if token := asked.GetPlanToken(); token != "" {
		preview, err := s.previews.take(token, caller)
		if err != nil {
			return nil, nil, err
		}
		return preview.request, preview, nil
	}
	request, err := s.resolve(asked.GetChange(), caller)
	return request, &plan{}, err
}

// recordOrWarn is for a report whose loss must not hide what it says.
func (s *Service) recordOrWarn(report *api.Report) {
	if err := s.audit.record(report); err != nil {
		report.Warnings = append(report.Warnings, api.CleanText(err.Error()))
	}
}

func sortOutcomes(report *api.Report) *api.Report {
	slices.SortStableFunc(report.Outcomes, func(a, b *api.Outcome) int { return api.CompareNatural(a.SubCluster, b.SubCluster) })
	return report
}

// postpone gives each target a step that has yet to be decided, which carryOut does for each at its own pace.
func (p *plan) postpone(silence func(*federation.Member) error) {
	for _, member := range p.targets {
		if cause := silence(member); cause != nil {
			p.steps = append(p.steps, newStep(member, api.Result_RESULT_UNREACHABLE, cause.Error()))
		} else {
			p.steps = append(p.steps, newStep(member, api.Result_RESULT_PLANNED, ""))
		}
	}
}

// carryOut runs every planned step at once and publishes the report, which has an outcome for each step, as they end.
// Cancelling ctx stops only the steps that have sent nothing yet.
func (p *plan) carryOut(ctx context.Context, report *api.Report, publish func(*api.Report)) {
	type news struct {
		index    int
		outcome  *api.Outcome
		warnings []string
	}
	updates, running := make(chan news), 0
	for i, step := range p.steps {
		if !step.planned() {
			continue
		}
		running++
		go func() {
			started := time.Now()
			if step.sends == nil {
				if step = p.decideOne(ctx, step.member); len(step.warnings) > 0 {
					updates <- news{warnings: step.namedWarnings()}
				}
			}
			outcome := step.run(context.WithoutCancel(ctx))
			outcome.TookMs = new(float64(time.Since(started).Microseconds()) / 1000)
			step.member.Reload()
			updates <- news{index: i, outcome: outcome}
		}()
	}
	for running > 0 {
		update := <-updates
		report.Warnings = append(report.Warnings, update.warnings...)
		if update.outcome != nil {
			report.Outcomes[update.index] = update.outcome
			running--
		}
		if running > 0 {
			publish(report)
		}
	}
}

func (p *plan) decideOne(ctx context.Context, member *federation.Member) *step {
	survey := member.Fresh(ctx, p.request.kind.traits().needs...)
	if survey.Err != nil {
		return unreachableStep(survey)
	}
	steps, _ := p.request.kind.plan(ctx, []*federation.Survey{survey}) // an independent kind has one step and no violation
	return steps[0]
}

// run sends a step and reads it back. YARN has no compare-and-set, so where the read-back can tell, it decides.
func (s *step) run(ctx context.Context) *api.Outcome {
	outcome := proto.CloneOf(s.outcome)
	if !s.planned() {
		return outcome
	}
	accepted, err := s.send(ctx)
	switch {
	case err == nil:
		outcome.Result = api.Result_RESULT_APPLIED
	case errors.Is(err, federation.ErrUnanswered):
		outcome.Result = api.Result_RESULT_UNKNOWN
	case accepted > 0:
		outcome.Result = api.Result_RESULT_MISMATCH
	case errors.Is(err, federation.ErrUnreachable):
		return &api.Outcome{SubCluster: outcome.SubCluster, Result: api.Result_RESULT_UNREACHABLE, Message: api.CleanText(err.Error())}
	default:
		return &api.Outcome{SubCluster: outcome.SubCluster, Result: api.Result_RESULT_REFUSED, Message: api.CleanText(err.Error())}
	}
	if err != nil {
		s.settleDoubt(ctx, outcome, err)
		return outcome
	}
	found, err := s.readBack(ctx)
	if err != nil {
		outcome.Message = "accepted, but it could not be read back: " + api.CleanText(err.Error())
		return outcome
	}
	found.enter(outcome)
	return outcome
}

func (s *step) send(ctx context.Context) (accepted int, err error) {
	for i, send := range s.sends {
		if err := s.member.Call(ctx, send); err != nil {
			return i, err
		}
	}
	return len(s.sends), nil
}

// settleDoubt is for a step that was sent without an answer, or accepted in part. One that timed out is not asked again.
func (s *step) settleDoubt(ctx context.Context, outcome *api.Outcome, cause error) {
	if !errors.Is(cause, federation.ErrTimeout) {
		if found, err := s.readBack(ctx); err == nil && found.verified != nil && *found.verified {
			outcome.Result = api.Result_RESULT_APPLIED
			found.enter(outcome)
			return
		}
	}
	lead := "sent, but "
	if outcome.Result == api.Result_RESULT_MISMATCH {
		lead, outcome.Verified = "applied in part: ", new(false)
	}
	outcome.Message = lead + api.CleanText(cause.Error())
}

func (f finding) enter(outcome *api.Outcome) {
	if outcome.Verified = f.verified; f.verified != nil && !*f.verified {
		outcome.Result = api.Result_RESULT_MISMATCH
	}
	if f.message != "" {
		outcome.Message, outcome.Details = f.message, f.details
	}
}
