package constitution

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	notPublished = "not published: %s"
	whyLocal     = `a file with ".local." in its name is one person's own`
	gitTimeout   = time.Minute
)

func isLocalName(name string) bool {
	return strings.Contains(strings.ToLower(path.Base(name)), ".local.")
}

// privateFiles tells which files under an include root belong to one person, and remembers them.
type privateFiles struct {
	tree *tree
	// home is the user's home folder as a name in the tree, or empty if it is outside.
	home      string
	checkouts map[string]*checkout
	// reasons says why each file was left out.
	reasons map[string]string
	gitErr  error
}

// checkout is what git says of the files below one folder, by their names in the tree.
type checkout struct{ ignored, trackedOverrides []string }

func newPrivateFiles(t *tree) *privateFiles {
	p := &privateFiles{tree: t, checkouts: map[string]*checkout{}, reasons: map[string]string{}}
	if dir, err := os.UserHomeDir(); err == nil {
		if home, err := openTree(dir); err == nil {
			if name, inside := t.relative(home.dir); inside {
				p.home = name
			}
		}
	}
	return p
}

// leavesOut reports whether a file, or the one that it links to, is private.
func (p *privateFiles) leavesOut(name string) bool {
	why := p.why(name)
	if target, _, err := p.tree.resolve(name); why == "" && err == nil {
		if linked, _ := p.tree.relative(target); linked != name && p.why(linked) != "" {
			why = fmt.Sprintf("it is a link to %s, and %s", printable(linked), p.why(linked))
		}
	}
	if why != "" {
		p.reasons[name] = why
	}
	return why != ""
}

func (p *privateFiles) why(name string) string {
	if isLocalName(name) {
		return whyLocal
	}
	if p.home != "" && strings.HasPrefix(name, strings.TrimPrefix(p.home+"/.", "./")) {
		return "it is among the settings in your home folder"
	}
	c := p.checkoutOf(path.Dir(name))
	for part := name; part != "."; part = path.Dir(part) {
		if _, ignored := slices.BinarySearch(c.ignored, part); ignored {
			return "git ignores it; commit it if it is for everyone"
		}
	}
	if path.Base(name) == agentsOverrideFile && !slices.Contains(c.trackedOverrides, name) {
		return "an override that git does not track is one person's own"
	}
	return ""
}

// checkoutOf asks git once for the root, and once for each repository inside it.
func (p *privateFiles) checkoutOf(dir string) *checkout {
	if p.checkouts[dir] == nil {
		if absolute := filepath.Join(p.tree.dir, filepath.FromSlash(dir)); dir != "." && !holdsGit(absolute) {
			p.checkouts[dir] = p.checkoutOf(path.Dir(dir))
		} else if p.checkouts[dir] = (&checkout{}); inRepository(absolute) {
			p.checkouts[dir].ignored = p.listFiles(dir, "--others", "--ignored", "--exclude-standard", "--directory")
			p.checkouts[dir].trackedOverrides = p.listFiles(dir, "--", "*"+agentsOverrideFile)
		}
	}
	return p.checkouts[dir]
}

func holdsGit(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func inRepository(dir string) bool {
	return holdsGit(dir) || filepath.Dir(dir) != dir && inRepository(filepath.Dir(dir))
}

// listFiles returns sorted names. A root that is itself ignored was named on purpose, and yields none.
func (p *privateFiles) listFiles(dir string, args ...string) (names []string) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	// A repository's own settings could name a program for fsmonitor.
	git := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false", "ls-files", "-z"}, args...)...) //nolint:gosec // The arguments are constants.
	git.Dir = filepath.Join(p.tree.dir, filepath.FromSlash(dir))
	// A git hook that runs lint points these at its own repository.
	git.Env = slices.DeleteFunc(git.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := git.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := strings.Cut(string(exit.Stderr), "\n")
		if strings.Contains(line, "directory entry not superset") { // Git says this below an ignored folder.
			return nil
		}
		err = errors.New(line)
	}
	if err != nil {
		p.gitErr = err
	}
	for name := range strings.SplitSeq(string(out), "\x00") {
		if name != "" {
			names = append(names, path.Join(dir, name))
		}
	}
	slices.Sort(names)
	return names
}

func (w *rootReader) reportPrivate(root mention) {
	for _, name := range sortedKeys(w.private.reasons) {
		w.warnf(w.at(name), notPublished, w.private.reasons[name])
	}
	if err := w.private.gitErr; err != nil {
		w.warnf(root.at, "cannot ask git which files it ignores under %.200q, so they are read like the rest: %.200v", root.name, err)
	}
}
