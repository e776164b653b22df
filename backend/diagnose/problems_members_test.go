package diagnose

import (
	"testing"

	"yarndeck/backend/api"
)

func TestAFailedLoginSaysWhatToDoAndShiftsNoWeight(t *testing.T) {
	weights := map[string]float32{"east": 0.5, "west": 0.5}
	book := &api.PolicyBook{Policies: []*api.Policy{{Queue: "root.a", Manager: "WeightedLocality", RouterWeights: weights, AmrmWeights: weights}}}
	for cause, want := range map[string]string{
		"the Kerberos ticket of alice expired at 2027-01-02 08:00 UTC; run: kinit":          "no login to east: run kinit",
		"connection refused; there is no Kerberos ticket in /tmp/cc; run: kinit -c /tmp/cc": "no login to east: run kinit -c /tmp/cc",
		"knox:8443 refused the password of alice; check the user and the password":          "no login to east: check the user and the password",
		"ticket-rm:8088 is a standby; connection refused":                                   "east does not answer, and is still routed to",
	} {
		east := idle("east")
		east.Status.Health, east.Status.Error = api.Health_HEALTH_UNREACHABLE, cause
		problem := Problems([]Cluster{east, idle("west")}, book)[0]
		if problem.Headline != want || (problem.Kind == "login") != (problem.Fix == nil) {
			t.Errorf("%s: got %v, want %q", cause, problem, want)
		}
	}
}
