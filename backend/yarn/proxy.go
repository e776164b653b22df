package yarn

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"yarndeck/backend/yarn/auth"
)

// proxies holds the proxy variables. The zero value connects directly.
type proxies struct{ http, https, all, except string }

func proxiesIn(getenv func(string) string) proxies {
	either := func(name string) string {
		return strings.TrimSpace(cmp.Or(getenv(strings.ToLower(name)), getenv(name)))
	}
	return proxies{http: either("HTTP_PROXY"), https: either("HTTPS_PROXY"), all: either("ALL_PROXY"), except: either("NO_PROXY")}
}

func (p proxies) ofScheme(scheme string) string {
	if scheme == "https" {
		return cmp.Or(p.https, p.all)
	}
	return cmp.Or(p.http, p.all)
}

// forWeb returns nil for a direct connection.
func (p proxies) forWeb(target *url.URL) (*url.URL, error) {
	return p.resolve(p.ofScheme(target.Scheme), target.Host)
}

func (p proxies) resolve(setting, address string) (*url.URL, error) {
	if setting == "" {
		return nil, nil
	}
	// The library is asked only about the exceptions, since it connects directly when a proxy is mistyped.
	exceptions := httpproxy.Config{HTTPProxy: "http://proxy", NoProxy: p.except}
	if applies, err := exceptions.ProxyFunc()(&url.URL{Scheme: "http", Host: address}); applies == nil {
		return nil, err
	}
	if !strings.Contains(setting, "://") {
		setting = "http://" + setting
	}
	via, err := url.Parse(setting)
	if err != nil || via.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, via.Scheme) {
		// The setting is not echoed, since it may hold a password.
		return nil, &auth.Error{Problem: "the proxy for " + address + " is not an http, https or socks5 URL", Fix: "correct HTTP_PROXY, HTTPS_PROXY or ALL_PROXY"}
	}
	return via, nil
}

// dial opens an RPC connection: through a SOCKS proxy if ALL_PROXY or that of the web port's scheme is one.
func (p proxies) dial(ctx context.Context, scheme, address string) (net.Conn, error) {
	var dialer proxy.ContextDialer = new(net.Dialer)
	for _, setting := range []string{p.all, p.ofScheme(scheme)} {
		if !strings.HasPrefix(strings.ToLower(setting), "socks") {
			continue
		}
		via, err := p.resolve(setting, address)
		if err != nil {
			return nil, err
		}
		if via != nil {
			socks, err := proxy.FromURL(via, proxy.Direct)
			if err != nil {
				return nil, err
			}
			dialer = socks.(proxy.ContextDialer)
		}
		break
	}
	return dialer.DialContext(ctx, "tcp", address)
}
