package server_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

// everyRow returns a digest of each of the server's tables.
func everyRow(t *testing.T, s *servertest.Server) []string {
	t.Helper()
	return servertest.Column[string](t, s, `
		SELECT tablename || ' ' || md5(query_to_xml(format('SELECT t::text FROM charter.%I AS t ORDER BY 1', tablename), false, false, '')::text)
		FROM pg_tables WHERE schemaname = 'charter' ORDER BY 1`)
}

func TestAnAuditorsDryRunIsAnAdminsAndStoresNothing(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.learn("release", "1.0.0", honestSteps+uploadSteps)
	requireEffect(t, b.Session(t), servertest.Bash("rsync -a site/ mirror/"), allow)
	auditor := b.Principal(t, "pull-requests", charterv1.Role_ROLE_AUDITOR, "default")
	changes := banOnRsync()
	changes["skills/notes/SKILL.md"] = skillText("notes", "1.0.0", "Write it down.\n")
	req, before := b.request(changes), everyRow(t, b.Server)

	for _, c := range []*client.Client{auditor, b.reviewer} {
		_, err := c.Constitution.Publish(t.Context(), req)
		requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")
	}
	req.DryRun, req.TrustApproved = true, true
	would, err := auditor.Constitution.Publish(t.Context(), req)
	require.NoError(t, err)
	assert.EqualValues(t, 1, would.GetReplay().GetNewlyStopped())
	assert.Len(t, would.GetSkillChanges(), 3)
	asAdmin, err := b.Admin.Constitution.Publish(t.Context(), req)
	require.NoError(t, err)
	would.Revision, asAdmin.Revision = nil, nil // It names who would publish, and when.
	assert.Equal(t, asAdmin.String(), would.String())

	req.Fleet = model.Org
	_, err = auditor.Constitution.Publish(t.Context(), req)
	requireRefusal(t, err, codes.PermissionDenied, "FLEET_FORBIDDEN")
	assert.Equal(t, before, everyRow(t, b.Server))
}

func TestIfRevisionLetsOneOfARacePublish(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	would, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: servertest.Folder(constitution.Starter(), banOnRsync())})
	require.NoError(t, err)
	require.EqualValues(t, 1, would.GetBaseRevision())

	var published atomic.Int32
	var racing sync.WaitGroup
	for i, replica := range []*servertest.Server{s, s.Replica(t), s} {
		racing.Go(func() {
			files := servertest.Folder(constitution.Starter(), map[string]string{"rules/mine.md": ruleFile(fmt.Sprintf("{tool: tool%d}", i))})
			if _, err := replica.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Files: files, IfRevision: &would.BaseRevision}); err == nil {
				published.Add(1)
			} else {
				assert.Equal(t, "REVISION_MOVED", client.Reason(err), "%v", err)
			}
		})
	}
	racing.Wait()
	require.EqualValues(t, 1, published.Load())

	for _, stale := range []int64{0, 1, 3} {
		_, err = s.Admin.Constitution.RollbackRevision(t.Context(), &charterv1.RollbackRevisionRequest{Revision: 1, IfRevision: &stale})
		requireRefusal(t, err, codes.FailedPrecondition, "REVISION_MOVED")
	}
	rolled, err := s.Admin.Constitution.RollbackRevision(t.Context(), &charterv1.RollbackRevisionRequest{Revision: 1, IfRevision: new(int64(2))})
	require.NoError(t, err)
	assert.EqualValues(t, 3, rolled.GetRevision().GetNumber())

	s.Fleet(t, "docs")
	_, err = s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Fleet: "docs", Files: servertest.Folder(constitution.Starter(), nil), IfRevision: new(int64(0))})
	require.NoError(t, err)
}
