package serve

import (
	"errors"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

// CleanPublicURL returns the address of a console as links start with it.
func CleanPublicURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "" {
		return "", errors.New("it must be a URL such as https://charter.example.com")
	}
	origin := parsed.Scheme + "://" + parsed.Host
	if !strings.EqualFold(origin, strings.TrimSuffix(text, "/")) {
		return "", errors.New("it must end after the host and the port, since the console is served at the root")
	}
	return origin, nil
}

// defaultPublicURL is the likeliest address at which people reach the HTTP listener.
func (c Config) defaultPublicURL(addr *net.TCPAddr) string {
	host, _, _ := net.SplitHostPort(c.HTTPAddr) // The listener was opened with it.
	if addr.IP.IsUnspecified() {
		if host, _ = os.Hostname(); host == "" {
			host = "localhost"
		}
	}
	scheme := "http://"
	if c.Certificate != nil {
		scheme = "https://"
		// A browser would refuse any name that the certificate lacks.
		if leaf := c.Certificate.current.Load().Leaf; leaf != nil && !addr.IP.IsLoopback() && leaf.VerifyHostname(host) != nil {
			if i := slices.IndexFunc(leaf.DNSNames, func(name string) bool { return name != "localhost" && !strings.HasPrefix(name, "*") }); i >= 0 {
				host = leaf.DNSNames[i]
			}
		}
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}
