package client_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func TestTokenTravelsOverVerifiedTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	server := &fake{unary: func(ctx context.Context, _ any) (any, error) {
		return &charterv1.WhoAmIResponse{SessionId: strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")}, nil
	}}
	addr := server.serve(t, grpc.Creds(credentials.NewServerTLSFromCert(&issuer.TLS.Certificates[0])))
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())

	got, err := dial(t, addr, client.Options{Token: "secret", TLS: &tls.Config{RootCAs: roots}}).Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
	if got.GetSessionId() != "Bearer secret" {
		t.Errorf("the server saw %q (%v)", got.GetSessionId(), err)
	}
	_, err = dial(t, "https://"+addr, client.Options{Token: "secret", MaxAttempts: 1}).Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
	wantCode(t, err, codes.Unavailable)
}

func TestMalformedTokenIsRefusedUnquoted(t *testing.T) {
	t.Parallel()
	if _, err := client.Dial("127.0.0.1:1", client.Options{Token: "hunter2\n"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestOnlySafeCallsAreRetried(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		method string
		req    proto.Message
		fault  error
		want   int32
	}{
		{"AccessService/ListTokens", &charterv1.ListTokensRequest{}, errAway, 2},
		{"AccessService/ListTokens", &charterv1.ListTokensRequest{}, status.Error(codes.ResourceExhausted, "busy"), 1},
		{"AccessService/CreateToken", &charterv1.CreateTokenRequest{}, errAway, 1},
		{"AccessService/CreateSQLLogin", &charterv1.CreateSQLLoginRequest{}, errAway, 1},
		{"ConstitutionService/Publish", &charterv1.PublishRequest{}, errAway, 1},
		{"ConstitutionService/Publish", &charterv1.PublishRequest{DryRun: true}, errAway, 2},
		{"EvidenceService/RecordResult", &charterv1.RecordResultRequest{}, errAway, 2},
		{"FleetService/HaltFleet", &charterv1.HaltFleetRequest{}, errAway, 2},
		{"FleetService/ResumeFleet", &charterv1.ResumeFleetRequest{}, errAway, 1},
		{"RoutingService/RouteRules", &charterv1.RouteRulesRequest{}, errAway, 2},
		{"RoutingService/RouteRules", &charterv1.RouteRulesRequest{OnlyNew: true}, errAway, 1},
		{"SessionService/StartSession", &charterv1.StartSessionRequest{}, errAway, 1},
		{"SessionService/StartSession", &charterv1.StartSessionRequest{ExternalId: "x"}, errAway, 2},
	} {
		t.Run(test.method, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			server := &fake{unary: func(context.Context, any) (any, error) { calls.Add(1); return nil, test.fault }}
			err := dial(t, server.serve(t), client.Options{MaxAttempts: 2}).Conn().Invoke(t.Context(), "/charter.v1."+test.method, test.req, &emptypb.Empty{})
			wantCode(t, err, status.Code(test.fault))
			if calls.Load() != test.want {
				t.Errorf("{%v} was sent %d times, want %d", test.req, calls.Load(), test.want)
			}
		})
	}
}

func TestRetriesRepeatAnIDThatTheCallerNeverSees(t *testing.T) {
	t.Parallel()
	ids := make(chan string, 4)
	server := &fake{unary: func(_ context.Context, req any) (any, error) {
		switch req := req.(type) {
		case *charterv1.CheckActionRequest:
			ids <- req.GetCallId()
		case *charterv1.VerifyEvidenceRequest:
			ids <- req.GetRequestId()
		}
		return nil, errAway
	}}
	c := dial(t, server.serve(t), client.Options{MaxAttempts: 2})
	check, verify := &charterv1.CheckActionRequest{Action: bash("ls")}, &charterv1.VerifyEvidenceRequest{}
	_, err := c.Actions.CheckAction(t.Context(), check)
	wantCode(t, err, codes.Unavailable)
	_, err = c.Evidence.VerifyEvidence(t.Context(), verify)
	wantCode(t, err, codes.Unavailable)
	if a, b, c, d := <-ids, <-ids, <-ids, <-ids; a == "" || a != b || c == "" || c != d || a == c {
		t.Errorf("the server saw the ids %q", []string{a, b, c, d})
	}
	if check.GetCallId() != "" || verify.GetRequestId() != "" {
		t.Error("the caller's request was changed")
	}
}

func TestSilentServerMeetsTheDefaultDeadline(t *testing.T) {
	t.Parallel()
	server := &fake{
		unary: func(context.Context, any) (any, error) { <-t.Context().Done(); return nil, errAway },
		checks: func(charterv1.ActionService_CheckActionsServer) error {
			<-t.Context().Done()
			return nil
		},
	}
	for _, multiplex := range []bool{false, true} {
		_, err := dial(t, server.serve(t), client.Options{Timeout: 20 * time.Millisecond, Multiplex: multiplex}).Session("s").Check(t.Context(), bash("ls"))
		wantCode(t, err, codes.DeadlineExceeded)
	}
}

func TestGuardRunsNothingWithoutPermission(t *testing.T) {
	t.Parallel()
	for _, effect := range []charterv1.Effect{charterv1.Effect_EFFECT_UNSPECIFIED, charterv1.Effect_EFFECT_ASK, charterv1.Effect_EFFECT_DENY, 99, -1} {
		server := &fake{unary: func(context.Context, any) (any, error) {
			if effect < 0 {
				return nil, errAway
			}
			return &charterv1.CheckActionResponse{Effect: effect}, nil
		}}
		session := dial(t, server.serve(t), client.Options{MaxAttempts: 1}).Session("s")
		_, err := session.Guard(t.Context(), bash("ls"), func(context.Context) (client.Result, error) {
			t.Errorf("the action ran on %v", effect)
			return client.Result{}, nil
		})
		if _, denied := errors.AsType[*client.DeniedError](err); err == nil || denied != (effect >= 0) {
			t.Errorf("on %v: got %v", effect, err)
		}
	}
}

func TestGuardRecordsAfterItsContextEnds(t *testing.T) {
	t.Parallel()
	recorded := make(chan *charterv1.RecordResultRequest, 1)
	server := &fake{unary: func(_ context.Context, req any) (any, error) {
		if result, ok := req.(*charterv1.RecordResultRequest); ok {
			recorded <- result
			return &charterv1.RecordResultResponse{}, nil
		}
		return &charterv1.CheckActionResponse{DecisionId: "d", Effect: charterv1.Effect_EFFECT_WARN}, nil
	}}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := dial(t, server.serve(t), client.Options{}).Session("s").Guard(ctx, bash("ls"), func(ctx context.Context) (client.Result, error) {
		cancel()
		return client.Result{Output: "caf\xe9"}, ctx.Err()
	})
	if !errors.Is(err, context.Canceled) || len(recorded) != 1 {
		t.Fatalf("got %v, and %d results", err, len(recorded))
	}
	if got, want := <-recorded, (&charterv1.RecordResultRequest{SessionId: "s", DecisionId: "d", Output: "caf\uFFFD"}); !proto.Equal(got, want) {
		t.Errorf("recorded {%v}, want {%v}", got, want)
	}
}

func TestWatchResumesFromItsCursor(t *testing.T) {
	t.Parallel()
	server := &fake{watch: func(req *charterv1.WatchEventsRequest, stream charterv1.AuditService_WatchEventsServer) error {
		if req.GetFromStart() != (req.GetCursor() == "") || req.GetFleet() != "f" {
			return status.Errorf(codes.InvalidArgument, "asked for {%v}", req)
		}
		endings := []error{errAway, nil, status.Error(codes.ResourceExhausted, "slow"), status.Error(codes.Unauthenticated, "revoked")}
		if err := stream.Send(&charterv1.WatchEventsResponse{Cursor: req.GetCursor() + "x"}); err != nil {
			return err
		}
		return endings[len(req.GetCursor())]
	}}
	req := &charterv1.WatchEventsRequest{Fleet: "f", FromStart: true}
	var cursors []string
	var last error
	for batch, err := range dial(t, server.serve(t), client.Options{MaxAttempts: 1}).Watch(t.Context(), req) {
		cursors, last = append(cursors, batch.GetCursor()), err
	}
	wantCode(t, last, codes.Unauthenticated)
	if got := strings.Join(cursors, ","); got != "x,xx,xxx,xxxx," || req.GetCursor() != "" {
		t.Errorf("got the cursors %q, and the caller's request is now {%v}", got, req)
	}
}

func TestWatchThatNeverBeginsGivesUp(t *testing.T) {
	t.Parallel()
	server := &fake{watch: func(*charterv1.WatchEventsRequest, charterv1.AuditService_WatchEventsServer) error { return errAway }}
	var last error
	for _, last = range dial(t, server.serve(t), client.Options{MaxAttempts: 2}).Watch(t.Context(), nil) {
		continue
	}
	wantCode(t, last, codes.Unavailable)
}
