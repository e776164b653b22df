package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"yarndeck/backend/api"
	"yarndeck/backend/yarn/internal/fault"
	"yarndeck/backend/yarn/ipc"
)

const (
	clientAddressKey = "yarn.resourcemanager.address"
	adminAddressKey  = "yarn.resourcemanager.admin.address"
)

// A read can do without the client port, which firewalls often drop, so it waits only this long for it.
const (
	clientDialPatience = 500 * time.Millisecond
	clientCallPatience = 3 * time.Second
	clientPortRestTime = time.Minute
)

// Refresh implements federation.Refresher.
func (rm *ResourceManager) Refresh(ctx context.Context, refresh *api.Refresh) error {
	return rm.write(ctx, func(s *session) error {
		address, err := s.rpcAddress(ctx, adminAddressKey)
		if err != nil {
			return fault.Withheld(err)
		}
		err = ipc.Refresh(ctx, ipc.Server{Address: address, User: s.user, Dial: s.dial}, refresh)
		if refusal, ok := errors.AsType[*ipc.RemoteError](err); ok && refusal.Standby() {
			return s.web.Standby("takes no changes")
		}
		return err
	})
}

// Access implements federation.Reader. The rights are unknown when the client port does not answer.
func (rm *ResourceManager) Access(ctx context.Context, user string) ([]*api.QueueAccess, error) {
	return read(ctx, rm, func(s *session, ctx context.Context) ([]*api.QueueAccess, error) {
		asked := begin(func() (map[string]ipc.Rights, error) {
			return askClientPort(ctx, s, cmp.Or(user, s.user), (*ipc.Client).QueueRights)
		})
		queues, err := s.queueTree(ctx)
		if err != nil {
			return nil, err
		}
		granted, err := asked()
		if _, refused := errors.AsType[*ipc.RemoteError](err); refused {
			return nil, err
		}
		rows := make([]*api.QueueAccess, len(queues))
		for i, queue := range queues {
			rows[i] = &api.QueueAccess{Path: queue.Path}
			rights, known := granted[queue.Path]
			if !known {
				rights, known = granted[queue.Name]
			}
			if known && err == nil {
				rows[i].Submit, rows[i].Administer = &rights.Submit, &rights.Administer
			}
		}
		return rows, nil
	})
}

// askClientPort makes a call as user that its caller can do without, leaving that caller at least half its time.
func askClientPort[T any](ctx context.Context, s *session, user string, call func(*ipc.Client, context.Context) (T, error)) (none T, err error) {
	if time.Now().UnixNano() < s.clientPortRest.Load() {
		return none, errors.New("the client port did not answer a moment ago")
	}
	client, err := s.client.get(ctx, func(ctx context.Context) (*ipc.Client, error) { return s.newClient(ctx, s.user) })
	if err == nil && user != s.user {
		if client, err = s.newClient(ctx, user); err == nil {
			defer client.Close()
		}
	}
	if err != nil {
		return none, err
	}
	patience := clientCallPatience
	if deadline, set := ctx.Deadline(); set {
		patience = min(patience, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result, err := call(client, ctx)
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		s.clientPortRest.Store(time.Now().Add(clientPortRestTime).UnixNano())
	}
	return result, err
}

func (s *session) newClient(ctx context.Context, user string) (*ipc.Client, error) {
	address, err := s.rpcAddress(ctx, clientAddressKey)
	if err != nil {
		return nil, err
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, clientDialPatience)
		defer cancel()
		return s.dial(ctx, network, address)
	}
	return ipc.NewClient(ipc.Server{Address: address, User: user, Dial: dial}), nil
}

// rpcAddress finds one of this peer's RPC ports. It never guesses one, which might be another cluster's.
func (s *session) rpcAddress(ctx context.Context, key string) (string, error) {
	values, err := s.settingsOf(ctx, key, "yarn.resourcemanager.ha.id")
	if err != nil {
		return "", err
	}
	address, peer := values[0], values[1]
	if peer != "" {
		own, err := s.setting(ctx, key+"."+peer)
		if err != nil {
			return "", err
		}
		address = cmp.Or(own, address)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("the RPC port is unknown, because %s/conf does not show %s to %s", s.web.Address(), key, s.user)
	}
	return net.JoinHostPort(reachableHost(host, s.web.Hostname()), port), nil
}

// reachableHost replaces a host that means "this machine" to the ResourceManager with the name by which it was reached.
func reachableHost(host, webHost string) string {
	ip, err := netip.ParseAddr(host)
	if host == "" || host == "localhost" || err == nil && (ip.IsUnspecified() || ip.IsLoopback()) {
		return webHost
	}
	return host
}
