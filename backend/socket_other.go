//go:build !unix

package backend

import (
	"errors"
	"net"
)

func listenPrivately(string) (net.Listener, error) {
	return nil, errors.New("this system cannot keep a socket to its owner")
}
