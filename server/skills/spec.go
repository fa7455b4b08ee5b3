package skills

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// The Agent Skills specification's limits, in characters.
const (
	maxDescription   = 1024
	maxCompatibility = 500
)

var specKeys = []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}

// checkSpec notes where SKILL.md departs from the Agent Skills specification. Hosts differ in what they put up with, so none of it blocks.
func (v *review) checkSpec() {
	head := v.folder.head
	note := func(key, fault, mend string) {
		v.report(model.SkillFinding{
			Kind: model.FindingSpecDeparture, Severity: model.FindingNote, File: v.folder.main.path, Line: max(head.Lines[key], 1),
			Message: fault + ", which departs from the Agent Skills specification; a host may not load the skill", Mend: mend,
		}, key)
	}
	if len(head.Fields) == 0 {
		note("", "the file has no frontmatter with a name and a description", "Open the file with both, between two lines of ---.")
		return
	}
	if !v.headIsYAML() {
		note("", "the frontmatter is not valid YAML", "Put quotes round each value that holds a colon or starts with a bracket.")
	}
	rename := "Write name: " + strings.ReplaceAll(v.proposal.Name, "_", "-")
	switch name := head.Text("name"); {
	case name == "":
		note("name", "the frontmatter has no name", rename+".")
	case name != v.proposal.Name:
		note("name", fmt.Sprintf("the name %q is not that of the skill's folder, %s", brief(name), v.proposal.Name), rename+".")
	case strings.Contains(name, "_"):
		note("name", "the name has an underscore", rename+", and propose it under that name.")
	}
	if head.Text("description") == "" {
		note("description", "the frontmatter has no description", "Say what the skill does and when to use it.")
	}
	for _, key := range specKeys {
		limit := map[string]int{"description": maxDescription, "compatibility": maxCompatibility}[key]
		switch length := utf8.RuneCountInString(head.Text(key)); {
		case key != "metadata" && isCollection(head.Fields[key]):
			note(key, key+" is a list or a map, and not text", "Write it as one string.")
		case limit > 0 && length > limit:
			note(key, fmt.Sprintf("%s has %d characters, over the limit of %d", key, length, limit), "Shorten it, and move the rest to the body.")
		}
	}
	if metadata, isMap := head.Fields["metadata"].(map[string]any); !isMap && head.Fields["metadata"] != nil || slices.ContainsFunc(slices.Collect(maps.Values(metadata)), isCollection) {
		note("metadata", "metadata is not a map of strings", "Give each key one string.")
	}
	if extra := slices.DeleteFunc(slices.Sorted(maps.Keys(head.Fields)), func(key string) bool { return slices.Contains(specKeys, key) }); len(extra) > 0 {
		note(extra[0], "the frontmatter has other keys ("+brief(strings.Join(extra, ", "))+")", "Move them under metadata, unless your host reads them.")
	}
}

func isCollection(value any) bool {
	switch value.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

// headIsYAML parses strictly what frontmatter reads leniently.
func (v *review) headIsYAML() bool {
	text, _ := frontmatter.Decode(v.proposal.Files[skillFileIndex(v.proposal.Files)].Data)
	head := frontmatter.Split(text).Head
	return !v.trySpend(64*len(head)) || yaml.Unmarshal([]byte(head), new(yaml.Node)) == nil
}
