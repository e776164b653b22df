package ipc

import (
	"context"
	"errors"

	"yarndeck/backend/yarn/internal/fault"
)

// AppID is an application's id, in its two numbers.
type AppID struct{ Cluster, Sequence uint64 }

func (id AppID) message() message { return message{}.varint(1, id.Sequence).varint(2, id.Cluster) }

// FindApp fails unless the port serves this caller, and knows the application.
func (c *Client) FindApp(ctx context.Context, id AppID) error {
	_, err := read(ctx, c, "getApplicationReport", message{}.bytes(1, id.message()), (*reply).whole)
	return err
}

// MoveApp moves an application to another queue. It sends nothing, and fails as federation.ErrUnreachable, where the port
// takes a Kerberos login that was not required, since the caller is then somebody else here than on the web port.
func (c *Client) MoveApp(ctx context.Context, id AppID, queue string) error {
	connection, err := c.server.connect(ctx, clientProtocol)
	if err != nil {
		return err
	}
	if connection.security != nil && !c.server.Kerberos.Required {
		connection.Close()
		return fault.Unsent(c.server.Address, errors.New("it takes a Kerberos login, and the web port does not"))
	}
	_, err = connection.callOnce(ctx, "moveApplicationAcrossQueues", message{}.bytes(1, id.message()).text(2, queue))
	return err
}
