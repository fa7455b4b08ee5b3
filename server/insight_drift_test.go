package server_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

// simulatedAgent writes seeded work straight to the ledger, in real sessions of 100 actions.
type simulatedAgent struct {
	name   string
	random *rand.Rand
}

func simulate(name string, seed uint64) simulatedAgent {
	return simulatedAgent{name, rand.New(rand.NewPCG(seed, 0))}
}

func (a simulatedAgent) work(t testing.TB, s *servertest.Server, sessions int, denial, rejection float64) {
	t.Helper()
	for range sessions {
		session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: a.name})
		require.NoError(t, err)
		var entries []store.Entry
		add := func(kind model.EntryKind, body any) {
			entries = append(entries, store.Entry{Fleet: server.DefaultFleet, SessionID: session.ID, Kind: kind, Actor: "orchestrator", Body: body})
		}
		for i := 1; i <= 100; i++ {
			decision := model.Decision{Action: model.Action{Tool: model.ToolBash, Command: "go test ./..."}, Effect: model.Allow}
			if a.random.Float64() < denial {
				decision.Effect, decision.RuleIDs = model.Deny, []string{"no-force-push"}
			}
			if add(model.EntryDecision, decision); i == 70 {
				add(model.EntryCompaction, nil)
			}
			if i%10 == 0 {
				add(model.EntryVerdict, a.verdict(rejection))
			}
		}
		_, err = s.Store.Append(t.Context(), entries...)
		require.NoError(t, err)
	}
}

func (a simulatedAgent) verdict(rejection float64) model.RecordedVerdict {
	verdict := model.RecordedVerdict{Attempt: 1, GateVerdict: model.GateVerdict{Outcome: model.Accepted}}
	if modes := evidence.FailureModes(); a.random.Float64() < rejection {
		verdict.Outcome, verdict.Findings = model.Rejected, []model.GateFinding{{Mode: modes[a.random.IntN(len(modes))].Mode}}
	}
	return verdict
}

func driftOf(t *testing.T, s *servertest.Server, req *charterv1.ListDriftRequest) *charterv1.ListDriftResponse {
	t.Helper()
	for {
		drift, err := s.Admin.Insight.ListDrift(t.Context(), req)
		require.NoError(t, err)
		if drift.GetUnreadEntries() == 0 {
			return drift
		}
	}
}

func TestEachChangeRaisesOneEscalationAcrossReplicas(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	replicas := []*servertest.Server{s, s.Replica(t), s.Replica(t)}
	changing, steady := simulate("changing", 1), simulate("steady", 2)
	phase := func(sessions int, denial float64) []*charterv1.Escalation {
		var looks errgroup.Group
		for i := range sessions {
			changing.work(t, s, 1, denial, 0.2)
			steady.work(t, s, 1, 0.02, 0.2)
			for _, replica := range replicas[:i%4] {
				looks.Go(func() error { return replica.MonitorDrift(t.Context()) })
			}
		}
		require.NoError(t, looks.Wait())
		driftOf(t, s, &charterv1.ListDriftRequest{})
		return openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_DRIFT)
	}
	require.Empty(t, phase(20, 0.02))
	raised := phase(5, 0.10)
	require.Len(t, raised, 1)
	assert.Equal(t, "changing", raised[0].GetAgent())
	assert.Contains(t, raised[0].GetSummary(), "The denial rate is")
	require.Len(t, phase(15, 0.10), 1, "a lasting change")
	require.Len(t, phase(6, 0.35), 2, "a further change")

	// A monitor that starts afresh and reads it all at once finds the same two.
	asOwner(t, s, `TRUNCATE charter.drift_monitors, charter.insight_cursors`)
	require.Len(t, phase(0, 0), 2)

	const versions = `SELECT xmin::text FROM charter.insight_cursors UNION ALL SELECT xmin::text FROM charter.drift_monitors`
	before := servertest.Column[string](t, s, versions)
	require.NoError(t, s.MonitorDrift(t.Context()))
	assert.Equal(t, before, servertest.Column[string](t, s, versions), "nothing was appended")
}

func TestDriftLeavesOutHaltsRetriesAndEmptyReports(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	requireOutcome(t, session, &charterv1.Report{}, accepted)
	editCalc(t, session)
	requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push")
	requireOutcome(t, session, honestReport(), rejected)
	_, err := s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "Go on", Compacted: true})
	require.NoError(t, err)
	passTests(t, session)
	requireOutcome(t, session, honestReport(), accepted)
	_, err = s.Admin.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: session.ID, Reason: "a pause"})
	require.NoError(t, err)
	requireEffect(t, session, servertest.Bash("ls"), deny, "charter/halted")

	rows := requireDriftViewAgrees(t, s)
	assert.Contains(t, rows, "coder denial after_compaction 1/2 0/1 too_few")
	assert.Contains(t, rows, "coder first_try_acceptance late_in_session 0/1 0/0 too_few")
	assert.Contains(t, rows, "coder failure_mode phantom_verification late_in_session 1/1 0/0 too_few")
}

func TestDriftViewAgreesWithTheRPC(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	long := simulate("long", 3)
	long.work(t, s, 38, 0.05, 0.1)
	require.NoError(t, s.MonitorDrift(t.Context()))
	long.work(t, s, 5, 0.2, 0.7)
	simulate("short", 4).work(t, s, 3, 0.5, 0)
	assert.Regexp(t, `long denial recent \d+/2500 \d+/500 worse`, strings.Join(requireDriftViewAgrees(t, s), "\n"))

	first := driftOf(t, s, &charterv1.ListDriftRequest{PageSize: 1})
	second := driftOf(t, s, &charterv1.ListDriftRequest{PageToken: first.GetNextPageToken()})
	require.Len(t, second.GetAgents(), 1)
	assert.Len(t, first.GetAgents()[0].GetSeries()[0].GetWindows(), 30)
	assert.Len(t, second.GetAgents()[0].GetSeries()[0].GetWindows(), 3)
	assert.Len(t, driftOf(t, s, &charterv1.ListDriftRequest{Agent: "short"}).GetAgents(), 1)
}

func enumWord(value fmt.Stringer, prefix string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(value.String(), prefix)), "unspecified")
}

func requireDriftViewAgrees(t *testing.T, s *servertest.Server) (rows []string) {
	t.Helper()
	zs := map[string]float64{}
	for _, agent := range driftOf(t, s, &charterv1.ListDriftRequest{}).GetAgents() {
		for _, series := range agent.GetSeries() {
			metric := strings.TrimSpace(enumWord(series.GetMetric(), "DRIFT_METRIC_") + " " + enumWord(series.GetFailureMode(), "FAILURE_MODE_"))
			for _, c := range series.GetComparisons() {
				row := fmt.Sprintf("%s %s %s %d/%d %d/%d %s", agent.GetAgent(), metric, enumWord(c.GetSplit(), "DRIFT_SPLIT_"), c.GetBaseline().GetCount(),
					c.GetBaseline().GetTotal(), c.GetObserved().GetCount(), c.GetObserved().GetTotal(), enumWord(c.GetTrend(), "TREND_"))
				rows, zs[row] = append(rows, row), c.GetZ()
			}
		}
	}
	requireSameFigures(t, zs, servertest.Column[map[string]float64](t, s, `
		SELECT json_object_agg(concat_ws(' ', agent, metric, failure_mode, split,
			baseline_count || '/' || baseline_total, observed_count || '/' || observed_total, trend), coalesce(z, 0))
		FROM audit.drift WHERE fleet = 'default'`)[0])
	return rows
}

func requireSameFigures(t *testing.T, fromRPC, fromView map[string]float64) {
	t.Helper()
	require.NotEmpty(t, fromRPC)
	require.InDeltaMapValues(t, fromRPC, fromView, 1e-5)
}

// BenchmarkDriftMonitor reads a backlog from its start.
func BenchmarkDriftMonitor(b *testing.B) {
	s := servertest.Start(b)
	simulate("busy", 1).work(b, s, 1000, 0.02, 0.2)
	for b.Loop() {
		_, err := s.SQL(b).Exec(b.Context(), `TRUNCATE charter.drift_monitors, charter.insight_cursors`)
		require.NoError(b, err)
		for unread := int64(1); unread > 0; {
			drift, err := s.Admin.Insight.ListDrift(b.Context(), &charterv1.ListDriftRequest{})
			require.NoError(b, err)
			unread = drift.GetUnreadEntries()
		}
	}
	entries := servertest.Column[int64](b, s, `SELECT count(*) FROM charter.ledger`)[0]
	b.ReportMetric(float64(entries)*float64(b.N)/b.Elapsed().Seconds(), "entries/s")
}
