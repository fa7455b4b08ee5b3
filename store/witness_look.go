package store

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/internal/pg"
)

// maxChanges is how many of the latest changes a replica can name when they are lost.
const maxChanges = 1000

// changeKinds are the entries whose loss can permit what was forbidden, and the resumes that say whether a halt still stood.
var changeKinds = []model.EntryKind{
	model.EntryTokenRevoked, model.EntryPrincipalUpdated, model.EntryPrincipalDisabled, model.EntrySQLLoginRevoked,
	model.EntryFleetCreated, model.EntryFleetHalted, model.EntryFleetResumed, model.EntrySessionHalted, model.EntrySessionResumed,
	model.EntryPublished, model.EntrySkillChanged, model.EntryExceptionRevoked, model.EntryTextErased,
	model.EntryWebhookDeleted, model.EntryWebhookSecretRotated, model.EntrySigningKeyCreated,
}

const (
	// OriginSQL names a database by its first entry, which every copy of it shares and no prune drops.
	OriginSQL = `coalesce((SELECT encode(hash, 'hex') FROM charter.ledger WHERE fleet = '@org' AND seq = 1), '')`

	// lackedSQL selects the numbers of the given entries that the ledgers do not hold. One that was pruned counts as held.
	lackedSQL = `
		SELECT n FROM unnest($1::text[], $2::bigint[], $3::bytea[]) WITH ORDINALITY AS seen (fleet, seq, hash, n)
		LEFT JOIN charter.heads ON heads.fleet = seen.fleet
		WHERE CASE WHEN heads.seq > seen.seq
		           THEN coalesce((SELECT hash = seen.hash FROM charter.ledger WHERE fleet = heads.fleet AND seq = seen.seq),
		                         (SELECT seq > seen.seq OR seq = seen.seq AND hash = seen.hash FROM charter.anchors WHERE fleet = heads.fleet))
		           ELSE heads.seq = seen.seq AND heads.hash = seen.hash END IS NOT TRUE`

	// changesSQL selects the changes of the ledgers in $1, or of all, that follow the given entries.
	changesSQL = `
		WITH moved AS MATERIALIZED (
			SELECT fleet, coalesce(seen.seq, 0) AS seen_seq FROM charter.heads LEFT JOIN unnest($2::text[], $3::bigint[]) AS seen (fleet, seq) USING (fleet)
			WHERE ($1::text[] IS NULL OR fleet = ANY ($1)) AND heads.seq > coalesce(seen.seq, 0))
		SELECT e.fleet, e.seq, encode(e.hash, 'hex'), e.occurred_at, e.kind, e.actor, coalesce(CASE e.kind
		           WHEN 'skill_changed' THEN concat(e.body ->> 'name', '@', e.body ->> 'version', ' ', e.body ->> 'state')
		           WHEN 'published' THEN 'revision ' || (e.body ->> 'revision')
		           ELSE coalesce(e.body ->> 'name', e.body ->> 'id', e.body ->> 'target', e.session_id::text) END, '')
		FROM moved, unnest($4::text[]) AS wanted (kind), LATERAL (
			SELECT * FROM charter.ledger
			WHERE kind = wanted.kind AND kind NOT IN ('decision', 'result', 'delivery') AND fleet = moved.fleet AND seq > moved.seen_seq
			ORDER BY seq DESC LIMIT $5) AS e
		WHERE CASE e.kind
		          WHEN 'skill_changed' THEN e.body ->> 'state' IN ('revoked', 'suspended', 'deprecated', 'superseded', 'rejected') AND e.body -> 'refusal' IS NULL
		          WHEN 'text_erased' THEN e.body ->> 'scope' <> 'retention'
		          ELSE true END
		ORDER BY e.occurred_at DESC LIMIT $5`
)

// sight is what one look at the database found.
type sight struct {
	// lastSeen has the present heads, and the changes since those that were seen.
	lastSeen
	epochs map[string]int64
	// lacks is set if the database does not hold all that was seen.
	lacks, gapIsOpen bool
	// turn and since are the witness's when the look began.
	turn  int
	since int64
}

func (s sight) orgSeq() int64 { return s.Heads[model.Org].Seq }

type batcher interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// look compares the given ledgers, or all, with what was seen, in one round trip. That is noted before the
// database is asked, so whatever other replicas and calls commit meanwhile can only be ahead of it.
func (w *witness) look(ctx context.Context, db batcher, fleets []string) (sight, error) {
	w.mu.Lock()
	found := sight{lastSeen: newLastSeen("", 0), epochs: map[string]int64{}, turn: w.turn, since: w.seen.Since}
	heads, written := receiptsOf(w.seen.Heads, fleets), receiptsOf(w.seen.Written, fleets)
	w.mu.Unlock()

	var batch pgx.Batch
	var standby bool
	// The planner takes changesSQL for a large query, and compiling it would take a hundred times as long as running it.
	batch.Queue(`SELECT set_config('jit', 'off', true)`)
	batch.Queue(`
		SELECT fleet, seq, hash, occurred_at, charter.running_epoch(epoch) FROM charter.heads
		WHERE seq > 0 AND ($1::text[] IS NULL OR fleet = ANY ($1))`, fleets).Query(func(rows pgx.Rows) error {
		var fleet string
		var head position
		var at time.Time
		var epoch int64
		_, err := pgx.ForEachRow(rows, []any{&fleet, &head.Seq, &head.Hash, &at, &epoch}, func() error {
			if found.Heads[fleet], found.epochs[fleet] = head, epoch; at.After(found.At) {
				found.At = at
			}
			return nil
		})
		return err
	})
	seen := columnsOf(heads)
	batch.Queue(changesSQL, fleets, seen[0], seen[1], changeKinds, maxChanges).Query(func(rows pgx.Rows) (err error) {
		found.Changes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[model.LostChange])
		return err
	})
	batch.Queue(`SELECT EXISTS (`+lackedSQL+`), `+audit.GapIsOpen+`, `+OriginSQL+`, pg_is_in_recovery()`, columnsOf(slices.Concat(heads, written))...).
		QueryRow(func(row pgx.Row) error { return row.Scan(&found.lacks, &found.gapIsOpen, &found.Origin, &standby) })
	if err := db.SendBatch(ctx, &batch).Close(); err != nil {
		return sight{}, fmt.Errorf("compare the database with its last state: %w", w.noticeEmptied(err))
	}
	if standby {
		return sight{}, pg.TransientError("the database is a standby") // It may lag, and has lost nothing.
	}
	return found, nil
}

// columnsOf returns the fleets, the seqs and the hashes, as the arguments of lackedSQL.
func columnsOf(entries []Receipt) []any {
	fleets, seqs, hashes := []string{}, []int64{}, [][]byte{}
	for _, e := range entries {
		fleets, seqs, hashes = append(fleets, e.Fleet), append(seqs, e.Seq), append(hashes, e.Hash)
	}
	return []any{fleets, seqs, hashes}
}

// lacked returns those of the values whose entries the ledgers do not hold.
func lacked[T any](ctx context.Context, db pg.Querier, values []T, entryOf func(T) Receipt) ([]T, error) {
	entries := make([]Receipt, len(values))
	for i, value := range values {
		entries[i] = entryOf(value)
	}
	return pg.Collect(ctx, db, func(row pgx.CollectableRow) (lost T, err error) {
		var n int
		if err = row.Scan(&n); err == nil {
			lost = values[n-1]
		}
		return lost, err
	}, lackedSQL+` ORDER BY n`, columnsOf(entries)...)
}

func entryOfChange(c model.LostChange) Receipt {
	hash, _ := hex.DecodeString(c.Hash) // What is malformed matches no entry.
	return Receipt{Fleet: c.Fleet, Seq: c.Seq, Hash: hash}
}
