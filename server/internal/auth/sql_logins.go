package auth

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// SQLLogins manages the database roles through which people query the audit views.
type SQLLogins struct {
	Store  *store.Store
	Lookup Lookup
	Log    *slog.Logger
}

// Create makes a login for fleets among the caller's. The password is returned this once, alone and in a URL.
func (l *SQLLogins) Create(ctx context.Context, name string, wanted model.FleetScope) (login store.SQLLogin, password, url string, _ error) {
	if err := CheckPlainName(name); err != nil {
		return login, "", "", err
	}
	scope, err := l.Lookup.GrantedScope(ctx, wanted)
	if err != nil {
		return login, "", "", err
	}
	login, password, err = l.Store.CreateSQLLogin(ctx, Caller(ctx).Name, name, scope)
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
