package backend

import (
	"crypto/rand"
	"errors"
	"sync"
	"time"
)

const previewLifetime = 5 * time.Minute

// previews holds the plans that await a yes: each for its maker, once, for previewLifetime.
type previews struct {
	mu      sync.Mutex
	waiting map[string]preview
}

type preview struct {
	plan   *plan
	expiry *time.Timer
}

func (p *previews) keep(plan *plan) (token string) {
	token = rand.Text()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == nil {
		p.waiting = map[string]preview{}
	}
	// The error only says that the preview was taken first.
	p.waiting[token] = preview{plan, time.AfterFunc(previewLifetime, func() { _, _ = p.take(token, plan.caller) })}
	return token
}

func (p *previews) take(token string, caller *Caller) (*plan, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	found, ok := p.waiting[token]
	if !ok || found.plan.caller != caller {
		return nil, errors.New("the preview is over five minutes old, or has been applied already: preview the change again")
	}
	delete(p.waiting, token)
	found.expiry.Stop()
	return found.plan, nil
}
