// Package fleets makes, lists, halts and resumes fleets.
package fleets

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Manager runs the life cycle of fleets.
type Manager struct {
	Store  *store.Store
	Lookup auth.Lookup
}

// Create makes a fleet. If the organisation has a constitution, the fleet starts under it.
func (m *Manager) Create(ctx context.Context, name string) (model.Fleet, error) {
	caller := auth.Caller(ctx)
	if !caller.AllFleets {
		return model.Fleet{}, model.Refuse(model.KindForbidden, "FLEET_FORBIDDEN", "only an admin of all fleets may make one")
	}
	if err := auth.CheckPlainName(name); err != nil {
		return model.Fleet{}, err
	}
	return m.update(ctx, model.Org, name, func(tx *store.Tx) error {
		if err := tx.CreateFleet(ctx, caller.Name, name); err != nil {
			return err
		}
		org, err := tx.Fleet(ctx, model.Org)
		if err != nil {
			return err
		}
		if org.Revision.Number == 0 {
			return nil
		}
		return tx.Publish(ctx, caller.Name, name, model.Published{
			Revision: 1, OrgRevision: org.Revision.Number, OrgDigest: org.Revision.Digest, Reason: "the organisation's layer, on making the fleet",
		})
	})
}

// List returns one page of the caller's fleets.
func (m *Manager) List(ctx context.Context, page paging.Request) ([]model.Fleet, string, error) {
	return paging.Fetch(page,
		func(f model.Fleet) string { return f.Name },
		func(after string, limit int) ([]model.Fleet, error) {
			return m.Store.Fleets(ctx, auth.Caller(ctx).FleetScope, after, limit)
		})
}

// Halt denies every action in a fleet until it is resumed.
func (m *Manager) Halt(ctx context.Context, name, reason string) (model.Fleet, error) {
	fleet, err := m.Lookup.Fleet(ctx, name)
	if err != nil {
		return fleet, err
	}
	return m.update(ctx, fleet.Name, fleet.Name, func(tx *store.Tx) error { return tx.HaltFleet(ctx, auth.Caller(ctx).Name, reason) })
}

// Resume lifts a fleet's halt.
func (m *Manager) Resume(ctx context.Context, name, reason string) (model.Fleet, error) {
	fleet, err := m.Lookup.Fleet(ctx, name)
	if err != nil {
		return fleet, err
	}
	return m.update(ctx, fleet.Name, fleet.Name, func(tx *store.Tx) error { return tx.ResumeFleet(ctx, auth.Caller(ctx).Name, reason) })
}

// update runs change under the lock of one ledger, and returns the named fleet as it then stands.
func (m *Manager) update(ctx context.Context, ledger, name string, change func(*store.Tx) error) (fleet model.Fleet, _ error) {
	err := m.Store.Update(ctx, ledger, func(tx *store.Tx) (err error) {
		if err := change(tx); err != nil {
			return fmt.Errorf("changing fleet %s: %w", name, err)
		}
		fleet, err = tx.Fleet(ctx, name)
		return err
	})
	return fleet, err
}
