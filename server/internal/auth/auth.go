// Package auth says who is calling, which methods they may call, and which fleets and sessions
// they may touch.
package auth

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// authenticateTimeout is short because this is a call's first query. When the database is away,
// the caller should hear so promptly.
const authenticateTimeout = 4 * time.Second

type callerKey struct{}

// Caller returns the caller that Admit put in the context.
func Caller(ctx context.Context) model.Caller { return ctx.Value(callerKey{}).(model.Caller) }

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

// Authorizer checks tokens against the database.
type Authorizer struct {
	Store *store.Store
	// OnInvalidToken is told of each secret that the database refuses, so that caches can drop it.
	OnInvalidToken func(secret string)
}

// Admit authorises a call, and returns a context that holds the caller. A valid token whose role
// may not call the method gets that context as well as the error.
func (a *Authorizer) Admit(ctx context.Context, method string) (context.Context, error) {
	secret, err := BearerToken(ctx)
	if err != nil {
		return ctx, err
	}
	caller, err := a.authorize(ctx, secret, method)
	if !IsWorker(caller.Role) {
		ctx = store.WithPrecondition(store.Urgent(ctx), StillEntitled(secret, caller))
	}
	return context.WithValue(ctx, callerKey{}, caller), err
}

// AuthorizeCheck returns the caller whom a secret proves, if they may check actions.
func (a *Authorizer) AuthorizeCheck(ctx context.Context, secret string) (model.Caller, error) {
	return a.authorize(ctx, secret, charterv1.ActionService_CheckAction_FullMethodName)
}

func (a *Authorizer) authorize(ctx context.Context, secret, method string) (model.Caller, error) {
	ctx, cancel := context.WithTimeout(ctx, authenticateTimeout)
	defer cancel()
	caller, err := a.Store.Authenticate(ctx, secret)
	if err != nil {
		if _, refused := errors.AsType[*model.Error](err); refused {
			a.OnInvalidToken(secret)
		}
		return model.Caller{}, fmt.Errorf("authenticating: %w", err)
	}
	if roles := permissions[method]; !slices.Contains(roles, caller.Role) {
		return caller, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN",
			"%s is for the roles %v, and this token's role is %s", path.Base(method), roles, caller.Role)
	}
	return caller, nil
}

// StillEntitled refuses a caller who has lost a right since the call began. A change can spend
// seconds compiling or queueing, and must not commit after the revocation of its token.
func StillEntitled(secret string, caller model.Caller) store.Precondition {
	return func(ctx context.Context, r store.Reader) error {
		now, err := r.Authenticate(ctx, secret)
		if err == nil && (now.Role != caller.Role || !now.Covers(caller.FleetScope)) {
			err = model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "this token's role or fleets changed during the call")
		}
		return err
	}
}
