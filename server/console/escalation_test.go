package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const askingRules = "---\nenforce:\n  - {write: \"prod/**\", effect: ask}\n  - {command: {program: ship}, effect: confirm}\n" +
	"  - {command: {program: deploy}, effect: ask, approvers: {quorum: 2}}\n---\nAsk first.\n"

func TestAnAskIsShownWholeUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"rules/asking.md": askingRules})
	session, p := s.Session(t), s.as(t, "reviewer", approver)
	pageOf := func(action *charterv1.Action) *page {
		return p.get("/escalations/" + check(t, session, action).GetEscalationId())
	}

	edit := pageOf(&charterv1.Action{Tool: "Edit", Path: "prod/a.yaml", OldContent: "tls: on\n", Content: "tls: <b>off</b>\u202e\n--- a/other\ntoken: Zq8vK2mW7xR4\n"}).
		says(http.StatusOK, "orchestrator", "Fix the division", "edit prod/a.yaml", "− tls: on", "+ tls: <b>off</b> U+202E", "+ --- a/other", "1 value masked").omits("Zq8vK2mW7xR4")
	edit.press("Approve once", url.Values{"digest": {strings.Repeat("0", 64)}}).says(http.StatusConflict, "is not the digest")
	edit.press("Approve once", nil).says(http.StatusOK, "is approved.").omits("tls:")

	pageOf(&charterv1.Action{Tool: "apply_patch", Content: "*** Begin Patch\n*** Delete File: prod/b.yaml\n*** End Patch\n"}).says(http.StatusOK, "remove prod/b.yaml", "*** Delete File")
	pageOf(servertest.Bash("psql <<E\nDROP TABLE users;\nE\ntouch prod/x")).says(http.StatusOK, "in 4 lines", "DROP TABLE users;")
	script := servertest.Bash("sh go.sh && ./tool")
	script.Facts = &charterv1.LocalFacts{Files: []*charterv1.FileFact{{Path: "go.sh", Text: "touch prod/x\n<b>wipe</b>\u202e\n"}, {Path: "tool"}}}
	pageOf(script).says(http.StatusOK, "It may run go.sh", "in 2 lines", "<b>wipe</b> U+202E", "It may run tool", "No text could be read")
	large := pageOf(servertest.Write("prod/c.yaml", strings.Repeat("x", 2<<20))).says(http.StatusOK, "cannot be shown whole")
	require.Equal(t, []string{"Reject"}, large.buttons())

	voted := pageOf(servertest.Bash("deploy")).press("Approve once", nil).says(http.StatusOK, "Your vote is recorded.", "2 approvers; has 1")
	require.Equal(t, []string{"Reject"}, voted.buttons())
	_, err := session.End(t.Context())
	require.NoError(t, err)
	p.get(voted.Request.URL.Path).says(http.StatusOK, "The session has ended.")
}

func TestAMemberAnswersTheirOwnConfirmation(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"rules/asking.md": askingRules})
	token := s.Token(t, "member-1", charterv1.Role_ROLE_MEMBER)
	session, err := s.Dial(t, token).StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root})
	require.NoError(t, err)
	p := s.signIn(t, token)

	asked := p.get("/escalations/"+check(t, session, servertest.Bash("touch prod/x")).GetEscalationId()).says(http.StatusOK, "another approver must approve")
	require.Equal(t, []string{"Reject"}, asked.buttons())
	p.get("/escalations/"+check(t, session, servertest.Bash("ship")).GetEscalationId()).press("Approve once", nil).says(http.StatusOK, "is approved.")
	require.Equal(t, charterv1.Effect_EFFECT_ALLOW, check(t, session, servertest.Bash("ship")).GetEffect())
}
