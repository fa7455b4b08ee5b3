// Package shell works out what an action does without running it: the programs that a command
// line starts, the paths that it reads and writes, and what becomes of each exit status.
package shell

import (
	"cmp"
	"context"

	"github.com/charter-governance/charter/server/model"
)

// A command past one of these limits is reported as Effects.TooLarge.
const (
	// MaxCommandBytes leaves room for a heredoc that writes a large file.
	MaxCommandBytes = 2 << 20
	// MaxNesting bounds blocks, substitutions, wrappers, functions and inner shells within one another.
	MaxNesting = 64
	// MaxStatements bounds the statements followed, counting each turn of a loop and each function call.
	MaxStatements = 20_000
	// MaxTreeDepth bounds the syntax tree, in which each link of a chain is a level, or two for && and ||.
	MaxTreeDepth = 4096
	// MaxWork bounds all the work on one action, in the units of budget.go.
	MaxWork = 48 << 20
)

// MaxExpansion bounds the words that one pair of braces yields and the turns of a loop that are
// followed one by one. The rest are taken together, as possible values.
const MaxExpansion = 256

// Analyze returns the effects of an action. With an empty workspaceRoot, an absolute Cwd is the root.
// declared may be nil. Once ctx ends it stops and reports TooLarge, which is no verdict on the
// action: a caller that records verdicts checks ctx.Err first.
func Analyze(ctx context.Context, action model.Action, workspaceRoot string, declared *model.Toolset) model.Effects {
	effects, _ := Measure(ctx, action, workspaceRoot, declared, MaxWork)
	return effects
}

// Measure is Analyze for a caller that holds many actions to one budget. It stops past allowance,
// or MaxWork if that is less, and returns the work done.
func Measure(ctx context.Context, action model.Action, workspaceRoot string, declared *model.Toolset, allowance int) (_ model.Effects, work int) {
	space, cwd := locate(workspaceRoot, action.Cwd, action.Facts.HomeFolder())
	r := recorder{space: space, toolset: cmp.Or(declared, nothingDeclared), facts: action.Facts, startDir: cwd, budget: newBudget(ctx, allowance)}
	if r.action(action, cwd); r.TooLarge {
		r.trim()
	} else if r.runsFiles {
		r.work += r.addScripts(ctx, action, allowance)
	}
	return r.Effects, r.work
}

func (r *recorder) action(action model.Action, cwd string) {
	if len(action.Arguments) > 0 {
		if !r.spend(targetCost * len(action.Arguments)) {
			return
		}
		action = withFieldsFromArguments(action)
	}
	file := model.Target{Invocation: -1}
	switch action.Tool {
	case model.ToolBash:
		r.addCommand(action.Command, cwd)
	case model.ToolWrite:
		file.Text, file.OldText = action.Content, action.OldContent
		r.toolPath(&r.Writes, cwd, action.Path, file)
	case model.ToolEdit, "MultiEdit", "NotebookEdit":
		file.Text, file.OldText, file.Edits = action.Content, action.OldContent, true
		r.toolPath(&r.Writes, cwd, action.Path, file)
	case model.ToolRead:
		r.toolPath(&r.Reads, cwd, action.Path, file)
	case "Grep", "Glob":
		r.searchTool(action, cwd)
	case model.ToolApplyPatch:
		if !r.envelope(cwd, action.Content+"\n"+action.Command, file) && !r.TooLarge {
			r.Unparsed = "the patch names no file"
		}
	default:
		r.otherTool(action, cwd)
	}
}

var nothingDeclared = &model.Toolset{}

// searchTool records Grep and Glob. Glob lists names and opens no file below its folder.
func (r *recorder) searchTool(action model.Action, cwd string) {
	dir := r.space.join(cwd, slashed(action.Path))
	if action.Tool == "Glob" {
		r.add(&r.Reads, dir, model.Target{Invocation: -1, Loads: true})
		return
	}
	mode, _ := action.Arguments["output_mode"].(string)
	read := model.Target{Invocation: -1, Recursive: true, Loads: listed("files_with_matches count", mode)}
	r.add(&r.Reads, dir, read)
	if !read.Loads {
		r.followSearchTool(action.Arguments, dir)
	}
	if filter, _ := action.Arguments["glob"].(string); namesFiles(filter) {
		read.Certainty, read.Recursive = model.Pattern, false
		r.add(&r.Reads, r.space.join(dir, "**/"+filter), read)
	}
}

func (r *recorder) toolPath(list *[]model.Target, cwd, name string, t model.Target) {
	if !r.spend(len(cwd)) {
		return
	}
	if name == "" {
		t.Certainty = model.Unknown
		r.record(list, t)
		return
	}
	r.add(list, r.space.join(cwd, slashed(name)), t)
}
