package embedded

import (
	"testing"

	"yarndeck/backend/api"
	"yarndeck/backend/routing"
)

func TestAPolicySavedElsewhereRoutesTheWorkload(t *testing.T) {
	w := newWorld(t, must(ParseScenario("three", []byte(threeClusters))))
	dashboard, command, ctx := w.open(), w.open(), t.Context()
	arrivals := func() (a, b int) {
		a, b = dashboard.members[0].cluster.submitted, dashboard.members[1].cluster.submitted
		w.run(dashboard, 100)
		return dashboard.members[0].cluster.submitted - a, dashboard.members[1].cluster.submitted - b
	}
	weights := map[string]float32{"a": 0.25, "b": 0.75}
	policy := &api.Policy{Queue: "default", Manager: "PriorityBroadcast", RouterWeights: weights, AmrmWeights: weights, HeadroomAlpha: new(float32(0.5))}
	w.ok(command.SavePolicy(ctx, policy))
	if a, b := arrivals(); a != 0 || b == 0 {
		t.Errorf("by priority, a got %d and b %d", a, b)
	}
	wantError(t, command.SavePolicy(ctx, &api.Policy{Queue: "default", RouterWeights: map[string]float32{"d": 1}}), `"d"`)
	if got := routing.Find(must(w.open().Policies(ctx)), "default"); !routing.Equal(got, policy) {
		t.Errorf("a later process has %v", got)
	}

	for _, queue := range []string{"default", "*", "never"} {
		w.ok(command.DeletePolicy(ctx, queue))
	}
	if a, b := arrivals(); min(a, b) < (a+b)*45/100 {
		t.Errorf("with no policy, a got %d and b %d", a, b)
	}
	if left := must(w.open().Policies(ctx)).Policies; len(left) > 0 {
		t.Errorf("a later process has %v", left)
	}
}

func TestTheBuiltinPolicies(t *testing.T) {
	book := must(must(Open(Builtin(), Options{})).Policies(t.Context()))
	etl := &api.Policy{
		Manager: "WeightedLocality", HeadroomAlpha: new(float32(0.5)),
		RouterWeights: map[string]float32{"east": 0.6, "west": 0.1, "north": 0.3}, AmrmWeights: map[string]float32{"east": 0.4, "west": 0.3, "north": 0.3},
	}
	if !routing.Equal(routing.Find(book, "root.prod.etl"), etl) || routing.Find(book, "root.ml.training").GetManager() != "PriorityBroadcast" {
		t.Errorf("got %v", book)
	}
}
