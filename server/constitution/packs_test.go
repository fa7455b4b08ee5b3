package constitution_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
)

func packRule(program string) string {
	return string(constitution.StampPackFile([]byte(ruleFile("pack: git\nenforce:\n  - command: {program: " + program + "}"))))
}

// `pack add` writes rule files only, so a pack may need no setting, constraint or other pack.
func TestEachPackStandsAloneAndCarriesItsChecksums(t *testing.T) {
	t.Parallel()
	require.NotEmpty(t, constitution.Packs())
	for _, pack := range constitution.Packs() {
		revision, problems := constitution.Lint(nil, minimal.with(folderOf(pack.Files)).files())
		require.Empty(t, lines(problems), pack.Name)
		for _, rule := range revision.Constitution.Rules {
			assert.Equal(t, pack.Name, rule.Pack, rule.ID)
			assert.False(t, rule.Routed(), rule.ID)
		}
		for _, file := range pack.Files {
			assert.Regexp(t, "(?m)^pack: "+pack.Name+"@[0-9a-f]{12}$", string(file.Data), file.Path)
		}
	}
}

// Folders that earlier releases wrote hold checksums made this way.
func TestThePackChecksumNeverChanges(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "---\npack: git@df27cd81a601\n---\nText.\n", string(constitution.StampPackFile([]byte("---\npack: git\n---\nText.\n"))))
}

func TestAFleetsUneditedPackRuleYieldsToTheOrganisationsVersion(t *testing.T) {
	t.Parallel()
	const file = "rules/packs/git/a.md"
	org := minimal.with(folder{file: packRule("new")}).files()
	revision, problems := constitution.Lint(org, folder{file: packRule("old")}.files())
	require.NotNil(t, revision, lines(problems))
	assert.Equal(t, []string{"new"}, revision.Constitution.Rules[0].Enforce[0].Command.Programs)
	wantProblem(t, problems, file+"…applies instead")

	_, problems = constitution.Lint(org, folder{file: packRule("old") + "Mine.\n"}.files())
	wantProblem(t, problems, file+"…not overridable")
}

func TestAPackRuleIsNoDuplicateDefinition(t *testing.T) {
	t.Parallel()
	const text = `Never discard work that has not been committed to the repository.
Stash the changes with a clear message before switching branches.
Check the status of the working tree before every reset or clean.
Keep unmerged branches until a reviewer has accepted their commits.
Ask a person before expiring the reflog or pruning loose objects.
`
	both := func(head string) string {
		rule := "---\n" + head + "enforce:\n  - command: {program: git}\n---\n" + text
		_, problems := constitution.Lint(nil, minimal.with(folder{"rules/mine.md": text, "rules/packs/git/a.md": rule}).files())
		return strings.TrimSpace(lines(problems))
	}
	assert.Contains(t, both(""), "defines the same thing")
	assert.Empty(t, both("pack: git\n"))
}
