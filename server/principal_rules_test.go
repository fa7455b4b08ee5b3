package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

func onlySRE() map[string]string {
	return map[string]string{"rules/deploys.md": ruleFile(`{tool: deploy, when: '!("sre" in principal.groups) && principal.name != "release-bot"'}`)}
}

func deployment() *charterv1.Action { return &charterv1.Action{Tool: "deploy"} }

func TestRulesSeeTheCredentialsGroupsAtOnceOnEveryReplica(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, onlySRE())
	member, other := s.Principal(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default"), s.Replica(t)
	parent := startAs(t, member, &charterv1.StartSessionRequest{Labels: map[string]string{"groups": "sre"}})
	own := []*client.Session{parent, s.Dial(t, parent.AgentToken).Session(""), startAs(t, member, &charterv1.StartSessionRequest{ParentId: parent.ID})}
	explained := func(c *client.Client, sessionID string) charterv1.Effect {
		got, err := c.Actions.ExplainAction(t.Context(), &charterv1.ExplainActionRequest{SessionId: sessionID, Action: deployment()})
		require.NoError(t, err)
		return got.GetEffect()
	}

	for range 2 {
		for _, session := range own {
			requireEffect(t, session, deployment(), deny, "deploys")
		}
		assert.Equal(t, deny, explained(member, ""))

		require.NoError(t, regroup(t, other.Admin, "engineer-1", "sre"))
		for _, session := range own {
			requireEffect(t, session, deployment(), allow)
		}
		assert.Equal(t, allow, explained(member, ""))
		assert.Equal(t, allow, explained(s.Admin, parent.ID))
		assert.Equal(t, deny, explained(s.Admin, ""))
		requireEffect(t, s.Orchestrator.Session(parent.ID), deployment(), deny, "deploys")
		require.NoError(t, regroup(t, other.Admin, "engineer-1"))
	}
	requireEffect(t, startAs(t, s.Principal(t, "release-bot", charterv1.Role_ROLE_ORCHESTRATOR, "default"), &charterv1.StartSessionRequest{}), deployment(), allow)

	asBot := &charterv1.ExplainActionRequest{Principal: "release-bot", Action: deployment()}
	got, err := s.Admin.Actions.ExplainAction(t.Context(), asBot)
	require.NoError(t, err)
	assert.Equal(t, allow, got.GetEffect())
	_, err = member.Actions.ExplainAction(t.Context(), asBot)
	requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")
}

func TestADryRunReplaysEachActionAsItsPrincipal(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member, colleague := twoMembers(t, s)
	requireEffect(t, startAs(t, member, &charterv1.StartSessionRequest{}), deployment(), allow)
	stopped := requireEffect(t, startAs(t, colleague, &charterv1.StartSessionRequest{}), deployment(), allow)
	require.NoError(t, regroup(t, s.Admin, "engineer-1", "sre"))

	would, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: servertest.Folder(constitution.Starter(), onlySRE())})
	require.NoError(t, err)
	require.EqualValues(t, 1, would.GetReplay().GetNewlyStopped())
	assert.Equal(t, stopped.GetDecisionId(), would.GetReplay().GetChanges()[0].GetDecisionId())
}

func TestAChildCannotShedItsParentsLabels(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	published := s.Apply(t, map[string]string{"rules/deploys.md": ruleFile(`{tool: deploy, when: 'session.labels.?trust.orValue("") == "low"'}`)})
	assert.Contains(t, published.String(), "chooses its labels")
	parent := startAs(t, s.Orchestrator, &charterv1.StartSessionRequest{Labels: map[string]string{"trust": "low"}})
	for _, labels := range []map[string]string{nil, {"trust": "high", "step": "review"}, {"trust": ""}} {
		parent = startAs(t, s.Orchestrator, &charterv1.StartSessionRequest{ParentId: parent.ID, Labels: labels})
		requireEffect(t, parent, deployment(), deny, "deploys")
	}
	got, err := s.Admin.Sessions.GetSession(t.Context(), &charterv1.GetSessionRequest{SessionId: parent.ID})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"trust": "low", "step": "review"}, got.GetSession().GetLabels())
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestExamplesSetLabelsAndAPrincipal(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const entry = `{tool: deploy, when: 'session.labels.?env.orValue("") == "prod" && !("sre" in principal.groups) && principal.name != "bot"'}`
	for examples, fault := range map[string]string{
		`{allow: [{tool: deploy}, {tool: deploy, labels: {env: prod}, principal: bot}], deny: [{tool: deploy, labels: {env: prod}}]}`: "",
		`{allow: [{tool: deploy, labels: {env: prod}, principal: {name: a, groups: [web, sre]}}]}`:                                    "",
		`{deny: [{tool: deploy, labels: {env: prod}, principal: {groups: sre}}]}`:                                                     "this rule gives allow",
		`{deny: [{tool: deploy, principal: {group: sre}}]}`:                                                                           `unknown key "group"`,
	} {
		files := servertest.Folder(constitution.Starter(), map[string]string{"rules/deploys.md": ruleFile(entry + "\nexamples: " + examples)})
		if _, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: files}); fault == "" {
			assert.NoError(t, err, examples)
		} else {
			assert.ErrorContains(t, err, fault, examples)
		}
	}
}
