package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/charter-governance/charter/client/hook"
)

// commandOf returns the command that a scope's hook runs in a project.
func commandOf(t testing.TB, scope hook.Scope, root string) Command {
	h, found := hookAt(hook.Claude, scope, root, "PreToolUse")
	require.True(t, found)
	return h.Command
}

func toolCall(session, cwd, tool string, input map[string]any) hook.Glimpse {
	data, _ := json.Marshal(map[string]any{"hook_event_name": "PreToolUse", "session_id": session, "cwd": cwd, "tool_name": tool, "tool_input": input})
	glimpse, _ := hook.Claude.Glance(strings.NewReader(string(data)), time.Minute)
	return glimpse
}

func shellCall(session, cwd, command string) hook.Glimpse {
	return toolCall(session, cwd, "Bash", map[string]any{"command": command})
}

func turnOf(t testing.TB, self Command, g hook.Glimpse) Turn {
	turn, err := TakeTurn(hook.Claude, self, g)
	assert.NoError(t, err)
	return turn
}

func TestACallFromOutsideIsJudgedIfItNamesTheProject(t *testing.T) {
	home, _ := newHome(t)
	repo, other := newRepository(t, filepath.Join(home, "code", "my app")), newRepository(t, filepath.Join(home, "code", "other"))
	require.NoError(t, os.Symlink(repo, filepath.Join(other, "link")))
	add(t, inProject(hook.Claude, repo))
	user := commandOf(t, hook.UserScope, "")
	for command, want := range map[string]bool{
		`cd "../my app" && git push -f`: true, `git -C ../my\ app push`: true, `rm -r ~/code/'my app'/src`: true, `cat "$HOME/code/my app/new/file"`: true,
		`cd ~ && cd code && git -C 'my app' gc`: true, `sh -c 'cd link; git push'`: true, `git --git-dir=link/.git push`: true,
		`for d in ../*/; do git -C "$d" push; done`: true, `echo $(cat link/src/a.txt)`: true, `echo > link/a; (`: true,
		`git push -f`: false, `ls .. ~ /`: false, `echo my app`: false, `cd .. && ls other`: false, `ls * src/*.txt -x`: true, `ls src/*`: false,
	} {
		turn := turnOf(t, user, shellCall(command, other, command))
		assert.Equal(t, want, turn.Judge, command)
		assert.Equal(t, want, turn.Workspace == repo, command)
		assert.Equal(t, want, turnOf(t, user, shellCall(command, other, "true")).Judge, "after %s", command)
	}
	for tool, input := range map[string]map[string]any{
		"Write":          {"file_path": filepath.Join(repo, "new.txt")},
		"apply_patch":    {"command": "*** Begin Patch\n*** Add File: ../my app/new.txt\n+a\n*** End Patch"},
		"mcp__git__push": {"repos": []any{repo}},
	} {
		assert.True(t, turnOf(t, user, toolCall(tool, other, tool, input)).Judge, tool)
	}
	assert.False(t, turnOf(t, user, toolCall("mention", other, "Write", map[string]any{"file_path": "a.txt", "content": repo})).Judge)
}

func TestAProjectOutsideGitIsTheWorkspaceOfItsSubfolders(t *testing.T) {
	home, _ := newHome(t)
	site := filepath.Join(home, "site")
	put(t, filepath.Join(site, "posts", "a.md"), "a")
	theme := newRepository(t, filepath.Join(site, "theme"))
	add(t, inProject(hook.Claude, site))
	user := commandOf(t, hook.UserScope, "")
	assert.Equal(t, site, turnOf(t, user, shellCall("a", filepath.Join(site, "posts"), "true")).Workspace)
	assert.Empty(t, turnOf(t, user, shellCall("b", theme, "true")).Workspace, "a repository is a workspace of its own")
}

func TestABrokenRecordStopsItsOwnProjectAlone(t *testing.T) {
	home, repo := newHome(t)
	add(t, inProject(hook.Claude, repo))
	user := commandOf(t, hook.UserScope, "")
	put(t, filepath.Join(projectsFolder(hook.Claude), readProjects(hook.Claude, projectsFolder(hook.Claude)).all[0].name), "{")
	turn, err := TakeTurn(hook.Claude, user, shellCall("a", repo, "true"))
	assert.True(t, turn.Judge)
	assert.ErrorContains(t, err, "cannot be read")
	assert.False(t, turnOf(t, user, shellCall("b", home, "true")).Judge)
	add(t, inProject(hook.Claude, repo))
	assert.True(t, turnOf(t, user, shellCall("c", repo, "true")).Judge)
}

// Events repeat to the letter here, as a host's do when it gives calls no id.
func TestAPlainInstallsTwoHooksJudgeEachEventOnce(t *testing.T) {
	_, repo := newHome(t)
	add(t, inProject(hook.Claude, repo), "--fleet", "a")
	pair := []Command{commandOf(t, hook.UserScope, ""), commandOf(t, hook.ProjectScope, repo)}
	sessions := 0
	rapid.Check(t, func(r *rapid.T) {
		sessions++
		events := rapid.SliceOfN(rapid.SampledFrom([]string{"ls", "pwd"}), 1, 4).Draw(r, "events")
		var judged atomic.Int32
		var hooks sync.WaitGroup
		for _, command := range events {
			for _, self := range rapid.Permutation(pair).Draw(r, "order") {
				hooks.Go(func() {
					if turnOf(t, self, shellCall(strconv.Itoa(sessions), repo, command)).Judge {
						judged.Add(1)
					}
				})
				if rapid.Bool().Draw(r, "in turn") {
					hooks.Wait()
				}
			}
		}
		hooks.Wait()
		require.EqualValues(r, len(events), judged.Load())
	})
}

func TestALowerInstallStandsDownOnlyForAHookThatRan(t *testing.T) {
	_, repo := newHome(t)
	add(t, Target{Host: hook.Claude, Scope: hook.ProjectScope, Dir: repo, Team: true})
	add(t, Target{Host: hook.Claude, Scope: hook.UserScope})
	user, team := commandOf(t, hook.UserScope, ""), commandOf(t, hook.ProjectScope, repo)
	synctest.Test(t, func(t *testing.T) {
		fire := func(self Command, command string) (judged bool, waited time.Duration) {
			began := time.Now()
			return turnOf(t, self, shellCall("s", repo, command)).Judge, time.Since(began).Round(time.Second)
		}
		expect := func(self Command, command string, judges bool, waits time.Duration) {
			t.Helper()
			judged, waited := fire(self, command)
			assert.Equal(t, []any{judges, waits}, []any{judged, waited}, command)
		}
		go func() {
			time.Sleep(time.Second)
			expect(user, "the user's is late", true, 0)
		}()
		expect(team, "the user's is late", false, time.Second)
		expect(team, "the user's is left out", true, patience)
		expect(team, "and again", true, 0)
		expect(user, "and again", true, 0)
		expect(user, "it is back", true, 0)
		expect(team, "it is back", false, 0)
		time.Sleep(time.Minute)
		expect(team, "it is back", true, patience)
	})
}

func TestTheUsersHookDoesNotStandDownForOneWhoseAnswerIsLost(t *testing.T) {
	_, repo := newHome(t)
	file := add(t, inProject(hook.Claude, repo)).File
	put(t, file, strings.ReplaceAll(textOf(t, file), "hook claude", "hook claude >/dev/null"))
	synctest.Test(t, func(t *testing.T) {
		turnOf(t, commandOf(t, hook.ProjectScope, repo), shellCall("s", repo, "ls"))
		assert.True(t, turnOf(t, commandOf(t, hook.UserScope, ""), shellCall("s", repo, "ls")).Judge)
	})
}

func TestWithNoJournalBothHooksJudge(t *testing.T) {
	home, repo := newHome(t)
	add(t, inProject(hook.Claude, repo))
	put(t, filepath.Join(home, ".local"), "a file")
	for _, scope := range []hook.Scope{hook.UserScope, hook.ProjectScope} {
		assert.True(t, turnOf(t, commandOf(t, scope, repo), shellCall("s", repo, "ls")).Judge)
	}
}

func TestOldJournalsArePruned(t *testing.T) {
	_, repo := newHome(t)
	add(t, inProject(hook.Claude, repo))
	user := commandOf(t, hook.UserScope, "")
	turnOf(t, user, shellCall("old", repo, "ls"))
	turnOf(t, user, shellCall("recent", repo, "ls"))
	require.NoError(t, os.Chtimes(string(journalOf(hook.Claude, "old")), time.Time{}, time.Now().Add(-2*journalLife)))
	turnOf(t, user, hook.Glimpse{Event: "SessionStart", Session: "new", Key: "k", Cwd: repo, Starts: true})
	assert.NoFileExists(t, string(journalOf(hook.Claude, "old")))
	assert.FileExists(t, string(journalOf(hook.Claude, "recent")))
}

// BenchmarkTakeTurn measures what a hook spends before it calls the server or leaves, with 50 projects on record.
func BenchmarkTakeTurn(b *testing.B) {
	home, repo := newHome(b)
	for i := range 49 {
		dir := filepath.Join(home, strconv.Itoa(i))
		require.NoError(b, os.Mkdir(dir, 0o755))
		add(b, inProject(hook.Claude, dir))
	}
	add(b, inProject(hook.Claude, repo))
	for name, c := range map[string]struct {
		self Command
		cwd  string
	}{"outside": {commandOf(b, hook.UserScope, ""), home}, "user": {commandOf(b, hook.UserScope, ""), repo}, "project": {commandOf(b, hook.ProjectScope, repo), repo}} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				turnOf(b, c.self, shellCall(name, c.cwd, "go test ./... -run Test"+strconv.Itoa(i)+" | tail -20"))
			}
		})
	}
}
