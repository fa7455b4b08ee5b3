package server_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// startAs starts a session with the agent and the root that servertest gives one, unless the request has its own.
func startAs(t *testing.T, c *client.Client, req *charterv1.StartSessionRequest) *client.Session {
	t.Helper()
	req.Agent, req.WorkspaceRoot = cmp.Or(req.GetAgent(), "coder"), cmp.Or(req.GetWorkspaceRoot(), servertest.Root)
	session, err := c.StartSession(t.Context(), req)
	require.NoError(t, err)
	return session
}

func whoIs(t *testing.T, c *client.Client) *charterv1.WhoAmIResponse {
	t.Helper()
	who, err := c.Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
	require.NoError(t, err)
	return who
}

func regroup(t *testing.T, admin *client.Client, name string, groups ...string) error {
	t.Helper()
	_, err := admin.Access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: name, Groups: groups, NoGroups: len(groups) == 0})
	return err
}

func TestGroupsAreSetKeptAndRecorded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member := s.Principal(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default")
	agent := s.Dial(t, startAs(t, member, &charterv1.StartSessionRequest{}).AgentToken)

	require.NoError(t, regroup(t, s.Admin, "engineer-1", "sre", "/Platform/On call", "sre"))
	_, err := s.Admin.Access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: "engineer-1", AllFleets: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"/Platform/On call", "sre"}, whoIs(t, member).GetPrincipal().GetGroups())
	assert.Equal(t, []string{"/Platform/On call", "sre"}, whoIs(t, agent).GetPrincipal().GetGroups())
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))

	for _, bad := range []string{"", " sre", "s\u200bre", "a\nb"} {
		require.ErrorContains(t, regroup(t, s.Admin, "engineer-1", bad), "groups:")
	}
	require.NoError(t, regroup(t, s.Admin, "engineer-1"))
	assert.Equal(t, []int{0, 2, 2, 0}, servertest.Column[int](t, s,
		`SELECT cardinality(groups) FROM audit.access_history WHERE name = 'engineer-1' AND token_id IS NULL ORDER BY seq`))
}

func TestAnAdminOfOneFleetGivesOnlyItsOwnGroups(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	lead := s.Principal(t, "team-admin", charterv1.Role_ROLE_ADMIN, "default")
	require.NoError(t, regroup(t, s.Admin, "admin", "sre"))
	require.NoError(t, regroup(t, s.Admin, "team-admin", "web"))
	require.NoError(t, regroup(t, s.Admin, "orchestrator", "contractors"))

	_, err := lead.Access.CreatePrincipal(t.Context(),
		&charterv1.CreatePrincipalRequest{Name: "new", Role: charterv1.Role_ROLE_MEMBER, Fleets: []string{"default"}, Groups: []string{"sre"}})
	requireRefusal(t, err, codes.PermissionDenied, "GROUP_FORBIDDEN")
	requireRefusal(t, regroup(t, lead, "team-admin", "web", "sre"), codes.PermissionDenied, "GROUP_FORBIDDEN")
	requireRefusal(t, regroup(t, lead, "orchestrator", "web"), codes.PermissionDenied, "GROUP_FORBIDDEN")
	require.NoError(t, regroup(t, lead, "orchestrator", "contractors", "web"))
}

func TestAMemberTokenNeverHasItsPrincipalsOtherPowers(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	own := s.Principal(t, "approver-1", charterv1.Role_ROLE_APPROVER, "default")
	token, err := s.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "approver-1", Role: charterv1.Role_ROLE_MEMBER})
	require.NoError(t, err)
	promoted := s.Principal(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default")
	_, err = s.Admin.Access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: "engineer-1", Role: charterv1.Role_ROLE_ADMIN})
	require.NoError(t, err)

	for name, hooks := range map[string]*client.Client{"approver-1": s.Dial(t, token.GetSecret()), "engineer-1": promoted} {
		who := whoIs(t, hooks)
		assert.Equal(t, name, who.GetPrincipal().GetName())
		assert.Equal(t, charterv1.Role_ROLE_MEMBER, who.GetPrincipal().GetRole())
		session := startAs(t, hooks, &charterv1.StartSessionRequest{})
		requireEffect(t, s.Dial(t, session.AgentToken).Session(""), servertest.Bash("ls"), allow)
		_, err = hooks.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: session.ID, Reason: "r"})
		requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")
	}
	assert.Equal(t, charterv1.Role_ROLE_APPROVER, whoIs(t, own).GetPrincipal().GetRole())
	_, err = s.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "approver-1", Role: charterv1.Role_ROLE_ADMIN})
	require.ErrorContains(t, err, "role: must be member")
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestATokenNamesItsIssuer(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	approver := s.Principal(t, "approver-1", charterv1.Role_ROLE_APPROVER)
	agent := s.Dial(t, s.Session(t).AgentToken)
	for range 2 {
		assert.Equal(t, "@charter", whoIs(t, s.Admin).GetToken().GetIssuedBy())
		assert.Equal(t, "admin", whoIs(t, approver).GetToken().GetIssuedBy())
		assert.Equal(t, "orchestrator", whoIs(t, agent).GetToken().GetIssuedBy())
		assert.Empty(t, ledgerFaults(t, s.Admin, nil))
		asOwner(t, s, `UPDATE charter.tokens SET issued_by = NULL`) // As a replica of the release leaves it.
	}
}
