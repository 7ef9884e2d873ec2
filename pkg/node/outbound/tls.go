package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/youmark/pkcs8"

	"github.com/belay-engine/belay/pkg/node/wire"
)

// TLS is how a connection is secured. Authority, Certificate and Key are PEM.
type TLS struct {
	// Insecure accepts any server certificate.
	Insecure bool
	// Authority, if set, replaces the system's trusted roots.
	Authority                    string
	Certificate, Key, Passphrase string
}

func (t TLS) config() (*tls.Config, error) {
	// Some servers, IIS above all, renegotiate to ask for a client certificate, which may be optional.
	config := &tls.Config{InsecureSkipVerify: t.Insecure, Renegotiation: tls.RenegotiateFreelyAsClient}
	if t.Authority != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(wire.PEM(t.Authority)) {
			return nil, errors.New("the SSL credential's CA holds no certificate")
		}
	}
	if t.Certificate == "" && t.Key == "" {
		return config, nil
	}
	key, err := decryptKey(wire.PEM(t.Key), []byte(t.Passphrase))
	if err != nil {
		return nil, fmt.Errorf("the SSL credential's key cannot be decrypted: %w", err)
	}
	pair, err := tls.X509KeyPair(wire.PEM(t.Certificate), key)
	if err != nil {
		return nil, fmt.Errorf("the SSL credential is unusable: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func decryptKey(key, passphrase []byte) ([]byte, error) {
	block, _ := pem.Decode(key)
	switch {
	case block == nil:
		return key, nil
	case block.Type == "ENCRYPTED PRIVATE KEY":
		parsed, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, passphrase)
		if err != nil {
			return nil, err
		}
		plain, err := x509.MarshalPKCS8PrivateKey(parsed)
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), err
	case block.Headers["DEK-Info"] != "":
		plain, err := x509.DecryptPEMBlock(block, passphrase) //nolint:staticcheck // Such keys exist, and are only read here.
		return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: plain}), err
	}
	return key, nil
}
