package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWhatIsNotAResourceManagerGivesOneClearLine(t *testing.T) {
	user := newAccount(t)
	serve := func(contentType, length, body string) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if w.Header().Set("Content-Type", contentType); length != "" {
				w.Header().Set("Content-Length", length)
			}
			_, _ = io.WriteString(w, body)
		}))
		t.Cleanup(server.Close)
		return server
	}
	closed := serve("", "", "")
	closed.Close()
	for cause, server := range map[string]*httptest.Server{
		"refused":   closed,
		"page":      serve("text/html", "", "<html><head><title>Sign in</title></head><body><form></form></body></html>"),
		"cut short": serve("application/json", "9000", `{"nodes":{"node":[{"id":"a:1"`),
	} {
		for _, command := range []string{"nodes", "queues", "labels", "apps"} {
			stdout, stderr := user.run(1, "--rm", "east="+server.URL, command, "-o", "json")
			if stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, "east") || !strings.Contains(stderr, cause) {
				t.Errorf("%s should say %q in one line, and prints %q and %q", command, cause, stdout, stderr)
			}
		}
		term := user.open(120, 24, "--rm", "east="+server.URL)
		term.Await("east", cause)
	}
}
