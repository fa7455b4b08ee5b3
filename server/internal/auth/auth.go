// Package auth says who is calling, which methods they may call, and which fleets and sessions
// they may touch.
package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/metadata"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// FirstQueryTimeout bounds a call's first query. It is short because, when the database is away, the caller should hear so promptly.
const FirstQueryTimeout = 4 * time.Second

const maxRememberedWorkers = 8192

// IsWorker reports whether a role acts for agents, as opposed to a person who oversees them.
func IsWorker(role model.Role) bool { return slices.Contains(workers, role) }

// BearerToken returns the secret in a call's authorization header.
func BearerToken(ctx context.Context) (string, error) {
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) == 1 {
		if scheme, secret, ok := strings.Cut(values[0], " "); ok && strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(secret), nil
		}
	}
	return "", model.Refuse(model.KindUnauthenticated, "TOKEN_MISSING", `send one header "authorization: Bearer TOKEN"`)
}

// Authorizer checks tokens against the database, and remembers those of workers.
type Authorizer struct {
	store          *store.Store
	onInvalidToken func(secret string)
	workers        *lru.Cache[string, *model.Caller]
}

// NewAuthorizer returns an Authorizer that tells onInvalidToken of each secret that the database refuses.
func NewAuthorizer(s *store.Store, onInvalidToken func(secret string)) *Authorizer {
	workers, _ := lru.New[string, *model.Caller](maxRememberedWorkers) // It fails only for a size below 1.
	return &Authorizer{store: s, onInvalidToken: onInvalidToken, workers: workers}
}

// Admit authorises a call, and returns a context that holds its credential. A valid token whose role
// may not call the method gets that context as well as the error.
func (a *Authorizer) Admit(ctx context.Context, method string) (context.Context, error) {
	secret, err := BearerToken(ctx)
	if err != nil {
		return ctx, err
	}
	return a.admit(ctx, secret, method)
}

// AdmitCheck is Admit for one check of an action.
func (a *Authorizer) AdmitCheck(ctx context.Context, secret string) (context.Context, error) {
	return a.admit(ctx, secret, charterv1.ActionService_CheckAction_FullMethodName)
}

// RecallCheck returns the credential of a check, if that is in memory.
func (a *Authorizer) RecallCheck(secret string) (*Credential, bool) {
	c := &Credential{authorizer: a, secret: secret, method: charterv1.ActionService_CheckAction_FullMethodName}
	return c, c.recall()
}

func (a *Authorizer) admit(ctx context.Context, secret, method string) (_ context.Context, err error) {
	c := &Credential{authorizer: a, secret: secret, method: method}
	if !confirmsCaller[method] || !c.recall() {
		err = c.Refresh(ctx, a.store.Reader)
		// A call that is refused here goes no further than the record of its refusal, which needs the caller.
		c.confirmed = true
	}
	if !IsWorker(c.Caller.Role) {
		ctx = store.WithPrecondition(store.Urgent(ctx), StillEntitled(secret, c.Caller))
	}
	return context.WithValue(ctx, credentialKey{}, c), err
}

// StillEntitled refuses a caller who has lost a right since the call began. A change can spend
// seconds compiling or queueing, and must not commit after the revocation of its token.
func StillEntitled(secret string, caller model.Caller) store.Precondition {
	return func(ctx context.Context, r store.Reader) error {
		now, err := r.Authenticate(ctx, secret)
		if err == nil && (now.Role != caller.Role || !now.Covers(caller.FleetScope) || !slices.Equal(now.Groups, caller.Groups)) {
			err = model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "this token's role, fleets or groups changed during the call")
		}
		return err
	}
}
