package hook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	toolBash  = "Bash"
	toolWrite = "Write"
	toolRead  = "Read"
	toolPatch = "apply_patch"
	toolSkill = "Skill"

	maxContentBytes = 8 << 20
)

// pathKeys names the input that holds the path, for each tool that takes one.
var pathKeys = map[string]string{
	toolWrite: "file_path", "Edit": "file_path", "MultiEdit": "file_path", toolRead: "file_path",
	"NotebookEdit": "notebook_path", "Grep": "path", "Glob": "path",
}

// toolCall is a tool's input in Charter's terms.
type toolCall struct {
	// action has its links resolved, and is what goes on record.
	action *charterv1.Action
	// aliases are what it also amounts to, under the other names of its files.
	aliases []*charterv1.Action
}

func (c *call) toolCall() (*toolCall, error) {
	if c.ToolName == "" {
		return nil, errors.New("the event has no tool_name")
	}
	cwd, otherCwds := c.names(c.Cwd, field[string](c.ToolInput, "workdir"))
	t := &toolCall{action: &charterv1.Action{Tool: c.ToolName, Cwd: cwd}}
	var err error
	switch {
	case c.isShell():
		t.action.Tool = toolBash
		t.action.Command, err = c.required("command")
		t.addVariants(otherCwds, func(alias *charterv1.Action, cwd string) { alias.Cwd = cwd })
	case c.ToolName == toolPatch:
		err = c.describePatch(t)
	case pathKeys[c.ToolName] != "":
		err = c.describeFileTool(t)
	default:
		t.action.Arguments, err = arguments(c.ToolInput)
	}
	return t, err
}

// isShell takes PowerShell for Bash too: the simple commands that rules name read the same in both.
func (e *event) isShell() bool {
	return e.ToolName == toolBash || e.ToolName == "PowerShell" || e.ToolName == "Monitor" && field[string](e.ToolInput, "command") != ""
}

func (e *event) required(key string) (string, error) {
	value, ok := field[any](e.ToolInput, key).(string)
	if !ok {
		return "", fmt.Errorf("the input of %s has no text under %q", e.ToolName, key)
	}
	return value, nil
}

func arguments(input any) (*structpb.Struct, error) {
	members, isObject := input.(map[string]any)
	if !isObject && input != nil {
		members = map[string]any{"input": input}
	}
	return structpb.NewStruct(members)
}

func (c *call) describeFileTool(t *toolCall) (err error) {
	a, input := t.action, c.ToolInput
	name := field[string](input, pathKeys[a.Tool])
	if a.Tool == "Grep" || a.Tool == "Glob" {
		a.Arguments, err = arguments(input)
	} else {
		_, err = c.required(pathKeys[a.Tool])
	}
	var otherNames []string
	a.Path, otherNames = c.names(c.Cwd, name)
	switch a.Tool {
	case toolWrite:
		a.Content = field[string](input, "content")
		if c.Name == preToolUse { // afterwards the file holds the new text
			a.OldContent, _ = readTail(a.Path, maxContentBytes)
		}
	case "Edit":
		a.Content, a.OldContent = field[string](input, "new_string"), field[string](input, "old_string")
	case "MultiEdit":
		var added, removed []string
		for _, edit := range field[[]any](input, "edits") {
			added, removed = append(added, field[string](edit, "new_string")), append(removed, field[string](edit, "old_string"))
		}
		a.Content, a.OldContent = strings.Join(added, "\n"), strings.Join(removed, "\n")
	case "NotebookEdit":
		a.Content = field[string](input, "new_source")
	}
	t.addVariants(otherNames, func(alias *charterv1.Action, name string) { alias.Path = name })
	return err
}

var patchHeaders = []string{"*** Add File", "*** Update File", "*** Delete File", "*** Move to"}

// describePatch rewrites each header that goes through a link to name the real file.
func (c *call) describePatch(t *toolCall) error {
	bare, _ := c.ToolInput.(string)
	patch := cmp.Or(field[string](c.ToolInput, "command"), field[string](c.ToolInput, "input"), field[string](c.ToolInput, "patch"), bare)
	if patch == "" {
		return errors.New("the input of apply_patch has no patch")
	}
	var resolved strings.Builder
	for line := range strings.Lines(patch) {
		if header, name, _ := strings.Cut(strings.TrimSpace(line), ":"); slices.Contains(patchHeaders, header) {
			target, otherNames := c.names(c.Cwd, strings.TrimSpace(name))
			if strings.ContainsAny(target, "\r\n") {
				return fmt.Errorf("the patch leads to %q, a name with a line break", target)
			}
			if len(otherNames) > 0 {
				line = header + ": " + target + "\n"
				t.addFiles(toolWrite, otherNames)
			}
		}
		resolved.WriteString(line)
	}
	t.action.Content = resolved.String()
	return nil
}

// addShellFiles adds the other names of the files that the server says a command reads and writes.
func (c *call) addShellFiles(t *toolCall, explained *charterv1.ExplainActionResponse) {
	add := func(tool string, files []*charterv1.Target) {
		for _, file := range files {
			if file.GetCertainty() == charterv1.Certainty_CERTAINTY_UNKNOWN {
				continue
			}
			if target, otherNames := c.names(c.session.GetWorkspaceRoot(), file.GetPath()); len(otherNames) > 0 {
				t.addFiles(tool, append(otherNames, target))
			}
		}
	}
	add(toolWrite, explained.GetWriteTargets())
	add(toolRead, explained.GetReadTargets())
}

// names is locate, and also names a file of a linked worktree, or of another repository that the
// agent has moved to, as its twin in the workspace: rules' paths are relative to the root that the
// session started in.
func (c *call) names(cwd, name string) (target string, aliases []string) {
	target, aliases = locate(cwd, name)
	tree, linked := repository(target)
	if tree == "" || tree == c.session.GetWorkspaceRoot() {
		return target, aliases
	}
	if here, _ := repository(realPath(c.Cwd)); linked || tree == here {
		aliases = append(aliases, filepath.Join(c.session.GetWorkspaceRoot(), strings.TrimPrefix(target, tree)))
	}
	return target, aliases
}

func (t *toolCall) addVariants(names []string, rename func(*charterv1.Action, string)) {
	for _, name := range names {
		alias := proto.CloneOf(t.action)
		rename(alias, name)
		t.aliases = append(t.aliases, alias)
	}
}

func (t *toolCall) addFiles(tool string, names []string) {
	for _, name := range names {
		t.aliases = append(t.aliases, &charterv1.Action{Tool: tool, Cwd: t.action.GetCwd(), Path: name})
	}
}
