package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"yarndeck/backend/api"
	"yarndeck/backend/federation"
)

// slowDelay is added to each call to a slow sub-cluster. It is felt, and is well within the default timeout.
const slowDelay = 3 * time.Second

// link is the way to a sub-cluster, with its present condition.
type link struct {
	latency time.Duration

	mu        sync.Mutex
	condition api.Condition
	// changed is closed and replaced whenever the condition is set.
	changed chan struct{}
}

func newLink(condition api.Condition, latency time.Duration) *link {
	return &link{latency: latency, condition: condition, changed: make(chan struct{})}
}

func (l *link) set(condition api.Condition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.changed)
	l.condition, l.changed = condition, make(chan struct{})
}

func (l *link) get() (api.Condition, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.condition, l.changed
}

// answers reports whether the ResourceManager is at work.
func (l *link) answers() bool {
	condition, _ := l.get()
	return condition == api.Condition_CONDITION_WELL || condition == api.Condition_CONDITION_SLOW
}

// reach returns nil when a call has got through. As with a stopped process, a call to a frozen sub-cluster goes on when
// that thaws.
func (l *link) reach(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return federation.Unreachable(err)
	}
	for {
		condition, changed := l.get()
		var arrived <-chan time.Time
		switch {
		case condition == api.Condition_CONDITION_DEAD:
			return federation.Unreachable(errors.New("connection refused"))
		case condition == api.Condition_CONDITION_FROZEN:
		case condition == api.Condition_CONDITION_SLOW:
			arrived = time.After(l.latency + slowDelay)
		case l.latency > 0:
			arrived = time.After(l.latency)
		default:
			return nil
		}
		select {
		case <-arrived:
			return nil
		case <-changed:
		case <-ctx.Done():
			return noAnswer(ctx)
		}
	}
}

func noAnswer(ctx context.Context) error {
	return federation.Unanswered(fmt.Errorf("no answer: %w", ctx.Err()))
}

// call runs work once the sub-cluster is reached, and stops waiting for it when ctx ends: work may have to wait for a
// store that another process holds.
func call[T any](ctx context.Context, l *link, work func() (T, error)) (T, error) {
	var none T
	if err := l.reach(ctx); err != nil {
		return none, err
	}
	type reply struct {
		result T
		err    error
	}
	done := make(chan reply, 1)
	go func() {
		result, err := work()
		done <- reply{result, err}
	}()
	select {
	case r := <-done:
		return r.result, r.err
	case <-ctx.Done():
		return none, noAnswer(ctx)
	}
}
