package federation

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// The ways in which a call fails without the ResourceManager's word on it. Test for them with errors.Is.
var (
	// ErrUnreachable means that the request was certainly not received.
	ErrUnreachable = errors.New("unreachable")
	// ErrUnanswered means that the request may have been received and carried out.
	ErrUnanswered = errors.New("unanswered")
	// ErrTimeout comes with one of the other two when the call used up its time.
	ErrTimeout = errors.New("no answer")
)

// Unreachable marks cause as ErrUnreachable and keeps its text.
func Unreachable(cause error) error { return &callError{cause: cause, class: ErrUnreachable} }

// Unanswered marks cause as ErrUnanswered and keeps its text.
func Unanswered(cause error) error { return &callError{cause: cause, class: ErrUnanswered} }

type callError struct{ cause, class error }

func (e *callError) Error() string   { return e.cause.Error() }
func (e *callError) Unwrap() []error { return []error{e.cause, e.class} }

// within gives a call its deadline, and words a missed one the same for every driver.
func within(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(limited)
	// A socket's deadline can fire just before the context's own.
	if deadline, _ := limited.Deadline(); err == nil || ctx.Err() != nil || time.Now().Before(deadline) {
		return err
	}
	late := fmt.Errorf("%w within %s", ErrTimeout, timeout)
	if errors.Is(err, ErrUnreachable) {
		return Unreachable(late)
	}
	return Unanswered(late)
}
