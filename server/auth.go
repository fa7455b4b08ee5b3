package server

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// authenticateTimeout is short because this is a call's first query: when the database is away,
// the caller should hear so promptly.
const authenticateTimeout = 4 * time.Second

type callerKey struct{}

// callerOf returns the caller that admit found.
func callerOf(ctx context.Context) model.Caller { return ctx.Value(callerKey{}).(model.Caller) }

// enter counts a call against its caller's quota, before any of its request is read. A method
// that needs no token uses the public quota. Unless fresh is set, a token that has a quota is not
// authorised here: the handler must do that.
func (m *method) enter(ctx context.Context, public *quota, fresh bool) (context.Context, *quota, error) {
	if m.public {
		return ctx, public, public.enter(1)
	}
	secret, err := bearerToken(ctx)
	if err != nil {
		return nil, nil, err
	}
	q, known := m.admission.tokens.Get(secret)
	if !known {
		if ctx, err = m.admitWithin(ctx, m.admission.unproven); err != nil {
			return nil, nil, err
		}
		q = m.admission.enrol(secret, callerOf(ctx).Role)
	}
	if err := q.enter(1); err != nil {
		return nil, nil, err
	}
	if known && fresh {
		if ctx, err = m.admit(ctx, m.name); err != nil {
			q.leave(1)
			return nil, nil, err
		}
	}
	return ctx, q, nil
}

func (m *method) admitWithin(ctx context.Context, q *quota) (context.Context, error) {
	if err := q.enter(1); err != nil {
		return nil, err
	}
	defer q.leave(1)
	return m.admit(ctx, m.name)
}

// admit authorises a call against the database as it now stands, and returns a context that holds the caller.
func (s *Server) admit(ctx context.Context, method string) (context.Context, error) {
	secret, err := bearerToken(ctx)
	if err != nil {
		return nil, err
	}
	caller, err := s.authorize(ctx, secret, method)
	if !isWorker(caller.Role) {
		ctx = store.WithPrecondition(store.Urgent(ctx), stillEntitled(secret, caller))
	}
	return context.WithValue(ctx, callerKey{}, caller), err
}

// stillEntitled refuses a caller who has lost a right since the call began. A change can spend
// seconds compiling or queueing, and must not commit after the revocation of its token.
func stillEntitled(secret string, caller model.Caller) store.Precondition {
	return func(ctx context.Context, r store.Reader) error {
		now, err := r.Authenticate(ctx, secret)
		if err == nil && (now.Role != caller.Role || !now.Covers(caller.FleetScope)) {
			err = model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "this token's role or fleets changed during the call")
		}
		return err
	}
}

func bearerToken(ctx context.Context) (string, error) {
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) == 1 {
		if scheme, secret, ok := strings.Cut(values[0], " "); ok && strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(secret), nil
		}
	}
	return "", model.Refuse(model.KindUnauthenticated, "TOKEN_MISSING", `send one header "authorization: Bearer TOKEN"`)
}

func (s *Server) authorize(ctx context.Context, secret, method string) (model.Caller, error) {
	ctx, cancel := context.WithTimeout(ctx, authenticateTimeout)
	defer cancel()
	caller, err := s.store.Authenticate(ctx, secret)
	if err != nil {
		if _, refused := errors.AsType[*model.Error](err); refused {
			s.admission.tokens.Remove(secret)
		}
		return model.Caller{}, err
	}
	if roles := permissions[method]; !slices.Contains(roles, caller.Role) {
		return caller, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN",
			"%s is for the roles %v, and this token's role is %s", path.Base(method), roles, caller.Role)
	}
	return caller, nil
}
