package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/store"
)

func (s accessService) CreateSQLLogin(ctx context.Context, req *charterv1.CreateSQLLoginRequest) (*charterv1.CreateSQLLoginResponse, error) {
	if err := checkPlainName(req.GetName()); err != nil {
		return nil, err
	}
	reach, err := s.lookup.GrantedScope(ctx, req.GetAllFleets(), req.GetFleets())
	if err != nil {
		return nil, err
	}
	login, password, err := s.store.CreateSQLLogin(ctx, auth.Caller(ctx).Name, req.GetName(), reach)
	return &charterv1.CreateSQLLoginResponse{Login: sqlLoginToProto(login), Password: password, Url: s.store.LoginURL(login.Name, password)}, err
}

func (s accessService) ListSQLLogins(ctx context.Context, req *charterv1.ListSQLLoginsRequest) (*charterv1.ListSQLLoginsResponse, error) {
	logins, next, err := paging.Fetch(req,
		func(l store.SQLLogin) string { return l.Name },
		func(after string, limit int) ([]store.SQLLogin, error) {
			return s.store.SQLLogins(ctx, auth.Caller(ctx).FleetScope, after, limit)
		})
	return &charterv1.ListSQLLoginsResponse{Logins: sliceutil.Map(logins, sqlLoginToProto), NextPageToken: next}, err
}

func (s accessService) RevokeSQLLogin(ctx context.Context, req *charterv1.RevokeSQLLoginRequest) (*charterv1.RevokeSQLLoginResponse, error) {
	if err := s.store.RevokeSQLLogin(ctx, auth.Caller(ctx).Principal, req.GetName(), req.GetReason()); err != nil {
		return nil, err
	}
	err := s.store.DropLoginRole(ctx, req.GetName())
	if err != nil {
		s.log.WarnContext(ctx, "a revoked SQL login's role could not be dropped", "role", req.GetName(), "error", err)
	}
	return &charterv1.RevokeSQLLoginResponse{RoleRemains: err != nil}, nil
}

func sqlLoginToProto(l store.SQLLogin) *charterv1.SQLLogin {
	return &charterv1.SQLLogin{Name: l.Name, Fleets: l.Fleets, AllFleets: l.AllFleets, CreatedAt: timestamppb.New(l.CreatedAt)}
}
