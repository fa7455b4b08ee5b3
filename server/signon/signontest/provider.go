// Package signontest runs a real OpenID provider on loopback inside a test: zitadel/oidc's, over a store in memory.
package signontest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/charter-governance/charter/server/signon"
)

// ClientID names Charter to the provider.
const ClientID = "charter"

// clientSecret has characters that must be escaped in a header.
const clientSecret = "s3cret+/=&"

// Account is a person as the provider knows them.
type Account struct {
	Email      string
	Unverified bool
	Groups     []string
	// Blocked makes the provider refuse the person's refresh tokens.
	Blocked bool
}

// Behaviour is how providers differ, and how they fail.
type Behaviour struct {
	// Away answers every request with 503.
	Away bool
	// Hold, if set, keeps each request for tokens waiting until it is closed.
	Hold chan struct{}
	// Refusal, if set, answers each request for tokens.
	Refusal *Refusal
	// UserinfoOnly keeps the email and the groups out of ID tokens.
	UserinfoOnly bool
	// NoRefresh gives no refresh tokens.
	NoRefresh bool
	// Nonce, if set, takes the place of the right one in ID tokens.
	Nonce string
	// Browser is the subject whom a browser is signed in as.
	Browser string
	// RedirectURL is the one that Charter's client may use.
	RedirectURL string
}

// Refusal is an HTTP status and an OAuth error code.
type Refusal struct {
	Status int
	Code   string
}

// Provider is an identity provider. It rotates refresh tokens, and ends a sign-on whose token is spent twice.
type Provider struct {
	URL string
	t   testing.TB

	mu        sync.Mutex
	behaviour Behaviour
	accounts  map[string]Account
	keys      []key
	requests  map[string]*request
	devices   map[string]*op.DeviceAuthorizationState
	grants    map[string]*grant
	calls     map[string]int
	renewals  int
}

// Start returns a provider with one key and no accounts.
func Start(t testing.TB) *Provider {
	t.Helper()
	p := &Provider{
		t: t, accounts: map[string]Account{}, requests: map[string]*request{},
		devices: map[string]*op.DeviceAuthorizationState{}, grants: map[string]*grant{}, calls: map[string]int{},
	}
	p.RotateKey(false)
	web := httptest.NewUnstartedServer(nil)
	p.URL = "http://" + web.Listener.Addr().String()
	config := &op.Config{
		CodeMethodS256: true, GrantTypeRefreshToken: true, SupportedScopes: []string{"openid", "email", "groups", "offline_access"},
		DeviceAuthorization: op.DeviceAuthorizationConfig{Lifetime: 5 * time.Minute, PollInterval: time.Second, UserFormPath: "/device", UserCode: op.UserCodeBase20},
	}
	rand.Read(config.CryptoKey[:])
	provider, err := op.NewProvider(config, storage{p: p}, op.StaticIssuer(p.URL), op.WithAllowInsecure())
	require.NoError(t, err)

	mux := http.NewServeMux()
	mux.Handle("/", provider)
	mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/authorize/callback?id="+r.FormValue("id"), http.StatusFound)
	})
	web.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		behaviour := p.behaviour
		p.calls[r.URL.Path]++
		p.mu.Unlock()
		if behaviour.Away {
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, "away")
			return
		}
		if behaviour.Hold != nil && r.URL.Path == TokenPath {
			<-behaviour.Hold
		}
		if refusal := behaviour.Refusal; refusal != nil && r.URL.Path == TokenPath {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(refusal.Status)
			_, _ = fmt.Fprintf(w, `{"error":%q}`, refusal.Code)
			return
		}
		mux.ServeHTTP(w, r)
	})
	web.Start()
	t.Cleanup(web.Close)
	return p
}

// Two of the provider's paths, for Calls.
const (
	TokenPath = "/oauth/token"
	KeysPath  = "/keys"
)

// Calls returns how often a path was asked for.
func (p *Provider) Calls(path string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls[path]
}

// Renewals returns how many refresh tokens have been spent.
func (p *Provider) Renewals() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.renewals
}

// Behave changes how the provider behaves from now on.
func (p *Provider) Behave(change func(*Behaviour)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.behaviour)
}

// SetAccount adds or replaces a person.
func (p *Provider) SetAccount(subject string, account Account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accounts[subject] = account
}

// Confirm answers a device's code as the subject. With no subject it refuses.
func (p *Provider) Confirm(userCode, subject string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.devices[userCode]
	require.NotNil(p.t, state, "no device has the code %q", userCode)
	state.Subject, state.Done, state.Denied, state.AuthTime = subject, subject != "", subject == "", time.Now()
}

// RotateKey signs with a new key from now on, and may withdraw the earlier ones.
func (p *Provider) RotateKey(withdraw bool) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(p.t, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	if withdraw {
		p.keys = nil
	}
	p.keys = append(p.keys, key{id: rand.Text(), key: private})
}

// WorkloadToken returns a token such as a CI system gives to a job. It lasts an hour, unless the claims have exp.
func (p *Provider) WorkloadToken(claims map[string]any) string {
	p.mu.Lock()
	signing := p.keys[len(p.keys)-1]
	p.mu.Unlock()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: signing.key, KeyID: signing.id}}, nil)
	require.NoError(p.t, err)
	token, err := jwt.Signed(signer).Claims(map[string]any{"iss": p.URL, "exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text()}).Claims(claims).Serialize()
	require.NoError(p.t, err)
	return token
}

// People is the settings of a team: engineering are members of the default fleet, leads approve in it, and platform are admins.
const People = `
people:
  issuer: ISSUER
  client_id: charter
  client_secret_file: client.secret
  roles:
    - {group: engineering, role: member, fleets: [default]}
    - {group: leads, role: approver, fleets: [default]}
    - {group: platform, role: admin, all_fleets: true}
    - {group: compliance, role: auditor, all_fleets: true}
`

// SettingsFile writes settings, in which ISSUER stands for the provider, beside the client's secret.
func (p *Provider) SettingsFile(text string) string {
	dir := p.t.TempDir()
	path := filepath.Join(dir, "sign-on.yaml")
	require.NoError(p.t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "ISSUER", p.URL)), 0o600))
	require.NoError(p.t, os.WriteFile(filepath.Join(dir, "client.secret"), fmt.Appendln(nil, clientSecret), 0o600))
	return path
}

// Settings is SettingsFile, loaded.
func (p *Provider) Settings(text string) *signon.Settings {
	settings, err := signon.Load(p.SettingsFile(text), func(path string) (string, error) {
		data, err := os.ReadFile(path)
		return string(data), err
	})
	require.NoError(p.t, err)
	return settings
}
