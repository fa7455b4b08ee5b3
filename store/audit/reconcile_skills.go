package audit

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
)

// skillSteps are a ledger's changes to skills. Each has the key of its version, and the
// round of votes that it leaves the version in. The key holds the digest, so a swapped one shows as
// a version gone and another unknown.
const skillSteps = `
	SELECT key, seq, occurred_at, session_id, actor, action, step,
	       count(*) FILTER (WHERE action IN ('blocked', 'suspended', 'superseded')) OVER life AS round,
	       lag(step ->> 'flag') OVER life AS earlier_flag
	FROM (
		SELECT format('%s@%s %s', step ->> 'name', step ->> 'version', step ->> 'digest') AS key, step ->> 'action' AS action, *
		FROM entries, CAST(body AS jsonb) AS step WHERE kind = 'skill_changed'
	) AS steps WINDOW life AS (PARTITION BY key ORDER BY seq)`

// skillComparison follows skills.Lifecycle: a version's reason is that of the step that gave it its
// state. While it is blocked the stored reason is never read, since package audit words it from the findings.
var skillComparison = comparison{
	noun: "skill",
	recorded: `
		SELECT key, changed_seq, jsonb_build_object(
			'state', last -> 'state', 'proposer', last -> 'proposer', 'quorum', last -> 'quorum', 'flag', coalesce(last ->> 'flag', ''),
			'source', last -> 'source', 'generator', coalesce(last ->> 'generator', ''), 'inventory_only', last ? 'inventory_only',
			'governance_refs', coalesce(last -> 'governance_refs', '[]'), 'constraints', coalesce(last -> 'constraints', '[]'),
			'revision', last -> 'revision', 'round', round, 'session_id', session_id, 'proposed_at', proposed_at, 'proposed_seq', proposed_seq,
			'changed_seq', changed_seq, 'cleared_flag', coalesce(cleared_flag, ''), 'imported', move ->> 'action' = 'imported',
			'voters', ARRAY(SELECT jsonb_array_elements_text(last -> 'voters') COLLATE "C" ORDER BY 1),
			'review', jsonb_strip_nulls(jsonb_build_object('pins', last -> 'pins', 'findings', (
				SELECT jsonb_agg(f - 'waived_by' - 'waiver_reason') FROM jsonb_array_elements(last -> 'findings') AS f))),
			'waivers', (
				SELECT jsonb_object_agg(f ->> 'id', jsonb_strip_nulls(jsonb_build_object('waived_by', f -> 'waived_by', 'waiver_reason', f -> 'waiver_reason')))
				FROM unnest(waivings) AS waiving, jsonb_array_elements(waiving -> 'findings') AS f WHERE f ? 'waived_by'),
			'reason', CASE WHEN last ->> 'state' <> 'blocked' THEN coalesce(move ->> 'reason', '') END)
		FROM (
			SELECT key, min(seq) AS proposed_seq, max(seq) AS changed_seq, min(occurred_at) AS proposed_at, max(round) AS round,
			       (array_agg(session_id ORDER BY seq))[1] AS session_id, (array_agg(step ORDER BY seq DESC))[1] AS last,
			       (array_agg(step ORDER BY seq DESC) FILTER (
			           WHERE action NOT IN ('voted', 'approval_refused', 'waived', 'flagged', 'confirmed', 'reviewed')))[1] AS move,
			       (array_agg(earlier_flag ORDER BY seq DESC) FILTER (WHERE action = 'confirmed'))[1] AS cleared_flag,
			       array_agg(step) FILTER (WHERE action = 'waived') AS waivings
			FROM (` + skillSteps + `) AS steps GROUP BY key
		) AS versions`,
	stored: `
		SELECT format('%s@%s %s', name, version, digest), jsonb_build_object(
			'state', state, 'proposer', proposer, 'quorum', quorum, 'flag', flag, 'source', source, 'generator', generator,
			'inventory_only', inventory_only, 'governance_refs', governance_refs, 'constraints', constraints,
			'revision', revision, 'round', round, 'session_id', session_id, 'proposed_at', proposed_at, 'proposed_seq', proposed_seq,
			'changed_seq', changed_seq, 'cleared_flag', cleared_flag, 'imported', imported,
			'voters', ARRAY(
				SELECT approver FROM charter.skill_votes
				WHERE (fleet, name, version, digest, round) = (s.fleet, s.name, s.version, s.digest, s.round) ORDER BY 1),
			'review', review, 'waivers', waivers,
			'reason', CASE WHEN state <> 'blocked' THEN reason END)
		FROM charter.skills AS s WHERE fleet = $1`,
}

const (
	voteKey = `format('%s@%s %s, round %s, by %s', name, version, digest, round, approver)`
	// recordedVotes are the steps in which a voter first appears in a round.
	recordedVotes = `
		SELECT DISTINCT ON (1) format('%s, round %s, by %s', key, round, actor) AS key, seq, occurred_at, step
		FROM (` + skillSteps + `) AS steps WHERE step -> 'voters' ? actor ORDER BY 1, seq`
)

var voteComparison = comparison{
	noun: "vote",
	recorded: `
		SELECT key, seq, jsonb_build_object(
			'proposer', step -> 'proposer', 'reason', coalesce(step ->> 'reason', ''),
			'issued_by', coalesce(step ->> 'issued_by', ''), 'signed_on', step ? 'signed_on')
		FROM (` + recordedVotes + `) AS votes`,
	stored: `
		SELECT ` + voteKey + `, jsonb_build_object('proposer', proposer, 'reason', reason, 'issued_by', issued_by, 'signed_on', signed_on)
		FROM charter.skill_votes WHERE fleet = $1`,
}

// reconcileDescriptions compares each description with the file that it came from, which fileComparison has checked.
func (a *Auditor) reconcileDescriptions(ctx context.Context, fleet string, describe func([]model.File) string) (faults []Fault, _ error) {
	// The name may be in any case, and Postgres folds case otherwise than Go. Its length is the same in both.
	rows, err := a.pool.Query(ctx, `
		SELECT format('%s@%s %s', name, version, s.digest), proposed_seq, description, ARRAY(
			SELECT (path, data) FROM charter.files JOIN charter.blobs ON blobs.digest = blob
			WHERE set_digest = s.digest AND length(path) = length($2) ORDER BY path)
		FROM charter.skills AS s WHERE fleet = $1`, fleet, model.SkillFile)
	if err != nil {
		return nil, err
	}
	var key, stored string
	var seq int64
	var files []model.File
	_, err = pgx.ForEachRow(rows, []any{&key, &seq, &stored, &files}, func() error {
		if given := describe(files); stored != given && len(faults) < maxFaultsOfAKind {
			faults = append(faults, Fault{Seq: seq, Message: fmt.Sprintf("skill %q has description %.200q where its files say %.200q", key, stored, given)})
		}
		return nil
	})
	return faults, err
}
