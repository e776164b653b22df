package ipc

import (
	"context"
	"errors"
)

// TryAdmin makes a call of the admin port that changes nothing, and says how it logged in. A standby passes, and one who
// is no administrator is refused.
func (s Server) TryAdmin(ctx context.Context) (login string, err error) {
	return s.try(ctx, adminProtocol, "getGroupsForUser", message{}.text(1, s.User))
}

// TryClient is TryAdmin for the client port.
func (s Server) TryClient(ctx context.Context) (login string, err error) {
	return s.try(ctx, clientProtocol, "getClusterMetrics", nil)
}

func (s Server) try(ctx context.Context, protocol, method string, request message) (login string, err error) {
	connection, err := s.connect(ctx, protocol)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	_, err = call(ctx, connection, method, request, (*reply).whole)
	if refusal, ok := errors.AsType[*RemoteError](err); ok && refusal.Standby() {
		err = nil
	}
	if connection.security == nil {
		return "simple authentication", err
	}
	return "Kerberos, " + connection.protection.String(), err
}
