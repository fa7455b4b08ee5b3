package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
)

// ActivateSkill records that a session holds a skill. Doing so again records nothing, unless it
// adds a check: one that the session already owes is never taken away.
func (tx *Tx) ActivateSkill(ctx context.Context, actor string, s model.Session, a model.SkillActivated) error {
	tag, err := tx.db.Exec(ctx, `
		INSERT INTO charter.activations AS held (fleet, session_id, skill_fleet, name, version, digest, checks)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (fleet, session_id, skill_fleet, name, version, digest) DO UPDATE
		SET checks = ARRAY(SELECT DISTINCT unnest(held.checks || excluded.checks)), notice = NULL
		WHERE NOT held.checks @> excluded.checks OR held.notice IS NOT NULL`,
		s.Fleet, s.ID, a.SkillFleet, a.Name, a.Version, a.Digest, emptyIfNil(a.Checks))
	if err != nil || tag.RowsAffected() == 0 {
		return err
	}
	_, err = tx.Append(ctx, SessionEntry(s, model.EntrySkillActivated, actor, a))
	return err
}

// NotifySkillHolders has the next action of each session that holds a version denied with the
// notice: those of one fleet or, for model.Org, of all. An ended session is told if it is reopened.
func (tx *Tx) NotifySkillHolders(ctx context.Context, fleet string, skill model.SkillKey, notice string) error {
	_, err := tx.db.Exec(ctx, `
		UPDATE charter.activations SET notice = $7 WHERE (skill_fleet, name, version, digest) = ($1, $2, $3, $4) AND $5 IN (fleet, $6)`,
		skill.Fleet, skill.Name, skill.Version, skill.Digest, fleet, model.Org, storable(notice))
	if err != nil {
		return err
	}
	return tx.NewEpoch(ctx)
}

// SkillHolders returns the ids of the sessions that hold a version and have not ended.
func (r Reader) SkillHolders(ctx context.Context, skill model.SkillKey) ([]string, error) {
	return collect(ctx, r.db, pgx.RowTo[string], `
		SELECT s.id::text FROM charter.activations AS held JOIN charter.sessions AS s ON s.id = held.session_id AND s.fleet = held.fleet
		WHERE (skill_fleet, name, version, digest) = ($1, $2, $3, $4) AND s.ended_at IS NULL
		ORDER BY s.started_at, s.id`, skill.Fleet, skill.Name, skill.Version, skill.Digest)
}
