package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/justfile"
	"github.com/charter-governance/charter/server/makefile"
)

// followJust follows the recipes that a call of just runs.
func (c *call) followJust() {
	if c.Invocations[c.index].Program != "just" {
		return
	}
	args := make([]string, len(c.words))
	for i, w := range c.words {
		if args[i] = w.text; w.open != nil {
			args[i] = makefile.Unknown
		}
	}
	run, runs := justfile.ParseCall(args)
	if !runs || strings.Contains(run.File+run.Dir, makefile.Unknown) {
		return
	}
	c.runTask(func() bool {
		var file scriptFile
		if run.File == "" {
			file = c.nearestFile("justfile", "Justfile", ".justfile")
		} else {
			file, _ = c.readFile(c.space.join(c.dir, run.File))
		}
		key, base := file.full+hole+strings.Join(run.Words, " "), path.Dir(file.full)
		if file.text == "" || slices.Contains(c.running, key) {
			return false
		}
		if run.Dir != "" {
			base = c.space.join(c.dir, run.Dir)
		}
		reader := justfile.Reader{Spend: c.spend, Unknown: func(string) string { return makefile.Unknown }, Overrides: run.Overrides}
		recipes := reader.Read(file.text).Recipes(run.Words)
		c.inFile(key, file, func(inherited frame) {
			for _, recipe := range recipes {
				dir := c.space.join(base, cmp.Or(recipe.Dir, "."))
				if recipe.File = file.full; recipe.Stays {
					dir = c.dir
				}
				c.followJustRecipe(recipe, dir, inherited.branch)
			}
		})
		return false // Backticks, imports and modules may run more.
	})
}

func (c *call) followJustRecipe(recipe justfile.Recipe, dir string, mayNotRun bool) {
	if recipe.IsShell() {
		c.followRecipe(recipe.Recipe, dir, mayNotRun)
		return
	}
	outer := c.dir
	if c.dir = dir; c.spend(recipe.Line) {
		c.followCodeFile(scriptFile{full: recipe.File, text: strings.Repeat("\n", recipe.Line-1) + recipe.Text})
	}
	c.dir = outer
}
