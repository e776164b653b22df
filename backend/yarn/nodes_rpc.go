package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/go-json-experiment/json"

	"yarndeck/backend/api"
	"yarndeck/backend/yarn/ipc"
	"yarndeck/backend/yarn/rest"
)

const notRunning = "NEW,UNHEALTHY,DECOMMISSIONING,DECOMMISSIONED,LOST,REBOOTED,SHUTDOWN"

// nodesOverRPC takes the running nodes from the client port and their versions from JMX. A version is read every time,
// because nothing shows that a NodeManager has restarted. The other nodes, which JMX may not have, come from REST.
func (s *session) nodesOverRPC(ctx context.Context) ([]*api.Node, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	askedVersions := begin(func() (map[string]string, error) { return s.nodeVersions(ctx) })
	askedOthers := begin(func() ([]*api.Node, error) { return nodesOverREST(ctx, s.web, url.Values{"states": {notRunning}}) })
	reports, err := askClientPort(ctx, s, s.user, (*ipc.Client).Nodes)
	if err != nil {
		return nil, err
	}
	versions, versionsErr := askedVersions()
	others, othersErr := askedOthers()
	if err := cmp.Or(versionsErr, othersErr); err != nil {
		return nil, err
	}
	return joinNodes(reports, versions, others)
}

// joinNodes fails when a node has come or gone between the calls in such a way that its row would lack something.
func joinNodes(reports []*api.Node, versions map[string]string, others []*api.Node) ([]*api.Node, error) {
	nodes, listed := others, make(map[string]bool, len(others))
	for _, node := range others {
		listed[node.Id] = true
	}
	for _, node := range reports {
		if listed[node.Id] {
			continue
		}
		version, known := versions[node.Id]
		if !known || node.State != api.NodeRunning {
			return nil, fmt.Errorf("%s changed while the nodes were read", node.Id)
		}
		node.Version = version
		nodes = append(nodes, node)
	}
	return nodes, nil
}

func (s *session) nodeVersions(ctx context.Context) (map[string]string, error) {
	beans, err := rest.GetRooted[rest.List[struct {
		// Nodes is JSON within JSON.
		Nodes string `json:"LiveNodeManagers"`
	}]](ctx, s.web, "jmx", url.Values{"qry": {"Hadoop:service=ResourceManager,name=RMNMInfo"}}, "beans")
	if err != nil || len(beans) != 1 {
		return nil, cmp.Or(err, errors.New("JMX does not list the nodes"))
	}
	var nodes []struct {
		ID      rest.Text `json:"NodeId"`
		Version rest.Text `json:"NodeManagerVersion"`
	}
	err = json.Unmarshal([]byte(beans[0].Nodes), &nodes)
	versions := make(map[string]string, len(nodes))
	for _, node := range nodes {
		versions[string(node.ID)] = string(node.Version)
	}
	return versions, err
}
