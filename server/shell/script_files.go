package shell

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const (
	// MaxScriptDepth bounds the scripts, package scripts and runs of make that are followed within one another.
	MaxScriptDepth = 8
	// MaxScriptWork bounds the second analysis of an action, which follows them. What lies past it is not judged.
	MaxScriptWork = MaxWork / 4
	// maxLevelsAbove is how many folders are searched for a package.json or a justfile.
	maxLevelsAbove = 8
)

// addScripts analyses the action again with the files that it runs, and returns the work of that.
func (r *recorder) addScripts(ctx context.Context, action model.Action, allowance int) int {
	deep := recorder{
		space: r.space, toolset: r.toolset, facts: r.facts, startDir: r.startDir, followsFiles: true,
		budget: newBudget(ctx, min(allowance, MaxScriptWork)),
	}
	deep.Wanted = r.Wanted
	deep.action(action, r.startDir)
	r.Wanted, deep.Wanted = deep.Wanted, nil
	for _, t := range r.tasks {
		// In a loop, one piece of the command stands for several runs.
		same := func(other task) bool { return other.at == t.at }
		unknown := func(other task) bool {
			return same(other) && deep.Invocations[other.invocation].Findings&model.ScriptKnown == 0
		}
		if !deep.TooLarge && slices.ContainsFunc(deep.tasks, same) && !slices.ContainsFunc(deep.tasks, unknown) {
			r.Invocations[t.invocation].Findings |= model.ScriptKnown
		}
	}
	r.WithScripts = &deep.Effects
	return deep.work
}

// followFiles follows the file that a call is, or the package scripts or the recipes that it runs.
func (c *call) followFiles(name word) {
	if !c.seesMachine() {
		return
	}
	if strings.Contains(name.text, "/") || strings.HasSuffix(name.text, ".py") { // uv run x.py
		c.followExecutable(name)
	}
	c.followPackageScripts()
	c.followMake()
	c.followJust()
}

// task is a run of a package script or of make, with the place where the command spells it.
type task struct {
	invocation int
	at         model.Span
}

// scriptFile is a file that an action runs.
type scriptFile struct {
	full, text string
	// stale is set when the command line has changed the file since it was read.
	stale bool
}

// readFile returns a file for the second analysis to follow. The first only asks for it, and notes that there is one.
// exists is false only for a file that is known not to be there.
func (c *call) readFile(full string) (file scriptFile, exists bool) {
	name, ok := c.factName(full)
	if !ok || !c.seesMachine() || c.isInstalled(full) || len(c.running) >= MaxScriptDepth {
		return file, true
	}
	file.full = full
	if written := c.contents(c.dir, word{text: full}); !written.partial {
		file.text, _ = c.spelled(written)
	} else {
		fact := findFact(&c.recorder, func(f *model.LocalFacts) *[]model.FileFact { return &f.Files }, model.MaxFileFacts,
			model.FileFact{Path: name}, func(a, b model.FileFact) bool { return a.Path == b.Path })
		if fact.Missing {
			return file, false
		}
		target := c.space.relative(full)
		file.text, file.stale = fact.Text, slices.ContainsFunc(c.Writes, func(t model.Target) bool {
			return t.Path == target && (t.Invocation < 0 || c.Invocations[t.Invocation].Program != "chmod")
		})
	}
	if c.runsFiles = c.runsFiles || file.text != ""; !c.followsFiles {
		file.text = ""
	}
	return file, true
}

// foldersAbove returns the call's folder and its parents, up to the workspace's root or the home folder.
func (c *call) foldersAbove() []string {
	dirs := []string{c.dir}
	for dir := c.dir; len(dirs) < maxLevelsAbove && dir != c.space.root && dir != c.space.homeOf(dir) && strings.LastIndexByte(dir, '/') > 0; {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// nearestFile asks for the files of each folder at once, which saves a round of questions for each.
func (c *call) nearestFile(names ...string) (nearest scriptFile) {
	found := false
	for _, dir := range c.foldersAbove() {
		for _, name := range names {
			if file, exists := c.readFile(path.Join(dir, name)); exists && !found {
				nearest, found = file, true
			}
		}
		if nearest.text != "" {
			break
		}
	}
	return nearest
}

// isInstalled reports whether a file is part of the system, of a dependency or of the user's own set-up.
// Such a program is judged by its name and its arguments, as one found through PATH is.
func (r *recorder) isInstalled(full string) bool {
	rest, inProject := below(r.space.root, full)
	if !inProject {
		rest, inProject = below(r.startDir, full)
	}
	if home := r.space.homeOf(full); !inProject || home == r.space.root || home == r.startDir {
		top, _, _ := strings.Cut(strings.TrimPrefix(full, "/"), "/")
		if !inProject && listed("bin sbin usr lib etc opt nix snap dev proc sys Library System Applications", top) ||
			strings.HasPrefix(full, "~/.") || home != "" && strings.HasPrefix(full, home+"/.") {
			return true
		}
	}
	if !inProject {
		rest = full
	}
	return slices.ContainsFunc(strings.Split(rest, "/"), func(name string) bool { return listed("node_modules site-packages .venv venv", name) })
}

// holdsSecrets reports whether a name is that of an env file, whose text must stay on its machine.
func holdsSecrets(name string) bool {
	name = strings.ToLower(path.Base(name))
	return strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") || name == ".dev.vars" || model.ContainsAny(name, "secret", "credential")
}

// scriptNamed returns the file that a word names, or one with no text.
func (c *call) scriptNamed(name word) (file scriptFile) {
	if c.facts == nil || name.open != nil || name.glob || !c.spend(len(c.dir)) {
		return file
	}
	// What the command itself wrote is followed where it is run, as part of the command.
	if !c.contents(c.dir, name).partial {
		return file
	}
	if file, _ = c.readFile(c.space.join(c.dir, name.text)); slices.Contains(c.running, file.full) {
		return scriptFile{}
	}
	return file
}

// inFile follows the contents of a file as part of this call. key tells it from the others that are being followed.
func (c *call) inFile(key string, file scriptFile, body func(frame)) {
	f := c.frame
	f.branch = file.stale || c.place != nil && c.place.MayNotRun
	opaque := c.Invocations[c.index].Opaque
	c.Invocations[c.index].Opaque, c.followed, c.running = false, true, append(c.running, key)
	body(f)
	c.Invocations[c.index].Opaque, c.running = opaque, c.running[:len(c.running)-1]
}

// shellText follows shell text that lies in a file, from one line up to another at most.
func (c *call) shellText(text string, at model.ScriptLine, lastLine int, f frame) outcome {
	outer, in := c.src, c.here
	in.reachable = true
	c.src = source{text: text, line: c.line, lastLine: c.line, file: &at, lastFileLine: lastLine}
	out := c.script(outcome{ok: in}, f)
	c.src = outer
	return out
}

func (c *call) startOf(file scriptFile) model.ScriptLine {
	return model.ScriptLine{Path: c.space.relative(file.full), Line: 1}
}

// followShellFile follows a file that a new shell reads.
func (c *call) followShellFile(file scriptFile, options, params []word) {
	if file.text == "" {
		return
	}
	c.inFile(file.full, file, func(inherited frame) {
		c.newShell(options, params, func(f frame) outcome {
			c.functions, c.scriptName, f.branch = nil, file.full, inherited.branch
			return c.shellText(file.text, c.startOf(file), len(file.text), f)
		})
	})
}

// followSourcedFile follows a file that the current shell reads, and reports whether there is one.
func (c *call) followSourcedFile(name word, params []word) bool {
	if holdsSecrets(name.text) {
		return false
	}
	file := c.scriptNamed(name)
	if file.text == "" {
		return false
	}
	c.inFile(file.full, file, func(f frame) {
		own, known, returns := c.params, c.paramsKnown, c.returns
		if c.returns = (outcome{}); len(params) > 0 {
			c.params, c.paramsKnown = params, true
		}
		c.shellText(file.text, c.startOf(file), len(file.text), f)
		c.params, c.paramsKnown, c.returns = own, known, returns
	})
	return true
}

// followPrintedFile follows the file that the latest substitution printed, as in sh -c "$(cat x.sh)".
func (c *call) followPrintedFile() {
	if c.captured != nil && c.captured.file.text != "" && !holdsSecrets(c.captured.file.text) {
		c.followShellFile(c.scriptNamed(c.captured.file), nil, nil)
	}
}

// followModule follows python -m tools.release. A name with no dot is nearly always that of an installed package.
func (c *call) followModule(module word) {
	if module.open == nil && strings.Contains(module.text, ".") && strings.HasPrefix(c.Invocations[c.index].Program, "py") {
		c.followCodeFile(c.scriptNamed(word{text: strings.ReplaceAll(module.text, ".", "/") + ".py"}))
	}
}

// scannedLanguages are the interpreters whose calls scanCode knows.
const scannedLanguages = "python pypy py node nodejs tsx ts-node bun deno perl ruby php uv"

// followExecutable follows a file that is run by its path, in the language that its first line names.
func (c *call) followExecutable(name word) {
	file := c.scriptNamed(name)
	firstLine, _, _ := strings.Cut(file.text[:min(len(file.text), shortText)], "\n")
	shebang, found := strings.CutPrefix(firstLine, "#!")
	if !found && strings.HasSuffix(name.text, ".py") {
		c.followCodeFile(file)
		return
	}
	if !found {
		c.followShellFile(file, nil, c.words)
		return
	}
	for field := range strings.FieldsSeq(shebang) {
		switch program := Unversioned(path.Base(field)); {
		case findProgram(program).runs == runsShell:
			c.followShellFile(file, nil, c.words)
			return
		case listed(scannedLanguages, program):
			c.followCodeFile(file)
			return
		}
	}
}

// followCodeFile scans a file in another language. Its flow is not known, so none of it is sure to run.
func (c *call) followCodeFile(file scriptFile) {
	if file.text == "" {
		return
	}
	c.markOpaque()
	src, place, at := c.src, c.place, c.startOf(file)
	at.MayNotRun = true
	c.src, c.place, c.running = source{line: c.line, lastLine: c.line, file: &at}, &at, append(c.running, file.full)
	s := code{call: c, foreignSource: newForeignSource(file.text, maxInlineExpression, c.spend), file: &at}
	s.scan()
	c.src, c.place, c.running = src, place, c.running[:len(c.running)-1]
}

// runTask follows a package script or a make target. follow reports whether it found all that would run.
func (c *call) runTask(follow func() (complete bool)) {
	if !c.seesMachine() || c.Invocations[c.index].Unresolved && len(c.operands) == 0 {
		return
	}
	if c.place == nil && len(c.words) > 0 {
		c.tasks = append(c.tasks, task{c.index, c.words[0].span})
	}
	current, unread, writes := c.followsFiles && c.stillHolds(sameFiles), c.unread, len(c.Writes)
	if !follow() || c.unread > unread {
		c.followed = false
		return
	}
	// A file that it deletes may be a database, and a request that it sends may do anything.
	if current && len(c.Writes) == writes && c.spend(len(c.Invocations)-c.index) && !c.Invocations[c.index].Unresolved &&
		!slices.ContainsFunc(c.calls[c.index+1:], func(inner *call) bool {
			inv := &c.Invocations[inner.index]
			return inv.Opaque || listed("curl wget", inv.Program) || inv.Unresolved && !listed("echo printf", inv.Program)
		}) {
		c.Invocations[c.index].Findings |= model.ScriptKnown
	}
}

// enterStatement notes where in a file a statement lies, and returns the frame for it.
func (a *analyzer) enterStatement(line int, f frame) frame {
	if a.place = nil; a.src.file != nil {
		f.branch = f.branch || a.exits.ok.reachable || a.returns.ok.reachable
		at := *a.src.file
		at.Line, at.MayNotRun = min(at.Line+line-1, a.src.lastFileLine), at.MayNotRun || f.branch
		a.place = &at
	}
	return f
}
