package load

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

func requireDurable(ctx context.Context, db *pgx.Conn) error {
	for _, name := range []string{"fsync", "synchronous_commit", "full_page_writes"} {
		var value string
		if err := db.QueryRow(ctx, `SELECT current_setting($1)`, name).Scan(&value); err != nil {
			return err
		}
		if value != "on" {
			return fmt.Errorf("the database has %s = %s, so its figures would not be those of durable commits", name, value)
		}
	}
	return nil
}

var tallySeed = maphash.MakeSeed()

// tally stands for a set of decision ids, in constant space and in any order.
type tally struct{ count, sum atomic.Uint64 }

func (t *tally) add(id string) {
	t.count.Add(1)
	t.sum.Add(maphash.String(tallySeed, id))
}

// requireRecorded fails unless the sessions' decisions in the ledger are exactly those acknowledged.
func requireRecorded(ctx context.Context, db *pgx.Conn, fleets, sessions []string, acknowledged *tally) error {
	var recorded tally
	for i, session := range sessions {
		rows, _ := db.Query(ctx, `SELECT fleet, seq, hash FROM charter.ledger WHERE fleet = $1 AND session_id = $2 AND kind = 'decision'`, fleets[i], session)
		var receipt store.Receipt
		if _, err := pgx.ForEachRow(rows, []any{&receipt.Fleet, &receipt.Seq, &receipt.Hash}, func() error {
			recorded.add(receipt.ID())
			return nil
		}); err != nil {
			return err
		}
	}
	if recorded.count.Load() != acknowledged.count.Load() || recorded.sum.Load() != acknowledged.sum.Load() {
		return fmt.Errorf("the ledger's %d decisions are not the %d that were acknowledged", recorded.count.Load(), acknowledged.count.Load())
	}
	return nil
}

// Storage is the bytes on disk for each decision. Row is the decision's own entry; the rest are
// whole relations shared out, and so include the escalations that denials raise.
type Storage struct {
	Row         float64 `json:"row"`
	Table       float64 `json:"ledger_table"`
	Indexes     float64 `json:"ledger_indexes"`
	Escalations float64 `json:"escalations"`
}

func (d *deployment) storage(ctx context.Context) (*Storage, error) {
	var s Storage
	return &s, d.db.QueryRow(ctx, `
		SELECT avg(pg_column_size(ledger.*)), pg_table_size('charter.ledger') / count(*)::float,
		       pg_indexes_size('charter.ledger') / count(*)::float, pg_total_relation_size('charter.escalations') / count(*)::float
		FROM charter.ledger WHERE kind = 'decision'`).Scan(&s.Row, &s.Table, &s.Indexes, &s.Escalations)
}

// size returns the bytes of all Charter's tables with their indexes, and the entries of its ledgers.
func (d *deployment) size(ctx context.Context) (bytes, entries float64, err error) {
	err = d.db.QueryRow(ctx, `
		SELECT sum(pg_total_relation_size(oid)), (SELECT sum(seq) FROM charter.heads)
		FROM pg_class WHERE relnamespace = 'charter'::regnamespace AND relkind = 'r'`).Scan(&bytes, &entries)
	return bytes, entries, err
}

// fill appends decisions to the first fleet's chain, through the server's own writer, and leaves
// the database vacuumed and checkpointed, as one that had grown slowly would be.
func (d *deployment) fill(ctx context.Context, entries int) error {
	const perAppend, perSession = 500, 5000
	fleets, sessions, err := d.startSessions(ctx, 1+entries/perSession)
	if err != nil {
		return err
	}
	ledger, err := store.Open(ctx, d.databaseURL)
	if err != nil {
		return err
	}
	defer ledger.Close()
	group, filling := errgroup.WithContext(ctx)
	group.SetLimit(3)
	for from := 0; from < entries && filling.Err() == nil; from += perAppend {
		group.Go(func() error {
			batch := make([]store.Entry, min(perAppend, entries-from))
			for i := range batch {
				session := model.Session{SessionInfo: model.SessionInfo{Fleet: fleets[0], ID: sessions[(from+i)/perSession]}}
				batch[i] = store.SessionEntry(session, model.EntryDecision, principal, d.pastDecision(from+i))
			}
			_, err := ledger.Append(filling, batch...)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if _, err := d.db.Exec(ctx, `VACUUM (ANALYZE) charter.ledger`); err != nil {
		return err
	}
	_, err = d.db.Exec(ctx, `CHECKPOINT`)
	return err
}

func (d *deployment) pastDecision(n int) *model.Decision {
	sent := d.actions[n%len(d.actions)]
	decision := &model.Decision{
		Action: model.Action{Tool: sent.GetTool(), Command: sent.GetCommand(), Path: sent.GetPath()},
		Effect: model.Allow, Revision: 1, CallID: callID(n),
	}
	if rule := d.workload.actions[n%len(d.actions)].deniedBy; rule != "" {
		decision.Effect, decision.RuleIDs = model.Deny, []string{rule}
	}
	return decision
}
