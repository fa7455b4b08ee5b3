package auth

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/store"
)

// SQLLogins manages the database roles through which people query the audit views.
type SQLLogins struct {
	Store  *store.Store
	Lookup Lookup
	Log    *slog.Logger
}

// Create makes a login for fleets among the caller's. The password is returned this once, alone and in a URL.
func (l *SQLLogins) Create(ctx context.Context, wanted store.SQLLogin) (login store.SQLLogin, password, url string, err error) {
	if err := CheckPlainName(wanted.Name); err != nil {
		return login, "", "", err
	}
	if wanted.Principal != "" {
		principal, err := l.Store.Principal(ctx, Caller(ctx).FleetScope, wanted.Principal)
		switch {
		case err != nil:
			return login, "", "", err
		case principal.Disabled:
			return login, "", "", errDisabled(principal.Name)
		case !wanted.AllFleets && len(wanted.Fleets) == 0:
			wanted.FleetScope = principal.FleetScope
		}
	}
	if wanted.FleetScope, err = l.Lookup.GrantedScope(ctx, wanted.FleetScope); err != nil {
		return login, "", "", err
	}
	login, password, err = l.Store.CreateSQLLogin(ctx, Caller(ctx).Name, wanted)
	return login, password, l.Store.LoginURL(login.Name, password), err
}

// List returns one page of the logins within the caller's scope.
func (l *SQLLogins) List(ctx context.Context, page paging.Request) ([]store.SQLLogin, string, error) {
	return paging.Fetch(page,
		func(login store.SQLLogin) string { return login.Name },
		func(after string, limit int) ([]store.SQLLogin, error) {
			return l.Store.SQLLogins(ctx, Caller(ctx).FleetScope, after, limit)
		})
}

// Revoke takes away a login's access. That holds even if its database role cannot be dropped.
func (l *SQLLogins) Revoke(ctx context.Context, name, reason string) (roleRemains bool, _ error) {
	if err := l.Store.RevokeSQLLogin(ctx, Caller(ctx).Principal, name, reason); err != nil {
		return false, fmt.Errorf("revoking SQL login %s: %w", name, err)
	}
	err := l.Store.DropLoginRole(ctx, name)
	if err != nil {
		l.Log.WarnContext(ctx, "a revoked SQL login's role could not be dropped", "role", name, "error", err)
	}
	return err != nil, nil
}
