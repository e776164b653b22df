// Package auth proves the caller's identity to Hadoop's daemons, and theirs to the caller: Kerberos logins, the GSS-API
// contexts that SPNEGO and SASL are made of, TLS settings and basic authentication.
package auth

import (
	"fmt"
	"strings"
)

// Protection is a level of hadoop.rpc.protection. The zero value is the weakest.
type Protection uint8

// The levels, weakest first.
const (
	Authentication Protection = iota
	Integrity
	Privacy
)

func (p Protection) String() string { return [...]string{"authentication", "integrity", "privacy"}[p] }

// ParseProtection reads a value of hadoop.rpc.protection, and returns the weakest level that it lists.
func ParseProtection(text string) (Protection, error) {
	if strings.TrimSpace(text) == "" {
		return Authentication, nil
	}
	weakest := Privacy
	for word := range strings.SplitSeq(text, ",") {
		level := Authentication
		for !strings.EqualFold(strings.TrimSpace(word), level.String()) {
			if level++; level > Privacy {
				return 0, fmt.Errorf("the RPC protection %.40q is not authentication, integrity or privacy", word)
			}
		}
		weakest = min(weakest, level)
	}
	return weakest, nil
}

// TLS names PEM files. With none, servers are verified against the system's authorities.
type TLS struct {
	// CAFile holds the only authorities to trust.
	CAFile string
	// CertFile is a client certificate, and KeyFile its key unless CertFile holds that too.
	CertFile, KeyFile string
}

// Basic is a gateway's login. There is none when User is empty.
type Basic struct {
	User, Password string
	// InClear allows the password to go over plain HTTP to another machine.
	InClear bool
}
