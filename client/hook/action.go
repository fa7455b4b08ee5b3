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

// The names by which rules know the tools that the hook translates into.
const (
	toolBash  = "Bash"
	toolWrite = "Write"
	toolRead  = "Read"
)

const maxContentBytes = 8 << 20

// toolKind says how a tool's input is read. With the zero value it is sent as arguments.
type toolKind int

const (
	shellTool toolKind = iota + 1
	// monitorTool runs a command in the background, if its input has one.
	monitorTool
	patchTool
	fileTool
	// searchTool takes a path that may be left out, and its other arguments are sent too.
	searchTool
	skillTool
)

// tool describes the input of one of a host's tools.
type tool struct {
	kind toolKind
	// as is the name by which rules know the tool, if it is not the host's. Every shell is Bash.
	as string
	// input is the member that holds the command, the path or the skill's name.
	input string
	// newText and oldText are the members that hold the text written and the text replaced. If edits
	// is set, they are members of each item of that list.
	newText, oldText, edits string
	// replacesFile is set when the text replaced is the whole file.
	replacesFile bool
}

func (c *call) tool() tool { return c.host().tools[c.ToolName] }

// toolCall is a tool's input in Charter's terms.
type toolCall struct {
	// action has its links resolved, and is what goes on record.
	action *charterv1.Action
	// aliases are the same action under the other names of its files.
	aliases []*charterv1.Action
}

func (c *call) toolCall() (*toolCall, error) {
	if c.ToolName == "" {
		return nil, errors.New("the event has no tool_name")
	}
	cwd, otherCwds := c.names(c.Cwd, field[string](c.ToolInput, c.host().workdirKey))
	tool := c.tool()
	t := &toolCall{action: &charterv1.Action{Tool: cmp.Or(tool.as, c.ToolName), Cwd: cwd}}
	var err error
	switch {
	case c.isShell():
		t.action.Tool = toolBash
		t.action.Command, err = c.required(tool.input)
		t.addVariants(otherCwds, func(alias *charterv1.Action, cwd string) { alias.Cwd = cwd })
	case tool.kind == patchTool:
		err = c.describePatch(t)
	case tool.kind == fileTool, tool.kind == searchTool:
		err = c.describeFileTool(t, tool)
	default:
		t.action.Arguments, err = arguments(c.ToolInput)
	}
	return t, err
}

func (c *call) isShell() bool {
	tool := c.tool()
	return tool.kind == shellTool || tool.kind == monitorTool && field[string](c.ToolInput, tool.input) != ""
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

func (c *call) describeFileTool(t *toolCall, tool tool) (err error) {
	a := t.action
	if tool.kind == searchTool {
		a.Arguments, err = arguments(c.ToolInput)
	} else {
		_, err = c.required(tool.input)
	}
	var otherNames []string
	a.Path, otherNames = c.names(c.Cwd, field[string](c.ToolInput, tool.input))
	a.Content, a.OldContent = tool.text(c.ToolInput, tool.newText), tool.text(c.ToolInput, tool.oldText)
	if tool.replacesFile && c.kind() == beforeTool { // Afterwards the file holds the new text.
		a.OldContent, _ = readTail(a.Path, maxContentBytes)
	}
	t.addVariants(otherNames, func(alias *charterv1.Action, name string) { alias.Path = name })
	return err
}

// text returns the text under a key of the input, or that of all its edits with a line break between them.
func (t tool) text(input any, key string) string {
	if key == "" {
		return ""
	}
	if t.edits == "" {
		return field[string](input, key)
	}
	var texts []string
	for _, edit := range field[[]any](input, t.edits) {
		texts = append(texts, field[string](edit, key))
	}
	return strings.Join(texts, "\n")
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

// names returns the file that a name leads to, and its other names. Rules' paths are relative to the
// root that the session started in, so a file of a linked worktree, or of another repository that the
// agent has moved to, is also named by the same path under that root.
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
