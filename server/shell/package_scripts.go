package shell

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

const (
	// otherPackages are the options with which a package manager runs the scripts of other packages than the nearest.
	otherPackages = "-w -ws --workspace --workspaces -r --recursive -F --filter --workspace-root -g --global"
	// ownCommands are those of pnpm, yarn and bun that win over a script of the same name.
	ownCommands = "publish pack link unlink version config init create audit outdated why list ls info cache store patch " +
		"prune rebuild import login logout workspace workspaces set dedupe"
)

// followPackageScripts follows the scripts of package.json that a call runs, if it is one that does.
func (c *call) followPackageScripts() {
	program, operands := c.Invocations[c.index].Program, c.operands
	if !listed("npm pnpm yarn bun node run-s run-p npm-run-all", program) || c.verbs > 0 && c.operands[0].text != "run" ||
		slices.ContainsFunc(c.options, func(o option) bool { return listed("--help -h", o.name) }) {
		return
	}
	if script, ok := c.valueOf("--run"); program == "node" {
		if ok && script.open == nil {
			c.runPackageScripts("", []string{script.text}, operands, false)
		}
		return
	}
	if len(operands) == 0 || operands[0].open != nil {
		return
	}
	var packages []string
	if program == "yarn" && operands[0].text == "workspace" && len(operands) > 2 && operands[1].open == nil {
		packages, operands = []string{operands[1].text}, operands[2:]
	}
	own := c.words // The words that the package manager reads itself.
	switch verb := operands[0].text; {
	case listed("run-s run-p npm-run-all", program):
		c.runPackageScripts("", c.Invocations[c.index].Operands, nil, true)
		return
	case listed("run run-script", verb):
		operands = operands[1:]
	case program == "npm" && verb == "t":
		operands = append([]word{{text: "test"}}, operands[1:]...)
	case program == "npm" && !listed("test start stop restart", verb), listed(ownCommands, verb):
		return
	}
	if len(operands) == 0 || operands[0].open != nil {
		return
	}
	// npm keeps the options before "--" for itself. The others hand on all that follows the name.
	args := operands[1:]
	if at := slices.Index(c.words, operands[0]); program != "npm" {
		own, args = c.words[:at], slices.DeleteFunc(slices.Clone(c.words[at+1:]), func(w word) bool { return w.text == "--" })
	} else if at := slices.IndexFunc(own, func(w word) bool { return w.text == "--" }); at >= 0 {
		own = own[:at]
	}
	has := func(options string) bool {
		return slices.ContainsFunc(own, func(w word) bool { name, _, _ := strings.Cut(w.text, "="); return listed(options, name) })
	}
	if packages = append(packages, chosenPackages(program, own)...); len(packages) == 0 && !has(otherPackages) {
		packages = []string{""}
	}
	for _, chosen := range packages {
		c.runPackageScripts(chosen, []string{operands[0].text}, args, !has("--ignore-scripts"))
	}
}

// runPackageScripts follows the scripts that fit some names, which may be globs, in a package of the workspace or else in the nearest.
func (c *call) runPackageScripts(inPackage string, names []string, args []word, withHooks bool) {
	c.runTask(func() bool {
		var file scriptFile
		if inPackage == "" {
			file = c.nearestFile("package.json")
		} else {
			file = c.workspacePackage(inPackage)
		}
		if file.text == "" || !c.spend(8*len(file.text)) {
			return false
		}
		// A choice of one package may bring others.
		scripts, complete := ReadPackageScripts(file.text), inPackage == ""
		run := func(name string, args []word) {
			if i := slices.IndexFunc(scripts, func(s PackageScript) bool { return s.Name == name }); i >= 0 {
				complete = c.runPackageScript(file, scripts[i], args) && complete
			}
		}
		for _, name := range names {
			for _, script := range scripts {
				// In the patterns of npm-run-all, a colon parts names as a slash does in a path.
				chosen := c.spend(wordCost) &&
					(script.Name == name || hasGlob(name) && glob.Match(strings.ReplaceAll(name, ":", "/"), strings.ReplaceAll(script.Name, ":", "/")))
				if !chosen {
					continue
				}
				if withHooks {
					run("pre"+script.Name, nil)
				}
				if run(script.Name, args); withHooks {
					run("post"+script.Name, nil)
				}
			}
		}
		return complete && c.followed
	})
}

func (c *call) runPackageScript(file scriptFile, script PackageScript, args []word) bool {
	key := file.full + hole + script.Name
	if slices.Contains(c.running, key) {
		return false
	}
	text := script.Text
	if len(args) > 0 {
		text += ` "$@"`
	}
	// JSON has no line breaks in a string, so all of the script lies on one line.
	at := model.ScriptLine{Path: c.space.relative(file.full), Line: script.Line, Task: script.Name}
	c.inFile(key, file, func(inherited frame) {
		c.newShell(nil, args, func(f frame) outcome {
			c.cwd, c.functions, f.branch = path.Dir(file.full), nil, inherited.branch
			return c.shellText(text, at, at.Line, f)
		})
	})
	return true
}

// PackageScript is one of the scripts of a package.json.
type PackageScript struct {
	Name, Text string
	Line       int
}

// ReadPackageScripts returns the scripts of a package.json, or none if it is not JSON. Of two with one name, the later counts.
func ReadPackageScripts(text string) (scripts []PackageScript) {
	decoder := json.NewDecoder(strings.NewReader(text))
	members := func(each func(name string) error) error {
		if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
			return errNoObject
		}
		for decoder.More() {
			token, err := decoder.Token()
			if name, _ := token.(string); err == nil {
				err = each(name)
			}
			if err != nil {
				return err
			}
		}
		_, err := decoder.Token()
		return err
	}
	line, counted, seen := 1, 0, map[string]int{}
	err := members(func(section string) error {
		if section != "scripts" {
			return decoder.Decode(new(json.RawMessage))
		}
		return members(func(name string) error {
			var value any
			err, end := decoder.Decode(&value), int(decoder.InputOffset())
			line, counted = line+strings.Count(text[counted:end], "\n"), end
			if _, again := seen[name]; !again {
				seen[name], scripts = len(scripts), append(scripts, PackageScript{})
			}
			command, _ := value.(string)
			scripts[seen[name]] = PackageScript{name, strings.ReplaceAll(command, hole, ""), line}
			return err
		})
	})
	if err != nil {
		return nil
	}
	return scripts
}

var errNoObject = errors.New("a JSON object was expected")
