package constitution

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

const (
	// maxAliasGrowth bounds the size that aliases may give a file, as a multiple of its own.
	maxAliasGrowth = 8
	maxDepth       = 32
)

// parseYAML parses text that starts on the line after at. It returns null if it reports an error.
func (r *report) parseYAML(at model.Position, text string) (value, bool) {
	root := value{report: r, file: at.File, offset: at.Line, line: 1, node: &yaml.Node{Tag: "!!null"}}
	node, err := decodeYAML(text)
	if err != nil {
		if mended, mendErr := decodeYAML(mendYAML(text)); mendErr == nil {
			node, err = mended, nil
		} else {
			err = mendErr
		}
	}
	if err != nil {
		root.reportSyntax(err, text)
		return root, false
	}
	budget := maxAliasGrowth*len(text) + 1024
	if node == nil || !root.checkNode(node, 0, &budget) {
		return root, node == nil
	}
	return root.child("", node.Line, node), true
}

// decodeYAML returns the one document of text, or nil if it has none.
func decodeYAML(text string) (*yaml.Node, error) {
	var found *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, err
		case document.Content[0].Tag == "!!null":
		case found != nil:
			return nil, fmt.Errorf(`line %d: a second document starts here: take out the "---"`, document.Line)
		default:
			found = document.Content[0]
		}
	}
}

var (
	proseValue = regexp.MustCompile(`(?m)^([ -]*(?:description|message): +)([^\s"'|>].*?) *$`)
	globValue  = regexp.MustCompile(`(?m)^( *- +|[ -]*(?:paths|write|read|inputs): +)(\*[*./][^#\n]*?|\[[^\n"'#]*\*[^\n"'#]*\])( +#.*)? *$`)
)

// mendYAML mends what YAML refuses but has only one reading: bare prose with a colon in it,
// a bare glob that starts with "*", and a no-break space after a key. Lines keep their numbers.
func mendYAML(text string) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	text = strings.ReplaceAll(text, ":\u00a0", ": ")
	text = proseValue.ReplaceAllStringFunc(text, func(line string) string {
		m := proseValue.FindStringSubmatch(line)
		if _, err := decodeYAML("key: " + m[2]); err == nil {
			return line
		}
		return m[1] + quote(m[2])
	})
	return globValue.ReplaceAllStringFunc(text, func(line string) string {
		m := globValue.FindStringSubmatch(line)
		globs := frontmatter.SplitList(m[2])
		if m[2][0] == '*' {
			return m[1] + quote(m[2])
		}
		for i, glob := range globs {
			globs[i] = quote(glob)
		}
		return m[1] + "[" + strings.Join(globs, ", ") + "]"
	})
}

var (
	yamlErrorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	oddIndent     = regexp.MustCompile(`^ *[\t\x{a0}]`)
)

func (v value) reportSyntax(err error, text string) {
	m := yamlErrorLine.FindStringSubmatch(err.Error())
	cause := err.Error()[len(m[0]):]
	if line, err := strconv.Atoi(m[1]); err == nil {
		v.line = line
	}
	if line := findLine(text, oddIndent); line != 0 {
		v.line, cause = line, "the line is indented with a tab or a no-break space: use plain spaces"
	} else if strings.HasPrefix(text, "```") {
		cause = "it is inside a Markdown code fence: take the fence out"
	} else if !strings.Contains(cause, "second document") {
		cause += ` (check the indentation, and quote text that holds ": " or starts with a symbol)`
	}
	v.errorf("not valid YAML: %.300s", cause)
}

// checkNode refuses what YAML would read in a way that nobody meant, and aliases that blow up.
func (v value) checkNode(node *yaml.Node, depth int, budget *int) bool {
	v.line = node.Line
	*budget -= 1 + len(node.Value)
	switch {
	case *budget < 0 || depth > maxDepth:
		v.errorf("values nest more than %d deep, or aliases repeat too much of the file", maxDepth)
		return false
	case node.Style&yaml.TaggedStyle != 0:
		v.errorf(`YAML reads %.80q as a tag: quote text that starts with "!"`, node.Tag)
		return false
	case node.Kind == yaml.ScalarNode && node.Style == 0 && strings.IndexAny(node.Value, "“”‘’") == 0:
		v.errorf(`%.80q is in curly quotes, which YAML keeps as part of the value: use plain ones`, node.Value)
	case node.Kind == yaml.AliasNode:
		return v.checkNode(node.Alias, depth+1, budget)
	}
	for _, child := range node.Content {
		if !v.checkNode(child, depth+1, budget) {
			return false
		}
	}
	return true
}

// parseJSON parses a file into the same tree as parseYAML, which keeps lines and duplicate keys.
func (r *report) parseJSON(file, text string) (value, bool) {
	root := value{report: r, file: file, line: 1, node: &yaml.Node{Tag: "!!null"}}
	if strings.TrimSpace(text) == "" {
		root.errorf("the file is empty: write {} or delete it")
		return root, false
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); errors.As(err, &syntax) {
		root.line += strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		root.errorf("not valid JSON: %v (JSON has no comments, no comma after a last item, and only plain double quotes)", err)
		return root, false
	}
	reader := jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	reader.UseNumber()
	node := reader.node()
	return root.child("", node.Line, node), true
}

// jsonReader reads JSON that is known to be valid.
type jsonReader struct {
	*json.Decoder
	text         string
	offset, line int
}

func (j *jsonReader) node() *yaml.Node {
	token, _ := j.Token()
	end := int(j.InputOffset())
	j.line, j.offset = j.line+strings.Count(j.text[j.offset:end], "\n"), end
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: j.line}
	switch token := token.(type) {
	case nil:
		node.Tag = "!!null"
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for j.More() {
			node.Content = append(node.Content, j.node())
		}
		_, _ = j.Token()
	default:
		node.Value = fmt.Sprint(token)
	}
	return node
}
