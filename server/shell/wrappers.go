package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func wrappers() []program {
	return []program{
		{names: "sh bash zsh dash ksh ash fish", runs: runsShell, valued: "-o -O --rcfile --init-file"},
		{names: "env", runs: runsOperands, valued: "-u --unset -S --split-string", chdir: "-C --chdir", follow: followEnv},
		{names: "sudo doas", runs: runsOperands, chdir: "-D --chdir", follow: followEnv,
			valued: "-u -g -h -p -C -r -t -T -U --user --group --host --prompt --role --type"},
		{names: "cross-env", runs: runsOperands, follow: followEnv},
		{names: "command", runs: runsOperands, follow: followCommand},
		{names: "exec", runs: runsOperands, valued: "-a", follow: followExec},
		{names: "builtin nohup busybox chronic unbuffer caffeinate noglob proxychains torsocks fakeroot shx", runs: runsOperands},
		{names: "time", runs: runsOperands, valued: "-f --format", writes: "-o --output"},
		{names: "timeout gtimeout", runs: runsOperands, lead: 1, valued: "-s --signal -k --kill-after"},
		{names: "nice ionice", runs: runsOperands, valued: "-n -c --adjustment --class --classdata"},
		{names: "stdbuf", runs: runsOperands, valued: "-i -o -e"},
		{names: "taskset chrt", runs: runsOperands, lead: 1},
		{names: "flock", runs: runsOperands, lead: 1, valued: "-w -E --timeout", code: "-c --command"},
		{names: "su runuser", runs: runsOperands, lead: 1, valued: "-s -g --shell", code: "-c --command"},
		{names: "script", runs: runsOperands, lead: 1, code: "-c --command"},
		{names: "nix-shell", runs: runsOperands, lead: MaxExpansion, code: "--run --command"},
		{names: "strace ltrace", runs: runsOperands, valued: "-e -p -s -u -E -P", writes: "-o"},
		{names: "ssh-agent sshpass retry", runs: runsOperands, valued: "-a -d -f -p -t"},
		{names: "nix", subcommands: []program{{names: "develop shell", follow: func(c *call) {
			c.markOpaque()
			if i := slices.IndexFunc(c.words, func(w word) bool { return listed("-c --command", w.text) }); i >= 0 {
				c.out = c.start(c.words[i+1:], c.frame)
			}
		}}}},
		{names: "tmux", subcommands: []program{{names: "new new-session new-window split-window", runs: runsJoined, valued: "-s -n -t -x -y -e", chdir: "-c"}}},
		{names: "valgrind", runs: runsOperands},
		{names: "xvfb-run", runs: runsOperands, valued: "-n -s -f -e -p --server-args"},
		{names: "dotenv", runs: runsOperands, valued: "-v -c", reads: "-e -f", subcommands: []program{{names: "run", runs: runsOperands}}},
		{names: "setsid", runs: runsDetached},
		{names: "watch", runs: runsJoined, valued: "-n --interval"},
		{names: "npx bunx pnpx", runs: runsOperands, valued: "-p --package -w --workspace", code: "-c --call"},
		{names: "uvx", runs: runsOperands, valued: "--from --with -p --python"},
		{names: "direnv aws-vault", subcommands: []program{{names: "exec", runs: runsOperands, lead: 1}}},
		{names: "rbenv pyenv asdf mise", subcommands: []program{{names: "exec", runs: runsOperands}}},
		{names: "xargs", runs: runsOperands, attached: "-i -e -l", reads: "-a --arg-file", follow: followXargs,
			valued: "-I -J -n -P -L -s -d -E --max-args --max-procs --delimiter --max-chars"},
		{names: "parallel", runs: runsOperands, valued: "-j -n -N -I --jobs", follow: followParallel},
	}
}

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
		if split, ok := c.valueOf("-S --split-string"); ok {
			words = append(literals(strings.Fields(split.text)), words...)
		}
	}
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
		c.spend(len(c.vars) * wordCost / 8)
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
		if !c.runFile(c.operands[0], c.operands[1:]) {
			c.out = c.newShell(nil, nil, func(f frame) outcome { return c.runScriptFile(c.operands, f) })
		}
	case stdin != nil:
		if stdin.partial {
			c.markOpaque()
			c.writeUnknown()
		}
		c.readAsScript(stdin)
		text, origin := c.spelled(stdin)
		out := c.newShell(c.words, c.operands, func(f frame) outcome {
			f.stdin = nil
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
	return c.run(words, c.dir, c.line, c.here, f)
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
	c.runOver(c.operands, placeholder.text, c.items(input, "$ARGS", separators))
}

func followParallel(c *call) {
	command, items := c.operands, c.items(c.frame.stdin, "$ARGS", "\n")
	if i := slices.IndexFunc(command, func(w word) bool { return w.text == ":::" }); i >= 0 {
		command, items = command[:i], command[i+1:]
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
	c.runOver(command, placeholder, items)
}

// runOver runs a command on items, which replace a placeholder or else come last. There may be
// none, so success proves nothing of the command.
func (c *call) runOver(command []word, placeholder string, items []word) {
	f := c.frame.maybe()
	f.stdin = nil
	if placeholder == "" {
		c.start(slices.Concat(command, items), f)
		return
	}
	if len(items) > MaxExpansion {
		items = []word{anyOf("$ARGS", items...)}
	}
	for _, item := range items {
		// Shell text gets the item through a variable, which keeps what is known of it.
		const carrier = "CHARTER_ITEM"
		filled, inner := make([]word, len(command)), f
		for i, w := range command {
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
