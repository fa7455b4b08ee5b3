package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const (
	checkAction  = "ActionService/CheckAction"
	checkActions = "ActionService/CheckActions"
	whoAmI       = "AccessService/WhoAmI"
)

// api is a real server behind the handler.
type api struct {
	*servertest.Server
	t       *testing.T
	handler *handler
	url     string
	// read counts the bytes that the handler has taken from bodies.
	read atomic.Int64
}

type countedBody struct {
	io.ReadCloser
	read *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read.Add(int64(n))
	return n, err
}

func start(t *testing.T, configure ...func(*api, *http.Server)) *api {
	t.Helper()
	a := &api{Server: servertest.Start(t), t: t}
	conn, err := grpc.NewClient(a.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	a.handler = New(conn).(*handler)
	listener := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		counted := *r
		counted.Body = countedBody{r.Body, &a.read}
		a.handler.ServeHTTP(w, &counted)
	}))
	for _, change := range configure {
		change(a, listener.Config)
	}
	listener.Start()
	t.Cleanup(listener.Close)
	a.url = listener.URL
	return a
}

// answer is a response whose body is still to be read.
type answer struct {
	t      *testing.T
	status int
	header http.Header
	lines  *bufio.Reader
}

// send posts as curl -d does. The headers are pairs of a name and a value.
func (a *api) send(token, method string, body io.Reader, headers ...string) answer {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.t.Context(), http.MethodPost, a.url+Prefix+method, body)
	require.NoError(a.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(a.t, err)
	a.t.Cleanup(func() { _ = response.Body.Close() })
	return answer{t: a.t, status: response.StatusCode, header: response.Header, lines: bufio.NewReader(response.Body)}
}

func (a *api) post(method, body string, headers ...string) answer {
	a.t.Helper()
	return a.send(a.OrchestratorToken, method, strings.NewReader(body), headers...)
}

// record calls the handler with no connection, which a client could lose while it still writes a refused body.
func (a *api) record(request *http.Request, token string) answer {
	request.Header.Set("Authorization", "Bearer "+token)
	request.Body = countedBody{request.Body, &a.read}
	recorder := httptest.NewRecorder()
	a.handler.ServeHTTP(recorder, request)
	return answer{t: a.t, status: recorder.Code, header: recorder.Header(), lines: bufio.NewReader(recorder.Body)}
}

func (a answer) line() []byte {
	a.t.Helper()
	line, err := a.lines.ReadBytes('\n')
	require.NoError(a.t, err)
	return line
}

func (a answer) into(message proto.Message) {
	a.t.Helper()
	line := a.line()
	require.Equal(a.t, http.StatusOK, a.status, "%s", line)
	if a.header.Get("Content-Type") == "application/x-ndjson" {
		var wrapped struct{ Result json.RawMessage }
		require.NoError(a.t, json.Unmarshal(line, &wrapped))
		require.NotEmpty(a.t, wrapped.Result, "%s", line)
		line = wrapped.Result
	}
	require.NoError(a.t, protojson.Unmarshal(line, message))
}

func (a answer) fails(status int, reason string) failure {
	a.t.Helper()
	line := a.line()
	var wrapped struct{ Error failure }
	require.NoError(a.t, json.Unmarshal(line, &wrapped))
	assert.Equal(a.t, status, a.status, "%s", line)
	assert.Equal(a.t, reason, wrapped.Error.Reason, "%s", line)
	return wrapped.Error
}

func check(session, action string) string {
	return fmt.Sprintf(`{"session_id": %q, "action": %s}`, session, action)
}

func TestEveryRPCReachesTheServer(t *testing.T) {
	t.Parallel()
	a := start(t)
	services := a.GRPC()
	defer services.Stop()
	reached := 0
	for service, info := range services.GetServiceInfo() {
		for _, method := range info.Methods {
			if name, ok := strings.CutPrefix("/"+service+"/"+method.Name, Prefix); ok && !strings.HasPrefix(name, "SignOnService/") {
				got := a.send("", name, strings.NewReader("{}"))
				got.fails(http.StatusUnauthorized, "TOKEN_MISSING")
				assert.Equal(t, "Bearer", got.header.Get("WWW-Authenticate"))
				reached++
			}
		}
	}
	require.Greater(t, reached, 60)
	a.send("", "SignOnService/GetSignOn", nil).into(&charterv1.GetSignOnResponse{})
}

func TestErrorsAreThoseOfGRPC(t *testing.T) {
	t.Parallel()
	a := start(t)
	same := func(got failure, code string, want error) {
		t.Helper()
		assert.Equal(t, code, got.Code)
		assert.Equal(t, status.Convert(want).Message(), got.Message)
		assert.Len(t, got.Details, len(status.Convert(want).Details()))
	}
	_, err := a.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{})
	same(a.post(checkAction, "").fails(400, client.Reason(err)), "INVALID_ARGUMENT", err)
	_, err = a.Orchestrator.Fleets.CreateFleet(t.Context(), &charterv1.CreateFleetRequest{Name: "default"})
	same(a.post("FleetService/CreateFleet", `{"name": "default"}`).fails(403, client.Reason(err)), "PERMISSION_DENIED", err)
	_, err = a.Admin.Fleets.CreateFleet(t.Context(), &charterv1.CreateFleetRequest{Name: "default"})
	same(a.send(a.AdminToken, "FleetService/CreateFleet", strings.NewReader(`{"name": "default"}`)).fails(409, client.Reason(err)), "ALREADY_EXISTS", err)
	_, err = a.Orchestrator.Session("none").Check(t.Context(), servertest.Bash("ls"))
	same(a.post(checkAction, check("none", `{"tool": "Bash", "command": "ls"}`)).fails(404, client.Reason(err)), "NOT_FOUND", err)
}

func TestWhatIsNoCallIsRefused(t *testing.T) {
	t.Parallel()
	a := start(t)
	for _, method := range []string{"AccessService/Nothing", "AccessService", "Action/tool", whoAmI + "/"} {
		a.post(method, "{}").fails(404, reasonNoMethod)
	}
	a.post(whoAmI+"?fleet=default", "{}").fails(400, "REQUEST_MALFORMED")
	a.post(whoAmI, "{}", "Content-Encoding", "gzip").fails(415, reasonCompressed)
	for _, verb := range []string{http.MethodGet, http.MethodOptions} {
		got := a.record(httptest.NewRequest(verb, Prefix+whoAmI, nil), a.AdminToken)
		got.fails(405, reasonNotPost)
		assert.Empty(t, got.header.Get("Access-Control-Allow-Origin"))
	}
	a.post(whoAmI, "{}", "Sec-Fetch-Site", "cross-site").fails(403, "CROSS_ORIGIN")
	a.send("", "SignOnService/GetSignOn", nil, "Origin", "https://other.example").fails(403, "CROSS_ORIGIN")
	a.send("", whoAmI, nil, "Cookie", "charter_session="+a.AdminToken).fails(401, "TOKEN_MISSING")
	a.post(whoAmI, "{}", "Authorization", "Bearer "+a.AdminToken).fails(401, "TOKEN_MISSING")
	for _, token := range []string{"é", strings.Repeat("x", 40<<10)} {
		a.send(token, whoAmI, nil).fails(401, "TOKEN_MISSING")
	}
}

func TestBadJSONIsPlaced(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{\r\n \"action\": {\"comand\": 1}}":          `line 2, column 13: unknown field "comand"`,
		`{"action": {"tool": 7}}`:                     "line 1, column 21: invalid value for string field tool",
		`{"call_id": "a", "callId": "b"}`:             "line 1, column 18: duplicate field",
		"{\"call_id\": \"caf\xe9\"}":                  "line 1, column 13: invalid UTF-8",
		`{"call_id": "a`:                              "line 1, column 15: unexpected EOF",
		`{"call_id": "a"`:                             "line 1, column 16: unexpected EOF",
		`{} {}`:                                       "line 1, column 4: ",
		`call_id=a`:                                   "line 1, column 1: ",
		`{"action": {"arguments": "a"}}`:              "line 1, column 26: ",
		`{"action": {"arguments": {"a": 1, "a": 2}}}`: "line 1, column 35: duplicate map key",
	} {
		err := decode([]byte(text), 1, &charterv1.CheckActionRequest{})
		assert.Equal(t, "REQUEST_MALFORMED", client.Reason(err), text)
		assert.Contains(t, status.Convert(err).Message(), want, text)
	}
	saved := &charterv1.CheckActionRequest{}
	require.NoError(t, decode([]byte("\ufeff{\r\n\"callId\": \"a\"\r\n}\r\n"), 1, saved))
	require.Equal(t, "a", saved.GetCallId())
	many := `{"action": {"arguments": {"a": [` + strings.Repeat("0,", maxValues) + `0]}}}`
	require.Equal(t, reasonTooLarge, client.Reason(decode([]byte(many), 1, saved)))
}

func TestIntegersAreKeptOrRefused(t *testing.T) {
	t.Parallel()
	a := start(t)
	session := a.Session(t).ID
	pay := func(number string) answer {
		return a.post(checkAction, check(session, `{"tool": "pay", "arguments": {"to": [`+number+`]}}`))
	}
	for _, number := range []string{"9007199254740993", "-9007199254740993", "1152921504606846976", "9007199254740993.0", "9.007199254740993E+15", "1e400"} {
		assert.Contains(t, pay(number).fails(400, "REQUEST_MALFORMED").Message, "send it as a string", number)
	}
	kept := []string{"9007199254740992", "-9007199254740991", "0.1", "6.02e23", `"\"9007199254740993"`}
	for _, number := range kept {
		pay(number).into(&charterv1.CheckActionResponse{})
	}
	var events charterv1.ListEventsResponse
	a.post("AuditService/ListEvents", `{"kinds": ["decision"]}`).into(&events)
	require.Len(t, events.GetEvents(), len(kept))
	for i, event := range events.GetEvents() {
		stored, err := json.Marshal(event.GetDecision().GetAction().GetArguments().AsMap()["to"])
		require.NoError(t, err)
		assert.Equal(t, "["+kept[i]+"]", strings.Replace(string(stored), "e+", "e", 1))
	}
}

func TestOnlyAKnownCallerMaySendALargeBody(t *testing.T) {
	t.Parallel()
	const share = 1 << 20
	a := start(t, func(a *api, _ *http.Server) { a.handler.budget = newBudget(share) })
	session := a.Session(t).ID
	write := func(size int, length int64) *http.Request {
		body := check(session, `{"tool": "Write", "path": "a.txt", "content": "`+strings.Repeat("a ", size/2)+`"}`)
		request := httptest.NewRequest(http.MethodPost, Prefix+checkAction, strings.NewReader(body))
		if length != 0 {
			request.ContentLength = length
		}
		return request
	}
	const unstated = -1
	require.Equal(t, 401, a.record(write(share/2, 0), "unknown").status)
	a.record(write(2, maxRequestBytes+1), a.OrchestratorToken).fails(413, reasonTooLarge)
	require.Zero(t, a.read.Load())
	require.Equal(t, 401, a.record(write(share/2, unstated), "unknown").status)
	require.Less(t, a.read.Load(), int64(2*smallRequestBytes))

	a.record(write(share, 0), a.OrchestratorToken).fails(429, "TOO_MANY_BYTES")
	for _, length := range []int64{0, unstated, 0} {
		a.record(write(share/2, length), a.OrchestratorToken).into(&charterv1.CheckActionResponse{})
	}
	require.Empty(t, a.handler.budget.byToken)
}

func TestAgentsCannotSpendTheBudgetOfPeople(t *testing.T) {
	t.Parallel()
	b := newBudget(10)
	require.True(t, b.take(newPayer("Bearer a", charterv1.Role_ROLE_AGENT), 10))
	require.False(t, b.take(newPayer("bearer  a", charterv1.Role_ROLE_AGENT), 1))
	require.True(t, b.take(newPayer("Bearer b", charterv1.Role_ROLE_ORCHESTRATOR), 10))
	require.False(t, b.take(newPayer("Bearer c", charterv1.Role_ROLE_MEMBER), 1))
	require.True(t, b.take(newPayer("Bearer d", charterv1.Role_ROLE_ADMIN), 10))
}

func streamedCheck(session string, id int) string {
	return fmt.Sprintf(`{"checks": [{"id": %d, "request": %s}]}`+"\r\n", id, check(session, `{"tool": "Bash", "command": "ls"}`))
}

// openChecks starts a stream of checks, and returns it after the answer to the first, with the body still open.
func (a *api) openChecks(session string) (answer, io.Writer) {
	a.t.Helper()
	body, more := io.Pipe()
	context.AfterFunc(a.t.Context(), func() { _ = more.Close() })
	stream := a.send(a.OrchestratorToken, checkActions, io.MultiReader(strings.NewReader(streamedCheck(session, 1)), body))
	var first charterv1.CheckActionsResponse
	stream.into(&first)
	require.Equal(a.t, charterv1.Effect_EFFECT_ALLOW, first.GetAnswers()[0].GetResponse().GetEffect())
	return stream, more
}

func TestAStreamOfChecks(t *testing.T) {
	t.Parallel()
	a := start(t)
	session := a.Session(t).ID
	stream, more := a.openChecks(session)
	_, err := io.WriteString(more, "\n"+streamedCheck(session, 2)+`{"cheks": []}`+"\n")
	require.NoError(t, err)
	var second charterv1.CheckActionsResponse
	stream.into(&second)
	require.EqualValues(t, 2, second.GetAnswers()[0].GetId())
	require.Equal(t, `line 4, column 2: unknown field "cheks"`, stream.fails(200, "REQUEST_MALFORMED").Message)

	whole := a.post(checkActions, strings.TrimSpace(streamedCheck(session, 3)))
	whole.into(&second)
	rest, err := io.ReadAll(whole.lines)
	require.NoError(t, err)
	require.Empty(t, rest)
	a.send(a.AdminToken, checkActions, nil).fails(403, "ROLE_FORBIDDEN")
}

func TestStreamsAndWaitsOutlastTheListenersTimeoutsAndEndWithTheServer(t *testing.T) {
	t.Parallel()
	a := start(t, func(_ *api, listener *http.Server) {
		listener.ReadTimeout, listener.WriteTimeout = time.Second, time.Second
		listener.ReadHeaderTimeout, listener.IdleTimeout = time.Minute, time.Minute
	})
	a.Apply(t, map[string]string{"rules/deploy.md": "---\ndescription: Ask first\nenforce:\n  - {command: {program: deploy}, effect: ask}\n---\nAsk first.\n"})
	session := a.Session(t)
	asked, err := session.Check(t.Context(), servertest.Bash("deploy"))
	require.NoError(t, err)
	checks, more := a.openChecks(session.ID)
	watch := a.post("AuditService/WatchEvents", `{"kinds": ["decision"]}`)
	var batch charterv1.WatchEventsResponse
	watch.into(&batch)

	wait := func(timeout string) answer {
		return a.post("EscalationService/WaitForEscalation", fmt.Sprintf(`{"id": %q, "timeout": %q}`, asked.GetEscalationId(), timeout))
	}
	var waited charterv1.WaitForEscalationResponse
	wait("1.5s").into(&waited)
	require.Equal(t, asked.GetEscalationId(), waited.GetEscalation().GetId())

	_, err = io.WriteString(more, streamedCheck(session.ID, 2))
	require.NoError(t, err)
	checks.into(&charterv1.CheckActionsResponse{})
	for len(batch.GetEvents()) == 0 {
		watch.into(&batch)
	}
	require.Equal(t, "ls", batch.GetEvents()[0].GetDecision().GetAction().GetCommand())

	stopped, stop := context.WithCancel(t.Context())
	stop()
	a.Run(stopped)
	watch.fails(200, "SERVER_STOPPING")
	checks.fails(200, "SERVER_STOPPING")
	wait("600s").fails(503, "SERVER_STOPPING")
}
