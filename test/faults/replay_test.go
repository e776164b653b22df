package faults

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// manner is how a ResourceManager delivers a reply.
type manner func(w http.ResponseWriter, request *http.Request, reply string)

func whole(w http.ResponseWriter, _ *http.Request, reply string) { _, _ = w.Write([]byte(reply)) }

// edited swaps old and new texts, given in pairs.
func edited(pairs ...string) manner {
	replacer := strings.NewReplacer(pairs...)
	return func(w http.ResponseWriter, request *http.Request, reply string) {
		whole(w, request, replacer.Replace(reply))
	}
}

// replay is the web port of one of the lab's ResourceManagers, answering from the driver's recordings.
type replay struct {
	*httptest.Server
	member string
	manner atomic.Pointer[manner]
	// dead resets each connection. The port stays bound, so that no other test can be given it.
	dead atomic.Bool
}

func newReplay(t *testing.T, member string, behaves manner) *replay {
	r := &replay{member: member}
	r.behave(behaves)
	r.Server = httptest.NewUnstartedServer(r)
	r.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew && r.dead.Load() {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	}
	r.Start()
	t.Cleanup(func() { r.die(); r.Close() })
	return r
}

func (r *replay) flag() string { return r.member + "=" + r.URL }

func (r *replay) behave(next manner) {
	r.manner.Store(&next)
	r.dead.Store(false)
}

func (r *replay) die() {
	r.dead.Store(true)
	r.CloseClientConnections()
}

func (r *replay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	name := strings.Replace(path.Base(request.URL.Path), "list", "reservation-list", 1)
	if r.member == "east" && strings.HasPrefix(name, "get-node") {
		name += "-empty"
	}
	reply, err := os.ReadFile(filepath.Join("../../backend/yarn/testdata/3.4.2", r.member, name+".json"))
	if err != nil {
		http.NotFound(w, request)
		return
	}
	(*r.manner.Load())(w, request, string(reply))
}
