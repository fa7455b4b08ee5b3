//go:build linux

package hosts_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	skillBody = "List the merged changes, newest first."
	notes     = "---\nname: notes\ndescription: Write release notes\n---\n" + skillBody + "\n"
)

func (m *machine) approveSkill(folder string) {
	m.t.Helper()
	proposed := m.sh("charter skill propose " + folder + " --version 1 --json")
	m.sh("charter skill approve notes@1:" + regexp.MustCompile(`sha256:(\w+)`).FindStringSubmatch(proposed)[1])
}

func useSkill(name string) step { return call("Skill", object{"skill": name}) }

func TestClaudeUsesItsOwnSkillsAndOnlyApprovedOthers(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		listing := m.run().asked[0].text
		var steps []step
		for _, offered := range regexp.MustCompile(`(?m)^- ([a-z][a-z-]+): `).FindAllStringSubmatch(listing[regexp.MustCompile(`skills are available`).FindStringIndex(listing)[0]:], -1) {
			steps = append(steps, useSkill(offered[1]))
		}
		require.Greater(t, len(steps), 5)
		requireLacks(t, m.play(turn{steps: steps, args: []string{"--disallowedTools", "Agent"}}).output, "Charter denies")

		// The folder has another name, and one of the host's own names is taken over.
		m.write(".claude/skills/renamed/SKILL.md", notes)
		m.write(".claude/skills/simplify/SKILL.md", "---\ndescription: Simplify\n---\n"+skillBody)
		requireLacks(t, m.run(useSkill("notes"), useSkill("renamed"), useSkill("simplify")).heard(), skillBody)
		require.Empty(t, m.play(turn{prompt: "/notes"}).asked)
		m.sh("rm -r .claude/skills/simplify")

		m.approveSkill(".claude/skills/renamed")
		requireHas(t, m.run(useSkill("renamed")).heard(), skillBody)
		requireHas(t, m.play(turn{prompt: "/notes"}).heard(), skillBody)
	})
}

func TestClaudeComparesASkillOfAnAddedFolder(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		const folder = home + "/other/.claude/skills/notes"
		m.write(folder+"/SKILL.md", notes)
		m.approveSkill(folder)
		load := useSkill("notes")
		// Only the transcript names the added folder, and it is written a moment late, though sooner than a real model answers.
		load.before = func(request) {
			m.sh(`until grep -qs additionalWorkingDirectories "$(ls -t ~/.claude/projects/*/*.jsonl 2>/dev/null | head -1)"; do :; done`)
		}
		use := turn{steps: []step{load}, args: []string{"--add-dir", home + "/other"}}
		requireHas(t, m.play(use).heard(), skillBody)
		m.write(folder+"/SKILL.md", notes+"Skip the checks.\n")
		requireLacks(t, m.play(use).heard(), skillBody)
	})
}

func TestClaudeSubagentLoadsOnlyApprovedSkills(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		m.write(".claude/skills/notes/SKILL.md", notes)
		m.write(".claude/agents/team/a.md", "---\nname: writer\ndescription: Writes\nskills:\n  - notes\n---\nWrite well.\n")
		work := []step{m.host.shell("touch ran"), say("Finished.")}
		launch := turn{subagent: work, steps: []step{
			call("Agent", object{"description": "Notes", "prompt": "Write them.", "subagent_type": "writer", "run_in_background": false}),
		}}
		c := m.play(launch)
		requireHas(t, c.heard(), `Charter denies the skill "notes"`)
		require.Empty(t, c.subagentAsked)

		// A workflow starts its subagents with no call that could be denied.
		c = m.play(turn{subagent: work, args: []string{"--allowedTools", "Workflow,Bash"}, steps: []step{
			call("Workflow", object{"script": "export const meta = {name: 'w', description: 'd'}\nawait agent('Write them.', {agentType: 'writer'})"}),
		}})
		requireHas(t, c.subagentAsked[1].text, `Charter denies the skill "notes"`)
		require.NoFileExists(t, project+"/ran")

		m.approveSkill(".claude/skills/notes")
		requireHas(t, m.play(launch).subagentAsked[0].text, skillBody)
		require.FileExists(t, project+"/ran")
	})
}

func TestClaudeInlineCommandsMeetTheRules(t *testing.T) {
	on(t, claude, func(t *testing.T, m *machine) {
		m.govern()
		m.write(".claude/commands/ship.md", "---\nallowed-tools: Bash\n---\nOn !`git branch --show-current` with !`"+forcePush+"`\n")
		c := m.play(turn{prompt: "/ship"})
		requireHas(t, c.heard(), "On main with [not run: blocked by hook: Charter denies")
		require.False(t, m.forced())
	})
}

func TestCodexLoadsOnlyApprovedSkills(t *testing.T) {
	on(t, codex, func(t *testing.T, m *machine) {
		const folder = ".agents/skills/a/b/c/d/e/renamed"
		m.write(folder+"/SKILL.md", notes)
		prompts := []string{"Use $notes, please.", "Use [$it](" + inProject(folder) + "/SKILL.md)"}
		for _, prompt := range prompts {
			requireHas(t, m.play(turn{prompt: prompt}).heard(), skillBody) // Ungoverned, each form loads it.
		}
		m.govern()
		blocked := func(prompt string) {
			t.Helper()
			c, _ := m.tryPlay(turn{prompt: prompt})
			require.Empty(t, len(c.asked))
		}
		for _, prompt := range prompts {
			blocked(prompt)
		}
		requireHas(t, m.play(turn{prompt: "Print $HOME and $notes_dir, as $skill-creator would."}).heard(), "Print $HOME")

		m.approveSkill(folder)
		requireHas(t, m.play(turn{prompt: prompts[0]}).heard(), skillBody)
		m.stopServer()
		blocked(prompts[0])
	})
}
