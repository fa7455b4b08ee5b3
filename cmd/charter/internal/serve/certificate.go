package serve

import (
	"crypto/tls"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
)

// Certificate is the last whole pair of a certificate and its key that two files held.
type Certificate struct {
	chain, key secrets.Source
	// loaded is the text that current was made from.
	loaded  [2]string
	current atomic.Pointer[tls.Certificate]
}

// LoadCertificate reads the files of --tls-cert and --tls-key.
func LoadCertificate(chainFile, keyFile string) (_ *Certificate, err error) {
	c := &Certificate{}
	if c.chain, err = secrets.File("--tls-cert", chainFile).Settled(); err != nil {
		return nil, err
	}
	if c.key, err = secrets.File("--tls-key", keyFile).Settled(); err != nil {
		return nil, err
	}
	if _, err = c.reload(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Certificate) reload() (changed bool, _ error) {
	chain, err := c.chain.Read()
	if err != nil {
		return false, err
	}
	key, err := c.key.Read()
	if err != nil || c.loaded == [2]string{chain, key} {
		return false, err
	}
	// The parser would take a chain that is half written for a shorter one.
	if strings.Count(chain, "-----BEGIN ") != strings.Count(chain, "-----END ") {
		return false, fmt.Errorf("%s ends in the middle of a certificate", c.chain)
	}
	pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return false, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	c.loaded = [2]string{chain, key}
	c.current.Store(&pair)
	return true, nil
}

// config gives each new connection the current pair.
func (c *Certificate) config() *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil }}
}
