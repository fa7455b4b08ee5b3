package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
