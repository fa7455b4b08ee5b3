package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// skillLayout says where a host finds skills. Each folder holds skills/NAME, and may hold commands/NAME.md.
type skillLayout struct {
	userFolders func() []string
	// projectFolders are looked for in every folder from the working one up to the workspace root.
	projectFolders []string
	// nestedFolders, if set, finds folders below the root, which are searched when no other has the skill.
	nestedFolders func(root string) []string
	// pluginFolders, if set, finds a plugin's folders. The host then also takes names of the form QUALIFIER:NAME.
	pluginFolders func(plugin string) []string
	// mention, if set, is a pattern whose one group is a skill named anywhere in a prompt.
	mention string
}

// skillsNamed returns the words of a prompt that may call a skill: a leading /name, and any mention.
func (l skillLayout) skillsNamed(prompt string) []string {
	pattern := `^\s*/([\pL\pN_:-]+)(?:\s|$)`
	if l.mention != "" {
		pattern += "|" + l.mention
	} else if !strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		return nil // Most prompts need not wait for the pattern to compile.
	}
	var names []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(prompt, -1) {
		names = append(names, cmp.Or(match[1:]...))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// skillFolders returns the real path of each copy of a skill that the host could load.
func (c *call) skillFolders(name string) []string {
	layout, root := c.host().skills, c.session.GetWorkspaceRoot()
	if qualifier, bare, qualified := strings.Cut(name, ":"); qualified && layout.pluginFolders != nil {
		// The qualifier is a plugin, or the subfolder that holds the skill.
		return skillsIn(append(layout.pluginFolders(qualifier), layout.foldersIn(filepath.Join(root, qualifier))...), bare)
	}
	folders := skillsIn(c.configFolders(), name)
	if len(folders) == 0 && layout.nestedFolders != nil {
		return skillsIn(layout.nestedFolders(root), name)
	}
	return folders
}

func (c *call) isCustomCommand(name string) bool {
	layout := c.host().skills
	plugin, bare, qualified := strings.Cut(name, ":")
	if qualified && layout.pluginFolders != nil && anyHolds(layout.pluginFolders(plugin), filepath.Join("commands", bare+".md")) {
		return true
	}
	return anyHolds(c.configFolders(), filepath.Join("commands", strings.ReplaceAll(name, ":", separator)+".md"))
}

// configFolders returns the host's folders for the user, and for the project from cwd up to its root.
func (c *call) configFolders() []string {
	layout, root := c.host().skills, c.session.GetWorkspaceRoot()
	folders, dirs := layout.userFolders(), ancestors(realPath(c.Cwd))
	for _, dir := range append(dirs[:max(1, slices.Index(dirs, root))], root) {
		folders = append(folders, layout.foldersIn(dir)...)
	}
	return folders
}

func (l skillLayout) foldersIn(dir string) []string {
	var folders []string
	for _, name := range l.projectFolders {
		folders = append(folders, filepath.Join(dir, name))
	}
	return folders
}

func skillsIn(homes []string, name string) []string {
	if !filepath.IsLocal(name) {
		return nil
	}
	var folders []string
	for _, home := range homes {
		folder := filepath.Join(home, "skills", name)
		if exists(filepath.Join(folder, "SKILL.md")) || exists(filepath.Join(folder, "skill.md")) {
			folders = append(folders, realPath(folder))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func anyHolds(dirs []string, file string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, file)) })
}

func userFolder(variable, name string) string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv(variable), filepath.Join(home, name))
}
