package server

import (
	"context"
	"fmt"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
	"github.com/charter-governance/charter/store"
)

// The rules that the server applies by itself.
const (
	ruleHalted         = model.BuiltinRulePrefix + "halted"
	ruleNoConstitution = model.BuiltinRulePrefix + "no-constitution"
	ruleSkillWithdrawn = model.BuiltinRulePrefix + "skill-withdrawn"
	ruleAskRejected    = model.BuiltinRulePrefix + "ask-rejected"
)

const maxSummaryBytes = 1024

// ruling is one action on its way to a decision. Nothing in this file reads or writes the database.
type ruling struct {
	session  *model.Session
	revision int64
	action   model.Action
	effects  model.Effects
	verdict  model.Verdict
	facts    model.ActionFacts
	// touched are the path-scoped rules that the action would bring.
	touched      []*model.Rule
	escalationID string
}

// judge rules on an action as far as that can be done without history. It fails only once ctx has ended.
func judge(ctx context.Context, g *revisions.Compiled, session *model.Session, revision int64, action model.Action) (*ruling, error) {
	r := &ruling{session: session, revision: revision, action: action}
	var tools *model.Toolset
	if g != nil {
		tools = &g.Toolset
	}
	// Even an action that is denied outright is analysed, to find the file contents that must not be stored.
	var work int
	if r.effects, work = shell.Measure(ctx, action, session.WorkspaceRoot, tools, lightWork); work > lightWork {
		done, err := takeTurn(ctx, heavyActions)
		if err != nil {
			return nil, err
		}
		defer done()
		r.effects = shell.Analyze(ctx, action, session.WorkspaceRoot, tools)
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("analysing the action: %w", err)
	}
	switch {
	case g == nil:
		r.deny(ruleNoConstitution, "This fleet has no constitution, so nothing is permitted. An admin must publish one with charter apply.")
	case session.HaltReason != "":
		r.deny(ruleHalted, "This session is halted until a person resumes it. Stop and wait. The reason: "+session.HaltReason)
	default:
		r.verdict = g.Policy.Judge(action, &r.effects, session.SessionInfo)
		r.facts = g.Gate.Observe(action, &r.effects, session.WorkspaceRoot)
		r.touched = g.Scopes.Touched(&r.effects)
	}
	return r, nil
}

func (r *ruling) deny(ruleID, message string) {
	r.verdict.Add(model.Violation{RuleID: ruleID, Effect: model.Deny, Message: message})
}

// needsHistory reports whether the decision depends on, or changes, more than the epoch covers.
func (r *ruling) needsHistory() bool {
	return len(r.verdict.Requirements) > 0 || r.verdict.Effect == model.Ask || r.verdict.Effect == model.Halt
}

// settle turns each requirement that no fresh pass meets into a violation.
func (r *ruling) settle(g *revisions.Compiled, history []model.Event) {
	for _, need := range r.verdict.Requirements {
		if why := g.Gate.Unmet(need, r.facts, history); why != "" {
			violation := need.Violation
			violation.Message = why + " " + violation.Message
			r.verdict.Add(violation)
		}
	}
}

func (r *ruling) halted() bool { return r.verdict.Effect == model.Halt || r.session.HaltReason != "" }

// ruleIDs lists the rules broken with one of the given effects, or with any if none is given.
func (r *ruling) ruleIDs(effects ...model.Effect) (ids []string) {
	for _, v := range r.verdict.Violations {
		if (len(effects) == 0 || slices.Contains(effects, v.Effect)) && !slices.Contains(ids, v.RuleID) {
			ids = append(ids, v.RuleID)
		}
	}
	return ids
}

func (r *ruling) checks() (names []string) {
	for _, run := range r.facts.Runs {
		if !slices.Contains(names, run.Check) {
			names = append(names, run.Check)
		}
	}
	return names
}

// entries returns the decision, and then an escalation for each rule that denies. The ledger
// keeps only the first escalation of a session and rule.
func (r *ruling) entries(actor, callID string, epoch int64) []store.Entry {
	decision := &model.Decision{
		Action: evidence.Redact(r.action, &r.effects), Effect: r.verdict.Effect, RuleIDs: r.ruleIDs(), Revision: r.revision,
		CallID: callID, EscalationID: r.escalationID,
	}
	if decision.Effect == model.Halt {
		// The ledger has always stored a halt as a denial that names the halt's escalation, by which audit.decisions knows it.
		decision.Effect = model.Deny
	}
	if decision.Effect != model.Deny {
		decision.Facts = r.facts
	}
	for _, need := range r.verdict.Requirements {
		if !slices.Contains(decision.Guarded, need.Check) {
			decision.Guarded = append(decision.Guarded, need.Check)
		}
	}

	entries := []store.Entry{store.SessionEntry(*r.session, model.EntryDecision, actor, decision)}
	for _, v := range r.verdict.Violations {
		// A person caused these three, and needs no telling.
		if v.Effect != model.Deny || v.RuleID == ruleHalted || v.RuleID == ruleSkillWithdrawn || v.RuleID == ruleAskRejected {
			continue
		}
		entries = append(entries, store.SessionEntry(*r.session, model.EntryEscalationRaised, actor, model.EscalationRaised{
			ID: store.EscalationID(model.EscalationViolation, r.session.ID, v.RuleID), Kind: model.EscalationViolation,
			Summary: summarize(v.Message), Agent: r.session.Agent, RuleIDs: []string{v.RuleID}, Action: &decision.Action,
		}))
	}
	for i := range entries {
		entries[i].Epoch = epoch
	}
	return entries
}

// escalation describes the rules with the given effect to a person.
func (r *ruling) escalation(id string, kind model.EscalationKind, effect model.Effect) model.EscalationRaised {
	first := slices.IndexFunc(r.verdict.Violations, func(v model.Violation) bool { return v.Effect == effect })
	return model.EscalationRaised{
		ID: id, Kind: kind, Summary: summarize(r.verdict.Violations[first].Message), Agent: r.session.Agent,
		RuleIDs: r.ruleIDs(effect), Action: new(evidence.Redact(r.action, &r.effects)),
	}
}

// summarize makes text that may quote an agent fit to store.
func summarize(text string) string { return model.Clip(mask.Secrets(text), maxSummaryBytes) }

func (r *ruling) response(decision store.Receipt) *charterv1.CheckActionResponse {
	return &charterv1.CheckActionResponse{
		DecisionId: decision.ID(), Effect: effectToProto(r.verdict.Effect), Violations: sliceutil.Map(r.verdict.Violations, violationToProto),
		Revision: r.revision, Halted: r.halted(), EscalationId: r.escalationID, Checks: r.checks(),
	}
}
