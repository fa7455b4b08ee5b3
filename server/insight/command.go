package insight

import (
	"context"
	"path"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

const (
	maxCommandBytes = 8 << 10
	maxWords        = 40
	maxWordBytes    = 256
)

// A word is one word of a command.
type word struct {
	// label is the fixed part that names the value: "--site=", "LANG=", "2>". An option that
	// stands alone is all label.
	label string
	// value is unquoted, and source as it was written.
	value, source string
	// opaque is set on a value that no draft may hold, which therefore becomes a parameter.
	opaque bool
}

func (w word) isOption() bool { return w.source == "" }

// A command is one simple command, run in dir.
type command struct {
	dir   string
	words []word
	// program indexes words; variables may be set before it.
	program int
}

// notStored matches what stands in the ledger for a credential, for file contents and for a cut.
var notStored = model.LazyRegexp("REDACTED|CONTENT_NOT_STORED|…")

// splitCommands returns the commands that are known to have succeeded when a line exits 0: those
// of its last statement that && joins. A line that does anything more elaborate gives none.
func splitCommands(ctx context.Context, line, cwd, root string) []command {
	if len(line) > maxCommandBytes {
		return nil
	}
	file, _, err := shell.Parse(ctx, line, shell.MaxWork)
	if err != nil {
		return nil
	}
	if len(file.Stmts) != 1 {
		return nil
	}
	s := splitter{line: line, root: root, dir: relative(cwd, root)}
	if !s.walk(file.Stmts[0]) {
		return nil
	}
	return s.commands
}

type splitter struct {
	line, root, dir string
	commands        []command
}

// walk reports whether it could follow the statement.
func (s *splitter) walk(stmt *syntax.Stmt) bool {
	if stmt.Negated || stmt.Background {
		return false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return cmd.Op == syntax.Pipe || cmd.Op == syntax.AndStmt && s.walk(cmd.X) && s.walk(cmd.Y)
	case *syntax.CallExpr:
		if len(cmd.Args) > 0 && cmd.Args[0].Lit() == "cd" {
			return s.changeDir(cmd.Args[1:])
		}
		if c, ok := s.command(cmd, stmt.Redirs); ok {
			s.commands = append(s.commands, c)
		}
		return true
	}
	return false
}

func (s *splitter) changeDir(args []*syntax.Word) bool {
	if len(args) != 1 {
		return false
	}
	to := s.word("", args[0])
	if to.opaque || strings.ContainsAny(to.value, "$~*") || to.value == "-" {
		return false
	}
	if target, _, _ := s.unquote(args[0].Parts); path.IsAbs(target) {
		s.dir = relative(target, s.root)
	} else {
		s.dir = path.Join(s.dir, target)
	}
	return true
}

func (s *splitter) command(call *syntax.CallExpr, redirects []*syntax.Redirect) (c command, ok bool) {
	if len(call.Args) == 0 || len(call.Args)+len(call.Assigns)+len(redirects) > maxWords {
		return c, false
	}
	c.dir, c.program = s.dir, len(call.Assigns)
	for _, assign := range call.Assigns {
		if assign.Value == nil || assign.Append || assign.Index != nil {
			return c, false
		}
		c.words = append(c.words, s.word(assign.Name.Value+"=", assign.Value))
	}
	for _, arg := range call.Args {
		c.words = append(c.words, s.argument(arg))
	}
	for _, r := range redirects {
		if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
			return c, false
		}
		c.words = append(c.words, s.word(strings.TrimSpace(s.line[r.Pos().Offset():r.Word.Pos().Offset()]), r.Word))
	}
	program := c.words[c.program]
	return c, !program.opaque && !program.isOption() && !strings.Contains(program.value, "$")
}

var option = model.LazyRegexp(`^--?[\w-]*(?:=|$)`)

func (s *splitter) argument(arg *syntax.Word) word {
	w := s.word("", arg)
	label := option().FindString(w.source)
	if label == "" || notStored().MatchString(label) {
		return w
	}
	return word{label: label, value: strings.TrimPrefix(w.value, label), source: w.source[len(label):], opaque: w.opaque}
}

func (s *splitter) word(label string, node *syntax.Word) word {
	w := word{label: label, source: s.line[node.Pos().Offset():node.End().Offset()]}
	var literal bool
	w.value, literal, w.opaque = s.unquote(node.Parts)
	if inside := relative(w.value, s.root); literal && s.dir == "." && path.IsAbs(w.value) && !path.IsAbs(inside) {
		w.value, w.source = inside, quote(inside)
	}
	w.opaque = w.opaque || isUnfit(w.source)
	return w
}

// unquote leaves variables as they are written. What a substitution would run is opaque.
func (s *splitter) unquote(parts []syntax.WordPart) (value string, literal, opaque bool) {
	literal = true
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value, literal = value+part.Value, literal && !strings.ContainsAny(part.Value, `*?[{\`)
		case *syntax.SglQuoted:
			value += part.Value
		case *syntax.DblQuoted:
			inner, innerLiteral, innerOpaque := s.unquote(part.Parts)
			value, literal, opaque = value+inner, literal && innerLiteral, opaque || innerOpaque
		default:
			source := s.line[part.Pos().Offset():part.End().Offset()]
			value, literal, opaque = value+source, false, opaque || strings.Contains(source, "(")
		}
	}
	return value, literal, opaque
}

// isUnfit reports whether text must stay out of a draft: it was not stored, or could break out of a code block.
func isUnfit(text string) bool {
	return len(text) > maxWordBytes || notStored().MatchString(text) ||
		strings.ContainsFunc(text, func(r rune) bool { return r == '`' || !unicode.IsPrint(r) })
}

// relative returns a path from the workspace root, if it lies inside.
func relative(name, root string) string {
	if rest, inside := strings.CutPrefix(path.Clean(name)+"/", strings.TrimSuffix(root, "/")+"/"); inside && root != "" {
		return path.Clean(rest)
	}
	return path.Clean(name)
}

// quote spells text as one word. Text that the shell cannot spell is unfit, and never shown.
func quote(text string) string {
	quoted, _ := syntax.Quote(text, syntax.LangBash)
	return quoted
}

func (c command) String() string {
	words := make([]string, len(c.words))
	for i, w := range c.words {
		words[i] = w.label + w.source
	}
	return strings.Join(words, " ")
}

var incidental = model.LazyRegexp(`^(?:ls|cat|head|tail|less|wc|pwd|echo|printf|grep|rg|find|fd|tree|which|file|stat|du|df|ps|env|date|sleep|true|` +
	`test|\[|diff|whoami|sed -n|git (?:status|diff|log|show|blame|grep|ls-files|rev-parse))(?: |$)`)

// isIncidental reports whether a command only looks around, which agents do between any two steps.
func (c command) isIncidental() bool { return incidental().MatchString(c.String()) }
