package target

import (
	"net"
	"net/url"
	"strings"

	"yarndeck/backend"
	"yarndeck/backend/api"
	"yarndeck/backend/yarn"
	"yarndeck/backend/yarn/router"
)

func openRouter(s setting) (*opened, error) {
	members, err := router.New(s.Router, nil, yarn.Options{User: s.User})
	if err != nil {
		return nil, &api.UsageError{Message: "--router: " + err.Error()}
	}
	address, err := routerAddress(s.Router)
	if err != nil {
		return nil, err
	}
	return &opened{
		options: backend.Options{Directory: members, Target: address.Host},
		trail:   "router " + address.String(),
		flags:   []string{"--router", address.String()},
		close:   members.Close,
	}, nil
}

// routerAddress writes a Router's address in one way, however it was typed.
func routerAddress(typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	endpoint, err := yarn.ParseEndpoint(typed)
	if err != nil {
		return nil, err
	}
	address := endpoint.URLs[0]
	if bare, err := url.Parse("//" + typed); err == nil && !strings.Contains(typed, "://") && bare.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), "8089")
	}
	return address, nil
}
