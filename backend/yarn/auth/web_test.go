package auth

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// refuser answers every request with 401 and its challenges.
type refuser struct {
	challenges []string
	asked      int
}

func (r *refuser) RoundTrip(*http.Request) (*http.Response, error) {
	r.asked++
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": r.challenges}, Body: http.NoBody}, nil
}

func TestARefusedPasswordNamesTheCauseAndRests(t *testing.T) {
	for challenges, want := range map[string]string{
		"Negotiate":                     "takes only a Kerberos login",
		`Negotiate|BASIC realm="knox"`:  "refused the password of bob",
		`Basic realm="knox", Negotiate`: "refused the password of bob",
		"":                              "refused the password of bob",
	} {
		server := &refuser{challenges: strings.Split(challenges, "|")}
		web := &Web{Next: server, Basic: Basic{User: "bob", Password: "secret"}}
		for range 2 {
			response, err := web.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://localhost/", nil))
			if response != nil {
				response.Body.Close()
			}
			if err == nil || !strings.Contains(err.Error(), want) || server.asked != 1 {
				t.Errorf("%q: got %v after %d requests, want %q", challenges, err, server.asked, want)
			}
		}
	}
}
