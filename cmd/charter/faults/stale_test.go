package faults_test

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

var rounds = flag.Int("rounds", 2000, "how many changes are raced, each against a unary and a streamed caller")

// asker reports whether the second replica still permits something.
type asker func() bool

// pair is two replicas. Changes go to the first, and questions to the second.
type pair struct {
	first    *servertest.Server
	second   *client.Client // It has no token of its own.
	sessions [2]string
	action   *charterv1.Action
	round    int
}

func TestAReplicaNeverAnswersFromOlderState(t *testing.T) {
	program := binary
	if underRaceDetector() { // It makes a round several times dearer, and this race is not one that it could see.
		program = must(build("charter-plain", false))(t)
	}
	for name, kind := range map[string]struct {
		round   func(pair, *testing.T)
		percent int // The dearest kind has the fewest.
	}{
		"publish": {pair.racePublish, 25}, "halted fleet": {pair.raceFleetHalt, 20}, "halted session": {pair.raceSessionHalt, 20},
		"revoked token": {pair.raceToken, 25}, "revoked skill": {pair.raceSkill, 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, url := t.TempDir(), storetest.URL(t)
			s := launchProgram(t, program, dir, url, nil).await(t).connect(t).Server
			second := launchProgram(t, program, dir, url, nil).await(t)
			p := pair{first: s, second: dial(t, second.Addr, client.Options{}), sessions: [2]string{s.Session(t).ID, s.Session(t).ID}, action: harmless}
			for ; p.round < *rounds*kind.percent/100 && !t.Failed(); p.round++ {
				kind.round(p, t)
			}
		})
	}
}

// race asks while withdraw runs, and again as soon as it has returned, when the answer must be no.
// To ask all the while would cost several times as much, so the number of questions varies by round.
func (p pair) race(t *testing.T, withdraw func(), askers ...asker) {
	for _, permitted := range askers {
		require.True(t, permitted(), "refused before the change")
	}
	changing, returned := context.WithCancel(context.Background())
	var racers sync.WaitGroup
	defer racers.Wait()
	defer returned()
	for i, permitted := range askers {
		racers.Go(func() {
			for n := questions[p.round%len(questions)]; n > 0 && changing.Err() == nil; n-- {
				permitted()
			}
			<-changing.Done()
			assert.False(t, permitted(), "round %d: asker %d was answered from the older state", p.round, i)
		})
	}
	withdraw()
}

// questions are the most that an asker puts during a change. The last outlasts any change.
var questions = []int{1, 2, 3, 1, 2, 4, 1000}

// checkers returns a unary and a streamed check, each in its own session. The stream ends with ctx.
func (p pair) checkers(ctx context.Context, t *testing.T, token string) []asker {
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	stream := must(p.second.Actions.CheckActions(ctx))(t)
	judge := func(decision *charterv1.CheckActionResponse, code codes.Code) bool {
		assert.Contains(t, []codes.Code{codes.OK, codes.Unauthenticated}, code)
		return client.Permitted(decision.GetEffect())
	}
	return []asker{func() bool {
		decision, err := p.second.Session(p.sessions[0]).Check(ctx, p.action)
		return judge(decision, status.Code(err))
	}, func() bool {
		check := &charterv1.StreamedCheck{Request: &charterv1.CheckActionRequest{SessionId: p.sessions[1], Action: p.action}}
		assert.NoError(t, stream.Send(&charterv1.CheckActionsRequest{Checks: []*charterv1.StreamedCheck{check}}))
		reply, err := stream.Recv()
		return assert.NoError(t, err) && judge(reply.GetAnswers()[0].GetResponse(), codes.Code(reply.GetAnswers()[0].GetError().GetCode()))
	}}
}

func (p pair) raceChecks(t *testing.T, token string, withdraw func()) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p.race(t, withdraw, p.checkers(ctx, t, token)...)
}

// racePublish bans two programs by turns, so that each round lifts the ban that the next one races.
func (p pair) racePublish(t *testing.T) {
	program := []string{"ls", "pwd"}[p.round%2]
	p.action = servertest.Bash(program)
	p.raceChecks(t, p.first.OrchestratorToken, func() {
		p.first.Publish(t, "default", servertest.Folder(nil, map[string]string{
			"constitution.md": "# Constitution\n\nKeep to the rules.\n",
			"rules/ban.md":    "---\ndescription: One program is banned\nenforce:\n  - command: {program: " + program + "}\n---\nDo without it.\n",
		}))
	})
}

func (p pair) raceFleetHalt(t *testing.T) {
	fleets := p.first.Admin.Fleets
	p.raceChecks(t, p.first.OrchestratorToken, func() { must(fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Reason: "drill"}))(t) })
	must(fleets.ResumeFleet(t.Context(), &charterv1.ResumeFleetRequest{}))(t)
}

func (p pair) raceSessionHalt(t *testing.T) {
	ctx, admin := t.Context(), p.first.Admin
	p.sessions[1] = p.sessions[0]
	p.raceChecks(t, p.first.OrchestratorToken, func() {
		must(admin.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: p.sessions[0], Reason: "drill"}))(t)
	})
	must(admin.Sessions.ResumeSession(ctx, &charterv1.ResumeSessionRequest{SessionId: p.sessions[0]}))(t)
}

func (p pair) raceToken(t *testing.T) {
	access := p.first.Admin.Access
	token := must(access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "orchestrator"}))(t)
	p.raceChecks(t, token.GetSecret(), func() {
		must(access.RevokeToken(t.Context(), &charterv1.RevokeTokenRequest{Id: token.GetToken().GetId()}))(t)
	})
}

// raceSkill asks for the skill itself, and for the one denial that tells a session which holds it.
func (p pair) raceSkill(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	name := fmt.Sprint("notes-", p.round) // A change reads every version of its skill.
	must(learn(ctx, p.first.Orchestrator, p.first.Admin, name, "1.0.0"))(t)
	withToken := metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+p.first.OrchestratorToken)
	activate := func(session string) bool {
		return errOf(p.second.Skills.ActivateSkill(withToken, &charterv1.ActivateSkillRequest{SessionId: session, Name: name})) == nil
	}
	askers := []asker{func() bool { return activate(p.sessions[0]) }}
	for i, permitted := range p.checkers(ctx, t, p.first.OrchestratorToken) {
		require.True(t, activate(p.sessions[i]))
		untold := true
		askers = append(askers, func() bool { untold = permitted() && untold; return untold })
	}
	p.race(t, func() {
		must(p.first.Admin.Skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Name: name, Version: "1.0.0", Reason: "drill"}))(t)
	}, askers...)
}
