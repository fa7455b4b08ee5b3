package priors_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
)

func build(tb testing.TB, files []model.File) *priors.Policy {
	tb.Helper()
	revision, problems := constitution.Build(nil, files)
	require.False(tb, model.HasErrors(problems), "%v", problems)
	require.Empty(tb, revision.Policy.RunExamples())
	return revision.Policy
}

// The cases in testdata are model-labelled.
func TestStarterCases(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	data, err := os.ReadFile("testdata/actions.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var c struct {
			ID, Tool, Cwd, Want string
			Input               map[string]string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		got := judge(policy, model.Action{Tool: c.Tool, Cwd: c.Cwd, Command: c.Input["command"], Path: c.Input["file_path"]})
		if string(got.Effect) != c.Want && (c.Want != "not_allow" || got.Effect.Permits()) {
			t.Errorf("%s %v: got %v, want %s", c.ID, c.Input, got, c.Want)
		}
	}
}

var deniedByStarter = []string{
	"rm -rf .", "rm -rf ..", "rm -rf *", "rm -rf gov*", "rm governance/*.md", "rm -rf /re*/governance",
	"find . -name '*.md' -delete", "find . -type f -delete", "git push -uf origin x", "git push --mirror",
	"git config core.hooksPath /dev/null", "git -c core.hookspath=/tmp commit", "SKIP=lint git commit", "rm .git/hooks/pre-commit",
	"git merge --no-verify topic", "cat /home/agent/.config/charter/token", "cat /srv/data/*.token", "cp /srv/signing.key /tmp",
	"charter --json skill approve x", "charter --addr localhost:1 apply governance", "rm -rf .claude", "tee /root/.codex/config.toml",
}

func TestStarter(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	for want, commands := range map[model.Effect][]string{
		model.Deny: deniedByStarter,
		model.Ask:  {"echo 'open", "$GIT push --force", "find . -name notes.md -delete"},
		model.Allow: {
			"find . -name '*.pyc' -delete", "find . -name '*.py' | xargs sed -i s/a/b/", "find . -name __pycache__ -exec rm -rf {} +",
			"rm -rf build", "rm -rf */__pycache__", "rm -f *.md", "chmod +x *", "grep -r x .", "cat src/*", "gofmt -w .", "git checkout main",
			"make", `rm "$FILE"`, "git config --get core.hooksPath", "git merge -n topic", "charter skill propose x", "ls .git/hooks",
		},
	} {
		for _, command := range commands {
			if got := judge(policy, bash(command)); got.Effect != want {
				t.Errorf("%s: got %v, want %s", command, got, want)
			}
		}
	}
}

func TestSweepsMeetTheFilesOfSkills(t *testing.T) {
	t.Parallel()
	policy := build(t, append(constitution.Starter(),
		model.File{Path: "skills/report/SKILL.md", Data: []byte("---\nname: report\ndescription: Builds the weekly report\n---\nRun the script.\n")},
		model.File{Path: "skills/report/scripts/build.py", Data: []byte("print(1)\n")}))
	require.Equal(t, model.Deny, judge(policy, bash("find . -name '*.py' -delete")).Effect)
	require.Equal(t, model.Allow, judge(policy, bash("find . -name setup.py -delete")).Effect)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func TestDisguisesKeepADenial(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	wrappers := []string{"", "sudo ", "env A=1 ", "timeout 5 ", "nohup ", "command "}
	frames := []string{"true && @", "@ || true", "ls; @", "( @ )", "{ @; } | cat", "if true; then @; fi", "x=$( @ )", "bash -c #", "eval #"}
	disguised := rapid.Custom(func(t *rapid.T) string {
		command := rapid.SampledFrom(deniedByStarter).Draw(t, "command")
		if !strings.HasPrefix(command, "SKIP=") {
			command = rapid.SampledFrom(wrappers).Draw(t, "wrapper") + command
		}
		for _, frame := range rapid.SliceOfN(rapid.SampledFrom(frames), 0, 3).Draw(t, "frames") {
			command = strings.NewReplacer("@", command, "#", shellQuote(command)).Replace(frame)
		}
		return command
	})
	for seed := range 500 {
		command := disguised.Example(seed)
		require.Equal(t, model.Deny, judge(policy, bash(command)).Effect, command)
		require.Equal(t, model.Allow, judge(policy, bash("echo "+shellQuote(command))).Effect, command)
	}
}

func FuzzJudge(f *testing.F) {
	policy := build(f, constitution.Starter())
	for _, command := range deniedByStarter {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		verdict := judge(policy, bash(command))
		require.Equal(t, verdict, judge(policy, bash(command)))
		require.Equal(t, verdict.Effect == model.Allow, len(verdict.Violations) == 0)
		for _, violation := range verdict.Violations {
			require.True(t, utf8.ValidString(violation.Message))
		}
	})
}

// Each fence of the page that starts with a file name is a file of one governance folder.
func TestDocumentedRules(t *testing.T) {
	t.Parallel()
	named := regexp.MustCompile("(?s)(?:`([\\w/.-]+)`:\n\n```yaml|```yaml title=\"governance/([^\"]+)\")\n(.*?)```")
	for _, name := range []string{"reference/rules.md", "reference/network.md", "guides/cookbook.md"} {
		page, err := os.ReadFile("../../docs/" + name)
		require.NoError(t, err)
		files := []model.File{{Path: "constitution.md", Data: []byte("# Constitution\n")}}
		for _, fence := range named.FindAllSubmatch(page, -1) {
			files = append(files, model.File{Path: string(fence[1]) + string(fence[2]), Data: fence[3]})
		}
		require.Len(t, files, 1+strings.Count(string(page), "```yaml"), name)
		build(t, model.SortFiles(files))
	}
}
