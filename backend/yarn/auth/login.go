package auth

// LoginOptions say where a Kerberos login comes from: a keytab if one is named, or else a ticket cache.
type LoginOptions struct {
	Keytab string
	// Principal may be left out for a keytab that holds only one. With a ticket cache, it must be the cache's.
	Principal string
	// Cache is a ticket cache's name, in place of KRB5CCNAME.
	Cache string
	// Getenv gives KRB5CCNAME and KRB5_CONFIG. It must not be nil.
	Getenv func(name string) string
}

// Login is a Kerberos identity. It is safe for concurrent use, and is best shared by all of a target's connections.
type Login struct{ options LoginOptions }

// NewLogin does no I/O.
func NewLogin(options LoginOptions) *Login { return &Login{options: options} }
