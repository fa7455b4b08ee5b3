package bench

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
)

// maxScriptBytes is the largest file that the API takes.
const maxScriptBytes = 256 << 10

// scriptsRoot is where each project is taken to lie.
const scriptsRoot = "/home/dev/src/project"

func newScriptsCommand() *cobra.Command {
	var list bool
	cmd := &cobra.Command{
		Use:   "scripts DIR...",
		Short: "Judge a run of each script, package script and make target below some folders, without running any",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			policy, err := starterPolicy()
			if err != nil {
				return err
			}
			runs, stops, byRule := map[string]int{}, map[string]int{}, map[string]int{}
			for _, run := range findScriptRuns(dirs) {
				action := model.Action{Tool: model.ToolBash, Command: run.command}
				if !judge(cmd.Context(), policy, action, scriptsRoot).Effect.Permits() {
					continue // Its name alone stops it.
				}
				runs[run.kind]++
				verdict := judgeWithFacts(cmd.Context(), policy, action, scriptsRoot, run.answer)
				if verdict.Effect.Permits() {
					continue
				}
				stops[run.kind]++
				for _, v := range verdict.Violations {
					if byRule[v.RuleID+" "+string(ruleEffect(v))]++; list {
						fmt.Fprintf(cmd.OutOrStdout(), "%s\t%s\t%s\t%s\t%s\n", ruleEffect(v), v.RuleID, run.project, run.command, model.ClipLine(v.Message, 200))
					}
				}
			}
			for _, kind := range slices.Sorted(maps.Keys(runs)) {
				fmt.Fprintf(cmd.OutOrStdout(), "%-20s %6d runs %5d stopped %6.2f%%\n", kind, runs[kind], stops[kind], 100*float64(stops[kind])/float64(runs[kind]))
			}
			for _, rule := range slices.Sorted(maps.Keys(byRule)) {
				fmt.Fprintf(cmd.OutOrStdout(), "  %-52s %6d\n", rule, byRule[rule])
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "print each rule that stops a run")
	return cmd
}

// judgeWithFacts asks and answers as the hook does. answer fills in the facts that it is given.
func judgeWithFacts(ctx context.Context, policy *priors.Policy, action model.Action, root string, answer func(*model.LocalFacts)) (verdict model.Verdict) {
	facts := &model.LocalFacts{UnseenInput: true}
	action.Facts = facts
	for range shell.MaxScriptDepth + 1 {
		effects := shell.Analyze(ctx, action, root, nil)
		verdict = policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: root})
		var wanted model.LocalFacts
		if effects.Wanted != nil {
			wanted = *effects.Wanted
		}
		for _, v := range verdict.Violations {
			for _, path := range v.UnlessMissing {
				wanted.Paths = append(wanted.Paths, model.PathFact{Path: path})
			}
		}
		if effects.Wanted == nil && len(wanted.Paths) == 0 {
			break
		}
		answer(&wanted)
		facts.Files, facts.Paths = append(facts.Files, wanted.Files...), append(facts.Paths, wanted.Paths...)
		facts.Branches, facts.Changes = append(facts.Branches, wanted.Branches...), append(facts.Changes, wanted.Changes...)
	}
	return verdict
}

// answerForProject answers as for a git repository on a feature branch, with uncommitted work and no governance folder.
func answerForProject(wanted *model.LocalFacts) {
	for i := range wanted.Paths {
		wanted.Paths[i].Missing = !model.HasAnyPrefix(wanted.Paths[i].Path, ".git/", ".claude/")
	}
	for i := range wanted.Branches {
		wanted.Branches[i] = model.BranchFact{Dir: wanted.Branches[i].Dir, Name: "feature", PushRemote: "origin", PushBranch: "feature"}
	}
}

// scriptRun is a command that an agent might give at the root of a project.
type scriptRun struct{ kind, project, command string }

func (r scriptRun) answer(wanted *model.LocalFacts) {
	answerForProject(wanted)
	for i := range wanted.Files {
		if file := &wanted.Files[i]; filepath.IsLocal(file.Path) {
			file.Text, file.Missing = readScript(filepath.Join(r.project, file.Path))
		}
	}
}

func readScript(name string) (text string, missing bool) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptBytes {
		return "", err != nil
	}
	data, _ := os.ReadFile(name) // What cannot be read counts as empty, as it does in the hook.
	if slices.Contains(data, 0) {
		return "", false
	}
	return model.ValidUTF8(string(data)), false
}

// findScriptRuns takes each distinct file once, and passes over the folders that it may not read.
func findScriptRuns(dirs []string) (runs []scriptRun) {
	seen := map[[sha256.Size]byte]bool{}
	for _, top := range dirs {
		_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || !slices.Contains([]string{"", ".sh", ".bash", ".py", ".pl", ".rb", ".js", ".mjs", ".json"}, filepath.Ext(name)) {
				return nil //nolint:nilerr // See above.
			}
			text, _ := readScript(name)
			if found := runsOf(name, text); len(found) > 0 && !seen[sha256.Sum256([]byte(text))] {
				seen[sha256.Sum256([]byte(text))], runs = true, append(runs, found...)
			}
			return nil
		})
	}
	return runs
}

var makeTarget = model.LazyRegexp(`(?m)^([a-z][\w-]*):(?:[^=]|$)`)

func runsOf(name, text string) (runs []scriptRun) {
	dir, base := filepath.Dir(name), filepath.Base(name)
	shebang, _, _ := strings.Cut(text, "\n")
	switch {
	case base == "package.json":
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal([]byte(text), &manifest) // A broken file has no scripts to run.
		for _, script := range slices.Sorted(maps.Keys(manifest.Scripts)) {
			runs = append(runs, scriptRun{"package scripts", dir, "npm run '" + script + "'"})
		}
	case base == "Makefile" || base == "GNUmakefile":
		for _, target := range makeTarget().FindAllStringSubmatch(text, -1) {
			if run := (scriptRun{"make targets", dir, "make " + target[1]}); !slices.Contains(runs, run) {
				runs = append(runs, run)
			}
		}
	case strings.HasPrefix(shebang, "#!") && !strings.Contains(shebang, "sh"):
		runs = append(runs, runFromProject("other scripts", name))
	case strings.HasPrefix(shebang, "#!") || strings.HasSuffix(base, ".sh"):
		runs = append(runs, runFromProject("shell scripts", name))
	}
	return runs
}

func runFromProject(kind, name string) scriptRun {
	for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.ContainsFunc([]string{"go.mod", "package.json"}, func(mark string) bool { _, missing := readScript(filepath.Join(dir, mark)); return !missing }) {
			return scriptRun{kind, dir, "'." + strings.TrimPrefix(name, dir) + "'"}
		}
	}
	return scriptRun{kind, filepath.Dir(name), "'./" + filepath.Base(name) + "'"}
}
