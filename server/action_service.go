package server

import (
	"context"
	"path"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

type actionService struct {
	charterv1.UnsafeActionServiceServer
	*Server
}

func (s actionService) CheckAction(ctx context.Context, req *charterv1.CheckActionRequest) (*charterv1.CheckActionResponse, error) {
	secret, err := auth.BearerToken(ctx)
	if err != nil {
		return nil, err
	}
	return s.check(ctx, secret, req)
}

func (s actionService) ExplainAction(ctx context.Context, req *charterv1.ExplainActionRequest) (*charterv1.ExplainActionResponse, error) {
	action, err := actionFromProto(req.GetAction())
	if err != nil {
		return nil, err
	}
	state, err := s.lookup.SessionOrFleet(ctx, req.GetSessionId(), req.GetFleet())
	if err != nil {
		return nil, err
	}
	session := state.Session
	if session.ID == "" {
		session.Fleet, session.HaltReason = state.Fleet.Name, state.Fleet.HaltReason
		if session.WorkspaceRoot, err = workspaceRoot(req.GetWorkspaceRoot()); err != nil {
			return nil, err
		}
	}
	g, err := s.revisions.Get(ctx, state.Fleet.Revision)
	if err != nil {
		return nil, err
	}

	r, err := judge(ctx, g, &session, state.Fleet.Revision.Number, action)
	if err != nil {
		return nil, err
	}
	var history []model.Event
	if session.ID != "" && len(r.verdict.Requirements) > 0 {
		if history, err = s.store.History(ctx, session, nil); err != nil {
			return nil, err
		}
	}
	r.settle(g, history)
	return &charterv1.ExplainActionResponse{
		Effect: effectToProto(r.verdict.Effect), Violations: sliceutil.Map(r.verdict.Violations, violationToProto),
		Revision: r.revision, Halted: r.halted(), Checks: r.checks(),
		Runs:  sliceutil.Map(r.effects.Invocations, describeInvocation),
		Reads: sliceutil.Map(r.effects.Reads, describeTarget), Writes: sliceutil.Map(r.effects.Writes, describeTarget),
		ReadTargets: sliceutil.Map(r.effects.Reads, targetToProto), WriteTargets: sliceutil.Map(r.effects.Writes, targetToProto),
	}, nil
}

// actionFromProto refuses an action that lacks what its tool acts on: judging it would permit anything.
func actionFromProto(action *charterv1.Action) (model.Action, error) {
	converted := model.Action{
		Tool: action.GetTool(), Cwd: action.GetCwd(), Command: action.GetCommand(), Path: action.GetPath(),
		Content: action.GetContent(), OldContent: action.GetOldContent(),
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

func workspaceRoot(root string) (string, error) {
	switch {
	case root == "":
		return "", nil
	case !path.IsAbs(root):
		return "", model.Invalid("workspace_root", "must be an absolute path with forward slashes")
	}
	return path.Clean(root), nil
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
