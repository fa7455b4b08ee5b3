package sessions

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Locked is a session that was read under its fleet's lock, with the revision that is live.
type Locked struct {
	Tx *store.Tx
	store.SessionState
	// Compiled is nil when the fleet has no constitution.
	Compiled *revisions.Compiled
}

// Append adds one entry about the session to the ledger.
func (l Locked) Append(ctx context.Context, kind model.EntryKind, actor string, body any) error {
	if _, err := l.Tx.Append(ctx, store.SessionEntry(l.Session, kind, actor, body)); err != nil {
		return fmt.Errorf("appending a %s entry: %w", kind, err)
	}
	return nil
}

// Locker runs changes to a session under its fleet's lock.
type Locker struct {
	Store     *store.Store
	Revisions *revisions.Cache
}

// Update reads the session, or else the fleet, again under the lock, and runs change in the same transaction.
func (k Locker) Update(ctx context.Context, state store.SessionState, change func(Locked) error) error {
	return revisions.RetryIfMoved(func() error {
		prepared := state.Fleet.Revision
		compiled, err := k.Revisions.Get(ctx, prepared)
		if err != nil {
			return err
		}
		return k.Store.Update(ctx, prepared.Fleet, func(tx *store.Tx) error {
			if state.Session.ID == "" {
				state.Fleet, err = tx.Fleet(ctx, prepared.Fleet)
			} else {
				state, err = tx.Session(ctx, allFleets, state.Session.ID)
			}
			if err != nil {
				return fmt.Errorf("reading the session under its lock: %w", err)
			}
			if state.Fleet.Revision.Number != prepared.Number {
				return revisions.ErrMoved
			}
			return change(Locked{Tx: tx, SessionState: state, Compiled: compiled})
		})
	})
}

// Act is Update for an agent's own steps. It refuses a session that has ended, and wakes an idle one.
func (k Locker) Act(ctx context.Context, state store.SessionState, act func(Locked) error) error {
	return k.Update(ctx, state, func(l Locked) error {
		if err := l.wake(ctx); err != nil {
			return err
		}
		return act(l)
	})
}

func (l Locked) wake(ctx context.Context) error {
	if l.Session.EndedAt != nil {
		return ErrEnded(l.Session)
	}
	if !l.Session.Idle {
		return nil
	}
	if err := l.Tx.WakeSession(ctx, l.Session); err != nil {
		return fmt.Errorf("waking the session: %w", err)
	}
	return nil
}

// ErrEnded refuses a step in a session that has ended.
func ErrEnded(session model.Session) error {
	return model.Refuse(model.KindPrecondition, "SESSION_ENDED", "session %s has ended", session.ID)
}
