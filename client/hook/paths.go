package hook

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	separator = string(filepath.Separator)
	// maxLinks is where Linux gives up too, so a path that has more cannot be opened.
	maxLinks = 40
)

// Locate returns the file that a name leads to, which need not exist, and the other absolute names
// that it has on the way there. A rule on any of them must hold: a link may lead into a protected
// folder, out of one, or through one.
func Locate(cwd, name string) (target string, aliases []string) {
	name = filepath.FromSlash(name)
	if home, err := os.UserHomeDir(); err == nil && (name == "~" || strings.HasPrefix(name, "~"+separator)) {
		name = home + name[1:]
	}
	if !filepath.IsAbs(name) {
		name = cwd + separator + name
	}
	names := followLinks(name)
	target = names[len(names)-1]
	if clean := filepath.Clean(name); clean != name {
		// The system applies ".." after following a link, but a tool may tidy the path first.
		names = append(names, followLinks(clean)...)
	}
	slices.Sort(names)
	return target, slices.DeleteFunc(slices.Compact(names), func(alias string) bool { return alias == target })
}

// followLinks returns a path, then what it becomes as each link in it is replaced. Unlike
// filepath.EvalSymlinks it follows a link whose target is yet to be written.
func followLinks(name string) []string {
	var names []string
	for more := true; more && len(names) <= maxLinks; name, more = replaceFirstLink(name) {
		names = append(names, filepath.Clean(name))
	}
	return names
}

func replaceFirstLink(name string) (string, bool) {
	volume := filepath.VolumeName(name)
	dir, parts := volume+separator, strings.Split(name[len(volume):], separator)
	for i, part := range parts {
		next := filepath.Join(dir, part)
		if target, err := os.Readlink(next); err == nil {
			if !filepath.IsAbs(target) {
				target = dir + separator + target
			}
			return strings.Join(append([]string{target}, parts[i+1:]...), separator), true
		}
		dir = next
	}
	return name, false
}

func realPath(name string) string {
	target, _ := Locate("", name)
	return target
}

// Workspace returns the root that a session started in a folder would have, and that folder without its links.
func Workspace(dir string) (root, cwd string) { return workspaceRoot(dir, ""), realPath(dir) }

// workspaceRoot returns the repository that holds cwd, else the project that the host names, else cwd.
func workspaceRoot(cwd, projectVariable string) string {
	cwd = realPath(cwd)
	if root, _ := repository(cwd); root != "" {
		return root
	}
	if project := os.Getenv(projectVariable); filepath.IsAbs(project) {
		return realPath(project)
	}
	return cwd
}

// repository returns the root of the git working tree that holds a path, if one does, and whether it
// is a linked worktree. A submodule counts as part of its superproject.
func repository(name string) (root string, linked bool) {
	for _, dir := range ancestors(name) {
		info, err := os.Stat(filepath.Join(dir, ".git"))
		// Codex's sandbox leaves an empty .git in each folder that it lets the agent write.
		if err != nil || info.IsDir() && !exists(filepath.Join(dir, ".git", "HEAD")) {
			continue
		}
		if info.IsDir() {
			return dir, false
		}
		pointer, _ := readTail(filepath.Join(dir, ".git"), 4096)
		pointer = filepath.ToSlash(strings.TrimSpace(pointer))
		if filepath.Base(filepath.Dir(pointer)) == "worktrees" {
			return dir, true
		}
		if root = dir; !strings.Contains(pointer, "/modules/") {
			break
		}
	}
	return root, false
}

// ancestors returns a path and the folders above it, nearest first.
func ancestors(name string) []string {
	all := []string{name}
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		all = append(all, filepath.Dir(name))
	}
	return all
}

// readTail returns the last bytes of a regular file as valid UTF-8. Opening a pipe would block.
func readTail(name string, limit int64) (string, error) {
	info, err := os.Stat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
	return strings.ToValidUTF8(string(data), "?"), err
}

// Within reports whether a path is a folder or lies below it.
func Within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, separator)+separator)
}

// Absolute returns a path as Charter reads it, which follows no link.
func Absolute(base, path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(StandingFacts().GetHome(), separator, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Distinct returns the first of each name, in their order.
func Distinct(names []string) (kept []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], kept = true, append(kept, name)
		}
	}
	return kept
}
