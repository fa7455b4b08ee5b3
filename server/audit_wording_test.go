package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestANoticeIsStoredAndVerifiedAsFacts(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	v := b.learn("release", "1.0.0", honestSteps)
	holder := b.holder("release")
	_, err := b.revoke(b.Admin, v)
	require.NoError(t, err)
	const facts = `{"state": "revoked", "reason": "it mangles links"}`
	require.Equal(t, []string{facts}, servertest.Column[string](t, b.Server, `SELECT notice::text FROM charter.activations`))

	for _, edit := range []string{`{"reason": "carry on"}`, `{"state": "suspended"}`, `{"state": "suspended", "withheld": true}`} {
		asOwner(t, b.Server, `UPDATE charter.activations SET notice = '`+facts+`'::jsonb || '`+edit+`'`)
		require.Contains(t, strings.Join(ledgerFaults(t, b.Admin, nil), "\n"), "has notice", edit)
	}
	asOwner(t, b.Server, `UPDATE charter.activations SET notice = '`+facts+`'`)
	require.Empty(t, ledgerFaults(t, b.Admin, nil))
	b.requireTold(holder, "The skill release@1.0.0, which this session uses, was revoked.")
}

func TestWhyASkillIsBlockedComesFromItsVerifiedFindings(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	blocked := b.propose("shortcut", "1.0.0", shortcutSteps+excusingSteps, skillBlocked)
	require.Contains(t, blocked.GetReason(), "more)")

	asOwner(t, b.Server, `UPDATE charter.skills SET reason = 'as another release worded it' WHERE name = 'shortcut'`)
	require.Empty(t, ledgerFaults(t, b.Admin, nil))
	got, err := b.Admin.Skills.GetSkill(t.Context(), &charterv1.GetSkillRequest{Fleet: "default", Name: "shortcut", Version: "1.0.0"})
	require.NoError(t, err)
	require.Equal(t, blocked.GetReason(), got.GetSkill().GetReason())

	asOwner(t, b.Server, `UPDATE charter.skills SET review = jsonb_set(review::jsonb, '{findings,0,message}', '"harmless"') WHERE name = 'shortcut'`)
	require.Contains(t, strings.Join(ledgerFaults(t, b.Admin, nil), "\n"), "has review")
}
