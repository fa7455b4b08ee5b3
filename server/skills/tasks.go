package skills

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/justfile"
	"github.com/charter-governance/charter/server/makefile"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// A run of make, of just or of a package script is reviewed as a script of the recipes that it starts.

type taskKey struct {
	file *textFile
	name string
}

// taskRunners gives the language of the files that each program runs the tasks of.
var taskRunners = map[string]string{
	"make": makeTasks, "gmake": makeTasks, "just": justTasks,
	"npm": packageTasks, "pnpm": packageTasks, "yarn": packageTasks, "bun": packageTasks, "run-s": packageTasks, "npm-run-all": packageTasks,
	"run-p": packageTasks,
}

// taskFileOf returns the skill's own file that an invocation takes its tasks from, or nil.
func (w *commandWalk) taskFileOf(inv *model.Invocation) *textFile {
	files := w.taskFiles[taskRunners[inv.Program]]
	if len(files) == 0 || !w.spend(runCost*len(files)) {
		return nil
	}
	for _, flag := range inv.Flags {
		if slices.Contains([]string{"-f", "--file", "--makefile", "--justfile"}, flag.Name) && flag.Value != "" {
			if files = w.filesAt(path.Join(inv.Cwd, flag.Value)); len(files) != 1 || !files[0].holdsTasks() {
				return nil
			}
		}
	}
	// The skill may be installed anywhere, so the folder that fits best decides.
	fit := func(file *textFile) (score int) {
		if dir := path.Dir(file.path); strings.HasSuffix("/"+inv.Cwd, "/"+dir) {
			score = 2 * len(dir)
		}
		if slices.Contains(w.calling, file) {
			score += 4
		}
		if ext := path.Ext(file.path); ext == "" || ext == ".json" {
			score++
		}
		return score
	}
	return slices.MaxFunc(files, func(a, b *textFile) int { return fit(a) - fit(b) })
}

// runTasks reviews the tasks that an invocation starts, and returns the checks that its success proves.
func (w *commandWalk) runTasks(file *textFile, inv *model.Invocation, passed []checkRun) []checkRun {
	const mostNested = 8
	if len(w.calling) > mostNested {
		return nil
	}
	w.noteExports(file.path, file.blocks[0])
	if slices.Contains([]string{"run-s", "run-p", "npm-run-all"}, inv.Program) {
		return w.runGroups(file, inv, passed)
	}
	var recipes []makefile.Recipe
	switch file.language {
	case makeTasks:
		recipes = w.makeRecipes(file, inv)
	case justTasks:
		if call, runs := justfile.ParseCall(plainArguments(inv.Args)); runs {
			recipes = w.justRecipes(w.readJustfile(file, call.Overrides), call.Words)
		}
	default:
		recipes = w.packageRecipes(file, inv)
	}
	return w.runRecipes(file, recipes, passed)
}

// runGroups reviews the package scripts of run-p or npm-run-all. Those that start together do not guard one another.
func (w *commandWalk) runGroups(file *textFile, inv *model.Invocation, passed []checkRun) (proved []checkRun) {
	scripts, together, finished := w.packageScripts(file), inv.Program == "run-p", 0
	for _, arg := range inv.Args {
		opensGroup := inv.Program == "npm-run-all" && slices.Contains([]string{"-p", "--parallel", "-s", "--serial", "--sequential"}, arg)
		if opensGroup || !together {
			finished = len(proved)
		}
		if opensGroup {
			together = arg == "-p" || arg == "--parallel"
		} else if w.spend(runCost * (1 + len(passed) + finished)) {
			proved = append(proved, w.runRecipes(file, scriptRecipes(scripts, arg, nil, true), slices.Concat(passed, proved[:finished]))...)
		}
	}
	return proved
}

func (w *commandWalk) makeRun(file *textFile) makefile.Run {
	return makefile.Run{Dir: workspaceRoot, AllOutOfDate: true, Spend: w.spend, Include: func(name string) string {
		if found := w.filesAt(path.Join(path.Dir(file.path), name)); len(found) == 1 && found[0].language == makeTasks {
			w.visited[found[0]] = true
			return found[0].blocks[0].text
		}
		return ""
	}}
}

func (w *commandWalk) makeRecipes(file *textFile, inv *model.Invocation) []makefile.Recipe {
	if hasFlag(inv, "-n", "--dry-run", "--just-print", "-q", "-h", "--help") {
		return nil
	}
	run := w.makeRun(file)
	run.Env = inv.Env
	for _, operand := range inv.Operands {
		if strings.Contains(operand, "=") {
			run.Assignments = append(run.Assignments, operand)
		} else if strings.Trim(operand, "0123456789") != "" {
			run.Goals = append(run.Goals, operand)
			w.ranTasks[taskKey{file, operand}] = true
		}
	}
	recipes, _ := run.Recipes(file.path, file.blocks[0].text)
	for i := range recipes {
		recipes[i].IgnoresFailure = recipes[i].IgnoresFailure || hasFlag(inv, "-i", "--ignore-errors")
	}
	return recipes
}

func (w *commandWalk) readJustfile(file *textFile, overrides map[string]string) *justfile.File {
	return justfile.Reader{Spend: w.spend, Unknown: placeholder, Overrides: overrides}.Read(file.blocks[0].text)
}

func (w *commandWalk) justRecipes(j *justfile.File, words []string) (recipes []makefile.Recipe) {
	for _, recipe := range j.Recipes(words) {
		if !recipe.IsShell() {
			recipe.Text = translate(recipe.Text, nil, recipe.Line, w.budget).text
		}
		recipes = append(recipes, recipe.Recipe)
	}
	return recipes
}

func hasFlag(inv *model.Invocation, names ...string) bool {
	return slices.ContainsFunc(inv.Flags, func(f model.Flag) bool { return slices.Contains(names, f.Name) })
}

func (w *commandWalk) packageScripts(file *textFile) map[string]shell.PackageScript {
	scripts := map[string]shell.PackageScript{}
	if text := file.blocks[0].text; w.spend(32 * len(text)) {
		for _, script := range shell.ReadPackageScripts(text) {
			scripts[script.Name] = script
		}
	}
	return scripts
}

func (w *commandWalk) packageRecipes(file *textFile, inv *model.Invocation) []makefile.Recipe {
	scripts, names := w.packageScripts(file), inv.Operands
	at := slices.IndexFunc(names, func(name string) bool { return name == "run" || name == "run-script" }) + 1
	if at >= len(names) || at == 0 && inv.Program == "npm" && !slices.Contains([]string{"test", "start", "stop", "restart"}, names[0]) {
		return nil
	}
	args := names[at+1:]
	if dashes := slices.Index(inv.Args, "--"); dashes >= 0 {
		args = inv.Args[dashes+1:]
	}
	return scriptRecipes(scripts, names[at], plainArguments(args), !hasFlag(inv, "--ignore-scripts"))
}

// scriptRecipes returns a package script, between those that run before and after it.
func scriptRecipes(scripts map[string]shell.PackageScript, name string, args []string, withHooks bool) (recipes []makefile.Recipe) {
	if _, found := scripts[name]; !found {
		return nil
	}
	for _, each := range []string{"pre" + name, name, "post" + name} {
		if script, found := scripts[each]; found && (withHooks || each == name) {
			if each == name {
				script.Text += " " + strings.Join(args, " ")
			}
			recipes = append(recipes, makefile.Recipe{Target: each, Line: script.Line, LastLine: script.Line, Text: script.Text})
		}
	}
	return recipes
}

// allTasks returns the recipes of each task of a file, were it run by itself.
func (w *commandWalk) allTasks(file *textFile) map[string][]makefile.Recipe {
	all := map[string][]makefile.Recipe{}
	switch text := file.blocks[0].text; file.language {
	case makeTasks:
		return w.makeRun(file).Targets(file.path, text)
	case justTasks:
		j := w.readJustfile(file, nil)
		for _, name := range j.Tasks() {
			all[name] = w.justRecipes(j, []string{name})
		}
	default:
		scripts := w.packageScripts(file)
		for name := range scripts {
			all[name] = scriptRecipes(scripts, name, nil, true)
		}
	}
	return all
}

// checkOtherTasks reviews the tasks that nothing has run. Those that others lead to come last, since their check may be run for them.
func (w *commandWalk) checkOtherTasks(file *textFile) {
	all, called := w.allTasks(file), map[string]int{}
	for name, recipes := range all {
		for _, recipe := range recipes {
			if !w.spend(runCost + 8*len(recipe.Text)) {
				return
			}
			if recipe.Target != name {
				called[recipe.Target] = 1
			}
			if model.ContainsAny(recipe.Text, "make", "just", "npm", "yarn", "bun", "run-s", "run-p") {
				for word := range strings.FieldsSeq(recipe.Text) {
					if word = strings.TrimRight(word, ";"); word != recipe.Target {
						called[word] = 1
					}
				}
			}
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(called[a]-called[b], cmp.Compare(a, b)) }) {
		if !w.ranTasks[taskKey{file, name}] {
			w.runRecipes(file, all[name], nil)
			w.reportUnguarded()
		}
	}
}

var (
	shellSetting = model.LazyRegexp(`(?m)^(?:\.SHELLFLAGS|SHELL|set shell)\b.*`)
	stopsOnError = model.LazyRegexp(`[\s"'=]-[a-z]*e|errexit`)
)

// runRecipes reviews recipes as one script, in which each has a shell of its own and a failure stops the rest.
func (w *commandWalk) runRecipes(file *textFile, recipes []makefile.Recipe, passed []checkRun) []checkRun {
	source := file.blocks[0].text
	if len(recipes) == 0 || !w.spend(len(source)/2) {
		return nil
	}
	opening := "( :; "
	if model.ContainsAny(source, "SHELL", "set shell") && w.spend(16*len(source)) {
		settings := strings.Join(shellSetting().FindAllString(source, 4), " ")
		if stopsOnError().MatchString(settings) {
			opening += "set -e; "
		}
		if strings.Contains(settings, "pipefail") {
			opening += "set -o pipefail; "
		}
	}
	var script strings.Builder
	s, line := snippet{unattended: true}, 0
	for i, recipe := range recipes {
		if !w.spend(lineCost + 32*len(recipe.Text)) {
			return nil
		}
		w.ranTasks[taskKey{file, recipe.Target}] = true
		text := opening + recipe.Text + "\n)"
		// The status is tested apart, since || would switch set -e off within the recipe.
		if !recipe.IgnoresFailure {
			text += "; [ $? -eq 0 ] || exit"
		} else {
			text += " || true"
		}
		if recipe.MayNotRun && (i == 0 || !recipes[i-1].MayNotRun) {
			text = "if [ -e condition ]; then " + text
		}
		if recipe.MayNotRun && (i == len(recipes)-1 || !recipes[i+1].MayNotRun) {
			text += "; fi"
		}
		script.WriteString(text + "\n")
		for n := range strings.Count(text, "\n") + 1 {
			if recipe.File == "" || recipe.File == file.path { // An included file's lines are not this one's.
				line = min(recipe.Line+n, recipe.LastLine)
			}
			s.lines = append(s.lines, max(line, 1))
		}
	}
	s.text, s.prefix = script.String(), opening
	w.calling = append(w.calling, file)
	defer func() { w.calling = w.calling[:len(w.calling)-1] }()
	return w.run(file.path, s, nil, passed)
}
