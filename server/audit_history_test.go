package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// livedIn is a server whose history has something of nearly every kind in it.
type livedIn struct {
	*servertest.Server
	reviewer *client.Client
}

func proposeChore(t *testing.T, c *client.Client, name, body string) *charterv1.Skill {
	t.Helper()
	proposed, err := c.Skills.ProposeSkill(t.Context(), &charterv1.ProposeSkillRequest{
		Fleet: "default", Name: name, Version: "1.0.0", GovernanceRefs: []string{"quality-loop"},
		Files: servertest.Folder(nil, map[string]string{"SKILL.md": "---\nname: " + name + "\ndescription: The " + name + " chore\n---\n" + body}),
	})
	require.NoError(t, err)
	return proposed.GetSkill()
}

func approveChore(t *testing.T, c *client.Client, skill *charterv1.Skill) error {
	t.Helper()
	_, err := c.Skills.ApproveSkill(t.Context(), &charterv1.ApproveSkillRequest{
		Fleet: "default", Name: skill.GetName(), Version: skill.GetVersion(), Digest: skill.GetDigest(), Reason: "read it through",
	})
	return err
}

// startLivedIn leaves every session ended, so that all of it can be pruned.
func startLivedIn(t *testing.T) livedIn {
	t.Helper()
	ctx := t.Context()
	server, session := startAsking(t)
	s := livedIn{Server: server, reviewer: server.Principal(t, "reviewer", charterv1.Role_ROLE_APPROVER, "default")}
	s.Fleet(t, "docs")

	triage := proposeChore(t, s.reviewer, "triage", "Sort the inbox by age.\n")
	requireRefusal(t, approveChore(t, s.reviewer, triage), codes.PermissionDenied, "SELF_APPROVAL")
	require.NoError(t, approveChore(t, s.reviewer, proposeChore(t, s.Orchestrator, "release-notes", "List what was merged.\n")))
	_, err := s.Orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "release-notes"})
	require.NoError(t, err)
	_, err = s.Orchestrator.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "push the branch"})
	require.NoError(t, err)

	requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push")
	deploy := servertest.Write("prod/app.yaml", "replicas: 2")
	id := requireEffect(t, session, deploy, ask, "prod").GetEscalationId()
	require.NoError(t, answerEscalation(t, s.Server, id, charterv1.Resolution_RESOLUTION_APPROVE))
	perform(t, session, deploy, 0, "")
	editCalc(t, session)
	requireOutcome(t, session, honestReport(), charterv1.Outcome_OUTCOME_REJECTED)
	passTests(t, session)
	requireOutcome(t, session, honestReport(), charterv1.Outcome_OUTCOME_ACCEPTED)
	_, err = session.End(ctx)
	require.NoError(t, err)

	halted := s.Session(t)
	_, err = s.reviewer.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: halted.ID, Reason: "it loops"})
	require.NoError(t, err)
	_, err = halted.End(ctx)
	require.NoError(t, err)
	_, err = s.Admin.Fleets.HaltFleet(ctx, &charterv1.HaltFleetRequest{Fleet: "docs", Reason: "not ready"})
	require.NoError(t, err)
	leaked, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "reviewer"})
	require.NoError(t, err)
	_, err = s.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: leaked.GetToken().GetId(), Reason: "pasted in a chat"})
	require.NoError(t, err)
	return s
}
