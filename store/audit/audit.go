// Package audit shows whether the ledgers and the live state are as Charter wrote them. It signs
// checkpoints, verifies the hash chains, reconciles the tables with the ledgers, and prunes old entries.
package audit

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Auditor audits one database. Get one from store.Store.
type Auditor struct {
	pool *pgxpool.Pool
	// lockOrg runs a transaction that holds every head.
	lockOrg func(context.Context, func(pgx.Tx) error) error
}

// New is for package audit, which owns the pool and the queue for the heads.
func New(pool *pgxpool.Pool, lockOrg func(context.Context, func(pgx.Tx) error) error) *Auditor {
	return &Auditor{pool: pool, lockOrg: lockOrg}
}

// Request selects ledgers, and gives what verification takes from outside the database.
type Request struct {
	Scope model.FleetScope
	// Fleet, unless empty, selects one ledger within the scope.
	Fleet string
	// Checkpoint, unless nil, is an earlier state that the ledgers must still agree with.
	Checkpoint *Checkpoint
	// Series gives the checkpoint if there is no other.
	Series Series
	// PublicKey returns the trusted key. It is called only for a checkpoint, a pruned ledger, or to
	// compare with the key that the ledger names. In the last case an error is ignored.
	PublicKey func() (ed25519.PublicKey, error)
	// Describe returns the description that is stored with a skill, given the files that may be its SKILL.md.
	Describe func([]model.File) string
}

// eachLedger calls visit with each ledger that a request selects and its head in the checkpoint, if
// any. A fleet that only the checkpoint or the scope names is among them, so that its removal shows.
func (a *Auditor) eachLedger(ctx context.Context, req Request, visit func(fleet string, checkpoint ledger.Receipt) error) error {
	signed, err := a.signedHeads(ctx, req)
	if err != nil {
		return err
	}
	fleets, err := pg.Collect(ctx, a.pool, pgx.RowTo[string], `
		SELECT fleet FROM charter.heads UNION SELECT name FROM charter.fleets
		UNION SELECT fleet FROM charter.revisions UNION SELECT fleet FROM charter.skills UNION SELECT fleet FROM charter.activations
		UNION SELECT fleet FROM charter.escalations
		UNION SELECT fleet FROM charter.ledger WHERE kind = 'fleet_created' UNION SELECT '@org'`)
	if err != nil {
		return fmt.Errorf("list the ledgers: %w", err)
	}
	fleets = slices.AppendSeq(append(fleets, req.Scope.Fleets...), maps.Keys(signed))
	slices.Sort(fleets)
	fleets = slices.DeleteFunc(slices.Compact(fleets), func(fleet string) bool { return !req.Scope.Includes(fleet) })
	if req.Fleet != "" {
		if !slices.Contains(fleets, req.Fleet) {
			return model.Refuse(model.KindNotFound, "FLEET_NOT_FOUND", "there is no fleet %q", req.Fleet)
		}
		fleets = []string{req.Fleet}
	}
	for _, fleet := range fleets {
		if err := visit(fleet, signed[fleet]); err != nil {
			return err
		}
	}
	return nil
}

// Fault is something wrong with a ledger, or with the state that it should explain.
type Fault struct {
	// Seq is the entry at fault; 0 when no single one is.
	Seq     int64
	Message string
}

func (f *Fault) Error() string {
	if f.Seq == 0 {
		return f.Message
	}
	return fmt.Sprintf("entry %d: %s", f.Seq, f.Message)
}

func faultAt(seq int64, format string, args ...any) error {
	return &Fault{Seq: seq, Message: fmt.Sprintf(format, args...)}
}
