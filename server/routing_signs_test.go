package server_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func startWithToolRules(t *testing.T) *servertest.Server {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"constitution.md":  "# Be careful",
		"rules/maven.md":   "---\ndescription: Maven conventions\n---\nKeep versions in the parent POM.\n",
		"rules/imports.md": "---\ndescription: Missing packages\n---\nAfter a ModuleNotFoundError, sync the environment.\n",
		"rules/signing.md": "---\ndescription: App signing\nenforce: [{command: {program: fastlane}}]\n---\nPeople sign.\n",
		"rules/loops.md":   "---\npack: loops\nenforce: [{tool: Bash, failed: 3, effect: warn}]\n---\nTry another way.\n",
		"rules/trial.md":   "---\nmode: shadow\nenforce: [{command: {program: mvn}}]\n---\nMaven is on trial.\n",
	})
	return s
}

func routeTask(t *testing.T, s *servertest.Server, req *charterv1.RouteRulesRequest) string {
	t.Helper()
	routed, err := s.Orchestrator.Routing.RouteRules(t.Context(), req)
	require.NoError(t, err)
	return routed.GetContext()
}

func TestTheFirstRunOfAProgramBringsItsRule(t *testing.T) {
	t.Parallel()
	s := startWithToolRules(t)
	session := s.Session(t)
	assert.Empty(t, requireEffect(t, session, servertest.Bash("ls && git status"), allow).GetContext())
	assert.Empty(t, requireEffect(t, session, servertest.Bash("mvn verify && fastlane"), deny, "signing").GetContext())

	other := s.Replica(t).Orchestrator.Session(session.ID)
	var racing sync.WaitGroup
	var brought atomic.Int32
	for i := range 8 {
		racing.Go(func() {
			decision, err := []*client.Session{session, other}[i%2].Check(t.Context(), servertest.Bash("mvn verify"))
			if assert.NoError(t, err) && strings.Contains(decision.GetContext(), "parent POM") {
				assert.Equal(t, []string{"maven"}, decision.GetContextRuleIds())
				brought.Add(1)
			}
		})
	}
	racing.Wait()
	assert.EqualValues(t, 1, brought.Load())
	assert.Equal(t, []string{"action {maven}"}, servertest.Column[string](t, s, `SELECT cause || ' ' || rule_ids::text FROM audit.deliveries`))
	assert.NotContains(t, routeTask(t, s, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "maven", OnlyNew: true}), "parent POM")

	told := s.Session(t)
	assert.Contains(t, routeTask(t, s, &charterv1.RouteRulesRequest{SessionId: told.ID, Task: "fix the build", WorkspaceFiles: []string{"pom.xml"}}), "parent POM")
	assert.Empty(t, requireEffect(t, told, servertest.Bash("mvn verify"), allow).GetContext())
}

func TestProgramsBringTenRulesFromOnePromptToTheNext(t *testing.T) {
	t.Parallel()
	files := map[string]string{"constitution.md": "# Be careful"}
	for i := range 11 {
		files[fmt.Sprintf("rules/tool%d.md", i)] = "Mind the options.\n"
	}
	s := servertest.Start(t)
	s.Apply(t, files)
	session := s.Session(t)
	for i := range 10 {
		require.Len(t, requireEffect(t, session, servertest.Bash(fmt.Sprint("tool", i)), allow).GetContextRuleIds(), 1)
	}
	assert.Empty(t, requireEffect(t, session, servertest.Bash("tool10"), allow).GetContext())
	routeTask(t, s, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "go on", OnlyNew: true})
	assert.Equal(t, []string{"tool10"}, requireEffect(t, session, servertest.Bash("tool10"), allow).GetContextRuleIds())
}

func TestAFailureBringsItsRuleOnceToACallerThatAsks(t *testing.T) {
	t.Parallel()
	s := startWithToolRules(t)
	session := s.Session(t)
	const output = "ModuleNotFoundError: No module named 'quokka'"
	check := func() string { return requireEffect(t, session, servertest.Bash("./run"), allow).GetDecisionId() }
	record := func(decisionID string, exitCode int, wantRules bool) []string {
		recorded, err := session.Record(t.Context(), decisionID, client.Result{ExitCode: &exitCode, Output: output, WantRules: wantRules})
		require.NoError(t, err)
		assert.Equal(t, len(recorded.GetContextRuleIds()) > 0, strings.Contains(recorded.GetContext(), "sync the environment"))
		return recorded.GetContextRuleIds()
	}
	unasked := check()
	assert.Empty(t, record(unasked, 1, false))
	assert.Empty(t, record(unasked, 1, true), "a repeat records nothing")
	assert.Empty(t, record(check(), 0, true), "it did not fail")
	assert.Equal(t, []string{"imports"}, record(check(), 1, true))
	assert.Empty(t, record(check(), 1, true))
	assert.Equal(t, []string{"failure"}, servertest.Column[string](t, s, `SELECT cause FROM audit.deliveries`))

	session = s.Session(t)
	recorded, err := s.Orchestrator.Evidence.RecordResult(t.Context(), &charterv1.RecordResultRequest{
		SessionId: session.ID, DecisionId: check(), ExitCode: new(int32(1)), FailureText: "\x00" + output + " wombat",
	})
	require.NoError(t, err)
	assert.NotEmpty(t, recorded.GetContext())
	assert.Empty(t, servertest.Column[string](t, s, `SELECT kind FROM audit.events WHERE concat(body, attachment) LIKE '%wombat%'`))
}

func TestAdminsSeeWhereRoutingFellShort(t *testing.T) {
	t.Parallel()
	s := startWithToolRules(t)
	fetch := func(c *client.Client, sessionID, ruleID string) {
		_, err := c.Constitution.GetRule(t.Context(), &charterv1.GetRuleRequest{Id: ruleID, SessionId: sessionID})
		require.NoError(t, err)
	}
	shown, unseen := s.Session(t), s.Session(t)
	routeTask(t, s, &charterv1.RouteRulesRequest{SessionId: shown.ID, Task: "app signing"})
	requireEffect(t, shown, servertest.Bash("fastlane"), deny, "signing")
	fetch(s.Orchestrator, shown.ID, "signing")

	routeTask(t, s, &charterv1.RouteRulesRequest{SessionId: unseen.ID, Task: "ship the beta"})
	requireEffect(t, unseen, servertest.Bash("fastlane"), deny, "signing")
	fetch(s.Orchestrator, unseen.ID, "maven")
	fetch(s.Orchestrator, unseen.ID, "maven")
	fetch(s.Orchestrator, unseen.ID, "loops")
	fetch(s.Orchestrator, "", "imports")
	fetch(s.Admin, unseen.ID, "imports")
	routeTask(t, s, &charterv1.RouteRulesRequest{SessionId: unseen.ID, Task: "app signing"})

	report, err := s.Admin.Insight.GetRoutingReport(t.Context(), &charterv1.GetRoutingReportRequest{})
	require.NoError(t, err)
	var missed []string
	for _, m := range report.GetMissed() {
		missed = append(missed, fmt.Sprint(m.GetRuleId(), " ", m.GetBrokenSessions(), m.GetFetchedSessions(), m.GetRoutedSessions(), " ", m.GetTask()))
		assert.Equal(t, unseen.ID, m.GetSessionId())
	}
	assert.Equal(t, []string{"maven 0 1 0 ship the beta", "signing 1 0 2 ship the beta"}, missed)
	assert.Equal(t, []string{"imports", "maven", "no-force-push", "no-skipped-hooks", "protect-charter", "protect-governance"}, report.GetNeverRoutedRuleIds())
	assert.EqualValues(t, 2, report.GetSessions())

	assert.Equal(t, []string{"signing broken ship the beta", "maven fetched ship the beta"},
		servertest.Column[string](t, s, `SELECT concat_ws(' ', rule_id, how, task) FROM audit.routing_misses ORDER BY seq`))
	assert.Equal(t, report.GetNeverRoutedRuleIds(), servertest.Column[string](t, s, `SELECT rule_id FROM audit.rules_never_routed ORDER BY 1`))
	assert.Equal(t, []string{"loops", "trial"}, servertest.Column[string](t, s, `SELECT rule_id FROM audit.live_rules WHERE NOT routable AND rule_id NOT LIKE 'packs/%' ORDER BY 1`))
}
