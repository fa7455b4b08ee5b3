package hook

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// workspaceDigest returns the digest of the session's files, or "" if it cannot be had in half of
// the time left. The server then judges freshness by the recorded writes.
func (c *call) workspaceDigest(ctx context.Context) string {
	root := c.session.GetWorkspaceRoot()
	if here, _ := repository(realPath(c.Cwd)); here != root {
		return "" // the agent is at work in a tree that the digest would not cover
	}
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	digest, _ := digestTree(ctx, root)
	return digest
}

// digestTree digests the names, modes and contents of the files that git does not ignore, so staging
// and committing change nothing. It brings a copy of the index up to date: git then reads only the
// files that changed, and writes nothing in the repository.
func digestTree(ctx context.Context, root string) (string, error) {
	scratch, err := os.MkdirTemp("", "charter-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	g := &git{root: root}
	index := strings.TrimSuffix(g.run(ctx, "", "rev-parse", "--git-path", "index"), "\n")
	if !filepath.IsAbs(index) {
		index = filepath.Join(root, index)
	}
	if g.index = filepath.Join(scratch, "index"); g.err == nil {
		g.err = copyIndex(index, g.index)
	}
	changed := strings.FieldsFunc(g.run(ctx, "", "ls-files", "-z", "--modified", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
	if len(changed) > 0 {
		slices.Sort(changed) // a file that became a folder must go before that folder's files come
		g.run(ctx, strings.Join(changed, "\x00")+"\x00", "update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
	}
	entries := g.run(ctx, "", "ls-files", "-z", "--stage", "-v")
	if g.err != nil {
		return "", g.err
	}
	return digestEntries(ctx, root, entries, changed)
}

func digestEntries(ctx context.Context, root, entries string, changed []string) (string, error) {
	sum := sha256.New()
	var nested []string
	for entry := range strings.SplitSeq(entries, "\x00") {
		switch state, name, _ := strings.Cut(entry, "\t"); {
		case strings.HasPrefix(state, "h"), strings.HasPrefix(state, "s"), strings.HasPrefix(state, "S") && exists(filepath.Join(root, name)):
			return "", fmt.Errorf("git is told to overlook changes to %s", name)
		case strings.Contains(state, " 160000 "):
			nested = append(nested, name)
		default:
			fmt.Fprintf(sum, "%s\x00", entry)
		}
	}
	// Git lists a repository that is no submodule as a folder.
	for _, name := range changed {
		if dir, isFolder := strings.CutSuffix(name, "/"); isFolder {
			nested = append(nested, dir)
		}
	}
	slices.Sort(nested)
	for _, name := range slices.Compact(nested) {
		if dir := filepath.Join(root, name); exists(filepath.Join(dir, ".git")) {
			digest, err := digestTree(ctx, dir)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(sum, "%s\t%s\x00", digest, name)
		}
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// copyIndex keeps the file's time, by which git knows which entries are too recent to trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // nothing was ever staged
	} else if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// git runs commands in one working tree until one fails.
type git struct {
	root, index string
	// keepsConfig lets through the variables that give git its settings.
	keepsConfig bool
	err         error
}

func (g *git) run(ctx context.Context, stdin string, args ...string) string {
	if g.err != nil {
		return ""
	}
	settings := []string{"-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.hooksPath=" + os.DevNull}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = g.root, strings.NewReader(stdin), 100*time.Millisecond
	// Variables such as GIT_DIR would point git elsewhere, and a repository's filters must not see the token.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		kept := g.keepsConfig && strings.HasPrefix(v, "GIT_CONFIG")
		return strings.HasPrefix(v, "GIT_") && !kept || strings.HasPrefix(v, "CHARTER_")
	})
	if g.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+g.index)
	}
	var stdout []byte
	stdout, g.err = cmd.Output()
	return string(stdout)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
