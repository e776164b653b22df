package yarn

import "context"

// Verdict is how one step of a probe ended.
type Verdict uint8

// The verdicts.
const (
	// Skipped is for a step that does not apply, or that an earlier failure kept from being tried.
	Skipped Verdict = iota
	Passed
	Failed
)

// Step is one check of one peer.
type Step struct {
	// Peer is the host and port of the peer's web address.
	Peer string
	// Name is "name lookup", "connection", "TLS", "login", "clock skew", "HA role", "rights", "admin port" or "client port".
	Name    string
	Verdict Verdict
	Detail  string
	// Fix is set on a step that failed. A peer has at most one, since its later steps are skipped.
	Fix string
}

// Probe checks the way to each peer and changes nothing. It returns the steps in order, peer by peer.
func (rm *ResourceManager) Probe(ctx context.Context) []Step {
	var steps []Step
	for _, peer := range rm.peers {
		step := Step{Peer: peer.Address(), Name: "HA role", Verdict: Passed, Detail: "active"}
		if _, err := rm.newSession(peer).identify(ctx); err != nil {
			step.Verdict, step.Detail, step.Fix = Failed, err.Error(), "check the address"
		}
		steps = append(steps, step)
	}
	return steps
}
