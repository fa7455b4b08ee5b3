package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func TestTheQueuesCommandApprovesOnlyRoutineVersions(t *testing.T) {
	t.Parallel()
	const pending = charterv1.SkillState_SKILL_STATE_PENDING
	var printed strings.Builder
	printQueue(&printer{stdout: &printed}, []*charterv1.Skill{
		{Fleet: "a", Name: "twice", Version: "1", State: pending},
		{Fleet: "a", Name: "twice", Version: "2", State: pending},
		{Fleet: "b", Name: "twice", Version: "1", State: pending},
		{Fleet: "a", Name: "flagged", Version: "1", State: charterv1.SkillState_SKILL_STATE_APPROVED, FlagReason: "Its sessions fail"},
		{Fleet: "a", Name: "suspended", Version: "1", State: charterv1.SkillState_SKILL_STATE_SUSPENDED},
	})
	each, all, _ := strings.Cut(printed.String(), "charter skill approve \\\n")
	assert.Equal(t, []string{"b/twice@1"}, strings.Fields(all))
	for _, alone := range []string{"a/twice@1", "a/twice@2", "a/flagged@1", "a/suspended@1"} {
		assert.Contains(t, each, ": charter skill approve "+alone+"\n")
	}
}

func TestASummarySaysWhatIsNew(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"runs: curl, git log", "writes: nothing that it spells out", "contacts: a.test", "new since 1.0.0: runs curl (SKILL.md:7)"},
		summaryLines(&charterv1.SkillSummary{
			BaseVersion: "1.0.0", Contacts: []*charterv1.SkillEffect{{Text: "a.test"}},
			Runs: []*charterv1.SkillEffect{{Text: "curl", File: "SKILL.md", Line: 7, Added: true}, {Text: "git log"}},
		}))
}

func TestProposeMendsANameAndAVersion(t *testing.T) {
	t.Parallel()
	dir, req := t.TempDir(), &charterv1.ProposeSkillRequest{}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "skill.md"), []byte("---\nname: OpenSSL\nversion: 1.0 beta\n---\nMake a key.\n"), 0o600))
	require.NoError(t, readProposal(dir, req))
	assert.Equal(t, "openssl", req.GetName())
	assert.Regexp(t, `^0\.0\.0-[0-9a-f]{12}$`, req.GetVersion())
}
