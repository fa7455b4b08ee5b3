package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// processFile is the name that stands for a <(...).
const processFile = "/dev/fd/63"

// stream is what is known of the output that goes into a pipe, a file or a substitution.
type stream struct {
	// pieces are the output that the command spells out.
	pieces []word
	// partial is set when there is other output too.
	partial bool
	// names are globs over the file names in that other output, and except over those left out.
	names, except []string
	// origin is one more than the index of the first invocation whose output reaches the stream.
	origin int
	// typed is set when it carries what the agent types into the running command.
	typed bool
	// file is the full path of the file that is all of it, if there is one.
	file word
}

func (s *stream) print(w word) {
	if s != nil {
		s.pieces = append(s.pieces, w)
	}
}

// list notes output that is not spelled out, and any file names that it may hold.
func (s *stream) list(names, except []string) {
	if s != nil {
		s.partial = true
		s.addNames(names, except)
	}
}

// addNames keeps no exception once two lists are joined, since each may hold what the other left out.
func (s *stream) addNames(names, except []string) {
	switch {
	case len(names) == 0:
	case len(s.names) == 0:
		s.except = slices.Clip(except)
	default:
		s.except = nil
	}
	s.names = append(s.names, names...)
}

func (s *stream) copyFrom(in *stream) {
	switch {
	case s == nil:
	case in == nil || len(s.pieces)+len(s.names) > MaxStatements:
		s.partial = true
	default:
		if s.file = (word{}); len(s.pieces) == 0 && !s.partial {
			s.file = in.file
		}
		s.pieces, s.partial = append(s.pieces, in.pieces...), s.partial || in.partial
		s.addNames(in.names, in.except)
	}
}

// spelled returns the spelled-out part of a stream, and where the command holds it.
func (a *analyzer) spelled(s *stream) (text string, origin model.Span) {
	if s == nil {
		return "", origin
	}
	texts := make([]string, 0, 1)
	for _, piece := range s.pieces {
		if !a.spend(wordCost + len(piece.text)) {
			break
		}
		texts, origin = append(texts, piece.text), cover(origin, piece.span)
	}
	return strings.Join(texts, ""), origin
}

// items returns the words that a reader of the stream gets, split at any of the separators.
func (a *analyzer) items(s *stream, spelling, separators string) []word {
	if s == nil {
		return []word{unknown(spelling)}
	}
	var items []word
	split := func(r rune) bool { return strings.ContainsRune(separators, r) }
	for _, piece := range s.pieces {
		if !a.spend(wordCost + piece.size()) {
			return items
		}
		if piece.open != nil && a.spend(8*piece.size()) {
			var guesses []string
			for _, guess := range piece.open.guesses {
				guesses = append(guesses, strings.FieldsFunc(guess, func(r rune) bool { return r != 0 && split(r) })...)
			}
			items = append(items, guessed(spelling, guesses, piece.open.except))
			continue
		}
		for text := range strings.FieldsFuncSeq(piece.text, split) {
			if !a.spend(2 * wordCost) {
				return items
			}
			items = append(items, word{text: text, glob: piece.glob && hasGlob(text), span: piece.span})
		}
	}
	if s.partial && a.spend(wordCost*len(s.names)) {
		items = append(items, guessed(spelling, s.names, s.except))
	}
	return items
}

// document notes that a stream's text is the contents of a file, and returns that text.
func (a *analyzer) document(s *stream) string {
	text, _ := a.spelled(s)
	if s != nil {
		for _, piece := range s.pieces {
			a.Documents = append(a.Documents, piece.span)
		}
	}
	return text
}

// output is a redirect to a file, and what goes through it.
type output struct {
	file    word
	appends bool
	content *stream
}

// redirected follows a statement under its redirects.
func (a *analyzer) redirected(s *syntax.Stmt, in outcome, f frame) outcome {
	if len(s.Redirs) == 0 {
		return a.compound(s.Cmd, in, f)
	}
	var outputs []output
	var inputs []word
	inner := f
	for _, r := range s.Redirs {
		fd := ""
		if r.N != nil {
			fd = r.N.Value
		}
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			inner.stdin = a.heredoc(r, f)
		case syntax.WordHdoc:
			inner.stdin = &stream{pieces: []word{a.concat(a.value(r.Word, f), word{text: "\n"})}}
		case syntax.DplIn:
		case syntax.RdrIn:
			if process, ok := r.Word.Parts[0].(*syntax.ProcSubst); ok {
				inner.stdin, _ = a.capture(process.Stmts, f)
				continue
			}
			for _, file := range a.fields([]*syntax.Word{r.Word}, f) {
				inputs, inner.stdin = append(inputs, file), a.contents(a.cwd, file)
				inner.stdin.typed = file.text == "/dev/tty" || isStandardInput(file) && f.hasOpenInput()
			}
		default:
			outputs = a.redirectOutput(r, fd, outputs, f, &inner)
		}
	}
	if a.TooLarge {
		return in
	}
	cwd, first := a.cwd, len(a.Invocations)
	out := a.compound(s.Cmd, in, inner)
	target := model.Target{Invocation: -1, Line: a.line(s)}
	if _, simple := s.Cmd.(*syntax.CallExpr); simple && len(a.Invocations) > first {
		target.Invocation = len(a.Invocations) - 1 // Substitutions and wrappers come before the program.
		if inv := &a.Invocations[target.Invocation]; inv.Program == "exec" && len(inv.Args) == 0 && inner.hidden && !f.hidden {
			a.diverted = true
		}
	}
	for _, file := range inputs {
		a.touch(&a.Reads, cwd, file, target)
		a.redirectSocket(file, model.NoUpload, target.Invocation)
	}
	for _, o := range outputs {
		target.Appends, target.Text = o.appends, a.document(o.content)
		a.touch(&a.Writes, cwd, o.file, target)
		a.redirectSocket(o.file, cmp.Or(o.content.asUpload(), model.UnseenUpload), target.Invocation)
	}
	return out
}

func (a *analyzer) redirectOutput(r *syntax.Redirect, fd string, outputs []output, f frame, inner *frame) []output {
	isStdout := (fd == "" && r.Op != syntax.RdrInOut) || fd == "1"
	for _, file := range a.fields([]*syntax.Word{r.Word}, f) {
		duplicates := r.Op == syntax.DplOut && (file.open != nil && !isSocket(file) || file.text == "-" || isDigits(strings.TrimSuffix(file.text, "-")))
		switch {
		case duplicates || listed("/dev/stdout /dev/stderr /dev/tty", file.text):
			if isStdout && file.text != "1" && file.text != "/dev/stdout" {
				inner.stdout = nil
			}
		case file.text == "/dev/null":
			if isStdout {
				inner.stdout, inner.hidden = nil, true
			}
		default:
			o := output{file: file, appends: r.Op == syntax.AppOut || r.Op == syntax.AppAll || r.Op == syntax.RdrInOut}
			if isStdout {
				o.content = &stream{}
				inner.stdout, inner.hidden = o.content, true
			}
			outputs = append(outputs, o)
		}
	}
	return outputs
}

func (a *analyzer) heredoc(r *syntax.Redirect, f frame) *stream {
	if r.Hdoc == nil || len(r.Hdoc.Parts) == 0 {
		return &stream{}
	}
	var body word
	if strings.ContainsAny(a.spelling(r.Word), `'"\`) {
		body.text = r.Hdoc.Lit()
	} else {
		e := expansion{analyzer: a, frame: f, whole: true}
		e.parts(r.Hdoc.Parts, inHeredoc)
		body = e.word()
	}
	// The parser's range runs on over the closing delimiter.
	start, end := a.offsets(r.Hdoc)
	a.spend((end - start) / 8)
	end = start + strings.LastIndexByte(a.src.text[start:end], '\n') + 1
	body.span = a.locateSpan(start, end)
	a.heredocs = append(a.heredocs, body.span)
	return &stream{pieces: []word{body}}
}

// readAsScript notes that a shell reads a stream, whose heredocs are then no data.
func (a *analyzer) readAsScript(s *stream) {
	for _, piece := range s.pieces {
		if !a.spend(len(a.heredocs)) {
			return
		}
		if i := slices.Index(a.heredocs, piece.span); i >= 0 {
			a.heredocs = slices.Delete(a.heredocs, i, i+1)
		}
	}
}

// contents returns what this command has itself written to a file.
func (a *analyzer) contents(cwd string, file word) *stream {
	s := &stream{partial: true}
	if file.open != nil || !a.spend(len(a.Writes)) {
		return s
	}
	s.file = word{text: a.space.join(cwd, file.text), glob: file.glob}
	name := a.space.relative(s.file.text)
	for i := range a.Writes {
		if t := &a.Writes[i]; t.Path == name && t.Text != "" && !t.Edits {
			if !t.Appends {
				s.pieces, s.partial = nil, false
			}
			a.spend(2 * wordCost)
			s.print(word{text: t.Text, span: file.span})
		}
	}
	return s
}

// capture follows a substitution.
func (a *analyzer) capture(stmts []*syntax.Stmt, f frame) (*stream, outcome) {
	f.stdout, f.hidden, f.env = &stream{}, true, nil
	first, last := len(a.Invocations), a.last
	out := a.subshell(func() outcome {
		a.errexit = false
		return a.list(stmts, last, f)
	})
	a.last, a.captured, a.holdsTyped = last, f.stdout, a.holdsTyped || f.stdout.typed
	a.spendOnStream(f.stdout)
	a.discard(first, out)
	return f.stdout, out
}

// substitutions follows the commands within an expression whose value does not matter.
func (a *analyzer) substitutions(node syntax.Node, f frame) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst:
			a.capture(n.Stmts, f)
		case *syntax.ProcSubst:
			a.capture(n.Stmts, f)
		default:
			return a.spend(wordCost / 16)
		}
		return false
	})
}
