package decide

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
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

// lightWork is the work within which an action is judged at once, in the units of shell.MaxWork.
// An ordinary command takes less than a fiftieth of it.
const lightWork = 1 << 20

// heavyActions limits the heavier actions to one for each core. One of them may take tens of
// megabytes, and a single message can bring hundreds.
var heavyActions = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// evaluation is one action on its way to a decision. Nothing in this file reads or writes the database.
type evaluation struct {
	session  *model.Session
	by       model.Identity
	revision int64
	masker   *mask.Masker
	action   model.Action
	effects  model.Effects
	verdict  model.Verdict
	facts    model.ActionFacts
	// touched are the rules whose paths the action touches, and suggested those about its programs and kinds of file.
	touched, suggested []*model.Rule
	escalationID       string
	aliases            askedAliases
	// policy is nil if the action is denied whatever the rules say.
	policy   *priors.Policy
	redacted *model.Action
	// lifts are the exceptions that hold for the action. They are looked up only once it has broken a rule.
	lifts []model.Lift
	recalled
}

// evaluate judges an action as far as that can be done without history. It fails only once ctx has ended.
func evaluate(ctx context.Context, compiled *revisions.Compiled, session *model.Session, by model.Identity, revision int64, action model.Action) (*evaluation, error) {
	e := &evaluation{session: session, by: by, revision: revision, masker: compiled.Masker(), action: action}
	var tools *model.Toolset
	if compiled != nil {
		tools = &compiled.Toolset
	}
	// Even an action that is denied outright is analysed, to find the file contents that must not be stored.
	var work int
	if e.effects, work = shell.Measure(ctx, action, session.WorkspaceRoot, tools, lightWork); work > lightWork {
		if err := heavyActions.Acquire(ctx, 1); err != nil {
			return nil, fmt.Errorf("waiting to analyse a heavy action: %w", err)
		}
		defer heavyActions.Release(1)
		e.effects = shell.Analyze(ctx, action, session.WorkspaceRoot, tools)
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("analysing the action: %w", err)
	}
	switch {
	case compiled == nil:
		e.deny(ruleNoConstitution, "This fleet has no constitution, so nothing is permitted. An admin must publish one with charter apply.")
	case session.FleetHaltReason != "":
		e.deny(ruleHalted, "This fleet is halted until an admin resumes it. Stop and wait. The reason: "+session.FleetHaltReason)
	case session.Halted():
		e.deny(ruleHalted, "This session is halted until a person resumes it. Stop and wait. The reason: "+session.Halt.Reason)
	default:
		e.policy = compiled.Policy
		e.judge()
		e.facts = compiled.Gate.Observe(action, &e.effects, session.WorkspaceRoot)
		e.touched = compiled.Scopes.Touched(&e.effects)
		e.suggested = compiled.Signs().Suggested(&e.effects, session.TaskType)
	}
	return e, nil
}

// judge replaces the verdict, given what has been recalled so far.
func (e *evaluation) judge() {
	info := e.session.SessionInfo
	info.Principal, info.Past, info.Lifts = e.by, e.past, e.lifts
	e.verdict = e.policy.Judge(e.action, &e.effects, info)
	e.addAliases(e.aliases)
}

// stored returns the action as the ledger keeps it.
func (e *evaluation) stored() *model.Action {
	if e.redacted == nil {
		e.redacted = new(evidence.Redact(e.action, &e.effects, e.masker))
	}
	return e.redacted
}

func (e *evaluation) deny(ruleID, message string) {
	e.verdict.Add(model.Violation{RuleID: ruleID, Effect: model.Deny, Message: message})
}

// clone returns a copy whose verdict may be added to.
func (e *evaluation) clone() *evaluation {
	copied := *e
	copied.verdict.Violations = slices.Clone(e.verdict.Violations)
	return &copied
}

// checkRequirements turns each requirement that no fresh pass meets into a violation.
func (e *evaluation) checkRequirements(compiled *revisions.Compiled, history []model.Event) {
	if !e.needsPasses() {
		return
	}
	compiled.Gate.CheckShadows(&e.verdict, e.facts, history)
	for _, need := range e.verdict.Requirements {
		if why := compiled.Gate.Unmet(need, e.facts, history); why != "" {
			violation := need.Violation
			violation.Message = why + " " + violation.Message
			e.verdict.Add(violation)
		}
	}
}

// ruleIDs lists the rules broken with one of the given effects, or with any if none is given.
func (e *evaluation) ruleIDs(effects ...model.Effect) (ids []string) {
	for _, v := range e.verdict.Violations {
		if (len(effects) == 0 || slices.Contains(effects, v.Effect)) && !slices.Contains(ids, v.RuleID) {
			ids = append(ids, v.RuleID)
		}
	}
	return ids
}

func (e *evaluation) checks() (names []string) {
	for _, run := range e.facts.Runs {
		if !slices.Contains(names, run.Check) {
			names = append(names, run.Check)
		}
	}
	return names
}

// entries returns the decision, and then an escalation for each rule that denies. The ledger
// keeps only the first escalation of a session and rule.
func (e *evaluation) entries(actor, callID string) []store.Entry {
	decision := &model.Decision{
		Action: *e.stored(), Effect: e.verdict.Effect, RuleIDs: e.ruleIDs(), Revision: e.revision,
		CallID: callID, EscalationID: e.escalationID, Exceptions: e.verdict.Lifted, Shadowed: e.shadowHits(),
	}
	if decision.Effect == model.Halt {
		// The ledger stores a halt as a denial that names the halt's escalation. That is how audit.decisions tells them apart.
		decision.Effect = model.Deny
	}
	if decision.Effect != model.Deny {
		decision.Facts = e.facts
	}
	for _, need := range e.verdict.Requirements {
		if !slices.Contains(decision.Guarded, need.Check) {
			decision.Guarded = append(decision.Guarded, need.Check)
		}
	}

	entries := []store.Entry{store.SessionEntry(*e.session, model.EntryDecision, actor, decision)}
	e.recordPast(decision, &entries[0])
	for _, v := range e.verdict.Violations {
		// A person caused these three rules to apply, so nobody needs to be told.
		if v.Effect != model.Deny || v.RuleID == ruleHalted || v.RuleID == ruleSkillWithdrawn || v.RuleID == ruleAskRejected {
			continue
		}
		entries = append(entries, store.SessionEntry(*e.session, model.EntryEscalationRaised, actor, model.EscalationRaised{
			ID: store.EscalationID(model.EscalationViolation, e.session.ID, v.RuleID), Kind: model.EscalationViolation,
			Summary: e.summarize(v.Message), Agent: e.session.Agent, RuleIDs: []string{v.RuleID}, Action: &decision.Action, Revision: e.revision,
		}))
	}
	return entries
}

// summarize makes a rule's message, which may quote a word of the command, fit to store.
func (e *evaluation) summarize(message string) string {
	return sessions.Summarize(evidence.MaskerFor(e.masker, e.action.Command, &e.effects), message)
}

// escalation describes the rules with the given effect to a person.
func (e *evaluation) escalation(id string, kind model.EscalationKind, effect model.Effect) model.EscalationRaised {
	first := slices.IndexFunc(e.verdict.Violations, func(v model.Violation) bool { return v.Effect == effect })
	return model.EscalationRaised{
		ID: id, Kind: kind, Summary: e.summarize(e.verdict.Violations[first].Message), Agent: e.session.Agent,
		RuleIDs: e.ruleIDs(effect), Revision: e.revision, Action: e.stored(),
	}
}

func (e *evaluation) decision(id string) Decision {
	d := Decision{
		ID: id, Effect: e.verdict.Effect, Violations: e.verdict.Violations, Revision: e.revision, EscalationID: e.escalationID, Checks: e.checks(), use: e.verdict.Use,
		Lifted: e.verdict.Lifted, Shadowed: e.verdict.Shadowed,
		Halted: e.session.Halted(), FleetHalted: e.session.FleetHaltReason != "", HaltedSessionID: e.session.Halt.SessionID,
	}
	if e.verdict.Effect == model.Halt {
		d.Halted, d.HaltedSessionID = true, e.session.ID
	}
	return d
}
