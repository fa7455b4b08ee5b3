// Package markdown tells the fenced code of a Markdown text from its other lines.
package markdown

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Kind says where a line stands.
type Kind uint8

// The kinds of line.
const (
	// Prose is any line outside a fenced block.
	Prose Kind = iota
	// Fence opens or closes a block.
	Fence
	// Code lies between two fences, or after one that never closes.
	Code
)

// A Line is one line of a text, without its line feed.
type Line struct {
	Text string
	Kind Kind
	// Info is what follows the fence that opened the line's block, such as "sh".
	Info string
}

var fenceParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(util.Prioritized(parser.NewFencedCodeBlockParser(), 0)))
})

// Lines splits a text at each line feed. It is more lenient than CommonMark in that a fence counts
// at any indentation, whatever list it stands in: people and agents often indent code wrongly.
// Stored revisions are read with it again on load, so what counts as code must not change.
func Lines(source string) []Line {
	lines := make([]Line, 0, strings.Count(source, "\n")+1)
	// Only the lines that may be fences are parsed, so a text with none costs no more than splitting it.
	var (
		candidates []int
		outline    []byte
	)
	for line := range strings.SplitSeq(source, "\n") {
		if fence, ok := asFence(line); ok {
			candidates, outline = append(candidates, len(lines)), append(outline, fence+"\n"...)
		}
		lines = append(lines, Line{Text: line})
	}
	if len(candidates) == 0 {
		return lines
	}
	for node := fenceParser().Parse(text.NewReader(outline)).FirstChild(); node != nil; node = node.NextSibling() {
		info := ""
		if tag := node.(*ast.FencedCodeBlock).Info; tag != nil {
			info = string(tag.Value(outline))
		}
		opening, closing := candidates[0], len(lines)
		if candidates = candidates[1+node.Lines().Len():]; len(candidates) > 0 {
			closing, candidates = candidates[0], candidates[1:]
			lines[closing].Kind = Fence
		}
		lines[opening].Kind = Fence
		for i := opening + 1; i < closing; i++ {
			lines[i].Kind, lines[i].Info = Code, info
		}
	}
	return lines
}

// asFence spells a line that may be a fence as CommonMark requires: not indented, and with no
// backtick after the marks. A line that repeats its marks is a code span.
func asFence(line string) (string, bool) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", false
	}
	info := strings.TrimLeft(line, line[:1])
	marks := line[:len(line)-len(info)]
	return marks + strings.ReplaceAll(info, "`", "'"), !strings.Contains(info, marks)
}
