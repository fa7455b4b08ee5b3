package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
)

const (
	defaultAddr  = "127.0.0.1:7420"
	dataDirUsage = "the local server's data `folder` (default $CHARTER_DATA_DIR, $XDG_DATA_HOME/charter or ~/.local/share/charter)"
)

// connection is how a command reaches the server: flags first, then the environment, then a login,
// then the local server's files.
type connection struct {
	// localToken is the file of the data folder to use when no token is given.
	localToken string
	// command is the command's name, such as "rule show". It decides what an agent may do with no token given.
	command string

	addr, tokenFile, caFile, dataDir string
	tls, plaintext                   bool
	timeout                          time.Duration
}

func (c *connection) addFlags(flags *pflag.FlagSet) {
	c.addServerFlags(flags)
	flags.StringVar(&c.tokenFile, "token-file", "", "read the token from this `file` (default $CHARTER_TOKEN, else your login, else the local "+c.localToken+")")
}

func (c *connection) addServerFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.addr, "addr", "", "the server, as `host:port` or https://host:port (default $CHARTER_ADDR, else the local server, else that of your login)")
	flags.StringVar(&c.caFile, "ca-file", "", "trust the certificates in this PEM `file` (default $CHARTER_CA_FILE)")
	flags.StringVar(&c.dataDir, "data-dir", "", dataDirUsage)
	flags.BoolVar(&c.tls, "tls", false, "use TLS on loopback too")
	flags.BoolVar(&c.plaintext, "plaintext", false, "allow a connection without TLS off loopback")
	flags.DurationVar(&c.timeout, "timeout", cmp.Or(c.timeout, 2*time.Minute), "give up on a call after this long")
}

// resolve returns what client.Dial needs. It connects to nothing.
func (c *connection) resolve() (string, client.Options, error) {
	opts := client.Options{Plaintext: c.plaintext, Timeout: c.timeout}
	addr := c.givenAddr()
	var err error
	if opts.Token, err = c.givenToken(); err != nil {
		return "", opts, err
	}
	c.followTokenFile(&opts)
	if addr == "" || opts.Token == "" {
		if addr, err = c.fillFromDataDir(addr, &opts); err != nil {
			return "", opts, err
		}
	}
	opts.TLS, err = c.tlsConfig(addr, opts.Plaintext)
	return addr, opts, err
}

func (c *connection) givenAddr() string {
	return cmp.Or(c.addr, strings.TrimSpace(os.Getenv("CHARTER_ADDR")))
}

func (c *connection) givenToken() (string, error) {
	if c.tokenFile == "" {
		return strings.TrimSpace(os.Getenv("CHARTER_TOKEN")), nil
	}
	token, err := datadir.ReadValue(c.tokenFile)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return token, nil
}

// fillFromDataDir takes the address or the token, whichever is missing, from the data folder.
func (c *connection) fillFromDataDir(addr string, opts *client.Options) (string, error) {
	dir, err := datadir.Find(c.dataDir)
	if err != nil {
		return "", err
	}
	localAddr, err := datadir.ReadValue(filepath.Join(dir, datadir.AddrFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if addr == "" && localAddr != "" {
		// Without the prefix, the server's operator chose plaintext, on loopback or off it.
		opts.Plaintext = opts.Plaintext || !c.tls && !strings.HasPrefix(localAddr, "https://")
	}
	if opts.Token != "" {
		return cmp.Or(localAddr, defaultAddr), nil
	}
	if addr = cmp.Or(addr, localAddr); addr == "" {
		addr = c.defaultAddr(dir)
	}
	if found, err := c.useLogin(dir, addr, opts); found || err != nil {
		return addr, err
	}
	if addr != localAddr && !isLoopback(addr) {
		return "", fmt.Errorf("no token for %s: run `charter login`, set CHARTER_TOKEN or give --token-file; the local server's tokens are not sent elsewhere", addr)
	}
	path, err := c.tokenPath(dir)
	if err != nil {
		return "", err
	}
	opts.Token, err = datadir.ReadValue(path)
	if errors.Is(err, fs.ErrNotExist) && canRead(filepath.Join(dir, datadir.OrchestratorTokenFile)) {
		return "", fmt.Errorf("no %s in %s: run this under the server's account, give --token-file, or replace a lost token with `charter token recover`", filepath.Base(path), filepath.Dir(path))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no %s in %s: start a server with `charter serve`, or set CHARTER_ADDR and CHARTER_TOKEN", filepath.Base(path), filepath.Dir(path))
	}
	return addr, err
}

func (c *connection) caFileFor(addr string, plaintext bool) string {
	// The variable says whom to trust; unlike the flag, it does not turn TLS on.
	if c.caFile == "" && (c.tls || strings.HasPrefix(addr, "https://") || !plaintext && !isLoopback(addr)) {
		return os.Getenv("CHARTER_CA_FILE")
	}
	return c.caFile
}

// tlsConfig returns nil where the client's own choice for the address is right.
func (c *connection) tlsConfig(addr string, plaintext bool) (*tls.Config, error) {
	caFile := c.caFileFor(addr, plaintext)
	if caFile == "" {
		if c.tls {
			return &tls.Config{}, nil
		}
		return nil, nil
	}
	pem, err := datadir.ReadValue(caFile)
	if err != nil {
		return nil, fmt.Errorf("the CA file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	return &tls.Config{RootCAs: roots}, nil
}

func isLoopback(addr string) bool {
	if _, rest, ok := strings.Cut(addr, "://"); ok {
		addr = rest
	}
	host, _, _ := net.SplitHostPort(addr)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// explainUnreachable names the server in an error from the network. An error from the server itself is left alone.
func explainUnreachable(addr string, err error) error {
	if client.Reason(err) != "" {
		return err
	}
	switch status.Code(err) {
	case codes.Unavailable:
		cause := strings.NewReplacer(`connection error: desc = `, "", "transport: ", "", "Error while dialing: ", "", `\"`, `"`, `"`, "").Replace(errorText(err))
		if known, _, found := strings.Cut(cause, "signed by unknown authority"); found {
			cause = known + "signed by unknown authority; name that authority's PEM file with --ca-file or CHARTER_CA_FILE"
		}
		return fmt.Errorf("cannot reach the server at %s: %s", addr, cause)
	case codes.DeadlineExceeded:
		return fmt.Errorf("the server at %s did not answer in time; see --timeout", addr)
	}
	return err
}
