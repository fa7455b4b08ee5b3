// Package load measures how fast Charter decides, beside other policy engines on the same workload.
// It runs every contender as a process of its own on loopback, and reads their costs from /proc.
package load

import (
	"fmt"
	"math/rand/v2"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

const (
	workspaceRoot = "/repo"
	// actionCount is a multiple of 20, which makes the shares of shell and of denied actions exact.
	actionCount = 20_000
)

var (
	subcommands    = []string{"deploy", "delete", "migrate", "release", "sync"}
	forbiddenFlags = []string{"--force", "--no-verify", "--all", "--production"}
	harmlessFlags  = []string{"--dry-run", "--verbose", "--quiet"}
	guardedFolders = []string{"generated", "vendor", "released", "fixtures", "schema"}
	openFolders    = []string{"api", "internal", "docs"}
	// everyday commands have no rule. Each takes one operand.
	everyday = [][]string{
		{"git", "status", "--short"}, {"git", "diff", "--stat"}, {"go", "test", "-race"}, {"go", "build", "-v"},
		{"npm", "run", "--silent"}, {"make", "lint", "-j4"}, {"docker", "build", "--pull"},
	}
)

// subject is what a rule forbids or an action does, already split as the peers need it. A command
// is its program, subcommand and flag; a write is its top folder and the folder within that.
type subject struct {
	shell             bool
	group, verb, flag string
}

type rule struct {
	subject
	id string
}

func (r rule) glob() string { return r.group + "/" + r.verb + "/**" }

type action struct {
	subject
	// operand is a command's last word, or the path that is written.
	operand string
	// deniedBy is the one rule that the action breaks, if any.
	deniedBy string
}

// workload is a set of rules, and actions whose verdicts under them are known.
type workload struct {
	rules   []rule
	actions []action
	// oneFolder gives every fleet the same files, and piped makes each command too involved for
	// Charter's shortcut past the shell parser. Neither changes a verdict.
	oneFolder, piped bool
}

// newWorkload makes rules of which half forbid a command and half a write, and actions of which
// half are commands and one in ten is denied. Half of those that are allowed are near misses.
func newWorkload(seed uint64, ruleCount int) *workload {
	random := rand.New(rand.NewPCG(seed, uint64(ruleCount)))
	var commands, writes []rule
	for i := range ruleCount {
		if n := i / 2; i%2 == 0 {
			commands = append(commands, rule{id: fmt.Sprintf("commands/c%d", n), subject: subject{
				shell: true, group: fmt.Sprintf("tool%d", n/len(subcommands)), verb: subcommands[n%len(subcommands)], flag: pick(random, forbiddenFlags),
			}})
		} else {
			writes = append(writes, rule{id: fmt.Sprintf("writes/w%d", n), subject: subject{
				group: fmt.Sprintf("service%d", n/len(guardedFolders)), verb: guardedFolders[n%len(guardedFolders)],
			}})
		}
	}

	w := &workload{rules: append(commands, writes...)}
	for i := range actionCount / 2 {
		denied, nearMiss := i%10 == 0, random.IntN(2) == 0
		w.actions = append(w.actions,
			newCommand(random, pick(random, commands), denied, nearMiss), newWrite(random, pick(random, writes), denied, nearMiss))
	}
	random.Shuffle(len(w.actions), func(i, j int) { w.actions[i], w.actions[j] = w.actions[j], w.actions[i] })
	return w
}

func newCommand(random *rand.Rand, near rule, denied, nearMiss bool) action {
	a := action{subject: near.subject, operand: fmt.Sprintf("./pkg/unit%d", random.IntN(1000))}
	switch {
	case denied:
		a.deniedBy = near.id
	case nearMiss:
		a.flag = pick(random, harmlessFlags)
	default:
		words := pick(random, everyday)
		a.group, a.verb, a.flag = words[0], words[1], words[2]
	}
	return a
}

func newWrite(random *rand.Rand, near rule, denied, nearMiss bool) action {
	a := action{subject: near.subject}
	switch {
	case denied:
		a.deniedBy = near.id
	case nearMiss:
		a.verb = pick(random, openFolders)
	default:
		a.group, a.verb = "src", pick(random, openFolders)
	}
	a.operand = fmt.Sprintf("%s/%s/unit%d/file%d.go", a.group, a.verb, random.IntN(50), random.IntN(1000))
	return a
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// check holds an engine's answer, the rules that it says are broken, to the known verdict.
func (a *action) check(broken ...string) error {
	if got := strings.Join(broken, ","); got != a.deniedBy {
		return fmt.Errorf("wrong verdict on %s: denied by %q, want %q", a, got, a.deniedBy)
	}
	return nil
}

// checkEffect is check for an answer that only allows or denies.
func (a *action) checkEffect(allowed, denied bool) error {
	if allowed != (a.deniedBy == "") || denied == allowed {
		return fmt.Errorf("wrong verdict on %s: allowed %t, denied %t", a, allowed, denied)
	}
	return nil
}

func (a *action) String() string {
	if a.shell {
		return strings.Join([]string{a.group, a.verb, a.flag, a.operand}, " ")
	}
	return a.operand
}

// forCharter leaves the action unsplit, as an agent gives it.
func (w *workload) forCharter(a *action) *charterv1.Action {
	if a.shell && w.piped {
		return &charterv1.Action{Tool: model.ToolBash, Command: fmt.Sprintf(`%s %s %s "%s" 2>&1 | tail -n 20`, a.group, a.verb, a.flag, a.operand)}
	}
	if a.shell {
		return &charterv1.Action{Tool: model.ToolBash, Command: a.String()}
	}
	return &charterv1.Action{Tool: model.ToolWrite, Path: a.operand, Content: "package unit\n\nfunc Answer() int { return 42 }\n"}
}

// folder returns the rules as a governance folder. Unless it is to be one folder, it names the
// fleet, so that no two fleets share a compiled revision.
func (w *workload) folder(fleet string) []model.File {
	if w.oneFolder {
		fleet = "every fleet"
	}
	files := []model.File{{
		Path: "constitution.md",
		Data: fmt.Appendf(nil, "# Constitution of %s\n\n## Immutable constraints\n\n- Keep to the rules.\n", fleet),
	}}
	for _, r := range w.rules {
		what, enforce := "write "+r.glob(), fmt.Sprintf("write: [%q]", r.glob())
		if r.shell {
			what = fmt.Sprintf("run %s %s %s", r.group, r.verb, r.flag)
			enforce = fmt.Sprintf("command: {program: %s, subcommand: %s, flags: [%s]}", r.group, r.verb, r.flag)
		}
		files = append(files, model.File{
			Path: "rules/" + r.id + ".md",
			Data: fmt.Appendf(nil, "---\ndescription: Never %s\nenforce:\n  - %s\n---\nAsk a maintainer to %[1]s.\n", what, enforce),
		})
	}
	return model.SortFiles(files)
}
