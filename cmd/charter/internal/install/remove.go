package install

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/charter-governance/charter/client/hook"
)

// Remove undoes [Add]. A project's install goes from both of its settings files, whichever it used.
func Remove(ctx context.Context, target Target) (Result, error) {
	in, err := newInstaller(target)
	if err != nil {
		return Result{}, err
	}
	ps := readProjects(in.Host, projectsFolder(in.Host))
	switch {
	case in.Team, in.Scope == hook.MachineScope:
		err = in.set(ctx, in.File, Command{})
	case in.Scope == hook.UserScope:
		err = in.settleUserHook(ctx, false, len(ps.all))
	default:
		err = in.removeForProject(ctx, ps)
	}
	if err != nil {
		return Result{}, err
	}
	return in.finish()
}

// RemoveAll removes the user's install and that of every recorded project, even one that has gone.
func RemoveAll(ctx context.Context, host hook.Host) (Result, error) {
	in, err := newInstaller(Target{Host: host, Scope: hook.UserScope})
	if err != nil {
		return Result{}, err
	}
	for _, p := range readProjects(host, projectsFolder(host)).all {
		in.projects = append(in.projects, filepath.Join(p.Home, p.Folder))
		c := checkoutAt(p.Home)
		if p.Home == "" || !p.hasMark(c.mark(host)) {
			c = checkout{}
		} else if err := in.forgetFiles(ctx, p, c); err != nil {
			return Result{}, err
		}
		in.forget(p, c, true)
	}
	if err := in.set(ctx, in.File, Command{}); err != nil {
		return Result{}, err
	}
	return in.finish()
}

func (in *installer) removeForProject(ctx context.Context, ps *projects) error {
	c := enclosingCheckout(in.Dir)
	folder, _ := filepath.Rel(c.root, in.Dir) // The root is above the folder.
	mark := c.mark(in.Host)
	p, left := ps.named(recordName(mark, folder)), len(ps.all)
	switch {
	case ps.isCopy(c):
		in.removeMark(c)
	case p != nil:
		if err := in.forgetFiles(ctx, p, c); err != nil {
			return err
		}
		in.forget(p, c, !slices.ContainsFunc(ps.all, func(other *project) bool { return other != p && other.hasMark(mark) }))
		left--
	}
	in.vacate(ps, c, folder, mark)

	for _, scope := range []hook.Scope{hook.ProjectScope, hook.LocalScope} {
		file := in.file(scope)
		installed, _ := in.hooks(file, in.Host) // set reports a file that cannot be read.
		switch {
		case file == "":
		case scope == hook.ProjectScope && p != nil && p.KeptShared && installed.command(in.Host).usesPath():
			in.notef("The team's hooks stay in %s. To remove them, add --team.", file)
			if err := in.distrust(ctx, file); err != nil {
				return err
			}
		default:
			if err := in.set(ctx, file, Command{}); err != nil {
				return err
			}
		}
	}
	if p == nil {
		return nil
	}
	return in.settleUserHook(ctx, true, left)
}

// distrust takes back the trust that was given to hooks that stay.
func (in *installer) distrust(ctx context.Context, file string) error {
	if in.Host != hook.Codex {
		return nil
	}
	text, _ := in.text(file) // It has just been read.
	in.settingsFiles = append(in.settingsFiles, codexConfigFile())
	return in.setCodexTrust(ctx, file, text, "")
}

// forgetFiles removes the hooks that a project's installs wrote in any of its worktrees.
func (in *installer) forgetFiles(ctx context.Context, p *project, c checkout) error {
	for _, file := range p.Files {
		// After a move, the old path may be another project's.
		if isOurs := c.gitDir == "" && p.Home == c.home || enclosingCheckout(filepath.Dir(file)).home == c.home; !isOurs {
			continue
		}
		if installed, _ := in.hooks(file, in.Host); p.KeptShared && installed.command(in.Host).usesPath() {
			continue
		}
		if err := in.set(ctx, file, Command{}); err != nil {
			return err
		}
	}
	return nil
}

func (in *installer) forget(p *project, c checkout, withMark bool) {
	in.remove(filepath.Join(projectsFolder(in.Host), p.name))
	if withMark && c.root != "" {
		in.removeMark(c)
	}
}

func (in *installer) removeMark(c checkout) {
	for _, file := range c.markFiles(in.Host) {
		in.remove(file)
	}
}

// settleUserHook leaves in the user's settings what is still needed there: an install for every
// project if that is to be kept, or a hook for the projects that are left.
func (in *installer) settleUserHook(ctx context.Context, keepsAll bool, projectsLeft int) error {
	file := in.file(hook.UserScope)
	installed, err := in.hooks(file, in.Host)
	if err != nil {
		return err
	}
	user := installed.command(in.Host)
	switch {
	case keepsAll && user.Program != "" && !user.onlyProjects():
		in.notef("Your install for every project still governs this one. To remove it, add --user.")
		if projectsLeft > 0 {
			return nil
		}
		user = user.with(ProjectsFlag, "")
	case projectsLeft == 0 || user.Program == "":
		user = Command{}
	default:
		in.notef("A hook stays in %s for the projects that you have installed one by one (%d). To remove them all, add --all.", file, projectsLeft)
		if user.onlyProjects() {
			return nil
		}
		user = Command{Program: user.Program}.with(ProjectsFlag, projectsFolder(in.Host))
	}
	return in.set(ctx, file, user)
}
