package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/server/signon/signontest"
)

// requireVotes compares a version's votes, in the API and in SQL, with lines of "approver issuer signed-on shares".
func (b *blogFleet) requireVotes(v *charterv1.Skill, want ...string) {
	b.t.Helper()
	var got []string
	for _, vote := range v.GetVotes() {
		got = append(got, fmt.Sprintf("%s %s %t %t", vote.GetApprover(), vote.GetIssuedBy(), vote.GetSignedOn(), vote.GetSharesIssuer()))
	}
	assert.Equal(b.t, want, got)
	assert.Equal(b.t, want, servertest.Column[string](b.t, b.Server, `
		SELECT concat_ws(' ', approver, issued_by, signed_on::text, shares_issuer::text) FROM audit.skill_approvals WHERE skill = $1 ORDER BY occurred_at`, v.GetName()))
}

func TestVotesThatOnePersonCouldHaveCastAreMarked(t *testing.T) {
	t.Parallel()
	b, ctx := startBlogFleet(t), t.Context()
	b.republish(b.appended("charter.yaml", quorumOfTwo))
	second := b.Principal(t, "admin-2", charterv1.Role_ROLE_ADMIN)
	token, err := second.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "team-lead"})
	require.NoError(t, err)
	inConsole, err := b.lead.SignOn.CreateConsoleSession(ctx, &charterv1.CreateConsoleSessionRequest{})
	require.NoError(t, err)

	for name, c := range map[string]struct {
		other *client.Client
		want  []string
	}{
		"one-issuer":  {b.Dial(t, inConsole.GetSecret()), []string{"reviewer admin false true", "team-lead admin false true"}},
		"the-issuer":  {b.Admin, []string{"reviewer admin false true", "admin @charter false true"}},
		"two-issuers": {b.Dial(t, token.GetSecret()), []string{"reviewer admin false false", "team-lead admin-2 false false"}},
	} {
		v := b.propose(name, "1.0.0", honestSteps, skillPending)
		b.requireVotes(b.approve(b.reviewer, v, skillPending), "reviewer admin false false")
		b.requireVotes(b.approve(c.other, v, skillApproved), c.want...)
	}
	assert.Empty(t, ledgerFaults(t, b.Admin, nil))
}

func TestWithSignOnOnlySignedOnVotesCount(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	b.republish(b.appended("charter.yaml", quorumOfTwo))
	v := b.propose("notes", "1.0.0", honestSteps, skillPending)
	b.approve(b.reviewer, v, skillPending)

	s := withSignOn(t, b.Server, signontest.People+services)
	job := s.podToken(map[string]any{"repository_id": 9007199254740993, "ref": "refs/heads/main"})
	minted := s.Principal(t, "minted", charterv1.Role_ROLE_APPROVER)
	inConsole, err := minted.SignOn.CreateConsoleSession(t.Context(), &charterv1.CreateConsoleSessionRequest{})
	require.NoError(t, err)
	for _, voter := range []*client.Client{s.Admin, minted, s.Dial(t, inConsole.GetSecret()), s.Dial(t, job)} {
		requireRefusal(t, b.tryApprove(voter, v), codes.PermissionDenied, "SIGN_ON_REQUIRED")
	}
	waiting := b.get(s.Admin, "notes", "1.0.0")
	assert.Equal(t, "0 of 2", waiting.GetTally())
	assert.True(t, waiting.GetVotes()[0].GetUncounted())

	s.hire("lead-1", "leads")
	s.hire("lead-2", "leads")
	for range 2 {
		assert.Equal(t, "1 of 2", b.approve(s.Dial(t, s.login("lead-1", true)), v, skillPending).GetTally())
	}
	b.requireVotes(b.approve(s.Dial(t, s.login("lead-2", true)), v, skillApproved),
		"reviewer admin false false", "lead-1@example.com @sign-on true false", "lead-2@example.com @sign-on true false")
	assert.Equal(t, []string{"admin", "minted", "publisher"},
		servertest.Column[string](t, s.Server, `SELECT DISTINCT actor FROM audit.refused_approvals WHERE refusal = 'SIGN_ON_REQUIRED' ORDER BY 1`))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}
