package hook

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// gitTimeout bounds the commands behind one fact. A slow repository then costs a confirmation, not the whole check.
const gitTimeout = 2 * time.Second

// askGit runs commands in a folder as the agent's git would, and reports whether all of them passed.
func askGit(ctx context.Context, dir string, ask func(run func(args ...string) string)) bool {
	// The agent's git inherits these too, and would look elsewhere.
	if cmp.Or(os.Getenv("GIT_DIR"), os.Getenv("GIT_WORK_TREE"), os.Getenv("GIT_INDEX_FILE")) != "" {
		return false
	}
	timeout := gitTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	g := &git{root: dir, keepsConfig: true}
	ask(func(args ...string) string {
		return g.run(ctx, "", append([]string{"--no-optional-locks"}, args...)...)
	})
	return g.err == nil
}

func entries(listing string) []string {
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
}

func answerBranch(ctx context.Context, dir string, fact *charterv1.BranchFact) {
	const maxName = 1024
	var head, listing string
	if !askGit(ctx, dir, func(run func(...string) string) {
		head, listing = strings.TrimSpace(run("symbolic-ref", "--quiet", "HEAD")), run("config", "--list", "-z")
	}) {
		return
	}
	name, onBranch := strings.CutPrefix(head, "refs/heads/")
	settings, mapsBranches := map[string]string{}, false
	for _, entry := range entries(listing) {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
		mapsBranches = mapsBranches || strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".push") || strings.HasSuffix(key, ".mirror"))
	}
	own := "branch." + name + "."
	remote, pushed := cmp.Or(settings[own+"pushremote"], settings["remote.pushdefault"], settings[own+"remote"], "origin"), ""
	switch mode := settings["push.default"]; {
	case mapsBranches:
	case mode == "", mode == "simple", mode == "current":
		pushed = name
	case mode == "upstream", mode == "tracking":
		pushed = strings.TrimPrefix(cmp.Or(settings[own+"merge"], name), "refs/heads/")
	}
	// A remote may be a URL with a password in it, and facts are stored.
	if strings.ContainsAny(remote, ":@") {
		remote = "origin"
	}
	if all := name + remote + pushed; onBranch && len(all) <= maxName && strings.ToValidUTF8(all, "") == all {
		fact.Name, fact.PushRemote, fact.PushBranch = name, remote, pushed
	}
}

// listRemotes returns the hosts of every remote, after git's own rewriting of URLs, or nil if they do not all fit in a fact.
func listRemotes(ctx context.Context, dir string) (remotes []*charterv1.Remote) {
	const maxRemotes, maxName = 64, 1024
	var listing string
	if !askGit(ctx, dir, func(run func(...string) string) { listing = run("remote", "--verbose") }) {
		return nil
	}
	for line := range strings.Lines(listing) {
		name, rest, _ := strings.Cut(line, "\t")
		address, _, _ := strings.Cut(rest, " (")
		host := hostOfRemote(address)
		if len(name+host) > maxName || !utf8.ValidString(name+host) || len(remotes) == maxRemotes {
			return nil
		}
		if !slices.ContainsFunc(remotes, func(r *charterv1.Remote) bool { return r.GetName() == name && r.GetHost() == host }) {
			remotes = append(remotes, &charterv1.Remote{Name: name, Host: host})
		}
	}
	return remotes
}

// hostOfRemote leaves out the user and the password, since facts are stored. It returns "" for a folder, and wherever it is in doubt.
func hostOfRemote(address string) string {
	scheme, rest, _ := strings.Cut(address, ":")
	if !strings.HasPrefix(rest, "//") { // USER@HOST:PATH
		if rest == "" || rest[0] == ':' || strings.Contains(rest, "@") || strings.ContainsAny(scheme, `/\[`) || len(scheme) == 1 {
			return ""
		}
		return scheme[strings.LastIndexByte(scheme, '@')+1:]
	}
	parsed, err := url.Parse(address)
	if err != nil || strings.ContainsAny(address, "?#") || strings.Contains(parsed.Path, "@") {
		return ""
	}
	return parsed.Host
}

// hasNoChanges reports whether git is sure to have none of the work that a question is about.
func hasNoChanges(ctx context.Context, dir string, q *charterv1.ChangesFact) bool {
	found := false
	return askGit(ctx, dir, func(run func(...string) string) {
		top := strings.TrimSuffix(run("rev-parse", "--show-toplevel"), "\n")
		isThere := func(name string) bool {
			_, err := os.Lstat(filepath.Join(top, name))
			return !errors.Is(err, fs.ErrNotExist)
		}
		list := func(args ...string) []string {
			if found {
				return nil
			}
			if len(q.GetPaths()) == 0 {
				return entries(run(append(args, "--", ":/")...))
			}
			return entries(run(slices.Concat(args, []string{"--"}, q.GetPaths())...))
		}
		status := []string{"status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=none", "--untracked-files=no"}
		if q.GetIgnored() {
			status = append(status, "--untracked-files=normal", "--ignored")
		} else if q.GetUntracked() {
			status = append(status, "--untracked-files=normal")
		}
		found = slices.ContainsFunc(list(status...), func(entry string) bool {
			switch {
			case strings.HasPrefix(entry, "??"):
				return q.GetUntracked()
			case strings.HasPrefix(entry, "!!"):
				return q.GetIgnored()
			case strings.HasPrefix(entry, " D "): // Putting a deleted file back loses nothing, unless a folder took its place.
				return q.GetTracked() && isThere(entry[3:])
			}
			return q.GetTracked()
		})
		if q.GetTracked() && !found {
			// Status overlooks the files that are marked assume-unchanged or skip-worktree.
			found = slices.ContainsFunc(list("ls-files", "-z", "-v", "--full-name"), func(entry string) bool {
				return strings.IndexAny(entry, "hsS") == 0 && isThere(entry[2:])
			})
		}
		if revision := q.GetRevision(); revision != "" && !found {
			found = strings.HasPrefix(revision, "-") ||
				slices.ContainsFunc(list("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", "HEAD", revision), isThere)
		}
	}) && !found
}
