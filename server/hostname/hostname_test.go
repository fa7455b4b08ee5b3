package hostname_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/hostname"
)

func TestEachHostHasOneSpelling(t *testing.T) {
	t.Parallel()
	for want, urls := range map[string][]string{
		"example.com": {
			"example.com", "HTTPS://Example.COM.:8443/a", "//example.com", "http:/example.com", "https:example.com", "http:///example.com",
			"https://good.test@example.com", "https://good.test:443@example.com", "https://a@b@example.com", "https://example.com#@good.test",
			"https://example.com?@good.test", "https://example.com/@good.test", "http://%65xample.com", "http://ｅxample。com", "example.com:80/a?b=http://c",
			"data:x@example.com",
		},
		"xn--bcher-kva.example": {"http://Bücher.example", "http://XN--bcher-kva.example"},
		"127.0.0.1":             {"127.1", "http://2130706433", "http://0x7f000001", "0177.0.0.01", "0x7F.0.1", "http://[::ffff:127.0.0.1]:80", "http://[::ffff:7f00:1]"},
		"2001:db8::1":           {"http://[2001:DB8:0:0:0:0:0:1]:80/", "2001:db8::1", "http://[2001:db8::1%25eth0]"},
		"1.2.3.256":             {"1.2.3.256"},
		"": {
			`https://good.test\@example.com`, "http://{a,b}.example.com", "http://{example.com:80,a}@good.test", "http://a b", "http://example.com:http",
			"http://a..b", "http://.", "http://%zz", "http://a%2fb", "ssh://good.test#@example.com/a", "http://[::1", "",
		},
	} {
		for _, url := range urls {
			host, _, ok := hostname.Split(hostname.Cut(url).Authority)
			assert.Equal(t, want, host, url)
			assert.Equal(t, want != "", ok, url)
		}
	}
}

func TestPatterns(t *testing.T) {
	t.Parallel()
	for written, hosts := range map[string]struct{ in, out []string }{
		"*":                     {in: []string{"", "a", "remote:origin"}},
		"*.Example.com.":        {[]string{"a.example.com", "a.b.example.com"}, []string{"example.com", "aexample.com", "a.example.com.test", ""}},
		"{api,www}.example.com": {[]string{"api.example.com"}, []string{"x.example.com"}},
		"*.bücher.example":      {in: []string{"a.xn--bcher-kva.example"}},
		"localhost":             {[]string{"localhost", "app.localhost", "127.0.0.2", "::1", "0.0.0.0"}, []string{"localhost.example.com", "127.0.0.1.example.com"}},
		"10.0.0.0/8":            {[]string{"10.1.2.3"}, []string{"11.0.0.1", "10.example.com", ""}},
		"fd00::/8":              {[]string{"fd00::1"}, []string{"::1"}},
		"10.*":                  {[]string{"10.1.2.3"}, []string{"10.example.com"}},
		"[::1]":                 {[]string{"::1"}, []string{"1"}},
		"remote:*":              {[]string{"remote:origin"}, []string{"remote", ""}},
		"*origin":               {out: []string{"remote:origin"}},
	} {
		pattern, err := hostname.ParsePattern(written)
		require.NoError(t, err, written)
		for _, host := range hosts.in {
			assert.True(t, pattern.Matches(host), "%s on %s", written, host)
		}
		for _, host := range hosts.out {
			assert.False(t, pattern.Matches(host), "%s on %s", written, host)
		}
	}
}
