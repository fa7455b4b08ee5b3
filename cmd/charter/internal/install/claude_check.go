package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/client/hook"
)

// checkClaude asks Claude Code which settings it loads. Only it knows of those that come from its
// organisation, and of a file that it drops whole, and in silence, for one value of the wrong type.
func (in Installed) checkClaude(ctx context.Context) (asked bool, err error) {
	type settings struct {
		Hooks                                  map[string][]struct{ Hooks []struct{ Command string } }
		DisableAllHooks, AllowManagedHooksOnly bool
	}
	var answer struct {
		Type     string
		Response struct {
			Response struct {
				Effective *settings
				Sources   []struct {
					Source   string
					Settings settings
				}
				Errors []struct{ File, Path, Message string }
			}
		}
	}
	// With --bare it runs only managed hooks, and with no prompt it calls no model.
	_ = ask(ctx, in.Dir, []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		strings.Fields("claude -p --bare --input-format stream-json --output-format stream-json --verbose --strict-mcp-config --no-session-persistence --session-id "+hook.ProbeUUID),
		[]string{`{"type":"control_request","request_id":"1","request":{"subtype":"get_settings"}}`},
		func(value json.RawMessage) bool {
			_ = json.Unmarshal(value, &answer) // It skips values of another shape.
			return answer.Type == "control_response"
		})
	said := answer.Response.Response
	if said.Effective == nil { // It is not on PATH, or is too old to say.
		return false, nil
	}
	for _, source := range said.Sources {
		if policy := source.Settings; source.Source == "policySettings" && (policy.DisableAllHooks || policy.AllowManagedHooksOnly && in.Scope != hook.MachineScope) {
			return true, errors.New("your organisation's settings for Claude Code turn these hooks off: ask its administrator")
		}
	}
	for _, entry := range said.Effective.Hooks[hook.Claude.ToolEvent()] {
		for _, action := range entry.Hooks {
			if action.Command == in.Hooks[hook.Claude.ToolEvent()].Text {
				return true, nil
			}
		}
	}
	for _, fault := range said.Errors {
		if fault.File == in.File {
			return true, fmt.Errorf("%s is skipped whole by Claude Code, which says of %q: %s", in.File, fault.Path, fault.Message)
		}
	}
	return true, fmt.Errorf("the hooks of %s are not among those that Claude Code loads: see `claude doctor`", in.File)
}
