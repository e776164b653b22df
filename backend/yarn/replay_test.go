package yarn_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// replay is a ResourceManager's web port, answering from recordings.
type replay struct {
	*httptest.Server
	t   testing.TB
	dir string

	mu        sync.Mutex
	overrides map[string]http.HandlerFunc
	settings  map[string]string
	calls     map[string]int
}

func eachVersion(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{"2.10.2", "3.3.6", "3.4.2", "3.5.0"} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// newReplay has no settings, like a ResourceManager behind a gateway.
func newReplay(t testing.TB, version, member string) *replay {
	r := &replay{
		t: t, dir: filepath.Join("testdata", version, member),
		overrides: map[string]http.HandlerFunc{}, settings: map[string]string{}, calls: map[string]int{},
	}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	r.play("list", "reservation-list")
	if member == "east" {
		r.play("get-node-labels", "get-node-labels-empty")
		r.play("get-node-to-labels", "get-node-to-labels-empty")
	}
	return r
}

func (r *replay) recording(name string) string {
	return string(must(os.ReadFile(filepath.Join(r.dir, name+".json")))(r.t))
}

// handle overrides a call, which is named by the last part of its path.
func (r *replay) handle(call string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.overrides[call] = handler
}

func (r *replay) play(call, name string) { r.handle(call, answer(http.StatusOK, r.recording(name))) }

// edit plays a call's recording with old and new texts swapped in pairs.
func (r *replay) edit(call string, pairs ...string) {
	r.handle(call, answer(http.StatusOK, strings.NewReplacer(pairs...).Replace(r.recording(call))))
}

func (r *replay) set(key, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settings[key] = value
}

func (r *replay) count(call string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[call]
}

func (r *replay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	call := path.Base(request.URL.Path)
	r.mu.Lock()
	r.calls[call]++
	override := r.overrides[call]
	value, isSet := r.settings[request.URL.Query().Get("name")]
	r.mu.Unlock()
	switch {
	case override != nil:
		override(w, request)
	case isSet:
		fmt.Fprintf(w, `{"property":{"value":%q}}`, value)
	default:
		http.ServeFile(w, request, filepath.Join(r.dir, call+".json"))
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// hang answers nothing until the caller gives up.
func hang(_ http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	<-request.Context().Done()
}
