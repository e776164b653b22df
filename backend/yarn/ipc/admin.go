package ipc

import (
	"context"
	"errors"
	"fmt"

	"yarndeck/backend/api"
)

const adminProtocol = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"

// Refresh asks an admin port to reread the files of one kind.
func Refresh(ctx context.Context, server Server, refresh *api.Refresh) error {
	method, request, err := refreshCall(refresh)
	if err != nil {
		return err
	}
	_, err = server.Admin(ctx, method, request)
	return err
}

// Admin makes an admin call.
func (s Server) Admin(ctx context.Context, method string, request []byte) (response []byte, err error) {
	connection, err := s.connect(ctx, adminProtocol)
	if err != nil {
		return nil, err
	}
	return connection.callOnce(ctx, method, request)
}

func refreshCall(refresh *api.Refresh) (method string, request message, err error) {
	switch refresh.GetKind() {
	case api.RefreshKind_REFRESH_KIND_QUEUES:
		return "refreshQueues", nil, nil
	case api.RefreshKind_REFRESH_KIND_NODES:
		request, err = decommission(refresh)
		return "refreshNodes", request, err
	case api.RefreshKind_REFRESH_KIND_NODE_RESOURCES:
		return "refreshNodesResources", nil, nil
	case api.RefreshKind_REFRESH_KIND_ADMIN_ACLS:
		return "refreshAdminAcls", nil, nil
	case api.RefreshKind_REFRESH_KIND_SERVICE_ACLS:
		return "refreshServiceAcls", nil, nil
	case api.RefreshKind_REFRESH_KIND_USER_GROUPS:
		return "refreshUserToGroupsMappings", nil, nil
	case api.RefreshKind_REFRESH_KIND_SUPERUSER_GROUPS:
		return "refreshSuperUserGroupsConfiguration", nil, nil
	case api.RefreshKind_REFRESH_KIND_MAX_PRIORITY:
		return "refreshClusterMaxPriority", nil, nil
	}
	return "", nil, fmt.Errorf("there is no refresh of kind %d", refresh.GetKind())
}

func decommission(refresh *api.Refresh) (message, error) {
	const normal, graceful = 1, 2
	switch {
	case refresh.Immediate == (refresh.GracefulSeconds != nil):
		return nil, errors.New("a refresh of nodes must be either graceful or immediate")
	case refresh.Immediate:
		return message{}.varint(1, normal), nil
	}
	return message{}.varint(1, graceful).varint(2, uint64(*refresh.GracefulSeconds)), nil
}
