package server_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

func describeWeakened(changes []*charterv1.RuleChange) (described []string) {
	for _, c := range changes {
		if c.GetWeakened() {
			described = append(described, fmt.Sprint(c.GetFleet(), " ", c.GetRuleId(), " ", c.GetChange()))
		}
	}
	return described
}

func TestWhatIsPublishedIsWhatWasConfirmed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	publish := func(changes map[string]string, confirmation string) (*charterv1.PublishResponse, error) {
		return s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{
			Files: servertest.Folder(constitution.Starter(), changes), HoldIfWeaker: true, Confirmation: confirmation,
		})
	}
	added, err := publish(noProgram("curl"), "")
	require.NoError(t, err)
	assert.True(t, added.GetChanged(), "a stricter folder is not held")

	held, err := publish(nil, "")
	require.NoError(t, err)
	assert.Equal(t, []any{true, false, int64(2)}, []any{held.GetHeld(), held.GetChanged(), held.GetRevision().GetNumber()})
	assert.Equal(t, []string{"default no-curl removed"}, describeWeakened(held.GetRuleChanges()))
	requireEffect(t, s.Session(t), servertest.Bash("curl example.com"), deny, "no-curl")

	_, err = publish(noProgram("wget"), held.GetConfirmation())
	requireRefusal(t, err, codes.FailedPrecondition, "REVISION_MOVED")
	s.Replica(t).Apply(t, noProgram("nc"))
	_, err = publish(nil, held.GetConfirmation())
	requireRefusal(t, err, codes.FailedPrecondition, "REVISION_MOVED")
	requireEffect(t, s.Session(t), servertest.Bash("nc -l"), deny, "no-nc")

	rollback := &charterv1.RollbackRevisionRequest{Revision: 1, HoldIfWeaker: true}
	rolled, err := s.Admin.Constitution.RollbackRevision(t.Context(), rollback)
	require.NoError(t, err)
	assert.True(t, rolled.GetHeld())
	rollback.Confirmation = rolled.GetConfirmation()
	rolled, err = s.Admin.Constitution.RollbackRevision(t.Context(), rollback)
	require.NoError(t, err)
	assert.Equal(t, []string{"default no-nc removed"}, describeWeakened(rolled.GetRuleChanges()))
	requireEffect(t, s.Session(t), servertest.Bash("nc -l"), allow)
}

func TestAnOrganisationsPublishIsHeldForWhatItsFleetsLose(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Fleet(t, "other")
	org := map[string]string{"constitution.md": "# The organisation", "rules/no-nc.md": ruleFile("command: {program: nc}")}
	s.Publish(t, "@org", servertest.Folder(nil, org))

	// This displaces the starter, which the organisation's own rules do not show.
	delete(org, "rules/no-nc.md")
	org["rules/no-force-push.md"] = ruleFile("command: {program: git, subcommand: push}")
	req := &charterv1.PublishRequest{Fleet: "@org", Files: servertest.Folder(nil, org), HoldIfWeaker: true}
	held, err := s.Admin.Constitution.Publish(t.Context(), req)
	require.NoError(t, err)
	require.True(t, held.GetHeld())
	weakened := describeWeakened(held.GetRuleChanges())
	assert.Subset(t, weakened, []string{"@org no-nc removed", "default protect-charter removed"})
	assert.NotContains(t, weakened, "other no-nc removed")

	s.Publish(t, "other", servertest.Folder(nil, noProgram("curl")))
	req.Confirmation = held.GetConfirmation()
	_, err = s.Admin.Constitution.Publish(t.Context(), req)
	requireRefusal(t, err, codes.FailedPrecondition, "REVISION_MOVED")
}

func TestALiveRevisionThatCannotBeReadIsStillReplaced(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	unreadable := []model.File{{Path: "rules/a.md", Data: []byte("---\nfrom_a_later_release: true\n---\n")}}
	require.NoError(t, s.Store.Update(t.Context(), "default", func(tx *store.Tx) error {
		return errors.Join(tx.SaveFiles(t.Context(), unreadable),
			tx.Publish(t.Context(), "admin", "default", model.Published{Revision: 2, Digest: model.DigestFiles(unreadable)}))
	}))
	assert.EqualValues(t, 3, s.Apply(t, nil).GetRevision().GetNumber())
}

func TestADryRunNamesTheRulesThatItCannotReplay(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const onContent = `when: action.content.contains("KEY")`
	s.Apply(t, map[string]string{"rules/unchanged.md": ruleFile(`when: action.content.contains("never")`)})
	arguments, err := structpb.NewStruct(map[string]any{"content": "KEY", "title": "KEY"})
	require.NoError(t, err)
	session := s.Session(t)
	for _, action := range []*charterv1.Action{
		servertest.Bash("ls"), servertest.Write("a.py", "KEY"), servertest.Bash("cat > b.py <<EOF\nKEY\nEOF"), {Tool: "post", Arguments: arguments},
		{Tool: "apply_patch", Content: "*** Begin Patch\n*** Add File: c.py\n+KEY\n*** End Patch\n"},
	} {
		requireEffect(t, session, action, allow)
	}
	preview, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: servertest.Folder(constitution.Starter(), map[string]string{
		"rules/unchanged.md": ruleFile(`when: action.content.contains("never")`) + "Reworded.\n",
		"rules/content.md":   ruleFile(onContent),
		"rules/edits.md":     ruleFile("{tool: Edit, " + onContent + "}"),
		"rules/heredoc.md":   ruleFile(`when: action.command.contains("KEY")`),
		"rules/body.md":      ruleFile(`{tool: post, when: arguments.content == "KEY"}`),
		"rules/title.md":     ruleFile(`{tool: post, when: arguments.title == "KEY"}`),
		"rules/patched.md":   ruleFile(`write: c.py`),
		"rules/sql.md":       ruleFile(`database: drop table`),
		"rules/except.md":    ruleFile(`{write: a.py, except: [{when: action.content == ""}]}`),
		"rules/program.md":   ruleFile(`command: {program: cat}`),
	})})
	require.NoError(t, err)
	gaps := map[string]int32{}
	for _, gap := range preview.GetReplay().GetGaps() {
		gaps[gap.GetRuleId()] = gap.GetActionCount()
	}
	assert.Equal(t, map[string]int32{"content": 4, "edits": 0, "heredoc": 1, "body": 1, "patched": 1, "sql": 2, "except": 4}, gaps)
}

func TestADryRunTellsAConfirmFromAnAsk(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	rule := func(effect string) map[string]string {
		return map[string]string{"rules/ship.md": ruleFile("{command: {program: ship}, effect: " + effect + "}")}
	}
	s.Apply(t, rule("confirm"))
	assert.True(t, requireEffect(t, s.Session(t), servertest.Bash("ship"), charterv1.Effect_EFFECT_ASK, "ship").GetViolations()[0].GetConfirm())
	preview, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: servertest.Folder(constitution.Starter(), rule("ask"))})
	require.NoError(t, err)
	require.Len(t, preview.GetReplay().GetChanges(), 1)
	assert.True(t, preview.GetReplay().GetChanges()[0].GetBeforeConfirm())
	assert.False(t, preview.GetReplay().GetChanges()[0].GetAfterConfirm())
}
