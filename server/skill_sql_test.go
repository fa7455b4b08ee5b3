package server_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestTheDatabaseGuardsSkillsAgainstItsOwner(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.propose("waiting", "1", honestSteps, skillPending)
	_, err := b.revoke(b.reviewer, b.learn("revoked", "1", honestSteps))
	require.NoError(t, err)
	b.learn("suspended", "1", uploadSteps)
	b.republish(banOnRsync())

	const vote = `INSERT INTO charter.skill_votes SELECT fleet, name, version, digest, %s, round, proposer, '' FROM charter.skills WHERE name = 'waiting'`
	conn := b.SQL(t)
	for sql, want := range map[string]string{
		fmt.Sprintf(vote, "proposer"):                                                          "no_self_approval",
		fmt.Sprintf(vote, "'reviewer'"):                                                        "foreign key",
		`UPDATE charter.skills SET state = 'approved' WHERE name = 'waiting'`:                  "needs a vote",
		`UPDATE charter.skills SET state = 'approved', imported = true WHERE name = 'waiting'`: "check constraint",
		`UPDATE charter.skills SET state = 'approved' WHERE name = 'suspended'`:                "needs a vote",
		`UPDATE charter.skills SET state = 'approved', round = 0 WHERE name = 'suspended'`:     "no longer count",
		`UPDATE charter.skills SET state = 'approved' WHERE name = 'revoked'`:                  "for good",
		`UPDATE charter.skills SET digest = 'sha256:00'`:                                       "never changes",
		`UPDATE charter.skills SET proposer = 'admin'`:                                         "never changes",
		`UPDATE charter.skill_votes SET approver = 'admin'`:                                    "append-only",
		`DELETE FROM charter.skills`:                                                           "append-only",
		`DELETE FROM charter.skill_votes`:                                                      "append-only",
		`TRUNCATE charter.skills CASCADE`:                                                      "append-only",
	} {
		_, err := conn.Exec(t.Context(), sql)
		require.ErrorContains(t, err, want, sql)
	}
}

func TestAlteredFilesCostTheFleetOneSkill(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.learn("upload", "1", uploadSteps)
	altered := b.learn("release", "1", honestSteps)
	_, err := b.SQL(t).Exec(t.Context(), `
		ALTER TABLE charter.blobs DISABLE TRIGGER append_only;
		UPDATE charter.blobs SET data = 'blog publish' WHERE position('name: release' IN data) > 0`)
	require.NoError(t, err)
	_, err = b.activate(b.Session(t), "release")
	requireRefusal(t, err, codes.DataLoss, "FILES_ALTERED")

	routed, err := b.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{Task: "Release a finished blog post to the readers"})
	require.NoError(t, err)
	var offered []string
	for _, skill := range routed.GetSkills() {
		offered = append(offered, skill.GetName())
	}
	require.Contains(t, offered, "upload")
	require.NotContains(t, offered, "release")
	b.propose("notes", "1", "Take notes.", skillPending)
	require.Equal(t, []string{"release@1 suspended"}, b.republish(map[string]string{"rules/tone.md": "Write plainly."}))
	requireRefusal(t, b.tryApprove(b.reviewer, altered), codes.FailedPrecondition, "SKILL_BLOCKED")
}

func TestAnApprovalThatTheRoleForbidsIsRecordedOnce(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.Fleet(t, "other")
	v := b.propose("release", "1", honestSteps, skillPending)
	stranger := b.Principal(t, "stranger", charterv1.Role_ROLE_ORCHESTRATOR, "other")
	auditor := b.Principal(t, "auditor", charterv1.Role_ROLE_AUDITOR, "default")
	for range 2 {
		requireRefusal(t, b.tryApprove(b.Orchestrator, v), codes.PermissionDenied, "ROLE_FORBIDDEN")
		requireRefusal(t, b.tryApprove(b.Orchestrator, &charterv1.Skill{Name: "absent"}), codes.PermissionDenied, "ROLE_FORBIDDEN")
		requireRefusal(t, b.tryApprove(stranger, v), codes.PermissionDenied, "ROLE_FORBIDDEN")
		_, err := auditor.Skills.DecideSkills(t.Context(), &charterv1.DecideSkillsRequest{Approve: []*charterv1.ApproveSkillRequest{approvalOf(v)}})
		requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")
	}
	require.Equal(t, []string{"orchestrator ROLE_FORBIDDEN", "auditor ROLE_FORBIDDEN"},
		servertest.Column[string](t, b.Server, `SELECT role || ' ' || refusal FROM audit.refused_approvals ORDER BY occurred_at`))
	b.approve(b.reviewer, v, skillApproved)
}

func TestTheSkillViewsTellAVersionsStory(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.learn("blog-publish", "2.1.1", honestSteps)
	then := servertest.Column[time.Time](t, b.Server, `SELECT now()`)[0]
	v := b.submit(b.lead, skillProposal("blog-publish", "2.2.0", excusingSteps), skillBlocked)
	require.Error(t, b.tryApprove(b.lead, v))
	_, err := b.waive(b.reviewer, v)
	require.NoError(t, err)
	b.approve(b.Admin, v, skillApproved)
	holder := b.holder("blog-publish")

	conn := b.SQL(t)
	for query, answer := range map[string]string{
		`SELECT version, action, actor, reason FROM audit.approval_history WHERE skill = 'blog-publish' ORDER BY fleet, seq`: `^\[\[2.1.0 proposed admin .* \[2.2.0 approved admin read it\]\]$`,
		`SELECT approver, role, reason, findings FROM audit.skill_approvals WHERE version = '2.2.0'`:                         `^\[\[admin admin read it \{"override_wording: .* \(waived by reviewer: it quotes an example\)"\}\]\]$`,
		`SELECT fleet, skill, version FROM audit.live_skills WHERE live @> now()`:                                            `^\[\[default blog-publish 2.2.0\]\]$`,
		`SELECT session_id, version FROM audit.skill_activations`:                                                            `^\[\[` + holder.ID + ` 2.2.0\]\]$`,
		`SELECT skill, version, outcome FROM audit.skill_waits ORDER BY waited DESC`:                                         `^\[\[blog-publish 2.1.0 \].* \[blog-publish 2.1.1 approved\]`,
		`SELECT actor, skill, version, refusal FROM audit.refused_approvals`:                                                 `^\[\[team-lead blog-publish 2.2.0 SELF_APPROVAL\]\]$`,
	} {
		rows, err := conn.Query(t.Context(), query, pgx.QueryExecModeSimpleProtocol)
		require.NoError(t, err)
		values, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) { return fmt.Sprintf("%s", row.RawValues()), nil })
		require.NoError(t, err)
		require.Regexp(t, answer, fmt.Sprint(values), query)
	}
	require.Equal(t, []string{"2.1.1"}, servertest.Column[string](t, b.Server, `SELECT version FROM audit.live_skills WHERE live @> $1::timestamptz`, then))
}
