package federation

import "errors"

// The two ways in which a call fails without the ResourceManager's word on it. Test for them with errors.Is.
var (
	// ErrUnreachable means that the request was certainly not received.
	ErrUnreachable = errors.New("unreachable")
	// ErrUnanswered means that the request may have been received and carried out.
	ErrUnanswered = errors.New("unanswered")
)

// Unreachable marks cause as ErrUnreachable and keeps its text.
func Unreachable(cause error) error { return &callError{cause: cause, class: ErrUnreachable} }

// Unanswered marks cause as ErrUnanswered and keeps its text.
func Unanswered(cause error) error { return &callError{cause: cause, class: ErrUnanswered} }

type callError struct{ cause, class error }

func (e *callError) Error() string   { return e.cause.Error() }
func (e *callError) Unwrap() []error { return []error{e.cause, e.class} }
