package yarn

import (
	"context"
	"net"
	"net/url"

	"yarndeck/backend/yarn/rest"
)

// Description is what a ResourceManager's settings say of its cluster.
type Description struct {
	ClusterID string
	// Peers are the web addresses, without a scheme. There are none where the settings are closed to the caller.
	Peers []*url.URL
}

// WebClients returns the clients of the peers that were named, which share the driver's connections and login. It must be
// called before the driver is used.
func (rm *ResourceManager) WebClients() (clients []*rest.Client) {
	for _, port := range rm.peers() {
		clients = append(clients, port.web)
	}
	return clients
}

// Describe asks one peer afresh, which may be a standby, for the addresses that it has under a scheme.
func Describe(ctx context.Context, web *rest.Client, scheme string) (Description, error) {
	fetch := func(key string) (string, error) { return fetchSetting(ctx, web, key) }
	values, err := fetchEach(fetch, webAddressKey(scheme), clusterIDKey, haKey, peerIDsKey)
	if err != nil {
		return Description{}, err
	}
	told, addresses, suffixes := Description{ClusterID: values[1]}, values[:1], []string{""}
	if ids := peerIDs(values[2], values[3]); len(ids) > 0 {
		var keys []string
		suffixes = nil
		for _, id := range ids {
			keys, suffixes = append(keys, webAddressKey(scheme)+"."+id), append(suffixes, "."+id)
		}
		if addresses, err = fetchEach(fetch, keys...); err != nil {
			return Description{}, err
		}
	}
	for i, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		if port == "" {
			return Description{}, nil
		}
		if Wildcard(host) {
			if host, err = fetch(hostnameKey + suffixes[i]); err != nil {
				return Description{}, err
			}
		}
		if Wildcard(host) {
			host = "localhost"
		}
		told.Peers = append(told.Peers, &url.URL{Host: net.JoinHostPort(host, port)})
	}
	return told, nil
}
