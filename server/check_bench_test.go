package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// BenchmarkCheck is one allowed check from end to end. Its allocations include the client's.
func BenchmarkCheck(b *testing.B) {
	s := servertest.Start(b)
	req := &charterv1.CheckActionRequest{SessionId: s.Session(b).ID, CallId: "call", Action: &charterv1.Action{Tool: "Bash", Command: "git status"}}
	b.Run("unary", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, err := s.Orchestrator.Actions.CheckAction(b.Context(), req)
			require.NoError(b, err)
		}
	})
	b.Run("stream of 32", func(b *testing.B) {
		stream, err := s.Orchestrator.Actions.CheckActions(b.Context())
		require.NoError(b, err)
		batch := &charterv1.CheckActionsRequest{}
		for id := range uint64(32) {
			batch.Checks = append(batch.Checks, &charterv1.StreamedCheck{Id: id, Request: req})
		}
		b.ReportAllocs()
		for b.Loop() {
			require.NoError(b, stream.Send(batch))
			for left := len(batch.Checks); left > 0; {
				response, err := stream.Recv()
				require.NoError(b, err)
				require.Nil(b, response.GetAnswers()[0].GetError())
				left -= len(response.GetAnswers())
			}
		}
	})
}
