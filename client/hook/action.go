package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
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
	// agentTool starts a subagent. Its arguments are sent.
	agentTool
)

// tool describes the input of one of a host's tools.
type tool struct {
	kind toolKind
	// as is the name by which rules know the tool, if it is not the host's. Every shell is Bash.
	as string
	// input is the member that holds the command, the path, the skill's name or the subagent's task.
	input string
	// role is the member that holds the subagent's type.
	role string
	// newText and oldText are the members that hold the text written and the text replaced. If edits
	// is set, they are members of each item of that list.
	newText, oldText, edits string
	// replacesFile is set when the text replaced is the whole file.
	replacesFile bool
	// printsLines is set on a search that shows the lines that it finds when its input names no output_mode.
	printsLines bool
}

func (c *call) tool() tool { return c.host().tools[c.ToolName] }

// checkRequest puts a tool call in Charter's terms. The action has its links resolved, and the aliases
// are the other names that it has on the way.
func (c *call) checkRequest() (*charterv1.CheckActionRequest, error) {
	if c.ToolName == "" {
		return nil, errors.New("the event has no tool_name")
	}
	workdir := field[string](c.ToolInput, c.host().workdirKey)
	if c.isMCP() { // Its arguments mean what its server says, not what the host's own tools do.
		workdir = ""
	}
	cwd, otherCwds := c.resolve(c.Cwd, workdir)
	tool := c.tool()
	req := &charterv1.CheckActionRequest{
		SessionId: c.session.GetId(), CallId: c.callID(),
		Action: &charterv1.Action{Tool: cmp.Or(tool.as, c.ToolName), Cwd: cwd, Facts: StandingFacts()},
	}
	var err error
	switch {
	case c.isShell():
		req.Action.Tool, req.Action.Facts.UnseenInput = "Bash", c.host().unseenInput
		req.Action.Command, err = c.required(tool.input)
		for _, name := range otherCwds {
			req.Aliases = append(req.Aliases, &charterv1.Alias{Cwd: name})
		}
	case tool.kind == patchTool:
		err = c.describePatch(req)
	case tool.kind == fileTool, tool.kind == searchTool:
		err = c.describeFileTool(req, tool)
	default:
		req.Action.Arguments, err = c.exactArguments()
	}
	return req, err
}

// resolve returns the file that a name in the call's input leads to, and its other names.
func (c *call) resolve(cwd, name string) (target string, aliases []string) {
	switch {
	case !c.past:
		return c.names(cwd, name)
	case filepath.IsAbs(name), strings.HasPrefix(name, "~"):
		return filepath.Clean(name), nil
	}
	return filepath.Join(cwd, name), nil
}

func (c *call) isMCP() bool { return strings.HasPrefix(c.ToolName, "mcp__") }

// printsMatches reports whether the call is a search that shows lines, and not only the names of files.
func (c *call) printsMatches() bool {
	mode := field[string](c.ToolInput, "output_mode")
	return c.tool().kind == searchTool && (mode == "content" || mode == "" && c.tool().printsLines)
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

// exactArguments reads the input from the event's own text, since ToolInput holds an integer past 2^53 rounded.
func (e *event) exactArguments() (*structpb.Struct, error) {
	var exact struct {
		Input json.RawMessage `json:"tool_input"`
	}
	if json.Unmarshal(e.text, &exact) != nil || e.ToolInput == nil { // A past call has no text.
		return arguments(e.ToolInput)
	}
	if _, isObject := e.ToolInput.(map[string]any); !isObject {
		return client.Arguments(map[string]any{"input": exact.Input})
	}
	return client.Arguments(exact.Input)
}

func (c *call) describeFileTool(req *charterv1.CheckActionRequest, tool tool) (err error) {
	a := req.Action
	if tool.kind == searchTool {
		a.Arguments, err = arguments(c.ToolInput)
	} else {
		_, err = c.required(tool.input)
		a.Arguments = tool.editOptions(c.ToolInput)
	}
	var otherNames []string
	a.Path, otherNames = c.resolve(c.Cwd, field[string](c.ToolInput, tool.input))
	a.Content, a.OldContent = tool.text(c.ToolInput, tool.newText), tool.text(c.ToolInput, tool.oldText)
	if tool.replacesFile && c.kind() == beforeTool && !c.past { // Afterwards the file holds the new text.
		a.OldContent, _ = readTail(a.Path, maxContentBytes)
	}
	for _, name := range otherNames {
		req.Aliases = append(req.Aliases, &charterv1.Alias{Path: name})
	}
	return err
}

// editOptionKeys are the members of an edit's input, under any host, that change what it does with its texts.
var editOptionKeys = []string{"replace_all", "replaceAll", "allow_multiple", "expected_replacements", "insert_line", "edit_mode", "cell_id"}

// editOptions returns those that are set, for any of a call's edits, so that an approver sees them. It is nil if none is.
func (t tool) editOptions(input any) *structpb.Struct {
	options := map[string]any{}
	for _, edit := range append([]any{input}, field[[]any](input, t.edits)...) {
		for _, key := range editOptionKeys {
			if value := field[any](edit, key); value != nil && value != false {
				options[key] = value
			}
		}
	}
	if len(options) == 0 {
		return nil
	}
	fields, _ := structpb.NewStruct(options) // They were decoded from JSON.
	return fields
}

// betweenEdits keeps a call's edits apart. Without it, two that move a line from one place to another would seem to change nothing.
const betweenEdits = "\n⋮\n"

// text returns the text under a key of the input, or that of all its edits.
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
	return strings.Join(texts, betweenEdits)
}

var patchHeaders = []string{"*** Add File", "*** Update File", "*** Delete File", "*** Move to"}

// describePatch rewrites each header that goes through a link to name the real file.
func (c *call) describePatch(req *charterv1.CheckActionRequest) error {
	bare, _ := c.ToolInput.(string)
	patch := cmp.Or(field[string](c.ToolInput, "command"), field[string](c.ToolInput, "input"), field[string](c.ToolInput, "patch"), bare)
	if patch == "" {
		return errors.New("the input of apply_patch has no patch")
	}
	var resolved strings.Builder
	for line := range strings.Lines(patch) {
		if header, name, _ := strings.Cut(strings.TrimSpace(line), ":"); slices.Contains(patchHeaders, header) {
			target, otherNames := c.resolve(c.Cwd, strings.TrimSpace(name))
			if strings.ContainsAny(target, "\r\n") {
				return fmt.Errorf("the patch leads to %q, a name with a line break", target)
			}
			if len(otherNames) > 0 {
				line = header + ": " + target + "\n"
				for _, name := range otherNames {
					req.Aliases = append(req.Aliases, &charterv1.Alias{Writes: name})
				}
			}
		}
		resolved.WriteString(line)
	}
	req.Action.Content = resolved.String()
	return nil
}
