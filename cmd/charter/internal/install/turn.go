package install

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/glob"
)

// patience is how long a hook waits to see that a higher install's hook has been run too. Hosts
// start an event's hooks together, so it is spent only if the host has left that one out.
const patience = 2 * time.Second

// missed is the key of a note that says that a hook waited in vain.
const missed = "missed"

// Turn is what a hook is to do with an event.
type Turn struct {
	// Judge is false if the event is outside the hook's projects, or another hook judges it.
	Judge bool
	// Project, if there is one, has the flags to judge with in place of the hook's own. It names a program only if that is not this one.
	Project *Command
	// Workspace is the project's root, if the session has reached into it from outside, or is in no repository that would give one.
	Workspace string
}

// TakeTurn decides whether the hook that was run as self judges an event.
//
// Of the installs that overlap, the machine's judges, else the user's, else the project's. A hook
// stands down only on seeing the other one's note of this very event, never on settings alone,
// which a host may not heed. A plain install's two hooks are equals, and the first to come judges.
func TakeTurn(host hook.Host, self Command, g hook.Glimpse) (Turn, error) {
	if os.Getenv(delegatedVariable) != "" && self.flag(ProjectsFlag) == "" {
		return Turn{Judge: true}, nil
	}
	j := journalOf(host, g.Session)
	mine := note{key: g.Key, at: time.Now(), project: "-"}
	var higher []hook.Scope
	var governing match
	turn := Turn{Judge: true}

	switch {
	case self.flag(ScopeFlag) == "machine":
		mine.from, mine.rank = hook.MachineScope, hook.MachineScope
	case self.flag(ScopeFlag) == "user" || self.onlyProjects():
		mine.from, mine.rank = hook.UserScope, hook.UserScope
		if governing = governingProject(host, self, g, j); governing.project == nil && self.onlyProjects() {
			return Turn{}, nil
		}
		if _, found := hookAt(host, hook.MachineScope, "", g.Event); found {
			higher = append(higher, hook.MachineScope)
		}
		if governing.project != nil {
			turn = governing.turn(g)
		}
	default:
		mine.from, mine.rank, higher, governing = placeAmongInstalls(host, self, g, j)
	}
	var err error
	if governing.project != nil {
		mine.project, err = governing.name, governing.err
	}
	if alone := mine.rank == hook.ProjectScope && len(higher) == 0; !alone && !g.Probe {
		turn.Judge = !j.yields(mine, len(higher) > 0, g.Starts)
	}
	return turn, err
}

// delegatedVariable tells a hook that the one that ran it has taken the turn already. Whoever else sets it only has events judged twice.
const delegatedVariable = "CHARTER_HOOK_DELEGATED"

// Delegate has the program that a project's install names answer an event.
func (c Command) Delegate(ctx context.Context, host hook.Host, event io.Reader, stdout, stderr io.Writer) error {
	cmd := exec.CommandContext(ctx, c.Program, append([]string{"hook", string(host)}, c.Args...)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), delegatedVariable+"=1"), event, stdout, stderr
	return cmd.Run()
}

func (m match) turn(g hook.Glimpse) Turn {
	turn := Turn{Judge: true, Project: &Command{Args: m.Args}}
	if m.Program != "" && !isThisProgram(m.Program) {
		turn.Project.Program = m.Program
	}
	if cwd := hook.RealPath("", g.Cwd); filepath.IsAbs(m.root) && (!glob.Within(cwd, m.root) || enclosingCheckout(cwd).gitDir == "") {
		turn.Workspace = m.root
	}
	return turn
}

// governingProject returns the first recorded project that a session has reached. It keeps the session wherever that goes.
func governingProject(host hook.Host, userHook Command, g hook.Glimpse, j journal) match {
	folder := userHook.flag(ProjectsFlag)
	if folder == "" {
		return match{}
	}
	ps := readProjects(host, folder)
	here := ps.reachedBy(g)
	for _, n := range slices.Backward(j.last()) {
		if p := ps.named(n.project); p != nil && p != here.project {
			return match{p, filepath.Join(p.Home, p.Folder)}
		} else if p != nil {
			break
		}
	}
	return here
}

// placeAmongInstalls finds which file a hook with no scope of its own came from, and which installs are above it.
func placeAmongInstalls(host hook.Host, self Command, g hook.Glimpse, j journal) (from, rank hook.Scope, higher []hook.Scope, governing match) {
	root := projectRoot(host, cmp.Or(g.Start, g.Cwd))
	for _, scope := range scopes {
		h, found := hookAt(host, scope, root, g.Event)
		switch {
		case !found:
		case h.equal(self):
			if p := governing.project; p != nil && h.Intact && slices.Equal(p.Args, self.Args) && cmp.Or(p.Program, self.Program) == self.Program {
				return scope, hook.UserScope, slices.DeleteFunc(higher, func(s hook.Scope) bool { return s != hook.MachineScope }), governing
			}
			return scope, scope, higher, match{}
		case scope == hook.UserScope:
			if governing = governingProject(host, h.Command, g, j); governing.project != nil || !h.onlyProjects() {
				higher = append(higher, scope)
			}
		case scope != hook.ProjectScope:
			higher = append(higher, scope)
		}
	}
	return hook.ProjectScope, hook.ProjectScope, higher, match{}
}

func hookAt(host hook.Host, scope hook.Scope, root, event string) (Hook, bool) {
	file := host.Settings().File(scope, root)
	if file == "" {
		return Hook{}, false
	}
	installed, _ := Read(file, host) // The host cannot read a broken file either.
	h, found := installed[event]
	return h, found
}

// yields notes an event, and reports whether another hook judges it.
func (j journal) yields(mine note, hasHigher, starts bool) bool {
	if !j.add(mine) {
		return false
	}
	if starts {
		pruneJournals()
	}
	if mine.rank == hook.UserScope && isSecond(j.of(mine.key), mine) {
		return true
	}
	for hasHigher {
		waits := true
		for _, n := range j.last() {
			if n.rank < mine.rank && n.key == mine.key && isFresh(n, mine) {
				return true
			}
			// Once it has waited in vain, a hook waits no more until the higher one shows itself.
			waits = starts || n.rank < mine.rank || waits && (n.key != missed || n.rank != mine.rank)
		}
		if !waits {
			break
		}
		if time.Since(mine.at) > patience {
			mine.key = missed
			j.add(mine)
			break
		}
		time.Sleep(time.Millisecond)
	}
	return false
}

// isSecond reports whether an equal hook noted the event first. Events may repeat to the letter, so
// this hook's nth note is matched with the other's nth.
func isSecond(notes []note, mine note) bool {
	var own, others int
	var latest note
	for _, n := range notes {
		switch {
		case n.from == mine.from && n.at.Equal(mine.at):
			return others > own && isFresh(latest, mine)
		case n.from == mine.from:
			own++
		case n.rank == mine.rank:
			others, latest = others+1, n
		}
	}
	return false
}

// isFresh allows for a host that runs an event's hooks one after another.
func isFresh(n, mine note) bool { return mine.at.Sub(n.at).Abs() < hook.HostTimeout }
