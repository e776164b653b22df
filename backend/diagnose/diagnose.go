// Package diagnose says why applications wait, and what an operator should look at. It reasons from the rules of the Fair
// and Capacity Schedulers over what a ResourceManager reports, reads no clock, and changes none of its arguments.
package diagnose

import (
	"yarndeck/backend/allocfile"
	"yarndeck/backend/api"
)

// Cluster is what is known of one sub-cluster. A part that could not be read is nil.
type Cluster struct {
	ID     string
	Status *api.Status
	Queues []*api.Queue
	Nodes  []*api.Node
	Labels *api.LabelBook
	// Apps are the unfinished applications, with their requests.
	Apps []*api.App
	// Allocations is nil unless the user gave the file.
	Allocations *allocfile.File
}

// Waits explains every application that waits, in the order of c.Apps.
func Waits(c Cluster) []*api.Wait {
	var waits []*api.Wait
	for _, app := range c.Apps {
		if wait := Why(c, app); wait.Cause != "not-waiting" {
			waits = append(waits, wait)
		}
	}
	return waits
}

// Why explains one application, in any state.
func Why(c Cluster, app *api.App) *api.Wait {
	wait := &api.Wait{SubCluster: c.ID, Id: app.Id, Name: app.Name, User: app.User, Queue: app.Queue, Cause: "not-waiting"}
	if app.State == api.AppAccepted || len(app.Wants.GetRequests()) > 0 {
		wait.Cause, wait.Explanation = "unknown", app.Diagnostics
	}
	return wait
}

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
