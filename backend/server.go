package backend

import (
	"context"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"yarndeck/backend/api"
)

const (
	// largestRequest leaves room for a label edit that names a million nodes.
	largestRequest = 64 << 20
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

// server is the service's gRPC side. A command that only lists never starts it.
type server struct {
	service *Service
	// starting makes grpc and health, or leaves them nil for a service that was closed first.
	starting sync.Once
	grpc     *grpc.Server
	health   *health.Server
	serving  sync.WaitGroup
	// applying is held for reading by each Apply call.
	applying sync.RWMutex
}

func (s *server) start() {
	s.health = health.NewServer()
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
	api.RegisterDeckServer(s.grpc, s.service)
	s.health.SetServingStatus(api.Deck_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_SERVING)
	healthpb.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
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
	if s.starting.Do(s.start); s.grpc == nil {
		_ = listener.Close() // as a server that has stopped would
		return
	}
	// Serve always ends with an error, which means nothing.
	s.serving.Go(func() { _ = s.grpc.Serve(callerListener{listener, addressOf(caller)}) })
}

// Drain takes no more calls, and gives those who are applying a change time to hear how it ends. Close must follow.
func (s *Service) Drain() {
	s.server.starting.Do(s.server.start)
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
	if s.server.starting.Do(func() {}); s.server.grpc != nil {
		s.server.grpc.Stop()
	}
	s.server.serving.Wait()
}
