package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"yarndeck/backend/federation"
	"yarndeck/backend/yarn"
	"yarndeck/backend/yarn/rest"
)

const (
	settingPrefix = "yarn.resourcemanager."
	// identityPatience is short because a cluster that does not say who it is can still be changed.
	identityPatience = 2 * time.Second
	mostPeers        = 16
)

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
func newIdentifier(named []*url.URL, connector *yarn.Connector, timeout time.Duration) *identifier {
	i := &identifier{named: named, patience: min(identityPatience, timeout/5), lookUp: net.DefaultResolver.LookupNetIP}
	for _, address := range named {
		port := connector.Port(address)
		if address.Path != "" || port.Basic.User != "" {
			return nil
		}
		i.clients = append(i.clients, port.Client())
	}
	return i
}

// identify is a store.Identifier. It takes the first answer, which a standby can give too. The identity is stored data: a
// change to its form stops earlier entries from being shared.
func (i *identifier) identify(ctx context.Context) (identity string, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, i.patience)
	defer cancel()
	answers := make(chan *description, len(i.clients))
	for peer, client := range i.clients {
		go func() { answers <- describe(ctx, client, i.named[peer].Scheme) }()
	}
	for range i.clients {
		if told := <-answers; told != nil {
			identity = i.verify(ctx, told)
			return identity, ctx.Err() == nil
		}
	}
	return "", false
}

// verify returns a digest of the cluster's id and its peers, each with what its name stands for here; or "" if an address
// that was named is none of theirs.
func (i *identifier) verify(ctx context.Context, told *description) string {
	peers := federation.FanOut(told.peers, func(address *url.URL) socket { return i.socketOf(ctx, address) })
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
	return fmt.Sprintf("%x", sha256.Sum256([]byte(told.id+"\n"+strings.Join(words, " "))))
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

// description is what a ResourceManager's settings say of its cluster. It has no peers where they are closed to the caller.
type description struct {
	id    string
	peers []*url.URL
}

// describe returns nil when the ResourceManager does not answer.
func describe(ctx context.Context, client *rest.Client, scheme string) *description {
	webKey := map[string]string{"http": "webapp.address", "https": "webapp.https.address"}[scheme]
	values, err := askSettings(ctx, client, webKey, "cluster-id", "ha.enabled", "ha.rm-ids")
	if err != nil {
		return unanswered(err)
	}
	told, addresses, suffixes := &description{id: values[1]}, values[:1], []string{""}
	if strings.EqualFold(values[2], "true") {
		ids := strings.Fields(strings.ReplaceAll(values[3], ",", " "))
		var keys []string
		suffixes = nil
		for _, id := range ids[:min(len(ids), mostPeers)] {
			keys, suffixes = append(keys, webKey+"."+id), append(suffixes, "."+id)
		}
		if addresses, err = askSettings(ctx, client, keys...); err != nil {
			return unanswered(err)
		}
	}
	for n, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		if port == "" {
			return &description{}
		}
		if everyInterface(host) {
			if values, err = askSettings(ctx, client, "hostname"+suffixes[n]); err != nil {
				return unanswered(err)
			}
			if host = values[0]; everyInterface(host) {
				host = "localhost"
			}
		}
		told.peers = append(told.peers, &url.URL{Host: net.JoinHostPort(host, port)})
	}
	return told
}

// unanswered tells a ResourceManager that is silent from one that keeps its settings to itself.
func unanswered(err error) *description {
	if errors.Is(err, federation.ErrUnreachable) || errors.Is(err, federation.ErrUnanswered) {
		return nil
	}
	return &description{}
}

func everyInterface(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// askSettings returns the values in the order of the keys, with "" for one that is not set.
func askSettings(ctx context.Context, client *rest.Client, keys ...string) ([]string, error) {
	type property struct {
		Value rest.Text `json:"value"`
	}
	values := make([]string, len(keys))
	var asking errgroup.Group
	for n, key := range keys {
		asking.Go(func() error {
			found, err := rest.GetRooted[property](ctx, client, "conf", url.Values{"name": {settingPrefix + key}}, "property")
			if status, refused := errors.AsType[*rest.StatusError](err); refused && status.Code == http.StatusNotFound {
				return nil
			}
			values[n] = strings.TrimSpace(string(found.Value))
			return err
		})
	}
	return values, asking.Wait()
}
