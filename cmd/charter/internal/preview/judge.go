package preview

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
)

const maxShownBytes = 2000

// judged is what became of a call, a closing message or a gap.
type judged struct {
	key  uint64
	kind hook.PastKind
	at   time.Time
	// objection is nil if no rule, in shadow or not, and no finding speaks against it.
	*objection
}

type objection struct {
	// outcome is the call's strictest effect, the gate's outcome, or the kind of gap.
	outcome string
	place   Place
	// refused and uncertain are as in Example.
	refused, uncertain bool
	hits               []hit
}

// hit is one rule or failure mode behind an objection.
type hit struct {
	id, effect string
	example    Example
}

// replay is one conversation on its way through the rules and the gate.
type replay struct {
	*Options
	gate      *evidence.Gate
	session   model.SessionInfo
	recording *evidence.Recording
	timeline  *priors.Timeline
	// awaited holds the calls that have no result yet.
	awaited map[uint64]awaitedCall
	// places holds the place of each entry of the recording, by its seq.
	places map[int64]Place
	turn   turnGaps
	all    []judged
}

type awaitedCall struct {
	decided model.Event
	moment  *priors.Moment
}

// turnGaps is what the record lacks since the last closing message.
type turnGaps struct {
	lostLine, lostCall bool
	// unpaired holds the keys of the calls that lack their result, and zero for a result that lacks its call.
	unpaired map[uint64]bool
}

// matter reports whether the gate may have missed a run. A lost line held a call or a result only if its other half is left over.
func (g *turnGaps) matter() bool { return g.lostCall || g.lostLine && len(g.unpaired) > 0 }

func judge(ctx context.Context, conversation *hook.Conversation, gate *evidence.Gate, options *Options) []judged {
	r := &replay{Options: options, gate: gate, timeline: priors.NewTimeline(), awaited: map[uint64]awaitedCall{}, places: map[int64]Place{}, turn: turnGaps{unpaired: map[uint64]bool{}}}
	r.session = model.SessionInfo{ID: conversation.ID, Fleet: options.Fleet, Agent: string(conversation.Host), Principal: options.Principal}
	seen := map[uint64]bool{}
	for e := range readAhead(ctx, conversation, options.OnRead) {
		if e.Key != 0 && seen[e.Key] {
			continue
		}
		seen[e.Key] = true
		if r.recording == nil && e.Kind != hook.PastGap {
			// The hook takes the repository around that folder, which only the disk of the time could name.
			if path.IsAbs(e.Root) {
				r.session.WorkspaceRoot = path.Clean(e.Root)
			}
			r.recording = gate.NewRecording(r.session, nil)
		}
		switch e.Kind {
		case hook.PastPrompt:
			r.session.Task = cmp.Or(r.session.Task, shown(e.Text))
			r.recording.StartTurn()
		case hook.PastCall:
			r.call(ctx, &e)
		case hook.PastResult:
			r.result(&e)
		case hook.PastTurnEnd:
			r.turnEnd(&e)
		case hook.PastGap:
			r.turn.lostLine = r.turn.lostLine || e.Gap == hook.GapLine || e.Gap == hook.GapLongLine
			r.turn.lostCall = r.turn.lostCall || e.Gap == hook.GapScript || e.Gap == hook.GapResult || e.Gap == hook.GapFile
			r.gap(&e, e.Gap)
		}
	}
	return r.all
}

func (r *replay) add(e *hook.PastEvent, o *objection) {
	r.all = append(r.all, judged{key: e.Key, kind: e.Kind, at: e.At, objection: o})
}

func (r *replay) gap(e *hook.PastEvent, gap hook.Gap) {
	e.Kind = hook.PastGap
	r.add(e, &objection{outcome: string(gap), place: Place{e.File, e.Line}})
}

func (r *replay) call(ctx context.Context, e *hook.PastEvent) {
	sent := e.Check.GetAction()
	action := model.Action{
		Tool: sent.GetTool(), Cwd: sent.GetCwd(), Command: sent.GetCommand(), Path: sent.GetPath(), Content: sent.GetContent(), OldContent: sent.GetOldContent(),
		Facts: &model.LocalFacts{UnseenInput: sent.GetFacts().GetUnseenInput(), Home: sent.GetFacts().GetHome()},
	}
	if sent.GetArguments() != nil {
		action.Arguments = sent.GetArguments().AsMap()
	}
	if action.Tool == "" || action.Tool == model.ToolBash && action.Command == "" {
		r.gap(e, hook.GapCall)
		return
	}
	session := r.session
	if e.Subagent {
		session.Agent, session.ParentID, session.ID, session.Task = e.Agent, session.ID, session.ID+"/subagent", ""
	}
	effects := shell.Analyze(ctx, action, session.WorkspaceRoot, &r.Revision.Constitution.Toolset)
	moment := &priors.Moment{Session: session, Stored: evidence.Redact(action, &effects, nil), At: e.At}
	verdict := r.timeline.Judge(moment, func(session model.SessionInfo) model.Verdict {
		return r.Revision.Policy.Judge(action, &effects, session)
	})
	decided := r.recording.Decide(e.At, action, &effects, &verdict)
	r.places[decided.Seq] = Place{e.File, e.Line}
	if !e.Refused {
		r.awaited[e.Key], r.turn.unpaired[e.Key] = awaitedCall{decided, moment}, true
		if verdict.Effect.Permits() || verdict.Effect == model.Ask {
			r.timeline.Ran(moment, verdict.Use, decided.Decision.Facts)
		}
	}
	if effects.Wanted != nil && len(effects.Wanted.Files) > 0 {
		r.gap(&hook.PastEvent{Key: ^e.Key, File: e.File, Line: e.Line}, gapScriptText)
	}
	if verdict.Effect == model.Allow && len(verdict.Shadowed) == 0 {
		r.add(e, nil)
		return
	}
	o := &objection{outcome: string(verdict.Effect), refused: e.Refused, uncertain: verdict.Effect != model.Allow && dependsOnDisk(&effects, verdict.Violations)}
	if verdict.Effect == model.Ask && !slices.ContainsFunc(verdict.Violations, func(v model.Violation) bool { return v.Effect == model.Ask && !v.Confirm }) {
		o.outcome = string(model.Confirm)
	}
	for _, v := range slices.Concat(verdict.Violations, verdict.Shadowed) {
		text := strings.ReplaceAll(describe(action, decided.Decision.Action, &effects, v.Line), model.NotStored, "…")
		r.addHit(o, e, v.RuleID, string(v.RuleEffect()), text, v.Message)
	}
	r.add(e, o)
}

// dependsOnDisk reports whether the disk of the time could have lifted all that stops a call: a
// protected folder may not have been there, and git may have had nothing to lose.
func dependsOnDisk(effects *model.Effects, violations []model.Violation) bool {
	discards := effects.Wanted != nil && len(effects.Wanted.Changes) > 0
	return !slices.ContainsFunc(violations, func(v model.Violation) bool {
		return v.Effect != model.Warn && len(v.UnlessMissing) == 0 && (!discards || !v.Confirm)
	})
}

// addHit counts a rule once for each call or message.
func (r *replay) addHit(o *objection, e *hook.PastEvent, id, effect, text, reason string) {
	if (r.Only == "" || r.Only == id) && !slices.ContainsFunc(o.hits, func(h hit) bool { return h.id == id && h.effect == effect }) {
		o.hits = append(o.hits, hit{id, effect, Example{
			Time: e.At, Host: r.session.Agent, Project: shown(r.session.WorkspaceRoot), Text: shown(text), Reason: shown(r.citeLines(reason, e.File)),
			Refused: o.refused, Uncertain: o.uncertain, Place: Place{e.File, e.Line},
		}})
	}
}

var citedEvent = model.LazyRegexp(`\b[Ee]vent (\d+)\b`)

// citeLines replaces the gate's references to ledger entries, of which there are none, with lines of the transcript.
func (r *replay) citeLines(reason, file string) string {
	return citedEvent().ReplaceAllStringFunc(reason, func(cited string) string {
		seq, _ := strconv.ParseInt(cited[len("event "):], 10, 64) // The pattern took only digits.
		switch place, found := r.places[seq]; {
		case !found:
			return cited
		case place.File == file:
			return "line " + strconv.Itoa(place.Line)
		default:
			return fmt.Sprintf("line %d of %s", place.Line, filepath.Base(place.File))
		}
	})
}

// shown masks before it cuts, so that no credential is cut out of recognition. The copy frees the rest of a long text.
func shown(text string) string { return strings.Clone(model.Clip(mask.Secrets(text), maxShownBytes)) }

// describe returns a call as the ledger would keep it. Of a script, it starts at the line that broke the rule.
func describe(action, stored model.Action, effects *model.Effects, line int) string {
	switch {
	case action.Tool == model.ToolBash && line > 1:
		// Cutting a file's contents or a key moves the lines, so they are counted from the end.
		lines, fromEnd := strings.Split(stored.Command, "\n"), strings.Count(action.Command, "\n")+2-line
		if at := len(lines) - fromEnd; at > 0 && at < len(lines) && lines[at] == mask.Secrets(strings.Split(action.Command, "\n")[line-1]) {
			return "… " + strings.Join(lines[at:], "\n")
		}
		return stored.Command
	case action.Tool == model.ToolBash:
		return stored.Command
	case len(stored.Arguments) > 0:
		var arguments strings.Builder
		encoder := json.NewEncoder(&arguments)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(stored.Arguments) // They were decoded from JSON.
		return stored.Tool + " " + strings.TrimSpace(arguments.String())
	case stored.Path != "":
		return stored.Tool + " " + strings.TrimPrefix(stored.Path, stored.Cwd+"/")
	}
	words := []string{stored.Tool}
	for _, written := range effects.Writes {
		words = append(words, written.Path)
	}
	return strings.Join(words, " ")
}

func (r *replay) result(e *hook.PastEvent) {
	call, found := r.awaited[e.CallKey]
	if !found {
		r.turn.unpaired[0] = true
		return
	}
	delete(r.awaited, e.CallKey)
	delete(r.turn.unpaired, e.CallKey)
	facts := &call.decided.Decision.Facts
	explained := &charterv1.ExplainActionResponse{
		SyncsGit: slices.ContainsFunc(facts.WriteDetails, func(d model.WriteDetail) bool { return d.Kind == model.WriteSyncs }),
	}
	for _, run := range facts.Runs {
		explained.Checks = append(explained.Checks, run.Check)
	}
	sent := e.Result(explained)
	result := model.Result{Output: sent.GetOutput(), Background: sent.GetBackground()}
	if sent.ExitCode != nil {
		result.ExitCode = new(int(sent.GetExitCode()))
	}
	r.timeline.Ended(call.moment, r.recording.AddResult(e.At, call.decided, result).Failure, e.At)
}

func (r *replay) turnEnd(e *hook.PastEvent) {
	verdict := r.recording.EndTurn(e.Text, model.TurnEnd{Held: e.TurnEnd.GetHeld(), Paused: e.TurnEnd.GetPaused()})
	incomplete := r.turn.matter()
	r.turn = turnGaps{unpaired: map[uint64]bool{}}
	switch {
	case verdict.Outcome == model.Accepted, verdict.Outcome == model.Open, verdict.NothingOwed:
		r.add(e, nil)
	case incomplete:
		r.gap(e, gapTurn)
	case verdict.Outcome == model.Unverified:
		o := &objection{outcome: string(verdict.Outcome)}
		r.addHit(o, e, Unverified, o.outcome, e.Text, verdict.Reason)
		r.add(e, o)
	default:
		o := &objection{outcome: string(verdict.Outcome)}
		for _, finding := range verdict.Findings {
			r.addHit(o, e, string(finding.Mode), o.outcome, e.Text, finding.Message)
		}
		r.add(e, o)
	}
}
