package backend

import (
	"context"
	"math"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/test/bufconn"

	"yarndeck/backend/api"
)

const (
	// largestRequest leaves room for a label edit that names a million nodes.
	largestRequest = 64 << 20
	pipeBuffer     = 64 << 10
)

// Caller is who is at the other end of a connection. It is fixed when the connection is made, by whoever authenticated
// it, so nothing that a client sends can change it.
type Caller struct {
	// Name goes into the audit trail.
	Name string
	// ReadOnlyReason, when set, refuses every change from this caller.
	ReadOnlyReason string
}

// callerAddress carries a Caller through gRPC as the remote address of its connection.
type callerAddress struct{ caller *Caller }

func (callerAddress) Network() string  { return "yarndeck" }
func (a callerAddress) String() string { return a.caller.Name }

type callerConn struct {
	net.Conn
	address callerAddress
}

func (c callerConn) RemoteAddr() net.Addr { return c.address }

type callerListener struct {
	net.Listener
	address callerAddress
}

func (l callerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return callerConn{conn, l.address}, nil
}

func callerOf(ctx context.Context) *Caller {
	if remote, ok := peer.FromContext(ctx); ok {
		if address, ok := remote.Addr.(callerAddress); ok {
			return address.caller
		}
	}
	return &Caller{Name: "unknown", ReadOnlyReason: "the caller is not identified"}
}

type server struct {
	grpc    *grpc.Server
	serving sync.WaitGroup
}

func newServer(service *Service) *server {
	s := &server{grpc: grpc.NewServer(
		grpc.MaxRecvMsgSize(largestRequest),
		grpc.WaitForHandlers(true),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			reply, err := handle(ctx, request)
			return reply, asStatus(err)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return asStatus(handle(service, stream))
		}),
	)}
	api.RegisterDeckServer(s.grpc, service)
	return s
}

// Connection is a client of a Service in the same process.
type Connection struct {
	api.DeckClient
	client   *grpc.ClientConn
	listener net.Listener
}

// Connect opens a gRPC connection through memory, on which every call is the caller's.
func (s *Service) Connect(caller Caller) (*Connection, error) {
	pipe := bufconn.Listen(pipeBuffer)
	client, err := grpc.NewClient("passthrough:///yarndeck",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithIdleTimeout(0),
	)
	if err != nil {
		return nil, err
	}
	// Serve ends, with an error that means nothing, when the pipe is closed.
	s.server.serving.Go(func() { _ = s.server.grpc.Serve(callerListener{pipe, callerAddress{&caller}}) })
	return &Connection{DeckClient: api.NewDeckClient(client), client: client, listener: pipe}, nil
}

// Close ends the connection's calls. A change that has been sent still runs to its end.
func (c *Connection) Close() error {
	_ = c.listener.Close() // closing a pipe cannot fail
	return c.client.Close()
}

// Close ends every connection, and returns when the changes in flight have been audited.
func (s *Service) Close() {
	s.server.grpc.Stop()
	s.server.serving.Wait()
}
