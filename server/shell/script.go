package shell

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// analyzer follows one command line.
type analyzer struct {
	recorder
	scope
	parser  boundedParser
	command string
	src     source
	// exits, returns and breaks gather the jumps out of the current shell, function and loop.
	exits, returns, breaks outcome
	// last is the status in $?, and piped those in PIPESTATUS.
	last  outcome
	piped []outcome
	// process is the output of the latest <(...), and captured that of the latest substitution of any kind.
	process, captured *stream
	// heredocs are the bodies that no shell has read so far.
	heredocs []model.Span
	links    []symlink
	aliases  []*alias
	declared []*function
	// calls answers Invocations one for one, when there are facts.
	calls []*call
	// running names the files and tasks being followed, and unread counts the texts in them that did not parse.
	running []string
	unread  int
	// elsewhere is above zero where facts do not apply, as on another machine.
	elsewhere int
	// holdsTyped is set once a variable or a substitution may hold what the agent types.
	holdsTyped bool
	// chained counts the && and || being followed.
	depth, chained, statements int
}

// scope is what a subshell inherits and cannot hand back. Its slices only grow, so a copy is a snapshot.
type scope struct {
	cwd, previousCwd             string
	dirs                         []string
	vars                         []variable
	functions                    []*function
	params                       []word
	paramsKnown                  bool
	errexit, pipefail, allexport bool
	// diverted is set once exec has sent standard output to a file.
	diverted bool
	// scriptName is $0 in a file.
	scriptName string
}

// source is the script being followed: the command itself, or text that it hands to a shell.
type source struct {
	text string
	// origin is where the command holds the text, and verbatim whether it holds it byte for byte.
	origin         model.Span
	verbatim       bool
	line, lastLine int
	// file is where a file on disk holds the text, up to lastFileLine. It is nil for the command's own.
	file         *model.ScriptLine
	lastFileLine int
}

var analyzers = sync.Pool{New: func() any {
	return &analyzer{parser: boundedParser{parser: syntax.NewParser()}}
}}

// addCommand records what a shell command does. An action has one command at most.
func (r *recorder) addCommand(command, cwd string) {
	if len(command) > MaxCommandBytes {
		r.refuse("is longer than %d bytes", MaxCommandBytes)
		r.Documents = mergeSpans([]model.Span{afterFirstHeredoc(command)})
		return
	}
	if strings.Contains(command, hole) {
		r.Unparsed = cmp.Or(r.Unparsed, "the command holds a NUL byte")
		return
	}
	a := analyzers.Get().(*analyzer)
	a.recorder, a.cwd, a.command = *r, cwd, command
	a.src = source{text: command, origin: model.Span{End: len(command)}, verbatim: true, line: 1, lastLine: len(command) + 1}
	end := a.script(outcome{ok: route{reachable: true}}, frame{})
	end = end.or(a.exits)
	// A function that is never called here may be called by whatever shares this shell.
	for i := 0; i < len(a.declared) && !a.TooLarge; i++ {
		if fn := a.declared[i]; !fn.called && fn.src.file == nil {
			a.callFunction(fn, nil, false, route{}, frame{conditional: true})
		}
	}
	if end.ok.reachable && a.Unparsed == "" {
		for _, i := range end.ok.passed {
			flow := &a.Invocations[i].Flow
			flow.ZeroMeansSuccess, flow.Discarded = true, false
		}
	}
	a.followSearches()
	if a.markFilesAsSeen(); a.TooLarge {
		a.Documents = append(a.Documents, afterFirstHeredoc(command))
	}
	a.Documents = mergeSpans(append(a.Documents, a.heredocs...))
	*r = a.recorder
	// A parser holds on to its last tree.
	if *a = (analyzer{parser: boundedParser{parser: a.parser.parser}}); r.work < MaxWork/64 {
		analyzers.Put(a)
	}
}

// script parses and follows a.src. The statements before a syntax error count, since a shell runs them.
func (a *analyzer) script(in outcome, f frame) outcome {
	if strings.HasPrefix(a.src.text, "#!") {
		shebang, _, _ := strings.Cut(a.src.text[:min(len(a.src.text), shortText)], "\n")
		a.setOptions(literals(strings.Fields(shebang)[1:]))
	}
	file, err := a.parser.parse(&a.recorder, a.src.text)
	if err != nil && !a.TooLarge { // On macOS an agent's shell is zsh, which has syntax of its own.
		zsh := boundedParser{parser: syntax.NewParser(syntax.Variant(syntax.LangZsh))}
		if asZsh, zshErr := zsh.parse(&a.recorder, a.src.text); zshErr == nil {
			file, err = asZsh, nil
		}
	}
	switch {
	case a.TooLarge:
		return in
	case err != nil && a.src.file != nil:
		a.unread++
		return in
	case err != nil:
		a.Unparsed = cmp.Or(a.Unparsed, err.Error())
		if rest := afterFirstHeredoc(a.src.text); rest.End > 0 {
			a.Documents = append(a.Documents, a.locateSpan(rest.Start, rest.End))
		}
		return a.list(a.parser.wholeStatements(&a.recorder, a.src.text), in, f)
	}
	return a.list(file.Stmts, in, f)
}

// afterFirstHeredoc returns the part of a script that may hold file contents, for one that was not read to its end.
func afterFirstHeredoc(text string) model.Span {
	if at := strings.Index(text, "<<"); at >= 0 {
		if end := strings.IndexByte(text[at:], '\n'); end >= 0 {
			return model.Span{Start: at + end + 1, End: len(text)}
		}
	}
	return model.Span{}
}

// innerScript follows text that the command hands to a shell, which it spells within origin.
func (a *analyzer) innerScript(text string, origin model.Span, in outcome, f frame) outcome {
	if !a.spend(len(text) + origin.End/64 + origin.End - origin.Start) {
		return in
	}
	outer := a.src
	a.src = source{text: text, origin: origin}
	if at := strings.Index(a.command[origin.Start:origin.End], text); at >= 0 {
		a.src.origin, a.src.verbatim = model.Span{Start: origin.Start + at, End: origin.Start + at + len(text)}, true
	}
	a.src.line = 1 + strings.Count(a.command[:a.src.origin.Start], "\n")
	a.src.lastLine = a.src.line + strings.Count(a.command[a.src.origin.Start:a.src.origin.End], "\n")
	if a.place != nil {
		a.src = source{text: text, line: outer.line, lastLine: outer.lastLine, file: a.place, lastFileLine: a.place.Line}
	}
	out := a.script(in, f)
	a.src = outer
	return out
}

func (a *analyzer) line(node syntax.Node) int {
	return min(a.src.line+max(int(node.Pos().Line()), 1)-1, a.src.lastLine) //nolint:gosec // Bounded by MaxCommandBytes.
}

func (a *analyzer) offsets(node syntax.Node) (start, end int) {
	end = min(int(node.End().Offset()), len(a.src.text)) //nolint:gosec // Bounded by MaxCommandBytes.
	return min(int(node.Pos().Offset()), end), end       //nolint:gosec // Likewise.
}

// spelling returns a node as the script spells it.
func (a *analyzer) spelling(node syntax.Node) string {
	start, end := a.offsets(node)
	return a.src.text[start:end]
}

// span returns the bytes of the command that hold a node.
func (a *analyzer) span(node syntax.Node) model.Span { return a.locateSpan(a.offsets(node)) }

func (a *analyzer) locateSpan(start, end int) model.Span {
	if !a.src.verbatim {
		return a.src.origin
	}
	return model.Span{Start: a.src.origin.Start + start, End: a.src.origin.Start + end}
}

func cover(a, b model.Span) model.Span {
	switch {
	case a.End == 0:
		return b
	case b.End == 0:
		return a
	}
	return model.Span{Start: min(a.Start, b.Start), End: max(a.End, b.End)}
}

func mergeSpans(spans []model.Span) []model.Span {
	if len(spans) == 0 {
		return nil
	}
	slices.SortFunc(spans, func(a, b model.Span) int { return a.Start - b.Start })
	var merged []model.Span
	for _, span := range spans {
		if n := len(merged); n > 0 && span.Start <= merged[n-1].End {
			merged[n-1].End = max(merged[n-1].End, span.End)
		} else if span.Start < span.End {
			merged = append(merged, span)
		}
	}
	return merged
}

// descend enters one more level, which the caller leaves by lowering a.depth.
func (a *analyzer) descend() bool {
	if a.depth++; a.depth > MaxNesting {
		a.refuse("nests deeper than %d levels", MaxNesting)
	}
	return !a.TooLarge
}
