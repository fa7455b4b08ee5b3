package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// refusal is why a skill may not be used.
type refusal struct {
	text string
	// unknown is set when Charter has never heard of the name.
	unknown bool
}

func blockPrompt(r *refusal) reply {
	if r == nil {
		return reply{}
	}
	return reply{block: true, reason: r.text}
}

// expansion handles a typed /name, which may as well be a built-in or a custom command.
func (c *call) expansion(ctx context.Context) (reply, error) {
	name := strings.TrimPrefix(c.CommandName, "/")
	folders := c.skillFolders(name)
	if c.ExpansionType == "mcp_prompt" || len(folders) == 0 && c.isCustomCommand(name) {
		return reply{}, nil
	}
	refusal, err := c.activate(ctx, name, folders)
	if refusal != nil && refusal.unknown && len(folders) == 0 {
		return reply{}, nil
	}
	return blockPrompt(refusal), err
}

// activate clears a skill for use. Each copy on disk must be the approved one, since the host's
// choice among them is its own affair.
func (c *call) activate(ctx context.Context, name string, folders []string) (*refusal, error) {
	refuse := func(cause string) *refusal {
		return &refusal{text: fmt.Sprintf("Charter denies the skill %q: %s. `charter skill propose DIR` submits a skill for approval, and `charter skill sync DIR` installs the approved ones.",
			name, strings.TrimSuffix(cause, "."))}
	}
	var digests []string
	for _, folder := range folders {
		digest, err := c.SkillDigest(folder)
		if err != nil {
			return refuse(fmt.Sprintf("its files cannot be compared with the approved ones: %v", err)), nil
		}
		digests = append(digests, digest)
	}
	if digests = slices.Compact(digests); len(digests) > 1 {
		return refuse("its copies differ: " + strings.Join(folders, ", ")), nil
	}
	_, err := c.client.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{
		SessionId: c.session.GetId(), Name: name[strings.LastIndex(name, ":")+1:], Digest: cmp.Or(digests...),
	})
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument || code == codes.FailedPrecondition {
		r := refuse(status.Convert(err).Message())
		r.unknown = code != codes.FailedPrecondition
		return r, nil
	}
	return nil, err
}

// skillsNamed returns the words of a prompt that may call a skill: a leading /name and, in Codex, any $name.
func (h Host) skillsNamed(prompt string) []string {
	pattern := `^\s*/([\pL\pN_:-]+)(?:\s|$)`
	if h == Codex {
		pattern += `|\$([\pL\pN_-]+)`
	} else if !strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		return nil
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
	qualifier, bare, qualified := strings.Cut(name, ":")
	homes := c.configFolders()
	if qualified { // by a plugin, or by the subfolder that holds it
		name, homes = bare, append(pluginFolders(qualifier), filepath.Join(c.session.GetWorkspaceRoot(), qualifier, ".claude"))
	}
	if !filepath.IsLocal(name) {
		return nil
	}
	folders := skillsIn(homes, name)
	if len(folders) == 0 && !qualified && c.Host == Claude {
		folders = skillsIn(nestedConfigFolders(c.session.GetWorkspaceRoot()), name)
	}
	return folders
}

func skillsIn(homes []string, name string) []string {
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

func (c *call) isCustomCommand(name string) bool {
	file := filepath.Join("commands", strings.ReplaceAll(name, ":", separator)+".md")
	if plugin, bare, qualified := strings.Cut(name, ":"); qualified && holds(pluginFolders(plugin), filepath.Join("commands", bare+".md")) {
		return true
	}
	return holds(c.configFolders(), file)
}

func holds(dirs []string, file string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, file)) })
}

// configFolders returns the host's folders for the user, and for the project from cwd up to its root.
func (c *call) configFolders() []string {
	root := c.session.GetWorkspaceRoot()
	folders, names := []string{userFolder("CLAUDE_CONFIG_DIR", ".claude")}, []string{".claude"}
	if c.Host == Codex {
		folders, names = []string{userFolder("CODEX_HOME", ".codex"), userFolder("", ".agents")}, []string{".agents", ".codex"}
	}
	dirs := ancestors(realPath(c.Cwd))
	for _, dir := range append(dirs[:max(1, slices.Index(dirs, root))], root) {
		for _, name := range names {
			folders = append(folders, filepath.Join(dir, name))
		}
	}
	return folders
}

func userFolder(variable, name string) string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv(variable), filepath.Join(home, name))
}

// nestedConfigFolders finds the .claude folders of a monorepo's packages, whose skills Claude Code loads as it works there.
func nestedConfigFolders(root string) []string {
	var folders []string
	for _, pattern := range []string{"*/.claude", "*/*/.claude"} {
		matches, _ := fs.Glob(os.DirFS(root), pattern) // fails only on a bad pattern
		for _, match := range matches {
			folders = append(folders, filepath.Join(root, match))
		}
	}
	return folders
}

// pluginFolders returns where Claude Code has installed a plugin.
func pluginFolders(plugin string) []string {
	var installed struct {
		Plugins map[string][]struct {
			InstallPath string `json:"installPath"`
		} `json:"plugins"`
	}
	text, _ := readTail(filepath.Join(userFolder("CLAUDE_CONFIG_DIR", ".claude"), "plugins", "installed_plugins.json"), maxContentBytes)
	_ = json.Unmarshal([]byte(text), &installed) // with no list there are no plugins
	var folders []string
	for id, copies := range installed.Plugins {
		for _, installation := range copies {
			if strings.HasPrefix(id, plugin+"@") {
				folders = append(folders, installation.InstallPath)
			}
		}
	}
	return folders
}
