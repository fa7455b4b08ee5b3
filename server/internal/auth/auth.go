// Package auth says who is calling, which methods they may call, and which fleets and sessions
// they may touch.
package auth

import (
	"context"
	"errors"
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
	signOn         *SignOn
	onInvalidToken func(secret string)
	workers        *lru.Cache[string, *model.Caller]
}

// NewAuthorizer returns an Authorizer that tells onInvalidToken of each secret that the database refuses.
func NewAuthorizer(s *store.Store, signOn *SignOn, onInvalidToken func(secret string)) *Authorizer {
	workers, _ := lru.New[string, *model.Caller](maxRememberedWorkers) // It fails only for a size below 1.
	return &Authorizer{store: s, signOn: signOn, onInvalidToken: onInvalidToken, workers: workers}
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
		err = c.establish(ctx)
		// A call that is refused here goes no further than the record of its refusal, which needs the caller.
		c.confirmed, c.admitted = true, true
	}
	if !IsWorker(c.Caller.Role) {
		ctx = store.WithPrecondition(store.Urgent(ctx), a.stillEntitled(secret, c.Caller))
	}
	return context.WithValue(ctx, credentialKey{}, c), err
}

// authenticate only reads, so it may run under a lock. A lease that held when a call was admitted holds for that call.
func (a *Authorizer) authenticate(ctx context.Context, r store.Reader, secret string, admitted bool) (caller model.Caller, err error) {
	if a.signOn.isWorkloadToken(secret) {
		caller, err = a.signOn.authenticateWorkload(ctx, r, secret)
	} else {
		caller, err = r.Authenticate(ctx, secret)
	}
	if admitted && errors.Is(err, store.ErrLapsed) {
		err = nil
	}
	caller.SignOnRequired = a.signOn.hasPeople()
	return caller, err
}

// stillEntitled refuses a caller who has lost a right since the call began. A change can spend
// seconds compiling or queueing, and must not commit after the revocation of its token.
func (a *Authorizer) stillEntitled(secret string, caller model.Caller) store.Precondition {
	return func(ctx context.Context, r store.Reader) error {
		now, err := a.authenticate(ctx, r, secret, true)
		if err == nil && (now.Role != caller.Role || !now.Covers(caller.FleetScope) || !slices.Equal(now.Groups, caller.Groups)) {
			err = model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "this token's role, fleets or groups changed during the call")
		}
		return err
	}
}
