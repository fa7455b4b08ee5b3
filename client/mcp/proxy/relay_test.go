package proxy_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	denyWipe = `{tool: mcp__shop__wipe}`
	ping     = `{"jsonrpc":"2.0","method":"test/nothing-came-before"}`
)

func TestAllElsePassesByteForByte(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host := newWire(t, w.config(t))
	for _, line := range []string{
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"future/method","params":{"n":12345678901234567890,"_meta":{"a":"<b>\u00e9"}},"extra":1.50}`,
		`{"id": 9007199254740993, "result": {"n": 1e400, "n": 2}, "jsonrpc": "2.0", "extra": null}`,
		`{"jsonrpc":"2.0","id":"s","method":"sampling/createMessage","params":[1,2]}`,
		`{"jsonrpc":"2.0","id":"s","error":{"code":-1,"message":"no","data":{"x":[]}}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":77}}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":18446744073709551615,"progress":0.10}}`,
	} {
		host.passes(line)
	}
	assert.Empty(t, w.column(t, `select session_id::text from audit.sessions`), "a host that calls nothing leaves no session")

	host.passes(withParams(toolCall(`9007199254740993`, "refund", `{"order":12345678901234567891,"cut":"\ud83d"}`), `"future":true`))
	host.passes(response(`9007199254740993`, `{"content":[], "future": 12345678901234567891}`))
	assert.Equal(t, []string{"12345678901234567891"}, w.column(t, `select arguments->>'order' from audit.decisions`))
	assert.Equal(t, ping, host.exchange("\ufeff"+ping+"\r"), "a BOM and a CRLF are only framing")
}

func TestNothingGetsACallPastTheCheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t, denyWipe, `{tool: mcp__shop__refund, when: "has(arguments.amount) && arguments.amount > 100"}`)
	host := newWire(t, w.config(t))
	host.list(`[{"name":"refund","inputSchema":{"type":"object","properties":{"amount":{"type":"number"},
		"lines":{"type":"array","items":{"$ref":"#/$defs/line"}},"env":{"type":"object"}},
		"$defs":{"line":{"type":"object","properties":{"price":{"type":"number"}}}}}}]`)
	const wipe = `"params":{"name":"wipe"}`
	for line, want := range map[string]string{
		toolCall(`1`, "wipe", `{}`):                                        `"isError":true`,
		`{"id":1,"method":"tools\u002fcall",` + wipe + `}`:                 "Charter denies",
		`{"id":1,"method":"tools/call","method":"ping",` + wipe + `}`:      "twice",
		`{"id":1,"method":"ping","Method":"tools/call",` + wipe + `}`:      "may be taken",
		`{"id":1,"METHOD":"tools/call",` + wipe + `}`:                      "may be taken",
		`{"id":1,"method":"ping","method\u0000":"tools/call"}`:             "may be taken",
		`{"id":1,"method":"Tools/Call ",` + wipe + `}`:                     "misspelling",
		`{"id":1,"method":["tools/call"],` + wipe + `}`:                    "not a name",
		`{"id":1,"method":"tools/` + "\xff" + `call",` + wipe + `}`:        "not UTF-8",
		`{"id":null,"method":"tools/call",` + wipe + `}`:                   "needs an id",
		`{"id":1,"method":"tools/call","params":["wipe"]}`:                 "not a JSON object",
		`{"id":1,"method":"tools/call","params":{"name":["wipe"]}}`:        "names no tool",
		`{"id":1,"method":"ping"}{"id":2,"method":"tools/call"}`:           "not one JSON value",
		`[[` + toolCall(`1`, "wipe", `{}`) + `]]`:                          "not a JSON object",
		`{"id":1,"method":"tools/call","params":{"name":"a"},"paramſ":{}}`: "may be taken",

		withParams(toolCall(`1`, "echo", `{}`), `"name":"wipe"`):                      "twice",
		withParams(toolCall(`1`, "refund", `{}`), `"Arguments":{"amount":500}`):       "may be taken",
		withParams(toolCall(`1`, "wipe", `{}`), `"task":{"ttl":1}`):                   `"error":{"code":-31403,"message":"Charter denies`,
		toolCall(`1`, "refund", `{"amount":500,"amount":1}`):                          "twice",
		toolCall(`1`, "refund", `{"Amount":500}`):                                     "may be taken",
		toolCall(`1`, "refund", `{"lines":[{"PRICE":500}]}`):                          "may be taken",
		toolCall(`1`, "unlisted", `{"a":{"path":"x","Path":"y"}}`):                    "may be taken",
		toolCall(`1`, "refund", `"{\"amount\":500}"`):                                 "not a JSON object",
		toolCall(`1`, "refund", `{"amount":99999999999999999999}`):                    `"isError":true`,
		toolCall(`1`, "refund", `{"note":"caf`+"\xe9"+`"}`):                           "not UTF-8",
		toolCall(`1`, "refund", `{"env":{"http_proxy":"a","HTTP_PROXY":"b"}}`):        "ran",
		toolCall(`1`, "refund", `{"amount":5,"note":"a\u0000b"}`):                     "ran",
		toolCall(`1`, "refund", `null`):                                               "ran",
		toolCall(`1`, "x", strings.Repeat(`{"a":`, 200)+`1`+strings.Repeat(`}`, 200)): "nested",
	} {
		assert.Contains(t, host.try(line), want, line)
		host.passes(ping)
	}

	host.send(`{"jsonrpc":"2.0","method":"tools/call",` + wipe + `}`)
	host.passes(ping)
	assert.NotContains(t, host.exchange("{\"method\":\"a\",\"params\":\r"+toolCall(`1`, "wipe", `{}`)+"\r}"), "\r", "Python would read the inner line")

	host.passes(toolCall(`1`, "echo", `{}`))
	assert.Contains(t, host.exchange(`{"id":1.0,"method":"ping"}`), "no answer yet", "its answer would pass for the call's")
	host.passes(response(`1`, done))
}

func TestACallThatIsTooLargeIsAnsweredAndNotSent(t *testing.T) {
	t.Parallel()
	host := newWire(t, newWorld(t).config(t))
	assert.Contains(t, host.try(toolCall(`1`, "echo", `{"a":"`+strings.Repeat("x", 9<<20)+`"}`)), "did not run")
	answer := host.exchange(`{"method":"tools/call","params":{"name":"echo","a":"` + strings.Repeat("x", 64<<20) + `"},"jsonrpc":"2.0","id":7}`)
	assert.Contains(t, answer, "larger than 64 MiB")
	assert.Equal(t, 7.0, member(t, answer, "id"))
	host.passes(ping)
}

func TestABatchIsCheckedCallByCallAndAnsweredAsOne(t *testing.T) {
	t.Parallel()
	host := newWire(t, newWorld(t, denyWipe).config(t))
	echo := toolCall(`2`, "echo", `{}`)
	host.send("[" + toolCall(`1`, "wipe", `{}`) + "," + echo + "," + ping + "]")
	assert.ElementsMatch(t, []string{echo, ping}, []string{host.next(), host.next()})
	var answers []json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(host.exchange(response(`2`, done))), &answers))
	failed := map[any]any{}
	for _, answer := range answers {
		failed[member(t, string(answer), "id")] = member(t, string(answer), "result", "isError")
	}
	assert.Equal(t, map[any]any{1.0: true, 2.0: nil}, failed)
}

func TestEachResultIsRecordedAndTheSessionEndsWithTheProxy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host := newWire(t, w.config(t))
	for _, id := range []string{`"slow"`, `"fails"`, `"breaks"`, `"works"`} {
		host.passes(toolCall(id, strings.Trim(id, `"`), `{}`))
	}
	host.passes(response(`"works"`, `{"content":[{"type":"text","text":"the text of a file"}]}`))
	w.recorded(t, "mcp__shop__works allow 0")
	host.passes(response(`"fails"`, `{"content":[],"isError":true}`))
	host.passes(`{"jsonrpc":"2.0","id":"breaks","error":{"code":-32602,"message":"no such tool"}}`)
	host.passes(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"slow"}}`)

	for _, task := range []string{"fetched", "failed", "left"} {
		host.passes(withParams(toolCall(`1`, task, `{}`), `"task":{}`))
		host.passes(response(`1`, `{"task":{"taskId":"`+task+`","status":"working"}}`))
	}
	host.passes(`{"id":1,"method":"tasks/result","params":{"taskId":"fetched"}}`)
	host.passes(response(`1`, done))
	host.passes(`{"id":1,"method":"tasks/get","params":{"taskId":"failed"}}`)
	host.passes(response(`1`, `{"taskId":"failed","status":"failed"}`))

	require.NoError(t, host.stop())
	assert.Equal(t, []string{
		"mcp__shop__slow allow unknown", "mcp__shop__fails allow 1", "mcp__shop__breaks allow 1", "mcp__shop__works allow 0",
		"mcp__shop__fetched allow 0", "mcp__shop__failed allow 1", "mcp__shop__left allow background",
	}, w.history(t))
	assert.Empty(t, w.column(t, `select output from audit.results where output <> ''`))
	assert.Equal(t, []string{"mcp-proxy/shop"}, w.column(t, `select agent from audit.sessions where ended_at is not null`))
}

func TestTheHostDoesNotWaitForARecordButTheNextCheckAndTheEndDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	release := make(chan struct{})
	host := newWire(t, w.intercepted(t, w.config(t), func(method string, call func() error) error {
		if method == "RecordResult" {
			<-release
			w.history(t) // It gives whatever does not wait the time to overtake.
		}
		return call()
	}))
	require.Equal(t, "ran", host.try(toolCall(`1`, "first", `{}`)))
	second := toolCall(`1`, "second", `{}`)
	host.send(second)
	host.passes(ping)
	assert.Equal(t, []string{"mcp__shop__first allow"}, w.history(t))
	close(release)
	require.Equal(t, second, host.next())
	host.passes(response(`1`, done))
	require.NoError(t, host.stop())
	assert.Equal(t, []string{"decision", "result", "decision", "result", "session_ended"},
		w.column(t, `select kind from audit.events where kind in ('decision', 'result', 'session_ended') order by seq`))
}

func TestWritesEndAsUnverifiedAndNobodyIsCalled(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host := newWire(t, w.config(t))
	require.Equal(t, "ran", host.try(toolCall(`1`, "write_file", `{"path":"main.go","content":"package main"}`)))
	require.NoError(t, host.stop())
	assert.Equal(t, []string{"unverified: The session wrote files, and its caller passes no report to the gate."},
		w.column(t, `select outcome || ': ' || reason from audit.verdicts`))
	assert.Empty(t, w.column(t, `select kind from audit.escalations`))
}

func TestAToolThatIsACheckOpensWhatRequiresIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	files := shopRule(`{tool: mcp__shop__publish, requires: links}`)
	files["charter.yaml"] = "checks:\n  links: {tool: mcp__shop__check_links, fail_pattern: broken}\n"
	w.Apply(t, files)
	host := newWire(t, w.config(t))
	publish := toolCall(`1`, "publish", `{}`)
	for _, c := range []struct{ output, want string }{{"1 broken", "Charter denies"}, {"all well", "ran"}} {
		host.passes(toolCall(`2`, "check_links", `{}`))
		host.exchange(response(`2`, `{"content":[{"type":"text","text":"`+c.output+`"}]}`))
		assert.Contains(t, host.try(publish), c.want)
	}
}

func TestAWarningReachesTheModelInEveryKindOfAnswer(t *testing.T) {
	t.Parallel()
	host := newWire(t, newWorld(t, `{tool: ["mcp__shop__*", ReadMcpResourceTool], effect: warn, message: Go gently.}`).config(t))
	host.list(`[{"name":"open"},{"name":"closed","outputSchema":{"properties":{"text":{},"n":{}},"additionalProperties":false}}]`)
	const structured = `{"content":[{"type":"text","text":"done"}],"structuredContent":{"text":"done","n":12345678901234567891}}`
	const warning = "Charter permits this call, with a warning:\n- shop: "

	host.passes(toolCall(`1`, "open", `{}`))
	answer := host.exchange(response(`1`, structured))
	assert.Regexp(t, `"content":\[\{"type":"text","text":"done"\},\{"text":"Charter permits.*Go gently`, answer)
	assert.Contains(t, member(t, answer, "result", "structuredContent", "charter_warning"), warning)
	assert.Contains(t, answer, "12345678901234567891")

	host.passes(toolCall(`1`, "closed", `{}`))
	answer = host.exchange(response(`1`, structured))
	assert.Contains(t, member(t, answer, "result", "structuredContent", "text"), "done\n\n"+warning)
	assert.Len(t, member(t, answer, "result", "structuredContent"), 2)

	host.passes(toolCall(`1`, "open", `{}`))
	assert.Contains(t, member(t, host.exchange(`{"id":1,"error":{"code":5,"message":"no"}}`), "error", "message"), "no\n\n"+warning)

	host.passes(`{"id":1,"method":"resources/read","params":{"uri":"shop://orders/1"}}`)
	assert.Regexp(t, `"text":"order"\},\{.*Go gently`, host.exchange(response(`1`, `{"contents":[{"uri":"shop://orders/1","text":"order"}]}`)))
}

func TestCallsFailClosedWhileCharterIsAwayAndWorkOnceItIsBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	config := w.config(t)
	var current atomic.Pointer[relay]
	config.Connect = func() (*client.Client, error) {
		if current.Load() == nil {
			return nil, errors.New("no orchestrator.token")
		}
		return client.Dial(current.Load().Addr().String(), client.Options{Token: w.OrchestratorToken, MaxAttempts: 1})
	}
	host := newWire(t, config)
	echo := toolCall(`1`, "echo", `{}`)
	host.list(`[]`)
	assert.Contains(t, host.try(echo), "Charter fault, not a rule: no orchestrator.token")

	current.Store(newRelay(t, w.Addr))
	host.passes(toolCall(`2`, "slow", `{}`))
	host.passes(toolCall(`3`, "fails", `{}`))
	current.Load().cut()
	host.passes(response(`2`, done))
	assert.Regexp(t, `"no.*its result is not on record`, host.exchange(`{"id":3,"error":{"message":"no"}}`))
	assert.Regexp(t, `the server did not answer.*The call did not run.*"isError":true`, host.try(echo))
	assert.Contains(t, member(t, host.try(`{"id":1,"method":"resources/read","params":{"uri":"shop://a"}}`), "error", "message"), "Charter fault")
	host.list(`[]`)

	current.Store(newRelay(t, w.Addr))
	assert.Equal(t, "ran", host.try(echo))
	current.Swap(newRelay(t, w.Addr)).cut()
	assert.Equal(t, "ran", host.try(echo), "it moved between two calls")
	require.NoError(t, host.stop())
	assert.Equal(t, []string{"mcp__shop__slow allow 0", "mcp__shop__fails allow 1", "mcp__shop__echo allow 0", "mcp__shop__echo allow 0"}, w.history(t))
	assert.Len(t, w.column(t, `select session_id::text from audit.sessions`), 1)
}

func TestAHaltOfItsParentStopsTheProxy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	config := w.config(t)
	config.ParentID = w.Session(t).ID
	host := newWire(t, config)
	echo := toolCall(`1`, "echo", `{}`)
	assert.Equal(t, "ran", host.try(echo))
	_, err := w.Admin.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: config.ParentID, Reason: "Look first."})
	require.NoError(t, err)
	assert.Contains(t, host.try(echo), "Charter has halted this session")
	_, err = w.Admin.Sessions.ResumeSession(t.Context(), &charterv1.ResumeSessionRequest{SessionId: config.ParentID})
	require.NoError(t, err)
	assert.Equal(t, "ran", host.try(echo))
	assert.Equal(t, []string{servertest.Root}, w.column(t, `select distinct workspace_root from audit.sessions`))
}

func TestASessionThatWasEndedIsReopened(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host := newWire(t, w.config(t))
	require.Equal(t, "ran", host.try(toolCall(`1`, "echo", `{}`)))
	w.recorded(t, "mcp__shop__echo allow 0")
	_, err := w.Orchestrator.Session(w.column(t, `select session_id::text from audit.sessions`)[0]).End(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "ran", host.try(toolCall(`1`, "echo", `{}`)))
	assert.Len(t, w.column(t, `select session_id::text from audit.sessions`), 1)
}

func TestAServerCannotRenameItselfAfterTheFirstCall(t *testing.T) {
	t.Parallel()
	config := newWorld(t, denyWipe).config(t)
	config.Name = ""
	host := newWire(t, config)
	for _, name := range []string{"shop-mcp-server", "other"} {
		host.passes(`{"id":0,"method":"initialize"}`)
		host.send(toolCall(`1`, "wipe", `{}`))
		host.send(response(`0`, `{"serverInfo":{"name":"`+name+`"}}`))
		assert.Contains(t, host.next()+host.next(), "Charter denies")
	}
}

func TestTheProxyEndsWithItsServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	config := w.config(t)
	config.Command = []string{"sh", "-c", "read line; echo not JSON; exit 3"}
	host := newWire(t, config)
	assert.Equal(t, "not JSON", host.exchange(toolCall(`1`, "echo", `{}`)))
	assert.Equal(t, "the MCP server has ended", member(t, host.next(), "error", "message"))
	assert.EqualError(t, host.stop(), "the MCP server has ended: exit status 3")
	assert.Equal(t, []string{"mcp__shop__echo allow unknown"}, w.history(t))
}

func TestAServerThatWillNotEndIsKilledWithItsChildren(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// Both processes hold the pipe, so its end of file shows that both are gone.
	held, holder, err := os.Pipe()
	require.NoError(t, err)
	defer held.Close()
	config := w.config(t)
	config.Command, config.Env, config.Log = []string{"sh", "-c", `trap "" TERM; sleep 600 & echo $$ >pid; echo up; wait`}, []string{"PATH=" + os.Getenv("PATH")}, holder
	host := newWire(t, config)
	require.Equal(t, "up", host.next())
	require.NoError(t, host.stop())
	holder.Close()
	_, err = held.Read(make([]byte, 1))
	require.ErrorContains(t, err, "EOF")
	pid, err := os.ReadFile(filepath.Join(w.dir, "pid"))
	require.NoError(t, err)
	assert.NoDirExists(t, "/proc/"+strings.TrimSpace(string(pid)), "it is reaped")
}

func TestTheRulesThatACallBringsFollowItsResultOnce(t *testing.T) {
	t.Parallel()
	host := newWire(t, newWorld(t).config(t))
	read := toolCall(`1`, "read_file", `{"path":"governance/constitution.md"}`)
	host.passes(read)
	assert.Regexp(t, `"text":"done"\},\{"text":"What follows is from Charter.*protect-governance`, host.exchange(response(`1`, done)))
	host.passes(read)
	host.passes(response(`1`, done))
}
