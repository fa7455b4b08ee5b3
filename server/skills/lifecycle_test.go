package skills_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

func TestApprovalNeverDisplacesANewerVersion(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		// first is proposed before second.
		first, second string
		secondIsNewer bool
	}{
		{"1.9.0", "1.10.0", true},
		{"1.10.0", "1.9.0", false},
		{"v2", "1.5", false},
		{"1.0.1", "1", false},
		{"1.0.0", "1", true},
		{"2.0.0", "2.0.0-rc1", false},
		{"2.0.0-rc1", "2.0.0", true},
		{"1.0.0", "2.0.0-rc1", true},
		{"0.0.0-ffff", "0.0.0-aaaa", true},
		{"3.0.0", "0.0.0-aaaa", true},
		{"winter", "spring", true},
	} {
		for approvedFirst, displaced := range []bool{c.secondIsNewer, !c.secondIsNewer} {
			l := &skills.Lifecycle{Quorum: 1, Actor: "reviewer", Review: func(model.SkillRecord, *model.SkillRecord) (model.SkillReview, error) {
				return model.SkillReview{}, nil
			}}
			for _, version := range []string{c.first, c.second} {
				_, err := l.Propose(model.SkillRecord{SkillKey: model.SkillKey{Version: version, Digest: model.Digest([]byte(version))}, Proposer: "generator"})
				require.NoError(t, err)
			}
			approved, next := l.Versions[approvedFirst], l.Versions[1-approvedFirst]
			require.NoError(t, l.Approve(approved, approved.Digest, ""))
			err := l.Approve(next, next.Digest, "")
			require.Equal(t, displaced, err == nil, "%s after %s", next, approved)
			require.Equal(t, displaced, l.Approved() == next)
		}
	}
}
