package target

import (
	"errors"
	"net"
	"net/url"
	"strings"

	"yarndeck/backend"
	"yarndeck/backend/api"
	"yarndeck/backend/yarn"
	"yarndeck/backend/yarn/router"
)

func openRouter(s *setting) (*opened, error) {
	address, err := routerAddress(s.Router)
	if err != nil {
		return nil, &api.UsageError{Message: "--router: " + err.Error()}
	}
	members, err := router.New(s.Router, nil, s.driver)
	if err != nil {
		return nil, err
	}
	return &opened{
		options: backend.Options{Directory: members, Policies: members, Target: address.Host},
		trail:   "router " + address.String(),
		flags:   []string{"--router", address.String()},
		close:   members.Close,
	}, nil
}

// routerAddress writes a Router's address in one way, however it was typed.
func routerAddress(typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	endpoint, err := yarn.ParseEndpoint(typed)
	if err != nil || endpoint.ID != "" || len(endpoint.URLs) > 1 {
		return nil, errors.New("give one host or URL, such as router:8089 or https://router:8091, with no user name")
	}
	address := endpoint.URLs[0]
	if bare, err := url.Parse("//" + typed); err == nil && !strings.Contains(typed, "://") && bare.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), "8089")
	}
	return address, nil
}
