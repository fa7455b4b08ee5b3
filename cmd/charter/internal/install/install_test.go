package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client/hook"
)

// program is a path that no test runs.
const program = "/opt/charter"

// newHome makes a home with a repository in it, and a PATH with no host on it.
func newHome(t testing.TB) (home, repo string) {
	home = hook.RealPath("", t.TempDir())
	bin := t.TempDir()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(git, filepath.Join(bin, "git")))
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "charter")))
	t.Setenv("HOME", home)
	t.Setenv("PATH", bin)
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "CLAUDE_PROJECT_DIR", "XDG_CONFIG_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "CLAUDE_CODE_SIMPLE"} {
		t.Setenv(name, "")
	}
	return home, newRepository(t, filepath.Join(home, "repo"))
}

func newRepository(t testing.TB, dir string) string {
	put(t, filepath.Join(dir, "src", "a.txt"), "a")
	git(t, dir, "init", "-q")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-qm", "First")
	return dir
}

func git(t testing.TB, dir string, args ...string) {
	output, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "maintenance.auto=false"}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func put(t testing.TB, file, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
}

func textOf(t testing.TB, file string) string {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(data)
}

// snapshot returns the mode and bytes of everything under a folder.
func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		data, _ := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir)] = info.Mode().String() + string(data)
		return err
	}))
	return files
}

func inProject(host hook.Host, dir string) Target {
	return Target{Host: host, Scope: hook.ProjectScope, Dir: dir}
}

func add(t testing.TB, target Target, args ...string) Result {
	result, err := Add(t.Context(), target, Command{Args: args})
	require.NoError(t, err)
	return result
}

func remove(t *testing.T, target Target) Result {
	result, err := Remove(t.Context(), target)
	require.NoError(t, err)
	return result
}

// flagsAt returns the flags with which the user's hook judges in a folder, or "ungoverned".
func flagsAt(t *testing.T, dir string) string {
	installs, err := Find(hook.Claude, dir)
	require.NoError(t, err)
	if len(installs) == 0 || installs[0].Scope != hook.UserScope {
		return "ungoverned"
	}
	return strings.Join(installs[0].Flags, " ")
}

func asUTF16(text string) string {
	data := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestUninstallGivesBackEveryByteInAnyOrder(t *testing.T) {
	const other = `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify"}]}]}}`
	for name, files := range map[string][2]string{
		"absent":        {},
		"blank":         {"\n", "\n"},
		"empty object":  {"{}", "# nothing\n"},
		"empty lists":   {`{"hooks": {"Stop": [ ], "PreToolUse": null}}`, "[hooks.state]\n"},
		"other hooks":   {other, "model = 'x' # mine\n\n[hooks.state.'/a:stop:0:0']\ntrusted_hash = 'h'"},
		"from Windows":  {"\ufeff" + strings.ReplaceAll(other, " ", "\r\n"), "\ufeffmodel = 'x'\r\n\r\n"},
		"by PowerShell": {asUTF16(other), asUTF16("model = 'x'\r\n")},
	} {
		for _, host := range hook.Hosts() {
			if host.Settings().Whole != nil && name != "absent" {
				continue
			}
			t.Run(name+"/"+string(host), func(t *testing.T) {
				home, repo := newHome(t)
				second := newRepository(t, filepath.Join(home, "second"))
				plain := filepath.Join(home, "no git")
				require.NoError(t, os.Mkdir(plain, 0o755))
				if name != "absent" {
					put(t, host.Settings().UserFile(), files[0])
					require.NoError(t, os.Chmod(host.Settings().UserFile(), 0o600))
					put(t, host.Settings().File(hook.ProjectScope, repo), files[0])
					put(t, codexConfigFile(), files[1])
				}
				before := snapshot(t, home)
				targets := []Target{inProject(host, repo), {Host: host, Scope: hook.UserScope}, inProject(host, plain), {Host: host, Scope: hook.ProjectScope, Dir: second, Team: true}}
				first := len(name) % len(targets) // The cases' names give all four orders.
				add(t, targets[first], "--fleet", "old")
				for _, target := range targets {
					assert.NotEmpty(t, add(t, target).Changed)
					again := add(t, target)
					assert.False(t, len(again.Changed) > 0 || again.Recorded, "a second install changes nothing")
				}
				for i := range targets {
					remove(t, targets[(first+i)%len(targets)])
				}
				require.Equal(t, before, snapshot(t, home))
			})
		}
	}
}

func TestUninstallKeepsWhatWasEditedSince(t *testing.T) {
	home, repo := newHome(t)
	settings, config := filepath.Join(home, ".codex", "hooks.json"), filepath.Join(home, ".codex", "config.toml")
	put(t, settings, "{}")
	put(t, config, "model = 'x'\n")
	add(t, inProject(hook.Codex, repo))
	// The person adds a hook after Charter's, and trusts it.
	put(t, settings, strings.Replace(textOf(t, settings), "\n    ]", `,{"hooks":[{"type":"command","command":"notify"}]}`+"\n    ]", 1))
	trust := func(group string) string {
		return "\n# mine\n[hooks.state.\"" + settings + ":session_start:" + group + ":0\"]\ntrusted_hash = \"h\"\n"
	}
	put(t, config, textOf(t, config)+trust("1"))
	add(t, Target{Host: hook.Codex, Scope: hook.UserScope})
	assert.Contains(t, textOf(t, config), trust("1"))

	_, err := RemoveAll(t.Context(), hook.Codex)
	require.NoError(t, err)
	assert.JSONEq(t, `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"notify"}]}]}}`, textOf(t, settings))
	assert.Equal(t, "model = 'x'\n"+trust("0"), textOf(t, config), "the trust follows the hook to its new position")
	assert.NoDirExists(t, filepath.Join(repo, ".codex"))
	assert.NoDirExists(t, filepath.Join(home, ".config"))
}

// The value is the one that Codex 0.177.3 lists for this entry.
func TestCodexHash(t *testing.T) {
	t.Parallel()
	entry := hook.SettingsEntry{Matcher: "*", Hooks: []hook.SettingsAction{{Type: "command", Command: "a || exit 2", Timeout: 30}}}
	assert.Equal(t, "sha256:235689ec103e9106acf6ce08aa41a926739b34575e16d123406aac245d095c68", codexHash("PreToolUse", entry))
}

func TestARefusalChangesNoFile(t *testing.T) {
	for file, broken := range map[string][2]string{
		".codex/hooks.json":    {"{\n// mine\n}", "hooks.json:2: not valid JSON"},
		".codex/config.toml":   {"model = \n", "config.toml:1: toml"},
		"./.codex/config.toml": {"hooks = {state = {}}\n", "config.toml was not changed"},
		".config":              {"a file", "no file was changed"},
	} {
		home, repo := newHome(t)
		put(t, filepath.Join(home, file), broken[0])
		before := snapshot(t, home)
		_, err := Add(t.Context(), inProject(hook.Codex, repo), Command{})
		assert.ErrorContains(t, err, broken[1])
		assert.Equal(t, before, snapshot(t, home), file)
	}
}

func TestAProjectIsKnownWhereverItGoes(t *testing.T) {
	home, repo := newHome(t)
	at := func(name string) string { return filepath.Join(home, name) }
	git(t, repo, "worktree", "add", "-q", at("tree"))
	add(t, inProject(hook.Claude, at("tree")), "--fleet", "a")
	add(t, inProject(hook.Claude, at("repo/src")), "--fleet", "inner")
	require.NoError(t, os.Symlink(repo, at("link")))
	newRepository(t, at("repo/vendor/lib"))
	git(t, at("repo/vendor/lib"), "worktree", "add", "-q", at("lib-tree"))
	newRepository(t, at("repo-two"))
	for dir, want := range map[string]string{
		"repo": "--fleet a", "link": "--fleet a", "tree": "--fleet a", "repo/vendor/lib/src": "--fleet a", "lib-tree": "--fleet a",
		"repo/src": "--fleet inner", "tree/src": "--fleet inner", "repo-two": "ungoverned", ".": "ungoverned",
	} {
		assert.Equal(t, want, flagsAt(t, at(dir)), dir)
	}

	require.NoError(t, os.Rename(repo, at("moved")))
	assert.Equal(t, "--fleet a", flagsAt(t, at("moved")))
	newRepository(t, repo)
	assert.Equal(t, "--fleet a", flagsAt(t, repo), "a fresh clone in the same place")
	add(t, inProject(hook.Claude, repo), "--fleet", "b")
	assert.Equal(t, "--fleet b", flagsAt(t, repo))
	remove(t, inProject(hook.Claude, repo))
	assert.Equal(t, "ungoverned", flagsAt(t, repo))
	assert.Equal(t, "--fleet a", flagsAt(t, at("moved")), "the project that has moved away is not the one uninstalled")
}

func TestACopyIsGovernedUntilItIsUninstalledByItself(t *testing.T) {
	home, repo := newHome(t)
	add(t, inProject(hook.Claude, repo), "--fleet", "a")
	one, two := filepath.Join(home, "one"), filepath.Join(home, "two")
	require.NoError(t, os.CopyFS(one, os.DirFS(repo)))
	require.NoError(t, os.CopyFS(two, os.DirFS(repo)))
	assert.Equal(t, "--fleet a", flagsAt(t, one))
	remove(t, inProject(hook.Claude, one))
	add(t, inProject(hook.Claude, two), "--fleet", "b")
	assert.Equal(t, []string{"--fleet a", "ungoverned", "--fleet b"}, []string{flagsAt(t, repo), flagsAt(t, one), flagsAt(t, two)})
}

func TestAnEmptyGitFolderIsNoRepository(t *testing.T) {
	home, _ := newHome(t)
	require.NoError(t, os.Mkdir(filepath.Join(home, ".git"), 0o755))
	assert.Equal(t, filepath.Join(home, "notes"), RepositoryRoot(filepath.Join(home, "notes")))
}

func TestATeamsFileHasNoOnesPathsAndOutlastsATeammatesInstall(t *testing.T) {
	for _, host := range hook.Hosts() {
		home, repo := newHome(t)
		team := Target{Host: host, Scope: hook.ProjectScope, Dir: repo, Team: true}
		_, err := Add(t.Context(), team, Command{Args: []string{"--ca-file", filepath.Join(repo, "ca.pem")}})
		require.ErrorContains(t, err, "is in this checkout")
		flags := []string{"--addr", "https://charter.example.com:7420", "--token-file", filepath.Join(home, "my token")}
		file := add(t, team, flags...).File
		committed := textOf(t, file)
		assert.NotContains(t, committed, home)
		assert.Contains(t, committed, `"charter hook `+string(host)+` --addr https://charter.example.com:7420 --token-file ~/'my token'`)

		_, err = Add(t.Context(), inProject(host, repo), Command{})
		require.ErrorContains(t, err, "`charter install "+string(host)+" --addr https://charter.example.com:7420 --token-file ~/'my token'`")
		add(t, inProject(host, repo), flags...)
		assert.FileExists(t, host.Settings().UserFile())
		remove(t, inProject(host, repo))
		assert.NoFileExists(t, host.Settings().UserFile())
		assert.Equal(t, committed, textOf(t, file))
	}
}

func TestAHookOfVersionOneInTheUsersSettingsKeepsGoverningEveryProject(t *testing.T) {
	home, repo := newHome(t)
	put(t, hook.Claude.Settings().UserFile(), `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"`+program+` hook claude --fleet all || exit 2"}]}]}}`)
	add(t, inProject(hook.Claude, repo), "--fleet", "a")
	assert.Equal(t, []string{"--fleet a", "--fleet all"}, []string{flagsAt(t, repo), flagsAt(t, home)})
	remove(t, inProject(hook.Claude, repo))
	assert.Equal(t, "--fleet all", flagsAt(t, repo))
}

func TestUninstallLeavesAnEmptyProjectAndAHostsNamedHome(t *testing.T) {
	home, _ := newHome(t)
	empty, codexHome := filepath.Join(home, "empty"), t.TempDir()
	require.NoError(t, os.Mkdir(empty, 0o755))
	t.Setenv("CODEX_HOME", codexHome)
	add(t, inProject(hook.Codex, empty))
	assert.FileExists(t, filepath.Join(codexHome, "config.toml"))
	_, err := RemoveAll(t.Context(), hook.Codex)
	require.NoError(t, err)
	assert.Len(t, snapshot(t, empty), 1)
	assert.Len(t, snapshot(t, codexHome), 1)
}

func TestAProgramThatGoRunBuiltIsKnown(t *testing.T) {
	for program, want := range map[string]bool{
		"/tmp/go-build2841/b001/exe/charter":                                      true,
		"/home/dev/.cache/go-build/4f/" + strings.Repeat("4f", 32) + "-d/charter": true,
		"/home/dev/go/bin/charter":                                                false,
		"/opt/exe/charter":                                                        false,
	} {
		assert.Equal(t, want, isFromGoRun(program), program)
	}
}
