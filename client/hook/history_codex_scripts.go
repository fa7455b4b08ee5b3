package hook

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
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
	// answered is set once it has an item.
	answered bool
	// threw is set once an item tells of a call that made it fail.
	threw bool
	// running are the calls of earlier scripts that have been added, and had not ended.
	running []*pastCall
}

func (p *codexParser) startScript(id string, key uint64, source string) {
	p.endScript(nil)
	calls, computed := scriptCalls(source)
	p.scripts = codexScripts{id: id, key: key, computed: computed, running: p.scripts.running}
	for i, call := range calls {
		if call.tool != codexStdin {
			written := p.newCall("", key^keyOf(strconv.Itoa(i)), call.tool, call.input)
			written.conditional = call.conditional
			p.scripts.written = append(p.scripts.written, written)
		}
	}
}

// endScript adds the calls of the script that have no item. The output is nil if there will be none.
func (p *codexParser) endScript(output any) {
	s := p.scripts
	p.scripts = codexScripts{running: s.running}
	if p.hasItems {
		p.endItemizedScript(&s, textOf(output))
		return
	}
	blocks, _ := output.([]any)
	text := textOf(output)
	if blocks == nil {
		out, _ := splitCodexOutput(text)
		blocks = []any{nil, map[string]any{"text": out.printed}}
	}
	// After the header, a script that prints each call's result has a block for each.
	printsEach := s.computed == 0 && len(blocks) == len(s.written)+1 && strings.HasPrefix(text, "Script completed")
	for i, call := range s.written {
		p.call(call, false, "")
		if printsEach {
			if out, _ := splitCodexOutput(field[string](blocks[i+1], "text")); out.process == "" {
				call.ToolResponse, call.exitCode = out.printed, out.exitCode
				p.result(call, afterTool)
				continue
			}
		}
		if call.ToolName == "Bash" && output != nil {
			p.gap(GapResult, call.key+1)
		}
	}
	p.gaps(GapScript, s.key, s.computed)
}

// endItemizedScript takes a call with no item for one that is still running, or that failed to start,
// if the script must have reached it.
func (p *codexParser) endItemizedScript(s *codexScripts, output string) {
	const maxRunning = 256
	_, fault, failed := strings.Cut(output, "Script error:")
	if s.threw {
		fault = ""
	}
	unreached := 0
	if !s.answered {
		unreached = s.computed
	}
	for _, call := range s.written {
		switch {
		case call.conditional, failed && !strings.Contains(fault, "apply_patch") && !strings.Contains(fault, "exec_command"):
			unreached++
		case failed:
			p.call(call, isCodexRefusal(fault), "")
			fault = ""
		default:
			if p.call(call, false, ""); call.ToolName == "Bash" || !strings.HasPrefix(output, "Script completed") {
				p.scripts.running = append(p.scripts.running[max(0, len(p.scripts.running)-maxRunning):], call)
			}
		}
	}
	p.gaps(GapNotRun, s.key, unreached)
}

func (p *codexParser) gaps(gap Gap, key uint64, count int) {
	for i := range count {
		p.gap(gap, key+uint64(i))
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
	ExitCode  *int32          `json:"exit_code"`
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
	var earlier *pastCall
	if takeSame(&p.scripts.written, call) == nil {
		earlier = takeSame(&p.scripts.running, call)
	}
	if earlier != nil {
		call = earlier
	} else {
		p.hasItems, p.scripts.answered, call.key = true, true, p.key(item.ID, item.Type)
		p.call(call, refused, "")
	}
	if p.scripts.threw = refused || item.Type == "FileChange" && item.Status == "failed"; !refused {
		call.exitCode = item.ExitCode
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
