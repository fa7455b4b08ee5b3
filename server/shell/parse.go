package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ErrTooLarge means that a script is past one of the limits.
var ErrTooLarge = errors.New("the script is too large")

// Parse returns a tree that is small and shallow enough to walk, and the work that it took, within
// an allowance as for Measure. The error is ErrTooLarge, also once ctx has ended, or the parser's own.
func Parse(ctx context.Context, text string, allowance int) (_ *syntax.File, work int, _ error) {
	r := recorder{budget: newBudget(ctx, allowance)}
	p := boundedParser{parser: syntax.NewParser()}
	file, err := p.parse(&r, text)
	if r.TooLarge {
		return nil, r.work, fmt.Errorf("%w: %s", ErrTooLarge, r.Unparsed)
	}
	return file, r.work, err
}

const (
	// parseCost is what the parser allocates for the shortest text.
	parseCost = 4096
	// shortText is the length up to which a text can nest too deeply neither for the parser nor for a walk.
	shortText = 1024
)

// syntaxCost is the most that the parser allocates for the nodes that a byte may start.
var syntaxCost = func() (costs [256]uint16) {
	for c := range 128 {
		switch {
		case strings.ContainsRune(asciiLetters+"0123456789_.", rune(c)):
		case strings.ContainsRune("\n;&|(`", rune(c)):
			costs[c] = 4 * wordCost
		case strings.ContainsRune("$<>=", rune(c)):
			costs[c] = 2 * wordCost
		default:
			costs[c] = wordCost
		}
	}
	return costs
}()

func costOfSyntax(text string) (cost int) {
	var previous byte
	for _, c := range []byte(text) {
		if c != previous || (c != ' ' && c != '\t' && c != '\n') {
			cost += int(syntaxCost[c])
		}
		previous = c
	}
	return cost
}

// boundedParser stops the parser, which has no limits of its own, before its tree fills the memory
// or its recursion the stack. The parser reads a block at a time, and each block is paid for when
// it asks for the next.
type boundedParser struct {
	parser   *syntax.Parser
	recorder *recorder
	// block is the text last handed over, and rest what follows it.
	block, rest string
	long        bool
	// baseFrames is the depth of the stack at the first read, and measuredAt the work when it was last measured.
	baseFrames, measuredAt int
}

// parse leaves r.TooLarge set, and the tree unfit for use, if the text is past a limit.
func (p *boundedParser) parse(r *recorder, text string) (*syntax.File, error) {
	if !p.start(r, text) {
		return nil, ErrTooLarge
	}
	file, err := p.parser.Parse(p, "")
	if err == nil {
		p.checkDepth(file)
	}
	return file, err
}

// wholeStatements returns those before a syntax error. Parse would add the half-built one at the error.
func (p *boundedParser) wholeStatements(r *recorder, text string) (stmts []*syntax.Stmt) {
	if !p.start(r, text) {
		return nil
	}
	for stmt, err := range p.parser.StmtsSeq(p) {
		if err == nil && !r.TooLarge {
			stmts = append(stmts, stmt)
		}
	}
	if !r.TooLarge {
		p.checkDepth(&syntax.File{Stmts: stmts})
	}
	return stmts
}

func (p *boundedParser) start(r *recorder, text string) bool {
	*p = boundedParser{parser: p.parser, recorder: r, rest: text, long: len(text) > shortText, measuredAt: r.work}
	if len(text) > MaxCommandBytes {
		r.refuse("is longer than %d bytes", MaxCommandBytes)
	}
	if !p.long {
		r.spend(costOfSyntax(text))
	}
	return r.spend(parseCost + 4*len(text))
}

func (p *boundedParser) Read(buffer []byte) (int, error) {
	if p.long && !p.payForBlock() {
		return 0, ErrTooLarge
	}
	if p.rest == "" {
		return 0, io.EOF
	}
	n := min(len(buffer), len(p.rest))
	if n < len(p.rest) {
		n = blockEnd(p.rest[:n])
	}
	p.block, p.rest = p.rest[:n], p.rest[n:]
	return copy(buffer, p.block), nil
}

// blockEnd cuts a block before a $ that follows plain text, so that the text of a heredoc between
// two expansions is seen to be a literal. It never cuts after a backslash, which the parser would misread.
func blockEnd(block string) int {
	const shortest = 16
	for i := shortest; i < len(block); i++ {
		if block[i] == '$' && (block[i-1] == ' ' || block[i-1] == '\n' || block[i-1] == '"') {
			return i
		}
	}
	if trimmed := strings.TrimRight(block, `\`); trimmed != "" {
		return len(trimmed)
	}
	return len(block)
}

func (p *boundedParser) payForBlock() bool {
	const (
		maxFrames    = 64 * MaxNesting
		measureEvery = 512 * wordCost
	)
	r := p.recorder
	r.spend(costOfSyntax(p.block[:max(len(p.block)-p.literalLength(), 0)]))
	p.block = ""
	switch {
	case p.baseFrames == 0: // The verdict must not depend on how deep the caller's own stack is.
		p.baseFrames = stackDepth()
		r.spend(8 * p.baseFrames)
	case r.work-p.measuredAt > measureEvery:
		p.measuredAt = r.work
		var frame [1]uintptr
		if runtime.Callers(p.baseFrames+maxFrames, frame[:]) > 0 {
			r.refuse("nests deeper than %d levels", MaxNesting)
		}
	}
	return !r.TooLarge
}

func stackDepth() int {
	for frames := make([]uintptr, 128); ; frames = make([]uintptr, 4*len(frames)) {
		if depth := runtime.Callers(0, frames); depth < len(frames) {
			return depth
		}
	}
}

var literalField, hasLiteralField = reflect.TypeFor[syntax.Parser]().FieldByName("litBs")

// literalLength says how far the parser is into a literal, such as a heredoc or a quoted string,
// whose bytes make no nodes. Only a private field tells. Were it to go, every byte would count as
// syntax, and TestLargeHonestActionsAreJudged would fail.
func (p *boundedParser) literalLength() int {
	if !hasLiteralField || literalField.Type.Kind() != reflect.Slice {
		return 0
	}
	return reflect.ValueOf(p.parser).Elem().FieldByIndex(literalField.Index).Len()
}

// checkDepth refuses a tree that is too deep for Walk, Pos and End, which recurse. The parser
// builds a chain such as 1+1+1, a && b && c or elif in a loop, and each link is one level more.
func (p *boundedParser) checkDepth(file *syntax.File) {
	if !p.long {
		return
	}
	depth, r := 0, p.recorder
	syntax.Walk(file, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
		case depth == MaxTreeDepth || r.TooLarge:
			r.refuse("has a syntax tree deeper than %d levels", MaxTreeDepth)
			return false
		default:
			depth++
		}
		return true
	})
}
