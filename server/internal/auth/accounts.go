package auth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// DefaultTokenTTL is how long a token lasts unless its request says otherwise.
const DefaultTokenTTL = 90 * 24 * time.Hour

const maxTokenTTL = 3653 * 24 * time.Hour

var errAgentRole = model.Invalid("role", "ROLE_AGENT belongs to the tokens that StartSession returns")

// CheckPlainName refuses a name that is not fit for a fleet or a SQL login.
func CheckPlainName(name string) error {
	if !model.PlainName.MatchString(name) {
		return model.Invalid("name", `must be a lower-case letter, then lower-case letters, digits, "-" and "_"`)
	}
	return nil
}

// Accounts manages principals and their tokens.
type Accounts struct {
	Store  *store.Store
	Lookup Lookup
}

// CreatePrincipal makes a principal, whose fleets must be among the caller's.
func (a *Accounts) CreatePrincipal(ctx context.Context, p model.Principal) (_ model.Principal, err error) {
	caller := Caller(ctx)
	if !model.IsPrincipalName(p.Name) {
		return p, model.Invalid("name", `must be letters, digits and ". _ - @ +", starting with a letter or digit`)
	}
	if p.Role == model.RoleAgent {
		return p, errAgentRole
	}
	if p.FleetScope, err = a.Lookup.GrantedScope(ctx, p.FleetScope); err != nil {
		return p, err
	}
	if p.Groups, err = model.CleanGroups(p.Groups); err != nil {
		return p, err
	}
	if err := mayRegroup(caller, nil, p.Groups); err != nil {
		return p, err
	}
	err = a.Store.Update(ctx, model.Org, func(tx *store.Tx) error {
		if err := tx.CreatePrincipal(ctx, caller.Name, p); err != nil {
			return fmt.Errorf("creating principal %s: %w", p.Name, err)
		}
		p, err = tx.Principal(ctx, caller.FleetScope, p.Name)
		return err
	})
	return p, err
}

// mayRegroup keeps the admin of one fleet from handing out a group that the organisation's rules trust.
func mayRegroup(caller model.Caller, before, after []string) error {
	for _, group := range slices.Concat(before, after) {
		if slices.Contains(before, group) != slices.Contains(after, group) && !caller.AllFleets && !slices.Contains(caller.Groups, group) {
			return model.Refuse(model.KindForbidden, "GROUP_FORBIDDEN", "only an admin who is in group %q, or an admin of all fleets, changes who is in it", group)
		}
	}
	return nil
}

// UpdatePrincipal changes the role, the fleets and the groups of a principal. What wanted leaves empty stays
// as it is, unless noGroups is set.
func (a *Accounts) UpdatePrincipal(ctx context.Context, wanted model.Principal, noGroups bool, reason string) (_ model.Principal, err error) {
	switch {
	case wanted.Role == model.RoleAgent:
		return wanted, errAgentRole
	case noGroups && len(wanted.Groups) > 0:
		return wanted, model.Invalid("groups", "give either groups or no_groups")
	}
	if wanted.Groups, err = model.CleanGroups(wanted.Groups); err != nil {
		return wanted, err
	}
	newScope := wanted.AllFleets || len(wanted.Fleets) > 0
	if newScope {
		if wanted.FleetScope, err = a.Lookup.GrantedScope(ctx, wanted.FleetScope); err != nil {
			return wanted, err
		}
	}
	return a.changePrincipal(ctx, wanted.Name, reason, func(p *model.Principal) {
		p.Role = cmp.Or(wanted.Role, p.Role)
		if newScope {
			p.FleetScope = wanted.FleetScope
		}
		if noGroups || len(wanted.Groups) > 0 {
			p.Groups = wanted.Groups
		}
	})
}

// DisablePrincipal disables a principal, and so its tokens, for good.
func (a *Accounts) DisablePrincipal(ctx context.Context, name, reason string) (model.Principal, error) {
	return a.changePrincipal(ctx, name, reason, func(p *model.Principal) { p.Disabled = true })
}

func (a *Accounts) changePrincipal(ctx context.Context, name, reason string, change func(*model.Principal)) (after model.Principal, _ error) {
	caller := Caller(ctx)
	err := a.Store.Update(ctx, model.Org, func(tx *store.Tx) error {
		before, err := tx.Principal(ctx, caller.FleetScope, name)
		if err != nil {
			return err
		}
		after = before
		change(&after)
		sameAccess := after.Role == before.Role && after.Disabled == before.Disabled && after.Covers(before.FleetScope) && before.Covers(after.FleetScope)
		switch {
		case sameAccess && slices.Equal(after.Groups, before.Groups):
			return nil
		case name == caller.Name && !sameAccess:
			return model.Refuse(model.KindPrecondition, "SELF_CHANGE", "another admin must do this, so that the last one cannot be locked out")
		case before.Disabled:
			return errDisabled(name)
		case before.SignOn != nil && !after.Disabled:
			return errSignsOn(before)
		}
		if err := mayRegroup(caller, before.Groups, after.Groups); err != nil {
			return err
		}
		return tx.UpdatePrincipal(ctx, caller.Name, after, reason)
	})
	return after, err
}

func errDisabled(name string) error {
	return model.Refuse(model.KindPrecondition, "PRINCIPAL_DISABLED", "principal %q is disabled for good", name)
}

// Principals returns one page of the principals within the caller's scope.
func (a *Accounts) Principals(ctx context.Context, page paging.Request) ([]model.Principal, string, error) {
	return paging.Fetch(page,
		func(p model.Principal) string { return p.Name },
		func(after string, limit int) ([]model.Principal, error) {
			return a.Store.Principals(ctx, Caller(ctx).FleetScope, after, limit)
		})
}

// CreateToken issues a token. Its secret is returned this once, and never stored.
func (a *Accounts) CreateToken(ctx context.Context, wanted store.NewToken) (token model.Token, secret string, _ error) {
	caller := Caller(ctx)
	if wanted.TTL <= 0 || wanted.TTL > maxTokenTTL {
		return token, "", model.Invalid("ttl", "must be more than 0 and at most 10 years")
	}
	if wanted.Role != "" && wanted.Role != model.RoleMember {
		return token, "", model.Invalid("role", "must be member, or be left out for the principal's own role")
	}
	err := a.Store.Update(ctx, model.Org, func(tx *store.Tx) error {
		principal, err := tx.Principal(ctx, caller.FleetScope, wanted.Principal)
		if err != nil {
			return err
		}
		if principal.Disabled {
			return errDisabled(principal.Name)
		}
		if principal.SignOn != nil {
			return errSignsOn(principal)
		}
		wanted.Principal = principal.Name
		if principal.Role == model.RoleMember {
			wanted.Role = model.RoleMember // Their agents can read it, so it must not gain by a promotion.
		}
		token, secret, err = tx.IssueToken(ctx, caller.Name, wanted)
		return err
	})
	return token, secret, err
}

// Tokens returns one page of the tokens of a principal, or of all within the caller's scope.
func (a *Accounts) Tokens(ctx context.Context, principal string, page paging.Request) ([]model.Token, string, error) {
	return paging.Fetch(page,
		func(t model.Token) string { return t.ID },
		func(after string, limit int) ([]model.Token, error) {
			return a.Store.Tokens(ctx, Caller(ctx).FleetScope, principal, after, limit)
		})
}

// RevokeToken revokes a token. Once it returns, no replica accepts that token.
func (a *Accounts) RevokeToken(ctx context.Context, id, reason string) (token model.Token, _ error) {
	err := a.Store.Update(ctx, model.Org, func(tx *store.Tx) (err error) {
		token, err = tx.RevokeToken(ctx, Caller(ctx).Principal, id, reason)
		return err
	})
	return token, err
}
