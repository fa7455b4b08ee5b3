package glob

import (
	"path"
	"slices"
	"strings"
)

// leftovers are what builds, editors and file managers leave behind. Clearing them from a whole
// tree aims at no protected folder.
var leftovers = parseNames(`*.pyc *.pyo *.py[co] *.py[cod] __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox
	*.egg-info .ipynb_checkpoints .coverage node_modules *.tsbuildinfo *.o *.obj *.class *.gcda *.gcno
	*.tmp *.bak *.orig *.rej *.swp *.swo *.sw? *~ .DS_Store ._* Thumbs.db`)

// isToolState reports whether the glob lies in a folder of git or of an agent, which a search and
// replace across the project does not aim at.
func (g *Pattern) isToolState() bool {
	return g.names[0].text == ".git" || isAgentFolder(g.names)
}

// isAgentFolder reports whether names start with a folder in which an agent host keeps its settings.
func isAgentFolder(names []name) bool {
	if len(names) > 1 && names[0].text == ".github" {
		return names[1].text == "hooks" || names[1].text == "copilot"
	}
	return len(names) > 0 && slices.Contains([]string{".claude", ".codex", ".gemini", ".opencode"}, names[0].text)
}

// missesNestedSettings reports whether the glob is about an agent's settings in any folder, as
// **/.claude/settings.json is, and the path does not name their folder. Few folders have any.
func (g *Pattern) missesNestedSettings(p *Path) bool {
	return g.names[0].kind == anyDepth && isAgentFolder(g.names[1:]) &&
		!slices.ContainsFunc(p.names, func(n name) bool { return n.kind == literal && compareNames(g.names[1], n) == byName })
}

// Contents lists the names that a folder surely holds, and those that it may.
type Contents struct{ sure, likely []name }

var governance = &Contents{
	sure:   parseNames("constitution.md constraints-registry.json capabilities.json charter.yaml rules skills SKILL.md"),
	likely: parseNames("*.md *.mdc"),
}

var (
	settings = &Contents{likely: parseNames("*.json *.jsonl *.toml")}
	plugins  = &Contents{likely: parseNames("*.js *.ts")}
)

// knownFolders belong to Charter or to a well-known tool, so what they hold is known.
var knownFolders = map[string]*Contents{
	"governance":           governance,
	".git/hooks":           {sure: parseNames("pre-commit pre-push pre-merge-commit pre-rebase commit-msg prepare-commit-msg")},
	".config/charter":      {likely: parseNames("*.token *.key *.json *.yaml")},
	".local/share/charter": {sure: parseNames("admin.token orchestrator.token signing.key postgres.pgpass postgres.url")},
	".ssh":                 {sure: parseNames("id_rsa id_ecdsa id_ed25519"), likely: parseNames("*.pem *.key")},
	".gnupg":               {likely: parseNames("*.key *.gpg *.kbx")},

	".local/state/charter": settings, ".github/hooks": settings, ".copilot/hooks": settings,
	".cache/charter/hook": settings, "Caches/charter/hook": settings, ".codex/skills/.system": {likely: parseNames("*.md")},
	".config/opencode/plugin": plugins, ".config/opencode/plugins": plugins,
	"etc/claude-code": settings, "etc/codex": settings, "etc/gemini-cli": settings, "etc/github-copilot": settings, "etc/opencode": settings,
	"Application Support/ClaudeCode": settings, "Application Support/GeminiCli": settings, "Application Support/opencode": settings,
}

// WithGovernanceFiles returns what a governance folder holds when it also has files of these names.
func WithGovernanceFiles(names []string) *Contents {
	all := *governance
	all.sure = slices.Clip(all.sure)
	for _, text := range names {
		all.sure = append(all.sure, name{text: text})
	}
	return &all
}

// SetGovernance says what the governance folder holds, in case the pattern lies in it.
func (g *Pattern) SetGovernance(held *Contents) {
	if g.contents == governance {
		g.contents = held
	}
}

func parseNames(list string) []name {
	var names []name
	for pattern := range strings.FieldsSeq(list) {
		names = append(names, parseName(pattern))
	}
	return names
}

// knownFolder returns the contents of the folder that the names lead to, if they are known.
func knownFolder(names []name) *Contents {
	folder := ""
	for _, n := range slices.Backward(names) {
		folder = path.Join(n.text, folder)
		if known, ok := knownFolders[folder]; ok {
			return known
		}
	}
	return nil
}

// folderHolds says whether the glob's folder holds files of the name that a sweep picks.
func (g *Pattern) folderHolds(n name) traits {
	switch {
	case !n.selective() || g.startsAnywhere():
		return 0
	case g.contents == nil && slices.ContainsFunc(leftovers, n.isKindOf):
		return unrelated
	case g.contents == nil:
		return unsure
	case slices.ContainsFunc(g.contents.sure, func(held name) bool { return compareNames(held, n) != disjoint }):
		return 0
	case slices.ContainsFunc(g.contents.likely, func(held name) bool { return compareNames(held, n) == byName }):
		return unsure
	}
	return unrelated
}

func (n name) isKindOf(kind name) bool {
	return n == kind || n.kind == literal && compareNames(kind, n) != disjoint
}
