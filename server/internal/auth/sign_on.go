package auth

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/signon"
	"github.com/charter-governance/charter/store"
)

const (
	// signOnPath is where the console takes the provider's answer.
	signOnPath = "/sign-on/callback"
	// uncheckedTTL bounds a console session about which the provider cannot be asked again.
	uncheckedTTL = 30 * time.Minute
)

var (
	errNoProvider = model.Refuse(model.KindPrecondition, "NO_PROVIDER", "this server has no identity provider for people: ask an admin for a token")
	errSignOnRate = model.Refuse(model.KindOverloaded, "TOO_MANY_CALLS", "too many people are signing on; try again shortly")

	everywhere = model.FleetScope{AllFleets: true}
)

// SignOn gives tokens to the people whom an identity provider vouches for, and keeps those tokens
// in step with it. The provider's own tokens never leave the server, so the holder of a member's token
// has nothing to trade for more.
type SignOn struct {
	// ConsoleURL is where the provider sends browsers back. Set it before the replica serves.
	ConsoleURL string

	store *store.Store
	log   *slog.Logger
	// providers is nil on a server that has none.
	providers *signon.Providers
	// strangers bounds the requests to the provider that callers with no token can cause.
	strangers *rate.Limiter
	renewals  renewals
}

// NewSignOn returns the sign-on of one replica. settings may be nil.
func NewSignOn(s *store.Store, settings *signon.Settings, log *slog.Logger) *SignOn {
	signOn := &SignOn{store: s, log: log, strangers: rate.NewLimiter(50, 200)}
	if settings != nil {
		signOn.providers = signon.NewProviders(settings, log)
	}
	return signOn
}

func (s *SignOn) hasPeople() bool { return s.providers != nil && s.providers.People != nil }

// Provider returns the issuer of people and the console's address, or nothing if people do not sign on.
func (s *SignOn) Provider() (issuer, consoleURL string) {
	if !s.hasPeople() {
		return "", ""
	}
	return s.providers.People.Issuer, s.ConsoleURL
}

// flow returns the flow by which a kind of token is got and renewed.
func (s *SignOn) flow(ctx context.Context, kind model.TokenKind) (*signon.Flow, error) {
	if kind == model.TokenLogin {
		return s.providers.Flow(ctx, s.providers.People.LoginClient)
	}
	return s.providers.Flow(ctx, &s.providers.People.Client)
}

func (s *SignOn) flowForStranger(ctx context.Context, kind model.TokenKind) (*signon.Flow, error) {
	switch {
	case !s.hasPeople():
		return nil, errNoProvider
	case kind == model.TokenConsole && s.ConsoleURL == "":
		return nil, model.Refuse(model.KindPrecondition, "NO_CONSOLE", "this server does not know its console's address: start it with --public-url")
	case !s.strangers.Allow():
		return nil, errSignOnRate
	}
	return s.flow(ctx, kind)
}

// StartInConsole returns where to send a browser, and the secret that FinishInConsole needs.
func (s *SignOn) StartInConsole(ctx context.Context, state string) (address, verifier string, _ error) {
	flow, err := s.flowForStranger(ctx, model.TokenConsole)
	if err != nil {
		return "", "", err
	}
	address, verifier = flow.StartInBrowser(s.ConsoleURL+signOnPath, state)
	return address, verifier, nil
}

// FinishInConsole returns the secret of a new console session.
func (s *SignOn) FinishInConsole(ctx context.Context, code, verifier, description string) (string, error) {
	flow, err := s.flowForStranger(ctx, model.TokenConsole)
	if err != nil {
		return "", err
	}
	grant, err := flow.FinishInBrowser(ctx, s.ConsoleURL+signOnPath, code, verifier)
	if err != nil {
		return "", err
	}
	if grant.RefreshToken == "" {
		s.log.WarnContext(ctx, "the identity provider gave the console no refresh token, so the session is short and is not rechecked: allow offline_access, or set prompt: consent")
	}
	signedOn, err := s.issue(ctx, grant, store.NewToken{Kind: model.TokenConsole, Description: description, TTL: model.SignInLifetime})
	return signedOn.Secret, err
}

// StartLogin begins the device flow.
func (s *SignOn) StartLogin(ctx context.Context) (*oauth2.DeviceAuthResponse, error) {
	flow, err := s.flowForStranger(ctx, model.TokenLogin)
	if err != nil {
		return nil, err
	}
	return flow.StartOnDevice(ctx)
}

// SignedOn is a new token, and the caller that it proves.
type SignedOn struct {
	model.Caller
	Secret string
}

// FinishLogin asks the provider once. It fails with signon.ErrPending or signon.ErrSlowDown until the person has confirmed.
func (s *SignOn) FinishLogin(ctx context.Context, deviceCode string, fullRole bool, description string) (SignedOn, error) {
	flow, err := s.flowForStranger(ctx, model.TokenLogin)
	if err != nil {
		return SignedOn{}, err
	}
	grant, err := flow.PollDevice(ctx, deviceCode)
	if err != nil {
		return SignedOn{}, err
	}
	if grant.RefreshToken == "" {
		return SignedOn{}, model.Refuse(model.KindPrecondition, "NO_REFRESH_TOKEN",
			"the identity provider gave no refresh token, so this login would end in the middle of a task: let Charter's client have offline_access")
	}
	wanted := store.NewToken{Kind: model.TokenLogin, Description: description, Role: model.RoleMember, TTL: maxTokenTTL}
	if fullRole {
		wanted.Role, wanted.TTL = "", model.SignInLifetime
	}
	return s.issue(ctx, grant, wanted)
}

// issue brings a person's principal up to date, and gives it a token.
func (s *SignOn) issue(ctx context.Context, grant signon.Grant, wanted store.NewToken) (signedOn SignedOn, _ error) {
	var refusal error
	terms := s.terms()
	err := s.store.Update(store.Urgent(ctx), model.Org, func(tx *store.Tx) error {
		principal, err := s.enrol(ctx, tx, grant.Person)
		if err != nil {
			return err
		}
		if refusal = s.refusalOf(principal, grant.Person, wanted.Role); refusal != nil {
			return nil //nolint:nilerr // What the provider took away is committed all the same.
		}
		if wanted.Principal = principal.Name; grant.RefreshToken == "" {
			wanted.TTL = min(uncheckedTTL, time.Until(grant.ExpiresAt))
		}
		token, secret, err := tx.IssueToken(ctx, model.SignOnActor, wanted)
		if err == nil && grant.RefreshToken != "" {
			err = tx.StartLease(ctx, token.ID, secret, grant.RefreshToken, terms)
		}
		if err != nil {
			return err
		}
		signedOn.Secret = secret
		signedOn.Caller, err = tx.Authenticate(ctx, secret)
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return SignedOn{}, err
	}
	return signedOn, nil
}

func (s *SignOn) refusalOf(principal model.Principal, person signon.Person, role model.Role) error {
	switch {
	case principal.Disabled:
		return errDisabled(principal.Name)
	case principal.Role == "":
		return model.Refuse(model.KindForbidden, "NO_ROLE", "the identity provider knows you, but no role here goes with your groups (%s in its %q claim); ask an admin",
			model.Count(len(person.Groups), "group"), s.providers.People.GroupsClaim)
	case role == model.RoleMember && principal.SignOn.MemberScope().IsEmpty():
		return model.Refuse(model.KindForbidden, "NO_ROLE", "your groups make you an auditor, who runs no agents: run `charter login --full-role`")
	}
	return nil
}

// openMethods need no valid token. They are how a person gets one, and gives up one that may have lapsed.
var openMethods = map[string]bool{
	charterv1.SignOnService_GetSignOn_FullMethodName:           true,
	charterv1.SignOnService_StartLogin_FullMethodName:          true,
	charterv1.SignOnService_FinishLogin_FullMethodName:         true,
	charterv1.SignOnService_StartConsoleSignOn_FullMethodName:  true,
	charterv1.SignOnService_FinishConsoleSignOn_FullMethodName: true,
	charterv1.SignOnService_SignOut_FullMethodName:             true,
}

// IsOpen reports whether a method is served with no caller.
func IsOpen(method string) bool { return openMethods[method] }
