package embedded

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"yarndeck/backend/api"
	"yarndeck/backend/embedded/stored"
)

// policy reads a queue's weights alone, or its settings with the weights among them.
func (p *parser) policy(queue value) *stored.Policy {
	policy, entries := &api.Policy{Queue: queue.key}, queue.pairs()
	if slices.ContainsFunc(entries, func(entry value) bool { return entry.present() && entry.node.Kind == yaml.MappingNode }) {
		r := queue.record("weights", "amrm", "manager", "alpha")
		entries = r.get("weights").required().pairs()
		policy.Manager = r.get("manager").text("")
		policy.HeadroomAlpha = new(scalar(r.get("alpha"), 0, "a number from 0 to 1", func(text string) (float32, bool) {
			alpha, err := strconv.ParseFloat(text, 32)
			return float32(alpha), err == nil && 0 <= alpha && alpha <= 1
		}))
		if amrm := r.get("amrm"); amrm.present() {
			policy.AmrmWeights = p.weights(amrm, amrm.pairs())
		}
	}
	policy.RouterWeights = p.weights(queue, entries)
	if !queue.present() {
		return nil
	}
	saved, err := p.storedPolicy(policy)
	queue.check(err)
	return saved
}

func (p *parser) weights(at value, entries []value) map[string]float32 {
	weights, total := map[string]float32{}, 0
	for _, entry := range entries {
		p.home(entry, entry.key)
		weight := entry.required().integer(0, 0, 1_000_000)
		weights[entry.key], total = float32(weight), total+weight
	}
	if total == 0 {
		at.failf("%s needs a weight above 0 for some sub-cluster", at.key)
	}
	return weights
}
