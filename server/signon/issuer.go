package signon

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"

	"github.com/charter-governance/charter/server/model"
)

const (
	// RequestTimeout bounds one request to a provider.
	RequestTimeout = 15 * time.Second
	// loadTimeout is short, since an agent's call may be waiting.
	loadTimeout = 4 * time.Second
	// reloadPause is how long keys that are due for a recheck are used after an attempt at it failed.
	reloadPause  = 30 * time.Second
	maxKeysBytes = 1 << 20
)

// algorithms leaves out those with a shared secret, for which a public key could be passed off as the secret.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512, jose.PS256, jose.PS384, jose.PS512, jose.EdDSA,
}

// Providers speaks to every provider that the settings name. It asks them nothing until it must.
type Providers struct {
	*Settings
	http    *http.Client
	issuers map[string]*issuer
}

// NewProviders returns the providers of settings that Load has returned.
func NewProviders(settings *Settings, log *slog.Logger) *Providers {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = settings.tls
	p := &Providers{Settings: settings, issuers: map[string]*issuer{}, http: &http.Client{
		Transport: transport, Timeout: RequestTimeout,
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) >= 5 {
				return errors.New("too many redirects")
			}
			return checkURL("a redirect", next.URL.String())
		},
	}}
	add := func(url string) {
		p.issuers[url] = &issuer{url: url, providers: p, log: log, loads: rate.NewLimiter(rate.Every(2*time.Second), 4)}
	}
	if settings.People != nil {
		add(settings.People.Issuer)
	}
	for _, service := range settings.Services {
		add(service.Issuer)
	}
	return p
}

// Probe reads every provider's keys, so that a wrong address is in the log before somebody meets it.
func (p *Providers) Probe(ctx context.Context) {
	for _, i := range p.issuers {
		i.refresh(ctx, nil)
	}
}

// issuer keeps what one provider publishes. go-oidc's own key set would not do: it never drops a key
// that was withdrawn, and asks the provider again for every forged token.
type issuer struct {
	url       string
	providers *Providers
	log       *slog.Logger
	known     atomic.Pointer[published]

	loading sync.Mutex
	loads   *rate.Limiter
	failed  time.Time
}

// published is a provider's discovery document and keys, as they were at one time.
type published struct {
	*oidc.Provider `json:"-"`
	KeysURL        string   `json:"jwks_uri"`
	Scopes         []string `json:"scopes_supported"`
	AuthMethods    []string `json:"token_endpoint_auth_methods_supported"`

	keys []jose.JSONWebKey
	at   time.Time
}

// keysFor returns the keys that may have made a signature.
func (p *published) keysFor(header *jose.Header) (keys []crypto.PublicKey) {
	for _, key := range p.keys {
		if header.KeyID == "" || key.KeyID == header.KeyID {
			keys = append(keys, key.Key)
		}
	}
	return keys
}

// refresh asks the provider again if what is known is old, or lacks the key that a token's header names.
func (i *issuer) refresh(ctx context.Context, header *jose.Header) {
	state := func() (usable, fresh bool) {
		known, err := i.current()
		usable = err == nil && (header == nil || len(known.keysFor(header)) > 0)
		return usable, usable && time.Since(known.at) < i.providers.Recheck
	}
	if _, fresh := state(); fresh {
		return
	}
	asked := time.Now()
	i.loading.Lock()
	defer i.loading.Unlock()
	usable, fresh := state()
	// An attempt that failed during the wait counts for this caller too.
	if fresh || i.failed.After(asked) || usable && time.Since(i.failed) < reloadPause || !i.loads.Allow() {
		return
	}
	// Others wait for this load, so one caller's leaving must not end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
	defer cancel()
	loaded, err := i.load(ctx)
	if err != nil {
		i.failed = time.Now()
		i.log.WarnContext(ctx, "an identity provider's keys could not be read", "issuer", i.url, "error", model.ClipLine(err.Error(), 500))
		return
	}
	i.known.Store(loaded)
}

func (i *issuer) load(ctx context.Context) (_ *published, err error) {
	p := &published{at: time.Now()}
	if p.Provider, err = oidc.NewProvider(oidc.ClientContext(ctx, i.providers.http), i.url); err != nil {
		return nil, err
	}
	if err := p.Claims(p); err != nil {
		return nil, err
	}
	endpoint := p.Endpoint()
	for _, address := range []string{p.KeysURL, endpoint.TokenURL, endpoint.DeviceAuthURL, p.UserInfoEndpoint()} {
		if err := checkURL("its discovery document", address); address != "" && err != nil {
			return nil, err
		}
	}
	p.keys, err = i.loadKeys(ctx, p.KeysURL)
	return p, err
}

func (i *issuer) loadKeys(ctx context.Context, url string) (keys []jose.JSONWebKey, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := i.providers.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var set struct{ Keys []json.RawMessage }
	if response.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, maxKeysBytes)).Decode(&set) != nil {
		return nil, fmt.Errorf("%s answered %s, with no set of keys", url, response.Status)
	}
	for _, text := range set.Keys {
		// One key of an unknown type must not cost the others.
		if key := (jose.JSONWebKey{}); key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// current returns what the provider published, unless that is past its grace. It asks nothing.
func (i *issuer) current() (*published, error) {
	if known := i.known.Load(); known != nil && time.Since(known.at) < i.providers.Grace {
		return known, nil
	}
	return nil, model.Refuse(model.KindUnavailable, "PROVIDER_UNAVAILABLE", "the identity provider %s cannot be reached; the server's log has the cause", i.url)
}

// verify checks a token's signature, issuer and times with the keys at hand, and that it is for one of the audiences.
func (i *issuer) verify(ctx context.Context, raw string, header *jose.Header, audiences []string) (*oidc.IDToken, claims, error) {
	known, err := i.current()
	if err != nil {
		return nil, nil, err
	}
	config := &oidc.Config{SkipClientIDCheck: true}
	for _, algorithm := range algorithms {
		config.SupportedSigningAlgs = append(config.SupportedSigningAlgs, string(algorithm))
	}
	token, err := oidc.NewVerifier(i.url, &oidc.StaticKeySet{PublicKeys: known.keysFor(header)}, config).Verify(ctx, raw)
	if expired, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		return nil, nil, model.ErrTokenExpired(expired.Expiry)
	}
	var c claims
	if err == nil {
		err = token.Claims(&c)
	}
	switch {
	case err != nil:
		return nil, nil, errUntrusted("the token is not valid for %s: %v", i.url, err)
	case !slices.ContainsFunc(token.Audience, func(audience string) bool { return slices.Contains(audiences, audience) }):
		return nil, nil, errUntrusted("the token is for the audience %q, which is not this server's", token.Audience)
	}
	return token, c, nil
}

func errUntrusted(format string, args ...any) error {
	return model.Refuse(model.KindUnauthenticated, "TOKEN_UNTRUSTED", format, args...)
}

// peek returns a token's header and the issuer that it claims. Nothing has been verified.
func peek(raw string) (_ *jose.Header, issuer string, _ error) {
	signed, err := jose.ParseSignedCompact(raw, algorithms)
	var c claims
	if err != nil || json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &c) != nil {
		return nil, "", errUntrusted("the token is not a JWT that was signed with a private key")
	}
	return &signed.Signatures[0].Header, c.value("iss"), nil
}
