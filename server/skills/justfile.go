package skills

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/makefile"
	"github.com/charter-governance/charter/server/model"
)

// A justfile is read as far as review needs: its tasks with their parameters and dependencies, its aliases and its plain variables.
type justfile struct {
	*budget
	tasks              map[string]*justTask
	first              string
	variables, aliases map[string]string
}

type justTask struct {
	parameters []string
	// before and after are its dependencies, each a name with its arguments.
	before, after [][]string
	lines         []makefile.Recipe
}

var (
	justAssignment = model.LazyRegexp(`^(alias\s+|export\s+|set\s+)?([\w-]+)\s*:=\s*(.*)`)
	justHeader     = model.LazyRegexp(`^@?([A-Za-z_][\w-]*)((?:[^:"']|"[^"]*"|'[^']*')*):([^#]*)`)
	justWord       = model.LazyRegexp(`(?:[^\s()"']|"[^"]*"|'[^']*')+|[()]`)
	justExpression = model.LazyRegexp(`\{\{\s*(?:quote\(([^{}]*)\)|([^{}]*?))\s*\}\}`)
)

func readJustfile(text string, b *budget) *justfile {
	j := &justfile{budget: b, tasks: map[string]*justTask{}, variables: map[string]string{}, aliases: map[string]string{}}
	var open *justTask
	number := 0
	for line := range strings.Lines(text) {
		number++
		command := strings.TrimSpace(line)
		if !b.spend(lineCost + 32*len(line)) {
			break
		}
		if command == "" || line[0] == '#' {
			continue
		}
		if line[0] == ' ' || line[0] == '\t' {
			if open != nil {
				open.addLine(command, number, b)
			}
			continue
		}
		open = nil
		if m := justAssignment().FindStringSubmatch(command); m != nil && strings.HasPrefix(m[1], "alias") {
			j.aliases[m[2]] = m[3]
		} else if m != nil {
			j.variables[m[2]] = justValue(m[3], j.variables)
		} else if m := justHeader().FindStringSubmatch(command); m != nil {
			open = newJustTask(m[2], m[3])
			j.tasks[m[1]], j.first = open, cmp.Or(j.first, m[1])
		}
	}
	return j
}

func newJustTask(parameters, dependencies string) *justTask {
	t := &justTask{parameters: justWord().FindAllString(parameters, -1)}
	list, bracketed := &t.before, false
	for _, word := range justWord().FindAllString(dependencies, -1) {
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
func (t *justTask) addLine(command string, number int, b *budget) {
	if n := len(t.lines); n > 0 && (strings.HasPrefix(t.lines[0].Text, "#!") || strings.HasSuffix(t.lines[n-1].Text, `\`)) {
		if last := &t.lines[n-1]; b.spend(len(last.Text)) {
			last.Text, last.LastLine = last.Text+strings.Repeat("\n", number-last.LastLine)+command, number
		}
		return
	}
	text := strings.TrimLeft(command, "@-")
	t.lines = append(t.lines, makefile.Recipe{Line: number, LastLine: number, Text: text, IgnoresFailure: strings.Contains(command[:len(command)-len(text)], "-")})
}

// justValue knows a string and a variable. Any other expression is left open.
func justValue(expression string, variables map[string]string) string {
	if value, known := variables[expression]; known {
		return value
	}
	if n := len(expression); n >= 2 && strings.IndexAny(expression, `"'`) == 0 && strings.IndexByte(expression[1:], expression[0]) == n-2 {
		return expression[1 : n-1]
	}
	return placeholder(expression)
}

// justWords returns the words of a call of just that name tasks and give their arguments.
func justWords(inv *model.Invocation) []string {
	args := inv.Args
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")) {
		if len(args) > 1 && slices.Contains([]string{"-f", "--justfile", "-d", "--working-directory"}, args[0]) {
			args = args[1:]
		} else if slices.Contains([]string{"-l", "--list", "-n", "--dry-run", "-s", "--show", "--summary", "-h", "--help"}, args[0]) {
			return []string{""}
		}
		args = args[1:]
	}
	return plainArguments(args)
}

// recipes returns the lines that a call with these words runs, in order.
func (j *justfile) recipes(words []string) (recipes []makefile.Recipe) {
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

func (j *justfile) appendTask(recipes []makefile.Recipe, name string, args []string, ran map[string]bool, depth int) []makefile.Recipe {
	const mostNested = 32
	t, key := j.tasks[name], name+" "+strings.Join(args, " ")
	if t == nil || ran[key] || depth > mostNested || !j.spend(stepCost+runCost*(len(j.variables)+len(t.parameters))+len(key)) {
		return recipes
	}
	ran[key] = true
	values := maps.Clone(j.variables)
	for i, parameter := range t.parameters {
		parameter, fallback, hasFallback := strings.Cut(strings.TrimLeft(parameter, "+*$"), "=")
		switch {
		case i == len(t.parameters)-1 && i < len(args):
			values[parameter] = strings.Join(args[i:], " ")
		case i < len(args):
			values[parameter] = args[i]
		case hasFallback:
			values[parameter] = justValue(fallback, values)
		}
	}
	depend := func(dependencies [][]string) {
		for _, words := range dependencies {
			var given []string
			for _, word := range words[min(1, len(words)):] {
				given = append(given, justValue(word, values))
			}
			if j.spend(runCost * (1 + len(words))) {
				recipes = j.appendTask(recipes, first(words), given, ran, depth+1)
			}
		}
	}
	depend(t.before)
	for _, line := range t.lines {
		if !j.spend(lineCost + 32*len(line.Text)) {
			break
		}
		line.Target, line.Text = name, justExpression().ReplaceAllStringFunc(line.Text, func(field string) string {
			m := justExpression().FindStringSubmatch(field)
			if value := justValue(m[1]+m[2], values); j.spend(lineCost + 4*len(value)) {
				return value
			}
			return ""
		})
		if shebang, _, _ := strings.Cut(line.Text, "\n"); strings.HasPrefix(shebang, "#!") && !strings.Contains(shebang, "sh") {
			line.Text = translate(line.Text, line.Line, j.budget).text
		}
		recipes = append(recipes, line)
	}
	depend(t.after)
	return recipes
}
