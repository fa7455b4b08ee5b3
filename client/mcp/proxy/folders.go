package proxy

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/charter-governance/charter/client/hook"
)

const (
	separator = string(filepath.Separator)
	// maxPathBytes is the API's bound on a path.
	maxPathBytes = 4096
	// maxFilesMoved bounds how much of a folder is followed to its new place, the shallowest files first.
	maxFilesMoved = 2000
)

// folders says where a server's paths lead. MCP does not tell, so every likely reading is judged.
type folders struct {
	// root is the session's workspace.
	root string
	// bases are the folders from which a relative path may start, the likeliest first.
	bases []string
	// served are the folders that the server was given, and trees the workspaces that hold them or the proxy.
	served, trees []string
}

// foldersFor works them out once for the folders that the server is given.
func foldersFor(config Config, given []string) func() folders {
	return sync.OnceValue(func() folders { return findFolders(config, given) })
}

func findFolders(config Config, given []string) (f folders) {
	for _, folder := range given {
		tree, resolved := hook.Workspace(folder)
		f.served, f.trees = append(f.served, resolved), append(f.trees, tree)
	}
	here, dir := hook.Workspace(config.Dir)
	f.bases = slices.Clone(f.served)
	if len(given) == 0 || dir != filepath.Dir(dir) {
		f.bases = append(f.bases, dir)
	}
	// A desktop host starts its servers in the home folder or at the top, which is no project.
	if home := hook.StandingFacts().GetHome(); len(given) == 0 || here != filepath.Dir(here) && !within(home, here) {
		f.trees = append(f.trees, here)
		if slices.ContainsFunc(f.served, func(folder string) bool { return within(folder, here) || within(here, folder) }) {
			f.trees = slices.Insert(f.trees, 0, here)
		}
	}
	if config.Workspace != "" {
		workspace, _ := hook.Locate(config.Dir, config.Workspace)
		f.trees = []string{workspace}
	}
	f.root, f.bases, f.trees = f.trees[0], distinct(f.bases), distinct(f.trees)
	return f
}

// names returns a path, the file that it leads to and the names on the way. Rules' paths start at the root,
// so a file of another workspace is also named by the same path under the root.
func (f folders) names(base, path string) []string {
	var names []string
	// Some servers, and some file systems, take either spelling of an accent.
	for _, spelling := range distinct([]string{path, norm.NFC.String(path), norm.NFD.String(path)}) {
		if target, others := hook.Locate(base, spelling); spelling == path || len(others) > 0 {
			names = append(append(names, others...), target)
		}
	}
	trees := f.trees
	if tree, linked := hook.Repository(names[len(names)-1]); linked || tree != "" && f.servesApart(tree) {
		trees = append(slices.Clip(trees), tree)
	}
	for _, name := range slices.Clone(names) {
		for _, tree := range trees {
			if rootIsNearer := within(f.root, tree) && within(name, f.root); within(name, tree) && !rootIsNearer {
				names = append(names, filepath.Join(f.root, strings.TrimPrefix(name, tree)))
			}
		}
	}
	return distinct(names)
}

// servesApart reports whether a repository is one that the server was given, and no part of the root's own.
func (f folders) servesApart(tree string) bool {
	if tree == f.root || !slices.ContainsFunc(f.served, func(folder string) bool { return within(tree, folder) }) {
		return false
	}
	own, _ := hook.Repository(f.root)
	return own == "" || !within(tree, own)
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, separator)+separator)
}

// absolute returns a path as Charter reads it, which follows no link.
func absolute(base, path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(hook.StandingFacts().GetHome(), separator, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// foldersAmong returns the arguments of a command that name a folder, alone or as --option=FOLDER.
func foldersAmong(dir string, arguments []string) (found []string) {
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			_, argument, _ = strings.Cut(argument, "=")
		}
		if argument != "" && isFolder(absolute(dir, argument)) {
			found = append(found, absolute(dir, argument))
		}
	}
	return found
}

// filesBelow returns the paths of what a folder holds, relative to it.
func filesBelow(folder string) (found []string) {
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(folder, queue[0])) // What the proxy cannot read adds nothing.
		for _, entry := range entries {
			if len(found) == maxFilesMoved {
				return found
			}
			if found = append(found, filepath.Join(queue[0], entry.Name())); entry.IsDir() {
				queue = append(queue, found[len(found)-1])
			}
		}
	}
	return found
}

// resourcePaths returns the files that a URI may mean, first by the standard and then as servers bend it.
// There are none if it has a scheme other than file.
func resourcePaths(uri string) []string {
	// As in a browser's parser, which Node has too.
	uri = strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(strings.TrimFunc(uri, func(r rune) bool { return r <= ' ' }))
	rest := uri
	if scheme, after, found := strings.Cut(uri, ":"); found && strings.EqualFold(scheme, "file") {
		rest = after
	} else if found && !strings.Contains(scheme, "/") {
		return nil
	}
	var paths []string
	standard := rest[:strings.IndexAny(rest+"?", "?#")]
	for _, path := range []string{standard, rest} {
		readings := []string{path}
		if hostAndPath, found := strings.CutPrefix(path, "//"); found {
			host, below, _ := strings.Cut(hostAndPath, "/")
			if readings = []string{"/" + below}; host != "" && !strings.EqualFold(host, "localhost") {
				readings = []string{hostAndPath, "/" + below}
			}
		}
		for _, reading := range readings {
			paths = append(paths, unescape(reading), reading)
		}
	}
	return slices.DeleteFunc(distinct(paths), func(path string) bool { return path == "" })
}

// unescape leaves a % that starts no escape as it is, and goes on.
func unescape(path string) string {
	parts := strings.Split(path, "%")
	for i := 1; i < len(parts); i++ {
		escape := "%" + parts[i][:min(2, len(parts[i]))]
		if decoded, err := url.PathUnescape(escape); err == nil {
			parts[i] = decoded + parts[i][2:]
		} else {
			parts[i] = "%" + parts[i]
		}
	}
	return strings.Join(parts, "")
}
