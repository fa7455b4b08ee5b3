package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// ActivateSkill records that a session holds a skill. Doing so again records nothing, unless it
// adds a check: one that the session already owes is never taken away.
func (tx *Tx) ActivateSkill(ctx context.Context, actor string, s model.Session, a model.SkillActivated) error {
	_, err := tx.recordIfChanged(ctx, SessionEntry(s, model.EntrySkillActivated, actor, a), `
		INSERT INTO charter.activations AS held (fleet, session_id, skill_fleet, name, version, digest, checks)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (fleet, session_id, skill_fleet, name, version, digest) DO UPDATE
		SET checks = ARRAY(SELECT DISTINCT unnest(held.checks || excluded.checks)), notice = NULL
		WHERE NOT held.checks @> excluded.checks OR held.notice IS NOT NULL`,
		s.Fleet, s.ID, a.SkillFleet, a.Name, a.Version, a.Digest, emptyIfNil(a.Checks))
	return err
}

// NotifySkillHolders has the next action of each session that holds a withdrawn version denied:
// the sessions of one fleet or, for model.Org, of all. An ended session is told if it is reopened.
func (tx *Tx) NotifySkillHolders(ctx context.Context, fleet string, v model.SkillRecord) error {
	notice := model.SkillNotice{State: v.State, Reason: pg.Text(v.Reason), Withheld: fleet != v.Fleet}
	_, err := tx.db.Exec(ctx, `
		UPDATE charter.activations SET notice = $7 WHERE (skill_fleet, name, version, digest) = ($1, $2, $3, $4) AND $5 IN (fleet, $6)`,
		v.Fleet, v.Name, v.Version, v.Digest, fleet, model.Org, notice)
	if err != nil {
		return err
	}
	return tx.NewEpoch(ctx)
}

// TakeNotices returns what the session has yet to be told of withdrawn skills, and counts it as told.
func (tx *Tx) TakeNotices(ctx context.Context, s model.Session) ([]model.SkillNotice, error) {
	return pg.Collect(ctx, tx.db, func(row pgx.CollectableRow) (n model.SkillNotice, err error) {
		err = row.Scan(&n.Name, &n.Version, &n.State, &n.Reason)
		return n, err
	}, `
		WITH told AS (
			UPDATE charter.activations SET notice = NULL WHERE fleet = $1 AND session_id = $2 AND notice IS NOT NULL
		)
		SELECT name, version, coalesce(notice ->> 'state', 'withdrawn'), coalesce(notice ->> 'reason', '')
		FROM charter.activations WHERE fleet = $1 AND session_id = $2 AND notice IS NOT NULL ORDER BY name`,
		s.Fleet, s.ID)
}

// SkillHolders returns the ids of the sessions that hold a version and have not ended.
func (r Reader) SkillHolders(ctx context.Context, skill model.SkillKey) ([]string, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[string], `
		SELECT s.id::text FROM charter.activations AS held JOIN charter.sessions AS s ON s.id = held.session_id AND s.fleet = held.fleet
		WHERE (skill_fleet, name, version, digest) = ($1, $2, $3, $4) AND s.ended_at IS NULL
		ORDER BY s.started_at, s.id`, skill.Fleet, skill.Name, skill.Version, skill.Digest)
}
