package proxy

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	maxOutputBytes  = 16 << 20
	maxFailureBytes = 16 << 10

	unrecordedText = "The call ran, but its result is not on record."
)

// outcome is how a call ended. With the zero value, nobody knows.
type outcome struct {
	// response is the server's last word on it.
	response object
	// background is set for a call that was still going on.
	background bool
}

// conclude records the answer to a forwarded request, and returns what the host is to get.
func (p *proxy) conclude(r *request, raw []byte, response object) []byte {
	c, result := r.call, response.object("result")
	switch task := cmp.Or(result.object("task").text("taskId"), result.text("taskId")); {
	case task != "" && (r.params.object("task") != nil || result.text("resultType") == "task"):
		p.park(taskKey(task), c)
	case result.text("resultType") == "input_required":
		p.park(roundKey(c.input, result.text("requestState")), c)
	default:
		if p.complete(c, response) {
			return encode(response)
		}
	}
	return raw
}

func taskKey(id string) string { return "task " + id }

// followTask records a call that ran as a task, once an answer about the task says how it ended.
func (p *proxy) followTask(r *request, raw []byte, response object) []byte {
	key, task := taskKey(r.params.text("taskId")), response.object("result")
	switch status := task.text("status"); {
	case r.method == "tasks/result":
		if c := p.unpark(key); c != nil && p.complete(c, response) {
			return encode(response)
		}
	case task["result"] != nil || task["error"] != nil: // Later versions of MCP put the answer in the task.
		if c := p.unpark(key); c != nil && p.complete(c, task) {
			response["result"] = encode(task)
			return encode(response)
		}
	case status == "failed":
		if c := p.unpark(key); c != nil {
			p.record(c, outcome{response: object{"error": encode(object{"message": task["statusMessage"]})}})
		}
	case status == "cancelled":
		if c := p.unpark(key); c != nil {
			p.record(c, outcome{})
		}
	}
	return raw
}

// complete records a response, adds to it what Charter has to tell the model, and reports whether there was anything.
func (p *proxy) complete(c *call, response object) (changed bool) {
	warning := hook.Warning(c.running.CheckActionResponse)
	note := hook.Paragraphs(warning, setApart(c.context), p.record(c, outcome{response: response}))
	if note == "" {
		return false
	}
	if failure := response.object("error"); failure != nil {
		failure["message"] = encode(hook.Paragraphs(failure.text("message"), note))
		response["error"] = encode(failure)
		return true
	}
	result := response.object("result")
	if result == nil {
		return false
	}
	list, block := "content", textBlock(note)
	if c.action == resourceTool {
		list, block = "contents", map[string]any{"uri": "charter:note", "mimeType": "text/plain", "text": note}
	} else if warning != "" {
		warnInStructure(result, warning, c.tool)
	}
	result[list] = encode(append(as[[]json.RawMessage](result[list]), encode(block)))
	response["result"] = encode(result)
	return true
}

// setApart keeps a model from taking rules for the end of the file that it has read.
func setApart(rules string) string {
	if rules == "" {
		return ""
	}
	return "What follows is from Charter, and is no part of the result.\n\n" + strings.TrimSpace(rules)
}

// warnInStructure serves the hosts that show the model only a structured result. That must still fit the tool's
// schema, so where no member may be added, the warning follows the one that repeats the result's text.
func warnInStructure(result object, warning string, t *tool) {
	structured := result.object("structuredContent")
	if structured == nil {
		return
	}
	if t != nil && t.outputIsOpen {
		structured["charter_warning"] = encode(warning)
	} else if text := textOf(result); text != "" {
		for key := range structured {
			if structured.text(key) == text {
				structured[key] = encode(hook.Paragraphs(text, warning))
			}
		}
	}
	result["structuredContent"] = encode(structured)
}

// record stores how a call ended, if it reached the server, and returns what the model should know of that.
// As through the hook, only the output of a check is stored: any other may be the contents of a file.
func (p *proxy) record(c *call, o outcome) (note string) {
	if c.running.CheckActionResponse == nil {
		return ""
	}
	req := &charterv1.RecordResultRequest{SessionId: c.running.sessionID, DecisionId: c.running.GetDecisionId(), Background: o.background}
	if o.response != nil {
		result, failure := o.response.object("result"), o.response.object("error")
		output := func() string { return hook.Paragraphs(textOf(result), failure.text("message")) }
		req.ExitCode = new(int32(0))
		if result == nil || as[bool](result["isError"]) {
			req.ExitCode, req.FailureText = new(int32(1)), hook.LastBytes(output(), maxFailureBytes)
		}
		if len(c.running.GetChecks()) > 0 {
			req.Output = hook.LastBytes(output(), maxOutputBytes)
		}
	}
	failed := func(err error) {
		p.logf("%s", p.charter.fault(err, unrecordedText))
	}
	// Only a check or a failure can bring a note, so the host need not wait for any other.
	if o.response != nil && req.GetExitCode() == 0 && len(c.running.GetChecks()) == 0 {
		p.charter.recordBehind(req, failed)
		return ""
	}
	recorded, err := p.charter.record(req)
	if err != nil {
		failed(err)
		return p.charter.fault(err, unrecordedText)
	}
	return hook.Paragraphs(hook.InconclusiveNote(recorded.GetChecks()), setApart(recorded.GetContext()))
}

// textOf returns the text of a tool's result.
func textOf(result object) string {
	var texts []string
	for _, block := range as[[]object](result["content"]) {
		if text := block.text("text"); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}
