package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/signon"
)

// What the device flow assumes where a provider does not say.
const (
	defaultPollSeconds = 5
	defaultCodeLife    = 10 * time.Minute
)

type signOnService struct {
	charterv1.UnsafeSignOnServiceServer
	signOn   *auth.SignOn
	accounts *auth.Accounts
}

func (s signOnService) GetSignOn(context.Context, *charterv1.GetSignOnRequest) (*charterv1.GetSignOnResponse, error) {
	issuer, consoleURL := s.signOn.Provider()
	return &charterv1.GetSignOnResponse{Issuer: issuer, ConsoleUrl: consoleURL}, nil
}

func (s signOnService) StartLogin(ctx context.Context, _ *charterv1.StartLoginRequest) (*charterv1.StartLoginResponse, error) {
	started, err := s.signOn.StartLogin(ctx)
	if err != nil {
		return nil, err
	}
	return &charterv1.StartLoginResponse{
		DeviceCode: started.DeviceCode, UserCode: started.UserCode, VerificationUrl: cmp.Or(started.VerificationURIComplete, started.VerificationURI),
		Interval:  durationpb.New(time.Duration(cmp.Or(started.Interval, defaultPollSeconds)) * time.Second),
		ExpiresAt: timestamppb.New(cmp.Or(started.Expiry, time.Now().Add(defaultCodeLife))),
	}, nil
}

func (s signOnService) FinishLogin(ctx context.Context, req *charterv1.FinishLoginRequest) (*charterv1.FinishLoginResponse, error) {
	signedOn, err := s.signOn.FinishLogin(ctx, req.GetDeviceCode(), req.GetFullRole(), req.GetDescription())
	if slowDown := errors.Is(err, signon.ErrSlowDown); slowDown || errors.Is(err, signon.ErrPending) {
		return &charterv1.FinishLoginResponse{SlowDown: slowDown}, nil
	}
	return &charterv1.FinishLoginResponse{Secret: signedOn.Secret, Token: tokenToProto(signedOn.Token), Principal: principalToProto(signedOn.Principal)}, err
}

func (s signOnService) StartConsoleSignOn(ctx context.Context, req *charterv1.StartConsoleSignOnRequest) (*charterv1.StartConsoleSignOnResponse, error) {
	address, verifier, err := s.signOn.StartInConsole(ctx, req.GetState())
	return &charterv1.StartConsoleSignOnResponse{AuthorizationUrl: address, Verifier: verifier}, err
}

func (s signOnService) FinishConsoleSignOn(ctx context.Context, req *charterv1.FinishConsoleSignOnRequest) (*charterv1.FinishConsoleSignOnResponse, error) {
	secret, err := s.signOn.FinishInConsole(ctx, req.GetCode(), req.GetVerifier(), req.GetDescription())
	return &charterv1.FinishConsoleSignOnResponse{Secret: secret}, err
}

func (s signOnService) CreateConsoleSession(ctx context.Context, req *charterv1.CreateConsoleSessionRequest) (*charterv1.CreateConsoleSessionResponse, error) {
	secret, err := s.accounts.CreateConsoleSession(ctx, req.GetDescription())
	return &charterv1.CreateConsoleSessionResponse{Secret: secret}, err
}

func (s signOnService) SignOut(ctx context.Context, _ *charterv1.SignOutRequest) (*charterv1.SignOutResponse, error) {
	secret, err := auth.BearerToken(ctx)
	if err != nil {
		return nil, err
	}
	return &charterv1.SignOutResponse{}, s.accounts.SignOut(ctx, secret)
}

func (s signOnService) ListSignIns(ctx context.Context, req *charterv1.ListSignInsRequest) (*charterv1.ListSignInsResponse, error) {
	tokens, next, err := s.accounts.SignIns(ctx, req.GetPrincipal(), req)
	return &charterv1.ListSignInsResponse{Tokens: sliceutil.Map(tokens, tokenToProto), NextPageToken: next}, err
}

func (s signOnService) ListExpiringTokens(ctx context.Context, _ *charterv1.ListExpiringTokensRequest) (*charterv1.ListExpiringTokensResponse, error) {
	tokens, err := s.accounts.ExpiringTokens(ctx)
	return &charterv1.ListExpiringTokensResponse{Tokens: sliceutil.Map(tokens, tokenToProto)}, err
}

func signOnToProto(s *model.SignOnIdentity) *charterv1.SignOnIdentity {
	if s == nil {
		return nil
	}
	return &charterv1.SignOnIdentity{Issuer: s.Issuer, Subject: s.Subject, MemberOfAllFleets: s.MemberOfAllFleets, MemberOfFleets: s.MemberOfFleets}
}

// StartSignOn gives each service in the settings of sign-on its principal. Call it before serving.
func (s *Server) StartSignOn(ctx context.Context) error { return s.signOn.Start(ctx) }

// StopSignOn waits for the answers that a provider still owes. Call it before the store is closed.
func (s *Server) StopSignOn() { s.signOn.Stop() }
