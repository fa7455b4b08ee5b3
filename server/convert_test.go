package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestDeepArgumentsLeaveListsReadableInEveryLanguage(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session, action := s.Session(t), servertest.Write("governance/a.md", "x")
	var deep any
	for range 1000 {
		deep = map[string]any{"": deep}
	}
	var err error
	action.Arguments, err = structpb.NewStruct(map[string]any{"a": []any{1, "two"}, "deep": deep})
	require.NoError(t, err)
	requireEffect(t, session, action, deny, "protect-governance")

	// A session's id may be written in either case.
	escalations, err := s.Admin.Escalations.ListEscalations(t.Context(), &charterv1.ListEscalationsRequest{SessionId: strings.ToUpper(session.ID)})
	require.NoError(t, err)
	require.Len(t, escalations.GetEscalations(), 1)
	assert.Equal(t, []any{1.0, "two"}, escalations.GetEscalations()[0].GetAction().GetArguments().AsMap()["a"])
	events, err := s.Admin.Audit.ListEvents(t.Context(), &charterv1.ListEventsRequest{SessionId: session.ID})
	require.NoError(t, err)

	for _, answer := range []proto.Message{escalations, events} {
		encoded, err := proto.Marshal(answer)
		require.NoError(t, err)
		require.NoError(t, proto.UnmarshalOptions{RecursionLimit: 100}.Unmarshal(encoded, answer))
	}
}
