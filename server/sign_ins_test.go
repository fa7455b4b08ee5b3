package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func consoleSession(t *testing.T, s *servertest.Server, of *client.Client) *client.Client {
	t.Helper()
	session, err := of.SignOn.CreateConsoleSession(t.Context(), &charterv1.CreateConsoleSessionRequest{Description: "browser"})
	require.NoError(t, err)
	return s.Dial(t, session.GetSecret())
}

func TestAConsoleSessionIsNoMoreThanItsToken(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.Start(t), t.Context()
	issued, err := s.Admin.Access.CreateToken(ctx,
		&charterv1.CreateTokenRequest{Principal: "admin", Role: charterv1.Role_ROLE_MEMBER, Ttl: durationpb.New(time.Hour)})
	require.NoError(t, err)
	holder := s.Dial(t, issued.GetSecret())
	session := consoleSession(t, s, holder)
	me, err := session.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
	require.NoError(t, err)
	assert.Equal(t, charterv1.Role_ROLE_MEMBER, me.GetPrincipal().GetRole())
	assert.WithinDuration(t, issued.GetToken().GetExpiresAt().AsTime(), me.GetToken().GetExpiresAt().AsTime(), time.Minute)

	_, err = session.SignOn.CreateConsoleSession(ctx, &charterv1.CreateConsoleSessionRequest{})
	requireRefusal(t, err, codes.PermissionDenied, "TOKEN_KIND")
	_, err = session.StartSession(ctx, &charterv1.StartSessionRequest{Agent: "coder"})
	requireRefusal(t, err, codes.PermissionDenied, "TOKEN_KIND")
	_, err = holder.SignOn.SignOut(ctx, &charterv1.SignOutRequest{})
	requireRefusal(t, err, codes.PermissionDenied, "TOKEN_KIND")

	// Signing out moves no epoch, so no replica may have remembered the session.
	other := consoleSession(t, s, holder)
	explain := &charterv1.ExplainActionRequest{Fleet: "default", Action: servertest.Bash("ls")}
	_, err = other.Actions.ExplainAction(ctx, explain)
	require.NoError(t, err)
	_, err = other.SignOn.SignOut(ctx, &charterv1.SignOutRequest{})
	require.NoError(t, err)
	_, err = other.Actions.ExplainAction(ctx, explain)
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")

	live, err := s.Admin.SignOn.ListSignIns(ctx, &charterv1.ListSignInsRequest{})
	require.NoError(t, err)
	require.Len(t, live.GetTokens(), 1)
	assert.Equal(t, me.GetToken().GetId(), live.GetTokens()[0].GetId())
	_, err = s.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: issued.GetToken().GetId()})
	require.NoError(t, err)
	_, err = session.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
	live, err = s.Admin.SignOn.ListSignIns(ctx, &charterv1.ListSignInsRequest{})
	require.NoError(t, err)
	assert.Empty(t, live.GetTokens())
	assert.Equal(t, []string{"admin console member browser", "admin console member browser"},
		servertest.Column[string](t, s, `SELECT concat_ws(' ', principal, kind, limited_to, description) FROM audit.sign_ins`))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestWhoIsWarnedOfATokenThatExpiresSoon(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.Start(t), t.Context()
	member, fresh := s.Principal(t, "member-1", charterv1.Role_ROLE_MEMBER, "default"), s.Principal(t, "member-2", charterv1.Role_ROLE_MEMBER, "default")
	_, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "member-2", Ttl: durationpb.New(time.Hour)})
	require.NoError(t, err)
	warned := func(c *client.Client) (principals []string) {
		expiring, err := c.SignOn.ListExpiringTokens(ctx, &charterv1.ListExpiringTokensRequest{})
		require.NoError(t, err)
		for _, token := range expiring.GetTokens() {
			principals = append(principals, token.GetPrincipal())
		}
		return principals
	}
	assert.Empty(t, warned(s.Admin))

	asOwner(t, s, `UPDATE charter.tokens SET created_at = created_at - interval '80 days', expires_at = expires_at - interval '80 days' WHERE principal = 'member-1'`)
	asOwner(t, s, `UPDATE charter.tokens SET created_at = created_at - interval '340 days', expires_at = expires_at - interval '340 days' WHERE principal = 'admin'`)
	assert.Equal(t, []string{"member-1", "admin"}, warned(s.Admin))
	assert.Equal(t, []string{"admin"}, warned(s.Orchestrator))
	assert.Equal(t, []string{"member-1"}, warned(consoleSession(t, s, member)))
	assert.Empty(t, warned(fresh))

	reader := sdkmetric.NewManualReader()
	require.NoError(t, s.Store.MeasureTokens(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test")))
	got := map[string]int64{}
	for _, m := range metricsWith(t, reader, "charter.tokens.expiring") {
		switch gauge := m.Data.(type) {
		case metricdata.Gauge[int64]:
			for _, point := range gauge.DataPoints {
				role, _ := point.Attributes.Value("role")
				got[role.AsString()] = point.Value
			}
		case metricdata.Gauge[float64]:
			got["days left"] = int64(gauge.DataPoints[0].Value/86400 + 0.5)
		}
	}
	assert.Equal(t, map[string]int64{"admin": 1, "member": 1, "orchestrator": 0, "days left": 25}, got)
}
