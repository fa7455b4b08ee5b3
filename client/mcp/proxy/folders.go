package proxy

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/charter-governance/charter/client/hook"
)

// foldersFor works them out once for the folders that the server is given.
func foldersFor(config Config, given []string) func() hook.Folders {
	return sync.OnceValue(func() hook.Folders { return findFolders(config, given) })
}

func findFolders(config Config, given []string) (f hook.Folders) {
	for _, folder := range given {
		tree, resolved := hook.Workspace(folder)
		f.Served, f.Trees = append(f.Served, resolved), append(f.Trees, tree)
	}
	here, dir := hook.Workspace(config.Dir)
	f.Bases = slices.Clone(f.Served)
	if len(given) == 0 || dir != filepath.Dir(dir) {
		f.Bases = append(f.Bases, dir)
	}
	// A desktop host starts its servers in the home folder or at the top, which is no project.
	if home := hook.StandingFacts().GetHome(); len(given) == 0 || here != filepath.Dir(here) && !hook.Within(home, here) {
		f.Trees = append(f.Trees, here)
		if slices.ContainsFunc(f.Served, func(folder string) bool { return hook.Within(folder, here) || hook.Within(here, folder) }) {
			f.Trees = slices.Insert(f.Trees, 0, here)
		}
	}
	if config.Workspace != "" {
		workspace, _ := hook.Locate(config.Dir, config.Workspace)
		f.Trees = []string{workspace}
	}
	f.Root, f.Bases, f.Trees = f.Trees[0], hook.Distinct(f.Bases), hook.Distinct(f.Trees)
	return f
}

// foldersAmong returns the arguments of a command that name a folder, alone or as --option=FOLDER.
func foldersAmong(dir string, arguments []string) (found []string) {
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			_, argument, _ = strings.Cut(argument, "=")
		}
		if argument != "" && hook.IsFolder(hook.Absolute(dir, argument)) {
			found = append(found, hook.Absolute(dir, argument))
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
	return slices.DeleteFunc(hook.Distinct(paths), func(path string) bool { return path == "" })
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
