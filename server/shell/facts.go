package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// This file asks for local facts, and says when they still hold. They describe the machine before
// the command line starts, so any earlier part of it may make them untrue.

// seesMachine reports whether facts apply to what is being followed.
func (a *analyzer) seesMachine() bool { return a.facts != nil && a.elsewhere == 0 }

// factName spells a full path as facts do. Below the working directory it is relative, so that a
// fact holds under every other name of that folder.
func (r *recorder) factName(full string) (name string, ok bool) {
	if strings.ContainsAny(full, hole+"*") {
		return "", false
	}
	if rest, inside := below(r.startDir, full); inside {
		full = inWorkspace(rest)
	}
	return full, fitsFact(full) && !strings.HasPrefix(full, unnamedRoot)
}

func fitsFact(text string) bool {
	return len(text) <= model.MaxFactName && model.ValidUTF8(text) == text
}

// findFact returns the fact that answers a question, or else asks it, while there is room.
func findFact[F any](r *recorder, list func(*model.LocalFacts) *[]F, limit int, question F, same func(F, F) bool) (answer F) {
	known := *list(r.facts)
	answers := func(fact F) bool { return same(fact, question) }
	r.spend(wordCost * limit / 8)
	if i := slices.IndexFunc(known, answers); i >= 0 {
		return known[i]
	}
	if len(known) < limit {
		if r.Wanted == nil {
			r.Wanted = &model.LocalFacts{}
		}
		if wanted := list(r.Wanted); len(known)+len(*wanted) < limit && !slices.ContainsFunc(*wanted, answers) {
			*wanted = append(*wanted, question)
		}
	}
	return answer
}

// A premise is the part of the machine that a fact is about.
type premise uint8

const (
	sameFiles premise = iota
	sameBranch
	sameRemotes
)

const (
	// inPlace are the wrappers that run their command once, at once, in the same folder and as the same user.
	inPlace = "sh bash zsh dash ksh env command builtin exec time timeout nice rtk"
	// runners start commands later, often or elsewhere, though their rows do not say so.
	runners = "find fd fdfind trap alias hub"
	// readOnlyGit change no file, no branch and nothing in the index.
	readOnlyGit = "status log diff show rev-parse rev-list ls-files ls-tree ls-remote grep blame describe merge-base cat-file shortlog show-ref for-each-ref fetch"
	// stayingGit leave the same branch checked out.
	stayingGit = "add commit push pull merge reset restore clean rm mv apply cherry-pick revert tag"
)

// stillHolds reports whether this call finds the machine as the facts describe it.
func (c *call) stillHolds(p premise) bool {
	if !c.seesMachine() || !c.here.reachable || c.frame.repeats || c.frame.background || !c.spend(wordCost*(c.index+len(c.Writes))/8) {
		return false
	}
	for _, earlier := range c.calls[:c.index] {
		if earlier.disturbs(p, c.here) {
			return false
		}
	}
	return len(c.links) == 0 && !slices.ContainsFunc(c.Writes, func(t model.Target) bool {
		if t.Invocation >= 0 && t.Certainty == model.WholeTree && c.Invocations[t.Invocation].Program == "git" {
			return false // Its subcommand has been weighed.
		}
		if p == sameRemotes {
			return namesGitFiles(t.Path)
		}
		return p == sameFiles || mayReachGit(t)
	})
}

// disturbs reports whether a call may upset a premise for the one that a route leads to, other than by a write on record.
func (c *call) disturbs(p premise, to route) bool {
	switch inv := &c.Invocations[c.index]; {
	case listed("cd pushd popd", inv.Program): // The folder must be beyond doubt.
		return inv.Opaque || inv.Unresolved || inv.Flow.Conditional && !to.has(c.index)
	case p == sameRemotes: // A program that cannot be seen into could as well contact any host itself.
		return inv.Program == "git" && listed("remote config clone init", c.gitVerb()) && !c.onlyLooks()
	case inv.Opaque:
		return true
	case inv.Program == "git":
		return !c.onlyLooks() && (p == sameFiles && !c.changesNothing || p == sameBranch && !c.staysOnBranch())
	case c.spec.runs != runsNothing:
		return !listed(inPlace, inv.Program) && !c.followed
	default:
		return listed(runners, inv.Program)
	}
}

// gitVerb returns git's subcommand, or "" for one that has no row.
func (c *call) gitVerb() string {
	if c.verbs == 0 {
		return ""
	}
	return c.operands[0].text
}

func (c *call) onlyLooks() bool {
	switch verb := c.gitVerb(); verb {
	case "branch", "remote", "symbolic-ref":
		return len(c.rest()) == 0 && !c.has("-u --set-upstream-to --unset-upstream") || c.namesBranch()
	case "stash":
		return c.verbs == 2 && listed("list show", c.operands[1].text)
	case "fetch":
		return !c.has("-u --update-head-ok --set-upstream")
	case "clean":
		return c.has("-n --dry-run")
	default:
		return listed(readOnlyGit, verb)
	}
}

func (c *call) staysOnBranch() bool {
	switch verb := c.gitVerb(); verb {
	case "rebase": // A second operand is checked out first.
		return len(c.rest()) <= 1 && c.Invocations[c.index].UnresolvedOperands == 0 && !c.has("--root -x --exec")
	case "stash":
		return c.verbs < 2 || c.operands[1].text != "branch"
	default:
		return listed(stayingGit, verb) && !c.has("--set-upstream") && (verb != "push" || !c.has("-u"))
	}
}

// mayReachGit reports whether a write could change git's own files or settings, or swap a whole repository.
func mayReachGit(t model.Target) bool {
	return t.Certainty != model.Exact || t.Recursive || namesGitFiles(t.Path)
}

func namesGitFiles(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return listed(".git .gitconfig git gitconfig", name) })
}

// markFilesAsSeen marks the invocations that run before anything can have made a file.
func (a *analyzer) markFilesAsSeen() {
	firstMaker := slices.IndexFunc(a.calls, func(c *call) bool {
		inv := &a.Invocations[c.index]
		return inv.Opaque || inv.Program == "git" && !c.onlyLooks()
	})
	if firstMaker < 0 {
		firstMaker = len(a.calls)
	}
	for _, t := range a.Writes {
		if !t.Edits && !t.Removes {
			firstMaker = min(firstMaker, t.Invocation)
		}
	}
	for i, c := range a.calls {
		inOrder := !c.frame.repeats && !c.frame.background && c.here.reachable
		if firstMaker == len(a.calls) || i <= firstMaker && inOrder {
			a.Invocations[i].Findings |= model.FilesAsSeen
		}
	}
}
