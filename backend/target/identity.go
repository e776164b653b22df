package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"yarndeck/backend/federation"
	"yarndeck/backend/yarn"
	"yarndeck/backend/yarn/rest"
)

// identityPatience is short because a cluster that does not say who it is can still be changed.
const identityPatience = 2 * time.Second

// identifier finds out which cluster the addresses of one ResourceManager or HA group lead to.
//
// Cloned clusters describe themselves alike, and a tunnel or a slip of the comma can put any of them behind an address. So
// a description counts only if every address that was named is, from this machine, one of those that it gives.
type identifier struct {
	named    []*url.URL
	clients  []*rest.Client
	patience time.Duration
	lookUp   func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// newIdentifier returns nil for a cluster behind a proxy or a gateway, whose own addresses say nothing of the way there.
func newIdentifier(named []*url.URL, driver *yarn.ResourceManager, options yarn.Options, timeout time.Duration) *identifier {
	if options.Basic.User != "" || slices.ContainsFunc(named, func(address *url.URL) bool { return address.Path != "" }) {
		return nil
	}
	return &identifier{named: named, clients: driver.WebClients(), patience: min(identityPatience, timeout/5), lookUp: net.DefaultResolver.LookupNetIP}
}

// identify is a store.Identifier. It takes the first answer, which a standby can give too. The identity is stored data: a
// change to its form stops earlier entries from being shared.
func (i *identifier) identify(ctx context.Context) (identity string, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, i.patience)
	defer cancel()
	// Asking a peer takes several connections and logins, so the next is asked only when one has failed or is slow.
	headStart := i.patience / 20
	answers := make(chan *yarn.Description, len(i.clients))
	for asked, failed := 0, 0; failed < len(i.clients); {
		var overdue <-chan time.Time
		if asked < len(i.clients) {
			go func(peer int) { answers <- i.describe(ctx, peer) }(asked)
			asked, overdue = asked+1, time.After(headStart)
		}
		select {
		case <-overdue:
		case told := <-answers:
			if told != nil {
				identity = i.verify(ctx, told)
				return identity, ctx.Err() == nil
			}
			failed++
		}
	}
	return "", false
}

// describe is nil for a peer that fails.
func (i *identifier) describe(ctx context.Context, peer int) (told *yarn.Description) {
	_ = federation.Contain(func() error {
		described, err := yarn.Describe(ctx, i.clients[peer], i.named[peer].Scheme)
		if err == nil {
			told = &described
		}
		return err
	})
	return told
}

// verify returns a digest of the cluster's id and its peers, each with what its name stands for here; or "" if an address
// that was named is none of theirs.
func (i *identifier) verify(ctx context.Context, told *yarn.Description) string {
	peers := federation.FanOut(told.Peers, func(address *url.URL) socket { return i.socketOf(ctx, address) })
	for _, named := range federation.FanOut(i.named, func(address *url.URL) socket { return i.socketOf(ctx, address) }) {
		if !slices.ContainsFunc(peers, named.is) {
			return ""
		}
	}
	words := make([]string, len(peers))
	for n, peer := range peers {
		words[n] = net.JoinHostPort(peer.host, peer.port) + "=" + strings.Join(peer.ips, ",")
	}
	slices.Sort(words)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(told.ClusterID+"\n"+strings.Join(words, " "))))
}

// socket is where a web address leads. It has no ips when only a proxy can look the host up.
type socket struct {
	host, port string
	ips        []string
}

func (i *identifier) socketOf(ctx context.Context, address *url.URL) socket {
	s := socket{host: strings.ToLower(address.Hostname()), port: cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])}
	if s.host == "localhost" {
		s.host = "127.0.0.1"
	}
	ips, _ := i.lookUp(ctx, "ip", s.host)
	for _, ip := range ips {
		s.ips = append(s.ips, ip.Unmap().String())
	}
	slices.Sort(s.ips)
	return s
}

// is holds only if every way that s may be dialled leads to the peer.
func (s socket) is(peer socket) bool {
	elsewhere := len(s.ips) == 0 || slices.ContainsFunc(s.ips, func(ip string) bool { return !slices.Contains(peer.ips, ip) })
	return s.port == peer.port && (s.host == peer.host || !elsewhere)
}
