package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// consultGit applies what facts tell of the repository to a call of git.
func (c *call) consultGit() {
	inv := &c.Invocations[c.index]
	if inv.Program == "git" && c.toolset.WatchesHosts && listed("fetch pull push ls-remote", c.gitVerb()) {
		inv.Remotes = c.remotes()
	}
	if inv.Program != "git" || inv.Unresolved {
		return
	}
	if c.gitVerb() == "push" {
		c.namePushedBranch(inv)
	} else if question, discards := c.discards(); discards && c.followsStash(question) {
		inv.Findings |= model.NothingToLose
	} else if discards && c.hasNothingToLose(question) {
		inv.Findings |= model.NothingToLose
		c.changesNothing = question.Revision == "" && listed("reset clean checkout restore", c.gitVerb())
	}
}

// gitDir returns the name under which facts tell of the call's repository, if they still hold.
func (c *call) gitDir(dir string, p premise) (string, bool) {
	if c.isRedirected() || !c.stillHolds(p) {
		return "", false
	}
	return c.factName(dir)
}

// isRedirected reports whether a call of git may use another repository or other settings than those of its folder.
func (c *call) isRedirected() bool {
	return slices.ContainsFunc(c.options[:c.globals], func(o option) bool { return !listed("-C -P --no-pager", o.name) }) ||
		slices.ContainsFunc(c.Invocations[c.index].Env, func(assignment string) bool {
			name, _, _ := strings.Cut(assignment, "=")
			return listed("HOME XDG_CONFIG_HOME", name) || strings.HasPrefix(name, "GIT_") && !listed(harmlessGitVariables, name)
		})
}

const harmlessGitVariables = "GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_TERMINAL_PROMPT GIT_SSH_COMMAND GIT_TRACE"

func (c *call) branch() model.BranchFact {
	dir, ok := c.gitDir(c.dir, sameBranch)
	if !ok {
		return model.BranchFact{}
	}
	return findFact(&c.recorder, func(f *model.LocalFacts) *[]model.BranchFact { return &f.Branches }, model.MaxGitFacts,
		model.BranchFact{Dir: dir}, func(a, b model.BranchFact) bool { return a.Dir == b.Dir })
}

func (c *call) remotes() *model.RemotesFact {
	dir, ok := c.gitDir(c.dir, sameRemotes)
	if !ok {
		return nil
	}
	return new(findFact(&c.recorder, func(f *model.LocalFacts) *[]model.RemotesFact { return &f.Remotes }, model.MaxGitFacts,
		model.RemotesFact{Dir: dir}, func(a, b model.RemotesFact) bool { return a.Dir == b.Dir }))
}

// namePushedBranch spells out the branch that a push leaves unsaid, so that rules meet "git push origin main".
func (c *call) namePushedBranch(inv *model.Invocation) {
	isHead := func(refspec string) bool { return listed("HEAD @ +HEAD +@", refspec) }
	operands := slices.Clone(inv.Operands)
	switch {
	case inv.UnresolvedOperands != 0 || c.has("--all --branches --tags --mirror --delete -d --prune --repo"):
	case len(operands) <= 2:
		// For another remote, git's settings may choose another branch.
		if b := c.branch(); b.PushBranch != "" && (len(operands) == 1 || operands[1] == b.PushRemote) {
			inv.Operands = []string{"push", b.PushRemote, b.PushBranch}
		} else if b.PushBranch != "" && b.PushBranch == b.Name {
			inv.Operands = []string{"push", operands[1], b.Name}
		}
	case slices.ContainsFunc(operands[2:], isHead):
		if b := c.branch(); b.Name != "" && b.PushBranch == b.Name {
			for i, refspec := range operands[2:] {
				if isHead(refspec) {
					operands[2+i] = strings.TrimRight(refspec, "HEAD@") + b.Name
				}
			}
			inv.Operands = operands
		}
	}
}

// namesBranch reports whether a call of git does nothing but print the current branch.
func (c *call) namesBranch() bool {
	ofHead := len(c.rest()) == 1 && c.rest()[0].text == "HEAD"
	switch c.gitVerb() {
	case "branch":
		return c.has("--show-current")
	case "rev-parse":
		return ofHead && c.has("--abbrev-ref")
	case "symbolic-ref":
		return ofHead && c.has("--short") && !c.has("-d --delete")
	}
	return false
}

// printBranch gives $(git branch --show-current) its value, and reports whether it did.
func (c *call) printBranch() bool {
	if c.frame.stdout == nil || !c.seesMachine() || c.Invocations[c.index].Program != "git" || !c.namesBranch() {
		return false
	}
	name := c.branch().Name
	if name != "" {
		c.printLine(word{text: name})
	}
	return name != ""
}

// discards says what uncommitted work a call of git would discard. Its Dir is a full path.
func (c *call) discards() (q model.ChangesFact, ok bool) {
	q, rest := model.ChangesFact{Dir: c.dir, Tracked: true}, c.rest()
	var paths []word
	switch c.gitVerb() {
	case "reset":
		ok, q.Revision = c.has("--hard --merge") && len(rest) <= 1, firstText(rest)
	case "switch":
		ok, q.Revision = c.has("-f --force --discard-changes"), firstText(rest)
	case "checkout":
		paths = c.checkedOutPaths()
		ok, q.Revision = len(paths) > 0 || c.has("-f --force"), firstText(rest[:len(rest)-len(paths)])
		// Without "--", what looks like a file may be a branch.
		if c.dashes < 0 && q.Revision == "" && len(paths) > 0 && paths[0].text != "." {
			ok, q.Untracked = !c.has("-f --force"), len(paths) > 1
		}
	case "restore":
		source, _ := c.valueOf("-s --source")
		ok, paths, q.Revision = !c.has("-S --staged") || c.has("-W --worktree"), rest, source.text
	case "rm":
		ok, paths = c.has("-f --force") && !c.has("--cached"), rest
	case "clean":
		if ok, paths = !c.has("-n --dry-run"), rest; len(paths) == 0 {
			paths = []word{dot}
		}
		q.Tracked, q.Untracked, q.Ignored = false, !c.has("-X"), c.has("-x -X -e --exclude")
	case "worktree":
		if ok = c.verbs == 2 && c.operands[1].text == "remove" && c.has("-f --force") && len(rest) == 1; ok {
			q.Dir, q.Untracked = c.enter(c.dir, rest[0]), true
		}
	}
	if q.Revision == "HEAD" {
		q.Revision = ""
	}
	// The shell's globs are not git's, so with one the whole repository counts.
	if !c.has("--pathspec-from-file") && len(paths) <= model.MaxPathspecs &&
		!slices.ContainsFunc(paths, func(w word) bool { return w.glob || !fitsFact(w.text) || strings.HasPrefix(w.text, "~") }) {
		for _, path := range paths {
			q.Paths = append(q.Paths, path.text)
		}
	}
	return q, ok && fitsFact(q.Revision) && !hasGlob(q.Revision)
}

func firstText(words []word) string {
	if len(words) == 0 {
		return ""
	}
	return words[0].text
}

// followsStash reports whether the work that a call would discard has just been stashed, as in git stash -u && git reset --hard.
func (c *call) followsStash(q model.ChangesFact) bool {
	// What git clean would delete may depend on a .gitignore that went into the stash.
	if !q.Tracked || q.Untracked || !c.seesMachine() || c.frame.repeats || c.frame.background || !c.spend(wordCost*(c.index+len(c.Writes))/8) {
		return false
	}
	for _, earlier := range slices.Backward(c.calls[:c.index]) {
		inv := &c.Invocations[earlier.index]
		switch {
		case inv.Program != "git" || inv.Unresolved || earlier.dir != c.dir || earlier.isRedirected() || c.isRedirected() || earlier.frame.background:
			return false
		case earlier.onlyLooks():
			continue
		}
		saves := earlier.gitVerb() == "stash" && (earlier.verbs == 1 || earlier.operands[1].text == "push") && len(earlier.rest()) == 0 &&
			!slices.ContainsFunc(earlier.options[earlier.globals:], func(o option) bool { return !listed(wholeStashOptions, o.name) })
		// Another revision may hold a file that is now untracked.
		return saves && c.here.has(earlier.index) && (q.Revision == "" || earlier.has("-u --include-untracked -a --all")) &&
			!slices.ContainsFunc(c.Writes, func(t model.Target) bool { return t.Invocation < 0 || t.Invocation > earlier.index })
	}
	return false
}

// wholeStashOptions are those with which git stash still saves every tracked change.
const wholeStashOptions = "-u --include-untracked -a --all -m --message -q --quiet"

func (c *call) hasNothingToLose(q model.ChangesFact) bool {
	var ok bool
	if q.Dir, ok = c.gitDir(q.Dir, sameFiles); !ok {
		return false
	}
	// After a fetch, the revision may hold any file.
	if q.Revision != "" && slices.ContainsFunc(c.calls[:c.index], func(earlier *call) bool { return earlier.gitVerb() == "fetch" }) {
		q.Untracked = true
	}
	return findFact(&c.recorder, func(f *model.LocalFacts) *[]model.ChangesFact { return &f.Changes }, model.MaxGitFacts, q, model.ChangesFact.SameQuestion).None
}
