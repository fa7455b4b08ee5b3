package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// SessionFilter selects sessions; an empty field does not restrict.
type SessionFilter struct {
	FleetScope        model.FleetScope
	Agent, ExternalID string
	// StartedBy is a principal's name, in any case.
	StartedBy string
	// Search is text within the task, the agent or the external id, in any case.
	Search string
	// Verdict is the latest verdict, except that Rejected finds any session with a rejected report.
	Verdict model.Outcome
	// Since is the earliest start, and Before the first that is too late.
	Since, Before *time.Time
}

// ListedSession is a session with what the gate has said of it.
type ListedSession struct {
	SessionState
	// Verdict is the latest, leaving aside turns that owed nothing. It is empty if there is none.
	Verdict         model.Outcome
	RejectedReports int
}

// These are about the session s.
const (
	verdictsOfSession = ` FROM charter.ledger WHERE session_id = s.id AND fleet = s.fleet AND kind || '' = 'verdict'`
	rejectedReports   = verdictsOfSession + ` AND body ->> 'outcome' = 'rejected'`
	latestVerdict     = `coalesce((SELECT body ->> 'outcome'` + verdictsOfSession + `
		AND (body ->> 'nothing_owed' IS NULL OR body ->> 'outcome' <> 'accepted') ORDER BY seq DESC LIMIT 1), '')`
	// CASE fixes the order, so that the ledger is read only for sessions whose text matches.
	sessionMatches = `CASE
		WHEN $11 <> '' AND NOT (s.task ~ $11 OR s.agent ~ $11 OR coalesce(s.external_id, '') ~ $11) THEN false
		WHEN $12 = '' THEN true
		WHEN $12 = 'rejected' THEN (SELECT true` + rejectedReports + ` LIMIT 1) IS NOT NULL
		ELSE ` + latestVerdict + ` = $12 END`
)

// Sessions lists sessions, newest first. Like the other lists, it merges a page from each fleet's part of an index.
func (r Reader) Sessions(ctx context.Context, f SessionFilter, after TimeKey, limit int) (Found[ListedSession, TimeKey], error) {
	budget := searchBudget
	if f.Search != "" || f.Verdict != "" {
		var err error
		if budget, err = r.budgetOfEachFleet(ctx, f.FleetScope); err != nil {
			return Found[ListedSession, TimeKey]{}, err
		}
	}
	candidates, err := pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (c candidate[ListedSession, TimeKey], err error) {
		c.item.SessionState, err = scanSessionAnd(row, &c.item.Verdict, &c.item.RejectedReports, &c.matches, &c.lastOne)
		c.key = TimeKey{At: c.item.Session.StartedAt, ID: c.item.Session.ID}
		return c, err
	}, `
		SELECT listed.*, key.last_one FROM (
			SELECT page.* FROM charter.fleets AS part, LATERAL (
				SELECT id, started_at, place = $13 AS last_one FROM (
					SELECT id, fleet, started_at, task, agent, external_id, row_number() OVER (ORDER BY started_at DESC, id DESC ROWS UNBOUNDED PRECEDING) AS place
					FROM charter.sessions
					WHERE fleet = part.name AND ($3 = '' OR agent = $3) AND ($4 = '' OR external_id = $4)
					  AND ($8 = '' OR started_by = (SELECT name FROM charter.principals WHERE lower(name) = lower($8 COLLATE "C")))
					  AND ($9::timestamptz IS NULL OR started_at >= $9) AND ($10::timestamptz IS NULL OR started_at < $10)
					  AND started_at > '-infinity' AND ($6::uuid IS NULL OR (started_at, id) < ($5, $6))
					ORDER BY started_at DESC, id DESC LIMIT CASE WHEN $11 = '' AND $12 = '' THEN $7::bigint ELSE $13::bigint END
				) AS s
				WHERE place = $13 OR `+sessionMatches+` ORDER BY started_at DESC, id DESC LIMIT $7
			) AS page
			WHERE $1 OR part.name = ANY ($2) ORDER BY started_at DESC, id DESC LIMIT $7
		) AS key, LATERAL (
			SELECT `+sessionColumns+`, `+latestVerdict+`, (SELECT count(*)`+rejectedReports+`), NOT key.last_one OR `+sessionMatches+`
			FROM `+sessionTables+` WHERE s.id = key.id LIMIT 1
		) AS listed
		ORDER BY key.started_at DESC, key.id DESC`,
		f.FleetScope.AllFleets, f.FleetScope.Fleets, f.Agent, f.ExternalID, after.At, pg.UUID(after.ID), limit+1,
		f.StartedBy, f.Since, f.Before, searchPattern(f.Search), string(f.Verdict), budget)
	return pageOf(candidates, limit), err
}

// budgetOfEachFleet shares three budgets among the fleets that have many sessions, so that more fleets do not make a call longer.
func (r Reader) budgetOfEachFleet(ctx context.Context, scope model.FleetScope) (int, error) {
	const least = 200
	var busy int
	err := r.db.QueryRow(ctx, `
		SELECT count(*) FROM charter.fleets AS part WHERE ($1 OR name = ANY ($2)) AND (
			SELECT true FROM charter.sessions WHERE fleet = part.name AND started_at > '-infinity' ORDER BY started_at OFFSET $3 LIMIT 1)`,
		scope.AllFleets, scope.Fleets, least).Scan(&busy)
	return max(3*searchBudget/max(busy, 3), least), err
}
