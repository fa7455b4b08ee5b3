package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// maxEventBytes ends a read of events early, so that its answer fits a gRPC message.
const maxEventBytes = 512 << 10

// fewEntries is a stretch of a ledger that is quicker to read through than to look for in each of a person's sessions.
const fewEntries = 5000

// Event is a committed entry.
type Event struct {
	Receipt
	OccurredAt time.Time
	Kind       model.EntryKind
	Actor      string
	SessionID  string
	// Body is JSON.
	Body       []byte
	Attachment string
}

// EventFilter selects entries of one ledger; an empty field does not restrict.
type EventFilter struct {
	Fleet, SessionID string
	Kinds            []string
	// StartedBy selects the entries of the sessions that one principal started.
	StartedBy string
	// After and Before are sequence numbers, and are themselves left out.
	After, Before int64
	NewestFirst   bool
}

// Events returns up to limit entries, or fewer if they are large, and whether more follow.
func (r Reader) Events(ctx context.Context, f EventFilter, limit int) (events []Event, more bool, _ error) {
	order := "seq"
	if f.NewestFirst {
		order = "seq DESC"
	}
	const (
		columns = `SELECT seq, hash, occurred_at, kind, actor, coalesce(session_id::text, ''), body, coalesce(attachment, '')`
		within  = ` FROM charter.ledger WHERE fleet = $1 AND seq > $2 AND ($3::bigint = 0 OR seq < $3) AND ($4::uuid IS NULL OR session_id = $4)`
		ofKinds = ` AND (cardinality($5::text[]) = 0 OR kind = ANY ($5))`
	)
	page := ` ORDER BY ` + order + ` LIMIT $6`
	sql, args := columns+within+ofKinds+page, []any{f.Fleet, f.After, f.Before, pg.UUID(f.SessionID), emptyIfNil(f.Kinds), limit + 1}
	if f.StartedBy != "" {
		args = append(args, f.StartedBy)
	}
	switch {
	case f.StartedBy != "" && (f.SessionID != "" || f.Before != 0 && f.Before-f.After <= fewEntries):
		sql = columns + within + ofKinds + ` AND $7 = (SELECT started_by FROM charter.sessions WHERE id = session_id AND fleet = $1)` + page
	case f.StartedBy != "":
		sql = columns + ` FROM charter.ledger WHERE fleet = $1 AND seq = ANY (ARRAY(
			SELECT seq FROM charter.sessions AS s, LATERAL (SELECT seq` + within + ofKinds + ` AND session_id = s.id` + page + `) AS own
			WHERE s.fleet = $1 AND s.started_by = $7 AND s.started_at > '-infinity'` + page + `))` + page
	case f.SessionID == "" && len(f.Kinds) > 0 && !slices.ContainsFunc(f.Kinds, isFrequent):
		// Their index has each kind in order, but not several together.
		sql = columns + ` FROM (SELECT DISTINCT unnest($5::text[])) AS wanted (name), LATERAL (
			SELECT *` + within + ` AND kind = wanted.name AND kind NOT IN ('decision', 'result', 'delivery')` + page + `) AS entry` + page
	}
	rows, err := r.db.Query(ctx, sql, args...)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	for size := 0; rows.Next(); {
		e := Event{Receipt: Receipt{Fleet: f.Fleet}}
		if err := rows.Scan(&e.Seq, &e.Hash, &e.OccurredAt, &e.Kind, &e.Actor, &e.SessionID, &e.Body, &e.Attachment); err != nil {
			return nil, false, err
		}
		if size += len(e.Body) + len(e.Attachment); len(events) == limit || len(events) > 0 && size > maxEventBytes {
			return events, true, nil
		}
		events = append(events, e)
	}
	return events, false, rows.Err()
}

// isFrequent reports the kinds that make up most of a ledger, and have no index of their own.
func isFrequent(kind string) bool {
	return slices.Contains([]model.EntryKind{model.EntryDecision, model.EntryResult, model.EntryDelivery}, model.EntryKind(kind))
}

// Head is the last entry of a ledger.
type Head struct {
	Receipt
	// AnchorSeq is how far the ledger has been pruned.
	AnchorSeq int64
}

// Heads returns every ledger's head as of one moment, the organisation's first.
func (r Reader) Heads(ctx context.Context) ([]Head, error) {
	return pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (h Head, err error) {
		err = row.Scan(&h.Fleet, &h.Seq, &h.Hash, &h.AnchorSeq)
		return h, err
	}, `
		SELECT fleet, heads.seq, heads.hash, coalesce(anchors.seq, 0)
		FROM charter.heads LEFT JOIN charter.anchors USING (fleet) ORDER BY fleet`)
}

// HashAt returns the chain hash after an entry, or nil if the ledger no longer knows it, and how
// far the ledger has been pruned.
func (r Reader) HashAt(ctx context.Context, fleet string, seq int64) (hash []byte, anchorSeq int64, _ error) {
	err := r.db.QueryRow(ctx, `
		SELECT coalesce((SELECT hash FROM charter.ledger WHERE fleet = $1 AND seq = $2),
		                (SELECT hash FROM charter.anchors WHERE fleet = $1 AND seq = $2)),
		       coalesce((SELECT seq FROM charter.anchors WHERE fleet = $1), 0)`, fleet, seq).Scan(&hash, &anchorSeq)
	return hash, anchorSeq, err
}
