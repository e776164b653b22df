package yarn

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const defaultWebPort = "8088"

// Endpoint names one sub-cluster by the web addresses of its ResourceManager and that one's HA peers.
type Endpoint struct {
	// ID is empty unless the user gave one.
	ID   string
	URLs []*url.URL
}

// ParseEndpoint reads "[ID=]URL[,URL]". An address may be "host", "host:port", or that of any page of the
// ResourceManager. Without a scheme it means HTTP, on port 8088 by default; with one, the port is as in a browser.
func ParseEndpoint(text string) (Endpoint, error) {
	var endpoint Endpoint
	if id, rest, found := strings.Cut(text, "="); found && !strings.ContainsAny(id, ":/?") {
		endpoint.ID, text = strings.TrimSpace(id), rest
		if endpoint.ID == "" || strings.ContainsFunc(endpoint.ID, func(r rune) bool { return r == ',' || r == ' ' || !unicode.IsPrint(r) }) {
			return Endpoint{}, fmt.Errorf("%q cannot be a sub-cluster's id: write ID=URL, with no spaces or commas in the id", id)
		}
	}
	for part := range strings.SplitSeq(text, ",") {
		address, err := parseAddress(strings.TrimSpace(part))
		if err != nil {
			return Endpoint{}, err
		}
		if !slices.ContainsFunc(endpoint.URLs, func(known *url.URL) bool { return *known == *address }) {
			endpoint.URLs = append(endpoint.URLs, address)
		}
	}
	return endpoint, nil
}

func parseAddress(text string) (*url.URL, error) {
	switch {
	case text == "":
		return nil, errors.New("a ResourceManager's address is missing: write [ID=]URL[,URL]")
	case strings.Contains(text, "@"): // the text is not echoed, since it may hold a password
		return nil, errors.New("a ResourceManager's address cannot hold a user name or password")
	}
	bare, whole := !strings.Contains(text, "://"), text
	if bare {
		whole = "http://" + text
	}
	address, err := url.Parse(whole)
	if err != nil || address.Hostname() == "" || strings.Contains(address.Hostname(), "=") {
		return nil, fmt.Errorf("%q is not an address such as rm1:8088 or https://rm1:8090", text)
	}
	if address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an http or https address", text)
	}
	host := strings.ToLower(address.Host)
	if port := address.Port(); port == "" && bare {
		host = net.JoinHostPort(strings.ToLower(address.Hostname()), defaultWebPort)
	} else if number, err := strconv.ParseUint(port, 10, 16); port != "" && (err != nil || number == 0) {
		return nil, fmt.Errorf("the port in %q is not between 1 and 65535", text)
	}
	return &url.URL{Scheme: address.Scheme, Host: host, Path: basePath(address.Path)}, nil
}

// basePath drops a ResourceManager's own page from path, and keeps what a proxy puts before it.
func basePath(path string) string {
	path += "/"
	// A gateway's topology may itself be called "cluster".
	if at := strings.Index(path, "/resourcemanager/"); at >= 0 && strings.Count(path[:at], "/") >= 2 {
		return path[:at] + "/resourcemanager"
	}
	for _, page := range []string{"/ws/v1/", "/cluster/", "/ui2/"} {
		path, _, _ = strings.Cut(path, page)
	}
	return strings.TrimRight(path, "/")
}
