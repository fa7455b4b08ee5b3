package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestNoTableHoldsASecret(t *testing.T) {
	t.Parallel()
	const password, customer, bare, card = "Zq8$1mX&v0(Lr5", "ACME-123456", "wordsthatnopatternknows", "4242" + "424242424242"
	const unnamed = "q7Zk2Vw9XbT4" + "mLr8Yc3NfH6d"
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"charter.yaml":   `privacy: {mask: ['ACME-\d{6}']}`,
		"rules/vault.md": "---\nenforce:\n  - command: {program: vault, subcommand: login, args: ['*']}\n    effect: deny\n---\nSign in yourself.",
	})
	said := "DB_PASS='" + password + "' for " + customer
	started, err := s.Orchestrator.Sessions.StartSession(t.Context(), &charterv1.StartSessionRequest{
		Fleet: "default", Agent: "a", Task: said + ", with " + unnamed, WorkspaceRoot: "/repo", Labels: map[string]string{"db_pass": password, "for": customer, "team": "web"},
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"db_pass": "REDACTED", "for": "REDACTED", "team": "web"}, started.GetSession().GetLabels())

	session := s.Session(t)
	_, err = s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "Now try " + unnamed})
	require.NoError(t, err)
	perform(t, session, servertest.Write("notes/"+customer+".go", "x"), 0, "")
	perform(t, session, servertest.Bash("psql 'postgres://app:"+password+"@db'"), 0, bare)
	perform(t, session, servertest.Bash("printenv ACCOUNT; go test ./..."), 0, bare+"\n"+greenRun)
	perform(t, session, servertest.Bash("go test ./... -args --password '"+password+"'"), 0, "charged "+card+" to "+customer+"\n"+greenRun)
	denied, err := s.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{
		SessionId: started.GetSession().GetId(), Action: servertest.Bash("vault login '" + password + "'"),
	})
	require.NoError(t, err)
	require.Equal(t, charterv1.Effect_EFFECT_DENY, denied.GetEffect())
	_, err = s.Orchestrator.Evidence.VerifyEvidence(t.Context(), &charterv1.VerifyEvidenceRequest{
		SessionId: started.GetSession().GetId(), Report: &charterv1.Report{UserNeed: said, EdgeCases: []string{said}},
	})
	require.NoError(t, err)
	_, err = s.Admin.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: started.GetSession().GetId(), Reason: said})
	require.NoError(t, err)

	assert.Equal(t, []string{"charged REDACTED to REDACTED\n" + greenRun}, servertest.Column[string](t, s, `SELECT output FROM audit.results WHERE output <> ''`))
	for _, table := range servertest.Column[string](t, s, `SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname = 'charter'`) {
		rows := strings.Join(servertest.Column[string](t, s, `SELECT r::text FROM `+table+` AS r`), "\n")
		for _, secret := range []string{password[:4], password[len(password)-4:], customer, bare, card, unnamed} {
			assert.NotContains(t, rows, secret, table)
		}
	}
}
