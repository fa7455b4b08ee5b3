package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/makefile"
	"github.com/charter-governance/charter/server/model"
)

// followMake follows the recipes that a call of make runs.
func (c *call) followMake() {
	inv := &c.Invocations[c.index]
	if !listed("make gmake", inv.Program) || c.has("-n -q -t -v -h --dry-run --just-print --recon --question --touch --version --help") {
		return
	}
	c.runTask(func() bool {
		run := makefile.Run{Dir: c.dir, Env: inv.Env, IsMissing: c.isMissing, Spend: c.spend}
		for i, operand := range c.operands {
			switch {
			case strings.Contains(operand.text, "="):
				run.Assignments = append(run.Assignments, operand.text)
			case isDigits(operand.text) && bit(c.maybeValues, i), isDigits(operand.text) && c.has("-j"): // make -j 4
			case operand.open != nil && c.has("-j --jobs"):
			default:
				run.Goals = append(run.Goals, operand.text)
			}
		}
		first, stale := c.firstMakefile(), false
		key := first.full + hole + strings.Join(run.Goals, " ")
		if first.text == "" || slices.Contains(c.running, key) {
			return false
		}
		run.Include = func(name string) string {
			if holdsSecrets(name) {
				return ""
			}
			file, _ := c.readFile(c.space.join(c.dir, name))
			stale = stale || file.stale
			return file.text
		}
		recipes, complete := run.Recipes(first.full, first.text)
		c.inFile(key, first, func(inherited frame) {
			for _, recipe := range recipes {
				c.followRecipe(recipe, c.dir, inherited.branch || stale)
			}
		})
		return complete
	})
}

func (c *call) isMissing(name string) bool {
	rest, inside := below(c.space.root, c.space.join(c.dir, name))
	return inside && fitsFact(rest) && findFact(&c.recorder, func(f *model.LocalFacts) *[]model.PathFact { return &f.Paths }, model.MaxPathFacts/2,
		model.PathFact{Path: rest}, func(a, b model.PathFact) bool { return a.Path == b.Path }).Missing
}

func (c *call) firstMakefile() (first scriptFile) {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if given := c.valuesOf("-f --file --makefile"); len(given) > 1 || len(given) == 1 && (given[0].open != nil || given[0].text == "-") {
		return first
	} else if len(given) == 1 {
		names = []string{given[0].text}
	}
	found := false
	for _, name := range names { // All are asked for at once.
		if file, exists := c.readFile(c.space.join(c.dir, name)); exists && !found {
			first, found = file, true
		}
	}
	return first
}

func (c *call) followRecipe(recipe makefile.Recipe, dir string, mayNotRun bool) {
	at := model.ScriptLine{Path: c.space.relative(c.space.join(c.dir, recipe.File)), Line: recipe.Line, Task: recipe.Target}
	c.newShell(nil, nil, func(f frame) outcome {
		c.cwd, c.functions, f.branch = dir, nil, mayNotRun || recipe.MayNotRun
		for _, assignment := range recipe.Env {
			name, value, _ := strings.Cut(assignment, "=")
			w := word{text: value}
			if strings.Contains(value, "$") {
				w = unknown("$" + name)
			}
			c.set(variable{name: name, values: []word{w}, exported: true})
		}
		return c.shellText(recipe.Text, at, recipe.LastLine, f)
	})
}
