package embedded

import (
	"slices"
	"strconv"

	"yarndeck/backend/api"
	"yarndeck/backend/embedded/stored"
	"yarndeck/backend/internal/yamlfile"
)

// policy reads a queue's weights alone, or its settings with the weights among them.
func (p *parser) policy(queue yamlfile.Value) *stored.Policy {
	policy, entries := &api.Policy{Queue: queue.Key}, queue.Pairs()
	if slices.ContainsFunc(entries, yamlfile.Value.IsMapping) {
		r := queue.Record("weights", "amrm", "manager", "alpha")
		entries = r.Get("weights").Required().Pairs()
		policy.Manager = r.Get("manager").Text("")
		policy.HeadroomAlpha = new(yamlfile.Scalar(r.Get("alpha"), 0, "a number from 0 to 1", func(text string) (float32, bool) {
			alpha, err := strconv.ParseFloat(text, 32)
			return float32(alpha), err == nil && 0 <= alpha && alpha <= 1
		}))
		if amrm := r.Get("amrm"); amrm.Present() {
			policy.AmrmWeights = p.weights(amrm, amrm.Pairs())
		}
	}
	policy.RouterWeights = p.weights(queue, entries)
	if !queue.Present() {
		return nil
	}
	saved, err := p.storedPolicy(policy)
	queue.Check(err)
	return saved
}

func (p *parser) weights(at yamlfile.Value, entries []yamlfile.Value) map[string]float32 {
	weights, total := map[string]float32{}, 0
	for _, entry := range entries {
		p.home(entry, entry.Key)
		weight := entry.Required().Integer(0, 0, 1_000_000)
		weights[entry.Key], total = float32(weight), total+weight
	}
	if total == 0 {
		at.Failf("%s needs a weight above 0 for some sub-cluster", at.Key)
	}
	return weights
}
