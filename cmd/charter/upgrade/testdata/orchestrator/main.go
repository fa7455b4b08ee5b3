// Command orchestrator is compiled against the released Go client. It uses what the incident
// example leaves out: streamed checks, a watch, an ask, an agent's token and an accepted report.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func main() {
	log.SetFlags(log.Lshortfile)
	ctx := context.Background()
	orchestrator, admin := dial(saved("orchestrator.token")), dial(saved("admin.token"))
	session := must(orchestrator.StartSession(ctx, &charterv1.StartSessionRequest{Agent: "coder", Task: "Deploy a fix", WorkspaceRoot: "/repo"}))
	routed := must(orchestrator.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "Deploy a fix"}))
	expect(strings.Contains(routed.GetContext(), "Ask before you deploy"), routed)

	const output = "ok  \texample.com/calc\t0.012s\n"
	guard := func(action *charterv1.Action) (*charterv1.CheckActionResponse, error) {
		return session.Guard(ctx, action, func(context.Context) (client.Result, error) {
			return client.Result{ExitCode: new(0), Output: output}, nil
		})
	}
	denial, err := guard(bash("git push --force"))
	_, denied := errors.AsType[*client.DeniedError](err)
	expect(denied && denial.GetViolations()[0].GetRuleId() == "no-force-push", err)
	_, err = orchestrator.Session("00000000-0000-4000-8000-000000000000").Check(ctx, bash("ls"))
	expect(client.Reason(err) == "SESSION_NOT_FOUND", client.Reason(err))

	asked := must(session.Check(ctx, bash("deploy")))
	expect(asked.GetEffect() == charterv1.Effect_EFFECT_ASK, asked)
	must(admin.Escalations.ResolveEscalation(ctx, &charterv1.ResolveEscalationRequest{Id: asked.GetEscalationId(), Resolution: charterv1.Resolution_RESOLUTION_APPROVE}))
	for batch, err := range orchestrator.Watch(ctx, &charterv1.WatchEventsRequest{SessionId: session.ID, FromStart: true, Kinds: []string{"escalation_resolved"}}) {
		if len(must(batch, err).GetEvents()) > 0 {
			break
		}
	}
	must(guard(bash("deploy")))

	must(guard(&charterv1.Action{Tool: "Write", Path: "calc.go", Content: "package calc\n"}))
	must(guard(bash("go test ./...")))
	verdict := must(dial(session.AgentToken).Session(session.ID).Verify(ctx, &charterv1.Report{
		CodebasePatterns: "Validates input first and reports the cause, as parse in calc.go already does.",
		SimplestSolution: "One guard clause. A dedicated error type was rejected because there is a single caller.",
		EdgeCases:        []string{"the divisor is zero", "both operands are negative"},
		Tests:            "go test ./...\n" + output,
		Regressions:      []string{"calc.go"},
		UserNeed:         "Dividing by zero returns an error instead of crashing the service.",
	}))
	expect(verdict.GetOutcome() == charterv1.Outcome_OUTCOME_ACCEPTED, verdict)
	ended := must(session.End(ctx))
	expect(!ended.GetUnverified(), ended)
}

func bash(command string) *charterv1.Action { return &charterv1.Action{Tool: "Bash", Command: command} }

func dial(token string) *client.Client {
	return must(client.Dial(saved("addr"), client.Options{Token: token, Multiplex: true}))
}

func saved(name string) string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(os.Getenv("CHARTER_DATA_DIR"), name)))))
}

func must[T any](value T, err error) T {
	if err != nil {
		_ = log.Output(2, err.Error())
		os.Exit(1)
	}
	return value
}

func expect(holds bool, got any) {
	if !holds {
		log.Panicf("unexpected: %v", got)
	}
}
