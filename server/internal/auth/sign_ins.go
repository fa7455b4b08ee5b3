package auth

import (
	"cmp"
	"context"
	"time"

	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// CreateConsoleSession returns the secret of a token that stands for the caller's, and can be revoked alone.
func (a *Accounts) CreateConsoleSession(ctx context.Context, description string) (secret string, _ error) {
	caller := Caller(ctx)
	if caller.Token.Kind != "" {
		return "", model.Refuse(model.KindForbidden, "TOKEN_KIND", "only a token that an admin issued can start a console session")
	}
	// No lock is needed: the session is valid only for as long as the token behind it is.
	entry, _, secret := store.TokenEntry(model.Org, caller.Name, store.NewToken{
		Kind: model.TokenConsole, Principal: caller.Name, Description: description, Role: caller.Token.Role,
		TTL: min(model.SignInLifetime, time.Until(caller.Token.ExpiresAt)), IssuedWith: caller.Token.ID, IssuedBy: caller.Token.IssuedBy,
	})
	if _, err := a.Store.Append(ctx, entry); err != nil {
		return "", err
	}
	return secret, nil
}

// SignOut revokes the console session or the login that has this secret. It need not be valid any more.
func (a *Accounts) SignOut(ctx context.Context, secret string) error {
	token, found, err := a.Store.TokenOf(ctx, store.KeyOf(secret))
	switch {
	case err != nil:
		return err
	case !found:
		return store.ErrUnknownToken
	case token.Kind == "":
		return model.Refuse(model.KindForbidden, "TOKEN_KIND", "this token is no console session or login; an admin revokes it")
	case token.RevokedAt != nil:
		return nil
	}
	return a.Store.Update(store.Urgent(ctx), model.Org, func(tx *store.Tx) error {
		_, err := tx.RevokeToken(ctx, model.Principal{Name: token.Principal, FleetScope: everywhere}, token.ID, "signed out")
		return err
	})
}

// SignIns returns one page of the live sign-ins of a principal, or of all within the caller's scope.
func (a *Accounts) SignIns(ctx context.Context, principal string, page paging.Request) ([]model.Token, string, error) {
	return paging.Fetch(page,
		func(t model.Token) string { return t.ID },
		func(after string, limit int) ([]model.Token, error) {
			return a.Store.SignIns(ctx, Caller(ctx).FleetScope, principal, after, limit)
		})
}

// ExpiringTokens returns the tokens that the caller should be warned of. On one machine the first admin's
// concerns whoever runs the hook, but on a team's server it is nothing to a member.
func (a *Accounts) ExpiringTokens(ctx context.Context) ([]model.Token, error) {
	caller := Caller(ctx)
	var managed model.FleetScope
	if caller.Role == model.RoleAdmin {
		managed = caller.FleetScope
	}
	return a.Store.ExpiringTokens(ctx, managed, cmp.Or(caller.Token.IssuedWith, caller.Token.ID), caller.Role != model.RoleMember)
}
