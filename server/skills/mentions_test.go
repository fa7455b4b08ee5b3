package skills_test

import (
	"testing"

	"github.com/charter-governance/charter/server/model"
)

func TestAGuardedCommandThatReviewCannotFollowIsNoted(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	for _, p := range []model.SkillProposal{
		skill("Edit → commit → `" + publish + "`"),
		skill("It is live as soon as `" + publish + "` returns."),
		skill(fence("yaml", "- run: "+publish)),
		skill(fence("make", "ship:", "\t"+publish)),
		skill("Run `task ship`.", file("Taskfile.yml", "tasks:\n  ship:\n    cmds: ["+publish+"]\n")),
		skill("Run `ruby ship.rb`.", file("ship.rb", `system("blog", "publish", ARGV[0])`)),
		skill("Run `pwsh ship.ps1`.", file("ship.ps1", "blog publish $args[0]\r\n")),
	} {
		expectNotes(t, r, p, model.FindingListedCommand)
	}
	for _, p := range []model.SkillProposal{
		skill("This wraps `blog publish`."),
		skill("The options are in `blog publish --help`."),
		skill("Never run this:\n\n" + fence("yaml", "- run: "+publish)),
		skill("Run `ruby tidy.rb`.", file("tidy.rb", "# Comes before blog publish.\nputs 1\n")),
	} {
		expectNotes(t, r, p, "")
	}
}
