// Package justfile works out which recipes a run of just would start, without running anything.
//
// It reads tasks with their parameters and dependencies, aliases and plain variables. It follows no import or module.
package justfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/makefile"
	"github.com/charter-governance/charter/server/model"
)

// What a line and a variable count as work, beside their text.
const (
	lineCost     = 512
	variableCost = 128
)

// Reader says how a file is read.
type Reader struct {
	// Spend counts work, and reports whether reading may go on.
	Spend func(work int) bool
	// Unknown returns the shell word that stands for an expression whose value is not known.
	Unknown func(expression string) string
	// Overrides are the variables that the command line sets.
	Overrides map[string]string
}

// File is a justfile that has been read.
type File struct {
	Reader
	tasks              map[string]*task
	first, dir         string
	variables, aliases map[string]string
}

// Recipe is the text that just hands to one shell or, if it starts with "#!", to the program named there.
type Recipe struct {
	makefile.Recipe
	// Dir is where it runs, from the justfile's folder. Stays is set if it runs where just was called instead.
	Dir   string
	Stays bool
}

// IsShell reports whether a shell runs the recipe, and not another language's program.
func (r Recipe) IsShell() bool {
	shebang, _, _ := strings.Cut(r.Text, "\n")
	return !strings.HasPrefix(shebang, "#!") || strings.Contains(shebang, "sh")
}

type task struct {
	attributes string
	parameters []string
	// before and after are its dependencies, each a name with its arguments.
	before, after [][]string
	lines         []makefile.Recipe
}

var (
	assignment    = model.LazyRegexp(`^(alias\s+|export\s+|set\s+)?([\w-]+)\s*:=\s*((?:[^#"']|"[^"]*"|'[^']*')*)`)
	header        = model.LazyRegexp(`^@?([A-Za-z_][\w-]*)((?:[^:"']|"[^"]*"|'[^']*')*):([^#]*)`)
	headerWord    = model.LazyRegexp(`(?:[^\s()"']|"[^"]*"|'[^']*')+|[()]`)
	interpolation = model.LazyRegexp(`\{\{\s*(?:quote\(([^{}]*)\)|([^{}]*?))\s*\}\}`)
	ownFolder     = model.LazyRegexp(`working-directory\s*[:(]\s*("[^"]*"|'[^']*')`)
)

// Read reads a file's text.
func (r Reader) Read(text string) *File {
	j := &File{Reader: r, tasks: map[string]*task{}, variables: map[string]string{}, aliases: map[string]string{}}
	maps.Copy(j.variables, r.Overrides)
	var open *task
	number, attributes := 0, ""
	for line := range strings.Lines(text) {
		number++
		command := strings.TrimSpace(line)
		if !j.Spend(lineCost + 32*len(line) + len(attributes)) {
			break
		}
		switch {
		case command == "" || line[0] == '#':
		case line[0] == ' ' || line[0] == '\t':
			if open != nil {
				j.addLine(open, command, number)
			}
		case line[0] == '[':
			open, attributes = nil, attributes+command
		default:
			open, attributes = j.declare(command, attributes), ""
		}
	}
	return j
}

// declare reads a line that is not indented, and returns the task that it opens, if any.
func (j *File) declare(line, attributes string) *task {
	if m := assignment().FindStringSubmatch(line); m != nil {
		_, overridden := j.Overrides[m[2]]
		switch keyword, value := strings.TrimSpace(m[1]), strings.TrimSpace(m[3]); {
		case keyword == "alias":
			j.aliases[m[2]] = value
		case keyword == "set" && m[2] == "working-directory":
			j.dir = j.value(value, j.variables)
		case keyword != "set" && !overridden:
			j.variables[m[2]] = j.value(value, j.variables)
		}
		return nil
	}
	m := header().FindStringSubmatch(line)
	if m == nil || hasAttribute(attributes, "windows") && !hasAttribute(attributes, "unix", "linux", "macos") {
		return nil
	}
	t := newTask(m[2], m[3])
	if t.attributes = attributes; j.first == "" || hasAttribute(attributes, "default") {
		j.first = m[1]
	}
	j.tasks[m[1]] = t
	return t
}

func hasAttribute(attributes string, names ...string) bool {
	given := strings.FieldsFunc(attributes, func(r rune) bool { return strings.ContainsRune("[],", r) })
	return slices.ContainsFunc(given, func(attribute string) bool { return slices.Contains(names, strings.TrimSpace(attribute)) })
}

func newTask(parameters, dependencies string) *task {
	t := &task{parameters: headerWord().FindAllString(parameters, -1)}
	list, bracketed := &t.before, false
	for _, word := range headerWord().FindAllString(dependencies, -1) {
		switch {
		case word == "(":
			*list, bracketed = append(*list, nil), true
		case word == ")":
			bracketed = false
		case bracketed:
			(*list)[len(*list)-1] = append((*list)[len(*list)-1], word)
		case word == "&&":
			list = &t.after
		default:
			*list = append(*list, []string{word})
		}
	}
	return t
}

// addLine joins a line to the last if that goes on, or if the task is one script with a shebang.
func (j *File) addLine(t *task, command string, number int) {
	if n := len(t.lines); n > 0 && (strings.HasPrefix(t.lines[0].Text, "#!") || strings.HasSuffix(t.lines[n-1].Text, `\`)) {
		if last := &t.lines[n-1]; j.Spend(len(last.Text)) {
			last.Text, last.LastLine = last.Text+strings.Repeat("\n", number-last.LastLine)+command, number
		}
		return
	}
	text := strings.TrimLeft(command, "@-")
	t.lines = append(t.lines, makefile.Recipe{Line: number, LastLine: number, Text: text, IgnoresFailure: strings.Contains(command[:len(command)-len(text)], "-")})
}

// value knows a string and a variable. Any other expression is left open.
func (j *File) value(expression string, variables map[string]string) string {
	if value, known := variables[expression]; known {
		return value
	}
	if n := len(expression); n >= 2 && strings.IndexAny(expression, `"'`) == 0 && strings.IndexByte(expression[1:], expression[0]) == n-2 {
		return expression[1 : n-1]
	}
	return j.Unknown(expression)
}

// Tasks returns the names of the tasks, in order.
func (j *File) Tasks() []string { return slices.Sorted(maps.Keys(j.tasks)) }

// Recipes returns, in order, those that a run starts whose words name tasks and give their arguments.
func (j *File) Recipes(words []string) (recipes []Recipe) {
	if len(words) == 0 {
		words = []string{j.first}
	}
	ran := map[string]bool{}
	for len(words) > 0 {
		name := cmp.Or(j.aliases[words[0]], words[0])
		t := j.tasks[name]
		if t == nil {
			break
		}
		taken := min(1+len(t.parameters), len(words))
		if taken > 1 && model.HasAnyPrefix(t.parameters[len(t.parameters)-1], "+", "*") {
			taken = len(words)
		}
		recipes, words = j.appendTask(recipes, name, words[1:taken], ran, 0), words[taken:]
	}
	return recipes
}

func (j *File) appendTask(recipes []Recipe, name string, args []string, ran map[string]bool, depth int) []Recipe {
	const mostNested = 32
	t, key := j.tasks[name], name+" "+strings.Join(args, " ")
	if t == nil || ran[key] || depth > mostNested || !j.Spend(4*lineCost+variableCost*(len(j.variables)+len(t.parameters))+len(key)+32*len(t.attributes)) {
		return recipes
	}
	ran[key] = true
	values := j.valuesIn(t, args)
	depend := func(dependencies [][]string) {
		for _, words := range dependencies {
			var given []string
			for _, word := range words[min(1, len(words)):] {
				given = append(given, j.value(word, values))
			}
			if j.Spend(variableCost*(1+len(words))) && len(words) > 0 {
				recipes = j.appendTask(recipes, words[0], given, ran, depth+1)
			}
		}
	}
	depend(t.before)
	recipe := Recipe{Dir: j.dir, Stays: hasAttribute(t.attributes, "no-cd")}
	if m := ownFolder().FindStringSubmatch(t.attributes); m != nil {
		recipe.Dir = j.value(m[1], nil)
	}
	for _, line := range t.lines {
		if !j.Spend(lineCost + 32*len(line.Text)) {
			break
		}
		recipe.Recipe = line
		recipe.Target, recipe.Text = name, j.interpolate(line.Text, values)
		recipes = append(recipes, recipe)
	}
	depend(t.after)
	return recipes
}

// valuesIn returns the variables and the parameters that a task sees.
func (j *File) valuesIn(t *task, args []string) map[string]string {
	values := maps.Clone(j.variables)
	for i, declared := range t.parameters {
		parameter, fallback, hasFallback := strings.Cut(strings.TrimLeft(declared, "+*$"), "=")
		switch {
		case i == len(t.parameters)-1 && i < len(args):
			values[parameter] = strings.Join(args[i:], " ")
		case i < len(args):
			values[parameter] = args[i]
		case hasFallback:
			values[parameter] = j.value(fallback, values)
		case declared[0] == '*':
			values[parameter] = ""
		}
	}
	return values
}

func (j *File) interpolate(text string, values map[string]string) string {
	return interpolation().ReplaceAllStringFunc(text, func(field string) string {
		m := interpolation().FindStringSubmatch(field)
		switch value := j.value(m[1]+m[2], values); {
		case !j.Spend(lineCost + 4*len(value)):
			return ""
		case m[1] != "" && strings.ContainsAny(value, " \t\n;&|<>()*'\"`"):
			return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		default:
			return value
		}
	})
}
