package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

func TestARuleOnAFileAnywhereMeetsASearchThatWouldPrintFromIt(t *testing.T) {
	t.Parallel()
	const secret = "Zq8vK2mW7xR4"
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/state.md": ruleFile(`{read: ["**/*.TFstate", "**/{vault,safe}/**", "docs/private.md"]}`)})
	session := s.Session(t)
	action := servertest.Bash("grep -r API_TOKEN=" + secret + " infra")
	requireEffect(t, session, action, allow)

	action.Facts = &charterv1.LocalFacts{}
	explained, err := s.Orchestrator.Actions.ExplainAction(t.Context(), &charterv1.ExplainActionRequest{SessionId: session.ID, Action: action})
	require.NoError(t, err)
	action.Facts = explained.GetWantedFacts()
	require.Len(t, action.GetFacts().GetSearches(), 1)
	search := action.GetFacts().GetSearches()[0]
	assert.Equal(t, "infra", search.GetDir())
	assert.Subset(t, search.GetNames(), []string{".env", "*.tfstate", "vault", "safe"})
	assert.NotContains(t, search.GetNames(), "private.md")
	requireEffect(t, session, action, allow)

	search.Found = []string{"live/main.tfstate"}
	denied := requireEffect(t, session, action, deny, "state")
	assert.Contains(t, denied.GetViolations()[0].GetMessage(), "infra/live/main.tfstate")
	assert.Empty(t, servertest.Column[string](t, s, `SELECT kind FROM charter.ledger WHERE concat(body, attachment) LIKE '%' || $1 || '%'`, secret))

	without, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: servertest.Folder(constitution.Starter(), nil)})
	require.NoError(t, err)
	require.EqualValues(t, 1, without.GetReplay().GetNewlyAllowed())
	assert.Equal(t, denied.GetDecisionId(), without.GetReplay().GetChanges()[0].GetDecisionId())
}
