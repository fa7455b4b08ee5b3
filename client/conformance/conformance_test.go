package conformance_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

type object = map[string]any

type scenario struct {
	Name      string
	Bare      bool
	Token     string
	TimeoutMS int `yaml:"timeout_ms"`
	Steps     []step
}

type step struct {
	Want    object
	Faults  map[string][]string
	Calls   map[string]int
	Request object `yaml:",inline"`
}

// A driver answers one line of JSON with another.
type driver func(request []byte) (reply []byte)

func TestGoClient(t *testing.T) {
	t.Parallel()
	playAll(t, newGoDriver)
}

func TestDriver(t *testing.T) {
	t.Parallel()
	command := os.Getenv("CHARTER_TEST_DRIVER")
	if command == "" {
		t.Skip("CHARTER_TEST_DRIVER names no other client's driver")
	}
	playAll(t, func(t *testing.T) driver { return startDriver(t, command) })
}

func startDriver(t *testing.T, command string) driver {
	// Not the test's context, which ends before the driver has had its chance to exit.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec env "+command)
	cmd.Dir, cmd.Stderr = "../..", t.Output()
	requests, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		defer cancel()
		_ = requests.Close()
		require.NoError(t, cmd.Wait(), "the driver must exit by itself")
	})
	replies := bufio.NewReader(stdout)
	return func(request []byte) []byte {
		_, err := io.WriteString(requests, string(request)+"\n")
		require.NoError(t, err)
		reply, err := replies.ReadBytes('\n')
		require.NoError(t, err, "no reply to %s", request)
		return reply
	}
}

func playAll(t *testing.T, newDriver func(*testing.T) driver) {
	text, err := os.Open("scenarios.yaml")
	require.NoError(t, err)
	defer text.Close()
	var file struct {
		Governance map[string]string
		Scenarios  []scenario
	}
	decoder := yaml.NewDecoder(text)
	decoder.KnownFields(true)
	require.NoError(t, decoder.Decode(&file))

	server := servertest.Start(t)
	server.Apply(t, file.Governance)
	approveSkills(t, server)
	for _, s := range file.Scenarios {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			p := &play{t: t, server: server, driver: newDriver(t), sessions: map[string]string{}}
			p.front = startFront(t, server)
			p.run(s)
		})
	}
}

func approveSkills(t *testing.T, server *servertest.Server) {
	approver := server.Principal(t, "approver-1", charterv1.Role_ROLE_APPROVER)
	pending, err := approver.Skills.ListPendingSkills(t.Context(), &charterv1.ListPendingSkillsRequest{})
	require.NoError(t, err)
	for _, skill := range pending.GetSkills() {
		_, err := approver.Skills.ApproveSkill(t.Context(), &charterv1.ApproveSkillRequest{Name: skill.GetName(), Version: skill.GetVersion(), Digest: skill.GetDigest()})
		require.NoError(t, err)
	}
}

// play is one scenario under way.
type play struct {
	t      *testing.T
	server *servertest.Server
	front  *front
	driver driver
	// sessions has the id of each named session, and escalation that of the latest ask.
	sessions   map[string]string
	escalation string
}

func (p *play) run(s scenario) {
	connect := object{"do": "connect", "addr": p.front.addr, "token": p.server.OrchestratorToken}
	if s.Token != "" {
		connect["token"] = s.Token
	}
	if s.TimeoutMS != 0 {
		connect["timeout_ms"] = s.TimeoutMS
	}
	steps := []step{{Request: connect}}
	if !s.Bare {
		steps = append(steps, step{Request: object{"do": "start"}})
	}
	for _, step := range append(steps, s.Steps...) {
		p.front.expect(step.Faults, p.escalation)
		reply := p.answer(step.Request)
		for _, key := range []string{"error", "denied"} {
			if _, wanted := step.Want[key]; !wanted {
				require.Nil(p.t, reply[key], "%s: %v", step.Request["do"], step.Request["action"])
			}
		}
		requireHolds(p.t, step.Want, reply, reply)
		calls := p.front.calls()
		for method, faults := range step.Faults {
			require.GreaterOrEqual(p.t, calls[method], len(faults), "not every fault of %s was met", method)
		}
		for method, want := range step.Calls {
			require.Equal(p.t, want, calls[method], "calls to %s", method)
		}
	}
}

// answer does a step of the test's own, or completes the request and has the driver do it.
func (p *play) answer(written object) (reply object) {
	request := object{"session": "main"}
	switch written["do"] {
	case "start":
		request["agent"], request["task"], request["workspace_root"] = "coder", "Fix the login form", "/"+p.front.addr
	case "guard":
		request["result"] = object{"output": ""}
	case "wait":
		request["escalation_id"] = p.escalation
	}
	maps.Copy(request, written)
	name, _ := request["session"].(string)
	reason, _ := request["reason"].(string)

	var err error
	switch request["do"] {
	case "approve":
		err = resolve(p.t.Context(), p.server, p.escalation, charterv1.Resolution_RESOLUTION_APPROVE, reason)
	case "reject":
		err = resolve(p.t.Context(), p.server, p.escalation, charterv1.Resolution_RESOLUTION_REJECT, reason)
	case "halt":
		_, err = p.server.Admin.Sessions.HaltSession(p.t.Context(), &charterv1.HaltSessionRequest{SessionId: p.sessions[name], Reason: "A drill"})
	case "sql":
		reply = object{"rows": servertest.Column[any](p.t, p.server, request["query"].(string), p.sessions[name])}
	default:
		line, err := json.Marshal(request)
		require.NoError(p.t, err)
		answer := p.driver(line)
		require.NoError(p.t, json.Unmarshal(answer, &reply), "%s", answer)
	}
	require.NoError(p.t, err)

	if id, ok := reply["id"].(string); ok {
		p.sessions[name] = id
	}
	if denied, ok := reply["denied"].(object); ok {
		p.escalation, _ = denied["escalation_id"].(string)
	}
	return reply
}

func resolve(ctx context.Context, server *servertest.Server, id string, resolution charterv1.Resolution, reason string) error {
	_, err := server.Admin.Escalations.ResolveEscalation(ctx, &charterv1.ResolveEscalationRequest{Id: id, Resolution: resolution, Reason: reason})
	return err
}

// requireHolds fails unless got has all that want names.
func requireHolds(t *testing.T, want, got any, reply object) {
	t.Helper()
	switch want := want.(type) {
	case object:
		members, isObject := got.(object)
		require.True(t, isObject, "want %v in %v", want, reply)
		for key, value := range want {
			requireHolds(t, value, members[key], reply)
		}
	case int:
		require.Equal(t, float64(want), got, "in %v", reply)
	case string:
		if part, partial := strings.CutPrefix(want, "~"); partial {
			require.Contains(t, got, part, "in %v", reply)
			return
		}
		require.Equal(t, want, got, "in %v", reply)
	default:
		require.Equal(t, want, got, "in %v", reply)
	}
}
