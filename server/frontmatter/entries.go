package frontmatter

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/server/model"
)

// entry is one top-level setting. Its line counts from 0 at the start of the head.
type entry struct {
	key, written string
	line         int
	value        any
}

const (
	// maxNesting bounds how deep a broken map is read again key by key.
	maxNesting = 4
	// valuesPerByte bounds what aliases may expand a text to.
	valuesPerByte = 4
)

var keyLine = model.LazyRegexp(`^(?:"([^"]+)"|'([^']+)'|([\pL_$][\pL\pN_.$-]*))[ \t]*:`)

// readEntries takes what YAML makes of the head and, where YAML fails, reads a key at a time, so
// that one broken value costs no other.
func readEntries(head string) []entry {
	entries := cutEntries(head)
	whole, ok := parseMap(head)
	if ok && len(entries) == 0 { // One flow map.
		for key, value := range whole {
			entries = append(entries, entry{key: key, value: value})
		}
		return entries
	}
	kept := entries[:0]
	for _, e := range entries {
		value, found := whole[e.key]
		switch {
		case !ok:
			value = readValue(e.written, maxNesting)
		case !found:
			continue // A line of a quoted text that only looks like a key.
		}
		e.value = value
		kept = append(kept, e)
	}
	return kept
}

// cutEntries cuts text at each line that starts with a key, at the indentation of the first.
func cutEntries(text string) []entry {
	var entries []entry
	var indent string
	number, offset, start := 0, 0, 0
	for line := range strings.Lines(text) {
		if len(entries) == 0 {
			indent = line[:len(line)-len(strings.TrimLeftFunc(line, isSpace))]
		}
		rest, indented := strings.CutPrefix(line, indent)
		if m := keyLine().FindStringSubmatch(rest); indented && m != nil && !strings.HasPrefix(rest[len(m[0]):], "//") {
			entries = append(entries, entry{key: m[1] + m[2] + m[3], line: number})
			start = offset + len(indent) + len(m[0])
		}
		number, offset = number+1, offset+len(line)
		if len(entries) > 0 {
			entries[len(entries)-1].written = text[start:offset]
		}
	}
	return entries
}

var plainSpaces = strings.NewReplacer("\n\t", "\n  ", "\u00a0", " ")

// readValue reads what follows the colon of one key.
func readValue(written string, nesting int) any {
	written = plainSpaces.Replace(written)
	if one, ok := parseMap("key: " + written); ok && len(one) == 1 {
		return one["key"]
	}
	first, rest, _ := strings.Cut(written, "\n")
	first = strings.TrimSpace(first)
	if strings.HasPrefix(first, "#") {
		first = ""
	}
	lines := contentLines(rest)
	switch {
	case first == "" && len(lines) > 0 && strings.HasPrefix(lines[0], "-"):
		var items []any
		for _, line := range lines {
			items = append(items, unquote(cutComment(strings.TrimSpace(strings.TrimPrefix(line, "-")))))
		}
		return items
	case first == "" && len(lines) > 0 && nesting > 0 && keyLine().MatchString(lines[0]):
		nested := map[string]any{}
		for _, e := range cutEntries(rest) {
			nested[e.key] = readValue(e.written, nesting-1)
		}
		return nested
	case strings.Trim(first, ">|+-") == "":
		first = ""
	}
	return unquote(strings.TrimSpace(first + "\n" + strings.Join(lines, "\n")))
}

// parseMap reads a YAML map. A tag counts as a failure, since "!vendor/**" is a glob.
func parseMap(text string) (map[string]any, bool) {
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) != nil || len(root.Content) == 0 {
		return nil, false
	}
	c := converter{budget: valuesPerByte * len(text)}
	fields, isMap := c.value(root.Content[0]).(map[string]any)
	return fields, isMap && !c.failed
}

type converter struct {
	budget int
	failed bool
}

func (c *converter) value(node *yaml.Node) any {
	c.budget--
	if c.budget < 0 || node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		c.failed = true
	}
	switch {
	case c.failed:
		return nil
	case node.Kind == yaml.AliasNode:
		return c.value(node.Alias)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = c.value(item)
		}
		return items
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for i := 0; i+1 < len(node.Content); i += 2 {
			fields[node.Content[i].Value] = c.value(node.Content[i+1])
		}
		return fields
	case node.Tag == "!!null":
		return nil
	case node.Tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	}
	return node.Value
}

// contentLines returns the trimmed lines that are neither blank nor comments.
func contentLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

func onlyComments(text string) bool { return len(contentLines(text)) == 0 }

func fold(text string) string { return strings.Join(strings.Fields(text), " ") }
