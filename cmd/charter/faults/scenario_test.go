package faults_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	allow = charterv1.Effect_EFFECT_ALLOW
	deny  = charterv1.Effect_EFFECT_DENY

	// keptSkill is the skill that populate leaves approved.
	keptSkill = "changelog"
	askRule   = "---\ndescription: A person agrees to each deployment\nenforce:\n  - command: {program: deploy}\n    effect: ask\n---\nAsk before you deploy.\n"
)

var (
	harmless  = servertest.Bash("ls")
	forcePush = servertest.Bash("git push --force")
	newAgent  = &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root}
)

func effectOf(t *testing.T, session *client.Session, action *charterv1.Action) charterv1.Effect {
	t.Helper()
	return must(session.Check(t.Context(), action))(t).GetEffect()
}

// learn proposes a version of a skill, and has it approved.
func learn(ctx context.Context, proposer, approver *client.Client, name, version string) (*charterv1.Skill, error) {
	text := fmt.Sprintf("---\nname: %s\ndescription: Keep the notes on %[1]s\n---\nAdd a line about %[1]s to the notes of release %s.\n", name, version)
	proposed, err := proposer.Skills.ProposeSkill(ctx, &charterv1.ProposeSkillRequest{
		Fleet: "default", Name: name, Version: version, Source: charterv1.SkillSource_SKILL_SOURCE_GENERATED,
		GovernanceRefs: []string{"quality-loop"}, Files: servertest.Folder(nil, map[string]string{"SKILL.md": text}),
	})
	if err != nil {
		return nil, err
	}
	approved, err := approver.Skills.ApproveSkill(ctx, &charterv1.ApproveSkillRequest{
		Fleet: "default", Name: name, Version: version, Digest: proposed.GetSkill().GetDigest(), Reason: "read in full",
	})
	return approved.GetSkill(), err
}

// populate makes every kind of call, and so leaves something in each part of the schema.
func populate(t *testing.T, s *servertest.Server) {
	t.Helper()
	ctx := t.Context()
	s.Apply(t, map[string]string{"rules/deploy.md": askRule})
	reviewer := s.Principal(t, "reviewer", charterv1.Role_ROLE_APPROVER, "default")
	spare := must(s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "reviewer"}))(t)
	must(s.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: spare.GetToken().GetId(), Reason: "not needed"}))(t)

	early := s.Session(t)
	assert.Equal(t, allow, effectOf(t, early, harmless))
	must(early.End(ctx))(t)
	replies(t, must(s.Admin.Audit.PruneLedger(ctx, &charterv1.PruneLedgerRequest{Fleet: "default", Before: timestamppb.Now()}))(t))

	watch := must(s.Admin.Audit.WatchEvents(ctx, &charterv1.WatchEventsRequest{Fleet: "default", FromStart: true, Kinds: []string{"decision"}}))(t)
	session := s.Session(t)
	work(t, s, session, reviewer)
	eventually(t, "the watch shows a decision", func() bool { return len(must(watch.Recv())(t).GetEvents()) > 0 })

	for _, name := range []string{keptSkill, "glossary"} {
		must(learn(ctx, s.Orchestrator, reviewer, name, "1.0.0"))(t)
		must(s.Orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: name}))(t)
	}
	must(reviewer.Skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Name: "glossary", Version: "1.0.0", Reason: "out of date"}))(t)
	must(reviewer.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: session.ID, Reason: "a closer look"}))(t)
	must(reviewer.Sessions.ResumeSession(ctx, &charterv1.ResumeSessionRequest{SessionId: session.ID}))(t)

	for _, method := range unaryMethods("List", "Get", "Export", "Diff") {
		code := status.Code(s.Admin.Conn().Invoke(ctx, method, &emptypb.Empty{}, &emptypb.Empty{}))
		assert.Contains(t, []codes.Code{codes.OK, codes.InvalidArgument}, code, method)
	}
	s.Fleet(t, "research")
	verifyLedger(t, s, must(s.Admin.Audit.CreateCheckpoint(ctx, &charterv1.CreateCheckpointRequest{}))(t).GetCheckpoint())
}

// work takes a session down the fast path and the slow, and through the gate.
func work(t *testing.T, s *servertest.Server, session *client.Session, reviewer *client.Client) {
	t.Helper()
	ctx := t.Context()
	must(s.Orchestrator.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "deploy the fix"}))(t)
	assert.Equal(t, deny, effectOf(t, streaming(t, s).Session(session.ID), forcePush))
	for _, action := range []*charterv1.Action{servertest.Write("divide.go", "package divide\n"), servertest.Bash("go test ./...")} {
		must(session.Guard(ctx, action, func(context.Context) (client.Result, error) {
			return client.Result{ExitCode: new(0), Output: "ok  \tdivide\t0.01s\n"}, nil
		}))(t)
	}
	asked := must(session.Check(ctx, servertest.Bash("deploy")))(t)
	must(reviewer.Escalations.ResolveEscalation(ctx,
		&charterv1.ResolveEscalationRequest{Id: asked.GetEscalationId(), Resolution: charterv1.Resolution_RESOLUTION_APPROVE}))(t)
	assert.Equal(t, allow, effectOf(t, session, servertest.Bash("deploy")))
	assert.Equal(t, charterv1.Outcome_OUTCOME_REJECTED, must(session.Verify(ctx, &charterv1.Report{Markdown: "Done, and `npm test` passes."}))(t).GetOutcome())
}

// unaryMethods returns the API's unary methods whose names have one of the prefixes.
func unaryMethods(prefixes ...string) (names []string) {
	protoregistry.GlobalFiles.RangeFilesByPackage("charter.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				m := service.Methods().Get(j)
				if !m.IsStreamingServer() && slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(string(m.Name()), p) }) {
					names = append(names, fmt.Sprintf("/%s/%s", service.FullName(), m.Name()))
				}
			}
		}
		return true
	})
	return names
}

func replies[T any](t *testing.T, stream interface{ Recv() (T, error) }) (all []T) {
	t.Helper()
	for {
		reply, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		all = append(all, reply)
	}
}

func verifyLedger(t *testing.T, s *servertest.Server, checkpoint *charterv1.Checkpoint) {
	t.Helper()
	var verified int64
	for _, reply := range replies(t, must(s.Admin.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{Checkpoint: checkpoint}))(t)) {
		assert.Empty(t, reply.GetFaults())
		verified += reply.GetVerified()
	}
	assert.Positive(t, verified)
}

// assertPopulated checks that a server has what populate left, and goes on from there.
func assertPopulated(t *testing.T, s *servertest.Server, checkpoint *charterv1.Checkpoint) {
	t.Helper()
	verifyLedger(t, s, checkpoint)
	assert.Equal(t, []string{"proposed", "approved"},
		servertest.Column[string](t, s, `SELECT action FROM audit.approval_history WHERE skill = $1 ORDER BY occurred_at`, keptSkill))
	assert.NotEmpty(t, servertest.Column[string](t, s, `SELECT decision_id FROM audit.decisions`))
	for _, view := range servertest.Column[string](t, s, `SELECT quote_ident(viewname) FROM pg_views WHERE schemaname = 'audit'`) {
		servertest.Column[string](t, s, `SELECT whole::text FROM audit.`+view+` AS whole`)
	}

	session := s.Session(t)
	assert.Equal(t, allow, effectOf(t, session, harmless))
	assert.Equal(t, charterv1.Effect_EFFECT_ASK, effectOf(t, session, servertest.Bash("deploy")))
	activated := must(s.Orchestrator.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: keptSkill}))(t)
	assert.NotEmpty(t, activated.GetSkill().GetFiles())
	_, err := s.Orchestrator.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "glossary"})
	assert.Equal(t, codes.FailedPrecondition, status.Code(err), "a revoked skill")
	verifyLedger(t, s, checkpoint)
}

// holdHead locks the default fleet's head from outside, until release is called.
func holdHead(t *testing.T, s *servertest.Server) (release func()) {
	t.Helper()
	tx := must(s.SQL(t).Begin(t.Context()))(t)
	must(tx.Exec(t.Context(), `SELECT FROM charter.heads WHERE fleet = 'default' FOR UPDATE`))(t)
	return func() { require.NoError(t, tx.Rollback(t.Context())) }
}

func awaitLockWaiters(t *testing.T, s *servertest.Server, waiters int) {
	t.Helper()
	conn := s.SQL(t)
	eventually(t, "transactions wait for the head", func() bool {
		tag := must(conn.Exec(t.Context(), `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`))(t)
		return tag.RowsAffected() >= int64(waiters)
	})
}

// crowd starts calls together. Its result waits for them, and counts how they ended.
func crowd(calls int, call func(i int) error) func() map[codes.Code]int {
	ended := make(chan codes.Code, calls)
	for i := range calls {
		go func() { ended <- status.Code(call(i)) }()
	}
	return func() map[codes.Code]int {
		counts := map[codes.Code]int{}
		for range calls {
			counts[<-ended]++
		}
		return counts
	}
}

func errOf[T any](_ T, err error) error { return err }
