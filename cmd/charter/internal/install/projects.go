package install

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	"github.com/charter-governance/charter/server/glob"
)

// project is the record of a project that the user's hook governs. Each has a file of its own, so
// that installs in parallel lose none, and a broken one stops only its own project.
type project struct {
	// Home is where the repository was at install, and Folder the project's place in it.
	Home   string `json:"home"`
	Folder string `json:"folder"`
	// Command has the project's flags, and a program only if one was given.
	Command
	// Files are the project's own settings files that have been given hooks, in any worktree.
	Files []string `json:"files,omitempty"`
	// KeptShared is set if the install found a team's hooks in the shared file, and left them there.
	KeptShared bool `json:"kept_shared,omitempty"`

	// name is the record's file name, which starts with the checkout's mark.
	name string
	err  error
}

func recordName(mark, folder string) string {
	return shortHash(mark) + "-" + shortHash(folder) + ".json"
}

func (p *project) hasMark(mark string) bool {
	return mark != "" && strings.HasPrefix(p.name, shortHash(mark))
}

// projectsFolder is one for each file of user settings, since a person may keep several.
func projectsFolder(host hook.Host) string {
	return filepath.Join(ownFolder(), string(host)+"-"+shortHash(host.Settings().UserFile()))
}

// projects are the records in one folder.
type projects struct {
	host hook.Host
	all  []*project
	// seen remembers the answer for each path that has been tried, since a command's words share their folders.
	seen map[string]match
}

// match is a project, and its root in the worktree where it was found.
type match struct {
	*project
	root string
}

func readProjects(host hook.Host, folder string) *projects {
	ps := &projects{host: host, seen: map[string]match{}}
	entries, _ := os.ReadDir(folder) // With no folder there are no projects.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		p := &project{name: entry.Name(), Folder: "."}
		text, err := disk.ReadText(filepath.Join(folder, p.name))
		if err == nil {
			err = json.Unmarshal([]byte(text), p)
		}
		if err != nil {
			p.err = fmt.Errorf("the project's record, %s, cannot be read (%w): run `charter install %s` again", filepath.Join(folder, p.name), err, host)
		}
		ps.all = append(ps.all, p)
	}
	return ps
}

func (ps *projects) named(name string) *project {
	if at := slices.IndexFunc(ps.all, func(p *project) bool { return p.name == name }); at >= 0 {
		return ps.all[at]
	}
	return nil
}

// holding returns the innermost project that holds a real path. A repository is known by its mark,
// which follows a move, or else by its place, which outlasts a fresh clone.
func (ps *projects) holding(path string) match {
	if m, ok := ps.seen[path]; ok || len(ps.all) == 0 {
		return m
	}
	ps.seen[path] = match{}
	m := ps.search(path)
	ps.seen[path] = m
	return m
}

func (ps *projects) search(path string) match {
	for root := path; ; root = filepath.Dir(root) {
		c := checkoutAt(root)
		if m := ps.in(c, path); m.project != nil {
			return m
		}
		// A worktree belongs to whatever project holds its repository.
		if c.home != c.root {
			if m := ps.holding(c.home); m.project != nil {
				return match{m.project, c.root}
			}
		}
		if root == filepath.Dir(root) {
			return match{}
		}
	}
}

func (ps *projects) in(c checkout, path string) (best match) {
	mark := c.mark(ps.host)
	marked := slices.ContainsFunc(ps.all, func(p *project) bool { return p.hasMark(mark) })
	for _, p := range ps.all {
		root := filepath.Join(c.root, p.Folder)
		if (p.hasMark(mark) || !marked && p.Home == c.home) && glob.Within(path, root) && len(root) > len(best.root) {
			best = match{p, root}
		}
	}
	return best
}

// save writes a record where the user's hook looks for it.
func (e *edit) save(host hook.Host, p *project) {
	data, _ := json.MarshalIndent(p, "", "  ") // It holds only text and flags.
	e.write(filepath.Join(projectsFolder(host), p.name), string(data)+"\n")
}

// isCopy reports whether a checkout got its mark by being copied from a project that is still in its place.
func (ps *projects) isCopy(c checkout) bool {
	mark := c.mark(ps.host)
	return slices.ContainsFunc(ps.all, func(p *project) bool {
		return p.hasMark(mark) && p.Home != "" && p.Home != c.home && checkoutAt(p.Home).mark(ps.host) == mark
	})
}
