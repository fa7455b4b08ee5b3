package install

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charter-governance/charter/client/hook"
)

// scopes are in the order in which installs judge.
var scopes = []hook.Scope{hook.MachineScope, hook.UserScope, hook.LocalScope, hook.ProjectScope}

// Installed is a settings file whose hooks govern a folder.
type Installed struct {
	hook.Site
	Host  hook.Host
	Hooks Hooks
	// Flags are those with which it judges there.
	Flags []string
}

// Find returns the installs for a host that starts in a folder. The first of them judges.
func Find(host hook.Host, dir string) ([]Installed, error) {
	dir = hook.RealPath("", dir)
	root := projectRoot(host, dir)
	var found []Installed
	for _, scope := range scopes {
		file := host.Settings().File(scope, root)
		if file == "" || scope == hook.ProjectScope && hook.RealPath("", file) == hook.RealPath("", host.Settings().UserFile()) {
			continue
		}
		installed, err := Read(file, host)
		if err != nil && !mentionsCharter(file) {
			continue
		} else if err != nil {
			return nil, err
		}
		command := installed.command(host)
		flags := command.with(ScopeFlag, "").with(ProjectsFlag, "").Args
		if m := governingProject(host, command, hook.Glimpse{Cwd: dir}, ""); m.project != nil && m.err != nil {
			return nil, m.err
		} else if m.project != nil {
			flags = m.Args
		} else if len(installed) == 0 || command.onlyProjects() {
			// A recorded project that is down to its own files is one git command from ungoverned.
			if scope == hook.UserScope && len(found) == 0 && isRecorded(host, dir) {
				return nil, fmt.Errorf("%s has lost Charter's hooks: run `charter install %s`", file, host)
			}
			continue
		}
		site := hook.Site{Scope: scope, File: file, Dir: dir, Root: root, Read: func(file string) map[string]any { return topLevel(file, host) }}
		found = append(found, Installed{site, host, installed, flags})
	}
	return found, nil
}

func isRecorded(host hook.Host, dir string) bool {
	return readProjects(host, projectsFolder(host)).holding(dir).project != nil
}

// mentionsCharter reports whether a broken file may hold Charter's hooks.
func mentionsCharter(file string) bool {
	text, err := new(edit).text(file)
	return err != nil || strings.Contains(text, "charter")
}

func topLevel(file string, host hook.Host) (members map[string]any) {
	text, _ := new(edit).text(file)
	data, _ := standardJSON(text, host)
	_ = json.Unmarshal(data, &members) // A file that cannot be read sets nothing.
	return members
}

// projectRoot returns the folder whose project files a host reads when it starts in dir.
func projectRoot(host hook.Host, dir string) string {
	if !host.Settings().FindsRoot {
		return dir
	}
	for top := enclosingCheckout(dir).root; dir != top; dir = filepath.Dir(dir) {
		if _, err := os.Stat(host.Settings().File(hook.ProjectScope, dir)); err == nil {
			break
		}
	}
	return dir
}

// Missing explains why [Find] finds no install for a folder, if the repository has hooks that do not reach it.
func Missing(host hook.Host, dir string) error {
	dir = hook.RealPath("", dir)
	c := enclosingCheckout(dir)
	for _, root := range []string{c.root, c.home} {
		for _, scope := range []hook.Scope{hook.ProjectScope, hook.LocalScope} {
			file := host.Settings().File(scope, root)
			if _, found := hookAt(host, scope, root, host.ToolEvent()); found && file != host.Settings().UserFile() {
				return fmt.Errorf("%s does not read %s when it starts in %s: run `charter install %s`", host.Title(), file, dir, host)
			}
		}
	}
	return nil
}

func (in Installed) remedy() string {
	flag := map[hook.Scope]string{hook.MachineScope: " --machine", hook.LocalScope: " --local"}[in.Scope]
	if in.Scope == hook.UserScope && !in.Hooks.command(in.Host).onlyProjects() {
		flag = " --user"
	}
	if len(in.Flags) > 0 {
		flag += " " + strings.Join(in.Flags, " ")
	}
	return fmt.Sprintf("run `charter install %s%s`", in.Host, flag)
}

// Check returns why the host would not run these hooks at every event and for every tool, if it
// would not. asked reports whether the host's own program was there to confirm that.
func (in Installed) Check(ctx context.Context) (asked bool, err error) {
	for _, event := range in.Host.Events() {
		switch h, found := in.Hooks[event]; {
		case !found:
			return false, fmt.Errorf("%s has no hook for %s: %s", in.File, event, in.remedy())
		case !slices.Contains([]string{"", "*", ".*"}, h.Matcher):
			return false, fmt.Errorf("the %s hook of %s sees only %q: %s", event, in.File, h.Matcher, in.remedy())
		case h.limit != "":
			return false, fmt.Errorf("the %s hook of %s sets %q, so it may go unheeded: %s", event, in.File, h.limit, in.remedy())
		case !h.equal(in.Hooks.command(in.Host)):
			return false, fmt.Errorf("the %s hook of %s runs another command than the rest: %s", event, in.File, in.remedy())
		case !h.Intact && in.Host.Settings().Whole != nil:
			return false, fmt.Errorf("%s is not as this version writes it: %s", in.File, in.remedy())
		}
	}
	if err := in.Obstacle(); err != nil {
		return false, err
	}
	switch in.Host {
	case hook.Claude:
		return in.checkClaude(ctx)
	case hook.Codex:
		return in.checkCodex(ctx)
	}
	return false, nil
}

// Obstacle returns what in the host's files or environment keeps it from running these hooks at all.
func (in Installed) Obstacle() error {
	if obstacle := in.Host.Settings().Obstacle; obstacle != nil {
		return obstacle(in.Site)
	}
	return nil
}

// Variables returns those, as NAME=VALUE, that the host adds to the environment of these hooks.
func (in Installed) Variables() (variables []string) {
	settings := in.Host.Settings()
	if settings.Environment != nil {
		variables = settings.Environment(in.Site)
	}
	if settings.ProjectVariable != "" {
		variables = append(variables, settings.ProjectVariable+"="+in.Root)
	}
	return variables
}
