package server_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

// overtake starts a call, changes its principal while the call waits for its lock, and returns the call's error.
func overtake(t *testing.T, s *servertest.Server, name string, change func(*model.Principal), call func(context.Context) error) error {
	t.Helper()
	ctx, watcher, answered := t.Context(), s.SQL(t), make(chan error, 1)
	require.NoError(t, s.Store.Update(ctx, model.Org, func(tx *store.Tx) error {
		go func() { answered <- call(ctx) }()
		require.Eventually(t, func() bool {
			waiting, err := watcher.Exec(ctx, `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
			return err == nil && waiting.RowsAffected() > 0
		}, time.Minute, 5*time.Millisecond)
		principal, err := tx.Principal(ctx, model.FleetScope{AllFleets: true}, name)
		require.NoError(t, err)
		change(&principal)
		return tx.UpdatePrincipal(ctx, model.System, principal, "")
	}))
	return <-answered
}

func disable(p *model.Principal) { p.Disabled = true }

func TestAChangeThatWaitsCannotOutliveItsCallersRights(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	halt := func(name string) func(context.Context) error {
		admin := s.Principal(t, name, charterv1.Role_ROLE_ADMIN, "default")
		return func(ctx context.Context) error {
			_, err := admin.Fleets.HaltFleet(ctx, &charterv1.HaltFleetRequest{Reason: "too late"})
			return err
		}
	}
	requireRefusal(t, overtake(t, s, "leaver", disable, halt("leaver")), codes.Unauthenticated, "TOKEN_REVOKED")
	demote := func(p *model.Principal) { p.Role = model.RoleAuditor }
	requireRefusal(t, overtake(t, s, "mover", demote, halt("mover")), codes.PermissionDenied, "ROLE_FORBIDDEN")
	requireEffect(t, s.Session(t), servertest.Bash("ls"), allow)
}

func TestACheckThatWaitsCannotOutliveItsToken(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	err := overtake(t, s, "orchestrator", disable, func(ctx context.Context) error {
		_, err := session.Check(ctx, servertest.Write("prod/app.yaml", "x"))
		return err
	})
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
}
