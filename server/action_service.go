package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/decide"
	"github.com/charter-governance/charter/server/internal/middleware"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

type actionService struct {
	charterv1.UnsafeActionServiceServer
	checker *decide.Checker
	errors  errorMapper
}

func (s actionService) CheckAction(ctx context.Context, req *charterv1.CheckActionRequest) (*charterv1.CheckActionResponse, error) {
	secret, err := auth.BearerToken(ctx)
	if err != nil {
		return nil, err
	}
	decision, err := s.checker.Check(ctx, checkFromProto(secret, req))
	return decisionToProto(decision), err
}

func (s actionService) ExplainAction(ctx context.Context, req *charterv1.ExplainActionRequest) (*charterv1.ExplainActionResponse, error) {
	action, err := actionFromProto(req.GetAction())
	if err != nil {
		return nil, err
	}
	decision, effects, err := s.checker.Explain(ctx, decide.ExplainRequest{
		SessionID: req.GetSessionId(), Fleet: req.GetFleet(), WorkspaceRoot: req.GetWorkspaceRoot(), Principal: req.GetPrincipal(), Action: action,
	})
	if err != nil {
		return nil, err
	}
	return &charterv1.ExplainActionResponse{
		Effect: effectToProto(decision.Effect), Violations: sliceutil.Map(decision.Violations, violationToProto),
		Revision: decision.Revision, Halted: decision.Halted, Checks: decision.Checks, SyncsGit: decision.SyncsGit,
		Runs:  sliceutil.Map(effects.Invocations, describeInvocation),
		Reads: sliceutil.Map(effects.Reads, describeTarget), Writes: sliceutil.Map(effects.Writes, describeTarget),
		ReadTargets: sliceutil.Map(effects.Reads, targetToProto), WriteTargets: sliceutil.Map(effects.Writes, targetToProto),
		Hosts:      shell.Hosts(shell.Contacts(&action, effects)),
		Exceptions: sliceutil.Map(decision.Lifted, liftToProto), ShadowViolations: sliceutil.Map(decision.Shadowed, violationToProto),
		WantedFacts: wantedToProto(action.Facts, effects.Wanted, decision.Violations),
	}, nil
}

// checkFromProto validates a check, but leaves the refusal to the use case, which authenticates first.
func checkFromProto(secret string, req *charterv1.CheckActionRequest) decide.Request {
	request := decide.Request{Secret: secret, SessionID: req.GetSessionId(), CallID: req.GetCallId()}
	if request.Invalid = middleware.Validate(req); request.Invalid == nil {
		request.Action, request.Invalid = actionFromProto(req.GetAction())
	}
	if request.Invalid == nil {
		request.Aliases, request.Invalid = aliasesFromProto(request.Action, req.GetAliases())
	}
	return request
}

// aliasesFromProto returns the action that each alias stands for.
func aliasesFromProto(action model.Action, aliases []*charterv1.Alias) ([]model.Action, error) {
	var actions []model.Action
	var home *model.LocalFacts
	if folder := action.Facts.HomeFolder(); folder != "" {
		home = &model.LocalFacts{Home: folder}
	}
	for i, alias := range aliases {
		renamed := action
		switch names := []string{alias.GetPath(), alias.GetCwd(), alias.GetWrites(), alias.GetReads()}; {
		case len(slices.DeleteFunc(names, func(name string) bool { return name == "" })) != 1:
			return nil, model.Invalid(fmt.Sprintf("aliases[%d]", i), "needs exactly one of path, cwd, writes and reads")
		case alias.GetPath() != "":
			renamed.Path = alias.GetPath()
		case alias.GetCwd() != "":
			renamed.Cwd = alias.GetCwd()
		case alias.GetWrites() != "":
			renamed = model.Action{Tool: model.ToolWrite, Cwd: action.Cwd, Path: alias.GetWrites(), Facts: home}
		default:
			renamed = model.Action{Tool: model.ToolRead, Cwd: action.Cwd, Path: alias.GetReads(), Facts: home}
		}
		actions = append(actions, renamed)
	}
	return actions, nil
}

func decisionToProto(d decide.Decision) *charterv1.CheckActionResponse {
	return &charterv1.CheckActionResponse{
		DecisionId: d.ID, Effect: effectToProto(d.Effect), Violations: sliceutil.Map(d.Violations, violationToProto), Revision: d.Revision,
		Halted: d.Halted, EscalationId: d.EscalationID, Checks: d.Checks, Context: d.Context, ContextRuleIds: d.ContextRuleIDs,
		FleetHalted: d.FleetHalted, HaltedSessionId: d.HaltedSessionID, Exceptions: sliceutil.Map(d.Lifted, liftToProto),
		CountsTowardLimit: d.AwaitsCount(),
	}
}

// actionFromProto refuses an action that lacks what its tool acts on: judging it would permit anything.
func actionFromProto(action *charterv1.Action) (model.Action, error) {
	converted := model.Action{
		Tool: action.GetTool(), Cwd: action.GetCwd(), Command: action.GetCommand(), Path: action.GetPath(),
		Content: action.GetContent(), OldContent: action.GetOldContent(), Facts: factsFromProto(action.GetFacts()),
	}
	if arguments := action.GetArguments(); arguments != nil {
		converted.Arguments = arguments.AsMap()
	}
	switch converted.Tool {
	case model.ToolBash:
		if converted.Command == "" {
			return converted, model.Invalid("action.command", "is required for Bash")
		}
	case model.ToolWrite, model.ToolEdit, model.ToolRead:
		if converted.Path == "" {
			return converted, model.Invalid("action.path", "is required for %s", converted.Tool)
		}
	case model.ToolApplyPatch:
		if converted.Content == "" && converted.Command == "" {
			return converted, model.Invalid("action.content", "is required for apply_patch")
		}
	}
	return converted, nil
}

func describeInvocation(run model.Invocation) string {
	words := append([]string{run.Program}, run.Args...)
	for i, word := range words {
		// Globs and variables stay bare, since quotes would say that the shell leaves them alone.
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` '"\;&|<>()#`, r) }) {
			words[i], _ = syntax.Quote(word, syntax.LangBash) // Fails only on NUL, which no argument holds.
		}
	}
	return model.Clip(strings.Join(words, " "), 512)
}

var certaintyToProto = map[model.Certainty]charterv1.Certainty{
	model.Exact:     charterv1.Certainty_CERTAINTY_EXACT,
	model.Pattern:   charterv1.Certainty_CERTAINTY_PATTERN,
	model.Possible:  charterv1.Certainty_CERTAINTY_POSSIBLE,
	model.WholeTree: charterv1.Certainty_CERTAINTY_WHOLE_TREE,
	model.Unknown:   charterv1.Certainty_CERTAINTY_UNKNOWN,
}

func targetToProto(target model.Target) *charterv1.Target {
	return &charterv1.Target{Path: model.Clip(target.Path, 4096), Certainty: certaintyToProto[target.Certainty], Recursive: target.Recursive}
}

func describeTarget(target model.Target) string {
	described := target.Path
	switch {
	case target.Certainty == model.Unknown:
		described = "(unresolved)"
	case target.Certainty == model.Possible:
		described += " (possibly)"
	case target.Certainty == model.WholeTree:
		described += " (files of the tool's choosing)"
	case target.Recursive:
		described += " (and all below)"
	}
	return model.Clip(described, 1024)
}
