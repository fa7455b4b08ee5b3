package hook

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
)

// codexScripts is the state of Codex's code mode, in which the model writes JavaScript that calls the
// tools. Newer rollouts have an item for each call that ended, which is exact. Where there is none,
// the calls are read from the script's text.
type codexScripts struct {
	// id and key are those of the script that awaits its output.
	id  string
	key uint64
	// written are its calls that no item has answered. computed counts those whose input its text does not give.
	written  []*pastCall
	computed int
	hasItems bool
	// running are the calls of earlier scripts that have been added, and had not ended.
	running []*pastCall
}

func (p *codexParser) startScript(id string, key uint64, source string) {
	p.endScript(nil)
	calls, computed := scriptCalls(source)
	p.scripts = codexScripts{id: id, key: key, computed: computed, running: p.scripts.running}
	for i, call := range calls {
		if call.tool != codexStdin {
			p.scripts.written = append(p.scripts.written, p.newCall("", key^keyOf(fmt.Sprint(i)), call.tool, call.input))
		}
	}
}

// endScript adds the calls of the script that have no item. The output is nil if there will be none.
func (p *codexParser) endScript(output any) {
	s := p.scripts
	p.scripts = codexScripts{running: s.running}
	blocks, _ := output.([]any)
	text := textOf(output)
	unfinished := output == nil || strings.HasPrefix(text, "Script running") || strings.Contains(text, `"session_id"`)
	if len(blocks) == 0 && !unfinished {
		printed, _, _ := splitCodexOutput(text)
		blocks = []any{nil, map[string]any{"text": printed}}
	}
	// After the header, a script that prints each call's result has a block for each.
	pairs := !s.hasItems && s.computed == 0 && len(blocks) == len(s.written)+1 && strings.HasPrefix(text, "Script completed")
	lost := 0
	if !s.hasItems {
		lost = s.computed
	}
	for i, call := range s.written {
		hasItem := call.ToolName == "Bash" || call.ToolName == "apply_patch" || strings.HasPrefix(call.ToolName, "mcp__")
		if s.hasItems && hasItem && !unfinished {
			lost++ // It is in a branch that was not taken, or the host turned it down.
			continue
		}
		p.call(call, false, "")
		var printed, process string
		if pairs {
			printed, process, _ = splitCodexOutput(field[string](blocks[i+1], "text"))
		}
		switch {
		case pairs && process == "":
			call.ToolResponse = printed
			p.result(call, afterTool)
		case unfinished && hasItem:
			const maxRunning = 256
			p.scripts.running = append(p.scripts.running[max(0, len(p.scripts.running)-maxRunning):], call)
		case call.ToolName == "Bash":
			p.gap(GapResult, call.key+1)
		}
	}
	for i := range lost {
		p.gap(GapScript, s.key+uint64(i))
	}
}

// codexItem is a finished step of a turn.
type codexItem struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Source    any             `json:"source"`
	Status    any             `json:"status"`
	Content   json.RawMessage `json:"content"`
	Command   any             `json:"command"`
	Cwd       any             `json:"cwd"`
	ExitCode  any             `json:"exit_code"`
	Output    json.RawMessage `json:"aggregated_output"`
	Changes   map[string]any  `json:"changes"`
	Server    any             `json:"server"`
	Tool      any             `json:"tool"`
	Arguments any             `json:"arguments"`
	Result    json.RawMessage `json:"result"`
}

func (p *codexParser) item(e *codexPayload) error {
	var item codexItem
	if err := decodeLine(e.Item, &item); err != nil || p.direct[keyOf(item.ID)] {
		return err
	}
	var call *pastCall
	response, refused := item.Output, item.Status == "declined"
	switch {
	case item.Type == "UserMessage":
		var content any
		err := json.Unmarshal(item.Content, &content)
		p.userText(textOf(content))
		return err
	case item.Type == "CommandExecution" && item.Source != "user_shell" && item.Source != "unified_exec_interaction":
		dir := asText(item.Cwd)
		if address, err := url.Parse(dir); err == nil && address.Scheme == "file" {
			dir = address.Path
		}
		call = p.newCall(item.ID, 0, "shell", map[string]any{"command": item.Command, "workdir": dir})
		refused = refused || item.Status == "failed" && item.ExitCode == nil
	case item.Type == "FileChange":
		call = p.newCall(item.ID, 0, "apply_patch", patchOf(item.Changes))
	case item.Type == "McpToolCall":
		call, response = p.newCall(item.ID, 0, "mcp__"+asText(item.Server)+"__"+asText(item.Tool), item.Arguments), item.Result
	default:
		return nil
	}
	if started, _ := e.Started.(float64); started > 0 {
		call.at = time.UnixMilli(int64(started)).UTC()
	}
	if earlier := takeSame(&p.scripts.running, call); earlier != nil {
		call = earlier
	} else {
		takeSame(&p.scripts.written, call)
		p.scripts.hasItems, call.key = true, p.key(item.ID, item.Type)
		p.call(call, refused, "")
	}
	if !refused {
		_ = json.Unmarshal(response, &call.ToolResponse) // A patch has none.
		p.result(call, afterTool)
	}
	return nil
}

// takeSame removes and returns the first of the calls that has the same tool and command.
func takeSame(calls *[]*pastCall, as *pastCall) *pastCall {
	i := slices.IndexFunc(*calls, func(c *pastCall) bool {
		return c.ToolName == as.ToolName && (c.ToolName != "Bash" || field[string](c.ToolInput, "command") == field[string](as.ToolInput, "command"))
	})
	if i < 0 {
		return nil
	}
	same := (*calls)[i]
	*calls = slices.Delete(*calls, i, i+1)
	return same
}

// patchOf writes an item's changes as the patch that made them.
func patchOf(changes map[string]any) string {
	lines := []string{"*** Begin Patch"}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		change := changes[path]
		switch field[string](change, "type") {
		case "add":
			lines = append(lines, "*** Add File: "+path, "+"+strings.ReplaceAll(strings.TrimSuffix(field[string](change, "content"), "\n"), "\n", "\n+"))
		case "delete":
			lines = append(lines, "*** Delete File: "+path)
		default:
			lines = append(lines, "*** Update File: "+path)
			if target := field[string](change, "move_path"); target != "" {
				lines = append(lines, "*** Move to: "+target)
			}
			lines = append(lines, cmp.Or(strings.TrimSuffix(field[string](change, "unified_diff"), "\n"), "@@"))
		}
	}
	return strings.Join(append(lines, "*** End Patch\n"), "\n")
}
