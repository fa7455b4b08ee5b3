package signontest

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

var errUnknown = errors.New("unknown")

// storage is what the op package asks of its host. The methods that are left out serve flows that Charter does not use.
type storage struct {
	op.Storage
	p *Provider
}

func (s storage) lock() func() {
	s.p.mu.Lock()
	return s.p.mu.Unlock
}

type key struct {
	id  string
	key *ecdsa.PrivateKey
}

func (k key) ID() string                                { return k.id }
func (k key) Key() any                                  { return k.key }
func (key) SignatureAlgorithm() jose.SignatureAlgorithm { return jose.ES256 }

type publicKey struct{ key }

func (k publicKey) Key() any                         { return &k.key.key.PublicKey }
func (publicKey) Algorithm() jose.SignatureAlgorithm { return jose.ES256 }
func (publicKey) Use() string                        { return "sig" }

func (s storage) SigningKey(context.Context) (op.SigningKey, error) {
	defer s.lock()()
	return s.p.keys[len(s.p.keys)-1], nil
}

func (storage) SignatureAlgorithms(context.Context) ([]jose.SignatureAlgorithm, error) {
	return []jose.SignatureAlgorithm{jose.ES256}, nil
}

func (s storage) KeySet(context.Context) (keys []op.Key, _ error) {
	defer s.lock()()
	for _, k := range s.p.keys {
		keys = append(keys, publicKey{k})
	}
	return keys, nil
}

// client is Charter, under the behaviour of one moment.
type client struct{ Behaviour }

func keepScopes(scopes []string) []string { return scopes }

func (client) GetID() string                        { return ClientID }
func (c client) RedirectURIs() []string             { return []string{c.RedirectURL} }
func (client) PostLogoutRedirectURIs() []string     { return nil }
func (client) ApplicationType() op.ApplicationType  { return op.ApplicationTypeWeb }
func (client) AuthMethod() oidc.AuthMethod          { return oidc.AuthMethodBasic }
func (client) ResponseTypes() []oidc.ResponseType   { return []oidc.ResponseType{oidc.ResponseTypeCode} }
func (client) LoginURL(id string) string            { return "/login?id=" + id }
func (client) AccessTokenType() op.AccessTokenType  { return op.AccessTokenTypeBearer }
func (client) IDTokenLifetime() time.Duration       { return time.Hour }
func (client) DevMode() bool                        { return false }
func (client) IsScopeAllowed(scope string) bool     { return scope == "groups" }
func (client) IDTokenUserinfoClaimsAssertion() bool { return true }
func (client) ClockSkew() time.Duration             { return 0 }

func (client) RestrictAdditionalIdTokenScopes() func([]string) []string { return keepScopes } //nolint:revive // The interface has this name.

func (client) RestrictAdditionalAccessTokenScopes() func([]string) []string { return keepScopes }

func (c client) GrantTypes() []oidc.GrantType {
	if c.NoRefresh {
		return []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeDeviceCode}
	}
	return []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeDeviceCode, oidc.GrantTypeRefreshToken}
}

func (s storage) GetClientByClientID(_ context.Context, id string) (op.Client, error) {
	defer s.lock()()
	if id != ClientID {
		return nil, errUnknown
	}
	return client{s.p.behaviour}, nil
}

func (storage) AuthorizeClientIDSecret(_ context.Context, id, secret string) error {
	if id != ClientID || secret != clientSecret {
		return errUnknown
	}
	return nil
}

// request is a sign-on in a browser.
type request struct {
	oidc.AuthRequest
	id, subject string
}

func (r *request) GetID() string        { return r.id }
func (*request) GetACR() string         { return "" }
func (*request) GetAMR() []string       { return nil }
func (*request) GetAudience() []string  { return []string{ClientID} }
func (*request) GetAuthTime() time.Time { return time.Now() }
func (*request) GetClientID() string    { return ClientID }
func (r *request) GetNonce() string     { return r.Nonce }
func (r *request) GetScopes() []string  { return r.Scopes }
func (r *request) GetSubject() string   { return r.subject }
func (r *request) Done() bool           { return r.subject != "" }

func (r *request) GetCodeChallenge() *oidc.CodeChallenge {
	return &oidc.CodeChallenge{Challenge: r.CodeChallenge, Method: r.CodeChallengeMethod}
}

func (s storage) CreateAuthRequest(_ context.Context, asked *oidc.AuthRequest, _ string) (op.AuthRequest, error) {
	defer s.lock()()
	r := &request{AuthRequest: *asked, id: rand.Text(), subject: s.p.behaviour.Browser}
	r.Nonce = cmp.Or(s.p.behaviour.Nonce, r.Nonce)
	s.p.requests[r.id] = r
	return r, nil
}

func (s storage) AuthRequestByID(_ context.Context, id string) (op.AuthRequest, error) {
	defer s.lock()()
	if r, ok := s.p.requests[id]; ok {
		return r, nil
	}
	return nil, errUnknown
}

func (s storage) SaveAuthCode(_ context.Context, id, code string) error {
	defer s.lock()()
	s.p.requests[code] = s.p.requests[id]
	return nil
}

func (s storage) AuthRequestByCode(ctx context.Context, code string) (op.AuthRequest, error) {
	return s.AuthRequestByID(ctx, code)
}

func (s storage) DeleteAuthRequest(_ context.Context, id string) error {
	defer s.lock()()
	for name, r := range s.p.requests {
		if r.id == id {
			delete(s.p.requests, name)
		}
	}
	return nil
}

// grant is one sign-on, under each refresh token that it has had. Only the latest works.
type grant struct {
	subject, latest string
	scopes          []string
}

// renewal is what a refresh token asks for.
type renewal struct{ *grant }

func (renewal) GetAMR() []string          { return nil }
func (renewal) GetAudience() []string     { return []string{ClientID} }
func (renewal) GetAuthTime() time.Time    { return time.Now() }
func (renewal) GetClientID() string       { return ClientID }
func (r renewal) GetScopes() []string     { return r.scopes }
func (r renewal) GetSubject() string      { return r.subject }
func (renewal) SetCurrentScopes([]string) {}

func (storage) CreateAccessToken(context.Context, op.TokenRequest) (string, time.Time, error) {
	return rand.Text(), time.Now().Add(time.Hour), nil
}

func (s storage) CreateAccessAndRefreshTokens(_ context.Context, asked op.TokenRequest, spent string) (_, refreshToken string, _ time.Time, _ error) {
	defer s.lock()()
	g := cmp.Or(s.p.grants[spent], &grant{subject: asked.GetSubject(), scopes: asked.GetScopes()})
	g.latest = "refresh-" + rand.Text()
	s.p.grants[g.latest] = g
	return rand.Text(), g.latest, time.Now().Add(time.Hour), nil
}

func (s storage) TokenRequestByRefreshToken(_ context.Context, token string) (op.RefreshTokenRequest, error) {
	defer s.lock()()
	g := s.p.grants[token]
	if g == nil {
		return nil, op.ErrInvalidRefreshToken
	}
	good := g.latest == token && !s.p.accounts[g.subject].Blocked
	if g.latest = ""; !good {
		return nil, op.ErrInvalidRefreshToken
	}
	s.p.renewals++
	return renewal{g}, nil
}

func (s storage) describe(info *oidc.UserInfo, subject string) {
	account := s.p.accounts[subject]
	info.Subject, info.Email = subject, account.Email
	info.AppendClaims("email_verified", !account.Unverified)
	if len(account.Groups) > 0 {
		info.AppendClaims("groups", account.Groups)
	}
}

func (s storage) SetUserinfoFromScopes(_ context.Context, info *oidc.UserInfo, subject, _ string, scopes []string) error {
	defer s.lock()()
	if info.Subject = subject; !s.p.behaviour.UserinfoOnly && slices.Contains(scopes, "groups") {
		s.describe(info, subject)
	}
	return nil
}

func (s storage) SetUserinfoFromToken(_ context.Context, info *oidc.UserInfo, _, subject, _ string) error {
	defer s.lock()()
	s.describe(info, subject)
	return nil
}

func (s storage) StoreDeviceAuthorization(_ context.Context, clientID, deviceCode, userCode string, expires time.Time, scopes []string) error {
	defer s.lock()()
	state := &op.DeviceAuthorizationState{ClientID: clientID, Scopes: scopes, Expires: expires}
	s.p.devices[deviceCode], s.p.devices[userCode] = state, state
	return nil
}

func (s storage) GetDeviceAuthorizatonState(_ context.Context, _, deviceCode string) (*op.DeviceAuthorizationState, error) {
	defer s.lock()()
	state := s.p.devices[deviceCode]
	if state == nil {
		return nil, errUnknown
	}
	if state.Done {
		delete(s.p.devices, deviceCode)
	}
	return new(*state), nil
}
