package skills

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/charter-governance/charter/server/model"
)

type blockKind uint8

const (
	proseBlock blockKind = iota
	headingBlock
	codeBlock
)

// A block is a paragraph, a heading or a run of code, as its author wrote it.
type block struct {
	kind blockKind
	text string
	line int
	// language is the first word of a fence's tag, in lower case.
	language string
	// list numbers the list that the block is in, from 1, and level is that of a heading.
	list, level int
	ordered     bool
	// lead is the end of the text that introduces the block's list, heading the title of its section, and chapter that of the section round that.
	lead, heading, chapter string
}

// maxNesting bounds quotes and lists within one another, which cost the parser quadratic time.
const maxNesting = 64

// blockParser leaves out HTML blocks: an agent reads what a browser would hide, fences included.
var blockParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(shallow{parser.NewListParser()}, 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(shallow{parser.NewBlockquoteParser()}, 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	))
})

// shallow opens no container past maxNesting; what lies deeper is read as a paragraph.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if len(pc.OpenedBlocks()) > maxNesting || !budgetOf(pc).spend(lineCost/8) {
		return nil, parser.NoChildren
	}
	node, state := s.BlockParser.Open(parent, reader, pc)
	if node != nil {
		budgetOf(pc).spend(2 * lineCost)
	}
	return node, state
}

// Continue counts each line again for each container that it lies in, as the parser's own work does.
func (s shallow) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	if !budgetOf(pc).spend(lineCost) {
		return parser.Close
	}
	return s.BlockParser.Continue(node, reader, pc)
}

var budgetKey = parser.NewContextKey()

func budgetOf(pc parser.Context) *budget { return pc.Get(budgetKey).(*budget) }

// readBlocks cuts Markdown that starts on firstLine into its blocks, in order.
func readBlocks(markdown string, firstLine int, b *budget) []block {
	if !b.spend(8*len(markdown) + lineCost*strings.Count(markdown, "\n")) {
		return nil
	}
	pc := parser.NewContext()
	pc.Set(budgetKey, b)
	r := blockReader{source: []byte(markdown), text: markdown, line: firstLine}
	r.children(blockParser().Parse(text.NewReader(r.source), parser.WithContext(pc)), 0, "")
	return r.blocks
}

type blockReader struct {
	source []byte
	text   string
	blocks []block
	// line is the line of the byte at offset.
	offset, line     int
	lists            int
	heading, chapter string
	// titles holds the latest heading of each level.
	titles [7]string
}

func (r *blockReader) children(parent ast.Node, list int, lead string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.List:
			r.lists++
			r.children(node, r.lists, r.leadOf(node, lead))
		case *ast.ListItem, *ast.Blockquote:
			r.children(node, list, lead)
		default:
			if node.Lines().Len() > 0 {
				r.add(node, block{list: list, lead: lead})
			}
		}
	}
}

func (r *blockReader) leadOf(list *ast.List, outer string) string {
	switch before := list.PreviousSibling().(type) {
	case *ast.Paragraph, *ast.TextBlock:
		const longest = 300
		lead := r.textOf(before)
		return lead[max(len(lead)-longest, 0):]
	}
	return outer
}

func (r *blockReader) add(node ast.Node, b block) {
	if start := node.Lines().At(0).Start; start > r.offset {
		r.line += strings.Count(r.text[r.offset:start], "\n")
		r.offset = start
	}
	b.text, b.line = r.textOf(node), r.line
	switch node := node.(type) {
	case *ast.Heading:
		b.kind, b.level = headingBlock, node.Level
		r.heading, r.chapter, r.titles[node.Level] = b.text, r.titles[node.Level-1], b.text
		clear(r.titles[node.Level+1:])
	case *ast.CodeBlock:
		b.kind = codeBlock
	case *ast.FencedCodeBlock:
		b.kind = codeBlock
		tag := strings.TrimLeft(strings.ToLower(string(node.Language(r.source))), "{.")
		b.language = tag[:strings.IndexAny(tag+",", ",:{}")]
	}
	if list, isItem := node.Parent().Parent().(*ast.List); isItem {
		b.ordered = list.IsOrdered()
	}
	b.heading, b.chapter = r.heading, r.chapter
	r.blocks = append(r.blocks, b)
}

func (r *blockReader) textOf(node ast.Node) string {
	var joined strings.Builder
	for i := range node.Lines().Len() {
		line := node.Lines().At(i)
		if i > 0 {
			joined.WriteByte('\n')
		}
		joined.WriteString(strings.TrimSuffix(r.text[line.Start:line.Stop], "\n"))
	}
	return joined.String()
}

// A sentence is a sentence of prose, a row of a table or a line of code.
type sentence struct {
	text string
	// index is the sentence's own within its block.
	line, index int
}

// sentences cuts a block where its sentences end. A code span is never cut.
func (b block) sentences() []sentence {
	var all []sentence
	start, line := 0, b.line
	cut := func(end int) {
		piece := b.text[start:end]
		if trimmed := strings.TrimSpace(piece); trimmed != "" {
			blank, _, _ := strings.Cut(piece, trimmed)
			all = append(all, sentence{trimmed, line + strings.Count(blank, "\n"), len(all)})
		}
		start, line = end, line+strings.Count(piece, "\n")
	}
	for i := 0; i < len(b.text); i++ {
		switch c := b.text[i]; {
		case c == '\n' && (b.kind == codeBlock || standsAlone(b.text[i+1:]) || strings.HasSuffix(b.text[:i], "|")):
			cut(i)
		case b.kind == codeBlock:
		case c == '`':
			_, end := codeSpanAt(b.text, i)
			i = end - 1
		case (c == '.' || c == '!' || c == '?') && endsSentence(b.text[:i], b.text[i+1:]):
			cut(i + 1)
		}
	}
	cut(len(b.text))
	return all
}

// standsAlone reports whether a line of a paragraph is a row or an item, not a wrapped line.
func standsAlone(line string) bool {
	return model.HasAnyPrefix(line, "|", "**", "•", "❌", "✅", "✗", "✓", "🚫", "⛔", "!`")
}

func endsSentence(before, after string) bool {
	after = strings.TrimLeft(after[:min(len(after), 8)], `*_")`)
	return model.HasAnyPrefix(after, " ", "\n") && !strings.HasSuffix(before, "e.g") && !strings.HasSuffix(before, "i.e")
}

// codeSpanAt reads the code span that opens at text[start]. Where it never closes, code is empty
// and end is past the backticks.
func codeSpanAt(text string, start int) (code string, end int) {
	const longest = 4096
	open := len(text) - len(strings.TrimLeft(text[start:], "`"))
	length := strings.Index(text[open:min(len(text), open+longest)], text[start:open])
	if length < 0 {
		return "", open
	}
	return text[open : open+length], open + length + open - start
}
