//go:build lab

package lab

import (
	"errors"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// The ranges lie below the ports that the kernel hands out, and below the default of a lab started by hand.
const (
	firstPort   = 10000
	lastPort    = 18000
	portsPerLab = 500
)

// portRange is held against other labs by listening on its first port, which no member uses.
type portRange struct {
	base  int
	claim net.Listener
}

func claimPorts() (*portRange, error) {
	for base := firstPort; base < lastPort; base += portsPerLab {
		claim, err := listen(base)
		if err != nil {
			continue
		}
		if allFree(base+1, base+portsPerLab) {
			return &portRange{base: base, claim: claim}, nil
		}
		claim.Close()
	}
	return nil, errors.New("no range of loopback ports is free for a lab")
}

func allFree(from, to int) bool {
	for port := from; port < to; port++ {
		listener, err := listen(port)
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}

func listen(port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
}
