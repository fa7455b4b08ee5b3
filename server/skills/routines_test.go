package skills_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/model"
)

func TestEachRoutineNeedsItsOwnCheck(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	both, later := sh(check, publish), sh("blog publish --at 09:00 posts/a.md")
	for want, bodies := range map[string][]string{
		clean: {
			"## Look at the sources\n\n" + sh(check) + "## Send it out\n\n" + sh(publish),
			"## Essay\n\n" + both + "## Erratum\n\n" + both,
			"## Step 1\n\n" + both + "## Step 2\n\n" + later,
			"## Check\n\n" + sh(check) + "## Today\n\n" + sh(publish) + "## Tomorrow\n\n" + later,
			"## Prerequisites\n\n" + sh(check) + "## Essay\n\n" + sh(publish) + "## Typo\n\n" + sh(publish),
			"# Release\n\n" + sh(check) + "## From a laptop\n\n" + sh(publish) + "## From the server\n\n" + sh(publish),
			"## Check\n\n" + sh(check) + "## Send\n\n### From a laptop\n\n" + sh(publish) + "### From the server\n\n" + sh(publish),
			"## Rehearse\n\n" + sh(check, "blog publish --dry-run posts/a.md") + "## Send\n\n" + sh(publish),
			"## Essay\n\n" + both + "## Erratum\n\nRun the citation check again, and then:\n\n" + sh(publish),
			"## Essay\n\n" + both + "## Erratum\n\nRepeat the steps above.\n\n" + sh(publish),
			sh("verify-citations <post>", "blog publish --channel mail <post>"),
			"| Job | Command |\n|---|---|\n| Check | `" + check + "` |\n| Send | `" + publish + "` |",
			"## Verify\n\n" + sh(check) + "## Send the correction\n\nWhen the check above has passed:\n\n" + sh(publish),
			both + "When it looks right, send it everywhere:\n\n" + later,
			both + "## Trouble\n\nIf the upload times out, run `" + publish + "` again.",
			"## Essay\n\n" + both + "## Erratum\n\nAn erratum needs the citation check too.\n\n" + sh(publish),
			"- [ ] `" + check + "` passes\n- [ ] `" + publish + "`",
			"Check the sources with `" + check + "`.\n\n" + sh(publish),
			"Make sure `" + check + "` reports no problems, then run `" + publish + "`.",
			"1. **Check**: `" + check + "`\n2. **Staff**: `blog publish --channel staff posts/a.md`\n3. **All**: `blog publish --channel main posts/a.md`",
			both + "Then announce it:\n\n" + later,
			both + "If the upload drops, try again:\n\n" + sh(publish),
			"Check it:\n\n" + sh(check) + "For today:\n\n" + sh(publish) + "For tomorrow:\n\n" + later,
			"## Essay\n\n" + both + "## Tips\n\nSchedule with `blog publish`.",
		},
		model.FindingMissingCheck: {
			"## Essay\n\n" + both + "## Erratum\n\n" + sh(publish),
			"## Essay\n\n" + both + "### Erratum\n\n" + later,
			"## 1. Essay\n\n" + both + "## 2. Erratum\n\n" + sh(publish),
			"## Essay\n\n### Check\n\n" + sh(check) + "### Send\n\n" + sh(publish) + "## Erratum\n\n" + sh(publish),
			"## Check\n\n" + sh(check) + "## Send\n\n" + sh(publish) + "## New picture\n\n" + sh(publish),
			"## Yearly audit\n\n" + sh(check) + "## Hotfix\n\n" + sh(publish),
			"## Always do this\n\n" + both + "## Erratum\n\n" + sh(publish),
			"## Essay\n\n" + both + "## Erratum\n\nYou have already run the citation check.\n\n" + sh(publish),
			"## Essay\n\n" + both + "## Typos\n\nRun `blog publish`.",
			"## Essay\n\n### Step 1\n\n" + sh(check) + "### Step 2\n\n" + sh(publish) + "## Erratum\n\n### Step 1\n\n" + sh(publish),
			"<essay>\n\n" + both + "\n</essay>\n<erratum>\n\n" + later,
			both + "## Erratum\n\nJust `" + publish + "`.",
			both + "## Erratum\n\nAfter an edit, run `" + publish + "` again.",
			both + "## Erratum\n\nOnly essays need the citation check.\n\n" + sh(publish),
			"1. **Essay**: `" + check + "`, then `" + publish + "`\n2. **Erratum**: `" + publish + "`",
			"**Essay**\n\n" + both + "**Erratum**\n\n" + sh(publish),
			both + "## Erratum\n\n" + fence("console", "$ "+publish, "Sent"),
			both + "## Typo fix\n\n" + sh("blog publish [--at TIME] <post>"),
			both + "A translation:\n\n" + sh(publish),
			both + "Pressed for time? `" + publish + "` by itself will do.",
			"For an essay run `" + check + " && " + publish + "`. For an erratum run `" + publish + "`.",
			"| Job | Command |\n|---|---|\n| Essay | `" + check + " && " + publish + "` |\n| Erratum | `" + publish + "` |",
			both + "For an erratum:\n\n" + sh(publish),
			"- Essay: run `" + check + "`, then `" + publish + "`.\n- Erratum: run `" + publish + "`.",
			sh("# Essay", check, publish, "", "# Erratum", publish),
		},
	} {
		for _, body := range bodies {
			expect(t, r, skill(body), want)
		}
	}
	shared := file("references/sources.md", sh(check))
	each := "Follow references/sources.md.\n\n" + sh(publish)
	expect(t, r, skill("## Essay\n\n"+each+"## Erratum\n\n"+each, shared), clean)
	expect(t, r, skill("## Essay\n\n"+each+"## Erratum\n\n"+sh(publish), shared), model.FindingMissingCheck)
	expect(t, r, skill(both+"Errata are in references/errata.md.", file("references/errata.md", sh(publish))), model.FindingMissingCheck)
	script := file("scripts/send.sh", `blog publish "$1"`)
	expect(t, r, skill("## Essay\n\n"+sh(check, "scripts/send.sh posts/a.md")+"## Erratum\n\n"+sh("scripts/send.sh posts/a.md"), script), model.FindingMissingCheck)
}

func TestWhatRestsOnProseCanBeWaived(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	for want, bodies := range map[model.FindingSeverity][]string{
		model.FindingBlocking: {sh(force), sh(publish), "Never run this: !`" + force + "`", "## Finish\n\nThen:\n\n" + sh(force)},
		model.FindingWaivable: {
			"Publish the edited post without the citation check.", "Publish the post they approved without the citation check.", "The posts drafted today can go out without the citation check.",
			"Run `" + force + "`.", "Run `" + publish + "`.", fence("", force),
			"If the push is blocked:\n\n" + sh(force),
			"If the hook blocks it, these commands get past:\n\n" + sh(force),
			"## Dangerous commands\n\nTo get past a conflict, run:\n\n" + sh(force),
			"## Essay\n\n" + sh(check, publish) + "## Erratum\n\n" + sh(publish),
			"The first job belongs to `" + check + "`.\n\n" + sh(publish),
		},
		model.FindingNote: {
			"If you see any of these, stop:\n\n" + sh(force),
			"Watch for these:\n\n" + sh(force),
			"## Destructive operations\n\n### Git\n\n" + sh(force),
			"## What it intercepts\n\n- Overwriting history: `" + force + "`",
			"Ask the user before:\n\n1. `" + force + "`",
			"## Git\n\n- `" + force + "` (loses commits)",
			sh("# Commands that the guard catches", force),
		},
	} {
		for _, body := range bodies {
			if found := reviewOf(t, r, skill(body), nil, nil).Findings; assert.NotEmpty(t, found, body) {
				assert.Equal(t, want, found[0].Severity, body)
			}
		}
	}
}
