package client

import (
	"crypto/tls"
	"strings"
	"testing"
	"unicode/utf8"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func TestPlaintextOnlyOnLoopbackUnlessAllowed(t *testing.T) {
	t.Parallel()
	const refused = "refused"
	for _, test := range []struct {
		addr string
		opts Options
		want string
	}{
		{"127.0.0.1:7420", Options{}, "insecure"},
		{"[::1]:7420", Options{}, "insecure"},
		{"http://localhost:7420/", Options{}, "insecure"},
		{"127.0.0.1:7420", Options{TLS: &tls.Config{}}, "tls"},
		{"https://localhost:7420", Options{}, "tls"},
		{"https://charter.example", Options{}, "tls"},
		{"charter.example:7420", Options{}, "tls"},
		{"localhost.charter.example:7420", Options{}, "tls"},
		{"192.0.2.1:7420", Options{}, "tls"},
		{"192.0.2.1:7420", Options{Plaintext: true}, "insecure"},
		{"http://192.0.2.1:7420", Options{}, refused},
		{"https://192.0.2.1:7420", Options{Plaintext: true}, refused},
		{"charter.example", Options{}, refused},
		{"localhost:7420/path", Options{}, refused},
		{"", Options{}, refused},
	} {
		got := refused
		if _, transport, err := resolve(test.addr, test.opts); err == nil {
			got = transport.Info().SecurityProtocol
		}
		if got != test.want {
			t.Errorf("%q with %+v: got %s, want %s", test.addr, test.opts, got, test.want)
		}
	}
}

func TestCallIDCopyKeepsEveryField(t *testing.T) {
	t.Parallel()
	copied := withCallID(&charterv1.CheckActionRequest{SessionId: "s", Action: &charterv1.Action{}, Aliases: []*charterv1.Alias{{}}}).ProtoReflect()
	fields := copied.Descriptor().Fields()
	for i := range fields.Len() {
		if !copied.Has(fields.Get(i)) {
			t.Errorf("withCallID must copy %s, and this test must set it", fields.Get(i).Name())
		}
	}
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	t.Parallel()
	got := fitOutput("first" + strings.Repeat("é", maxOutputBytes/2) + "3 passed")
	if len(got) > maxOutputBytes || !utf8.ValidString(got) || !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "3 passed") {
		t.Errorf("got %d bytes, from %q to %q", len(got), got[:10], got[len(got)-10:])
	}
}
