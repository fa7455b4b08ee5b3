package client_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const latin1 = "caf\xe9"

func TestWorkThatIsNotUTF8IsJudged(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	for _, multiplex := range []bool{false, true} {
		c := dial(t, server.Addr, client.Options{Token: server.OrchestratorToken, Multiplex: multiplex})
		session, err := c.StartSession(t.Context(), &charterv1.StartSessionRequest{
			Agent: "coder", Task: latin1, WorkspaceRoot: servertest.Root, Labels: map[string]string{"team": latin1},
		})
		require.NoError(t, err)

		write := &charterv1.Action{Tool: "Write", Path: latin1 + ".txt", Content: latin1, OldContent: latin1}
		decision, err := session.Check(t.Context(), write)
		require.NoError(t, err)
		require.Equal(t, charterv1.Effect_EFFECT_ALLOW, decision.GetEffect())
		require.Equal(t, latin1, write.GetContent(), "the caller's action is left as it was")
		_, err = session.Record(t.Context(), decision.GetDecisionId(), client.Result{Output: latin1, JUnitXML: "<testsuite name='" + latin1 + "'/>"})
		require.NoError(t, err)

		decision, err = session.Check(t.Context(), bash("echo "+latin1+"; git push --force"))
		require.NoError(t, err)
		require.Equal(t, charterv1.Effect_EFFECT_DENY, decision.GetEffect())

		_, err = session.Check(t.Context(), &charterv1.Action{Tool: "lookup", Arguments: &structpb.Struct{Fields: map[string]*structpb.Value{
			"a\xe8": structpb.NewStringValue("first"),
			"a\xe9": structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{structpb.NewStringValue(latin1)}}),
		}}})
		require.NoError(t, err)
		events, err := c.Audit.ListEvents(t.Context(), &charterv1.ListEventsRequest{SessionId: session.ID, Kinds: []string{"decision"}, NewestFirst: true})
		require.NoError(t, err)
		require.Equal(t, map[string]any{"a\uFFFD": "first", "a\uFFFD\uFFFD": []any{"caf\uFFFD"}},
			events.GetEvents()[0].GetDecision().GetAction().GetArguments().AsMap())

		stream, err := c.Actions.CheckActions(t.Context())
		require.NoError(t, err)
		require.NoError(t, stream.Send(&charterv1.CheckActionsRequest{
			Checks: []*charterv1.StreamedCheck{{Request: &charterv1.CheckActionRequest{SessionId: session.ID, Action: write}}},
		}))
		answers, err := stream.Recv()
		require.NoError(t, err)
		require.Equal(t, charterv1.Effect_EFFECT_ALLOW, answers.GetAnswers()[0].GetResponse().GetEffect())

		_, err = session.Verify(t.Context(), &charterv1.Report{Markdown: latin1, EdgeCases: []string{latin1}})
		require.NoError(t, err)

		_, err = c.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{SessionId: session.ID, CallId: latin1, Action: write})
		require.Equal(t, codes.InvalidArgument, status.Code(err))
		require.ErrorContains(t, err, "call_id: is not valid UTF-8")
	}

	_, err := server.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Files: []*charterv1.File{{Path: latin1}}})
	require.Equal(t, "INVALID_FIELD", client.Reason(err))
	require.ErrorContains(t, err, "files.path: is not valid UTF-8")
	watch, err := server.Admin.Audit.WatchEvents(t.Context(), &charterv1.WatchEventsRequest{Kinds: []string{latin1}})
	require.Nil(t, watch)
	require.ErrorContains(t, err, "kinds: is not valid UTF-8")
}
