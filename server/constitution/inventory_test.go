package constitution_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

func describeImports(c *model.Constitution) []string {
	var described []string
	for _, imp := range c.Imports {
		described = append(described, fmt.Sprintf("%s@%s %s files=%d approved=%v deprecated=%v", imp.Name, imp.Version, imp.Source, len(imp.Files), imp.Approved, imp.Deprecated))
	}
	return described
}

func TestImports(t *testing.T) {
	t.Parallel()
	c := lint(t, nil, minimal.with(folder{
		"skills/a/SKILL.md":       skillFile("name: a"),
		"skills/a/run.sh":         "true",
		"skills/b/SKILL.md":       skillFile("metadata: {version: 1.10}"),
		"skills/group/c/SKILL.md": skillFile("metadata: {version: '3'}"),
		"capabilities.json": `{
			"skills": [{"name": "a", "version": "2.0", "source": "generated", "approved": true}, {"name": "b", "version": "1.9"}, {"name": "old", "version": "1"}],
			"pending_approval": [{"name": "b", "version": "1.10", "approved": true}],
			"deprecated": ["old"]}`,
	}).files())
	want := []string{
		"a@2.0 generated files=2 approved=true deprecated=false",
		"b@1.9 curated files=0 approved=false deprecated=false",
		"old@1 curated files=0 approved=false deprecated=true",
		"b@1.10 curated files=1 approved=false deprecated=false",
		"c@3 curated files=1 approved=false deprecated=false",
	}
	if diff := cmp.Diff(want, describeImports(c)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnEditIsANewVersion(t *testing.T) {
	t.Parallel()
	version := func(text string) string {
		return lint(t, nil, minimal.with(folder{"skills/a/SKILL.md": text}).files()).Imports[0].Version
	}
	if first, again, edited := version("One."), version("One."), version("Two."); first != again || first == edited {
		t.Errorf("versions %s, %s and %s", first, again, edited)
	}
}

func TestExport(t *testing.T) {
	t.Parallel()
	skill := func(name, version string, state model.SkillState, refs ...string) constitution.ExportedSkill {
		return constitution.ExportedSkill{State: state, SkillProposal: model.SkillProposal{
			Name: name, Version: version, Source: model.SkillGenerated, GovernanceRefs: refs, Files: folder{"SKILL.md": "Version " + version}.files(),
		}}
	}
	inventoryOnly := skill("a", "0", model.SkillDeprecated)
	inventoryOnly.Files = nil
	files := folderOf(readDir(t, incidentDir)).with(folder{"skills/gone/SKILL.md": "Old.", "skills/a/SKILL.md": "Old.", "skills/a/old.sh": "true"}).files()
	exported := constitution.Export(files, []constitution.ExportedSkill{
		skill("a", "2", model.SkillBlocked, "unknown"), skill("a", "1", model.SkillApproved, "quality-loop"), inventoryOnly,
		skill("gone", "1", model.SkillRevoked), skill("aio", "9", model.SkillBlocked),
	})
	c := lint(t, nil, readDir(t, folderOf(exported).write(t)))
	want := []string{
		"a@1 generated files=1 approved=true deprecated=false",
		"a@2 generated files=1 approved=false deprecated=false",
		"aio@9 generated files=1 approved=false deprecated=false",
		"a@0 generated files=0 approved=false deprecated=true",
	}
	if diff := cmp.Diff(want, describeImports(c)); diff != "" {
		t.Errorf("imports (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(lint(t, nil, files).Constraints, c.Constraints); diff != "" || folderOf(exported)["skills/a/SKILL.md"] != "Version 1" {
		t.Errorf("constraints changed, or skills/a is not the approved version:\n%s", diff)
	}
}

func TestExportOfAFleetWithNoConstitution(t *testing.T) {
	t.Parallel()
	exported := constitution.Export(folder{"rules/a.md": "Text"}.files(), nil)
	if c := lint(t, minimal.files(), exported); len(exported) != 4 || c.Text != minimal["constitution.md"] {
		t.Errorf("%d files, text %q", len(exported), c.Text)
	}
}

func TestDiffFiles(t *testing.T) {
	t.Parallel()
	got := constitution.DiffFiles(
		folder{"same": "x\n", "edited": "a\nb\n", "gone": "x\n", "image": "\x00a", "saved": "x\n"}.files(),
		folder{"same": "x\n", "edited": "a\nc\n", "new": "y\n", "image": "\x00b", "saved": "x\r\n"}.files(),
	)
	want := []string{
		"--- a/edited", "+++ b/edited", "@@ -1,2 +1,2 @@", " a", "-b", "+c",
		"--- a/gone", "+++ /dev/null", "@@ -1,1 +0,0 @@", "-x",
		"Binary files a/image and b/image differ",
		"--- /dev/null", "+++ b/new", "@@ -0,0 +1,1 @@", "+y",
		"Files a/saved and b/saved differ only in encoding or line endings", "",
	}
	if diff := cmp.Diff(want, strings.Split(got, "\n")); diff != "" {
		t.Error(diff)
	}
}
