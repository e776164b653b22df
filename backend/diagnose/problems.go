package diagnose

import "yarndeck/backend/api"

// Problems lists what an operator should look at, the greatest impact first. The policies may be nil.
func Problems(clusters []Cluster, _ *api.PolicyBook) []*api.Problem {
	var problems []*api.Problem
	for _, c := range clusters {
		if c.Status.Health == api.Health_HEALTH_UNREACHABLE {
			problems = append(problems, &api.Problem{
				SubCluster: c.ID, Severity: api.Severity_SEVERITY_CRITICAL, Kind: "silent", Subject: c.ID,
				Headline: c.ID + " does not answer", Detail: c.Status.Error,
			})
		}
	}
	return problems
}
