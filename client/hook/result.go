package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	maxOutputBytes  = 16 << 20
	maxFailureBytes = 16 << 10
	// maxFailureContext is the most characters of rules that the server answers a failure with.
	maxFailureContext = 4000
	// maxSyncBytes is enough for what git prints when it has little or nothing to bring in.
	maxSyncBytes = 2 << 10
)

func (c *call) afterTool(ctx context.Context) (reply, error) {
	check, err := c.checkRequest()
	if err != nil {
		return reply{}, err
	}
	explained, err := c.explainRun(ctx, check.GetAction())
	if err != nil {
		return reply{}, err
	}
	req := c.evidence(explained)
	req.SessionId, req.CallId = c.session.GetId(), c.callID()
	if len(explained.GetChecks()) > 0 && !req.GetBackground() {
		req.WorkspaceDigest = c.workspaceDigest(ctx)
		if lookUp := c.host().exitCode; lookUp != nil && req.ExitCode == nil && c.isShell() {
			req.ExitCode = lookUp(ctx, c.event)
		}
	}
	req.FailureText = c.failureText(req)
	var decision *charterv1.CheckActionResponse
	recorded, err := c.client.Evidence.RecordResult(ctx, req)
	if status.Code(err) == codes.NotFound {
		// The call was never checked, yet what it wrote must be on record.
		check.Aliases = nil // A refused alias would leave this call with no decision.
		if decision, err = c.client.Actions.CheckAction(ctx, check); err == nil {
			recorded, err = c.client.Evidence.RecordResult(ctx, req)
		}
	}
	switch status.Code(err) {
	case codes.AlreadyExists: // the first result is final
		return reply{}, nil
	case codes.FailedPrecondition:
		text := fmt.Sprintf("Charter did not permit this %s call, but it ran: %s", c.ToolName, status.Convert(err).Message())
		return reply{notice: text, context: text}, nil
	}
	return reply{context: Paragraphs(InconclusiveNote(recorded.GetChecks()), decision.GetContext(), recorded.GetContext())}, err
}

// errorWords mark the lines of an output that tell of a failure.
var errorWords = []string{"err", "fail", "fatal", "panic", "exception", "denied", "refused", "not found", "no such", "cannot", "can't", "could not", "unable", "timed out"}

// failureText returns what the server finds rules by. Of a check it has the output anyway. Of another command that
// failed it gets only the lines that tell of errors, since the rest may be the contents of a file.
func (c *call) failureText(req *charterv1.RecordResultRequest) string {
	text := req.GetOutput()
	switch {
	case c.unheard:
		return ""
	case text == "" && c.isShell() && req.GetExitCode() != 0:
		var kept strings.Builder
		for line := range strings.Lines(LastBytes(c.output(), 16*maxFailureBytes)) {
			if lower := strings.ToLower(line); slices.ContainsFunc(errorWords, func(word string) bool { return strings.Contains(lower, word) }) {
				kept.WriteString(line)
			}
		}
		text = kept.String()
	}
	return LastBytes(text, maxFailureBytes)
}

// LastBytes returns the end of a text, as valid UTF-8 of at most limit bytes.
func LastBytes(text string, limit int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-limit):], "")
}

// evidence returns the result, with the output of a check or of a pull. Any other may be the contents of a file.
func (c *call) evidence(explained *charterv1.ExplainActionResponse) *charterv1.RecordResultRequest {
	req := c.result()
	switch {
	case req.GetBackground():
	case len(explained.GetChecks()) > 0:
		req.Output = c.output()
	case explained.GetSyncsGit():
		if output := c.output(); len(output) <= maxSyncBytes {
			req.Output = output
		}
	}
	return req
}

// explainRun asks what an action runs. The answer is nil for a file tool, which runs nothing.
func (c *call) explainRun(ctx context.Context, action *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
	if kind := c.tool().kind; kind == fileTool || kind == searchTool || kind == patchTool {
		return nil, nil
	}
	return c.explain(ctx, action)
}

// InconclusiveNote tells the agent at once about a run that looks like a pass but that the gate will not count.
func InconclusiveNote(checks []*charterv1.CheckResult) string {
	var notes []string
	for _, check := range checks {
		if check.GetStatus() == charterv1.CheckStatus_CHECK_STATUS_UNKNOWN {
			notes = append(notes, fmt.Sprintf("Charter does not count this run as a pass of %q: %s", check.GetCheck(), check.GetReason()))
		}
	}
	return Paragraphs(notes...)
}

// result says how the call ended. The exit code stays unknown unless the host reports it reliably.
func (c *call) result() *charterv1.RecordResultRequest {
	req, response := &charterv1.RecordResultRequest{}, c.ToolResponse
	failed := c.kind() == afterFailedTool
	if !c.isShell() {
		// Where a host reports failed calls like the others, only an MCP result says how it went.
		if failed || field[bool](response, "isError") {
			req.ExitCode = new(int32(1))
		} else if c.host().separatesFailures || field[[]any](response, "content") != nil {
			req.ExitCode = new(int32(0))
		}
		return req
	}
	given, isGiven := field[any](response, "exit_code").(float64)
	switch {
	case failed:
		req.ExitCode, _ = splitFailure(c.Error)
	case field[string](response, "backgroundTaskId") != "", field[bool](c.ToolInput, "run_in_background"), c.tool().kind == monitorTool:
		req.Background = true
	case c.interrupted():
	case isGiven:
		req.ExitCode = new(int32(given))
	case c.host().separatesFailures && field[string](response, "returnCodeInterpretation") == "":
		// An interpretation marks a status that is not 0 and that the host forgives, such as grep's 1.
		req.ExitCode = new(int32(0))
	}
	return req
}

func (e *event) interrupted() bool {
	return e.IsInterrupt || field[bool](e.ToolResponse, "interrupted") || field[float64](e.ToolResponse, "timedOutAfterMs") > 0
}

// splitFailure separates Claude Code's "Exit code N" line from the output below it.
func splitFailure(text string) (exitCode *int32, output string) {
	first, rest, _ := strings.Cut(text, "\n")
	digits, found := strings.CutPrefix(strings.TrimSpace(first), "Exit code ")
	if code, err := strconv.ParseInt(digits, 10, 32); found && err == nil {
		return new(int32(code)), rest
	}
	return nil, text
}

// output returns what a check printed, or nothing if it was cut short, since its passing part could be taken for the whole run.
func (c *call) output() string {
	if c.interrupted() {
		return ""
	}
	text := textOf(c.ToolResponse)
	if c.kind() == afterFailedTool {
		var exitCode *int32
		if exitCode, text = splitFailure(c.Error); exitCode == nil && c.isShell() {
			return ""
		}
	} else if file := field[string](c.ToolResponse, "persistedOutputPath"); c.isShell() && file != "" {
		if whole, err := readTail(file, maxOutputBytes); err == nil {
			return whole
		}
	}
	return LastBytes(text, maxOutputBytes)
}

// textOf returns the text of a string, a list of blocks, a shell's streams or an MCP result, and anything else as JSON.
func textOf(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
	case string:
		return value
	case []any:
		for _, block := range value {
			parts = append(parts, field[string](block, "text"))
		}
	case map[string]any:
		for _, key := range []string{"stdout", "stderr", "output", "content"} {
			if member, found := value[key]; found {
				parts = append(parts, textOf(member))
			}
		}
	}
	if parts == nil && value != nil {
		encoded, _ := json.Marshal(value) // it was decoded from JSON
		return string(encoded)
	}
	return strings.TrimRight(strings.Join(parts, "\n"), "\n")
}
