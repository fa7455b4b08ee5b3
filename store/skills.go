package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	currentVotes = `
		FROM charter.skill_votes AS vote
		WHERE (vote.fleet, vote.name, vote.version, vote.digest, vote.round) = (s.fleet, s.name, s.version, s.digest, s.round)`
	selectSkills = `
		SELECT fleet, name, version, digest, description, source, generator, governance_refs, constraints, proposer,
		       coalesce(session_id::text, ''), proposed_at, state, reason, flag, cleared_flag, imported, revision, review,
		       quorum, waivers, round, changed_seq, (SELECT json_agg(vote ORDER BY voted_at) ` + currentVotes + `)
		FROM charter.skills AS s`
)

func scanSkill(row pgx.CollectableRow) (v model.SkillRecord, err error) {
	err = row.Scan(&v.Fleet, &v.Name, &v.Version, &v.Digest, &v.Description, &v.Source, &v.Generator, &v.GovernanceRefs, &v.Constraints,
		&v.Proposer, &v.SessionID, &v.ProposedAt, &v.State, &v.Reason, &v.Flag, &v.ClearedFlag, &v.Imported, &v.Revision, &v.SkillReview,
		&v.Quorum, &v.Waivers, &v.Round, &v.ChangedSeq, &v.Votes)
	if v.State == model.SkillBlocked {
		// Verification covers the findings, and could not cover a sentence without composing it again.
		v.Reason = skills.WhyHeld(v)
	}
	return v, err
}

// SkillVersions returns a fleet's own versions of one skill or, if name is empty, of all, in the
// order that they were proposed.
func (r Reader) SkillVersions(ctx context.Context, fleet, name string) ([]model.SkillRecord, error) {
	if name == "" {
		return pg.Collect(ctx, r.db, scanSkill, selectSkills+` WHERE fleet = $1 ORDER BY proposed_seq`, fleet)
	}
	return pg.Collect(ctx, r.db, scanSkill, selectSkills+` WHERE fleet = $1 AND name = $2 ORDER BY proposed_seq`, fleet, name)
}

// SkillFilter selects versions among those of the fleets within scope and of the organisation.
type SkillFilter struct {
	FleetScope model.FleetScope
	// Name and States do not restrict when they are empty.
	Name   string
	States []model.SkillState
	// ForMember, if set, leaves out what other principals proposed and no approver has accepted.
	ForMember string
}

// Skills lists versions in the order of their keys. A limit of 0 lists them all.
func (r Reader) Skills(ctx context.Context, f SkillFilter, after model.SkillKey, limit int) ([]model.SkillRecord, error) {
	return pg.Collect(ctx, r.db, scanSkill, selectSkills+`
		WHERE ($1 OR fleet = ANY ($2) OR fleet = $3) AND $4 IN ('', name) AND (coalesce(cardinality($5::text[]), 0) = 0 OR state = ANY ($5))
		  AND (fleet, name, version, digest) > ($6, $7, $8, $9)
		  AND ($11 IN ('', proposer) OR proposer = $12 OR state NOT IN ('pending', 'blocked', 'rejected', 'withdrawn'))
		ORDER BY fleet, name, version, digest LIMIT nullif($10, 0)`,
		f.FleetScope.AllFleets, f.FleetScope.Fleets, model.Org, f.Name, f.States, after.Fleet, after.Name, after.Version, after.Digest, limit,
		f.ForMember, model.Importer)
}

// SkillQueueKey is a position in the queue; the zero key is its start.
type SkillQueueKey struct {
	ProposedAt time.Time
	model.SkillKey
}

// SkillQueue lists the versions that await a person, oldest first. A superseded one does when its
// rollback is short of the quorum.
func (r Reader) SkillQueue(ctx context.Context, scope model.FleetScope, withBlocked bool, after SkillQueueKey, limit int) ([]model.SkillRecord, error) {
	return pg.Collect(ctx, r.db, scanSkill, selectSkills+`
		WHERE ($1 OR fleet = ANY ($2)) AND (proposed_at, fleet, name, version, digest) > ($4, $5, $6, $7, $8)
		  AND (state IN ('pending', 'suspended') OR state = 'blocked' AND $3 OR flag <> ''
		       OR state = 'superseded' AND EXISTS (SELECT `+currentVotes+`))
		ORDER BY proposed_at, fleet, name, version, digest LIMIT $9`,
		scope.AllFleets, scope.Fleets, withBlocked, after.ProposedAt, after.Fleet, after.Name, after.Version, after.Digest, limit)
}

// SkillStamp identifies a version and its last change, so that a cache can tell when it is stale.
type SkillStamp struct {
	Digest     string
	ChangedSeq int64
}

// ApprovedSkillStamps tells whether the approved versions of a fleet and of the
// organisation have changed. Its order is that of Skills.
func (r Reader) ApprovedSkillStamps(ctx context.Context, fleet string) ([]SkillStamp, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[SkillStamp], `
		SELECT digest, changed_seq FROM charter.skills WHERE fleet IN ($1, $2) AND state = 'approved' ORDER BY fleet, name`, fleet, model.Org)
}

// LatestSkillChanges returns a value that differs after any change to a version of the fleet or of
// the organisation. Its cost does not depend on how many there are.
func (r Reader) LatestSkillChanges(ctx context.Context, fleet string) (hashes string, err error) {
	err = r.db.QueryRow(ctx, latestSkillChangesSQL, fleet, model.Org).Scan(&hashes)
	return hashes, err
}

const latestSkillChangesSQL = `
	SELECT concat(
		(SELECT hash FROM charter.ledger WHERE fleet = $1 AND seq = (SELECT max(changed_seq) FROM charter.skills WHERE fleet = $1)),
		(SELECT hash FROM charter.ledger WHERE fleet = $2 AND seq = (SELECT max(changed_seq) FROM charter.skills WHERE fleet = $2)))`

// ChangedSkill is where a version stands, with the entry that last changed it.
type ChangedSkill struct {
	model.SkillKey
	Description string
	State       model.SkillState
	ChangedSeq  int64
	Hash        []byte
}

// SkillsChangedAfter returns a fleet's own versions that have changed since an entry, in the order of their last changes.
func (r Reader) SkillsChangedAfter(ctx context.Context, fleet string, seq int64) ([]ChangedSkill, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[ChangedSkill], `
		SELECT fleet, name, version, digest, description, state, changed_seq, (SELECT hash FROM charter.ledger WHERE fleet = $1 AND seq = changed_seq)
		FROM charter.skills WHERE fleet = $1 AND changed_seq > $2 ORDER BY changed_seq`, fleet, seq)
}

// HasSkillRefusal reports whether the ledger holds that refusal of the actor's approval of a version.
func (r Reader) HasSkillRefusal(ctx context.Context, v model.SkillKey, actor, refusal string) (found bool, err error) {
	err = r.db.QueryRow(ctx, `
		SELECT EXISTS (
			SELECT FROM charter.ledger AS entry JOIN charter.skills AS s USING (fleet)
			WHERE (fleet, name, version, digest) = ($1, $2, $3, $4)
			  AND kind = 'skill_changed' AND seq BETWEEN proposed_seq AND changed_seq AND actor = $5
			  AND (body ->> 'name', body ->> 'version', body ->> 'digest', body ->> 'refusal') = (name, version, digest, $6))`,
		v.Fleet, v.Name, v.Version, v.Digest, actor, refusal).Scan(&found)
	return found, err
}

// RecordSkillStep changes a version of a locked fleet, and appends the entry that explains it.
func (tx *Tx) RecordSkillStep(ctx context.Context, step model.SkillStep) error {
	v := step.After
	entry := Entry{Fleet: v.Fleet, Kind: model.EntrySkillChanged, Actor: step.Actor, Body: step.Body()}
	if step.First {
		entry.SessionID = v.SessionID
	}
	receipt, err := tx.Append(ctx, entry)
	if err != nil {
		return err
	}
	if step.Vote {
		_, err := tx.db.Exec(ctx, `
			INSERT INTO charter.skill_votes (fleet, name, version, digest, proposer, round, approver, reason, issued_by, signed_on)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			v.Fleet, v.Name, v.Version, v.Digest, v.Proposer, v.Round, step.Actor, step.Reason, step.Origin.IssuedBy, step.Origin.SignedOn)
		if err != nil {
			return err
		}
	}
	return tx.saveSkill(ctx, v, receipt.Seq, step.First)
}

func (tx *Tx) saveSkill(ctx context.Context, v model.SkillRecord, seq int64, first bool) error {
	const (
		mutable = `state, reason, flag, cleared_flag, imported, revision, review, quorum, waivers, round, changed_seq`
		values  = `$5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15`
	)
	review, err := ledger.EncodeJSON(v.SkillReview)
	if err != nil {
		return err
	}
	waivers, err := ledger.EncodeJSON(v.Waivers)
	if err != nil {
		return err
	}
	args := []any{
		v.Fleet, v.Name, v.Version, v.Digest,
		v.State, pg.Text(v.Reason), pg.Text(v.Flag), pg.Text(v.ClearedFlag), v.Imported, v.Revision, review, v.Quorum, waivers, v.Round, seq,
	}
	if !first {
		_, err = tx.db.Exec(ctx, `UPDATE charter.skills SET (`+mutable+`) = (`+values+`) WHERE (fleet, name, version, digest) = ($1, $2, $3, $4)`, args...)
		return err
	}
	_, err = tx.db.Exec(ctx, `
		INSERT INTO charter.skills (fleet, name, version, digest, `+mutable+`, inventory_only, description, source, generator,
		                            governance_refs, constraints, proposer, session_id, proposed_seq, proposed_at)
		VALUES ($1, $2, $3, $4, `+values+`, $16, $17, $18, $19, $20, $21, $22, $23, $15, (SELECT occurred_at FROM charter.heads WHERE fleet = $1))`,
		append(args, v.InventoryOnly(), v.Description, v.Source, v.Generator,
			emptyIfNil(v.GovernanceRefs), emptyIfNil(v.Constraints), v.Proposer, pg.UUID(v.SessionID))...)
	return err
}
