package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// gitPrograms are git and its other spellings: hub, and git-push as it lies in git's own folder.
func gitPrograms() []program {
	runsGit := func(names string, first ...word) program {
		return program{names: names, does: nothing, stops: true, follow: func(c *call) {
			c.out = c.start(slices.Concat([]word{{text: "git"}}, first, c.words), c.frame)
		}}
	}
	table := []program{git(), runsGit("hub")}
	for _, sub := range table[0].subcommands {
		for name := range strings.FieldsSeq(sub.names) {
			table = append(table, runsGit("git-"+name, word{text: name}))
		}
	}
	return table
}

func git() program {
	const (
		merging = "-s -X --strategy --strategy-option"
		history = "-n -S -G -L -O --grep --author --committer --since --until --after --before --max-count --skip"
	)
	return program{
		names: "git", valued: "-c --git-dir --namespace --config-env", chdir: "-C --work-tree", follow: followGitAlias,
		subcommands: []program{
			{names: "commit", does: nothing, attached: "-u -S", reads: "-F --file -t --template",
				valued: "-m -c -C --message --author --date --reuse-message --reedit-message --fixup --squash --cleanup --trailer --pathspec-from-file",
				long:   "--no-verify --no-verbose --verify --verbose --amend --all --allow-empty --allow-empty-message --no-edit --edit --signoff --dry-run --no-gpg-sign --quiet"},
			{names: "push", does: nothing, lead: 1, valued: "-o --push-option --repo --receive-pack --exec",
				long: "--force --force-with-lease --force-if-includes --follow-tags --no-verify --verify --verbose --mirror --delete --dry-run --all --tags --prune --set-upstream --atomic --quiet --porcelain"},
			{names: "add stage", does: nothing, long: "--force --all --update --patch --dry-run"},
			{names: "status fetch remote rev-list describe reflog ls-remote ls-tree merge-base name-rev show-ref symbolic-ref for-each-ref " +
				"update-ref update-index gc prune fsck count-objects check-ignore version help shortlog cherry write-tree hash-object", does: nothing},
			{names: "branch", does: nothing, valued: "-u --set-upstream-to --sort --format", long: "--force --delete --move --copy --list --all --remotes"},
			{names: "tag notes commit-tree", does: nothing, valued: "-m -u --message --sort --format", reads: "-F --file", long: "--force --delete --annotate --sign --list"},
			{names: "log diff show whatchanged range-diff diff-tree cat-file", does: nothing, valued: history, attached: "-U -M -C -B", writes: "--output", follow: followGitShow},
			{names: "blame annotate", does: reads, valued: "-L"},
			{names: "grep", does: nothing, lead: 1, valued: "-A -B -C -m", script: "-e -f", follow: followGitList},
			{names: "ls-files", does: nothing, valued: "-x --exclude", follow: followGitList},
			{names: "rev-parse", does: nothing, follow: followRevParse},
			{names: "config", does: nothing, valued: "-f --file --type --default", follow: followGitConfig},
			{names: "checkout", does: nothing, valued: "-b -B --orphan --pathspec-from-file", long: "--force --detach --track --ours --theirs --patch", follow: followCheckout},
			{names: "switch", does: nothing, valued: "-c -C --create --force-create --orphan", long: "--force --discard-changes --detach", follow: followSwitch},
			{names: "restore", does: nothing, valued: "-s --source", long: "--staged --worktree --ours --theirs --patch", follow: followRestore},
			{names: "reset", does: nothing, long: "--hard --soft --mixed --merge --keep", follow: onTree("--hard --merge --keep")},
			{names: "merge", does: nothing, valued: merging + " -m --message", reads: "-F --file", attached: "-S", follow: onTree(always),
				long: "--no-verify --no-verify-signatures --no-ff --ff-only --no-edit --no-commit --squash --abort --continue"},
			{names: "pull rebase", does: nothing, valued: merging + " --onto --depth", code: "-x --exec", attached: "-S", follow: followRebase,
				long: "--no-verify --force --force-rebase --interactive --autostash --autosquash --abort --continue --skip --rebase"},
			{names: "cherry-pick revert", does: nothing, valued: "-X -m --mainline --strategy", long: "--no-commit --no-edit --abort --continue", follow: onTree(always)},
			{names: "bisect filter-branch filter-repo sparse-checkout read-tree mergetool", does: nothing, follow: onTree(always)},
			{names: "checkout-index", does: nothing, follow: restoreOperands},
			{names: "merge-file", does: reads, valued: "-L", follow: func(c *call) {
				if c.standard(); !c.has("-p --stdout") {
					c.apply(edits, c.rest()[:min(1, len(c.rest()))])
				}
			}},
			{names: "am", does: nothing, long: "--no-verify --abort --continue --skip", follow: onTree(always)},
			{names: "apply", does: nothing, valued: "-p -C --exclude --include --directory", follow: followGitApply},
			{names: "stash", does: nothing, valued: "-m --message", follow: restoreOperands, subcommands: []program{
				{names: "list show drop clear create store", does: nothing},
				{names: "push", does: nothing, valued: "-m --message", follow: restoreOperands},
				{names: "pop apply branch save", does: nothing, follow: onTree(always)},
			}},
			{names: "clean", does: formats, here: true, valued: "-e --exclude", long: "--force --dry-run", modes: []mode{{"-n --dry-run", nothing}}},
			{names: "rm", does: removes, recursive: "-r", long: "--cached --force --dry-run", modes: []mode{{"-n --dry-run --cached", nothing}}, follow: followGitRm},
			{names: "mv", does: moves, modes: []mode{{"-n --dry-run", nothing}}},
			{names: "clone", does: nothing, valued: "-b -o -c -j -u --branch --origin --config --depth --filter --reference --template --jobs", follow: followClone},
			{names: "init", does: touches, valued: "-b --initial-branch --template"},
			{names: "archive", does: nothing, valued: "--format --prefix --remote", writes: "-o --output"},
			{names: "format-patch", does: nothing, fills: "-o --output-directory"},
			{names: "worktree", does: nothing, subcommands: []program{
				{names: "add", does: nothing, valued: "-b -B --reason", follow: func(c *call) { c.apply(formats, c.rest()[:min(1, len(c.rest()))]) }},
				{names: "remove", does: removes, recursive: always, long: "--force"},
				{names: "move", does: moves},
			}},
			{names: "submodule", does: nothing, subcommands: []program{
				{names: "update deinit", does: formats, here: true, valued: "--depth -j --jobs"},
				{names: "add", does: nothing, valued: "-b --branch --name --depth", follow: followClone},
				{names: "foreach", runs: runsJoined},
			}},
		},
	}
}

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

// onTree follows a subcommand that rewrites the working tree, always or under some options.
func onTree(flags string) func(*call) {
	return func(c *call) {
		if flags == always || c.has(flags) {
			c.fillRepository()
		}
		c.frame.stdout.list(nil, nil)
	}
}

// repository is the workspace for a call inside it, and otherwise the call's own folder.
func (c *call) repository() word {
	if _, inside := below(c.space.root, c.dir); inside {
		return word{text: c.space.root}
	}
	return place(c.dir, ".")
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
