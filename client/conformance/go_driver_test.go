package conformance_test

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

var errTool = errors.New("the tool failed")

type request struct {
	Do, Addr, Token, Session, Parent, Agent, Task, Name, Markdown string

	TimeoutMS     int    `json:"timeout_ms"`
	WorkspaceRoot string `json:"workspace_root"`
	ExternalID    string `json:"external_id"`
	EscalationID  string `json:"escalation_id"`
	Throws        bool
	Action        struct {
		Tool, Command, Path string
		Content, Arguments  any
	}
	Result struct {
		ExitCode *int `json:"exit_code"`
		Output   any
	}
}

type goDriver struct {
	t        *testing.T
	client   *client.Client
	sessions map[string]*client.Session
}

func newGoDriver(t *testing.T) driver {
	d := &goDriver{t: t, sessions: map[string]*client.Session{}}
	return func(line []byte) []byte {
		var r request
		require.NoError(t, json.Unmarshal(line, &r))
		reply, err := d.do(t.Context(), r)
		if denied, ok := errors.AsType[*client.DeniedError](err); ok {
			reply["denied"] = object{"text": denied.Error(), "escalation_id": denied.Decision.GetEscalationId(), "halted": denied.Decision.GetHalted()}
		} else if errors.Is(err, errTool) {
			reply["error"] = object{"code": "TOOL"}
		} else if err != nil {
			reply["error"] = object{"code": code.Code(status.Code(err)).String(), "reason": client.Reason(err), "message": err.Error()}
		}
		line, err = json.Marshal(reply)
		require.NoError(t, err)
		return line
	}
}

func (d *goDriver) do(ctx context.Context, r request) (_ object, err error) {
	session := d.sessions[r.Session]
	switch r.Do {
	case "connect":
		d.client, err = client.Dial(r.Addr, client.Options{Token: r.Token, Timeout: time.Duration(r.TimeoutMS) * time.Millisecond})
		require.NoError(d.t, err)
		d.t.Cleanup(func() { _ = d.client.Close() })
		return object{}, nil
	case "start":
		return d.start(ctx, r)
	case "end":
		_, err := session.End(ctx)
		return object{}, err
	case "rules":
		routed, err := d.client.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: r.Task})
		return object{"context": routed.GetContext()}, err
	case "check", "guard":
		return act(ctx, session, r)
	case "wait":
		if r.TimeoutMS != 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(r.TimeoutMS)*time.Millisecond)
			defer cancel()
		}
		escalation, err := d.client.Await(ctx, r.EscalationID)
		return object{"state": escalation.GetState().String()}, err
	case "skill":
		activated, err := d.client.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: r.Name})
		files := object{}
		for _, file := range activated.GetSkill().GetFiles() {
			files[file.GetPath()] = file.GetText() + string(file.GetData())
		}
		return object{"files": files}, err
	case "verify":
		verdict, err := session.Verify(ctx, &charterv1.Report{Markdown: r.Markdown})
		return object{"outcome": verdict.GetOutcome().String(), "feedback": verdict.GetFeedback()}, err
	}
	return object{}, errors.New("no step is named " + r.Do)
}

func (d *goDriver) start(ctx context.Context, r request) (object, error) {
	req := &charterv1.StartSessionRequest{Agent: r.Agent, Task: r.Task, WorkspaceRoot: r.WorkspaceRoot, ExternalId: r.ExternalID}
	if r.Parent != "" {
		req.ParentId = d.sessions[r.Parent].ID
	}
	session, err := d.client.StartSession(ctx, req)
	if err != nil {
		return object{}, err
	}
	d.sessions[r.Session] = session
	return object{"id": session.ID}, nil
}

func act(ctx context.Context, session *client.Session, r request) (object, error) {
	arguments, err := client.Arguments(native(r.Action.Arguments))
	if err != nil {
		return object{"ran": 0}, err
	}
	action := &charterv1.Action{Tool: r.Action.Tool, Command: r.Action.Command, Path: r.Action.Path, Arguments: arguments}
	action.Content, _ = native(r.Action.Content).(string)
	if r.Do == "check" {
		decision, err := session.Check(ctx, action)
		return object{"effect": charterv1.Effect_name[int32(decision.GetEffect())], "permitted": client.Permitted(decision.GetEffect())}, err
	}
	ran := 0
	_, err = session.Guard(ctx, action, func(context.Context) (client.Result, error) {
		if ran++; r.Throws {
			return client.Result{}, errTool
		}
		return client.Result{ExitCode: r.Result.ExitCode, Output: native(r.Result.Output).(string)}, nil
	})
	return object{"ran": ran}, err
}

// native replaces the objects that stand for what JSON cannot hold.
func native(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = native(item)
		}
	case object:
		for key, member := range value {
			switch key {
			case "$integer":
				integer, _ := strconv.ParseInt(member.(string), 10, 64)
				return integer
			case "$float":
				float, _ := strconv.ParseFloat(member.(string), 64)
				return float
			case "$broken":
				return member.(string) + "\xe9"
			case "$repeat":
				return strings.Repeat(member.([]any)[0].(string), int(member.([]any)[1].(float64)))
			}
			value[key] = native(member)
		}
	}
	return value
}
