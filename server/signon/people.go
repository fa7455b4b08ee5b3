package signon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/charter-governance/charter/server/model"
)

// maxGroups is as many as a principal may have.
const maxGroups = 1000

// The answers to a poll of the device flow that mean "not yet".
var (
	ErrPending  = errors.New("the person has not answered yet")
	ErrSlowDown = errors.New("the provider asks for fewer polls")
)

// Flow is Charter's side of one OAuth client's exchanges with the people's provider.
type Flow struct {
	config   oauth2.Config
	people   *People
	issuer   *issuer
	provider *oidc.Provider
	http     *http.Client
}

// Flow returns the flow of one of the people's clients.
func (p *Providers) Flow(ctx context.Context, client *Client) (*Flow, error) {
	i := p.issuers[p.People.Issuer]
	i.refresh(ctx, nil)
	known, err := i.current()
	if err != nil {
		return nil, err
	}
	scopes := p.People.Scopes
	if len(scopes) == 0 {
		// Some providers refuse a request with a scope that they do not know.
		scopes = slices.DeleteFunc([]string{"profile", "email", "groups", oidc.ScopeOfflineAccess}, func(scope string) bool {
			return !slices.Contains(known.Scopes, scope) && (len(known.Scopes) > 0 || scope == "groups")
		})
	}
	config := oauth2.Config{ClientID: client.ID, ClientSecret: client.secret, Endpoint: known.Endpoint(), Scopes: sortedSet(append([]string{oidc.ScopeOpenID}, scopes...))}
	// Left to find the style itself, the library would send a refresh token twice.
	config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	if client.secret != "" && (len(known.AuthMethods) == 0 || slices.Contains(known.AuthMethods, "client_secret_basic")) {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	return &Flow{config: config, people: p.People, issuer: i, provider: known.Provider, http: p.http}, nil
}

// nonceOf ties an ID token to the holder of a PKCE verifier, who then has one secret to keep.
func nonceOf(verifier string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("nonce "+verifier)))
}

// StartInBrowser returns where to send a browser, and the secret that FinishInBrowser needs.
func (f *Flow) StartInBrowser(redirectURL, state string) (address, verifier string) {
	verifier = oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("redirect_uri", redirectURL), oauth2.S256ChallengeOption(verifier), oidc.Nonce(nonceOf(verifier))}
	if f.people.Prompt != "" {
		options = append(options, oauth2.SetAuthURLParam("prompt", f.people.Prompt))
	}
	return f.config.AuthCodeURL(state, options...), verifier
}

// Grant is a provider's word for a person.
type Grant struct {
	Person Person
	// RefreshToken is empty if the provider gave none. Its word then holds until ExpiresAt.
	RefreshToken string
	ExpiresAt    time.Time
}

// FinishInBrowser redeems the code that the provider gave to the browser.
func (f *Flow) FinishInBrowser(ctx context.Context, redirectURL, code, verifier string) (Grant, error) {
	tokens, err := f.config.Exchange(oidc.ClientContext(ctx, f.http), code, oauth2.SetAuthURLParam("redirect_uri", redirectURL), oauth2.VerifierOption(verifier))
	if err != nil {
		return Grant{}, f.explain(err)
	}
	return f.grantOf(ctx, tokens, nonceOf(verifier))
}

// StartOnDevice asks for a code that a person confirms in any browser.
func (f *Flow) StartOnDevice(ctx context.Context) (*oauth2.DeviceAuthResponse, error) {
	if f.config.Endpoint.DeviceAuthURL == "" {
		return nil, model.Refuse(model.KindPrecondition, "PROVIDER_REFUSED", "the identity provider %s does not offer the device flow", f.issuer.url)
	}
	// The library does not authenticate the client in this request, as RFC 8628 asks of one that has a secret.
	client := *f.http
	var options []oauth2.AuthCodeOption
	if f.config.Endpoint.AuthStyle == oauth2.AuthStyleInHeader {
		client.Transport = basicAuth{client.Transport, &f.config}
	} else if f.config.ClientSecret != "" {
		options = append(options, oauth2.SetAuthURLParam("client_secret", f.config.ClientSecret))
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	started, err := f.config.DeviceAuth(oidc.ClientContext(ctx, &client), options...)
	if err != nil {
		return nil, f.explain(err)
	}
	return started, nil
}

type basicAuth struct {
	next   http.RoundTripper
	config *oauth2.Config
}

func (b basicAuth) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.SetBasicAuth(url.QueryEscape(b.config.ClientID), url.QueryEscape(b.config.ClientSecret))
	return b.next.RoundTrip(request)
}

// PollDevice asks once whether the person has confirmed. The library's own call would poll until they have.
func (f *Flow) PollDevice(ctx context.Context, deviceCode string) (Grant, error) {
	request := clientcredentials.Config{
		ClientID: f.config.ClientID, ClientSecret: f.config.ClientSecret, TokenURL: f.config.Endpoint.TokenURL, AuthStyle: f.config.Endpoint.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:device_code"}, "device_code": {deviceCode}},
	}
	tokens, err := request.Token(oidc.ClientContext(ctx, f.http))
	switch code := errorCode(err); {
	case code == "authorization_pending":
		return Grant{}, ErrPending
	case code == "slow_down":
		return Grant{}, ErrSlowDown
	case err != nil:
		return Grant{}, f.explain(err)
	}
	return f.grantOf(ctx, tokens, "")
}

// ErrEnded means that the provider no longer stands behind a sign-on, as opposed to being away.
var ErrEnded = errors.New("the identity provider ended the sign-on")

// Renew asks what the provider now says of a subject. A provider may spend the refresh token in doing
// so, and keep is given its successor before anything else can fail.
func (f *Flow) Renew(ctx context.Context, subject, refreshToken string, keep func(refreshToken string) error) (Person, error) {
	tokens, err := f.config.TokenSource(oidc.ClientContext(ctx, f.http), &oauth2.Token{RefreshToken: refreshToken}).Token()
	if refusesSignOn(err) {
		return Person{}, ErrEnded
	}
	if err != nil {
		return Person{}, f.explain(err)
	}
	if tokens.RefreshToken != refreshToken {
		if err := keep(tokens.RefreshToken); err != nil {
			return Person{}, err
		}
	}
	c := claims{}
	// A provider need not repeat the ID token, and userinfo then says it all.
	if raw, _ := tokens.Extra("id_token").(string); raw != "" {
		if _, c, err = f.verify(ctx, raw); err != nil {
			return Person{}, err
		}
	}
	person, err := f.personOf(ctx, tokens, c)
	if err == nil && person.Subject != subject {
		return Person{}, ErrEnded
	}
	return person, err
}

func (f *Flow) grantOf(ctx context.Context, tokens *oauth2.Token, nonce string) (Grant, error) {
	raw, _ := tokens.Extra("id_token").(string)
	if raw == "" {
		return Grant{}, errUntrusted("the identity provider gave no ID token")
	}
	token, c, err := f.verify(ctx, raw)
	if err != nil {
		return Grant{}, err
	}
	if nonce != "" && token.Nonce != nonce {
		return Grant{}, errUntrusted("the identity provider's answer belongs to another sign-on")
	}
	person, err := f.personOf(ctx, tokens, c)
	return Grant{Person: person, RefreshToken: tokens.RefreshToken, ExpiresAt: token.Expiry}, err
}

func (f *Flow) verify(ctx context.Context, raw string) (*oidc.IDToken, claims, error) {
	header, _, err := peek(raw)
	if err != nil {
		return nil, nil, err
	}
	f.issuer.refresh(ctx, header)
	return f.issuer.verify(ctx, raw, header, []string{f.config.ClientID})
}

// personOf reads an ID token's claims, and asks userinfo for any that it lacks.
func (f *Flow) personOf(ctx context.Context, tokens *oauth2.Token, c claims) (Person, error) {
	p := f.people
	lacks := func(name string) bool { return c.find(name) == nil }
	if slices.ContainsFunc([]string{p.SubjectClaim, p.NameClaim, p.GroupsClaim}, lacks) && f.provider.UserInfoEndpoint() != "" {
		info, err := f.provider.UserInfo(oidc.ClientContext(ctx, f.http), oauth2.StaticTokenSource(tokens))
		more := claims{}
		if err == nil {
			err = info.Claims(&more)
		}
		if err != nil {
			return Person{}, f.explain(err)
		}
		if !lacks("sub") && info.Subject != c.value("sub") {
			return Person{}, errUntrusted("the identity provider's userinfo is about another subject than its ID token")
		}
		maps.Copy(more, c)
		c = more
	}
	person := Person{
		Issuer: f.issuer.url, Subject: c.value(p.SubjectClaim), Name: c.value(p.NameClaim),
		Unverified: p.NameClaim == "email" && c.value("email_verified") == "false",
	}
	if !isLabel(person.Subject) {
		return Person{}, errUntrusted("the identity provider gave no usable %q claim", p.SubjectClaim)
	}
	// No rule or role can name a group that is left out here.
	person.Groups = sortedSet(slices.DeleteFunc(c.values(p.GroupsClaim), func(group string) bool { return !isLabel(group) }))
	if len(person.Groups) > maxGroups {
		return Person{}, errUntrusted("the identity provider names more than %d groups: have it send only those that Charter needs", maxGroups)
	}
	return person, nil
}

func isLabel(text string) bool {
	_, err := model.CleanGroups([]string{text})
	return err == nil && len(text) <= 1024
}

func errorCode(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < http.StatusInternalServerError {
		return refusal.ErrorCode
	}
	return ""
}

// notAboutThePerson are the refusals that would be given for anybody's refresh token.
var notAboutThePerson = []string{
	"", "invalid_client", "unauthorized_client", "unsupported_grant_type", "invalid_scope", "server_error", "temporarily_unavailable", "slow_down",
}

// refusesSignOn reports whether a provider has refused a refresh token. The standard's word for that
// is invalid_grant, but providers have their own: Dex says invalid_request.
func refusesSignOn(err error) bool {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	return answered && !slices.Contains(notAboutThePerson, errorCode(err)) &&
		refusal.Response.StatusCode != http.StatusTooManyRequests && refusal.Response.StatusCode != http.StatusRequestTimeout
}

// explain passes on a provider's refusal. Any other answer may hold anything, and is only for the log.
func (f *Flow) explain(err error) error {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if code := errorCode(err); code != "" {
		return model.Refuse(model.KindUnauthenticated, "PROVIDER_REFUSED", "the identity provider refused: %.300q (%.50s)", cmp.Or(refusal.ErrorDescription, code), code)
	}
	if answered {
		err = errors.New("it answered " + refusal.Response.Status)
	}
	return &model.Error{
		Kind: model.KindUnavailable, Reason: "PROVIDER_UNAVAILABLE", Cause: errors.New(model.ClipLine(err.Error(), 500)),
		Message: "the identity provider " + f.issuer.url + " cannot be reached; the server's log has the cause",
	}
}
