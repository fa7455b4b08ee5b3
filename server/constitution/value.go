package constitution

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// value is a value in one of Charter's own YAML or JSON files. Its methods report what is wrong
// with it and return a zero value, so that reading goes on to the next problem.
type value struct {
	report *report
	file   string
	// offset is the number of lines before the text that was parsed.
	offset int
	// key is the key under which the value stands, for messages.
	key  string
	line int
	node *yaml.Node
}

// fields says how to read each key of a map.
type fields map[string]func(value)

func (v value) at() model.Position { return model.Position{File: v.file, Line: v.offset + v.line} }

func (v value) errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if v.key != "" {
		message = printableKey(v.key) + ": " + message
	}
	v.report.errorf(v.at(), "%s", message)
}

func printableKey(key string) string {
	if isName(key) {
		return key
	}
	return fmt.Sprintf("%.80q", key)
}

func (v value) child(key string, line int, node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	v.key, v.line, v.node = key, line, node
	return v
}

func (v value) isNull() bool { return v.node.Tag == "!!null" }
func (v value) isMap() bool  { return v.node.Kind == yaml.MappingNode }
func (v value) isList() bool { return v.node.Kind == yaml.SequenceNode }

// entries returns the values of a map, each under its key. An absent value is an empty map.
func (v value) entries() []value {
	if !v.isMap() {
		if !v.isNull() {
			v.errorf(`expected keys with values, as in "key: value"`)
		}
		return nil
	}
	entries := make([]value, 0, len(v.node.Content)/2)
	seen := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		entry := v.child(pair[0].Value, pair[0].Line, pair[1])
		if first, repeated := seen[entry.key]; repeated {
			v.report.errorf(entry.at(), "duplicate key %.80q: it is already on line %d", entry.key, first)
			continue
		}
		seen[entry.key] = entry.at().Line
		entries = append(entries, entry)
	}
	return entries
}

// otherWords are what other tools call Charter's keys.
var otherWords = map[string]string{
	"globs": "paths", "applyTo": "paths", "alwaysApply": "always", "title": "name", "governance_refs": "refs",
	"source": "canonical_source", "action": "effect", "reason": "message", "arguments": "args", "options": "flags",
}

// read hands each entry of a map to the function for its key. Any other key is an error.
func (v value) read(known fields) {
	for _, entry := range v.entries() {
		if read, found := known[entry.key]; found {
			read(entry)
			continue
		}
		if entry.key == "$schema" || entry.key == "$comment" {
			continue
		}
		word := entry.key
		if ours := otherWords[word]; known[ours] != nil {
			word = ours
		}
		v.report.errorf(entry.at(), "unknown key %.80q%s", entry.key, hint(word, sortedKeys(known)))
	}
}

// items returns the items of a list; any other value but null is a list of one.
func (v value) items() []value {
	switch {
	case v.isNull():
		return nil
	case !v.isList():
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(v.key, node.Line, node)
	}
	return items
}

// optionalText returns a scalar as it is written, so that 1.10 and "no" stay text.
func (v value) optionalText() string {
	switch {
	case v.isNull():
		return ""
	case v.node.Kind != yaml.ScalarNode:
		v.errorf(`expected text; put it in quotes if it holds ": " or starts with "[" or "{"`)
		return ""
	case strings.ContainsRune(v.node.Value, 0):
		v.errorf("holds a NUL character")
		return ""
	}
	return strings.TrimSpace(v.node.Value)
}

func (v value) text() string {
	before := v.report.errors()
	text := v.optionalText()
	if text == "" && v.report.errors() == before {
		v.errorf("is empty")
	}
	return text
}

// words returns the items of a list of text, each with its line. Commas separate items too.
func (v value) words() []value {
	var words []value
	for _, item := range v.items() {
		text := item.text()
		parts := []string{text}
		if strings.ContainsAny(text, ",\n") {
			parts = frontmatter.SplitList(text)
		}
		for _, part := range parts {
			if part == item.node.Value && part != "" {
				words = append(words, item)
			} else if part != "" {
				words = append(words, item.child(v.key, item.line, &yaml.Node{Kind: yaml.ScalarNode, Value: part}))
			}
		}
	}
	return words
}

// list reads each word of a list. The list may be empty.
func (v value) list(read func(value) string) []string {
	var list []string
	for _, word := range v.words() {
		if text := read(word); text != "" {
			list = append(list, text)
		}
	}
	return list
}

// condition reads a list that restricts what a guard matches, where emptiness can only be a slip.
func (v value) condition(read func(value) string) []string {
	before := v.report.errors()
	list := v.list(read)
	if len(list) == 0 && v.report.errors() == before {
		v.errorf("is empty: give it a value or take the key out")
	}
	return list
}

func (v value) boolean() bool {
	switch strings.ToLower(v.node.Value) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		v.errorf("expected true or false")
	}
	return false
}

func (v value) count(limit int) int {
	n, _ := strconv.Atoi(strings.TrimSpace(v.node.Value)) // What is no number gives one out of range.
	if n < 1 || n > limit {
		v.errorf("expected a whole number from 1 to %d", limit)
		return 0
	}
	return n
}

const maxDuration = 365 * 24 * time.Hour

func (v value) duration() time.Duration {
	d, _ := time.ParseDuration(strings.ReplaceAll(v.node.Value, " ", "")) // What is no duration gives zero.
	if d <= 0 || d > maxDuration {
		v.errorf("expected a length of time of at most a year, such as 90s, 30m or 48h")
		return 0
	}
	return d
}

func (v value) oneOf(choices ...string) string {
	text := v.text()
	if choice := strings.ToLower(text); text == "" || slices.Contains(choices, choice) {
		return choice
	}
	v.errorf("unknown value %.80q%s", text, hint(text, choices))
	return ""
}

const maxKeyLength = 128

// The length is checked apart, because a counted repeat of these classes takes milliseconds to compile.
var namePattern = model.LazyRegexp(`^[\pL\pN][\pL\pM\pN._-]*$`)

func isName(text string) bool {
	return utf8.RuneCountInString(text) <= maxKeyLength && namePattern().MatchString(text)
}

// keyAsName returns the key of an entry that defines something.
func (v value) keyAsName() string {
	if !isName(v.key) {
		v.errorf(`a name has 1 to 128 letters, digits, ".", "_" or "-", and starts with a letter or a digit`)
	}
	return v.key
}

func (v value) regexp() string {
	text := v.text()
	if _, err := regexp.Compile(text); err != nil {
		v.errorf("%.200v", err)
		return ""
	}
	return text
}

const notAGlob = `%.80q is not a glob: a "[" or "{" is not closed`

func (v value) toolGlob() string {
	pattern := v.text()
	if !glob.Valid(pattern) {
		v.errorf(notAGlob, pattern)
	}
	return pattern
}

var (
	strayBackslash = model.LazyRegexp(`\\[^\[\]{}?]`)
	runTogether    = model.LazyRegexp(`\*\*[\s;]|[\s;]\*[*.]|\*\.\w+[\s;]|^-\S*\*`)
)

// pathGlob reads a glob over paths. "./src/" is read as "src/**".
func (v value) pathGlob() string {
	pattern := strings.TrimPrefix(v.text(), "./")
	if pattern == "" || pattern == "." {
		return "**"
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch {
	case strayBackslash().MatchString(pattern):
		v.errorf(`%.80q holds a backslash: separate folders with "/"`, pattern)
	case runTogether().MatchString(pattern):
		v.errorf(`%.80q is not one glob: separate globs with commas, or start each line with "- "`, pattern)
	case strings.HasPrefix(pattern, "!"):
		v.errorf(`%.80q would match nothing: a glob cannot be negated with "!"`, pattern)
	case strings.Contains("/"+pattern+"/", "/../"):
		v.errorf(`%.80q would match nothing: write it from the workspace root, without ".."`, pattern)
	case !glob.Valid(pattern):
		v.errorf(notAGlob, pattern)
	default:
		return pattern
	}
	return ""
}
