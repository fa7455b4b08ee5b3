package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func TestAnApprovedEditCannotReplaceOtherText(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	remove := func(text string) *charterv1.Action {
		return &charterv1.Action{Tool: "Edit", Path: "prod/app.yaml", OldContent: text}
	}
	id := requireEffect(t, session, remove("# a comment"), ask, "prod").GetEscalationId()
	require.NoError(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE))
	requireEffect(t, session, remove("tls: required"), ask, "prod")
	requireEffect(t, session, remove("# a comment"), allow)
}
