package yarn

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"yarndeck/backend/yarn/ipc"
)

const (
	clientAddressKey = "yarn.resourcemanager.address"
	adminAddressKey  = "yarn.resourcemanager.admin.address"
	principalKey     = "yarn.resourcemanager.principal"
	peerIDsKey       = "yarn.resourcemanager.ha.rm-ids"
	ownIDKey         = "yarn.resourcemanager.ha.id"
	clusterIDKey     = "yarn.resourcemanager.cluster-id"
	hostnameKey      = "yarn.resourcemanager.hostname"
	haKey            = "yarn.resourcemanager.ha.enabled"
)

// maxPeers is well above the two or three that clusters have.
const maxPeers = 16

func webAddressKey(scheme string) string {
	if scheme == "https" {
		return "yarn.resourcemanager.webapp.https.address"
	}
	return "yarn.resourcemanager.webapp.address"
}

func peerIDs(enabled, list string) []string {
	if !strings.EqualFold(strings.TrimSpace(enabled), "true") {
		return nil
	}
	ids := strings.Fields(strings.ReplaceAll(list, ",", " "))
	return ids[:min(len(ids), maxPeers)]
}

// rpcServer finds one of this peer's RPC ports. It never guesses one, which might be another cluster's.
func (s *session) rpcServer(ctx context.Context, key string) (ipc.Server, error) {
	site := s.connector.options.Site
	address, principal, pattern := s.siteAddress(key), site(principalKey), site(principalKey+".pattern")
	if address == "" {
		askedPrincipal := begin(func() (string, error) { return s.setting(ctx, principalKey) })
		var err error
		if address, err = s.confAddress(ctx, key); err != nil {
			return ipc.Server{}, err
		}
		own, err := askedPrincipal()
		if err != nil {
			return ipc.Server{}, err
		}
		principal = cmp.Or(own, principal)
	}
	return s.connector.RPC(s.Port, address, principal, pattern), nil
}

// siteAddress returns "" unless the site files have this peer's web address, and so are known to describe it.
func (s *session) siteAddress(key string) string {
	site := s.connector.options.Site
	ids := peerIDs(site(haKey), site(peerIDsKey))
	if len(ids) == 0 {
		ids = []string{""}
	}
	for _, id := range ids {
		address := addressInSite(site, key, id)
		host, _, err := net.SplitHostPort(address)
		if err == nil && !Wildcard(host) && strings.EqualFold(addressInSite(site, webAddressKey(s.base.Scheme), id), s.base.Host) {
			return address
		}
	}
	return ""
}

// addressInSite applies Hadoop's rule that an address which is left out is the host name with the usual port.
func addressInSite(site func(string) string, key, id string) string {
	port := map[string]string{clientAddressKey: "8032", adminAddressKey: "8033", webAddressKey("http"): defaultWebPort, webAddressKey("https"): "8090"}[key]
	suffix := strings.TrimSuffix("."+id, ".")
	address := strings.TrimSpace(cmp.Or(site(key+suffix), site(hostnameKey+suffix)))
	if _, _, err := net.SplitHostPort(address); err != nil {
		return net.JoinHostPort(address, port)
	}
	return address
}

func (s *session) confAddress(ctx context.Context, key string) (string, error) {
	if s.web.Gateway() {
		return "", fmt.Errorf("this needs an RPC port, and the gateway %s passes only REST; name the ResourceManager itself", s.web.Address())
	}
	values, err := s.settingsOf(ctx, key, ownIDKey)
	if err != nil {
		return "", err
	}
	address, id := values[0], values[1]
	if id != "" {
		own, err := s.setting(ctx, key+"."+id)
		if err != nil {
			return "", err
		}
		address = cmp.Or(own, address)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("the RPC port is unknown, because %s/conf does not show %s; give the site files with --conf", s.web.Address(), key)
	}
	return net.JoinHostPort(reachableHost(host, s.web.Hostname()), port), nil
}

// otherPeers returns the web addresses of the rest of this peer's HA group, with this one's scheme.
func (s *session) otherPeers(ctx context.Context) []*url.URL {
	enabled, err := s.setting(ctx, haKey)
	if err != nil || !strings.EqualFold(enabled, "true") {
		return nil
	}
	values, err := s.settingsOf(ctx, peerIDsKey, ownIDKey)
	if err != nil {
		return nil
	}
	var keys []string
	for _, id := range peerIDs(enabled, values[0]) {
		if id != values[1] {
			keys = append(keys, webAddressKey(s.base.Scheme)+"."+id)
		}
	}
	addresses, err := s.settingsOf(ctx, keys...)
	if err != nil {
		return nil
	}
	var peers []*url.URL
	for _, address := range addresses {
		if host, port, err := net.SplitHostPort(address); err == nil {
			if peer, err := parseAddress(s.base.Scheme + "://" + net.JoinHostPort(reachableHost(host, s.web.Hostname()), port)); err == nil && *peer != *s.base {
				peers = append(peers, peer)
			}
		}
	}
	return peers
}

// Wildcard reports whether a host in the settings stands for every interface.
func Wildcard(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "" || err == nil && ip.IsUnspecified()
}

// reachableHost replaces a host that means "this machine" to the ResourceManager with the name by which it was reached.
func reachableHost(host, webHost string) string {
	if Wildcard(host) || host == "localhost" || net.ParseIP(host).IsLoopback() {
		return webHost
	}
	return host
}
