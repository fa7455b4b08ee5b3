package skills

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

const refsKey = "governance_refs"

// Document returns the text by which a skill is routed and compared. An entry of an inventory has
// only its stated constraints to show.
func Document(p model.SkillProposal) model.SkillDocument {
	document := model.SkillDocument{Name: p.Name, Version: p.Version, Digest: model.DigestFiles(p.Files)}
	if len(p.Files) == 0 {
		document.Body = strings.Join(p.Constraints, "\n")
		return document
	}
	_, doc := readSkillFile(p)
	document.Description = strings.TrimSpace(doc.Text("description") + " " + doc.Text("when_to_use"))
	document.Body = doc.Body
	return document
}

// References returns a skill's governance references, each once: those of the request, then those
// that SKILL.md gives as governance_refs, at the top of its frontmatter or under metadata.
func References(p model.SkillProposal) []string {
	var names []string
	for _, ref := range references(p) {
		names = append(names, ref.name)
	}
	return names
}

type reference struct {
	name string
	at   model.Position
}

func references(p model.SkillProposal) []reference {
	var refs []reference
	index := map[string]int{}
	add := func(names []string, at model.Position) {
		for _, name := range names {
			name = strings.TrimSpace(name)
			if i, seen := index[name]; seen {
				refs[i].at = at
			} else if name != "" {
				index[name] = len(refs)
				refs = append(refs, reference{name, at})
			}
		}
	}
	file, doc := readSkillFile(p)
	add(p.GovernanceRefs, model.Position{File: file})
	metadata, _ := doc.Fields["metadata"].(map[string]any)
	for _, key := range []string{refsKey, "governance-refs"} {
		add(listed(doc.Fields[key]), model.Position{File: file, Line: doc.Lines[key]})
		add(listed(metadata[key]), model.Position{File: file, Line: doc.Lines["metadata"]})
	}
	return refs
}

// listed reads names from a list, or from text with commas or spaces between them: the Agent
// Skills format allows only text under metadata.
func listed(value any) []string {
	var names []string
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			names = append(names, listed(item)...)
		}
	default:
		for _, item := range frontmatter.SplitList(fmt.Sprint(value)) {
			names = append(names, strings.Fields(item)...)
		}
	}
	return names
}

func skillFileIndex(files []model.File) int {
	return slices.IndexFunc(files, func(f model.File) bool { return strings.EqualFold(f.Path, model.SkillFile) })
}

// readSkillFile returns the path and content of SKILL.md; both are empty where there is none to read.
func readSkillFile(p model.SkillProposal) (string, frontmatter.Document) {
	if i := skillFileIndex(p.Files); i >= 0 {
		if doc, err := frontmatter.Read(p.Files[i].Data); err == nil {
			return p.Files[i].Path, doc
		}
	}
	return "", frontmatter.Document{}
}
