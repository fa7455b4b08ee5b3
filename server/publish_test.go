package server_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

func noProgram(program string) map[string]string {
	return map[string]string{"rules/no-" + program + ".md": ruleFile("command: {program: " + program + "}")}
}

func TestAFolderWithErrorsIsRefusedWholeAndTheOldRevisionStays(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	_, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Files: servertest.Folder(nil, map[string]string{
		"constitution.md":           "# New",
		"constraints-registry.json": `{"constraints": {"style": {"canonical_source": "rules/gone.md"}}}`,
		"rules/a.md":                "---\ndescription: A\nrefs: [nothing]\n---\nText.\n",
		"rules/b.md":                "---\ndescription: B\nenforse: []\n---\nText.\n",
	})})
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FOLDER")
	var places []string
	for _, detail := range status.Convert(err).Details() {
		if problem, ok := detail.(*charterv1.Problem); ok {
			places = append(places, fmt.Sprint(problem.GetFile(), ":", problem.GetLine()))
		}
	}
	assert.ElementsMatch(t, []string{"constraints-registry.json:1", "rules/a.md:3", "rules/b.md:3"}, places)

	assert.EqualValues(t, 1, requireEffect(t, s.Session(t), servertest.Bash("git push -f"), deny, "no-force-push").GetRevision())
	assert.Len(t, servertest.Column[string](t, s, `SELECT DISTINCT set_digest FROM charter.files`), 1)
}

func TestRevisionsAreListedDiffedAndRolledBack(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Replica(t).Session(t)
	requireEffect(t, session, servertest.Bash("curl example.com"), allow)
	assert.True(t, s.Apply(t, noProgram("curl")).GetChanged())
	assert.False(t, s.Apply(t, noProgram("curl")).GetChanged())
	assert.EqualValues(t, 2, requireEffect(t, session, servertest.Bash("curl example.com"), deny, "no-curl").GetRevision())

	diff, err := s.Admin.Constitution.DiffRevisions(t.Context(), &charterv1.DiffRevisionsRequest{})
	require.NoError(t, err)
	assert.Contains(t, diff.GetDiff(), "+  - command: {program: curl}")

	_, err = s.Admin.Constitution.RollbackRevision(t.Context(), &charterv1.RollbackRevisionRequest{Revision: 1})
	require.NoError(t, err)
	assert.EqualValues(t, 3, requireEffect(t, session, servertest.Bash("curl example.com"), allow).GetRevision())
	listed, err := s.Admin.Constitution.ListRevisions(t.Context(), &charterv1.ListRevisionsRequest{})
	require.NoError(t, err)
	require.Len(t, listed.GetRevisions(), 3)
	assert.Equal(t, listed.GetRevisions()[2].GetDigest(), listed.GetRevisions()[0].GetDigest())
}

func TestRacingPublishesEachGetARevision(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var racing sync.WaitGroup
	for i, replica := range []*servertest.Server{s, s.Replica(t), s, s.Replica(t)} {
		racing.Go(func() {
			files := servertest.Folder(constitution.Starter(), noProgram(fmt.Sprint("tool", i)))
			_, err := replica.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Files: files})
			assert.NoError(t, err)
		})
	}
	racing.Wait()
	assert.Equal(t, []int64{1, 2, 3, 4, 5}, servertest.Column[int64](t, s, `SELECT number FROM charter.revisions ORDER BY number`))
}

func TestTheOrganisationsLayerBindsEveryFleet(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	requireEffect(t, session, servertest.Bash("nc -l"), allow)
	org := noProgram("nc")
	org["constitution.md"] = "# The organisation"
	s.Publish(t, "@org", servertest.Folder(nil, org))
	assert.EqualValues(t, 2, requireEffect(t, session, servertest.Bash("nc -l && git push -f"), deny, "no-nc", "no-force-push").GetRevision())

	s.Fleet(t, "later")
	explained, err := s.Admin.Actions.ExplainAction(t.Context(), &charterv1.ExplainActionRequest{Fleet: "later", Action: servertest.Bash("nc -l")})
	require.NoError(t, err)
	assert.Equal(t, "no-nc", explained.GetViolations()[0].GetRuleId())

	_, err = s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{
		Fleet: "default", Files: servertest.Folder(constitution.Starter(), map[string]string{"rules/no-nc.md": "Anything goes.\n"}),
	})
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FOLDER")
	assert.ErrorContains(t, err, "overridable")

	s.Apply(t, noProgram("curl"))
	org["rules/no-force-push.md"] = ruleFile("command: {program: git}")
	_, err = s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Fleet: "@org", Files: servertest.Folder(nil, org)})
	assert.ErrorContains(t, err, "in fleet default")
	assert.Equal(t, []int64{1, 3, 1}, servertest.Column[int64](t, s, `SELECT revision FROM charter.fleets ORDER BY name`))
}

func TestTheUneditedStarterGivesWayToTheOrganisation(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	published := s.Publish(t, "@org", servertest.Folder(nil, map[string]string{
		"constitution.md": "# The organisation", "rules/no-force-push.md": ruleFile("command: {program: git, subcommand: push}"),
	}))
	assert.Contains(t, published.String(), "fleet default had the unedited starter")
	requireEffect(t, s.Replica(t).Session(t), servertest.Bash("git push"), deny, "no-force-push")
}

func TestTheStarterOfAnEarlierReleaseGivesWayToo(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	rule := ruleFile("command: {program: git, subcommand: push}")
	earlier := []model.File{{Path: "constitution.md", Data: []byte("# An earlier starter")}, {Path: "rules/no-push.md", Data: []byte(rule + "Or ask.\n")}}
	publishEarlier := func(fleet, actor string) {
		require.NoError(t, s.Store.Update(t.Context(), model.Org, func(tx *store.Tx) error {
			return errors.Join(tx.CreateFleet(t.Context(), actor, fleet), tx.SaveFiles(t.Context(), earlier),
				tx.Publish(t.Context(), actor, fleet, model.Published{Revision: 1, Digest: model.DigestFiles(earlier)}))
		}))
	}
	conflicting := &charterv1.PublishRequest{
		Fleet: "@org", DryRun: true, Files: servertest.Folder(nil, map[string]string{"constitution.md": "# The organisation", "rules/no-push.md": rule}),
	}

	publishEarlier("bootstrapped", model.System)
	published, err := s.Admin.Constitution.Publish(t.Context(), conflicting)
	require.NoError(t, err)
	assert.Contains(t, published.String(), "fleet bootstrapped had the unedited starter")

	publishEarlier("chosen", "admin")
	published, err = s.Admin.Constitution.Publish(t.Context(), conflicting)
	assert.Contains(t, fmt.Sprint(published, err), "in fleet chosen")
}

func TestARefusalOfManyProblemsStillReachesTheCaller(t *testing.T) {
	t.Parallel()
	files := map[string]string{"constitution.md": "# New"}
	for i := range 300 {
		files[fmt.Sprintf("rules/%d.md", i)] = "---\ndescription: B\nenforse: []\n---\nText.\n"
	}
	_, err := servertest.Start(t).Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Files: servertest.Folder(nil, files)})
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FOLDER")
	assert.ErrorContains(t, err, "300 error(s)")
}

func TestADryRunReplaysRecordedActionsAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	for _, command := range []string{"curl example.com", "ls", "curl example.com"} {
		requireEffect(t, session, servertest.Bash(command), allow)
	}
	requireEffect(t, session, servertest.Bash("git push -f origin topic"), deny, "no-force-push")
	entries := servertest.Column[int64](t, s, `SELECT count(*) FROM charter.ledger`)

	changes := noProgram("curl")
	changes["rules/no-force-push.md"] = ""
	preview, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: servertest.Folder(constitution.Starter(), changes)})
	require.NoError(t, err)
	assert.Contains(t, preview.GetDiff(), "rules/no-curl.md")
	replay := preview.GetReplay()
	assert.Equal(t, []int32{4, 2, 1}, []int32{replay.GetActionCount(), replay.GetNewlyStopped(), replay.GetNewlyAllowed()})
	var described []string
	for _, c := range replay.GetChanges() {
		described = append(described, fmt.Sprint(c.GetAction().GetCommand(), " ", c.GetAfter(), c.GetRuleIds(), c.GetCount()))
	}
	assert.Equal(t, []string{"curl example.com EFFECT_DENY [no-curl] 2", "git push -f origin topic EFFECT_ALLOW [no-force-push] 1"}, described)

	assert.Equal(t, entries, servertest.Column[int64](t, s, `SELECT count(*) FROM charter.ledger`))
	requireEffect(t, session, servertest.Bash("curl example.com"), allow)
}

func TestConstraintsComeWithTheirTextAndDependants(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/quality-loop.md": "Show your evidence.\n",
		"rules/release.md":      "---\ndescription: Releases\nrefs: [quality-loop]\n---\nRelease on Tuesdays.\n",
	})
	for _, ref := range []string{"quality-gate", "quality-loop"} {
		got, err := s.Orchestrator.Constitution.GetConstraint(t.Context(), &charterv1.GetConstraintRequest{Id: ref})
		require.NoError(t, err)
		assert.Contains(t, got.GetConstraint().GetText(), "Show your evidence.")
		assert.Contains(t, got.GetConstraint().GetDependentRuleIds(), "release")
	}
	assert.Equal(t, []string{"added", "changed"},
		servertest.Column[string](t, s, `SELECT body -> 'constraints' -> 0 ->> 'change' FROM audit.events WHERE kind = 'published' ORDER BY seq`))
	rule, err := s.Orchestrator.Constitution.GetRule(t.Context(), &charterv1.GetRuleRequest{Id: "release"})
	require.NoError(t, err)
	assert.Contains(t, rule.GetRule().GetText(), "Release on Tuesdays.")
}

func TestALargeRevisionIsPublishedAndLoaded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	files := map[string]string{"rules/long.md": strings.Repeat("A long rule that goes on.\n", 1<<20/26+1)}
	for i := range 1000 {
		files[fmt.Sprintf("rules/team/%d.md", i)] = ruleFile(fmt.Sprintf("command: {program: tool%d}", i))
	}
	s.Apply(t, files)
	requireEffect(t, s.Replica(t).Session(t), servertest.Bash("tool999"), deny, "team/999")
}
