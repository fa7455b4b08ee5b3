package install

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/charter-governance/charter/client/hook"
)

// checkout is a folder that may be a project's root: a git working tree, or any other folder.
type checkout struct {
	root string
	// gitDir is the git folder that all of a repository's worktrees share, or "" outside git.
	gitDir string
	// home is the same for all of a repository's worktrees: the main one's root, or a bare repository's folder.
	home string
}

// checkoutAt reads git's own files, since the hook has no time to run git.
func checkoutAt(dir string) checkout {
	c := checkout{root: dir, home: dir}
	dotGit := filepath.Join(dir, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return c
	}
	if info.IsDir() {
		// Git passes over a .git without HEAD, such as the empty one that a sandbox leaves.
		if _, err := os.Lstat(filepath.Join(dotGit, "HEAD")); err == nil {
			c.gitDir = dotGit
		}
		return c
	}
	pointer, isPointer := strings.CutPrefix(readLine(dotGit), "gitdir: ")
	if !isPointer {
		return c
	}
	c.gitDir = hook.RealPath(dir, pointer)
	if common := readLine(filepath.Join(c.gitDir, "commondir")); common != "" {
		c.gitDir = hook.RealPath(c.gitDir, common)
		if c.home = c.gitDir; filepath.Base(c.gitDir) == ".git" {
			c.home = filepath.Dir(c.gitDir)
		}
	}
	return c
}

// enclosingCheckout returns the nearest git working tree that holds a folder, or else the folder itself.
func enclosingCheckout(dir string) checkout {
	for root := dir; ; root = filepath.Dir(root) {
		if c := checkoutAt(root); c.gitDir != "" {
			return c
		}
		if root == filepath.Dir(root) {
			return checkoutAt(dir)
		}
	}
}

// RepositoryRoot returns the root of the git working tree that holds a folder, or else the folder itself.
func RepositoryRoot(dir string) string { return enclosingCheckout(dir).root }

// markFiles returns where a checkout may hold the mark by which it is known after a move, the best
// place first. In git's folder no clean, stash or commit reaches it, and every worktree shares it.
func (c checkout) markFiles(host hook.Host) []string {
	outsideGit := filepath.Join(c.root, ".charter-"+string(host))
	if c.gitDir == "" {
		return []string{outsideGit}
	}
	return []string{filepath.Join(c.gitDir, "charter-"+string(host)), outsideGit}
}

func (c checkout) mark(host hook.Host) string {
	for _, file := range c.markFiles(host) {
		if mark := readLine(file); mark != "" {
			return mark
		}
	}
	return ""
}

// readLine returns the text of a small regular file, or "". Opening a pipe would block.
func readLine(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	data, _ := os.ReadFile(file)
	return strings.TrimSpace(string(data))
}
