package auth

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

const jksMagic = "\xfe\xed\xfe\xed"

// Truststore is a Java truststore. As in Java, its content says whether it is JKS or PKCS #12, whatever it is called.
type Truststore struct{ File, Password string }

func (t Truststore) load() (*x509.CertPool, error) {
	var authorities []*x509.Certificate
	data, err := readFile(t.File)
	if err == nil && bytes.HasPrefix(data, []byte(jksMagic)) {
		authorities, err = t.decodeJKS(data)
	} else if err == nil {
		authorities, err = pkcs12.DecodeTrustStore(data, t.Password)
	}
	if err == nil && len(authorities) == 0 {
		err = errors.New("it holds no trusted certificate")
	}
	if err != nil {
		return nil, &Error{fmt.Sprintf("cannot read the truststore %s: %v", t.File, err), "check it and its password in ssl-client.xml, or give --ca-file"}
	}
	pool := x509.NewCertPool()
	for _, authority := range authorities {
		pool.AddCert(authority)
	}
	return pool, nil
}

// decodeJKS needs no password, which in this format only guards against tampering. Many sites therefore give none.
func (t Truststore) decodeJKS(data []byte) (authorities []*x509.Certificate, err error) {
	store := keystore.New()
	if err := store.Load(bytes.NewReader(data), []byte(t.Password)); err != nil && (t.Password != "" || len(store.Aliases()) == 0) {
		return nil, err
	}
	for _, alias := range store.Aliases() {
		// Entries of other kinds, and old authorities that Go cannot parse, are of no use for verifying a server.
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			if authority, err := x509.ParseCertificate(entry.Certificate.Content); err == nil {
				authorities = append(authorities, authority)
			}
		}
	}
	return authorities, nil
}
