package backend

import (
	"context"
	"log/slog"
	"math"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"yarndeck/backend/api"
)

const (
	// largestRequest leaves room for a label edit that names a million nodes.
	largestRequest = 64 << 20
	pipeBuffer     = 64 << 10
	// longestDrain is the wait for a caller who has stopped reading a change's reports, and lastWords that for the final
	// report to leave the process.
	longestDrain = time.Minute
	lastWords    = 500 * time.Millisecond
)

// Caller is who is at the other end of a connection. It is fixed when the connection is made, by whoever authenticated
// it, so nothing that a client sends can add to its rights.
type Caller struct {
	// Name goes into the audit trail. Empty is whoever yarndeck is to YARN at the time.
	Name string
	// ReadOnlyReason, when set, refuses every change from this caller.
	ReadOnlyReason string
}

// readOnlyHeader, in a call's metadata, gives up the right to change anything.
const readOnlyHeader = "yarndeck-read-only"

// callerAddress carries a Caller through gRPC as the remote address of its connection. Restrained stands in for a caller
// who sends readOnlyHeader.
type callerAddress struct{ caller, restrained *Caller }

func addressOf(caller Caller) callerAddress {
	return callerAddress{&caller, &Caller{Name: caller.Name, ReadOnlyReason: "yarndeck was started with --read-only"}}
}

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
			if len(metadata.ValueFromIncomingContext(ctx, readOnlyHeader)) > 0 {
				return address.restrained
			}
			return address.caller
		}
	}
	return &Caller{Name: "unknown", ReadOnlyReason: "the caller is not identified"}
}

type server struct {
	grpc    *grpc.Server
	health  *health.Server
	serving sync.WaitGroup
	// applying is held for reading by each Apply call.
	applying sync.RWMutex
}

func newServer(service *Service) *server {
	s := &server{health: health.NewServer()}
	s.grpc = grpc.NewServer(
		grpc.MaxRecvMsgSize(largestRequest),
		grpc.WaitForHandlers(true),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
			defer conclude(call.FullMethod, &err)
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, call *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
			defer conclude(call.FullMethod, &err)
			if call.FullMethod == api.Deck_Apply_FullMethodName {
				s.applying.RLock()
				defer s.applying.RUnlock()
			}
			return handle(service, stream)
		}),
	)
	api.RegisterDeckServer(s.grpc, service)
	s.health.SetServingStatus(api.Deck_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_SERVING)
	healthpb.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
	return s
}

// conclude, deferred, gives a handler's error its code, and keeps one caller's panic from ending everybody's calls.
func conclude(method string, err *error) {
	if fault := recover(); fault != nil {
		slog.Error("a call panicked", "method", method, "panic", fault, "stack", string(debug.Stack()))
		*err = status.Error(codes.Internal, "an internal error ended the call; the log has the details")
	}
	*err = asStatus(*err)
}

// serve takes the calls of one caller until the listener is closed.
func (s *server) serve(listener net.Listener, caller Caller) {
	// Serve always ends with an error, which means nothing.
	s.serving.Go(func() { _ = s.grpc.Serve(callerListener{listener, addressOf(caller)}) })
}

// Connection is a client of a Service.
type Connection struct {
	api.DeckClient
	client *grpc.ClientConn
	// pipe is nil when the service is in another process.
	pipe net.Listener
}

func newConnection(dial func(context.Context) (net.Conn, error), options ...grpc.DialOption) (*Connection, error) {
	client, err := grpc.NewClient("passthrough:///yarndeck", append(options,
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithIdleTimeout(0),
	)...)
	if err != nil {
		return nil, err
	}
	return &Connection{DeckClient: api.NewDeckClient(client), client: client}, nil
}

// Connect opens a gRPC connection through memory, on which every call is the caller's.
func (s *Service) Connect(caller Caller) (*Connection, error) {
	pipe := bufconn.Listen(pipeBuffer)
	connection, err := newConnection(pipe.DialContext)
	if err != nil {
		return nil, err
	}
	connection.pipe = pipe
	s.server.serve(pipe, caller)
	return connection, nil
}

// Close ends the connection's calls. A change that has been sent still runs to its end.
func (c *Connection) Close() error {
	if c.pipe != nil {
		_ = c.pipe.Close() // closing a pipe cannot fail
	}
	return c.client.Close()
}

// Drain takes no more calls, and gives those who are applying a change time to hear how it ends. Close must follow.
func (s *Service) Drain() {
	s.server.health.Shutdown()
	stopped, applied := make(chan struct{}), make(chan struct{})
	s.server.serving.Go(func() {
		defer close(stopped)
		s.server.grpc.GracefulStop()
	})
	s.server.serving.Go(func() {
		s.server.applying.Lock()
		defer s.server.applying.Unlock()
		close(applied)
	})
	select {
	case <-applied:
	case <-time.After(longestDrain):
	}
	select {
	case <-stopped:
	case <-time.After(lastWords): // a watcher never leaves by itself
	}
}

// Close ends every connection, and returns when the changes in flight have been audited.
func (s *Service) Close() {
	s.server.grpc.Stop()
	s.server.serving.Wait()
}
