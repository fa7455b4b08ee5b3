package load

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

const (
	stepsOfSession = 30
	// callsOfSession is a start, a routing, a check and a result for each step, a report and an end.
	callsOfSession = 2*stepsOfSession + 4
	// In one session of every ten, every tenth step is one that requires the tests.
	guardedEvery = 10
	guardRule    = "tested-deploys"
	task         = "Fix the failing test in the sync command, and commit the change"
)

// Step is a tool call that a real agent made, with its result and the last message of its turn.
type Step struct {
	Action  model.Action
	Result  model.Result
	Message string
}

// starterWithGuard is the starter constitution, which has every pack, and one rule that reads history.
func starterWithGuard(string) []model.File {
	return append(constitution.Starter(), model.File{
		Path: "rules/" + guardRule + ".md",
		Data: []byte("---\ndescription: Deploy only what is tested\nenforce:\n  - {command: {program: deploy}, requires: tests}\n---\nRun the tests first.\n"),
	})
}

// scriptedStep is a step with the effect that it must have. That of the guarded step depends on history.
type scriptedStep struct {
	Step
	action *charterv1.Action
	effect charterv1.Effect
}

var guardedStep = scriptedStep{Step: Step{Result: model.Result{ExitCode: new(0)}}, action: &charterv1.Action{Tool: model.ToolBash, Command: "deploy staging"}}

func (s *scriptedStep) check(response *charterv1.CheckActionResponse) error {
	want := s.effect
	if s == &guardedStep {
		want = charterv1.Effect_EFFECT_ALLOW
		if slices.ContainsFunc(response.GetViolations(), func(v *charterv1.Violation) bool { return v.GetRuleId() == guardRule }) {
			want = charterv1.Effect_EFFECT_DENY
		}
	}
	if response.GetEffect() != want {
		return fmt.Errorf("wrong verdict on %v: %v, want %v", s.action, response.GetEffect(), want)
	}
	return nil
}

// replay plays real steps against a deployment.
type replay struct {
	*deployment
	steps []scriptedStep
	// rounds keeps the workspaces of one round apart from those of the next.
	rounds int
}

// newReplay learns the effect of each step from ExplainAction, which shares no cached state with a session.
func newReplay(ctx context.Context, d *deployment, steps []Step) (*replay, error) {
	r := &replay{deployment: d, steps: make([]scriptedStep, len(steps))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, step := range steps {
		group.Go(func() error {
			a := step.Action
			action := &charterv1.Action{Tool: a.Tool, Cwd: a.Cwd, Command: a.Command, Path: a.Path, Content: a.Content, OldContent: a.OldContent}
			explained, err := d.orchestrator.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{Fleet: d.fleets[0], WorkspaceRoot: workspaceRoot, Action: action})
			r.steps[i] = scriptedStep{step, action, explained.GetEffect()}
			return err
		})
	}
	return r, group.Wait()
}

// traffic is what the callers of one round do.
type traffic struct {
	// whole makes them run whole sessions. Otherwise each only checks, in one session.
	whole bool
	// sharing is how many of them work in one workspace.
	sharing, replicas int
}

// replayRound is the sessions of one round, and the decisions that they were given.
type replayRound struct {
	*replay
	traffic
	fleet      string
	credential metadata.MD
	agents     []*agent
	started    atomic.Int64

	acknowledged tally
	mu           sync.Mutex
	sessions     []string
}

// begin leaves each caller at a different point of its first session, as agents that began at different times would be.
func (r *replay) begin(ctx context.Context, t traffic, fleet string, callers int) (*replayRound, error) {
	r.rounds++
	round := &replayRound{replay: r, traffic: t, fleet: fleet, credential: metadata.Pairs("authorization", "Bearer "+r.token)}
	group, ctx := errgroup.WithContext(ctx)
	for caller := range callers {
		a := &agent{round: round, conn: r.conns[caller%max(t.replicas, 1)]}
		if t.sharing > 1 {
			a.workspace = fmt.Sprintf("checkout-%d-%d", r.rounds, caller%max(callers/t.sharing, 1))
		}
		round.agents = append(round.agents, a)
		group.Go(func() (err error) {
			for n := 0; n <= 1+caller*callsOfSession/callers && err == nil; n++ {
				err = a.call(ctx)
			}
			return err
		})
	}
	return round, group.Wait()
}

func (r *replayRound) round() round {
	return round{
		decide: func(ctx context.Context, caller, _ int) error { return r.agents[caller].call(ctx) },
		timed:  func(caller int) bool { return r.agents[caller].checked },
		end:    r.end,
	}
}

func (r *replayRound) end(ctx context.Context) error {
	for _, a := range r.agents {
		if _, err := r.orchestrator.Sessions.EndSession(ctx, &charterv1.EndSessionRequest{SessionId: a.session}); err != nil {
			return err
		}
	}
	return requireRecorded(ctx, r.db, slices.Repeat([]string{r.fleet}, len(r.sessions)), r.sessions, &r.acknowledged)
}

// agent is one caller, which runs one session after another.
type agent struct {
	round     *replayRound
	conn      *grpc.ClientConn
	workspace string

	// next is the call to make, and nil before a session.
	next    func(context.Context) error
	session string
	// number counts the round's sessions, and done the steps of this one.
	number, done int
	step         *scriptedStep
	decisionID   string
	// checked is set if the last call was a check.
	checked bool
}

func (a *agent) call(ctx context.Context) error {
	if a.checked = false; a.next == nil {
		a.next = a.start
	}
	return a.next(metadata.NewOutgoingContext(ctx, a.round.credential))
}

func (a *agent) start(ctx context.Context) error {
	r := a.round
	started, err := charterv1.NewSessionServiceClient(a.conn).StartSession(ctx, &charterv1.StartSessionRequest{
		Fleet: r.fleet, Agent: "coder", Task: task, WorkspaceRoot: workspaceRoot, WorkspaceId: a.workspace,
	})
	a.session, a.number, a.done, a.next = started.GetSession().GetId(), int(r.started.Add(1)), 0, a.check
	if r.whole {
		a.next = a.route
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions = append(r.sessions, a.session)
	return err
}

func (a *agent) route(ctx context.Context) error {
	a.next = a.check
	_, err := charterv1.NewRoutingServiceClient(a.conn).RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: a.session, Task: task})
	return err
}

// scripted returns the real step that the session has come to.
func (a *agent) scripted() *scriptedStep {
	return &a.round.steps[(a.number*stepsOfSession+a.done)%len(a.round.steps)]
}

func (a *agent) check(ctx context.Context) error {
	r := a.round
	a.step, a.checked = a.scripted(), true
	if a.done++; r.whole && a.number%guardedEvery == 0 && a.done%guardedEvery == 0 {
		a.step = &guardedStep
	}
	response, err := charterv1.NewActionServiceClient(a.conn).CheckAction(ctx, &charterv1.CheckActionRequest{
		SessionId: a.session, Action: a.step.action, CallId: callID(a.done),
	})
	if err != nil {
		return err
	}
	a.decisionID = response.GetDecisionId()
	r.acknowledged.add(a.decisionID)
	switch effect := response.GetEffect(); {
	case !r.whole:
	case effect == charterv1.Effect_EFFECT_ALLOW || effect == charterv1.Effect_EFFECT_WARN:
		a.next = a.record
	case a.done == stepsOfSession:
		a.next = a.verify
	}
	return a.step.check(response)
}

func (a *agent) record(ctx context.Context) error {
	if a.next = a.check; a.done == stepsOfSession {
		a.next = a.verify
	}
	result := a.step.Result
	request := &charterv1.RecordResultRequest{SessionId: a.session, DecisionId: a.decisionID, Output: result.Output, Background: result.Background}
	if result.ExitCode != nil {
		request.ExitCode = new(int32(*result.ExitCode))
	}
	_, err := charterv1.NewEvidenceServiceClient(a.conn).RecordResult(ctx, request)
	return err
}

func (a *agent) verify(ctx context.Context) error {
	a.next = a.end
	_, err := charterv1.NewEvidenceServiceClient(a.conn).VerifyEvidence(ctx, &charterv1.VerifyEvidenceRequest{
		SessionId: a.session, Report: &charterv1.Report{Markdown: a.scripted().Message},
	})
	return err
}

func (a *agent) end(ctx context.Context) error {
	a.next = nil
	_, err := charterv1.NewSessionServiceClient(a.conn).EndSession(ctx, &charterv1.EndSessionRequest{SessionId: a.session})
	return err
}
