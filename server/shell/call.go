package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// unknownCwd is Invocation.Cwd after a cd to an unresolved folder.
const unknownCwd = "/(unknown)"

// call is one invocation being followed.
type call struct {
	*analyzer
	arguments
	frame frame
	// words are those after the program, and dir the full path that it works in.
	words       []word
	dir         string
	index, line int
	// here is the route to the call, and out how it ends, leaving aside its own index.
	here route
	out  outcome
	// followed is set when all that the call does comes from a file that was read.
	followed bool
	// changesNothing is set on a call of git that would discard work, and finds none.
	changesNothing bool
	// search is set on a grep whose files only a fact can name.
	search *textSearch
}

func (a *analyzer) simple(cmd *syntax.CallExpr, here route, f frame) outcome {
	reads, writes := len(a.Reads), len(a.Writes)
	words := a.fields(cmd.Args, f)
	if len(words) > 1 && listed("env eval", words[0].text) {
		a.loadsFrom(reads, writes)
	}
	reads = len(a.Reads)
	out := outcome{ok: here}
	f.env = nil
	for _, as := range cmd.Assigns {
		if as.Name == nil {
			continue
		}
		v, status := a.assignment(as, f)
		if len(words) > 0 {
			v.exported = true
			f.env = append(f.env, v)
			continue
		}
		a.set(v)
		if status != nil { // x=$(check) ends as check does.
			out = *status
			out.ok.spend(2)
			for _, i := range out.ok.passed {
				if !here.has(i) {
					a.Invocations[i].Flow.Discarded = false
				}
			}
		}
	}
	a.loadsFrom(reads, writes)
	if len(words) == 0 {
		return out
	}
	return a.invoke(words, a.line(cmd), here, f)
}

// invoke follows the function, program or alias that the first word names.
func (a *analyzer) invoke(words []word, line int, here route, f frame) outcome {
	a.spend(len(a.functions) * (wordCost + len(words[0].text)) / 256)
	for _, fn := range slices.Backward(a.functions) {
		if fn.name == words[0].text && !fn.running {
			return a.callFunction(fn, words[1:], true, here, f)
		}
	}
	cwd, index := a.cwd, len(a.Invocations)
	out := a.run(words, cwd, line, here, f)
	if len(a.aliases) > 0 && !a.TooLarge { // Some shells expand aliases and some do not, so both readings count.
		c := call{analyzer: a, frame: f.maybe(), dir: cwd, index: index, line: line, here: here}
		if expanded, found := c.expandAlias(words[0].text, words[1:]); found {
			out = out.or(expanded)
		}
	}
	return out
}

// run records a program with its arguments, and follows what it does.
func (a *analyzer) run(words []word, dir string, line int, here route, f frame) outcome {
	if len(words) == 0 || !a.spendOnReading(words, dir) {
		return outcome{here, here}
	}
	c := &call{analyzer: a, frame: f, words: words[1:], dir: dir, index: len(a.Invocations), line: line, here: here, out: outcome{here, here}}
	a.Invocations = append(a.Invocations, model.Invocation{})
	inv := &a.Invocations[c.index]
	c.arguments = a.reading(inv, words, f.env, func(w word) string { return w.text })
	inv.Guesses, inv.Input = a.guesses(words, f.env), f.stdin.asUpload()
	c.changeDirectory()
	inv.Line, inv.Loop, inv.Root, inv.Cwd = line, f.loop, a.space.root, a.space.relative(c.dir)
	if strings.Contains(c.dir, hole) {
		inv.Cwd = unknownCwd
	}
	inv.Flow = model.Flow{
		Conditional: f.conditional || !here.reachable || a.mayHaveLeft(), Background: f.background,
		OutputHidden: f.hidden || a.diverted, After: slices.Clip(here.passed),
	}
	f.stdout.feed(c.index, f.stdin)
	if a.facts != nil {
		inv.Script, a.calls = a.place, append(a.calls, c)
		if c.consultGit(); a.facts.UnseenInput {
			c.followUnseenInput(words[0])
		}
	}
	if a.descend() && !c.printBranch() {
		c.followFiles(words[0])
		c.follow(words[0])
		c.loadPostgresFiles()
		a.Invocations[c.index].Opaque = a.Invocations[c.index].Opaque && !c.followed
	}
	a.depth--
	c.out.ok = c.out.ok.with(c.index)
	return c.out
}

// reading describes a command's words as an invocation.
func (a *analyzer) reading(inv *model.Invocation, words []word, env []variable, value func(word) string) arguments {
	inv.Program, inv.Unresolved, inv.Env = programName(words[0]), words[0].open != nil, a.environment(env, value)
	args := parseArguments(findProgram(inv.Program), words[1:])
	args.describe(inv, words[1:])
	return args
}

func programName(w word) string {
	name := w.text[strings.LastIndexByte(w.text, '/')+1:]
	if w.open != nil && len(w.open.guesses) == 1 { // $(which git)
		guess := w.open.guesses[0]
		if base := guess[strings.LastIndexByte(guess, '/')+1:]; base != "" && !strings.Contains(base, hole) {
			name = base
		}
	}
	return strings.TrimSuffix(name, ".exe")
}

// guesses reads an unresolved command again with each value that it suggests.
func (a *analyzer) guesses(words []word, env []variable) []model.Invocation {
	rounds := 0
	for _, w := range words {
		rounds = max(rounds, len(w.hints()))
	}
	for _, vars := range [...][]variable{env, a.vars} {
		for _, v := range vars {
			if v.exported && len(v.values) > 0 && a.spend(v.values[0].size()) {
				rounds = max(rounds, len(v.values[0].hints()))
			}
		}
	}
	var readings []model.Invocation
	for round := range min(rounds, MaxExpansion) {
		if !a.spendOnReading(words, a.cwd) {
			break
		}
		pick := func(w word) string {
			if hints := w.hints(); len(hints) > 0 {
				return hints[min(round, len(hints)-1)]
			}
			return w.text
		}
		picked := slices.Clone(words)
		for i, w := range words {
			picked[i].text = pick(w)
		}
		var inv model.Invocation
		a.reading(&inv, picked, env, pick)
		readings = append(readings, inv)
	}
	return readings
}

// hints returns the guesses that say something, with a star for each hole.
func (w word) hints() []string {
	if w.open == nil || w.open == anything {
		return nil
	}
	var hints []string
	for _, guess := range w.open.guesses {
		if strings.Trim(guess, hole) != "" {
			hints = append(hints, fillHoles(guess))
		}
	}
	return hints
}

func (c *call) changeDirectory() {
	for i, o := range c.options {
		if (i >= c.globals && listed(c.spec.chdir, o.name)) || ((i < c.globals || c.spec.isLoose()) && listed(c.top.chdir, o.name)) {
			c.dir = c.enter(c.dir, o.value)
		}
	}
}

// enter returns the full path of a folder. Of several guesses it takes the last, which has fewest holes.
func (a *analyzer) enter(cwd string, dir word) string {
	values := dir.values()
	if len(values) == 0 || !a.spend(len(cwd)) {
		return hole
	}
	return a.space.join(cwd, values[len(values)-1])
}

func (c *call) follow(name word) {
	does := c.use()
	c.Invocations[c.index].Opaque = (does == opaque && c.spec.runs == runsNothing) || does == inspects
	switch {
	case len(c.toolset.Wrappers) > 0 && c.spec.runs == runsNothing && c.followDeclaredWrapper():
	case c.spec == unlisted && strings.Contains(name.text, "/") && c.runFile(name, c.words):
		return
	case c.spec.runs != runsNothing || c.spec.follow != nil:
		c.optionFiles()
		if c.spec.follow != nil {
			c.spec.follow(c)
		} else {
			c.runInner()
		}
	default:
		c.standard()
	}
}

// standard applies the columns of the program's row.
func (c *call) standard() {
	if c.spec.follow == nil {
		c.optionFiles()
	}
	c.apply(c.use(), c.files())
	c.printOutput()
}

func (c *call) use() use {
	if c.has("--help --version") && c.spec.does != opaque {
		return nothing
	}
	for _, m := range c.spec.modes {
		if c.has(m.flags) {
			return m.does
		}
	}
	return c.spec.does
}

func (c *call) markOpaque() {
	c.Invocations[c.index].Opaque = true
	c.frame.stdout.list(nil, nil)
}

func (c *call) printOutput() {
	out, files := c.frame.stdout, c.files()
	if out == nil {
		return
	}
	switch prints := c.spec.prints; {
	case prints == printsInput && len(files) > 0:
		for _, file := range files {
			if file.text == "-" {
				out.copyFrom(c.frame.stdin)
			} else {
				out.copyFrom(c.contents(c.dir, file))
			}
		}
	case prints == printsInput:
		out.copyFrom(c.frame.stdin)
	case prints == printsLines && len(files) == 0:
		out.copyFrom(c.frame.stdin)
		out.list(nil, nil)
	case prints == printsEntries:
		out.list(entries(files, c.has("-d")), nil)
	case prints == printsTree:
		out.list(c.filesBelow(files, nil), nil)
	default:
		out.list(nil, nil)
	}
}

// entries guesses at what ls prints: bare names for a folder, which say nothing of where they lie.
func entries(files []word, asGiven bool) []string {
	if len(files) == 0 {
		return []string{"*"}
	}
	var names []string
	for _, file := range files {
		if asGiven || file.glob || looksLikeFile(file.text) {
			names = append(names, file.values()...)
		} else {
			names = append(names, hole)
		}
	}
	return names
}

// filesBelow returns globs over the files under some folders whose names match any of the filters.
func (c *call) filesBelow(dirs []word, filters []string) []string {
	if len(dirs) == 0 {
		dirs = []word{{text: "."}}
	}
	if len(filters) == 0 {
		filters = []string{"*"}
	}
	var names []string
	for _, dir := range dirs {
		for _, name := range dir.values() {
			if !c.spend((wordCost + len(name)) * len(filters)) {
				return nil
			}
			if looksLikeFile(name) {
				names = append(names, name)
				continue
			}
			for _, filter := range filters {
				names = append(names, strings.TrimSuffix(name, "/")+"/**/"+filter)
			}
		}
	}
	return names
}
