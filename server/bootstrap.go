package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/charter-governance/charter/server/internal/publish"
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
	return BootstrapWithToken(ctx, s, "", saveTokens)
}

// BootstrapWithToken is Bootstrap with the secret of the admin's token, unless that is empty.
func BootstrapWithToken(ctx context.Context, s *store.Store, adminSecret string, saveTokens func(admin, orchestrator string) error) (made bool, _ error) {
	everywhere := model.FleetScope{AllFleets: true}
	// Look without the lock first: a start should not stall the replicas that are serving.
	existing, err := s.Principals(ctx, everywhere, "", 1)
	if err != nil {
		return false, fmt.Errorf("looking for principals: %w", err)
	}
	if len(existing) > 0 {
		return false, nil
	}
	err = s.Update(ctx, model.Org, func(tx *store.Tx) error {
		existing, err := tx.Principals(ctx, everywhere, "", 1)
		if err != nil {
			return fmt.Errorf("looking for principals: %w", err)
		}
		if made = len(existing) == 0; !made {
			return nil
		}
		if err := tx.CreateFleet(ctx, model.System, DefaultFleet); err != nil {
			return fmt.Errorf("creating the default fleet: %w", err)
		}
		if err := publish.Starter(ctx, tx, DefaultFleet); err != nil {
			return err
		}
		admin, orchestrator := cmp.Or(adminSecret, store.NewSecret()), store.NewSecret()
		err = createWithToken(ctx, tx, admin, model.Principal{Name: AdminPrincipal, Role: model.RoleAdmin, FleetScope: everywhere})
		if err != nil {
			return err
		}
		err = createWithToken(ctx, tx, orchestrator, model.Principal{
			Name: OrchestratorPrincipal, Role: model.RoleOrchestrator, FleetScope: model.FleetScope{Fleets: []string{DefaultFleet}},
		})
		if err != nil {
			return err
		}
		return saveTokens(admin, orchestrator)
	})
	return made && err == nil, err
}

func createWithToken(ctx context.Context, tx *store.Tx, secret string, p model.Principal) error {
	if err := tx.CreatePrincipal(ctx, model.System, p); err != nil {
		return err
	}
	_, _, err := tx.IssueToken(ctx, model.System, store.NewToken{Principal: p.Name, Description: "first start", TTL: bootstrapTokenTTL, Key: store.KeyOf(secret)})
	return err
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
