package constitution_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
}

// wantOnlyShared fails unless the set holds so many files that say "Shared", and none that says "Mine".
func wantOnlyShared(t *testing.T, files []model.File, count int) {
	t.Helper()
	if all := fmt.Sprint(folderOf(files)); strings.Contains(all, "Mine") || strings.Count(all, "Shared") != count {
		t.Errorf("want %d shared files and no private one: %s", count, all)
	}
}

func TestPrivateFilesAreNotPublished(t *testing.T) {
	t.Parallel()
	root := folder{
		"governance/constitution.md": "Be careful.", "governance/charter.yaml": "include: ..",
		"governance/_included/old/CLAUDE.local.md": "Mine", ".gitignore": "notes/\n.env\nme.mdc\nforced.mdc\n.claude/skills/mine\nbuilt/\n",
		"CLAUDE.md": "Shared @notes/a.md @.env @CLAUDE.local.md", "CLAUDE.local.md": "Mine @only.md", "only.md": "Mine", "notes/a.md": "Mine", ".env": "Mine",
		".claude/rules/x.local.md": "Mine", ".cursor/rules/me.mdc": "Mine", ".cursor/rules/forced.mdc": "Shared", ".cursor/rules/new.mdc": "Shared",
		"AGENTS.md": "Shared", "AGENTS.override.md": "Mine", "api/AGENTS.md": "Replaced", "api/AGENTS.override.md": "Shared",
		".claude/skills/mine/SKILL.md": skillFile("name: Mine"), ".claude/skills/ours/SKILL.md": skillFile("name: Shared"), ".claude/skills/ours/.env": "Mine",
		"inner/.gitignore": "GEMINI.md", "inner/GEMINI.md": "Mine", "built/deep/AGENTS.md": "Generated",
	}.write(t)
	must(t, os.Symlink("CLAUDE.local.md", filepath.Join(root, "GEMINI.md")))
	git(t, root, "init")
	git(t, root, "add", "-f", "api", ".cursor/rules/forced.mdc")
	git(t, root, "init", "inner")

	files, problems := constitution.ReadDir(filepath.Join(root, "governance"), nil)
	wantOnlyShared(t, files, 6)
	_, more := constitution.Lint(nil, files)
	for _, want := range []string{
		"CLAUDE.local.md: warning: not published…one person's own", "notes/a.md: warning: not published…git ignores", "GEMINI.md: warning: not published…a link",
		"AGENTS.override.md: warning: not published…does not track", ".claude/skills/mine/SKILL.md: warning: not published", "api/AGENTS.md: note: …AGENTS.override.md",
		"built/deep/AGENTS.md: warning: not published",
	} {
		wantProblem(t, append(problems, more...), want)
	}
	for _, named := range []string{"built", "built/deep"} {
		files, problems = constitution.ReadDir(minimal.write(t), []string{filepath.Join(root, named)})
		if !strings.Contains(fmt.Sprint(folderOf(files)), "Generated") || len(problems) > 0 {
			t.Errorf("%s is ignored, but was named as a root: %v", named, lines(problems))
		}
	}
}

func TestSettingsInTheHomeFolderAreNotPublished(t *testing.T) {
	home := folder{".claude/CLAUDE.md": "Mine", ".codex/AGENTS.md": "Mine", "app/.claude/CLAUDE.md": "Shared", "app/CLAUDE.local.md": "Mine"}.write(t)
	t.Setenv("HOME", home)
	files, problems := constitution.ReadDir(minimal.write(t), []string{home})
	wantOnlyShared(t, files, 1)
	wantProblem(t, problems, ".claude/CLAUDE.md: warning: not published…home folder")
}

func TestPrivacySettings(t *testing.T) {
	t.Parallel()
	with := func(privacy string) []model.File {
		return []model.File{{Path: "constitution.md", Data: []byte("Be careful.")}, {Path: "charter.yaml", Data: []byte("privacy: " + privacy)}}
	}
	org := with(`{mask: 'A-\d{4,6}', output: checks, retention: 90d}`)
	if got := fmt.Sprint(lint(t, org, with(`{mask: ['B-\d+'], output: none, retention: 2d}`)).Privacy); got != `{[A-\d{4,6} B-\d+] none 48h0m0s}` {
		t.Errorf("got %s", got)
	}
	for privacy, want := range map[string]string{
		"{output: all}": "cannot keep more", "{output: check}": `did you mean "checks"`, "{mask: ['(']}": "missing closing", "{mask: ['x*']}": "empty text",
		"{retention: 91d}": "cannot raise", "{retention: 30}": "such as 90d", "{retention: 0d}": "such as 90d", "{retention: -1h}": "such as 90d", "{retention: [1d]}": "such as 90d",
		"{mask: ['.+']}": "ordinary text", "{mask: [" + strings.Repeat("zz, ", 51) + "]}": "the limit is 50",
	} {
		_, problems := constitution.Lint(org, with(privacy))
		wantProblem(t, problems, "charter.yaml:1: error: …"+want)
	}
}

func TestAShorterRetentionMustBeConfirmed(t *testing.T) {
	t.Parallel()
	retaining := func(days time.Duration) *model.Constitution {
		return &model.Constitution{Privacy: model.Privacy{Retention: days * model.Day}}
	}
	for days, want := range map[[2]time.Duration]int{{0, 90}: 1, {90, 30}: 1, {90, 90}: 0, {30, 90}: 0, {90, 0}: 0} {
		if got := constitution.CompareRules(retaining(days[0]), retaining(days[1])); len(got) != want || want == 1 && !got[0].Weakens() {
			t.Errorf("from %d days to %d: %v", days[0], days[1], got)
		}
	}
}
