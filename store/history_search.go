package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// ApprovalKinds are the entries that make up the history of approvals.
var ApprovalKinds = []string{
	string(model.EntrySkillChanged), string(model.EntryEscalationVoted), string(model.EntryEscalationResolved), string(model.EntryPublished),
	string(model.EntrySessionHalted), string(model.EntrySessionResumed), string(model.EntryFleetHalted), string(model.EntryFleetResumed),
}

// ApprovalFilter selects entries of the history of approvals.
type ApprovalFilter struct {
	FleetScope model.FleetScope
	// Kinds are some of ApprovalKinds.
	Kinds []string
	// Search is text, in any case, within who decided, why, or what about. Empty does not restrict.
	Search string
}

// ApprovalKey is a position in that history; the zero key is its start.
type ApprovalKey struct {
	At    time.Time
	Fleet string
	Seq   int64
}

// Approval is an entry of that history, with what it is about.
type Approval struct {
	Event
	// Agent and Task are those of its session, if it has one. The rest is its escalation's.
	Agent, Task, Summary string
	Action               *model.Action
}

// These are about the entry e.
const (
	subjectOfEntry = `
		LEFT JOIN LATERAL (SELECT agent, task FROM charter.sessions WHERE id = e.session_id AND fleet = e.fleet LIMIT 1) AS session ON true
		LEFT JOIN LATERAL (
			SELECT body::jsonb FROM charter.escalations WHERE e.kind IN ('escalation_voted', 'escalation_resolved') AND id = e.body ->> 'id' AND fleet = e.fleet LIMIT 1
		) AS raised ON true`
	// The parts are joined by a character that no search holds.
	entryMatches = `($4 = '' OR (
		SELECT concat_ws(E'\x01', e.actor, own ->> 'reason', own ->> 'refusal_message', own ->> 'id', own ->> 'digest',
			replace(coalesce(own ->> 'action', own ->> 'state', e.kind), '_', ' '),
			(own ->> 'name') || ' ' || (own ->> 'version'), (own ->> 'name') || '@' || (own ->> 'version'),
			CASE e.kind WHEN 'published' THEN 'revision ' || (own ->> 'revision') END,
			coalesce(raised.body ->> 'agent', session.agent), session.task, raised.body ->> 'summary', raised.body ->> 'rules',
			raised.body #>> '{action,tool}', raised.body #>> '{action,command}', raised.body #>> '{action,path}') COLLATE "C" ~ $4
		FROM (SELECT e.body::jsonb OFFSET 0) AS parsed (own)))`
)

// Approvals lists the history of approvals over many ledgers, newest first.
func (r Reader) Approvals(ctx context.Context, f ApprovalFilter, after ApprovalKey, limit int) (Found[Approval, ApprovalKey], error) {
	const newestFirst = ` ORDER BY occurred_at DESC, fleet DESC, seq DESC`
	size := 0
	candidates, err := pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (c candidate[Approval, ApprovalKey], err error) {
		a, action := &c.item, model.Action{}
		err = row.Scan(&a.Fleet, &a.Seq, &a.Hash, &a.OccurredAt, &a.Kind, &a.Actor, &a.SessionID, &a.Body,
			&a.Agent, &a.Task, &a.Summary, &action.Tool, &action.Command, &action.Path, &c.matches, &c.lastOne)
		if action.Tool != "" {
			a.Action = &action
		}
		size += len(a.Body) + len(a.Task) + len(a.Summary) + len(action.Command) + len(action.Path)
		c.key, c.lastOne = ApprovalKey{At: a.OccurredAt, Fleet: a.Fleet, Seq: a.Seq}, c.lastOne || size > maxEventBytes
		return c, err
	}, `
		SELECT e.fleet, e.seq, e.hash, e.occurred_at, e.kind, e.actor, coalesce(e.session_id::text, ''), e.body,
		       coalesce(raised.body ->> 'agent', session.agent, ''), coalesce(left(session.task, 1000), ''), coalesce(raised.body ->> 'summary', ''),
		       coalesce(raised.body #>> '{action,tool}', ''), coalesce(left(raised.body #>> '{action,command}', 1000), ''),
		       coalesce(raised.body #>> '{action,path}', ''), e.place < $9 OR `+entryMatches+`, e.place = $9
		FROM (
			SELECT page.* FROM (SELECT DISTINCT unnest($3::text[])) AS part (name), LATERAL (
				SELECT e.* FROM (
					SELECT *, row_number() OVER (`+newestFirst+` ROWS UNBOUNDED PRECEDING) AS place FROM charter.ledger
					WHERE kind = part.name AND kind NOT IN ('decision', 'result', 'delivery') AND ($1 OR fleet = ANY ($2))
					  AND ($7::bigint = 0 OR occurred_at <= $5 AND (occurred_at, fleet, seq) < ($5, $6, $7))
					`+newestFirst+` LIMIT CASE WHEN $4 = '' THEN $8::bigint ELSE $9::bigint END
				) AS e `+subjectOfEntry+`
				WHERE place = $9 OR `+entryMatches+newestFirst+` LIMIT $8
			) AS page`+newestFirst+` LIMIT $8
		) AS e `+subjectOfEntry+newestFirst,
		f.FleetScope.AllFleets, f.FleetScope.Fleets, f.Kinds, searchPattern(f.Search), after.At, after.Fleet, after.Seq, limit+1, searchBudget)
	return pageOf(candidates, limit), err
}

// ReplacedSkill returns the version that was approved last before this one first was. It reports false if there was none.
func (r Reader) ReplacedSkill(ctx context.Context, v model.SkillKey) (model.SkillKey, bool, error) {
	return pg.Find(ctx, r.db, pgx.RowToStructByPos[model.SkillKey], `
		WITH approval AS (
			SELECT fleet, body ->> 'name' AS name, body ->> 'version' AS version, body ->> 'digest' AS digest, seq FROM charter.ledger
			WHERE kind = 'skill_changed' AND body ->> 'name' = $2 AND fleet = $1 AND body ->> 'state' = 'approved'
		)
		SELECT fleet, name, version, digest FROM approval
		WHERE seq < (SELECT min(seq) FROM approval WHERE version = $3 AND digest = $4) ORDER BY seq DESC LIMIT 1`,
		v.Fleet, v.Name, v.Version, v.Digest)
}
