package constitution

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// ExportedSkill is a skill version as the live inventory has it.
type ExportedSkill struct {
	model.SkillProposal
	State   model.SkillState
	Created time.Time
}

// capabilities is the form of capabilities.json.
type capabilities struct {
	Skills          []capability `json:"skills"`
	PendingApproval []capability `json:"pending_approval"`
	Deprecated      []capability `json:"deprecated"`
}

type capability struct {
	Name           string            `json:"name"`
	Version        string            `json:"version"`
	Source         model.SkillSource `json:"source"`
	Generator      string            `json:"generator,omitempty"`
	Approved       bool              `json:"approved"`
	GovernanceRefs []string          `json:"governance_refs"`
	Created        string            `json:"created,omitempty"`
	Constraints    []string          `json:"constraints,omitempty"`
	Path           string            `json:"path,omitempty"`
}

// inheritedConstitution stands in where a fleet has no constitution.md of its own. It adds no text.
const inheritedConstitution = "<!-- This fleet adds nothing to the organisation's constitution. -->"

// Export returns a revision's files with the inventory brought up to date. Give it the skills in
// every state: one that was rejected, withdrawn, revoked or superseded is left out, and so is the
// folder that it once came from.
func Export(files []model.File, skills []ExportedSkill) []model.File {
	out := withoutImports(files, skills)
	if _, found := out[ConstitutionFile]; !found {
		out[ConstitutionFile] = []byte(inheritedConstitution + "\n")
	}
	if _, found := out[RegistryFile]; !found {
		out[RegistryFile] = []byte("{\n  \"constraints\": {}\n}\n")
	}
	out[CapabilitiesFile] = writeInventory(out, skills)
	exported := make([]model.File, 0, len(out))
	for _, name := range sortedKeys(out) {
		exported = append(exported, model.File{Path: name, Data: out[name]})
	}
	return exported
}

// withoutImports drops the skill folders that the inventory has taken over.
func withoutImports(files []model.File, skills []ExportedSkill) map[string][]byte {
	known := map[string]bool{}
	for _, skill := range skills {
		known[skill.Name], known[model.DigestFiles(skill.Files)] = true, true
	}
	l := assemble(nil, append([]model.File{}, files...)).fleet
	out := map[string][]byte{}
	for _, file := range files {
		s := l.skillOf(file.Path)
		if s == nil || s.canonical || l.imported[file.Path] || !known[s.Name] && !known[model.DigestFiles(s.Files)] {
			out[file.Path] = file.Data
		}
	}
	return out
}

// writeInventory adds the skills' files to out, and returns the capabilities.json that lists them.
func writeInventory(out map[string][]byte, skills []ExportedSkill) []byte {
	inventory := capabilities{Skills: []capability{}, PendingApproval: []capability{}, Deprecated: []capability{}}
	sections := map[model.SkillState]*[]capability{
		model.SkillApproved: &inventory.Skills, model.SkillDeprecated: &inventory.Deprecated,
		model.SkillPending: &inventory.PendingApproval, model.SkillBlocked: &inventory.PendingApproval,
		model.SkillSuspended: &inventory.PendingApproval,
	}
	taken := map[string]bool{}
	for name := range out {
		if rest, found := strings.CutPrefix(name, skillsDir+"/"); found {
			folder, _, _ := strings.Cut(rest, "/")
			taken[strings.ToLower(folder)] = true
		}
	}
	for _, skill := range slices.SortedFunc(slices.Values(skills), approvedFirst) {
		section := sections[skill.State]
		if section == nil {
			continue
		}
		entry := capability{
			Name: skill.Name, Version: skill.Version, Source: cmp.Or(skill.Source, model.SkillCurated), Generator: skill.Generator,
			Approved: skill.State == model.SkillApproved, GovernanceRefs: append([]string{}, skill.GovernanceRefs...), Constraints: skill.Constraints,
		}
		if !skill.Created.IsZero() {
			entry.Created = skill.Created.UTC().Format(time.DateOnly)
		}
		if len(skill.Files) > 0 {
			entry.Path = path.Join(skillsDir, freeFolder(taken, skill.SkillProposal))
		}
		for _, file := range skill.Files {
			out[entry.Path+"/"+file.Path] = file.Data
		}
		*section = append(*section, entry)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(inventory) // Text and booleans always encode.
	return text.Bytes()
}

func approvedFirst(a, b ExportedSkill) int {
	rank := func(s ExportedSkill) int {
		if s.State == model.SkillApproved {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(rank(a), rank(b)), b.Created.Compare(a.Created), cmp.Compare(a.Version, b.Version))
}

var unsafeInFolder = model.LazyRegexp(`[^\pL\pN@.+_-]`)

// freeFolder returns NAME for the first version of a skill, and NAME@VERSION for the others.
func freeFolder(taken map[string]bool, skill model.SkillProposal) string {
	versioned := unsafeInFolder().ReplaceAllString(skill.Name+"@"+skill.Version, "-")
	folder, _, _ := strings.Cut(versioned, "@")
	if taken[strings.ToLower(folder)] {
		folder = versioned
	}
	for n := 2; taken[strings.ToLower(folder)]; n++ {
		folder = fmt.Sprintf("%s-%d", versioned, n)
	}
	taken[strings.ToLower(folder)] = true
	return folder
}
