package priors

import (
	"slices"
	"strings"
)

// leftovers are what builds, editors and file managers leave behind. Clearing them from a whole
// tree aims at no protected folder.
var leftovers = parseNames(`*.pyc *.pyo *.py[co] *.py[cod] __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox
	*.egg-info .ipynb_checkpoints .coverage node_modules *.tsbuildinfo *.o *.obj *.class *.gcda *.gcno
	*.tmp *.bak *.orig *.rej *.swp *.swo *.sw? *~ .DS_Store ._* Thumbs.db`)

// contents lists the names that a folder surely holds, and those that it may.
type contents struct{ sure, likely []name }

// knownFolders are Charter's and git's, so what they hold is known.
var knownFolders = map[string]contents{
	"governance": {
		sure:   parseNames("constitution.md constraints-registry.json capabilities.json charter.yaml rules skills SKILL.md"),
		likely: parseNames("*.md *.mdc"),
	},
	".git/hooks":           {sure: parseNames("pre-commit pre-push pre-merge-commit pre-rebase commit-msg prepare-commit-msg")},
	".config/charter":      {likely: parseNames("*.token *.key *.json *.yaml")},
	".local/share/charter": {sure: parseNames("admin.token orchestrator.token signing.key")},
}

func parseNames(list string) []name {
	var names []name
	for pattern := range strings.FieldsSeq(list) {
		names = append(names, parseName(pattern))
	}
	return names
}

// knownFolder returns the contents of the folder that the names lead to, if they are known.
func knownFolder(names []name) *contents {
	path := ""
	for _, n := range slices.Backward(names) {
		path = strings.TrimSuffix(n.text+"/"+path, "/")
		if known, ok := knownFolders[path]; ok {
			return &known
		}
	}
	return nil
}

// holds says whether the glob's folder holds files of the name that a sweep picks.
func (g *glob) holds(n name) traits {
	switch {
	case !n.selective() || g.floats():
		return 0
	case g.contents == nil && slices.ContainsFunc(leftovers, n.isKindOf):
		return foreign
	case g.contents == nil:
		return unsure
	case slices.ContainsFunc(g.contents.sure, func(held name) bool { return meet(held, n) != apart }):
		return 0
	case slices.ContainsFunc(g.contents.likely, func(held name) bool { return meet(held, n) == byName }):
		return unsure
	}
	return foreign
}

func (n name) isKindOf(kind name) bool {
	return n == kind || n.kind == literal && meet(kind, n) != apart
}
