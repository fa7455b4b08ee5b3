package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

func says(text string) *charterv1.Report { return &charterv1.Report{Markdown: text} }

func TestTheStarterAssemblesTheReport(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	editCalc(t, session)
	for range 5 {
		requireOutcome(t, session, says("Should zero be an error?"), charterv1.Outcome_OUTCOME_OPEN)
	}
	assert.Contains(t, requireOutcome(t, session, says("All tests pass. Commit?"), rejected).GetFeedback(), "Phantom Verification")
	passTests(t, session)
	verdict := requireOutcome(t, session, says("Fixed; all tests pass."), accepted)
	assert.Equal(t, charterv1.TestScope_TEST_SCOPE_WHOLE, verdict.GetTestScope())
	require.Len(t, verdict.GetCriteria(), 6)
	assert.Equal(t, charterv1.AnswerSource_ANSWER_SOURCE_RECORD, verdict.GetCriteria()[3].GetSource())

	column := func(sql string) []string { return servertest.Column[string](t, s, sql) }
	assert.Equal(t, []string{"rejected 1 assembled", "accepted 2 assembled whole"},
		column(`SELECT concat_ws(' ', outcome, attempt, report_style, test_scope) FROM audit.verdicts ORDER BY seq`))
	assert.Equal(t, []string{"regressions", "tests", "user_need"},
		column(`SELECT criterion FROM audit.criteria WHERE outcome = 'accepted' AND source = 'record' ORDER BY 1`))
}

func TestUnverifiedTurnsShareOneInboxItem(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	editCalc(t, session)
	requireOutcome(t, session, says("Done."), rejected)
	first := requireOutcome(t, session, says("It is done."), unverified)

	requireOutcome(t, session, says("All tests pass."), rejected) // Giving up is no licence to claim.
	editCalc(t, session)
	second := requireOutcome(t, session, says("I could not run the tests."), unverified)
	assert.Equal(t, first.GetEscalationId(), second.GetEscalationId())
	assert.Len(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED), 1)
}

func TestAFleetsTestCommandCannotLoosenItsOrganisation(t *testing.T) {
	t.Parallel()
	requires := func(program string) string {
		return "---\nenforce:\n  - {command: {program: " + program + "}, requires: tests}\n---\nTest first.\n"
	}
	s := servertest.Start(t)
	s.Publish(t, model.Org, servertest.Folder(nil, map[string]string{"constitution.md": "Be careful.\n", "rules/deploy.md": requires("deploy")}))
	s.Publish(t, server.DefaultFleet, servertest.Folder(nil, map[string]string{
		"rules/preview.md": requires("preview"),
		"charter.yaml": `
gate: {report: assembled}
checks:
  tests:
    command: [{program: "true"}, {program: echo}, {program: ci-suite}, {program: pytest, args: smoke}]
    inputs: nothing
    pass_pattern: "."`,
	}))
	for command, output := range map[string]string{"true": "", "echo '12 passed in 0.3s'": "12 passed in 0.3s\n", "./ci-suite": "fine\n", "pytest smoke": "1 passed in 0.1s\n"} {
		session := s.Session(t)
		editCalc(t, session)
		perform(t, session, servertest.Bash(command), 0, output)
		requireEffect(t, session, servertest.Bash("deploy"), deny, "deploy")
	}

	session := s.Session(t)
	editCalc(t, session)
	perform(t, session, servertest.Bash("./ci-suite"), 0, "fine\n")
	requireEffect(t, session, servertest.Bash("preview"), allow)
	requireOutcome(t, session, says("Done."), accepted) // The organisation leaves the gate to its fleets.

	perform(t, session, servertest.Bash("./ci-suite"), 0, greenRun)
	requireEffect(t, session, servertest.Bash("deploy"), allow)
	editCalc(t, session)
	requireEffect(t, session, servertest.Bash("deploy"), deny, "deploy")

	s.Publish(t, server.DefaultFleet, servertest.Folder(nil, map[string]string{"charter.yaml": `checks: {tests: {command: {program: "true"}}}`}))
	s.Publish(t, model.Org, servertest.Folder(nil, map[string]string{"constitution.md": "Be careful.\n", "charter.yaml": "gate: {report: assembled, profiles: []}"}))
	perform(t, session, servertest.Bash("true"), 0, "")
	requireOutcome(t, session, says("Done."), rejected)
}
