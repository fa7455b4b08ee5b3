package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxFolders bounds a search below one folder. Codex itself gives up at 2,000.
const maxFolders = 5000

// skillLayout says where a host finds skills. Each of its folders holds skills/NAME, and may hold commands/NAME.md and agents/NAME.md.
type skillLayout struct {
	userFolders func() []string
	// projectFolders are looked for in every folder from the working one up to the workspace root.
	projectFolders []string
	// otherFolders, if set, finds the folders that take longer to find. They are searched when no other has the skill.
	otherFolders func(root, transcript string) []string
	// pluginFolders, if set, finds a plugin's folders. The host then also takes names of the form QUALIFIER:NAME.
	pluginFolders func(plugin string) []string
	// depth is how many more folders may lie between skills/ and a skill's own.
	depth int
	// bundled names the skills that come with the host, and have no files to approve.
	bundled []string
	// sigil, if set, calls a skill from anywhere in a prompt, when it precedes the name.
	sigil string
	// preloads is set when a subagent's definition may list skills to load.
	preloads bool
}

// skillCopy is a skill on disk. A host may know it by its folder's name or by the one in its frontmatter.
type skillCopy struct {
	// folder has its links resolved, and file is its SKILL.md as the host finds it.
	folder, file string
	names        []string
}

func (s skillCopy) isNamed(name string) bool {
	return slices.ContainsFunc(s.names, func(own string) bool { return sameName(own, name) })
}

// sameName disregards case, as some file systems and hosts do.
func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// skillsCalled returns the copies of each skill that a prompt calls, by name: with a leading /name, the sigil, or a link to its file.
func (c *call) skillsCalled() map[string][]skillCopy {
	called := map[string][]skillCopy{}
	if words := strings.Fields(c.Prompt[:min(len(c.Prompt), 1024)]); len(words) > 0 && strings.HasPrefix(words[0], "/") {
		if copies := c.copiesOf(words[0][1:]); len(copies) > 0 {
			called[words[0][1:]] = copies
		}
	}
	sigil := c.host().skills.sigil
	if sigil == "" || !strings.Contains(c.Prompt, sigil) {
		return called
	}
	prompt := strings.ToLower(c.Prompt)
	for _, s := range c.skillsIn(append(c.configFolders(), c.otherFolders()...)) {
		at := slices.IndexFunc(s.names, func(name string) bool { return mentions(prompt, sigil, strings.ToLower(name)) })
		if at >= 0 || strings.Contains(c.Prompt, s.file+")") || strings.Contains(c.Prompt, filepath.Join(s.folder, "SKILL.md")+")") {
			name := s.names[max(0, at)]
			called[name] = append(called[name], s)
		}
	}
	return called
}

// mentions reports whether a text has the sigil and then the whole name, with or without a qualifier.
func mentions(text, sigil, name string) bool {
	inName := func(r rune) bool {
		return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_')
	}
	for _, word := range strings.Split(text, sigil)[1:] {
		afterQualifier, _ := strings.CutPrefix(strings.TrimLeftFunc(word, inName), ":")
		for _, start := range []string{word, afterQualifier} {
			rest, found := strings.CutPrefix(start, name)
			if next, _ := utf8.DecodeRuneInString(rest); found && !inName(next) {
				return true
			}
		}
	}
	return false
}

// copiesOf returns each copy of a skill that the host could load.
func (c *call) copiesOf(name string) []skillCopy {
	homes, bare := c.skillHomes(name)
	named := func(homes []string) []skillCopy {
		return slices.DeleteFunc(c.skillsIn(homes), func(s skillCopy) bool { return !s.isNamed(bare) })
	}
	if copies := named(homes); len(copies) > 0 || bare != name {
		return copies
	}
	return named(c.otherFolders())
}

// skillHomes returns the host's folders in which a name is looked for first, and the name without its qualifier.
func (c *call) skillHomes(name string) (homes []string, bare string) {
	layout := c.host().skills
	if qualifier, bare, qualified := strings.Cut(name, ":"); qualified && layout.pluginFolders != nil {
		// The qualifier is a plugin, or the subfolder that holds the skill.
		return append(layout.pluginFolders(qualifier), layout.foldersIn(filepath.Join(c.workspaceRoot(), qualifier))...), bare
	}
	return c.configFolders(), name
}

func (c *call) isCustomCommand(name string) bool {
	homes, bare := c.skillHomes(name)
	return anyHolds(homes, filepath.Join("commands", bare+".md")) ||
		anyHolds(append(c.configFolders(), c.otherFolders()...), filepath.Join("commands", strings.ReplaceAll(name, ":", separator)+".md"))
}

// configFolders returns the host's folders for the user, and for the project from cwd up to its root.
func (c *call) configFolders() (folders []string) {
	layout, root, dirs := c.host().skills, c.workspaceRoot(), ancestors(realPath(c.Cwd))
	if layout.userFolders != nil {
		folders = layout.userFolders()
	}
	here, _ := repository(dirs[0])
	for _, dir := range append(dirs[:max(0, slices.Index(dirs, root), slices.Index(dirs, here))+1], root) {
		folders = append(folders, layout.foldersIn(dir)...)
	}
	return folders
}

func (c *call) otherFolders() []string {
	if find := c.host().skills.otherFolders; find != nil {
		return find(c.workspaceRoot(), c.TranscriptPath)
	}
	return nil
}

func (l skillLayout) foldersIn(dir string) []string {
	var folders []string
	for _, name := range l.projectFolders {
		folders = append(folders, filepath.Join(dir, name))
	}
	return folders
}

func (c *call) skillsIn(homes []string) (skills []skillCopy) {
	for _, home := range slices.Compact(slices.Sorted(slices.Values(homes))) {
		for _, dir := range foldersBelow(filepath.Join(home, "skills"), 1+c.host().skills.depth) {
			for _, file := range []string{filepath.Join(dir, "SKILL.md"), filepath.Join(dir, "skill.md")} {
				if exists(file) {
					names := slices.Compact([]string{filepath.Base(dir), cmp.Or(strings.Join(c.Frontmatter(file, "name"), ", "), filepath.Base(dir))})
					skills = append(skills, skillCopy{folder: realPath(dir), file: file, names: names})
					break
				}
			}
		}
	}
	return skills
}

// foldersBelow returns a folder and those below it, nearest first. Like the hosts, it follows links and leaves out hidden folders.
func foldersBelow(root string, depth int) []string {
	all, level := []string{root}, []string{root}
	for range depth {
		from := len(all)
		for _, dir := range level {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if len(all) < maxFolders && !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
					all = append(all, filepath.Join(dir, entry.Name()))
				}
			}
		}
		level = all[from:]
	}
	return all
}

func anyHolds(dirs []string, file string) bool {
	return filepath.IsLocal(file) && slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, file)) })
}

func userFolder(variable, name string) string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv(variable), filepath.Join(home, name))
}
