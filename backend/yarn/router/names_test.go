package router

import (
	"net"
	"net/url"
	"slices"
	"testing"
)

func TestMembersUnderTLSAreCalledByName(t *testing.T) {
	entries := []entry{{address: "https://127.0.0.1:8090"}, {address: "http://127.0.0.1:8088"}, {address: "https://rm1:8090"}, {}}
	before := slices.Clone(entries)
	new(Federation).nameHosts(t.Context(), entries)
	named, _ := url.Parse(entries[0].address)
	if net.ParseIP(named.Hostname()) != nil || named.Port() != "8090" || !slices.Equal(entries[1:], before[1:]) {
		t.Errorf("got %v", entries)
	}
}
