package server_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const raceRounds = 8

// replicas is two servers on one database.
type replicas struct {
	*servertest.Server
	t                *testing.T
	both             [2]*servertest.Server
	holder, observer *pgx.Conn
	random           *rand.Rand
}

func startReplicas(t *testing.T) replicas {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"charter.yaml":        "",
		"rules/release.md":    ruleFile(`{command: {program: release}, requires: tests}`),
		"rules/prod.md":       ruleFile(`{command: {program: restart}, effect: ask}`),
		"rules/hotfix.md":     ruleFile(`{command: {program: refactor}, when: 'session.task.contains("hotfix")'}`),
		"rules/migrations.md": "---\ndescription: Migrations are reversible\npaths: [\"db/**\"]\n---\nWrite the down step of every migration.\n",
	})
	return replicas{Server: s, t: t, both: [2]*servertest.Server{s, s.Replica(t)}, holder: s.SQL(t), observer: s.SQL(t), random: rand.New(rand.NewPCG(1, 7))}
}

// start returns one session as each replica serves it. Both have it in memory.
func (r replicas) start(request *charterv1.StartSessionRequest) (session [2]*client.Session) {
	r.t.Helper()
	request.Agent, request.WorkspaceRoot = "coder", servertest.Root
	started, err := r.Orchestrator.StartSession(r.t.Context(), request)
	require.NoError(r.t, err)
	for i, s := range r.both {
		session[i] = s.Orchestrator.Session(started.ID)
		session[i].AgentToken = started.AgentToken
		requireEffect(r.t, session[i], servertest.Bash("ls"), allow)
	}
	return session
}

// race runs two calls, which go to different replicas. In most rounds it holds the fleet's head until both
// have been decided and wait to commit, one behind the other.
func (r replicas) race(calls ...func()) {
	r.t.Helper()
	r.random.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
	var running sync.WaitGroup
	defer running.Wait()
	if r.random.IntN(4) == 0 {
		for _, call := range calls {
			running.Go(call)
		}
		return
	}
	ctx := r.t.Context()
	require.NoError(r.t, pgx.BeginFunc(ctx, r.holder, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SELECT FROM charter.heads WHERE fleet = 'default' FOR UPDATE`)
		for i, call := range calls {
			done := make(chan struct{}, 1)
			running.Go(func() { call(); done <- struct{}{} })
			for waiting := 0; waiting <= i && err == nil && len(done) == 0; {
				err = r.observer.QueryRow(ctx, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(&waiting)
			}
		}
		return err
	}))
}

// checking returns a call that checks an action.
func (r replicas) checking(session *client.Session, action *charterv1.Action, decision **charterv1.CheckActionResponse) func() {
	return func() {
		var err error
		*decision, err = session.Check(r.t.Context(), action)
		assert.NoError(r.t, err)
	}
}

func (r replicas) count(sql string, args ...any) (n int64) {
	r.t.Helper()
	require.NoError(r.t, r.observer.QueryRow(r.t.Context(), sql, args...).Scan(&n))
	return n
}

func (r replicas) entries(session *client.Session, kind string) int64 {
	return r.count(`SELECT count(*) FROM charter.ledger WHERE session_id = $1 AND kind = $2`, session.ID, kind)
}

func seqOf(t *testing.T, decision *charterv1.CheckActionResponse) int64 {
	t.Helper()
	require.NotNil(t, decision)
	seq, err := strconv.ParseInt(strings.Split(decision.GetDecisionId(), ":")[1], 10, 64)
	require.NoError(t, err)
	return seq
}

var writeCalc = servertest.Write("calc.go", "package calc\n")

func TestAWriteThatRacesARequiredCheckIsSeenOrComesAfter(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	releaser, writer := r.start(&charterv1.StartSessionRequest{WorkspaceId: "shared"}), r.start(&charterv1.StartSessionRequest{WorkspaceId: "shared"})
	for round := range raceRounds {
		passTests(t, releaser[0])
		var release, write *charterv1.CheckActionResponse
		r.race(r.checking(releaser[round%2], servertest.Bash("release"), &release), r.checking(writer[1-round%2], writeCalc, &write))
		assert.Equal(t, seqOf(t, release) < seqOf(t, write), release.GetEffect() == allow, "round %d", round)
	}
}

func TestAWriteThatRacesAReportIsSeenOrComesAfter(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	for round := range raceRounds {
		session := r.start(&charterv1.StartSessionRequest{})
		editCalc(t, session[0])
		passTests(t, session[1])
		var write *charterv1.CheckActionResponse
		var verdict *charterv1.VerifyEvidenceResponse
		r.race(r.checking(session[1], writeCalc, &write), func() {
			var err error
			verdict, err = session[0].Verify(t.Context(), honestReport())
			assert.NoError(t, err)
		})
		verdictSeq := r.count(`SELECT seq FROM charter.ledger WHERE session_id = $1 AND kind = 'verdict'`, session[0].ID)
		assert.Equal(t, verdictSeq < seqOf(t, write), verdict.GetOutcome() == accepted, "round %d", round)
	}
	assert.Empty(t, ledgerFaults(t, r.Admin, nil))
}

func TestAnEndMissesNoWriteAndNoChild(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	for round := range 2 * raceRounds {
		session := r.start(&charterv1.StartSessionRequest{})
		var ended *charterv1.EndSessionResponse
		var rivalErr error
		r.race(func() {
			var err error
			ended, err = session[0].End(t.Context())
			assert.NoError(t, err)
		}, func() {
			if round%2 == 0 {
				_, rivalErr = session[1].Check(t.Context(), writeCalc)
			} else {
				_, rivalErr = r.both[1].Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "helper", ParentId: session[0].ID})
			}
		})
		if rivalErr != nil {
			assert.Equal(t, "SESSION_ENDED", client.Reason(rivalErr), "round %d", round)
		}
		assert.Equal(t, round%2 == 0 && rivalErr == nil, ended.GetUnverified(), "round %d", round)
		assert.Zero(t, r.count(`SELECT count(*) FROM charter.sessions WHERE ended_at IS NULL`), "round %d", round)
	}
	assert.Empty(t, ledgerFaults(t, r.Admin, nil))
}

func TestAnApprovalIsUsedOnceAcrossReplicas(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	session := r.start(&charterv1.StartSessionRequest{})
	for round := range raceRounds {
		restart, isRetry := servertest.Bash(fmt.Sprint("restart web", round)), round%2 == 0
		require.NoError(t, answerEscalation(t, r.Server, requireEffect(t, session[0], restart, ask, "prod").GetEscalationId(), charterv1.Resolution_RESOLUTION_APPROVE))
		var decisions [2]*charterv1.CheckActionResponse
		use := func(i int) func() {
			request := &charterv1.CheckActionRequest{SessionId: session[i].ID, Action: restart, CallId: fmt.Sprint(round, isRetry || i == 0)}
			return func() {
				var err error
				decisions[i], err = r.both[i].Orchestrator.Actions.CheckAction(t.Context(), request)
				assert.NoError(t, err)
			}
		}
		r.race(use(0), use(1))
		if isRetry {
			assert.Equal(t, decisions[0].GetDecisionId(), decisions[1].GetDecisionId(), "round %d", round)
		} else {
			assert.ElementsMatch(t, []charterv1.Effect{allow, ask}, []charterv1.Effect{decisions[0].GetEffect(), decisions[1].GetEffect()}, "round %d", round)
		}
		assert.EqualValues(t, 1, r.count(`SELECT count(*) FROM audit.decisions WHERE command = $1 AND effect = 'allow'`, restart.GetCommand()), "round %d", round)
	}
	assert.Empty(t, ledgerFaults(t, r.Admin, nil))
}

func TestScopedRulesAreBroughtOnceAcrossReplicas(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	session, migration := r.start(&charterv1.StartSessionRequest{}), servertest.Write("db/1.sql", "x")
	for round := range raceRounds {
		var first, second *charterv1.CheckActionResponse
		r.race(r.checking(session[0], migration, &first), r.checking(session[1], migration, &second))
		assert.Equal(t, []string{"migrations"}, append(first.GetContextRuleIds(), second.GetContextRuleIds()...), "round %d", round)
		_, err := r.both[round%2].Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session[0].ID, Compacted: true})
		require.NoError(t, err)
	}
}

func TestACallThatIsRetriedOnAnotherReplicaCountsOnce(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	twice := func(call func(c *client.Client) error) {
		r.race(func() { assert.NoError(t, call(r.both[0].Orchestrator)) }, func() { assert.NoError(t, call(r.both[1].Orchestrator)) })
	}
	for round := range raceRounds {
		ctx, request := t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root, ExternalId: fmt.Sprint("job-", round)}
		start := func(c *client.Client) error { return errOf(c.StartSession(ctx, request)) }
		twice(start)
		session := r.start(request)[0]
		write := requireEffect(t, session, writeCalc, allow)
		twice(func(c *client.Client) error {
			return errOf(c.Session(session.ID).Record(ctx, write.GetDecisionId(), client.Result{ExitCode: new(0)}))
		})
		twice(func(c *client.Client) error {
			return errOf(c.Evidence.VerifyEvidence(ctx, &charterv1.VerifyEvidenceRequest{SessionId: session.ID, Report: honestReport(), RequestId: "first"}))
		})
		assert.EqualValues(t, 1, r.entries(session, "verdict"), "round %d", round)
		twice(func(c *client.Client) error { return errOf(c.Session(session.ID).End(ctx)) })
		twice(start)
		for _, kind := range []string{"session_started", "result", "escalation_raised", "session_ended", "session_reopened"} {
			assert.EqualValues(t, 1, r.entries(session, kind), "round %d: %s", round, kind)
		}
	}
	assert.Empty(t, ledgerFaults(t, r.Admin, nil))
}

func errOf[T any](_ T, err error) error { return err }

// With this many, some steps lose every race and take the lock.
func TestACrowdInOneWorkspaceIsDecidedInTheLedgersOrder(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	var running sync.WaitGroup
	for agent := range uint64(8) {
		session, random := r.start(&charterv1.StartSessionRequest{WorkspaceId: "shared"}), rand.New(rand.NewPCG(agent, 3))
		running.Go(func() {
			for range 25 {
				action := []*charterv1.Action{servertest.Bash("go test ./..."), servertest.Bash("release"), writeCalc}[random.IntN(11)/5]
				decision, err := session[random.IntN(2)].Check(t.Context(), action)
				if assert.NoError(t, err) && decision.GetEffect() == allow {
					assert.NoError(t, errOf(session[random.IntN(2)].Record(t.Context(), decision.GetDecisionId(), client.Result{ExitCode: new(0), Output: greenRun})))
				}
			}
		})
	}
	running.Wait()
	assert.Zero(t, r.count(`
		WITH action AS (
			SELECT d.seq, d.command, d.path, d.effect, result.seq AS ended
			FROM audit.decisions AS d LEFT JOIN charter.ledger AS result ON result.answers_seq = d.seq AND result.fleet = d.fleet
		)
		SELECT count(*) FROM action AS release WHERE command = 'release' AND (effect = 'allow') <> EXISTS (
			SELECT FROM action AS pass WHERE pass.command = 'go test ./...' AND pass.ended < release.seq AND NOT EXISTS (
				SELECT FROM action AS write WHERE write.path = 'calc.go'
				  AND (write.seq BETWEEN pass.seq AND release.seq OR write.ended BETWEEN pass.seq AND release.seq)))`))
	assert.Empty(t, ledgerFaults(t, r.Admin, nil))
}
