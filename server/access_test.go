package server_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/servertest"
)

func TestLosingAccessStopsCachedChecksOnEveryReplica(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		take func(t *testing.T, access charterv1.AccessServiceClient, tokenID string) error
		code codes.Code
	}{
		"revoked token": {func(t *testing.T, access charterv1.AccessServiceClient, id string) error {
			_, err := access.RevokeToken(t.Context(), &charterv1.RevokeTokenRequest{Id: id})
			return err
		}, codes.Unauthenticated},
		"disabled principal": {func(t *testing.T, access charterv1.AccessServiceClient, _ string) error {
			_, err := access.DisablePrincipal(t.Context(), &charterv1.DisablePrincipalRequest{Name: "orchestrator"})
			return err
		}, codes.Unauthenticated},
		"another role": {func(t *testing.T, access charterv1.AccessServiceClient, _ string) error {
			_, err := access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: "orchestrator", Role: charterv1.Role_ROLE_AUDITOR})
			return err
		}, codes.PermissionDenied},
		"another fleet": {func(t *testing.T, access charterv1.AccessServiceClient, _ string) error {
			_, err := access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: "orchestrator", Fleets: []string{"other"}})
			return err
		}, codes.NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := servertest.Start(t)
			s.Fleet(t, "other")
			session := s.Session(t)
			agent := s.Dial(t, session.AgentToken).Session(session.ID)
			requireEffect(t, session, servertest.Bash("ls"), allow)
			requireEffect(t, agent, servertest.Bash("ls"), allow)
			who, err := s.Orchestrator.Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
			require.NoError(t, err)

			require.NoError(t, c.take(t, s.Replica(t).Admin.Access, who.GetToken().GetId()))
			_, err = session.Check(t.Context(), servertest.Bash("ls"))
			require.ErrorContains(t, err, c.code.String())
			_, err = agent.Check(t.Context(), servertest.Bash("ls"))
			requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
		})
	}
}

func TestTokensExpireAndAreStoredOnlyAsHashes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	token, err := s.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "admin", Ttl: durationpb.New(time.Nanosecond)})
	require.NoError(t, err)
	_, err = s.Dial(t, token.GetSecret()).Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_EXPIRED")

	stored := servertest.Column[string](t, s, `SELECT t::text FROM charter.tokens t UNION ALL SELECT l::text FROM charter.ledger l`)
	assert.NotContains(t, fmt.Sprint(stored), token.GetSecret())
}

func TestAnAdminOfOneFleetCannotWidenItsReach(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	access := s.Principal(t, "team-admin", charterv1.Role_ROLE_ADMIN, "default").Access

	_, err := access.CreatePrincipal(t.Context(), &charterv1.CreatePrincipalRequest{Name: "root", Role: charterv1.Role_ROLE_ADMIN, AllFleets: true})
	requireRefusal(t, err, codes.PermissionDenied, "FLEET_FORBIDDEN")
	_, err = access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "admin"})
	requireRefusal(t, err, codes.NotFound, "PRINCIPAL_NOT_FOUND")
	_, err = access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: "team-admin", Role: charterv1.Role_ROLE_AUDITOR})
	requireRefusal(t, err, codes.FailedPrecondition, "SELF_CHANGE")
	_, err = access.CreatePrincipal(t.Context(), &charterv1.CreatePrincipalRequest{Name: "Admin", Role: charterv1.Role_ROLE_ADMIN, Fleets: []string{"default"}})
	requireRefusal(t, err, codes.AlreadyExists, "PRINCIPAL_EXISTS")
}

func TestFleetIsRequiredOnlyWhenTheTokenReachesSeveral(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	_, err := s.Admin.Constitution.GetConstitution(t.Context(), &charterv1.GetConstitutionRequest{})
	require.NoError(t, err)
	s.Fleet(t, "other")
	_, err = s.Admin.Constitution.GetConstitution(t.Context(), &charterv1.GetConstitutionRequest{})
	require.ErrorContains(t, err, "fleet: is required")
	_, err = s.Orchestrator.Constitution.GetConstitution(t.Context(), &charterv1.GetConstitutionRequest{})
	require.NoError(t, err)
}

func TestALostAdminTokenIsRecoveredOnRecord(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	_, err := server.RecoverAdminToken(t.Context(), s.Store, "orchestrator")
	require.ErrorContains(t, err, "not an active admin")

	secret, err := server.RecoverAdminToken(t.Context(), s.Store, "admin")
	require.NoError(t, err)
	who, err := s.Dial(t, secret).Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
	require.NoError(t, err)
	assert.Equal(t, charterv1.Role_ROLE_ADMIN, who.GetPrincipal().GetRole())
	assert.Equal(t, []string{"recovered through the database"},
		servertest.Column[string](t, s, `SELECT body ->> 'reason' FROM audit.events WHERE body ->> 'id' = $1`, who.GetToken().GetId()))
}

func TestPagesCoverAListOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var started, listed []string
	for range 7 {
		started = append([]string{s.Session(t).ID}, started...)
	}
	for req := (&charterv1.ListSessionsRequest{PageSize: 3}); ; {
		page, err := s.Admin.Sessions.ListSessions(t.Context(), req)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.GetSessions()), 3)
		for _, session := range page.GetSessions() {
			listed = append(listed, session.GetId())
		}
		s.Session(t) // Newer than the first page, so it must not shift the later ones.
		if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
			break
		}
	}
	assert.Equal(t, started, listed)
}
