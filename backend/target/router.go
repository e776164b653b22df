package target

import (
	"errors"
	"net/url"

	"yarndeck/backend"
	"yarndeck/backend/api"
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
	address, err := router.ParseAddress(typed)
	if err != nil {
		return nil, errors.New("give one host or URL, such as router:8089 or https://router:8091, with no user name")
	}
	return address, nil
}
