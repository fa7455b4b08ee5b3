package server

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/charter-governance/charter/server/model"
)

// authenticateTimeout is short because this is a call's first query: when the database is away,
// the caller should hear so promptly.
const authenticateTimeout = 4 * time.Second

type callerKey struct{}

// callerOf returns the caller that admit found.
func callerOf(ctx context.Context) model.Caller { return ctx.Value(callerKey{}).(model.Caller) }

// admit authorises a call against the database as it now stands, and returns a context that holds the caller.
func (s *Server) admit(ctx context.Context, method string) (context.Context, error) {
	secret, err := bearerToken(ctx)
	if err != nil {
		return nil, err
	}
	caller, err := s.authorize(ctx, secret, method)
	return context.WithValue(ctx, callerKey{}, caller), err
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
		return model.Caller{}, err
	}
	if roles := permissions[method]; !slices.Contains(roles, caller.Role) {
		return caller, model.Refuse(model.KindForbidden, "ROLE_FORBIDS",
			"%s is for the roles %v, and this token's role is %s", path.Base(method), roles, caller.Role)
	}
	return caller, nil
}
