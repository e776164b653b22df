package yarn

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseEndpoint(t *testing.T) {
	for text, want := range map[string]string{
		"rm1":                               " [http://rm1:8088]",
		" RM1:80 ":                          " [http://rm1:80]",
		"[::1]":                             " [http://[::1]:8088]",
		"east = rm1, HTTPS://rm2:8090/,rm1": "east [http://rm1:8088 https://rm2:8090]",
		"rm1/cluster":                       " [http://rm1:8088]",
		"rm1/cluster/scheduler?open=a#b":    " [http://rm1:8088]",
		"http://cluster:1/ws/v1/cluster/apps?states=NEW": " [http://cluster:1]",
		"https://proxy/clusters/a/cluster/apps":          " [https://proxy/clusters/a]",
	} {
		endpoint, err := ParseEndpoint(text)
		if got := fmt.Sprintf("%s %v", endpoint.ID, endpoint.URLs); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "missing", "east=": "missing", "rm1,": "missing", "=rm1": "id", "a b=rm1": "id", "a=rm1,b=rm2": "not an address",
		"rm1:port": "not an address", "r m": "not an address", "rm1:70000": "port", "hdfs://nn": "http", "http://me:secret@rm1": "password",
	} {
		if _, err := ParseEndpoint(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v; want an error about %q", text, err, want)
		}
	}
}

func FuzzParseEndpoint(f *testing.F) {
	f.Add("east=rm1,https://rm2:8090/proxy/cluster")
	f.Fuzz(func(t *testing.T, text string) {
		endpoint, err := ParseEndpoint(text)
		if err == nil && (len(endpoint.URLs) == 0 || endpoint.URLs[0].Hostname() == "") {
			t.Errorf("%q gave %v", text, endpoint)
		}
	})
}

func TestReachableHost(t *testing.T) {
	for host, want := range map[string]string{"": "web", "0.0.0.0": "web", "::": "web", "localhost": "web", "127.0.1.1": "web", "rm1": "rm1"} {
		if got := reachableHost(host, "web"); got != want {
			t.Errorf("%q: got %q, want %q", host, got, want)
		}
	}
}
