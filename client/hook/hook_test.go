package hook

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func answer(t *testing.T, stdin io.Reader, config Config) claudeOutput {
	t.Helper()
	var stdout strings.Builder
	if err := Run(t.Context(), stdin, &stdout, config); err != nil {
		t.Fatal(err)
	}
	var out claudeOutput
	if err := json.Unmarshal([]byte(stdout.String()), &out); err != nil {
		t.Fatalf("%q: %v", stdout.String(), err)
	}
	return out
}

func wantFault(t *testing.T, out claudeOutput, denied bool) {
	t.Helper()
	if !strings.HasPrefix(out.SystemMessage, FaultPrefix) || !strings.Contains(out.SystemMessage, "charter doctor") {
		t.Errorf("the user is told %q", out.SystemMessage)
	}
	if out.Decision != "" {
		t.Errorf("a fault blocks: %+v", out)
	}
	if got := out.Specific != nil && out.Specific.Permission == deny && out.Specific.PermissionReason != ""; got != denied {
		t.Errorf("denied is %t, want %t", got, denied)
	}
}

func TestFaultsDenyToolsAndSkillsAndHoldNothingElse(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) error{
		"error": func(*testing.T) error { return errors.New("no token") },
		"panic": func(*testing.T) error { panic("boom") },
		"hang":  func(t *testing.T) error { <-t.Context().Done(); return io.EOF },
	} {
		for _, event := range Claude.Events() {
			t.Run(name+"/"+event, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					config := Config{Host: Claude, Connect: func() (*client.Client, error) { return nil, connect(t) }}
					out := answer(t, strings.NewReader(`{"session_id":"s","hook_event_name":"`+event+`"}`), config)
					if event != "UserPromptExpansion" {
						wantFault(t, out, event == "PreToolUse" || event == "PreSkillShellCommand")
					} else if out.Decision != "block" || !strings.HasPrefix(out.Reason, FaultPrefix) {
						t.Errorf("a typed skill expands unchecked: %+v", out)
					}
					if event == "Stop" && out.Specific != nil {
						t.Error("context at stop would prolong the turn")
					}
				})
			})
		}
	}
}

func TestInputThatCannotBeRead(t *testing.T) {
	t.Parallel()
	for input, denied := range map[string]bool{
		``: true, `null`: true, `[1]`: true, `{}`: true, "\x00\xff": true,
		`{"hook_event_name":"PreToolUse"}`:                           true,
		`{"hook_event_name":"PreToolUse","session_id":7}`:            true,
		`{"tool_input":{"hook_event_name":"Stop"},"tool_name":"Ba`:   true,
		`{"cwd":"\"hook_event_name\":\"Stop\"","tool_name":"Ba`:      true,
		`{"cwd":"/a{b","hook_event_name": "Stop","last_assistant_me`: false,
		`{"session_id":7,"hook_event_name":"UserPromptSubmit"}`:      false,
	} {
		t.Run(input, func(t *testing.T) { wantFault(t, answer(t, strings.NewReader(input), Config{Host: Codex}), denied) })
	}
	t.Run("huge", func(t *testing.T) {
		input := io.MultiReader(strings.NewReader(`{"hook_event_name":"PreToolUse","x":"`), strings.NewReader(strings.Repeat("a", maxEventBytes)))
		out := answer(t, input, Config{Host: Claude, Timeout: time.Minute})
		if wantFault(t, out, true); !strings.Contains(out.SystemMessage, "64 MiB") {
			t.Errorf("the limit is not named: %s", out.SystemMessage)
		}
	})
	t.Run("never closed", func(t *testing.T) {
		stdin, writer := io.Pipe()
		defer writer.Close()
		wantFault(t, answer(t, stdin, Config{Host: Claude, Timeout: time.Millisecond}), true)
	})
}

func TestTextFitsTheHost(t *testing.T) {
	t.Parallel()
	for _, letter := range []string{"a", "é", "😀"} {
		long := strings.Repeat(letter, 20000)
		claude, codex := Claude.fit(long), Codex.fit(long)
		if n := len(utf16.Encode([]rune(claude))); n > 10000 || n < 9900 || len(codex) > 9000 {
			t.Errorf("%s: %d units for Claude Code, %d bytes for Codex", letter, n, len(codex))
		}
		if !utf8.ValidString(claude+codex) || !strings.HasSuffix(claude, cutNote) {
			t.Errorf("%s is cut badly", letter)
		}
	}
	if exact := strings.Repeat("é", 10000); Claude.fit(exact) != exact {
		t.Error("text at the limit is cut")
	}
}

func TestUnknownEffectsDeny(t *testing.T) {
	t.Parallel()
	c := &call{Config: Config{Host: Claude}, event: &event{}}
	for _, effect := range []charterv1.Effect{0, 99} {
		if r := c.replyTo(&charterv1.CheckActionResponse{Effect: effect}); r.permission != deny || r.reason == "" {
			t.Errorf("effect %d: %+v", effect, r)
		}
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	const unknown = -1
	for _, tc := range []struct {
		host       Host
		event      string
		exitCode   int32
		background bool
		output     string
	}{
		{Claude, `"tool_name":"Bash","tool_response":{"stdout":"ok","stderr":"note"}`, 0, false, "ok\nnote"},
		{Claude, `"tool_name":"Bash","tool_response":{"stdout":"ok","returnCodeInterpretation":"No matches found"}`, unknown, false, "ok"},
		{Claude, `"tool_name":"Bash","tool_response":{"stdout":"ok","interrupted":true}`, unknown, false, ""},
		{Claude, `"tool_name":"Bash","tool_response":{"stdout":"ok","backgroundTaskId":"b","timedOutAfterMs":5}`, unknown, true, ""},
		{Claude, `"tool_name":"Bash","hook_event_name":"PostToolUseFailure","error":"Exit code 2\nFAIL"`, 2, false, "FAIL"},
		{Claude, `"tool_name":"Bash","hook_event_name":"PostToolUseFailure","error":"timed out\nok"`, unknown, false, ""},
		{Claude, `"tool_name":"mcp__a__b","tool_response":[{"type":"text","text":"fine"}]`, 0, false, "fine"},
		{Claude, `"tool_name":"mcp__a__b","hook_event_name":"PostToolUseFailure","error":"no"`, 1, false, "no"},
		{Codex, `"tool_name":"Bash","tool_response":"Exit code 0\nok"`, unknown, false, "Exit code 0\nok"},
		{Codex, `"tool_name":"Bash","tool_response":{"exit_code":3,"output":"no"}`, 3, false, "no"},
		{Codex, `"tool_name":"mcp__a__b","tool_response":{"content":[{"text":"no"}],"isError":true}`, 1, false, "no"},
		{Codex, `"tool_name":"mcp__a__b","tool_response":{"score":1}`, unknown, false, `{"score":1}`},
	} {
		c := &call{Config: Config{Host: tc.host}, event: &event{}}
		if err := json.Unmarshal([]byte("{"+tc.event+"}"), c.event); err != nil {
			t.Fatal(err)
		}
		result, exitCode := c.result(), int32(unknown)
		if result.ExitCode != nil {
			exitCode = result.GetExitCode()
		}
		if exitCode != tc.exitCode || result.GetBackground() != tc.background || c.output() != tc.output {
			t.Errorf("%s %s: got %v with output %q", tc.host, tc.event, result, c.output())
		}
	}
}

func TestAFaultSaysWhichPartIsAway(t *testing.T) {
	t.Parallel()
	database, err := status.New(codes.Unavailable, "no answer").WithDetails(&errdetails.ErrorInfo{Reason: "DATABASE_UNAVAILABLE"})
	if err != nil {
		t.Fatal(err)
	}
	if text := (progress{}).fault(Claude, database.Err()).reason; !strings.Contains(text, "Postgres") || strings.Contains(text, "charter serve") {
		t.Errorf("with the database away: %s", text)
	}
	if text := (progress{}).fault(Claude, status.Error(codes.Unavailable, "refused")).reason; !strings.Contains(text, "charter serve") {
		t.Errorf("with the server away: %s", text)
	}
}

func TestCutRulesAreNamed(t *testing.T) {
	t.Parallel()
	routed := &charterv1.RouteRulesResponse{
		Context: "Be good.\n\n# Rules\n\n## a\n\nFirst.\n\n## b\n\nSecond.\n\n# Rules in brief\n\n- c: Third.\n",
		Rules:   []*charterv1.RoutedRule{{Id: "a"}, {Id: "c", Summarized: true}, {Id: "b"}},
	}
	for end, want := range map[string]string{"good": "the constitution, a, b, c", "First": "a, b, c", "Second": "b, c", "Third": "c"} {
		if got := cutParts(routed, strings.Index(routed.GetContext(), end)); got != want {
			t.Errorf("cut at %q: %q, want %q", end, got, want)
		}
	}
}
