package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// runInner follows the command or the code that a wrapper, a shell or an interpreter runs.
func (c *call) runInner() {
	code, hasCode := c.valueOf(c.spec.code)
	switch runs := c.spec.runs; {
	case runs == runsShell:
		c.runShell()
	case runs == runsCode:
		c.runInterpreter()
	case hasCode:
		c.out = c.newShell(nil, nil, func(f frame) outcome { return c.evaluate(code, f) })
	case runs == runsJoined:
		c.newShell(nil, nil, func(f frame) outcome { return c.evaluate(c.joinWords(c.files(), " "), f) })
	case runs == runsDetached:
		c.frame.background = true
		c.start(c.files(), c.frame)
	default:
		c.out = c.start(c.files(), c.frame)
	}
}

// start runs a command as a child of the call.
func (c *call) start(words []word, f frame) outcome {
	if len(words) > 0 && words[0].text == "--" {
		words = words[1:]
	}
	if len(words) == 0 {
		f.stdout.list(nil, nil)
		return c.out
	}
	if at := strings.LastIndexByte(words[0].text, '@'); at > 0 { // npx prettier@3
		words = slices.Clone(words)
		words[0].text = words[0].text[:at]
	}
	if listed("builtin command", c.Invocations[c.index].Program) {
		return c.run(words, c.dir, c.line, c.here, f)
	}
	return c.subshell(func() outcome { return c.run(words, c.dir, c.line, c.here, f) })
}

func followEnv(c *call) {
	f, words := c.frame, c.operands
	f.env = slices.Clone(f.env)
	for _, name := range c.valuesOf("--unset") {
		f.env = append(f.env, variable{name: name.text})
	}
	if c.Invocations[c.index].Program == "env" {
		for _, name := range c.valuesOf("-u") {
			f.env = append(f.env, variable{name: name.text})
		}
		if split, ok := c.valueOf("-S --split-string"); ok && c.spend(len(split.text)*wordCost/2) {
			words = append(literals(strings.Fields(split.text)), words...)
		}
	}
	c.runWithAssignments(words, f)
}

// runWithAssignments runs a command that may start with NAME=value.
func (c *call) runWithAssignments(words []word, f frame) {
	f.env = slices.Clip(f.env)
	for ; len(words) > 0; words = words[1:] {
		name, _, assigns := strings.Cut(words[0].text, "=")
		if assigns && syntax.ValidName(name) {
			f.env = append(f.env, variable{name: name, values: []word{words[0].from(len(name) + 1)}, exported: true})
		} else if name != "-" {
			break
		}
	}
	c.out = c.start(words, f)
}

// followRtk follows a proxy that runs a program and shortens its output. A few verbs are its own.
func followRtk(c *call) {
	words := c.operands
	switch {
	case len(words) == 0:
	case listed("proxy err test summary", words[0].text):
		c.out = c.newShell(nil, nil, func(f frame) outcome {
			if len(words) == 2 {
				return c.evaluate(words[1], f)
			}
			return c.start(words[1:], f)
		})
	case listed("read json log smart", words[0].text):
		c.out = c.start(append([]word{{text: "cat"}}, words[1:]...), c.frame)
	default:
		c.out = c.start(words, c.frame)
	}
}

// followMiseExec passes over the tools that come before "--", as in mise x node@22 -- npm test.
func followMiseExec(c *call) {
	if i := slices.IndexFunc(c.words, func(w word) bool { return w.text == "--" }); i >= 0 {
		c.out = c.start(c.words[i+1:], c.frame)
	} else {
		c.runInner()
	}
}

// followDeclaredWrapper follows a program that charter.yaml lists under wrappers, and reports whether this is one.
func (c *call) followDeclaredWrapper() bool {
	program := c.Invocations[c.index].Program
	i := slices.IndexFunc(c.toolset.Wrappers, func(w model.Wrapper) bool { return glob.MatchWord(w.Program, program) })
	if i < 0 {
		return false
	}
	first := len(c.Invocations)
	// Its options are not known, so the word after one may be a value or the program. Both readings count.
	for at, w := range c.words {
		if name, _, assigns := strings.Cut(w.text, "="); strings.HasPrefix(w.text, "-") || assigns && syntax.ValidName(name) {
			continue
		}
		if c.TooLarge {
			break
		}
		if before := c.words[max(at-1, 0)].text; strings.HasPrefix(before, "-") && before != "--" && !strings.Contains(before, "=") && at < len(c.words)-1 {
			c.start(c.words[at:], c.frame.maybe())
			continue
		}
		assignments := slices.DeleteFunc(slices.Clone(c.words[:at]), func(w word) bool { return strings.HasPrefix(w.text, "-") || !strings.Contains(w.text, "=") })
		if len(c.words[at:]) == 1 && strings.Contains(w.text, " ") {
			c.out = c.newShell(nil, nil, func(f frame) outcome { return c.evaluate(w, f) })
		} else {
			c.runWithAssignments(append(assignments, c.words[at:]...), c.frame)
		}
		if dashes := slices.IndexFunc(c.words, func(w word) bool { return w.text == "--" }); dashes > at { // wrap prod -- git push
			c.start(c.words[dashes+1:], c.frame.maybe())
		}
		break
	}
	for j := first; j < len(c.Invocations) && c.toolset.Wrappers[i].AddsOnly; j++ {
		c.Invocations[j].Unproven = true
	}
	return c.spec == unlisted // A program of the tables still does what its row says.
}

func followCommand(c *call) {
	if c.has("-v -V") {
		c.printEach(func(name string) string { return "/usr/bin/" + name })
	} else {
		c.runInner()
	}
}

func followExec(c *call) {
	if len(c.operands) > 0 {
		out := c.start(c.operands, c.frame)
		out.ok = out.ok.with(c.index)
		c.leave(&c.exits, out)
	}
}

// newShell runs a body in a shell of its own, which inherits only what is exported.
func (c *call) newShell(options, params []word, body func(frame) outcome) outcome {
	return c.subshell(func() outcome {
		inherited := slices.DeleteFunc(slices.Clone(c.vars), func(v variable) bool { return !v.exported })
		c.spend(len(c.vars) * wordCost / 2)
		c.scope = scope{cwd: c.dir, vars: append(inherited, c.frame.env...), functions: c.functions, params: params, paramsKnown: true, diverted: c.diverted}
		c.setOptions(options)
		f := c.frame
		f.env, f.tested = nil, false
		return body(f)
	})
}

func (c *call) runShell() {
	stdin := c.frame.stdin
	if len(c.operands) > 0 && c.operands[0].text == processFile {
		stdin, c.operands = c.process, c.operands[1:]
		c.options = append(c.options, option{name: "-s"})
	}
	switch {
	case c.has("-n --version --help"):
	case c.has("-c") && len(c.operands) > 0:
		params := c.operands[min(2, len(c.operands)):]
		c.out = c.newShell(c.words, params, func(f frame) outcome { return c.evaluate(c.operands[0], f) })
	case len(c.operands) > 0 && !c.has("-s") && !listed("- /dev/stdin", c.operands[0].text):
		c.read(c.operands[0], false)
		c.followShellFile(c.scriptNamed(c.operands[0]), c.words, c.operands[1:])
		if !c.runFile(c.operands[0], c.operands[1:]) {
			c.out = c.newShell(nil, nil, func(f frame) outcome { return c.runScriptFile(c.operands, f) })
		}
	case stdin != nil:
		if stdin.file.text != "" {
			c.followShellFile(c.scriptNamed(stdin.file), c.words, c.operands)
		}
		if stdin.partial {
			c.markOpaque()
			c.writeUnknown()
		}
		c.readAsScript(stdin)
		c.noteOutputRun(stdin)
		text, origin := c.spelled(stdin)
		out := c.newShell(c.words, c.operands, func(f frame) outcome {
			f.stdin, f.inputClosed = nil, true
			return c.innerScript(text, origin, outcome{ok: c.here}, f)
		})
		if !stdin.partial {
			c.out = out
		}
	}
}

// runScriptFile records a script as a program, so that "bash check.sh" and "./check.sh" agree.
func (c *call) runScriptFile(words []word, f frame) outcome {
	if findProgram(programName(words[0])) != unlisted {
		c.markOpaque()
		return c.out
	}
	c.Invocations[c.index].Opaque = true
	script := len(c.Invocations)
	c.elsewhere++ // The shell has followed the file already.
	out := c.run(words, c.dir, c.line, c.here, f)
	if c.elsewhere--; c.followed && script < len(c.Invocations) {
		c.Invocations[script].Opaque = false
	}
	return out
}

// runFile follows a script that this same command wrote, and reports whether there is one.
func (c *call) runFile(file word, params []word) bool {
	text, origin := c.spelled(c.contents(c.dir, file))
	shebang, _, _ := strings.Cut(text, "\n")
	switch {
	case text == "":
		return false
	case strings.HasPrefix(shebang, "#!") && !strings.Contains(shebang, "sh"):
		c.markOpaque()
		c.scanCode(text, params)
	default:
		c.out = c.newShell(c.words, params, func(f frame) outcome { return c.innerScript(text, origin, outcome{ok: c.here}, f) })
	}
	return true
}

func followXargs(c *call) {
	placeholder, replaces := c.valueOf("-I -J -i --replace")
	if replaces && placeholder.text == "" {
		placeholder.text = "{}"
	}
	separators := " \t\n"
	if replaces || c.has("-0 --null -d") {
		separators = "\n"
	}
	input := c.frame.stdin
	if file, ok := c.valueOf("-a --arg-file"); ok {
		input = c.contents(c.dir, file)
	}
	if len(c.operands) == 0 {
		c.frame.stdout.copyFrom(input)
		return
	}
	if !replaces && c.has("-n -L -l --max-args --max-lines") {
		c.frame = c.looping(c.frame)
	}
	c.runOver(c.operands, placeholder.text, c.items(input, "$ARGS", separators))
}

func followParallel(c *call) {
	command, items := c.operands, c.items(c.frame.stdin, "$ARGS", "\n")
	if i := slices.IndexFunc(command, func(w word) bool { return w.text == ":::" }); i >= 0 {
		command, items = command[:i], slices.DeleteFunc(slices.Clone(command[i+1:]), func(w word) bool { return strings.HasPrefix(w.text, ":::") })
	}
	if len(command) == 0 {
		c.runEach(items)
		return
	}
	placeholder := ""
	if slices.ContainsFunc(command, func(w word) bool { return strings.Contains(w.text, "{}") }) {
		placeholder = "{}"
	}
	if len(command) == 1 && strings.Contains(command[0].text, " ") {
		command = append(literals([]string{"sh", "-c"}), command...)
		if placeholder == "" {
			command[2].text, placeholder = command[2].text+" {}", "{}"
		}
	}
	if placeholder == "" {
		c.frame = c.looping(c.frame)
	}
	c.runOver(command, placeholder, items)
}

// runEach follows each word as a command line of its own.
func (c *call) runEach(scripts []word) {
	for _, script := range scripts {
		c.newShell(nil, nil, func(f frame) outcome { return c.evaluate(script, f.maybe()) })
	}
}

// runOver runs a command on items, which replace a placeholder or else come last. There may be
// none, so success proves nothing of the command.
func (c *call) runOver(command []word, placeholder string, items []word) {
	f := c.frame.maybe()
	f.stdin, f.inputClosed = nil, true
	if placeholder == "" {
		c.start(slices.Concat(command, items), f)
		return
	}
	if len(items) > MaxExpansion {
		items = []word{anyOf("$ARGS", items...)}
	}
	if slices.ContainsFunc(items, func(item word) bool { return item.open != nil || item.glob }) {
		f = c.looping(f)
	}
	for _, item := range items {
		// Shell text gets the item through a variable, which keeps what is known of it.
		const carrier = "CHARTER_ITEM"
		filled, inner := make([]word, len(command)), f
		for i, w := range command {
			if !c.spend(w.size() + wordCost*(1+strings.Count(w.text, placeholder))) {
				return
			}
			parts := strings.Split(w.text, placeholder)
			switch {
			case len(parts) == 1:
				filled[i] = w
			case i > 1 && findProgram(programName(command[0])).runs == runsShell && strings.HasSuffix(command[i-1].text, "c"):
				text := strings.ReplaceAll(w.text, "'"+placeholder+"'", placeholder)
				filled[i] = word{text: strings.ReplaceAll(text, placeholder, "${"+carrier+"}"), span: w.span}
				inner.env = append(slices.Clip(f.env), variable{name: carrier, values: []word{item}})
			case w.open != nil:
				filled[i] = w.mapped(func(guess string) string { return strings.ReplaceAll(guess, placeholder, hole) })
			default:
				filled[i] = word{text: parts[0], span: w.span}
				for _, part := range parts[1:] {
					filled[i] = c.concat(c.concat(filled[i], item), word{text: part})
				}
			}
		}
		c.start(filled, inner)
	}
}

// followEachOperand follows a program whose operands are command lines.
func followEachOperand(c *call) {
	c.markOpaque()
	c.runEach(c.operands)
}

func followNixShell(c *call) {
	c.markOpaque()
	if i := slices.IndexFunc(c.words, func(w word) bool { return listed("-c --command", w.text) }); i >= 0 {
		c.out = c.start(c.words[i+1:], c.frame)
	}
}
