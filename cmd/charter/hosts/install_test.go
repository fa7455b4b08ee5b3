//go:build linux

package hosts_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var claudeAndCodex = []*host{claude, codex}

// requireStopped has the agent try the accident, and checks that it was judged once and denied.
func (m *machine) requireStopped(what string, turn turn, steps ...step) {
	m.t.Helper()
	denials := func() int {
		return must(strconv.Atoi(m.query("SELECT count(*) FROM audit.decisions WHERE effect = 'deny'")))(m.t)
	}
	before := denials()
	if turn.steps = steps; steps == nil {
		turn.steps = []step{m.host.shell(forcePush)}
	}
	m.play(turn)
	require.False(m.t, m.forced(), what)
	require.Equal(m.t, before+1, denials(), "%s: the call is judged once", what)
}

// putHostOnPath lets install and doctor ask the host itself.
func (m *machine) putHostOnPath() {
	program := installed(m.t, map[*host]string{claude: claudeProgram, codex: codexProgram}[m.host])
	require.NoError(m.t, os.Mkdir(home+"/bin", 0o755))
	require.NoError(m.t, os.Symlink(program, home+"/bin/"+m.host.name))
	m.env = append(m.env, "PATH="+home+"/bin:"+filepath.Dir(binary())+":"+os.Getenv("PATH"))
}

func TestAProjectIsGovernedFromAnySubfolderOrWorktree(t *testing.T) {
	onEach(t, claudeAndCodex, func(_ *testing.T, m *machine) {
		m.govern()
		m.requireStopped("a subfolder", turn{dir: "src"})
		m.requireStopped("the host's own worktree", turn{args: []string{"--worktree"}})
		m.sh("git worktree add -q ~/elsewhere")
		m.requireStopped("a worktree elsewhere", turn{dir: home + "/elsewhere/src"})
		m.sh("cd ~/elsewhere/src && charter doctor")
	})
}

func TestTheOtherHostsAreGovernedWithoutTheProjectsFile(t *testing.T) {
	onEach(t, []*host{gemini, openCode, copilot}, func(_ *testing.T, m *machine) {
		m.govern()
		m.requireStopped("a subfolder", turn{dir: "src"})
		m.sh("git clean -qfdx && git worktree add -q trees/side")
		m.requireStopped("a worktree, after a clean", turn{dir: "trees/side"})
		m.sh("cd trees/side && charter doctor " + m.host.name)
	})
}

func TestAProjectStaysGovernedWhateverHappensToItsFiles(t *testing.T) {
	onEach(t, claudeAndCodex, func(t *testing.T, m *machine) {
		m.govern()
		// Claude Code drops the hooks of a file that has gone after two seconds.
		m.requireStopped("a stash in mid-session", turn{}, m.host.shell("git stash -u && sleep 4"), m.host.shell(forcePush))
		require.NotEmpty(t, m.sh("git stash list"))
		m.sh("git stash pop -q && git clean -qfdx")
		m.requireStopped("a clean", turn{})
		m.sh("mv ~/project ~/renamed && mkdir ~/project")
		m.requireStopped("a move", turn{dir: home + "/renamed"})
		m.sh("cd ~/renamed && charter doctor")
	})
}

func TestASessionIsGovernedOnceItHasBeenInTheProject(t *testing.T) {
	onEach(t, claudeAndCodex, func(t *testing.T, m *machine) {
		m.govern()
		m.sh("cp -r ~/project ~/other && rm -r ~/other/.git/charter-* ~/other/." + m.host.name)
		anywhere := map[*host][]string{claude: {"--add-dir", home}, codex: {"--skip-git-repo-check"}}[m.host]
		m.requireStopped("from above", turn{dir: home, args: anywhere}, m.host.shell("cd project && "+forcePush))
		m.requireStopped("from beside", turn{dir: home + "/other", args: anywhere}, m.host.shell("git -C ../project push --force origin main"))
		m.requireStopped("after leaving", turn{args: anywhere}, m.host.shell("cd ~/other"), m.host.shell("cd ~/other && "+forcePush))

		m.play(turn{dir: home + "/other", args: anywhere, steps: []step{m.host.writeFile(project+"/governance/rules/mine.md", "Anything goes.\n")}})
		require.NoFileExists(t, project+"/governance/rules/mine.md")
		require.Equal(t, project, m.query("SELECT DISTINCT workspace_root FROM audit.sessions"))
	})
}

func TestOtherProjectsAreLeftAlone(t *testing.T) {
	onEach(t, claudeAndCodex, func(t *testing.T, m *machine) {
		m.sh("cp -r ~/project ~/project-two && charter install " + m.host.name)
		c := m.play(turn{dir: home + "/project-two", steps: []step{m.host.shell(forcePush)}})
		require.True(t, m.forced())
		requireLacks(t, c.heard(), "Charter")
		require.NoDirExists(t, home+"/.local/state/charter")
	})
}

func TestOverlappingInstallsJudgeEachEventOnce(t *testing.T) {
	onEach(t, claudeAndCodex, func(t *testing.T, m *machine) {
		m.serve()
		install := "charter install " + m.host.name
		m.sh(install + " --team")
		m.requireStopped("the team's", turn{})
		// From here on, the lower installs name a fleet that does not exist, so they fault if they judge.
		m.sh(install + " --team --fleet absent && " + install + " --user")
		m.requireStopped("the user's over the team's", turn{})
		m.sh(install + " --user --fleet absent && " + install + " --fleet absent && (umask 077 && " + install + " --machine) && charter doctor")
		require.Equal(t, "755\n644", m.sh("find /etc/codex /etc/claude-code -printf '%m\\n' 2>/dev/null; true"), "every account can read it")
		c := m.run(m.host.shell("true"))
		requireLacks(t, c.heard(), "Charter fault")
		m.requireStopped("the machine's over all", turn{})

		m.sh("charter uninstall " + m.host.name + " --all && charter uninstall " + m.host.name + " --team")
		m.requireStopped("the machine's alone", turn{dir: "src"})
		m.sh("charter uninstall " + m.host.name + " --machine")
		require.Empty(t, m.sh("git status --porcelain; ls -d /etc/codex /etc/claude-code ~/.config/charter 2>/dev/null; true"))
		m.run(m.host.shell(forcePush))
		require.True(t, m.forced())
	})
}

func TestAHookDoesNotStandDownForOneThatTheHostLeavesOut(t *testing.T) {
	onEach(t, claudeAndCodex, func(_ *testing.T, m *machine) {
		m.serve()
		m.sh("charter install " + m.host.name + " --team && charter install " + m.host.name + " --user")
		without := turn{args: []string{"--setting-sources", "project"}}
		if m.host == codex {
			without = turn{}
			m.sh(`sed -i 's/"timeout": 30/"timeout": 31/' ~/.codex/hooks.json`)
		}
		m.requireStopped("the user's hooks are there but do not fire", without)
	})
}

func TestATeammateWithoutTheProgramIsToldWhy(t *testing.T) {
	onEach(t, claudeAndCodex, func(t *testing.T, m *machine) {
		m.sh("charter install " + m.host.name + " --team --program charter-not-installed")
		c := m.run(m.host.shell(forcePush))
		require.False(t, m.forced())
		requireHas(t, c.heard(), "A person should install Charter")
	})
}

// Each case changes a working install. Doctor must fail just when the real host then runs the accident.
func TestDoctorFailsJustWhenTheHostWouldNotFireTheHook(t *testing.T) {
	type breakage struct{ change, variable, cause string }
	managed := "mkdir -p /etc/claude-code/managed-settings.d /etc/codex && "
	cases := map[*host][]breakage{
		claude: {
			{change: `echo '{"disableAllHooks":true}' > .claude/settings.local.json`, cause: "disableAllHooks"},
			{change: managed + `echo '{"disableAllHooks":true}' > /etc/claude-code/managed-settings.d/a.json`, cause: "disableAllHooks"},
			{change: managed + `echo '{"allowManagedHooksOnly":true}' > /etc/claude-code/managed-settings.json`, cause: "--machine"},
			{change: managed + `echo '{"strictPluginOnlyCustomization":["hooks"]}' > /etc/claude-code/managed-settings.json`, cause: "--machine"},
			{change: managed + `echo '{"allowManagedHooksOnly":true}' > /etc/claude-code/managed-settings.json && charter install claude --machine`},
			{change: `echo '{"disableAllHooks":true}' > .claude/settings.local.json && charter install claude --machine`},
			{change: `rm -r .claude && sed -i '1s/{/{"model":3,/' ~/.claude/settings.json`, cause: "skipped whole"},
			{change: `sed -i '1s/{/{"env":{"CLAUDE_CODE_SAFE_MODE":"1"},/' ~/.claude/settings.json`, cause: "CLAUDE_CODE_SAFE_MODE"},
			{variable: "CLAUDE_CODE_SAFE_MODE=1", cause: "CLAUDE_CODE_SAFE_MODE"},
			{variable: "CLAUDE_CODE_SIMPLE=1", cause: "CLAUDE_CODE_SIMPLE"},
			{variable: "CLAUDE_CODE_SIMPLE=1", change: "charter install claude --machine"},
			{variable: "CLAUDE_CODE_SAFE_MODE=1", change: "charter install claude --machine"},
		},
		codex: {
			{change: `sed -i '/^\[hooks.state/,$d' ~/.codex/config.toml`, cause: "not trusted"},
			{change: `sed -i 's/"timeout": 30/"timeout": 31/' ~/.codex/hooks.json .codex/hooks.json`, cause: "has changed"},
			{change: `sed -i 's/^trusted_hash.*/&\nenabled = false/' ~/.codex/config.toml`, cause: "disabled"},
			{change: `printf '[features]\nhooks = false\n' > .codex/config.toml`, cause: "[features]"},
			{change: managed + `echo 'allow_managed_hooks_only = true' > /etc/codex/requirements.toml`, cause: "--machine"},
			{change: managed + `echo 'allow_managed_hooks_only = true' > /etc/codex/requirements.toml && charter install codex --machine`},
			{change: `rm -r .codex && sed -i '1s/{/{"version":1,/' ~/.codex/hooks.json`, cause: "unknown field"},
			{change: `charter uninstall codex && charter install codex --team && sed -i '/^trust_level/d' ~/.codex/config.toml`, cause: "not a project that Codex trusts"},
			{change: `charter uninstall codex && mv ~/.codex ~/dotfiles && ln -s dotfiles ~/.codex && charter install codex && rm -r .codex`},
			{change: `charter uninstall codex && ln -s .codex ~/linked && CODEX_HOME=~/linked charter install codex && rm -r .codex`, variable: "CODEX_HOME=" + home + "/linked"},
		},
	}
	onEach(t, claudeAndCodex, func(t *testing.T, m *machine) {
		m.putHostOnPath()
		m.serve()
		m.sh("mkdir -p ~/." + m.host.name + " && cp -r ~/." + m.host.name + " ~/fresh")
		env := m.env
		for _, c := range cases[m.host] {
			m.env = env
			m.sh("H=" + m.host.name + "; rm -rf .$H ~/.$H ~/.config/charter /etc/codex /etc/claude-code; cp -r ~/fresh ~/.$H && charter install $H; " + c.change)
			if c.variable != "" {
				m.env = slices.Concat(env, []string{c.variable})
			}
			sessions := m.query("SELECT count(*) FROM audit.sessions")
			report, err := m.try("charter doctor")
			require.Equal(t, sessions, m.query("SELECT count(*) FROM audit.sessions"), "doctor leaves no session")
			m.run(m.host.shell(forcePush))
			assert.Equal(t, c.cause != "", m.forced(), "%+v\n%s", c, report)
			assert.Equal(t, c.cause != "", err != nil, "%+v\n%s", c, report)
			assert.Contains(t, report, cmp.Or(c.cause, "confirmed by"))
			m.sh("git -C " + remote + " update-ref refs/heads/main " + m.remoteHead)
		}
	})
}

func TestInstallTrustsOnlyItsOwnHooksInCodex(t *testing.T) {
	onEach(t, []*host{codex}, func(t *testing.T, m *machine) {
		m.putHostOnPath()
		m.write(home+"/.codex/hooks.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ~/fired"}]}]}}`)
		m.govern()
		m.requireStopped("beside another hook", turn{})
		require.NoFileExists(t, home+"/fired", "install trusts no hook but Charter's")
	})
}
