package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// impliedGitFlags returns the options that other words stand for: --force for a push of +main, and "--" for a checkout of files.
func impliedGitFlags(args *arguments, operands []string) []model.Flag {
	var flags []model.Flag
	if args.spec.names == "checkout" && len(args.checkedOutPaths()) > 0 {
		flags = append(flags, model.Flag{Name: "--"})
	}
	if args.spec.names == "branch" && args.has("-d --delete") && args.has("-f --force") {
		flags = append(flags, model.Flag{Name: "-D"})
	}
	if len(operands) > 1 && operands[0] == "push" {
		for _, refspec := range operands[1:] {
			switch {
			case strings.HasPrefix(refspec, "+"):
				flags = append(flags, model.Flag{Name: "--force"})
			case len(refspec) > 1 && refspec[0] == ':':
				flags = append(flags, model.Flag{Name: "--delete"})
			}
		}
	}
	return flags
}

// followTreeRewrite follows a subcommand that rewrites the working tree, always or under some options.
func followTreeRewrite(c *call) {
	if c.spec.rewritesTree == always || c.has(c.spec.rewritesTree) {
		c.fillRepository()
	}
	c.frame.stdout.list(nil, nil)
}

// followGitSpelling follows hub, and git-push and its kin as they lie in git's own folder.
func followGitSpelling(c *call) {
	words := []word{{text: "git"}}
	if verb, ok := strings.CutPrefix(c.Invocations[c.index].Program, "git-"); ok {
		words = append(words, word{text: verb})
	}
	c.out = c.start(append(words, c.words...), c.frame)
}

// repository is the workspace for a call inside it, and otherwise the call's own folder.
func (c *call) repository() word {
	if _, inside := below(c.space.root, c.dir); inside {
		return word{text: c.space.root}
	}
	return pathWord(c.dir, ".")
}

func (c *call) fillRepository() { c.fill(c.repository()) }

func followRebase(c *call) {
	c.fillRepository()
	for _, script := range c.valuesOf(c.spec.code) {
		c.newShell(nil, nil, func(f frame) outcome { return c.evaluate(script, f.maybe()) })
	}
}

// pathspec turns git's pattern, whose * crosses folders, into a path or a glob.
func (c *call) pathspec(spec word) word {
	if spec.open != nil {
		return spec
	}
	for _, top := range [...]string{":/", ":(top)"} {
		if rest, ok := strings.CutPrefix(spec.text, top); ok {
			spec.text = path.Join(c.repository().text, rest)
		}
	}
	if !spec.glob && hasGlob(spec.text) && !strings.Contains(spec.text, "**") {
		dir, name := path.Split(spec.text)
		spec.text = dir + "**/" + name
	}
	spec.glob = hasGlob(spec.text)
	return spec
}

func isExclusion(spec word) bool {
	return strings.HasPrefix(spec.text, ":!") || strings.HasPrefix(spec.text, ":^") || strings.HasPrefix(spec.text, ":(exclude")
}

// restorePaths records files put back from the index or a commit. All of a tree is a whole-tree operation.
func (c *call) restorePaths(specs []word) {
	for _, spec := range slices.DeleteFunc(slices.Clone(specs), isExclusion) {
		spec = c.pathspec(spec)
		if _, above := below(c.space.join(c.dir, strings.TrimRight(spec.text, "*")), c.space.root); above && spec.open == nil {
			c.fill(c.repository())
		} else {
			c.write(spec, model.Target{Recursive: !looksLikeFile(spec.text)})
		}
	}
}

func followCheckout(c *call) {
	switch rest, paths := c.rest(), c.checkedOutPaths(); {
	case len(paths) > 0:
		c.restorePaths(paths)
	case c.has("-b -B --orphan"):
		if len(rest) > 0 && rest[0].text != "HEAD" {
			c.fillRepository()
		}
	case len(rest) > 0 || c.has("-f --force -p --patch --pathspec-from-file"):
		c.fillRepository()
	}
}

// checkedOutPaths returns the operands of a checkout that name files, and not a branch.
func (args *arguments) checkedOutPaths() []word {
	switch rest := args.rest(); {
	case args.dashes >= args.verbs && args.dashes < len(args.operands):
		return args.operands[args.dashes:]
	case len(rest) == 0 || args.has("-b -B --orphan -t --track --detach"):
		return nil
	case args.has("--ours --theirs") || isPathspec(rest[0]):
		return rest
	default:
		return rest[1:]
	}
}

// branchFolders start the names of branches far more often than those of files.
const branchFolders = "origin upstream refs tags feature feat fix bugfix hotfix chore release dependabot renovate"

// isPathspec guesses, as it must without the disk, whether a word is a path and not a revision such as v1.2.x or fix/next.js.
func isPathspec(w word) bool {
	if w.open != nil {
		return slices.ContainsFunc(w.open.guesses, func(guess string) bool { return isPathspec(word{text: guess}) })
	}
	if strings.HasSuffix(w.text, "/") || strings.IndexAny(w.text, "./:") == 0 || hasGlob(w.text) {
		return true
	}
	folder, _, _ := strings.Cut(w.text, "/")
	suffix := path.Ext(w.text)
	return looksLikeFile(w.text) && !listed(branchFolders, folder) && suffix != ".x" && strings.IndexAny(suffix, asciiLetters) == 1 && !strings.ContainsAny(suffix, "-~^")
}

func followSwitch(c *call) {
	if !c.has("-c -C --create --force-create") || (len(c.rest()) > 0 && c.rest()[0].text != "HEAD") {
		c.fillRepository()
	}
}

func followRestore(c *call) {
	switch {
	case c.has("-S --staged") && !c.has("-W --worktree"):
	case len(c.rest()) == 0:
		c.fillRepository()
	default:
		c.restorePaths(c.rest())
	}
}

// restoreOperands puts back the paths given, or else the whole tree.
func restoreOperands(c *call) {
	if len(c.rest()) == 0 {
		c.fillRepository()
	}
	c.restorePaths(c.rest())
}

func followGitRm(c *call) {
	for _, spec := range c.rest() {
		if !isExclusion(spec) {
			c.applyTo(c.use(), c.pathspec(spec))
		}
	}
}

func followGitApply(c *call) {
	if c.has("--check --stat --numstat --summary --cached") && !c.has("--apply") {
		c.apply(reads, c.rest())
		return
	}
	if dir, ok := c.valueOf("--directory"); ok {
		c.dir = c.enter(c.dir, dir)
	}
	c.applyDiff(c.rest(), 1)
}

func followClone(c *call) {
	switch rest := c.rest(); len(rest) {
	case 0:
	case 1:
		c.fill(rest[0].mapped(func(url string) string { return strings.TrimSuffix(path.Base(url), ".git") }))
	default:
		c.fill(rest[1])
	}
}

func followRevParse(c *call) {
	switch {
	case c.has("--show-toplevel"):
		c.printLine(c.repository())
	case c.has("--git-dir --git-common-dir --absolute-git-dir"):
		c.printLine(c.concat(c.repository(), word{text: "/.git"}))
	default:
		c.frame.stdout.list(nil, nil)
	}
}

func followGitConfig(c *call) {
	if rest := c.rest(); len(rest) > 1 {
		c.defineGitAlias(rest[len(rest)-2].text, rest[len(rest)-1])
	}
	if file, ok := c.valueOf("-f --file"); ok && (len(c.rest()) > 1 || c.has("--unset --unset-all")) {
		c.write(file, model.Target{Edits: true})
	} else if ok {
		c.read(file, false)
	}
	c.frame.stdout.list(nil, nil)
}

// followGitShow reads REV:path, and lists the changed files below any paths given.
func followGitShow(c *call) {
	var specs []word
	for i, operand := range c.rest() {
		if rev, file, ok := strings.Cut(operand.text, ":"); ok && file != "" && !isExclusion(operand) {
			c.read(c.concat(c.repository(), c.concat(word{text: "/"}, operand.from(len(rev)+1))), false)
		} else if (c.dashes >= 0 && i+c.verbs >= c.dashes) || strings.HasSuffix(operand.text, "/") {
			specs = append(specs, operand)
		}
	}
	if c.has("--name-only") && len(specs) > 0 {
		c.listPathspecs(specs)
	} else {
		c.frame.stdout.list(nil, nil)
	}
}

func followGitList(c *call) {
	if c.has("-o --others -m --modified -d --deleted") && len(c.files()) == 0 {
		c.frame.stdout.list(nil, nil)
		return
	}
	c.listPathspecs(c.files())
}

func (c *call) listPathspecs(specs []word) {
	var included []word
	var except []string
	for _, spec := range specs {
		if isExclusion(spec) {
			except = append(except, strings.TrimLeft(strings.TrimPrefix(spec.text, ":(exclude)"), ":!^"))
		} else {
			included = append(included, c.pathspec(spec))
		}
	}
	c.frame.stdout.list(c.filesBelow(included, nil), except)
}

func followMergeFile(c *call) {
	if c.standard(); !c.has("-p --stdout") {
		c.apply(edits, c.rest()[:min(1, len(c.rest()))])
	}
}

func followWorktreeAdd(c *call) { c.apply(formats, c.rest()[:min(1, len(c.rest()))]) }
