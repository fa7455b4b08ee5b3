package server

import (
	"cmp"
	"context"
	"regexp"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	defaultTokenTTL = 90 * 24 * time.Hour
	maxTokenTTL     = 3653 * 24 * time.Hour
)

// principalName keeps to ASCII, so that no name can pass for another.
var principalName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]*$`)

type accessService struct {
	charterv1.UnsafeAccessServiceServer
	*Server
}

func (accessService) WhoAmI(ctx context.Context, _ *charterv1.WhoAmIRequest) (*charterv1.WhoAmIResponse, error) {
	caller := auth.Caller(ctx)
	return &charterv1.WhoAmIResponse{
		Principal: principalToProto(caller.Principal), Token: tokenToProto(caller.Token), SessionId: caller.Token.SessionID,
	}, nil
}

func (s accessService) CreatePrincipal(ctx context.Context, req *charterv1.CreatePrincipalRequest) (*charterv1.CreatePrincipalResponse, error) {
	caller := auth.Caller(ctx)
	if !principalName.MatchString(req.GetName()) {
		return nil, model.Invalid("name", `must be letters, digits and ". _ - @ +", starting with a letter or digit`)
	}
	role, err := principalRole(req.GetRole())
	if err != nil {
		return nil, err
	}
	reach, err := s.lookup.GrantedScope(ctx, req.GetAllFleets(), req.GetFleets())
	if err != nil {
		return nil, err
	}
	principal := model.Principal{Name: req.GetName(), Role: role, FleetScope: reach}
	err = s.store.Update(ctx, model.Org, func(tx *store.Tx) error {
		if err := tx.CreatePrincipal(ctx, caller.Name, principal); err != nil {
			return err
		}
		principal, err = tx.Principal(ctx, caller.FleetScope, principal.Name)
		return err
	})
	return &charterv1.CreatePrincipalResponse{Principal: principalToProto(principal)}, err
}

func principalRole(role charterv1.Role) (model.Role, error) {
	if role == charterv1.Role_ROLE_AGENT {
		return "", model.Invalid("role", "ROLE_AGENT belongs to the tokens that StartSession returns")
	}
	return fromEnum[model.Role](role), nil
}

func (s accessService) UpdatePrincipal(ctx context.Context, req *charterv1.UpdatePrincipalRequest) (*charterv1.UpdatePrincipalResponse, error) {
	role, err := principalRole(req.GetRole())
	if err != nil {
		return nil, err
	}
	var reach model.FleetScope
	newScope := req.GetAllFleets() || len(req.GetFleets()) > 0
	if newScope {
		if reach, err = s.lookup.GrantedScope(ctx, req.GetAllFleets(), req.GetFleets()); err != nil {
			return nil, err
		}
	}
	principal, err := s.changePrincipal(ctx, req.GetName(), req.GetReason(), func(p *model.Principal) {
		p.Role = cmp.Or(role, p.Role)
		if newScope {
			p.FleetScope = reach
		}
	})
	return &charterv1.UpdatePrincipalResponse{Principal: principal}, err
}

func (s accessService) DisablePrincipal(ctx context.Context, req *charterv1.DisablePrincipalRequest) (*charterv1.DisablePrincipalResponse, error) {
	principal, err := s.changePrincipal(ctx, req.GetName(), req.GetReason(), func(p *model.Principal) { p.Disabled = true })
	return &charterv1.DisablePrincipalResponse{Principal: principal}, err
}

func (s accessService) changePrincipal(ctx context.Context, name, reason string, change func(*model.Principal)) (*charterv1.Principal, error) {
	caller := auth.Caller(ctx)
	if name == caller.Name {
		return nil, model.Refuse(model.KindPrecondition, "SELF_CHANGE", "another admin must do this, so that the last one cannot be locked out")
	}
	var after model.Principal
	err := s.store.Update(ctx, model.Org, func(tx *store.Tx) error {
		before, err := tx.Principal(ctx, caller.FleetScope, name)
		if err != nil {
			return err
		}
		after = before
		change(&after)
		switch {
		case after.Role == before.Role && after.Disabled == before.Disabled && after.Covers(before.FleetScope) && before.Covers(after.FleetScope):
			return nil
		case before.Disabled:
			return errDisabled(name)
		}
		return tx.UpdatePrincipal(ctx, caller.Name, after, reason)
	})
	return principalToProto(after), err
}

func errDisabled(name string) error {
	return model.Refuse(model.KindPrecondition, "PRINCIPAL_DISABLED", "principal %q is disabled for good", name)
}

func (s accessService) ListPrincipals(ctx context.Context, req *charterv1.ListPrincipalsRequest) (*charterv1.ListPrincipalsResponse, error) {
	listed, next, err := paging.Fetch(req,
		func(p model.Principal) string { return p.Name },
		func(after string, limit int) ([]model.Principal, error) {
			return s.store.Principals(ctx, auth.Caller(ctx).FleetScope, after, limit)
		})
	return &charterv1.ListPrincipalsResponse{Principals: sliceutil.Map(listed, principalToProto), NextPageToken: next}, err
}

func (s accessService) CreateToken(ctx context.Context, req *charterv1.CreateTokenRequest) (*charterv1.CreateTokenResponse, error) {
	caller, ttl := auth.Caller(ctx), defaultTokenTTL
	if req.GetTtl() != nil {
		if ttl = req.GetTtl().AsDuration(); ttl <= 0 || ttl > maxTokenTTL {
			return nil, model.Invalid("ttl", "must be more than 0 and at most 10 years")
		}
	}
	response := &charterv1.CreateTokenResponse{}
	return response, s.store.Update(ctx, model.Org, func(tx *store.Tx) error {
		principal, err := tx.Principal(ctx, caller.FleetScope, req.GetPrincipal())
		if err != nil {
			return err
		}
		if principal.Disabled {
			return errDisabled(principal.Name)
		}
		token, secret, err := tx.IssueToken(ctx, caller.Name, store.NewToken{Principal: principal.Name, Description: req.GetDescription(), TTL: ttl})
		response.Token, response.Secret = tokenToProto(token), secret
		return err
	})
}

func (s accessService) ListTokens(ctx context.Context, req *charterv1.ListTokensRequest) (*charterv1.ListTokensResponse, error) {
	tokens, next, err := paging.Fetch(req,
		func(t model.Token) string { return t.ID },
		func(after string, limit int) ([]model.Token, error) {
			return s.store.Tokens(ctx, auth.Caller(ctx).FleetScope, req.GetPrincipal(), after, limit)
		})
	return &charterv1.ListTokensResponse{Tokens: sliceutil.Map(tokens, tokenToProto), NextPageToken: next}, err
}

func (s accessService) RevokeToken(ctx context.Context, req *charterv1.RevokeTokenRequest) (*charterv1.RevokeTokenResponse, error) {
	var token model.Token
	err := s.store.Update(ctx, model.Org, func(tx *store.Tx) (err error) {
		token, err = tx.RevokeToken(ctx, auth.Caller(ctx).Principal, req.GetId(), req.GetReason())
		return err
	})
	return &charterv1.RevokeTokenResponse{Token: tokenToProto(token)}, err
}

func principalToProto(p model.Principal) *charterv1.Principal {
	return &charterv1.Principal{
		Name: p.Name, Role: toEnum[charterv1.Role](p.Role), Fleets: p.Fleets, AllFleets: p.AllFleets,
		Disabled: p.Disabled, CreatedAt: timestamppb.New(p.CreatedAt),
	}
}

func tokenToProto(t model.Token) *charterv1.Token {
	return &charterv1.Token{
		Id: t.ID, Principal: t.Principal, Description: t.Description,
		CreatedAt: timestamppb.New(t.CreatedAt), ExpiresAt: timestamppb.New(t.ExpiresAt), RevokedAt: timeToProto(t.RevokedAt),
	}
}
