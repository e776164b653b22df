package views

import (
	"google.golang.org/protobuf/proto"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

// Inquirer is a screen that shows the answer to a question which every key may change.
type Inquirer interface {
	// Inquire returns the call that is due, or nil.
	Inquire() Effect
}

// Call is a request for one answer. Its types choose the RPC.
type Call[Question, Answer proto.Message] struct {
	Request Question
	Done    func(Answer, error)
}

func (Call[Question, Answer]) effect() {}

// inquiry keeps one call in flight. Whatever is asked meanwhile waits, and only the newest of it is sent.
type inquiry[Question, Answer proto.Message] struct {
	sent   Question
	basis  *api.Page
	flying bool

	// answer is the latest good one, and answered its question.
	answered Question
	answer   Answer
	failure  string
}

// ask returns a call when the question is new, or the page that its answer rests on is. The question is not changed
// afterwards.
func (i *inquiry[Question, Answer]) ask(question Question, basis *api.Page) Effect {
	if i.flying || basis == i.basis && proto.Equal(question, i.sent) {
		return nil
	}
	i.sent, i.basis, i.flying = question, basis, true
	return Call[Question, Answer]{question, func(answer Answer, err error) {
		if i.flying = false; err != nil {
			i.failure = err.Error()
			return
		}
		i.answered, i.answer, i.failure = question, answer, ""
	}}
}

// absence stands in for an answer that cannot be shown.
func (i *inquiry[Question, Answer]) absence() widget.Line {
	if i.failure != "" {
		return widget.Styled(theme.Bad, "✕ "+i.failure)
	}
	return muted("◌ working it out…")
}
