package serve

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/netip"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDefaultPublicURLIsOneThatOthersCanOpen(t *testing.T) {
	t.Parallel()
	machine, err := os.Hostname()
	require.NoError(t, err)
	certified := &Certificate{}
	certified.current.Store(&tls.Certificate{Leaf: &x509.Certificate{DNSNames: []string{"*.example.com", "localhost", "charter.example.com"}}})
	for _, c := range []struct {
		flag, bound string
		tls         *Certificate
		want        string
	}{
		{"127.0.0.1:0", "127.0.0.1:4711", nil, "http://127.0.0.1:4711"},
		{"[::1]:7421", "[::1]:7421", certified, "https://[::1]:7421"},
		{":7421", "[::]:7421", nil, "http://" + machine + ":7421"},
		{"0.0.0.0:7421", "[::]:7421", certified, "https://charter.example.com:7421"},
		{"one.example.com:7421", "192.0.2.1:7421", certified, "https://one.example.com:7421"},
	} {
		bound := net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.bound))
		assert.Equal(t, c.want, Config{HTTPAddr: c.flag, Certificate: c.tls}.defaultPublicURL(bound))
	}
}
