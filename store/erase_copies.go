package store

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/audit"
)

// erasedEntries begins a statement about the entries $2 of fleet $1, which have just been erased.
const erasedEntries = `WITH erased AS MATERIALIZED (SELECT seq, session_id, body FROM charter.ledger WHERE fleet = $1 AND seq = ANY ($2)) `

// copiesOfText holds, for each kind of entry, the statements that bring the other tables into line with what is left of it.
var copiesOfText = map[model.EntryKind][]string{
	model.EntrySessionStarted: {`
		UPDATE charter.sessions SET task = coalesce(body ->> 'task', task), labels = coalesce((body -> 'labels')::jsonb, '{}'),
		       workspace_root = coalesce(body ->> 'workspace_root', ''), external_id = body ->> 'external_id'
		FROM erased WHERE id = session_id AND fleet = $1`},
	// A session that began with no task has that of its first delivery with one.
	model.EntryDelivery: {`
		UPDATE charter.sessions AS s SET task = body ->> 'task' FROM erased
		WHERE id = session_id AND fleet = $1 AND task <> body ->> 'task'
		  AND (SELECT body ->> 'task' FROM charter.ledger WHERE fleet = $1 AND seq = started_seq) IS NULL
		  AND erased.seq = (
			SELECT min(seq) FROM (SELECT seq, kind, body FROM charter.ledger WHERE fleet = $1 AND session_id = s.id OFFSET 0) AS own
			WHERE kind = 'delivery' AND body ->> 'task' <> '')`},
	// The hash of an action that failed has no salt, and would confirm a guess at it.
	model.EntryDecision: {`
		UPDATE charter.sessions SET failures = (SELECT jsonb_agg(failure) FROM jsonb_array_elements(failures) AS failure WHERE (failure ->> 'seq')::bigint <> ALL ($2))
		WHERE fleet = $1 AND id IN (SELECT session_id FROM erased) AND failures IS NOT NULL`},
	model.EntrySessionHalted: {`
		UPDATE charter.sessions AS s SET halt_reason = body ->> 'reason' FROM erased
		WHERE id = session_id AND fleet = $1 AND halt_reason <> ''
		  AND erased.seq = (SELECT max(seq) FROM charter.ledger WHERE fleet = $1 AND session_id = s.id AND kind || '' = 'session_halted')`},
	model.EntryEscalationRaised: {
		`UPDATE charter.escalations SET body = erased.body FROM erased WHERE id = erased.body ->> 'id' AND fleet = $1`,
		`DELETE FROM charter.shown_actions USING erased WHERE escalation_id = erased.body ->> 'id' AND fleet = $1`,
	},
	model.EntryEscalationResolved: {
		`UPDATE charter.escalations SET reason = erased.body ->> 'reason' FROM erased WHERE id = erased.body ->> 'id' AND fleet = $1`,
	},
}

func (tx *Tx) eraseCopies(ctx context.Context, erased []audit.Remains) error {
	byKind := map[model.EntryKind][]int64{}
	for _, entry := range erased {
		byKind[entry.Kind] = append(byKind[entry.Kind], entry.Seq)
	}
	for kind, seqs := range byKind {
		for _, sql := range copiesOfText[kind] {
			if _, err := tx.db.Exec(ctx, erasedEntries+sql, tx.fleet, seqs); err != nil {
				return fmt.Errorf("erase the copies of %s entries: %w", kind, err)
			}
		}
	}
	if len(byKind[model.EntrySessionHalted]) > 0 {
		return tx.NewEpoch(ctx) // Replicas hold the reason with each descendant of the session too.
	}
	return nil
}
