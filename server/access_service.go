package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type accessService struct {
	charterv1.UnsafeAccessServiceServer
	accounts *auth.Accounts
	logins   *auth.SQLLogins
}

func (accessService) WhoAmI(ctx context.Context, _ *charterv1.WhoAmIRequest) (*charterv1.WhoAmIResponse, error) {
	caller := auth.Caller(ctx)
	return &charterv1.WhoAmIResponse{
		Principal: principalToProto(caller.Principal), Token: tokenToProto(caller.Token), SessionId: caller.Token.SessionID,
	}, nil
}

func (s accessService) CreatePrincipal(ctx context.Context, req *charterv1.CreatePrincipalRequest) (*charterv1.CreatePrincipalResponse, error) {
	principal, err := s.accounts.CreatePrincipal(ctx, principalFromProto(req))
	return &charterv1.CreatePrincipalResponse{Principal: principalToProto(principal)}, err
}

func (s accessService) UpdatePrincipal(ctx context.Context, req *charterv1.UpdatePrincipalRequest) (*charterv1.UpdatePrincipalResponse, error) {
	principal, err := s.accounts.UpdatePrincipal(ctx, principalFromProto(req), req.GetNoGroups(), reasonOf(req))
	return &charterv1.UpdatePrincipalResponse{Principal: principalToProto(principal)}, err
}

func (s accessService) DisablePrincipal(ctx context.Context, req *charterv1.DisablePrincipalRequest) (*charterv1.DisablePrincipalResponse, error) {
	principal, err := s.accounts.DisablePrincipal(ctx, req.GetName(), reasonOf(req))
	return &charterv1.DisablePrincipalResponse{Principal: principalToProto(principal)}, err
}

func (s accessService) ListPrincipals(ctx context.Context, req *charterv1.ListPrincipalsRequest) (*charterv1.ListPrincipalsResponse, error) {
	principals, next, err := s.accounts.Principals(ctx, req)
	return &charterv1.ListPrincipalsResponse{Principals: sliceutil.Map(principals, principalToProto), NextPageToken: next}, err
}

func (s accessService) CreateToken(ctx context.Context, req *charterv1.CreateTokenRequest) (*charterv1.CreateTokenResponse, error) {
	wanted := store.NewToken{Principal: req.GetPrincipal(), Description: req.GetDescription(), Role: fromEnum[model.Role](req.GetRole()), TTL: auth.DefaultTokenTTL}
	if req.GetTtl() != nil {
		wanted.TTL = req.GetTtl().AsDuration()
	}
	token, secret, err := s.accounts.CreateToken(ctx, wanted)
	return &charterv1.CreateTokenResponse{Token: tokenToProto(token), Secret: secret}, err
}

func (s accessService) ListTokens(ctx context.Context, req *charterv1.ListTokensRequest) (*charterv1.ListTokensResponse, error) {
	tokens, next, err := s.accounts.Tokens(ctx, req.GetPrincipal(), req)
	return &charterv1.ListTokensResponse{Tokens: sliceutil.Map(tokens, tokenToProto), NextPageToken: next}, err
}

func (s accessService) RevokeToken(ctx context.Context, req *charterv1.RevokeTokenRequest) (*charterv1.RevokeTokenResponse, error) {
	token, err := s.accounts.RevokeToken(ctx, req.GetId(), reasonOf(req))
	return &charterv1.RevokeTokenResponse{Token: tokenToProto(token)}, err
}

func (s accessService) CreateSQLLogin(ctx context.Context, req *charterv1.CreateSQLLoginRequest) (*charterv1.CreateSQLLoginResponse, error) {
	login, password, url, err := s.logins.Create(ctx, store.SQLLogin{Name: req.GetName(), FleetScope: scopeFromProto(req), Principal: req.GetPrincipal()})
	return &charterv1.CreateSQLLoginResponse{Login: sqlLoginToProto(login), Password: password, Url: url}, err
}

func (s accessService) ListSQLLogins(ctx context.Context, req *charterv1.ListSQLLoginsRequest) (*charterv1.ListSQLLoginsResponse, error) {
	logins, next, err := s.logins.List(ctx, req)
	return &charterv1.ListSQLLoginsResponse{Logins: sliceutil.Map(logins, sqlLoginToProto), NextPageToken: next}, err
}

func (s accessService) RevokeSQLLogin(ctx context.Context, req *charterv1.RevokeSQLLoginRequest) (*charterv1.RevokeSQLLoginResponse, error) {
	roleRemains, err := s.logins.Revoke(ctx, req.GetName(), reasonOf(req))
	return &charterv1.RevokeSQLLoginResponse{RoleRemains: roleRemains}, err
}

type scopeRequest interface {
	GetAllFleets() bool
	GetFleets() []string
}

func scopeFromProto(req scopeRequest) model.FleetScope {
	return model.FleetScope{AllFleets: req.GetAllFleets(), Fleets: req.GetFleets()}
}

type principalRequest interface {
	scopeRequest
	GetName() string
	GetRole() charterv1.Role
	GetGroups() []string
}

func principalFromProto(req principalRequest) model.Principal {
	return model.Principal{Name: req.GetName(), Role: fromEnum[model.Role](req.GetRole()), FleetScope: scopeFromProto(req), Groups: req.GetGroups()}
}

func principalToProto(p model.Principal) *charterv1.Principal {
	return &charterv1.Principal{
		Name: p.Name, Role: toEnum[charterv1.Role](p.Role), Fleets: p.Fleets, AllFleets: p.AllFleets,
		Groups: p.Groups, Disabled: p.Disabled, CreatedAt: timestamppb.New(p.CreatedAt), SignOn: signOnToProto(p.SignOn),
	}
}

func tokenToProto(t model.Token) *charterv1.Token {
	return &charterv1.Token{
		Id: t.ID, Principal: t.Principal, Description: t.Description, Role: toEnum[charterv1.Role](t.Role), IssuedBy: t.IssuedBy,
		Kind:      toEnum[charterv1.TokenKind](t.Kind),
		CreatedAt: timestamppb.New(t.CreatedAt), ExpiresAt: timestamppb.New(t.ExpiresAt), RevokedAt: timeToProto(t.RevokedAt),
	}
}

func sqlLoginToProto(l store.SQLLogin) *charterv1.SQLLogin {
	return &charterv1.SQLLogin{Name: l.Name, Fleets: l.Fleets, AllFleets: l.AllFleets, Principal: l.Principal, CreatedAt: timestamppb.New(l.CreatedAt)}
}
