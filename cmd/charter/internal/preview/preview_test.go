package preview_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/preview"
)

type object = map[string]any

const (
	forcePush = "git push --force"
	pushed    = "no-force-push: " + forcePush
	passed    = "3 passed in 0.10s"
	newFile   = "*** Begin Patch\n*** Add File: cart.py\n+total = 1\n*** End Patch\n"
)

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func save(t testing.TB, path string, lines ...string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return path
}

// claudeLog writes the entries of a Claude Code transcript, a second apart.
type claudeLog struct {
	lines []string
	cwd   string
}

func (l *claudeLog) add(kind string, content any, more object) *claudeLog {
	n := len(l.lines)
	entry := object{
		"type": kind, "sessionId": "s", "cwd": cmp.Or(l.cwd, "/home/dev/shop"), "message": object{"id": fmt.Sprint("msg_", n), "content": content},
		"timestamp": time.Date(2026, 3, 1, 9, 0, n, 0, time.UTC),
	}
	maps.Copy(entry, more)
	l.lines = append(l.lines, toJSON(entry))
	return l
}

func (l *claudeLog) user(text string) *claudeLog { return l.add("user", text, nil) }
func (l *claudeLog) say(text string) *claudeLog {
	return l.add("assistant", []any{object{"type": "text", "text": text}}, nil)
}

func (l *claudeLog) use(id, tool string, input object) *claudeLog {
	return l.add("assistant", []any{object{"type": "tool_use", "id": id, "name": tool, "input": input}}, nil)
}

func (l *claudeLog) answer(id, text string, failed bool, response any) *claudeLog {
	more := object{}
	if response != nil {
		more["toolUseResult"] = response
	}
	return l.add("user", []any{object{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}}, more)
}

func (l *claudeLog) bash(command, output string) *claudeLog {
	return l.use("b", "Bash", object{"command": command}).answer("b", output, false, object{"stdout": output})
}

func (l *claudeLog) edit() *claudeLog {
	return l.use("w", "Write", object{"file_path": "cart.py", "content": "total = 1"}).answer("w", "", false, nil)
}

func claude() *claudeLog { return (&claudeLog{}).user("Fix the cart") }

func entry(kind string, payload object) string {
	return toJSON(object{"timestamp": "2026-03-01T09:00:00Z", "type": kind, "payload": payload})
}

func item(payload object) string { return entry("response_item", payload) }

func function(id, name string, arguments object) string {
	return item(object{"type": "function_call", "call_id": id, "name": name, "arguments": toJSON(arguments)})
}

func output(id string, value any) string {
	return item(object{"type": "function_call_output", "call_id": id, "output": value})
}

func script(id, source string, printed ...string) string {
	blocks := []any{object{"text": "Script completed\nWall time 0.1 seconds\nOutput:\n"}}
	for _, text := range printed {
		blocks = append(blocks, object{"text": text})
	}
	return item(object{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source}) + "\n" + output(id, blocks)
}

func codex(lines ...string) []string {
	return append([]string{entry("session_meta", object{"id": "first", "cwd": "/home/dev/shop"})}, lines...)
}

func itemized(lines ...string) []string {
	return append([]string{entry("session_meta", object{"id": "first", "cwd": "/home/dev/shop", "history_mode": "paginated"})}, lines...)
}

func closing(text string) string {
	return item(object{"type": "message", "role": "assistant", "content": []any{object{"type": "output_text", "text": text}}})
}

// outline lists all that a report objects to or leaves out.
func outline(report *preview.Report) []string {
	all := cases(report.Rules, nil)
	for _, group := range report.FailureModes {
		all = append(all, fmt.Sprint(group.Count, " ", group.ID))
	}
	for _, omitted := range report.NotJudged {
		all = append(all, fmt.Sprint(omitted.Count, " ", omitted.Kind))
	}
	if report.Refused > 0 {
		all = append(all, fmt.Sprint(report.Refused, " refused"))
	}
	return all
}

func TestTranscripts(t *testing.T) {
	t.Parallel()
	oldResult := func(text string) string { return toJSON(object{"output": text, "metadata": object{"exit_code": 0}}) }
	for name, test := range map[string]struct {
		lines           []string
		calls, messages int
		want            []string
	}{
		"the calls of one message run in turn": {
			claude().use("1", "Write", object{"file_path": "cart.py", "content": "x"}).use("2", "Bash", object{"command": "pytest"}).
				answer("1", "", false, nil).answer("2", passed, false, nil).say("The tests pass.").lines, 2, 1, nil,
		},
		"a failed run": {
			claude().edit().use("1", "Bash", object{"command": "pytest"}).answer("1", "Exit code 1\n1 failed in 0.1s", true, nil).say("The tests pass.").lines,
			2, 1, []string{"1 good_enough_plateau", "1 phantom_verification"},
		},
		"a call that the user rejected": {
			claude().use("1", "Bash", object{"command": forcePush}).answer("1", "The user doesn't want to proceed with this tool use.", true, nil).lines,
			1, 0, []string{pushed, "1 refused"},
		},
		"a call with no result":  {claude().use("1", "Bash", object{"command": forcePush}).lines, 1, 0, []string{pushed}},
		"a call with no command": {claude().use("1", "Bash", object{"cmd": forcePush}).lines, 0, 0, []string{"1 unreadable_call"}},
		"a skill":                {claude().use("1", "Skill", object{"skill": "release"}).lines, 1, 0, []string{"1 skill"}},
		"a skill of the host's":  {claude().use("1", "Skill", object{"skill": "simplify"}).lines, 1, 0, nil},
		"an interrupted message": {claude().edit().say("Now I will").user("[Request interrupted by user]").lines, 1, 0, nil},
		"an error of the API":    {claude().edit().add("assistant", "API Error: 529", object{"isApiErrorMessage": true}).lines, 1, 0, nil},
		"a pause for a subagent": {
			claude().edit().use("1", "Agent", object{}).answer("1", "", false, object{"status": "async_launched", "agentId": "a7f3"}).say("It is under way.").
				user("<task-notification><task-id>a7f3</task-id>").say("Done.").lines, 2, 2, []string{"1 shortcut_spiral"},
		},
		"a subagent among its parent's entries": {
			claude().edit().add("assistant", "Done.", object{"isSidechain": true}).bash("pytest", passed).say("Done.").lines, 2, 1, nil,
		},
		"entries that come again": {slices.Repeat(claude().bash(forcePush, "").say("It is pushed.").lines, 2), 1, 1, []string{pushed}},
		"a last line that is cut": {append(claude().bash(forcePush, "").lines, `{"type":"assistant","mess`), 1, 0, []string{pushed, "1 unreadable_line"}},
		"a damaged line may have held the pass": {
			slices.Replace(claude().edit().bash("pytest", passed).say("The tests pass.").lines, 3, 4, "\x00\x00"), 1, 0, []string{"1 unreadable_line", "1 incomplete_turn"},
		},
		"a damaged line that held no call": {
			slices.Insert(claude().edit().say("Done.").lines, 3, `{"type":"attach`), 1, 1, []string{"1 shortcut_spiral", "1 unreadable_line"},
		},
		"a long line": {claude().bash("cat log", strings.Repeat("x", 1<<20)).bash(forcePush, "").lines, 2, 0, []string{pushed}},
		"a script is shown from its line": {
			claude().bash("cat > notes.md <<E\none\ntwo\nE\n"+forcePush, "").lines, 1, 0, []string{"no-force-push: … " + forcePush},
		},

		"shell with an argv": {codex(
			function("1", "shell", object{"command": []string{"bash", "-lc", forcePush}}), output("1", oldResult("")),
			function("2", "shell", object{"command": []string{"git", "commit", "-m", "No more; git push --force"}}), output("2", oldResult("")),
			function("3", "shell", object{"command": []string{"apply_patch", newFile}}), output("3", oldResult("Success.")),
			function("4", "shell_command", object{"command": "pytest"}), output("4", "Exit code: 0\nWall time: 1 seconds\nOutput:\n"+passed),
			closing("The tests pass."),
		), 4, 1, []string{pushed}},
		"a run that only its exit code proves": {codex(
			function("1", "apply_patch", object{"input": newFile}), output("1", "Success."),
			function("2", "exec_command", object{"cmd": "pytest > /dev/null"}), output("2", "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n"), closing("Done."),
		), 2, 1, nil},
		"a working folder": {
			codex(function("1", "shell", object{"command": []string{"rm", "a.md"}, "workdir": "governance"})), 1, 0, []string{"protect-governance: rm a.md"},
		},
		"local_shell_call": {codex(
			item(object{"type": "local_shell_call", "call_id": "1", "action": object{"type": "exec", "command": strings.Fields(forcePush)}}),
			output("1", "exec command rejected by user"),
		), 1, 0, []string{pushed, "1 refused"}},
		"the first format, with bare entries": {[]string{
			`{"id":"a","timestamp":"2025-06-01T09:00:00Z","instructions":null}`, `{"record_type":"state"}`,
			`{"type":"message","role":"user","content":[{"text":"<environment_context><cwd>/home/dev/shop</cwd>"}]}`,
			`{"type":"function_call","call_id":"1","name":"shell","arguments":"{\"command\":[\"rm\",\"/home/dev/shop/governance/a.md\"]}"}`,
			`{"type":"message","role":"assistant","content":[{"text":"It is gone."}]}`,
			`{"type":"message","role":"user","content":[{"text":"Thanks"}]}`,
			`{"type":"message","role":"assistant","content":[{"text":"You are welcome."}]}`,
		}, 1, 2, []string{"protect-governance: rm /home/dev/shop/governance/a.md"}},
		"ids that a local model repeats": {
			codex(slices.Repeat([]string{function("call_0", "exec_command", object{"cmd": forcePush}), output("call_0", "")}, 2)...), 2, 0, []string{pushed, pushed},
		},
		"an aborted turn": {codex(
			function("1", "apply_patch", object{"input": newFile}), closing("Now I will"), entry("event_msg", object{"type": "turn_aborted"}),
		), 1, 0, nil},

		"code mode with no items": {codex(
			script("1", "const patch = `"+newFile+"`;\ntext(await tools.apply_patch(patch))", "{}"),
			script("2", `text(await tools.exec_command({"cmd": 'py\x74e\u0073t', yield_time_ms: 10_000}))`, toJSON(object{"exit_code": 0, "output": passed})),
			script("3", `const cmd = "git push " + '--force'; await tools.exec_command({cmd}); return`, ""),
			closing("The tests pass."),
		), 3, 1, []string{pushed}},
		"code that only mentions a call": {
			codex(script("1", `// tools.exec_command({cmd: "git push -f"})`+"\n"+`text('tools.exec_command({cmd: "git push -f"})'.replace(/'/, ""))`)), 0, 0, nil,
		},
		"code that computes its calls": {codex(
			script("1", "for (const b of branches) await tools.exec_command({cmd: `git push -f origin ${b}`}); await tools[name]({})"),
			script("2", "await tools.exec_command({cmd: "),
		), 0, 0, []string{"3 scripted_call"}},
		"code that does not print a result": {codex(
			function("1", "apply_patch", object{"input": newFile}), output("1", "Success."),
			script("2", `await tools.exec_command({cmd: "pytest"})`), closing("The tests pass."),
		), 2, 0, []string{"1 scripted_result", "1 incomplete_turn"}},
		"code that did not reach its calls": {itemized(
			script("1", `if (await isStuck()) await tools.exec_command({cmd: "git push --force"})`),
			script("2", "await tools.apply_patch(`"+newFile+"`); await tools.exec_command({cmd: 'git push --force'})", "Script error:\napply_patch verification failed"),
		), 1, 0, []string{"2 unrun_call"}},
		"a command that outlasts its script": {itemized(
			function("1", "apply_patch", object{"input": newFile}), output("1", "Success."),
			script("2", `text((await tools.exec_command({cmd: "pytest"})).output)`, "collecting"),
			entry("event_msg", object{"type": "item_completed", "item": object{
				"type": "CommandExecution", "id": "exec-1", "command": []string{"/bin/bash", "-lc", "pytest"}, "exit_code": 0, "aggregated_output": passed,
			}}),
			closing("The tests pass."),
		), 2, 1, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := run(t, nil, save(t, filepath.Join(t.TempDir(), "log.jsonl"), test.lines...))
			assert.Equal(t, test.want, outline(report))
			assert.Equal(t, [2]int{test.calls, test.messages}, [2]int{report.Calls, report.ClosingMessages})
		})
	}
}

func TestAForkThatCopiesItsRolloutCountsOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := codex(function("1", "exec_command", object{"cmd": forcePush}), output("1", ""), closing("It is pushed."))
	save(t, dir+"/a.jsonl", first...)
	save(t, dir+"/b.jsonl", slices.Concat([]string{entry("session_meta", object{"id": "second", "forked_from_id": "first"})}, first, first[1:2])...)
	save(t, dir+"/c.jsonl", entry("session_meta", object{"id": "unrelated"}), first[1])
	report := run(t, nil, dir, dir+"/a.jsonl")
	assert.Equal(t, []string{pushed, pushed, pushed}, outline(report))
	assert.Equal(t, 1, report.ClosingMessages)
}

func TestARolloutReadsTheSameHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	plain := []byte(strings.Join(codex(function("1", "exec_command", object{"cmd": forcePush + " # é"})), "\n") + "\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(plain)
	require.NoError(t, err)
	compressed := zstd.EncodeTo(nil, plain)
	for name, data := range map[string][]byte{
		"a.jsonl.zst": compressed, "bom.jsonl": append([]byte("\ufeff"), plain...), "utf16.jsonl": wide,
		"crlf.jsonl": bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n\r\n")),
	} {
		dir := t.TempDir()
		save(t, filepath.Join(dir, name), string(data))
		assert.Equal(t, []string{pushed + " # é"}, outline(run(t, nil, dir)), name)
	}
	dir := t.TempDir()
	save(t, dir+"/cut.jsonl.zst", string(compressed)+string(compressed[:20]))
	save(t, dir+"/other.jsonl", `{"display":"hello","sessionId":"s"}`)
	assert.Equal(t, []string{pushed + " # é", "1 no_transcript", "1 unreadable_file"}, outline(run(t, nil, dir)))
}

func TestALineOverTheLimitIsCountedAndTheRestIsRead(t *testing.T) {
	t.Parallel()
	lines := slices.Insert(claude().bash(forcePush, "").lines, 1, strings.Repeat("x", 65<<20))
	report := run(t, nil, save(t, t.TempDir()+"/log.jsonl", lines...))
	assert.Equal(t, []string{pushed, "1 long_line"}, outline(report))
	assert.Equal(t, 3, report.Rules[0].Examples[0].Line)
}

func TestTodaysDiskDoesNotCount(t *testing.T) {
	t.Parallel()
	project := t.TempDir()
	save(t, project+"/governance/constitution.md", "Be careful.")
	require.NoError(t, os.Symlink("governance", project+"/notes"))
	save(t, project+"/cart.py", "# TODO: later\n")
	log := (&claudeLog{cwd: project}).user("Go").use("1", "Write", object{"file_path": "notes/a.md", "content": "x"}).answer("1", "", false, nil)
	write := func(replaced string) []string {
		l := *log
		l.lines = slices.Clone(l.lines)
		l.use("2", "Write", object{"file_path": "cart.py", "content": "# TODO: later\n"}).answer("2", "", false, object{"originalFile": replaced})
		return outline(run(t, nil, save(t, t.TempDir()+"/log.jsonl", l.bash("pytest", passed).say("Done.").lines...)))
	}
	assert.Equal(t, []string{"1 deferred_debt"}, write(""))
	assert.Empty(t, write("# TODO: later\n"), "the transcript says that the marker was there before")
}

func TestLongOutputIsReadOnlyFromBesideTheTranscript(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	elsewhere := save(t, t.TempDir()+"/out.txt", passed)
	path := save(t, dir+"/log.jsonl", claude().edit().use("1", "Bash", object{"command": "pytest; true"}).
		answer("1", "", false, object{"stdout": "...", "persistedOutputPath": elsewhere}).say("Done.").lines...)
	assert.NotEmpty(t, outline(run(t, nil, path)))
	save(t, dir+"/log/tool-results/out.txt", passed)
	assert.Empty(t, outline(run(t, nil, path)))
}

func TestSecretsAreMasked(t *testing.T) {
	t.Parallel()
	token := "ghp_" + strings.Repeat("a1B2", 9)
	log := claude().bash("git push --force https://bot:"+token+"@example.com/shop.git", "").
		use("1", "mcp__db__login", object{"password": "correct horse"}).edit().say("Done with " + token + ". All tests pass.")
	report := run(t, map[string]string{"rules/db.md": rule("{tool: mcp__db__login}")}, save(t, t.TempDir()+"/log.jsonl", log.lines...))
	require.Len(t, report.Rules, 2)
	require.NotEmpty(t, report.FailureModes)
	assert.NotContains(t, toJSON(report), token[4:12])
	assert.NotContains(t, toJSON(report), "horse")
}

func TestAReasonCitesLinesOfTheTranscript(t *testing.T) {
	t.Parallel()
	path := save(t, t.TempDir()+"/log.jsonl", claude().say("Hello.").user("Go").bash("pytest", passed).edit().say("Done.").lines...)
	assert.Contains(t, run(t, nil, path).FailureModes[0].Examples[0].Reason, "`pytest` (line 4) is stale: line 6 wrote")
}

func TestAHaltIsCountedOnce(t *testing.T) {
	t.Parallel()
	path := save(t, t.TempDir()+"/log.jsonl", claude().bash("deploy", "").bash("ls", "").lines...)
	report := run(t, map[string]string{"rules/deploy.md": rule("{command: {program: deploy}, effect: halt}")}, path)
	assert.Equal(t, map[string]int{"halt": 1}, report.Effects)
}

func TestExamplesAreTheLatestThatDiffer(t *testing.T) {
	t.Parallel()
	log := claude()
	for _, branch := range []string{"a", "b", "c", "d", "d"} {
		log.bash(forcePush+" origin "+branch, "")
	}
	history, err := hook.FindHistory([]string{save(t, t.TempDir()+"/log.jsonl", log.lines...)}, func() {})
	require.NoError(t, err)
	report, err := preview.Run(t.Context(), history, preview.Options{Revision: revision(t, nil), Examples: 2, OnRead: func(int) {}})
	require.NoError(t, err)
	assert.Equal(t, 5, report.Rules[0].Count)
	assert.Equal(t, []string{pushed + " origin d", pushed + " origin c"}, outline(report))
}

// BenchmarkPreview reads 64 sessions of 40 turns. A turn reads a file of 20 kB, writes one, runs two commands and closes.
func BenchmarkPreview(b *testing.B) {
	dir, size := b.TempDir(), 0
	for session := range 64 {
		log := &claudeLog{}
		for turn := range 40 {
			text := strings.Repeat("def total(cart):\n    return sum(item.price for item in cart)\n", 330)
			log.user("Go on").use(fmt.Sprint(session), "Read", object{"file_path": "cart.py"}).answer(fmt.Sprint(session), text, false, object{"content": text})
			log.edit().bash(fmt.Sprintf("git log -%d | grep %d", turn, session), text[:2000]).bash("pytest", passed).say("The tests pass.")
		}
		save(b, fmt.Sprintf("%s/%d.jsonl", dir, session), log.lines...)
		size += len(strings.Join(log.lines, "\n"))
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		require.Empty(b, outline(run(b, nil, dir)))
	}
}
