package constitution_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

var repository = folder{
	"governance/constitution.md":             "Be careful.",
	"governance/charter.yaml":                "include: ..",
	"governance/rules/style.md":              "Ours.",
	"governance/skills/own/SKILL.md":         skillFile("name: own"),
	"AGENTS.md":                              "For all agents.",
	"CLAUDE.md":                              "@AGENTS.md\nSee @docs/a.md. Not `@docs/code.md`, @types/node or me@docs/code.md\n@missing.md @~/mine.md",
	"docs/a.md":                              "Alpha @b.md",
	"docs/b.md":                              "Beta @a.md @c.md",
	"docs/c.md":                              "Gamma @d.md",
	"docs/d.md":                              "Delta @e.md",
	"docs/e.md":                              "Too deep",
	"docs/code.md":                           "Not imported",
	"app/[id]/AGENTS.md":                     "Nested.",
	"app/[id]/CLAUDE.md":                     "Nested.",
	".claude/rules/plain.md":                 "Plain.",
	".claude/rules/go/errors.md":             ruleFile("paths: '**/*.go, go.mod'"),
	".claude/rules/wrong-key.md":             ruleFile("globs: '**/*.go'"),
	".cursor/rules/style.mdc":                ruleFile("globs: **/*.{ts,tsx}, *.css\nalwaysApply: false"),
	".cursor/rules/manual.mdc":               "Manual.",
	".cursor/rules/notes.md":                 "Misnamed.",
	".cursor/rules/latin.mdc":                "caf\xe9",
	"web/.cursor/rules/on.mdc":               ruleFile("alwaysApply: true"),
	"web/.cursor/rules/ts.mdc":               ruleFile("globs: src/**, web/lib/**"),
	".github/copilot-instructions.md":        "Everywhere.",
	".github/instructions/a.instructions.md": ruleFile("applyTo: '**'"),
	".github/instructions/b.instructions.md": "Manual.",
	".github/instructions/c.md":              "Misnamed.",
	".agents/skills/pdf/SKILL.md":            skillFile("name: PDF Tools\ndescription: Use for: forms"),
	".agents/skills/pdf/AGENTS.md":           "Part of the skill.",
	".claude/skills/pdf/SKILL.md":            skillFile("name: PDF Tools\ndescription: Use for: forms"),
	".claude/skills/pdf/AGENTS.md":           "Part of the skill.",
	"node_modules/x/AGENTS.md":               "Not ours.",
	"vendor/x/AGENTS.md":                     "Not ours.",
}

func TestIncludes(t *testing.T) {
	t.Parallel()
	files, problems := constitution.ReadDir(filepath.Join(repository.write(t), "governance"), nil)
	revision, more := constitution.Lint(nil, files)
	if problems = append(problems, more...); model.HasErrors(problems) {
		t.Fatal(lines(problems))
	}
	var got []string
	for _, r := range revision.Constitution.Rules {
		got = append(got, fmt.Sprint(r.ID, " ", r.Source, " ", r.Paths, " ", r.Always))
	}
	want := []string{
		".cursor/rules/style.mdc .cursor/rules/style.mdc [**/*.{ts,tsx} *.css] false",
		"AGENTS AGENTS.md [] true",
		"CLAUDE CLAUDE.md [] true",
		"a .github/instructions/a.instructions.md [**] true",
		`app/[id]/AGENTS app/[id]/AGENTS.md [app/\[id\]/**] false`,
		"b .github/instructions/b.instructions.md [] false",
		"copilot-instructions .github/copilot-instructions.md [] true",
		"go/errors .claude/rules/go/errors.md [**/*.go go.mod] false",
		"manual .cursor/rules/manual.mdc [] false",
		"plain .claude/rules/plain.md [] true",
		"style rules/style.md [] false",
		"web/on web/.cursor/rules/on.mdc [web/**] false",
		"web/ts web/.cursor/rules/ts.mdc [web/src/** web/lib/**] false",
		"wrong-key .claude/rules/wrong-key.md [] true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("rules (-want +got):\n%s", diff)
	}
	claude, _ := revision.Constitution.Rule("CLAUDE")
	for text, count := range map[string]int{"Alpha": 1, "Beta": 1, "Delta": 1, "Too deep": 0, "Not imported": 0, "For all agents": 0} {
		if strings.Count(claude.Body, text) != count {
			t.Errorf("want %q %d times in:\n%s", text, count, claude.Body)
		}
	}
	if imports := revision.Constitution.Imports; len(imports) != 2 || imports[1].Name != "pdf-tools" || len(imports[1].Files) != 2 {
		t.Errorf("imports = %+v", imports)
	}
	for _, want := range []string{
		".cursor/rules/notes.md: warning: …end in .mdc", ".github/instructions/c.md: warning: …end in .instructions.md",
		".cursor/rules/latin.mdc:1: warning: …UTF-8", `.claude/rules/wrong-key.md:2: warning: …did you mean "paths"?`,
		"app/[id]/CLAUDE.md: note: …AGENTS.md", ".claude/skills/pdf/SKILL.md: note: …a copy",
		"CLAUDE.md: warning: @missing.md…no such file", "CLAUDE.md: warning: @~/mine.md…outside", "docs/d.md: warning: @e.md…four deep",
	} {
		wantProblem(t, problems, want)
	}
}

func TestSetStandsAlone(t *testing.T) {
	t.Parallel()
	read := func() []model.File {
		return readDir(t, filepath.Join(repository.write(t), "governance"), folder{"x.mdc": "From a flag."}.write(t))
	}
	files := read()
	if diff := cmp.Diff(files, read()); diff != "" {
		t.Errorf("the set depends on where the folder is:\n%s", diff)
	}
	again := readDir(t, folderOf(constitution.Export(files, nil)).write(t))
	if diff := cmp.Diff(lint(t, nil, files), lint(t, nil, again)); diff != "" {
		t.Errorf("an export reads differently:\n%s", diff)
	}
}

func TestRootInsideAToolsFolder(t *testing.T) {
	t.Parallel()
	repo := repository.write(t)
	for root, want := range map[string]string{
		".claude/rules": ".claude/rules/go/errors.md", ".claude": ".claude/rules/go/errors.md", ".cursor": "rules/manual.mdc", ".agents/skills/pdf": "pdf/SKILL.md",
	} {
		listing := constitution.List(nil, readDir(t, minimal.write(t), filepath.Join(repo, root)))
		if got := fmt.Sprint(listing); !strings.Contains(got, want) {
			t.Errorf("%s: no %s in %s", root, want, got)
		}
	}
}

func TestIncludedCanonicalSource(t *testing.T) {
	t.Parallel()
	dir := repository.with(folder{"governance/constraints-registry.json": `{"constraints": {"forms": {"canonical_source": ".agents/skills/pdf"}}}`}).write(t)
	c := lint(t, nil, readDir(t, filepath.Join(dir, "governance")))
	if len(c.Resolve("pdf-tools")) != 1 || len(c.CanonicalSkills) != 1 || len(c.Imports) != 1 {
		t.Errorf("constraints %+v, imports %+v", c.Constraints, c.Imports)
	}
}

func TestReadDirRefusals(t *testing.T) {
	t.Parallel()
	outside := folder{"a.md": "Outside."}.write(t)
	dir := minimal.with(folder{
		"charter.yaml": "include: [nowhere]", "rules/real.md": "Text", "rules/.DS_Store": "\x00", "rules/large.md": "",
		"guards/a.md": ruleFile("enforce:\n  - write: a"), "notes.txt": "Notes", ".env": "SECRET=1",
	}).write(t)
	must(t, os.Truncate(filepath.Join(dir, "rules/large.md"), constitution.MaxFileBytes+1))
	for link, target := range map[string]string{"out.md": filepath.Join(outside, "a.md"), "in.md": "real.md", "loop": ".", "dead.md": "gone.md"} {
		must(t, os.Symlink(target, filepath.Join(dir, "rules", link)))
	}
	files, problems := constitution.ReadDir(dir, nil)
	for _, want := range []string{
		"rules/out.md: error: …leads out", "rules/loop: error: …leads back", "rules/dead.md: error: …does not exist", "rules/large.md: error: …limit",
		"guards/a.md: error: …belongs in rules/", "notes.txt: note: not read", `charter.yaml:1: error: …"nowhere"`,
	} {
		wantProblem(t, problems, want)
	}
	if got := folderOf(files); got["rules/in.md"] != "Text" || got["rules/out.md"]+got[".env"]+got["rules/.DS_Store"] != "" {
		t.Errorf("files = %q", got)
	}
}

func TestReadSkill(t *testing.T) {
	t.Parallel()
	dir := folder{"skill.md": "Steps.", "scripts/run.sh": "true", ".git/HEAD": "x", "scripts/__pycache__/a.pyc": "x"}.write(t)
	files, err := constitution.ReadSkill(dir)
	must(t, err)
	if diff := cmp.Diff(folder{"SKILL.md": "Steps.", "scripts/run.sh": "true"}, folderOf(files)); diff != "" {
		t.Error(diff)
	}
	must(t, os.Symlink("skill.md", filepath.Join(dir, "alias.md")))
	for dir, want := range map[string]string{dir: "alias.md is refused: it is a link", t.TempDir(): "no SKILL.md", filepath.Join(dir, "skill.md"): "not a folder"} {
		if _, err := constitution.ReadSkill(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAScopeThatWouldBeLostIsReported(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		ruleFile("globs: **/*.ts **/*.tsx"):              "read as one glob",
		ruleFile("globs: *.php;*.inc"):                   "read as one glob",
		"---\nglobs:\n---\n---\nglobs: *.go\n---\nText.": "read as text",
		"````mdc\n---\nglobs: *.go\n---\nText.\n````\n":  "read as text",
		ruleFile("globs: My Docs/**, **/*.{ts, tsx}"):    "",
		"Write this:\n```\n---\nglobs: *.go\n---\n```\n": "",
	} {
		root := folder{"governance/constitution.md": "Be careful.", ".cursor/rules/a.mdc": text}.write(t)
		files, _ := constitution.ReadDir(filepath.Join(root, "governance"), []string{root})
		_, problems := constitution.Lint(nil, files)
		if got := fmt.Sprint(lines(problems)); !strings.Contains(got, want) || want == "" && len(problems) > 0 {
			t.Errorf("%q: want %q, got %s", text, want, got)
		}
	}
}
