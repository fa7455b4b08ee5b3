package server

import (
	"context"
	"time"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// What the first start makes.
const (
	DefaultFleet          = "default"
	AdminPrincipal        = "admin"
	OrchestratorPrincipal = "orchestrator"
	bootstrapTokenTTL     = 365 * 24 * time.Hour
)

// Bootstrap fills an empty database: the default fleet with the starter constitution, an admin of
// all fleets and an orchestrator of that one. Among replicas that start together, one does it.
// saveTokens runs before the commit, so a crash cannot leave a database whose tokens nobody has.
func Bootstrap(ctx context.Context, s *store.Store, saveTokens func(admin, orchestrator string) error) (made bool, _ error) {
	everywhere := model.FleetScope{AllFleets: true}
	// Look without the lock first: a start should not stall the replicas that are serving.
	if existing, err := s.Principals(ctx, everywhere, "", 1); err != nil || len(existing) > 0 {
		return false, err
	}
	err := s.Update(ctx, model.Org, func(tx *store.Tx) error {
		if existing, err := tx.Principals(ctx, everywhere, "", 1); err != nil || len(existing) > 0 {
			return err
		}
		made = true
		if err := createDefaultFleet(ctx, tx); err != nil {
			return err
		}
		admin, err := createWithToken(ctx, tx, model.Principal{Name: AdminPrincipal, Role: model.RoleAdmin, FleetScope: everywhere})
		if err != nil {
			return err
		}
		orchestrator, err := createWithToken(ctx, tx, model.Principal{
			Name: OrchestratorPrincipal, Role: model.RoleOrchestrator, FleetScope: model.FleetScope{Fleets: []string{DefaultFleet}},
		})
		if err != nil {
			return err
		}
		return saveTokens(admin, orchestrator)
	})
	return made && err == nil, err
}

func createDefaultFleet(ctx context.Context, tx *store.Tx) error {
	files := constitution.Starter()
	starter, problems := constitution.Build(nil, files)
	if starter == nil {
		return revisions.ErrFolder(problems)
	}
	if err := tx.CreateFleet(ctx, model.System, DefaultFleet); err != nil {
		return err
	}
	if err := tx.SaveFiles(ctx, files); err != nil {
		return err
	}
	return tx.Publish(ctx, model.System, DefaultFleet, model.Published{
		Revision: 1, Digest: model.DigestFiles(files), Reason: "the starter constitution",
		Constraints: constraintChanges(nil, starter.Constitution.Constraints),
	})
}

func createWithToken(ctx context.Context, tx *store.Tx, p model.Principal) (string, error) {
	if err := tx.CreatePrincipal(ctx, model.System, p); err != nil {
		return "", err
	}
	_, secret, err := tx.IssueToken(ctx, model.System, store.NewToken{Principal: p.Name, Description: "first start", TTL: bootstrapTokenTTL})
	return secret, err
}

// RecoverAdminToken issues a token to an admin of all fleets, on the authority of the database's
// own credentials. The ledger records it like any other.
func RecoverAdminToken(ctx context.Context, s *store.Store, name string) (secret string, _ error) {
	err := s.Update(ctx, model.Org, func(tx *store.Tx) error {
		admin, err := tx.Principal(ctx, model.FleetScope{AllFleets: true}, name)
		if err != nil {
			return err
		}
		if admin.Role != model.RoleAdmin || !admin.AllFleets || admin.Disabled {
			return model.Refuse(model.KindPrecondition, "NOT_AN_ADMIN", "principal %q is not an active admin of all fleets", name)
		}
		_, secret, err = tx.IssueToken(ctx, model.System,
			store.NewToken{Principal: name, Description: "recovered through the database", TTL: bootstrapTokenTTL})
		return err
	})
	return secret, err
}
