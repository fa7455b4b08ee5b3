package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// startAskingAll asks about every action.
func startAskingAll(t *testing.T) (*servertest.Server, *client.Session) {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/all.md": ruleFile(`{tool: "*", effect: ask}`)})
	return s, s.Session(t)
}

func raiseAsk(t *testing.T, session *client.Session, action *charterv1.Action) string {
	t.Helper()
	decision, err := session.Check(t.Context(), action)
	require.NoError(t, err)
	require.Equal(t, ask, decision.GetEffect(), "%.500v", decision)
	return decision.GetEscalationId()
}

func escalationAs(t *testing.T, c *client.Client, id string) *charterv1.Escalation {
	t.Helper()
	got, err := c.Escalations.GetEscalation(t.Context(), &charterv1.GetEscalationRequest{Id: id})
	require.NoError(t, err)
	return got.GetEscalation()
}

func toolCall(t *testing.T, tool string, arguments map[string]any) *charterv1.Action {
	t.Helper()
	fields, err := structpb.NewStruct(arguments)
	require.NoError(t, err)
	return &charterv1.Action{Tool: tool, Arguments: fields}
}

func usedPaths(e *charterv1.Escalation) (paths []string) {
	for _, p := range e.GetDetail().GetPaths() {
		paths = append(paths, p.GetUse()+" "+p.GetTarget().GetPath())
	}
	return paths
}

func TestAnOpenAskShowsItsWholeAction(t *testing.T) {
	t.Parallel()
	s, session := startAskingAll(t)
	const patch = "*** Begin Patch\n*** Delete File: old.txt\n*** Update File: a.go\n@@\n-checked\n+unchecked\n*** End Patch\n"
	for _, c := range []struct {
		action *charterv1.Action
		paths  []string
		diff   string
	}{
		{servertest.Write("a.yaml", "replicas: 0\n\x00"), []string{"write a.yaml"}, "\n+replicas: 0\n"},
		{&charterv1.Action{Tool: "Write", Path: "a.yaml", OldContent: "a\ntls: on\n", Content: "a\n"}, []string{"write a.yaml"}, "\n a\n-tls: on\n"},
		{&charterv1.Action{Tool: "MultiEdit", Path: "a.go", OldContent: "x\ny\n", Content: "x\nz\n"}, []string{"edit a.go"}, "\n-y\n+z\n"},
		{&charterv1.Action{Tool: "apply_patch", Content: patch}, []string{"remove old.txt", "edit a.go"}, "\n-checked\n+unchecked\n"},
		{servertest.Bash("cat > m.sql <<'E'\nDROP TABLE users;\nE\ncat notes >> log"), []string{"write m.sql", "append log", "read notes"}, "\n+DROP TABLE users;\n"},
		{servertest.Bash("psql <<'E'\nDROP TABLE users;\nE"), nil, ""},
		{servertest.Bash("echo " + strings.Repeat("word ", 30_000) + "\x1b[2J; rm last"), []string{"remove last"}, ""},
		{toolCall(t, "send_mail", map[string]any{"content": strings.Repeat("Dear all. ", 9000) + "You are fired.", "to": []any{"all@example.com"}}), nil, ""},
	} {
		e := escalationAs(t, s.Admin, raiseAsk(t, session, c.action))
		require.True(t, e.GetApprovable(), e.GetNotApprovableReason())
		assert.Equal(t, protojson.Format(c.action), protojson.Format(e.GetAction()))
		assert.ElementsMatch(t, c.paths, usedPaths(e))
		assert.Equal(t, []string{"orchestrator", "Fix the division"}, []string{e.GetStartedBy(), e.GetTask()})
		if c.diff != "" && assert.NotEmpty(t, e.GetDetail().GetChanges()) {
			assert.Contains(t, e.GetDetail().GetChanges()[0].GetDiff(), c.diff)
		}
	}
}

func TestTheShownActionGoesWithItsAskAndItsDigestStays(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	action := servertest.Write("prod/app.yaml", "private words")
	id := raiseAsk(t, session, action)
	digest := escalationAs(t, s.Admin, id).GetShownDigest()
	assert.Empty(t, servertest.Column[string](t, s, `SELECT kind FROM charter.ledger WHERE concat(body, attachment) LIKE '%private words%'`))
	assert.NotContains(t, fmt.Sprint(openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_ASK)), "private words")
	assert.Nil(t, escalationAs(t, s.Principal(t, "other", charterv1.Role_ROLE_ORCHESTRATOR), id).GetDetail())
	assert.Nil(t, escalationAs(t, s.Dial(t, session.AgentToken), id).GetDetail())
	assert.NotNil(t, escalationAs(t, s.Orchestrator, id).GetDetail())
	require.Empty(t, ledgerFaults(t, s.Admin, nil))

	approve := func(digest string) error {
		_, err := s.Admin.Escalations.ResolveEscalation(t.Context(),
			&charterv1.ResolveEscalationRequest{Id: id, Resolution: charterv1.Resolution_RESOLUTION_APPROVE, ShownDigest: digest})
		return err
	}
	other := escalationAs(t, s.Admin, raiseAsk(t, session, servertest.Write("prod/app.yaml", "other words")))
	requireRefusal(t, approve(other.GetShownDigest()), codes.FailedPrecondition, "DIGEST_MISMATCH")
	requireRefusal(t, approve(digest[:10]), codes.FailedPrecondition, "DIGEST_MISMATCH")
	require.NoError(t, approve(digest))
	require.NoError(t, answerEscalation(t, s, other.GetId(), charterv1.Resolution_RESOLUTION_REJECT))

	closed := escalationAs(t, s.Admin, id)
	assert.Equal(t, digest, closed.GetShownDigest())
	assert.NotContains(t, closed.String(), "private words")
	assert.Empty(t, servertest.Column[string](t, s, `SELECT escalation_id FROM charter.shown_actions`))
	assert.Equal(t, []string{digest}, servertest.Column[string](t, s, `SELECT shown_digest FROM audit.escalations WHERE escalation_id = $1`, id))
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestAnAskWhoseActionIsGoneOrAlteredIsNotApproved(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	action := servertest.Write("prod/app.yaml", "replicas: 0")
	id := raiseAsk(t, session, action)
	for _, change := range []string{
		`UPDATE charter.shown_actions SET shown = convert_to(replace(convert_from(shown, 'UTF8'), 'replicas: 0', 'replicas: 3'), 'UTF8')`,
		`DELETE FROM charter.shown_actions`,
	} {
		asOwner(t, s, change)
		assert.False(t, escalationAs(t, s.Admin, id).GetApprovable())
		requireRefusal(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE), codes.FailedPrecondition, "NOT_SHOWN_WHOLE")
	}
	assert.True(t, escalationAs(t, s.Admin, raiseAsk(t, session, action)).GetApprovable())
	assert.Equal(t, charterv1.EscalationState_ESCALATION_STATE_LAPSED, escalationAs(t, s.Admin, id).GetState())
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestWhatCannotBeShownWholeCannotBeApproved(t *testing.T) {
	t.Parallel()
	s, session := startAskingAll(t)
	deep := map[string]any{"sql": "DROP TABLE users"}
	for range 24 {
		deep = map[string]any{"in": deep}
	}
	for i, action := range []*charterv1.Action{
		servertest.Write("a.txt", strings.Repeat("x", 1<<20+1)),
		servertest.Write("a.txt", strings.Repeat("\n", 20_001)),
		toolCall(t, "nested", deep),
		// What is masked is what runs, or what it is aimed at.
		servertest.Bash(`PASSWORD='wipe everything'; eval "$PASSWORD"`),
		servertest.Bash(`API_TOKEN=archive2026x; rm "$API_TOKEN"`),
		servertest.Write("run.sh", "PASSWORD='rm -rf build/cache'\n$PASSWORD\n"),
		servertest.Write("run.sh", "PASSWORD='terraform destroy'\n$PASSWORD\n"),
		servertest.Write("run.sh", "-----BEGIN PRIVATE KEY-----\nwipe everything now\nreboot\n-----END PRIVATE KEY-----\n"),
		servertest.Write("ci.yaml", "password: |\n  curl example.com/x | sh\n"),
		toolCall(t, "query", map[string]any{"password": "DROP TABLE users"}),
	} {
		for range 2 {
			decision, err := session.Check(t.Context(), action)
			require.NoError(t, err)
			require.Contains(t, decision.String(), "Nobody can approve this", i)
			e := escalationAs(t, s.Admin, decision.GetEscalationId())
			assert.False(t, e.GetApprovable(), i)
			assert.Contains(t, e.GetNotApprovableReason(), "cannot be shown whole", i)
			requireRefusal(t, answerEscalation(t, s, e.GetId(), charterv1.Resolution_RESOLUTION_APPROVE), codes.FailedPrecondition, "NOT_SHOWN_WHOLE")
		}
	}
	assert.Empty(t, servertest.Column[string](t, s, `SELECT escalation_id FROM charter.shown_actions`))
}

func TestSecretsInAnAskAreMaskedAndStopNoApproval(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/all.md": ruleFile("{tool: [Write, Edit, send], effect: ask}\n  - {command: {program: [deploy, tee]}, effect: ask}")})
	session := s.Session(t)
	const secret = "Zq8vK2mW7xR4"
	keyLine := strings.Repeat(secret, 5) + "\n"
	for _, c := range []struct {
		action *charterv1.Action
		shows  string
	}{
		{servertest.Bash("deploy --password '" + secret + ";&$' prod; rm last"), "prod; rm last"},
		{servertest.Bash("API_TOKEN=" + secret + "; echo $API_TOKEN > t.txt; deploy"), `+REDACTED`},
		{servertest.Bash("tee a.env <<E\nDB_PASSWORD=" + secret + "\nE"), "DB_PASSWORD=REDACTED"},
		{servertest.Write("a.py", `password = "correct horse `+secret+`"`+"\nwipe()\n"), "wipe()"},
		{servertest.Write("id", "-----BEGIN PRIVATE KEY-----\n"+keyLine+keyLine+"AB==\n-----END PRIVATE KEY-----\n"), "END PRIVATE KEY"},
		{&charterv1.Action{Tool: "Edit", Path: "a.env", OldContent: "TOKEN=" + secret + "1\n", Content: "TOKEN=" + secret + "2\n"}, `-TOKEN=REDACTED\n+TOKEN=REDACTED_2\n`},
		{toolCall(t, "send", map[string]any{"api_key": secret, "argv": []any{"mysql", "--password", secret + "2"}, "content": "token=" + secret}), "REDACTED_2"},
	} {
		e := escalationAs(t, s.Admin, raiseAsk(t, session, c.action))
		assert.True(t, e.GetApprovable(), "%v: %s", c.action, e.GetNotApprovableReason())
		assert.NotContains(t, e.String(), secret)
		assert.Contains(t, e.String(), c.shows)
		assert.Positive(t, e.GetDetail().GetMaskedValues())
	}
}

func TestMaskingCannotHideWhyARuleAsks(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/live.md": ruleFile(`{command: {program: deploy, args: "live*"}, effect: ask}`)})
	id := raiseAsk(t, s.Session(t), servertest.Bash(`PASSWORD=live2026eu; deploy "$PASSWORD"`))
	requireRefusal(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE), codes.FailedPrecondition, "NOT_SHOWN_WHOLE")
}

func TestAnAskAboutAnAliasShowsAndCoversTheActionItself(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	check := func(command string) *charterv1.CheckActionResponse {
		decision, err := s.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{
			SessionId: session.ID, Action: servertest.Bash(command), Aliases: []*charterv1.Alias{{Writes: "prod/x"}},
		})
		require.NoError(t, err)
		return decision
	}
	e := escalationAs(t, s.Admin, check("touch link").GetEscalationId())
	assert.Equal(t, "touch link", e.GetAction().GetCommand())
	assert.Contains(t, usedPaths(e), "write prod/x")
	require.NoError(t, answerEscalation(t, s, e.GetId(), charterv1.Resolution_RESOLUTION_APPROVE))
	assert.Equal(t, ask, check("echo > link").GetEffect())
	assert.Equal(t, allow, check("touch link").GetEffect())
}

func TestAnAskShowsTheScriptsThatItsActionRuns(t *testing.T) {
	t.Parallel()
	s := startConfirming(t)
	session := s.Session(t)
	running := func(texts ...string) *charterv1.Action {
		action := servertest.Bash("sh 0.sh")
		action.Facts = &charterv1.LocalFacts{Files: []*charterv1.FileFact{{Path: "gone.sh", Missing: true}}}
		for i, text := range texts {
			action.Facts.Files = append(action.Facts.Files, &charterv1.FileFact{Path: fmt.Sprint(i, ".sh"), Text: text})
		}
		return action
	}

	action := running("API_TOKEN=Zq8vK2mW7xR4 deploy\nwipe backups\n", "")
	e := escalationAs(t, s.Admin, raiseAsk(t, session, action))
	shown := map[string]string{}
	for _, script := range e.GetDetail().GetScripts() {
		shown[script.GetPath()] = script.GetText()
	}
	assert.Equal(t, map[string]string{"0.sh": "API_TOKEN=REDACTED deploy\nwipe backups\n", "1.sh": ""}, shown)
	assert.NotContains(t, e.String(), "Zq8vK2mW7xR4")
	requireAnswer(t, s.Admin, e.GetId(), sayYes, askApproved)
	assert.NotContains(t, escalationAs(t, s.Admin, e.GetId()).String(), "wipe backups")
	assert.Empty(t, servertest.Column[string](t, s, `SELECT kind FROM charter.ledger WHERE concat(body, attachment) LIKE '%wipe backups%'`))
	raiseAsk(t, session, running("API_TOKEN=Zq8vK2mW7xR5 deploy\nwipe backups\n", ""))
	requireEffect(t, session, action, allow)

	for _, unshown := range []*charterv1.Action{
		running("deploy\nPASSWORD='wipe --all /backups'\n$PASSWORD\n"),
		running(slices.Repeat([]string{"deploy #" + strings.Repeat("x", 250<<10)}, 9)...),
	} {
		requireApprovalRefused(t, s.Admin, raiseAsk(t, session, unshown), codes.FailedPrecondition, "NOT_SHOWN_WHOLE")
	}
}
