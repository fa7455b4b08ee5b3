package store

import (
	"context"
	"time"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// These lists take a page of keys from each fleet's part of an index, and merge those. One scan in
// order of time would have to pass all that a filter leaves out. Only a query that compares
// the time with '-infinity' can use those indexes.

// TimeKey is a position in a list ordered by time and id; the zero key is its start.
type TimeKey struct {
	At time.Time
	ID string
}

// EscalationFilter selects escalations; an empty field does not restrict.
type EscalationFilter struct {
	FleetScope      model.FleetScope
	Kinds           []model.EscalationKind
	SessionID       string
	StartedBy       string
	IncludeResolved bool
}

// Escalations lists escalations, oldest first.
func (r Reader) Escalations(ctx context.Context, f EscalationFilter, after TimeKey, limit int) ([]model.Escalation, error) {
	if f.SessionID != "" {
		return pg.Collect(ctx, r.db, scanEscalation, selectEscalations+`
			WHERE id = ANY (ARRAY(SELECT body ->> 'id' FROM charter.ledger WHERE session_id = $8 AND kind || '' = 'escalation_raised')) AND session_id = $8
			  AND ($1 OR fleet = ANY ($2)) AND ($3::text[] IS NULL OR kind = ANY ($3)) AND ($4 OR state = 'open') AND (raised_at, id) > ($5, $6)
			  AND $9 IN ('', started_by)
			ORDER BY raised_at, id LIMIT $7`,
			f.FleetScope.AllFleets, f.FleetScope.Fleets, f.Kinds, f.IncludeResolved, after.At, after.ID, limit, pg.UUID(f.SessionID), f.StartedBy)
	}
	return pg.Collect(ctx, r.db, scanEscalation, `
		WITH RECURSIVE part AS (
			-- Each fleet's kinds, by stepping through the index.
			SELECT name AS fleet, '' AS kind FROM charter.fleets WHERE $1 OR name = ANY ($2)
			UNION ALL SELECT fleet, (
				SELECT kind FROM charter.escalations WHERE fleet = part.fleet AND kind > part.kind AND raised_at > '-infinity' ORDER BY kind LIMIT 1
			) FROM part WHERE kind IS NOT NULL
		)
		SELECT listed.* FROM (
			SELECT page.* FROM part, (VALUES (true), (false)) AS wanted (is_open), LATERAL (
				SELECT id, fleet, raised_at FROM charter.escalations
				WHERE fleet = part.fleet AND kind = part.kind AND (state = 'open') = wanted.is_open
				  AND raised_at > '-infinity' AND (raised_at, id) > ($5, $6)
				  AND ($8 = '' OR $8 = (SELECT started_by FROM charter.sessions WHERE id = escalations.session_id AND fleet = part.fleet))
				ORDER BY raised_at, id LIMIT $7
			) AS page
			WHERE ($3::text[] IS NULL OR part.kind = ANY ($3)) AND ($4 OR wanted.is_open) ORDER BY raised_at, id LIMIT $7
		) AS key, LATERAL (`+selectEscalations+` WHERE id = key.id AND fleet = key.fleet LIMIT 1) AS listed
		ORDER BY key.raised_at, key.id`,
		f.FleetScope.AllFleets, f.FleetScope.Fleets, f.Kinds, f.IncludeResolved, after.At, after.ID, limit, f.StartedBy)
}
