package hook

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// launchWindow is how long after the parent's call a subagent may start and still be given that call's task.
	launchWindow = time.Minute
	// agentDepth is how many folders deep the definitions of subagents are looked for.
	agentDepth = 4
)

// launch clears the skills of the subagent that a call starts, and notes its task, which its start event lacks.
func (c *call) launch(ctx context.Context, t tool) (*refusal, error) {
	refused, err := c.activatePreloaded(ctx, field[string](c.ToolInput, t.role))
	if refused == nil && err == nil {
		c.noteOn("task", c.SessionID).item(c.callID()).put(asTask(field[string](c.ToolInput, t.input)))
	}
	return refused, err
}

// subagentTask returns the task of a subagent that is starting. Nothing says which call started it, so
// subagents that were launched together are each given all of their tasks.
func (c *call) subagentTask() string {
	launched := c.noteOn("task", c.SessionID)
	var tasks []string
	var read []note
	for _, n := range launched.items() {
		if task, found := n.get(); n.age() > launchWindow {
			n.remove()
		} else if found {
			tasks, read = append(tasks, task), append(read, n)
		}
	}
	started := c.noteOn("started", c.SessionID)
	started.item(c.AgentID).put("")
	if starts := started.items(); len(starts) >= len(read) {
		for _, n := range slices.Concat(starts, read) {
			n.remove()
		}
	}
	// A host may hand the task over encrypted, as one long word.
	return strings.Join(slices.DeleteFunc(tasks, func(task string) bool { return len(task) > 64 && !strings.ContainsAny(task, " \n/。，") }), "\n")
}

// activatePreloaded clears the skills that the definition of a type of subagent loads, for which the host sends no event.
func (c *call) activatePreloaded(ctx context.Context, agentType string) (*refusal, error) {
	if agentType == "" || !c.host().skills.preloads {
		return nil, nil
	}
	homes, bare := c.skillHomes(agentType)
	for _, home := range homes {
		for _, dir := range foldersBelow(filepath.Join(home, "agents"), agentDepth) {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				file := filepath.Join(dir, entry.Name())
				stem, isMarkdown := strings.CutSuffix(entry.Name(), ".md")
				if !isMarkdown || !sameName(stem, bare) && !sameName(strings.Join(c.Frontmatter(file, "name"), ","), bare) {
					continue
				}
				if refused, err := c.activateAll(ctx, c.Frontmatter(file, "skills"), strings.TrimSuffix(agentType, bare)); refused != nil || err != nil {
					return refused, err
				}
			}
		}
	}
	return nil, nil
}

// activateAll takes each name for a skill of the subagent's own plugin, if it has one by that name.
// The host skips a name that it cannot find.
func (c *call) activateAll(ctx context.Context, names []string, qualifier string) (*refusal, error) {
	for _, name := range names {
		copies := c.copiesOf(qualifier + name)
		if len(copies) == 0 {
			copies = c.copiesOf(name)
		}
		if len(copies) == 0 && !c.isCustomCommand(name) {
			continue
		}
		if refused, err := c.activate(ctx, name, copies); refused != nil || err != nil {
			return refused, err
		}
	}
	return nil, nil
}

// uncleared holds a subagent whose skills are not cleared. Its start cannot be refused, and a workflow
// starts one with no call of the parent's that could be.
func (c *call) uncleared() note { return c.noteOn("uncleared", c.SessionID, c.AgentID) }

// clearSubagent tries again to clear the skills of a subagent that is held.
func (c *call) clearSubagent(ctx context.Context) (*refusal, error) {
	if _, held := c.uncleared().get(); c.AgentID == "" || !held {
		return nil, nil
	}
	refused, err := c.activatePreloaded(ctx, c.AgentType)
	if refused == nil && err == nil {
		c.uncleared().remove()
	}
	return refused, err
}
