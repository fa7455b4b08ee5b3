package skills

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// workspaceRoot is where a skill is taken to run. Every rewrite in this file keeps lines in place.
const workspaceRoot = "/charter-workspace"

// placeholderMark starts a word that stands for a value which the skill leaves open.
const placeholderMark = "PLACEHOLDER_"

func placeholder(name string) string {
	return placeholderMark + strings.ReplaceAll(slug(name), "-", "_")
}

var (
	anglePlaceholder = model.LazyRegexp(`<\pL(?:[\pL\d_./|:-]| \pL)*>|\{\{ *[\w.]+ *\}\}`)
	rootVariable     = model.LazyRegexp(`\$\{?(?:CLAUDE_PROJECT_DIR|GITHUB_WORKSPACE)\b\}?`)
)

// fillPlaceholders makes words of <post> and {{post}}, which a shell would read as redirects and braces.
func fillPlaceholders(text string) string {
	if strings.Contains(text, ">") || strings.Contains(text, "{{") {
		text = anglePlaceholder().ReplaceAllStringFunc(text, placeholder)
	}
	if strings.Contains(text, "$") {
		text = rootVariable().ReplaceAllLiteralString(text, workspaceRoot)
	}
	return strings.ReplaceAll(text, "\u00a0", " ")
}

// repair mends each line that stops a script from parsing, so that it hides no other. After a few
// such lines the text is no script, and each line is read alone.
func (b *budget) repair(text string) string {
	const mostRepairs = 16
	if !b.spend(16*len(text) + lineCost*strings.Count(text, "\n")) {
		return text
	}
	lines := strings.Split(text, "\n")
	for range mostRepairs {
		_, err := b.parse(text)
		if err == nil || errors.Is(err, shell.ErrTooLarge) {
			return text
		}
		i := faultyLine(err) - 1
		if i < 0 || i >= len(lines) {
			break
		}
		if plain := plainWords(lines[i]); plain != lines[i] {
			lines[i] = plain
		} else {
			lines[i] = ""
		}
		text = strings.Join(lines, "\n")
	}
	for i, line := range lines {
		if b.spent() {
			return text
		}
		if !b.parses(line) || strings.HasSuffix(line, `\`) {
			lines[i] = plainWords(line)
		}
		if !b.parses(lines[i]) {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}

func faultyLine(err error) int {
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		return int(fault.Pos.Line())
	}
	if fault, ok := errors.AsType[syntax.LangError](err); ok {
		return int(fault.Pos.Line())
	}
	return 0
}

// plainWords keeps the commands of a line and drops its quotes, brackets and keywords.
func plainWords(line string) string {
	fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\"'`(){}[]<\\", r) })
	return strings.Trim(strings.Join(slices.DeleteFunc(fields, isKeyword), " "), " &|>;")
}

// firstLines returns, in order, the line on which each command of a snippet starts that an agent would send by itself.
func (b *budget) firstLines(text string) (lines []int) {
	file, err := b.parse(text)
	if err != nil {
		return nil
	}
	for i, stmt := range file.Stmts {
		if i == 0 || stmt.Pos().Line() > file.Stmts[i-1].End().Line() {
			lines = append(lines, int(stmt.Pos().Line()))
		}
	}
	return lines
}

// An edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

// A rewriter spells out what a script leaves to its reader, so that the shell analysis can tell
// which command guards which, and on what subject.
type rewriter struct {
	*budget
	source       string
	agentWatches bool
	// args are what a script was called with; nil when that is not known.
	args []string
	// known holds the variables that the analysis can follow, and aliases the names of loop variables.
	known   map[string]bool
	aliases map[string]string
	results results
	edits   []edit
	// endless are the loops whose own test has been taken out.
	endless []syntax.Command
}

func (b *budget) spellOut(text string, agentWatches bool, args []string) string {
	file, err := b.parse(text)
	if err != nil {
		return text
	}
	w := rewriter{budget: b, source: text, agentWatches: agentWatches, args: args, known: map[string]bool{"HOME": true, "PWD": true, "PIPESTATUS": true}, aliases: map[string]string{}}
	w.findResults(file)
	w.stopOnTrap(file)
	if w.walk(file, false); b.spent() {
		return text
	}
	slices.SortStableFunc(w.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, e := range w.edits {
		if e.start >= done {
			out.WriteString(text[done:e.start] + e.text + strings.Repeat("\n", strings.Count(text[e.start:e.end], "\n")))
			done = e.end
		}
	}
	out.WriteString(text[done:])
	if !b.parses(out.String()) {
		return text
	}
	return out.String()
}

func (w *rewriter) text(node syntax.Node) string {
	text := w.source[w.offset(node.Pos()):w.offset(node.End())]
	w.spend(len(text) / 4)
	return text
}

func (w *rewriter) offset(pos syntax.Pos) int { return min(int(pos.Offset()), len(w.source)) }

func (w *rewriter) replace(from, to syntax.Pos, text string) {
	w.spend(lineCost + 16*len(text))
	w.edits = append(w.edits, edit{w.offset(from), max(w.offset(from), w.offset(to)), text})
}

func (w *rewriter) walk(root syntax.Node, inFunction bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if test := w.results.markedTest(node); test != "" {
			w.replace(node.Pos(), node.End(), test)
			return false
		}
		w.markSets(node)
		switch node := node.(type) {
		case *syntax.File:
			w.stopOnFailure(node.Stmts, true)
		case *syntax.Block:
			w.stopOnFailure(node.Stmts, false)
		case *syntax.IfClause:
			w.stopOnFailure(node.Then, false)
		case *syntax.WhileClause:
			w.stopOnFailure(node.Do, false)
			w.testLast(node)
		case *syntax.CaseClause:
			w.markCase(node)
		case *syntax.CaseItem:
			w.stopOnFailure(node.Stmts, false)
		case *syntax.ForClause:
			w.stopOnFailure(node.Do, false)
			w.runOnce(node)
		case *syntax.FuncDecl:
			w.walk(node.Body, true)
			return false
		case *syntax.CallExpr:
			w.call(node)
		case *syntax.Assign:
			if node.Name != nil && (node.Value != nil || node.Array != nil) {
				w.known[node.Name.Value] = !model.ContainsAny(w.text(node), "$(", "`")
			}
		case *syntax.DblQuoted:
			if w.text(node) == `"$@"` && len(w.args) > 0 && !inFunction {
				w.replace(node.Pos(), node.End(), strings.Join(w.args, " "))
			}
		case *syntax.CmdSubst:
			if strings.Contains(w.text(node), "dirname") {
				w.replace(node.Pos(), node.End(), placeholder("dir"))
			}
		case *syntax.ParamExp:
			w.fill(node, inFunction)
		}
		return !w.spent()
	})
}

// call quotes each glob, which then stands as a subject for all that it matches.
func (w *rewriter) call(call *syntax.CallExpr) {
	for i, word := range call.Args {
		switch literal := word.Lit(); {
		case i == 0 && literal == "shift":
			w.args = nil
		case i > 0 && strings.Contains(literal, "*"):
			w.replace(word.Pos(), word.End(), "'"+literal+"'")
		}
	}
}

// fill gives a variable whose value is left open a name, so that two uses of it compare equal.
func (w *rewriter) fill(param *syntax.ParamExp, inFunction bool) {
	if param.Param == nil || param.Length {
		return
	}
	name := param.Param.Value
	position := strings.Index("123456789", name)
	switch all := name == "@" || name == "*"; {
	case w.known[name], strings.ContainsAny(name, "?#$!-"), inFunction && (all || position >= 0):
	case all && len(w.args) > 0:
		w.replace(param.Pos(), param.End(), strings.Join(w.args, " "))
	case position >= 0 && position < len(w.args):
		w.replace(param.Pos(), param.End(), w.args[position])
	default:
		w.replace(param.Pos(), param.End(), placeholder(cmp.Or(w.aliases[name], name)))
	}
}

// runOnce makes a plain block of a loop, so that checking every post guards publishing every post.
func (w *rewriter) runOnce(loop *syntax.ForClause) {
	iter, overWords := loop.Loop.(*syntax.WordIter)
	if !overWords || len(iter.Items) == 0 {
		return
	}
	items := w.source[w.offset(iter.Items[0].Pos()):w.offset(iter.End())]
	w.known[iter.Name.Value], w.aliases[iter.Name.Value] = false, "each "+items
	if body := w.text(loop); !loop.Braces && !strings.Contains(body, "continue") && !strings.Contains(body, "break") {
		w.edits = append(w.edits,
			edit{w.offset(loop.ForPos), w.offset(loop.DoPos) + len("do"), "{"},
			edit{w.offset(loop.DonePos), w.offset(loop.DonePos) + len("done"), "}"})
	}
}

// stopOnFailure adds "|| exit" to each command whose failure someone would act on: the agent, when
// the command ends a line that it sends, or the script itself, when it goes on to test $?.
func (w *rewriter) stopOnFailure(stmts []*syntax.Stmt, outermost bool) {
	for i, stmt := range stmts {
		if i+1 < len(stmts) {
			w.leaveOnlyByBreak(stmt, stmts[i+1])
		}
		if _, isCall := stmt.Cmd.(*syntax.CallExpr); isCall && model.HasAnyPrefix(w.text(stmt), "set +e", "set +o errexit") {
			w.agentWatches = false // The author asks for failures to be passed over.
		}
		switch stmt.Cmd.(type) {
		case *syntax.CallExpr, *syntax.BinaryCmd, *syntax.Subshell:
		default:
			continue
		}
		end := w.offset(stmt.End())
		if stmt.Semicolon.IsValid() {
			end = w.offset(stmt.Semicolon)
		}
		// A loop or a branch is sent whole, so the agent sees only how it ends.
		endsLine := i == len(stmts)-1 && !strings.Contains(w.text(stmt), "break") || i < len(stmts)-1 && outermost && stmts[i+1].Pos().Line() > stmt.End().Line()
		if !stmt.Background && !strings.Contains(w.text(stmt), "<<") && (w.agentWatches && endsLine || w.testsStatus(stmts[i+1:])) {
			w.edits = append(w.edits, edit{end, end, " || exit"})
		}
	}
}

// testsStatus is for the tests of a status that no marker stands for, such as a case.
func (w *rewriter) testsStatus(next []*syntax.Stmt) bool {
	if len(next) == 0 || !strings.Contains(w.text(next[0]), "$?") {
		return false
	}
	if _, saves := next[0].Cmd.(*syntax.CallExpr); saves && len(next) > 1 && strings.Contains(w.text(next[0]), "=") {
		next = next[1:]
	}
	switch next[0].Cmd.(type) {
	case *syntax.IfClause, *syntax.BinaryCmd, *syntax.CaseClause:
		understood := false
		syntax.Walk(next[0], func(node syntax.Node) bool {
			understood = understood || w.results.markedTest(node) != ""
			return !understood && w.spend(16)
		})
		return !understood && shell.Stops(w.text(next[0]))
	}
	return false
}
