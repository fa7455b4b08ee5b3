package mcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

type tools struct {
	client *client.Client
	config Config
}

type inSession struct {
	SessionID string `json:"session_id,omitempty" jsonschema:"your Charter session, if you were told one"`
}

func (t tools) session(in inSession) string { return cmp.Or(t.config.SessionID, in.SessionID) }

type routeInput struct {
	inSession
	Task  string   `json:"task" jsonschema:"the task, in the user's words"`
	Paths []string `json:"paths,omitempty" jsonschema:"files that the task touches, new ones included"`
}

func (t tools) routeRules(ctx context.Context, in routeInput) (string, error) {
	routed, err := t.client.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{
		Fleet: t.config.Fleet, SessionId: t.session(in.inSession), Task: in.Task, Paths: in.Paths,
	})
	return routed.GetContext(), err
}

type idInput struct {
	ID string `json:"id" jsonschema:"its id"`
}

type ruleInput struct {
	idInput
	inSession
}

func (t tools) getRule(ctx context.Context, in ruleInput) (string, error) {
	got, err := t.client.Constitution.GetRule(ctx, &charterv1.GetRuleRequest{Fleet: t.config.Fleet, Id: in.ID, SessionId: t.session(in.inSession)})
	rule := got.GetRule()
	return fmt.Sprintf("# %s\n\n%s\n\n%s", rule.GetId(), rule.GetDescription(), rule.GetText()), err
}

func (t tools) getConstraint(ctx context.Context, in idInput) (string, error) {
	got, err := t.client.Constitution.GetConstraint(ctx, &charterv1.GetConstraintRequest{Fleet: t.config.Fleet, Id: in.ID})
	constraint := got.GetConstraint()
	return fmt.Sprintf("Constraint %s is defined in %s. Refer to it; never copy it.\n\n%s",
		constraint.GetId(), constraint.GetCanonicalSource(), constraint.GetText()), err
}

type actionInput struct {
	inSession
	Tool      string         `json:"tool,omitempty" jsonschema:"Bash (the default), Write, Edit, Read, or the name of any other tool"`
	Command   string         `json:"command,omitempty" jsonschema:"the command line, for Bash"`
	Path      string         `json:"path,omitempty" jsonschema:"the file, for Write, Edit and Read"`
	Cwd       string         `json:"cwd,omitempty" jsonschema:"the working directory; the workspace root by default"`
	Arguments map[string]any `json:"arguments,omitempty" jsonschema:"the arguments of any other tool"`
}

func (t tools) explainAction(ctx context.Context, in actionInput) (string, error) {
	arguments, err := structpb.NewStruct(in.Arguments)
	if err != nil {
		return "", err
	}
	action := &charterv1.Action{Tool: cmp.Or(in.Tool, "Bash"), Command: in.Command, Path: in.Path, Cwd: in.Cwd, Arguments: arguments}
	explained, err := t.explain(ctx, t.session(in.inSession), action)
	lines := []string{"It would be denied."}
	if effect := explained.GetEffect(); client.Permitted(effect) {
		lines[0] = "It would be permitted."
	} else if effect == charterv1.Effect_EFFECT_ASK {
		lines[0] = "It would need a person's approval."
	}
	for _, violation := range explained.GetViolations() {
		lines = append(lines, fmt.Sprintf("- %s: %s", violation.GetRuleId(), violation.GetMessage()))
	}
	return strings.Join(lines, "\n"), err
}

// explain answers as the action's own check would: with this machine's scripts and git state, if a hook sends those.
func (t tools) explain(ctx context.Context, session string, action *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
	root := t.config.WorkspaceRoot
	ask := func(ctx context.Context, action *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
		return t.client.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{Fleet: t.config.Fleet, SessionId: session, WorkspaceRoot: root, Action: action})
	}
	if t.isHookedHere(ctx, session) {
		return hook.GatherFacts(ctx, action, root, ask)
	}
	return ask(ctx, action)
}

// isHookedHere reports whether a session is a hook's, in this workspace. ExplainAction reports one that cannot be read.
func (t tools) isHookedHere(ctx context.Context, session string) bool {
	if session == "" || t.config.WorkspaceRoot == "" {
		return false
	}
	got, _ := t.client.Sessions.GetSession(ctx, &charterv1.GetSessionRequest{SessionId: session})
	host, _, _ := strings.Cut(got.GetSession().GetExternalId(), ":")
	return slices.Contains(hook.Hosts(), hook.Host(host)) && got.GetSession().GetWorkspaceRoot() == t.config.WorkspaceRoot
}

type workflowInput struct {
	Workflow string `json:"workflow" jsonschema:"what the skill will do, in words and commands"`
}

func (t tools) getGenerationContext(ctx context.Context, in workflowInput) (string, error) {
	got, err := t.client.Skills.GetGenerationContext(ctx, &charterv1.GetGenerationContextRequest{Fleet: t.config.Fleet, Workflow: in.Workflow})
	return got.GetContext(), err
}

type proposalInput struct {
	inSession
	Name           string            `json:"name" jsonschema:"lower-case letters, digits and hyphens, as in SKILL.md"`
	Version        string            `json:"version" jsonschema:"a version not proposed before, such as 1.0.0"`
	GovernanceRefs []string          `json:"governance_refs,omitempty" jsonschema:"the constraints that the skill relies on"`
	Files          map[string]string `json:"files" jsonschema:"the text of each file by its path, SKILL.md among them"`
}

func (t tools) proposeSkill(ctx context.Context, in proposalInput) (string, error) {
	req := &charterv1.ProposeSkillRequest{
		Fleet: t.config.Fleet, SessionId: t.session(in.inSession), Name: in.Name, Version: in.Version,
		GovernanceRefs: in.GovernanceRefs, Source: charterv1.SkillSource_SKILL_SOURCE_GENERATED, Generator: "mcp",
	}
	for _, path := range slices.Sorted(maps.Keys(in.Files)) {
		req.Files = append(req.Files, &charterv1.File{Path: path, Content: &charterv1.File_Text{Text: in.Files[path]}})
	}
	proposed, err := t.client.Skills.ProposeSkill(ctx, req)
	return describeSkill(proposed.GetSkill()), err
}

type skillInput struct {
	Name    string `json:"name" jsonschema:"the skill's name"`
	Version string `json:"version,omitempty" jsonschema:"its version; the approved or latest one by default"`
}

func (t tools) getSkill(ctx context.Context, in skillInput) (string, error) {
	got, err := t.client.Skills.GetSkill(ctx, &charterv1.GetSkillRequest{Fleet: t.config.Fleet, Name: in.Name, Version: in.Version})
	return describeSkill(got.GetSkill()), err
}

func describeSkill(skill *charterv1.Skill) string {
	state := strings.TrimPrefix(skill.GetState().String(), "SKILL_STATE_")
	lines := []string{strings.TrimSpace(fmt.Sprintf("%s %s is %s. %s", skill.GetName(), skill.GetVersion(), state, skill.GetReason()))}
	for _, f := range skill.GetFindings() {
		severity := strings.ToLower(strings.TrimPrefix(f.GetSeverity().String(), "FINDING_SEVERITY_"))
		lines = append(lines, fmt.Sprintf("- %s:%d (%s): %s %s", f.GetFile(), f.GetLine(), severity, f.GetMessage(), f.GetMend()))
	}
	return strings.Join(lines, "\n")
}

func (t tools) getGate(ctx context.Context, in inSession) (string, error) {
	gate, err := t.client.Evidence.GetGate(ctx, &charterv1.GetGateRequest{SessionId: t.session(in)})
	if err != nil {
		return "", err
	}
	modes, err := t.client.Evidence.ListFailureModes(ctx, &charterv1.ListFailureModesRequest{})
	lines := []string{fmt.Sprintf("For the work so far (profile %s), a report must answer %d criteria:", gate.GetProfile(), len(gate.GetCriteria()))}
	for _, criterion := range gate.GetCriteria() {
		lines = append(lines, fmt.Sprintf("- %s: %s", criterion.GetName(), criterion.GetDescription()))
	}
	lines = append(lines, "Checks that need a fresh pass: "+cmp.Or(strings.Join(gate.GetChecks(), ", "), "none"), "Reports fail in these ways:")
	for _, mode := range modes.GetFailureModes() {
		lines = append(lines, fmt.Sprintf("- %s: %s %s", mode.GetName(), mode.GetDefinition(), mode.GetResponse()))
	}
	return strings.Join(lines, "\n"), err
}

type reportInput struct {
	inSession
	Message          string            `json:"message,omitempty" jsonschema:"what you did, in your own words; it is enough unless get_gate lists criteria"`
	CodebasePatterns string            `json:"codebase_patterns,omitempty" jsonschema:"the pattern of the codebase that you followed, by name"`
	SimplestSolution string            `json:"simplest_solution,omitempty" jsonschema:"your solution, and the alternatives that you rejected"`
	EdgeCases        []string          `json:"edge_cases,omitempty" jsonschema:"each edge case that you handled"`
	Tests            string            `json:"tests,omitempty" jsonschema:"the test command, and the output of its latest run"`
	Regressions      []string          `json:"regressions,omitempty" jsonschema:"the files that you checked for regressions"`
	UserNeed         string            `json:"user_need,omitempty" jsonschema:"the need that the work meets"`
	Extra            map[string]string `json:"extra,omitempty" jsonschema:"answers to any further criteria that get_gate lists"`
	UnverifiedReason string            `json:"unverified_reason,omitempty" jsonschema:"only if you could not verify the work: why"`
}

func (t tools) submitReport(ctx context.Context, in reportInput) (string, error) {
	verdict, err := t.client.Session(t.session(in.inSession)).Verify(ctx, &charterv1.Report{
		CodebasePatterns: in.CodebasePatterns, SimplestSolution: in.SimplestSolution, EdgeCases: in.EdgeCases, Tests: in.Tests,
		Regressions: in.Regressions, UserNeed: in.UserNeed, Extra: in.Extra, UnverifiedReason: in.UnverifiedReason, Markdown: in.Message,
	})
	return verdict.GetFeedback(), err
}
