package cli

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// transport is how the server protects its listeners.
type transport struct {
	certFile, keyFile string
	allowPlaintext    bool
	// tls is set by loadTLS; nil means plaintext.
	tls *tls.Config
}

func (t *transport) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.certFile, "tls-cert", "", "serve TLS with the certificate chain in this PEM `file`")
	flags.StringVar(&t.keyFile, "tls-key", "", "the PEM `file` of the certificate's private key")
	flags.BoolVar(&t.allowPlaintext, "plaintext", false, "allow listening off loopback without TLS, as behind a proxy that adds it")
}

// loadTLS reads the certificate or, with none, checks that tokens will not cross a network in the clear.
func (t *transport) loadTLS(addrs ...string) error {
	if (t.certFile == "") != (t.keyFile == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	if t.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(t.certFile, t.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		t.tls = &tls.Config{Certificates: []tls.Certificate{certificate}}
		return nil
	}
	for _, addr := range addrs {
		if addr != "" && !isLoopback(addr) && !t.allowPlaintext {
			return fmt.Errorf("%s is not a loopback host:port, so tokens would travel in the clear: give --tls-cert and --tls-key, or --plaintext", addr)
		}
	}
	return nil
}

func (t *transport) serverOptions() []grpc.ServerOption {
	if t.tls == nil {
		return nil
	}
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(t.tls))}
}
