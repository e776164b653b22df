// Package yarn drives a real ResourceManager as a federation.SubCluster. It reads over REST, and uses Hadoop IPC for
// what REST lacks: the refreshes, Fair weights and queue rights.
package yarn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"yarndeck/backend/federation"
	"yarndeck/backend/yarn/internal/fault"
	"yarndeck/backend/yarn/ipc"
	"yarndeck/backend/yarn/rest"
)

// ResourceManager is the active one of an endpoint's peers. Its calls last as long as their contexts allow.
type ResourceManager struct {
	user      string
	dial      ipc.Dialer
	transport *http.Transport
	peers     []*rest.Client

	mu sync.Mutex
	// active is replaced when its session may no longer be true.
	active *memo[*session]
}

var _ federation.SubCluster = (*ResourceManager)(nil)

// New does no I/O.
func New(endpoint Endpoint, options Options) *ResourceManager {
	dial := new(net.Dialer).DialContext
	rm := &ResourceManager{
		user: options.User,
		dial: dial,
		transport: &http.Transport{
			DialContext:            dial,
			MaxIdleConnsPerHost:    8,
			IdleConnTimeout:        time.Minute,
			MaxResponseHeaderBytes: 1 << 20,
		},
		active: new(memo[*session]),
	}
	for _, address := range endpoint.URLs {
		rm.peers = append(rm.peers, rest.NewClient(address, options.User, rm.transport))
	}
	return rm
}

// Close drops the connections that are kept between calls.
func (rm *ResourceManager) Close() {
	rm.forget(rm.current())
	rm.transport.CloseIdleConnections()
}

func (rm *ResourceManager) current() *memo[*session] {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	return rm.active
}

func (rm *ResourceManager) forget(active *memo[*session]) {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	if rm.active != active {
		return
	}
	rm.active = new(memo[*session])
	if s, known := active.peek(); known {
		s.close()
	}
}

// elect asks every peer at once, because a hung one answers nothing. A lone peer is taken on trust, so that its
// identity can be checked beside the first read.
func (rm *ResourceManager) elect(ctx context.Context) (*session, error) {
	if len(rm.peers) == 1 {
		return rm.newSession(rm.peers[0]), nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan *session, len(rm.peers))
	causes := make([]string, len(rm.peers))
	for i, peer := range rm.peers {
		go func() {
			s := rm.newSession(peer)
			if _, err := s.identify(ctx); err != nil {
				s, causes[i] = nil, err.Error()
			}
			answers <- s
		}()
	}
	for range rm.peers {
		if s := <-answers; s != nil {
			return s, nil
		}
	}
	return nil, federation.Unreachable(fmt.Errorf("no active ResourceManager: %s", strings.Join(causes, "; ")))
}

// do runs call on the active peer. When that peer has lost its role, restarted, or gone while others remain, it finds
// the active again and repeats a call that certainly did nothing or, being a read, may be made twice.
func (rm *ResourceManager) do(ctx context.Context, repeatable bool, call func(*session) error) error {
	for last := false; ; last = true {
		active := rm.current()
		s, err := active.get(ctx, rm.elect)
		if err != nil {
			return fault.Withheld(err)
		}
		_, established := s.info.peek()
		err = call(s)
		moved := errors.Is(err, rest.ErrStandby) || errors.Is(err, errRestarted)
		if !moved && !fault.Silent(err) || errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		rm.forget(active)
		harmless := repeatable || errors.Is(err, federation.ErrUnreachable)
		hopeful := established && (moved || len(rm.peers) > 1)
		if last || !harmless || !hopeful || ctx.Err() != nil {
			return err
		}
	}
}

// read runs fetch, and on a new session checks beside it that the peer is an active ResourceManager. That check's
// failure explains more than fetch's, and a Router or a standby may answer fetch with plausible data.
func read[T any](ctx context.Context, rm *ResourceManager, fetch func(*session, context.Context) (T, error)) (T, error) {
	return readChecked(ctx, rm, (*session).identify, fetch)
}

func readChecked[T any](
	ctx context.Context, rm *ResourceManager,
	check func(*session, context.Context) (clusterInfo, error), fetch func(*session, context.Context) (T, error),
) (T, error) {
	var result T
	err := rm.do(ctx, true, func(s *session) (err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		fetched := begin(func() (T, error) { return fetch(s, ctx) })
		if _, err := check(s, ctx); err != nil {
			return err
		}
		result, err = fetched()
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}

// write runs send once the peer is known to be an active ResourceManager.
func (rm *ResourceManager) write(ctx context.Context, send func(*session) error) error {
	return rm.do(ctx, false, func(s *session) error {
		if _, err := s.identify(ctx); err != nil {
			return fault.Withheld(err)
		}
		return send(s)
	})
}
