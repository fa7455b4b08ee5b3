// Package install adds Charter's hooks to a host's settings, checks them and removes them. It also
// tells a running hook whether an event is its own to judge.
package install

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/glob"
)

// Target says which install is meant.
type Target struct {
	Host  hook.Host
	Scope hook.Scope
	// Dir is the project's root, in the scopes that have a project.
	Dir string
	// Team means the shared file alone, in a form that every checkout can use.
	Team bool
}

// Result is what [Add] or [Remove] did.
type Result struct {
	// File is the settings file of the target, and Line the command that its hooks run.
	File, Line string
	// Changed are the settings files that now differ, and Recorded is set if any other file does.
	Changed  []string
	Recorded bool
	// Notes are for the person who asked.
	Notes []string
}

// installer is one run of [Add] or [Remove].
type installer struct {
	Target
	edit
	Result
	// settingsFiles are those of the host's own files that have been looked at.
	settingsFiles []string
}

func newInstaller(target Target) (*installer, error) {
	if _, err := os.UserHomeDir(); err != nil {
		return nil, fmt.Errorf("the user's settings cannot be found: %w", err)
	}
	in := &installer{Target: target}
	in.Dir = hook.RealPath("", target.Dir)
	in.projects = []string{in.Dir}
	if in.Scope == hook.ProjectScope && hook.RealPath("", in.file(in.Scope)) == hook.RealPath("", in.file(hook.UserScope)) {
		in.Scope, in.Team = hook.UserScope, false
		in.notef("The settings of %s are your own, so this is as with --user.", in.Dir)
	}
	if in.File = in.file(in.Scope); in.File != "" {
		return in, nil
	}
	if in.Scope == hook.LocalScope {
		return nil, fmt.Errorf("--local is for claude: %s has one hooks file a project", in.Host.Title())
	}
	return nil, fmt.Errorf("--machine: %s has no settings for a whole machine; use --user", in.Host.Title())
}

func (in *installer) file(scope hook.Scope) string { return in.Host.Settings().File(scope, in.Dir) }

func (in *installer) notef(format string, args ...any) {
	in.Notes = append(in.Notes, fmt.Sprintf(format, args...))
}

// set makes the hooks of a settings file run a command, or removes them if it has no program.
func (in *installer) set(ctx context.Context, file string, command Command) (err error) {
	var line string
	if command.Program != "" {
		if line, err = command.Line(in.Host); err != nil {
			return err
		}
	}
	if file == in.File {
		in.Line = line
	}
	in.settingsFiles = append(in.settingsFiles, file)
	before, _ := in.text(file) // setHooks reports a file that cannot be read.
	if err := in.setHooks(file, in.Host, line); err != nil || in.Host != hook.Codex || file == in.file(hook.MachineScope) {
		return err
	}
	in.settingsFiles = append(in.settingsFiles, codexConfigFile())
	return in.setCodexTrust(ctx, file, before, line)
}

func (in *installer) finish() (Result, error) {
	var made []string
	for path := in.File; in.Scope == hook.MachineScope; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !isAbsent(err) {
			break
		}
		made = append(made, path)
	}
	changed, err := in.commit()
	if err == nil {
		err = openToAll(made)
	}
	if errors.Is(err, os.ErrPermission) && in.Scope == hook.MachineScope {
		err = fmt.Errorf("%w; --machine needs root", err)
	}
	for _, file := range changed {
		if slices.Contains(in.settingsFiles, file) {
			in.Changed = append(in.Changed, file)
		} else {
			in.Recorded = true
		}
	}
	return in.Result, err
}

// Add installs the hooks. An empty program means this one, or for a team the one on each person's PATH.
func Add(ctx context.Context, target Target, command Command) (Result, error) {
	in, err := newInstaller(target)
	if err != nil {
		return Result{}, err
	}
	given := command.Program != ""
	if in.Team {
		command.Program = cmp.Or(command.Program, "charter")
	}
	if command.Program, err = programPath(command.Program); err != nil {
		return Result{}, err
	}
	switch {
	case in.Team:
		err = in.addForTeam(ctx, command)
	case in.Scope == hook.MachineScope:
		if !isOpenToAll(command.Program) {
			in.notef("Other accounts cannot run %s, and will have every call denied. Move it, to /usr/local/bin say, and install again.", command.Program)
		}
		err = in.set(ctx, in.File, command.with(ScopeFlag, "machine"))
	case in.Scope == hook.UserScope:
		err = in.set(ctx, in.File, in.withProjects(command.with(ScopeFlag, "user")))
	default:
		err = in.addForProject(ctx, command.mapWords(fromHome), given)
	}
	if err != nil {
		return Result{}, err
	}
	if machine, _ := Read(in.file(hook.MachineScope), in.Host); len(machine) > 0 && in.Scope != hook.MachineScope {
		in.notef("This machine has an install too, in %s. Where both apply it judges, with its own flags.", in.file(hook.MachineScope))
	}
	result, err := in.finish()
	if slices.Contains(result.Changed, codexConfigFile()) {
		result.Notes = append(result.Notes, "Codex skips hooks that you have not trusted, so Charter's own, and no others, are now marked as trusted in "+codexConfigFile()+". /hooks in Codex lists them.")
	}
	return result, err
}

func (in *installer) addForTeam(ctx context.Context, command Command) error {
	for _, word := range append([]string{command.Program}, command.Args...) {
		if filepath.IsAbs(word) && glob.Within(hook.RealPath("", word), in.Dir) {
			return fmt.Errorf("--team: %s is in this checkout, which is elsewhere for each person: use a path under ~, or an environment variable", word)
		}
	}
	in.notef("Commit that file. Each person then needs charter on their PATH, and runs `charter install %s` once, so that subfolders and worktrees are governed too.", in.Host)
	return in.set(ctx, in.File, command.mapWords(toHome))
}

// addForProject puts the hooks in two places. The user's settings reach every subfolder and
// worktree, and no git command touches them. The project's own reach a host that is told to leave
// the user's out, as those built on an agent SDK often are.
func (in *installer) addForProject(ctx context.Context, command Command, programGiven bool) error {
	p := in.record()
	p.Command, p.KeptShared = command, false
	if !programGiven {
		p.Program = ""
	}
	shared, err := in.hooks(in.file(hook.ProjectScope), in.Host)
	team := shared.command(in.Host)
	switch {
	case in.Scope == hook.LocalScope:
		p.KeptShared = team.usesPath()
	case err != nil:
		return err
	case !programGiven && team.usesPath():
		p.KeptShared = true
	}
	if p.KeptShared && in.Scope == hook.ProjectScope {
		err = in.keepTeamHooks(ctx, shared, command)
	} else if err = in.set(ctx, in.File, command); !slices.Contains(p.Files, in.File) {
		p.Files = append(p.Files, in.File)
	}
	if err != nil {
		return err
	}
	in.save(in.Host, p)

	userHooks, err := in.hooks(in.file(hook.UserScope), in.Host)
	if err != nil {
		return err
	}
	user := userHooks.command(in.Host)
	switch {
	case user.Program != "" && !user.onlyProjects():
		user = user.with(ScopeFlag, "user")
	case programGiven && filepath.IsAbs(command.Program) && isThisProgram(command.Program):
		user = Command{Program: command.Program}
	default:
		user = Command{}
		if user.Program, err = programPath(""); err != nil && programGiven {
			user.Program = command.Program
		} else if err != nil {
			return err
		}
	}
	return in.set(ctx, in.file(hook.UserScope), user.with(ProjectsFlag, projectsFolder(in.Host)))
}

// keepTeamHooks leaves a committed file as it is. Its flags say where a token is sent, so they are
// never taken over unseen.
func (in *installer) keepTeamHooks(ctx context.Context, shared Hooks, command Command) error {
	team, file := shared.command(in.Host).mapWords(toHome), in.File
	if len(command.Args) == 0 && len(team.Args) > 0 {
		line, err := Command{Program: "charter", Args: team.Args}.Line(in.Host)
		return cmp.Or(err, fmt.Errorf("the team's hooks in %s have flags; if you trust them, run `%s`, or else give your own", file, strings.Replace(line, " hook ", " install ", 1)))
	}
	in.notef("%s has a team's hooks, and is left as it is.", file)
	in.File = in.file(hook.UserScope)
	if in.Host != hook.Codex {
		return nil
	}
	line, err := Command{Program: "charter", Args: command.Args}.mapWords(toHome).Line(in.Host)
	text, _ := in.text(file) // It has just been read.
	in.settingsFiles = append(in.settingsFiles, codexConfigFile())
	return cmp.Or(err, in.setCodexTrust(ctx, file, text, line))
}

// record returns the project's record, new or old, and marks its checkout.
func (in *installer) record() *project {
	c, ps := enclosingCheckout(in.Dir), readProjects(in.Host, projectsFolder(in.Host))
	folder, _ := filepath.Rel(c.root, in.Dir) // The root is above the folder.
	mark := c.mark(in.Host)
	if mark == "" || ps.isCopy(c) {
		mark = rand.Text()
		in.write(c.markFiles(in.Host)[0], mark+"\n")
	}
	in.vacate(ps, c, folder, mark)
	p := cmp.Or(ps.named(recordName(mark, folder)), &project{name: recordName(mark, folder)})
	p.Home, p.Folder = c.home, folder
	return p
}

// vacate ends the hold on this place of any record with another mark. Its project may have moved
// and not gone, so the record stays.
func (in *installer) vacate(ps *projects, c checkout, folder, mark string) {
	for _, p := range ps.all {
		if p.Home == c.home && p.Folder == folder && !p.hasMark(mark) {
			p.Home, p.Files = "", nil
			in.save(in.Host, p)
		}
	}
}

// withProjects has a user's hook heed the recorded projects, if there are any.
func (in *installer) withProjects(command Command) Command {
	if len(readProjects(in.Host, projectsFolder(in.Host)).all) == 0 {
		return command
	}
	return command.with(ProjectsFlag, projectsFolder(in.Host))
}

// openToAll undoes a strict umask on what a machine's install has made. A host passes over a file that its user cannot read.
func openToAll(paths []string) (err error) {
	for _, path := range paths {
		if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			err = errors.Join(err, os.Chmod(path, 0o755))
		} else if statErr == nil {
			err = errors.Join(err, os.Chmod(path, 0o644))
		}
	}
	return err
}

// isOpenToAll reports whether every account may run a program. Each finds a bare name or one under ~ for itself.
func isOpenToAll(program string) bool {
	for path := program; filepath.IsAbs(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}
