package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/decide"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/store"
)

const (
	defaultReplayLimit = 10000
	replayPage         = 2000
	maxReplayChanges   = 200
)

// Replay is how a new revision would have judged recent actions differently.
type Replay struct {
	ActionCount, NewlyStopped, NewlyAllowed int32
	// Changes are the distinct actions whose effect changes, the most frequent first.
	Changes []*ReplayChange
	Gaps    []ReplayGap
	// ShadowCounts has, for each rule that would be in shadow, the actions that it would fire on.
	ShadowCounts map[string]int32
}

// ReplayChange is an action whose effect changes.
type ReplayChange struct {
	Action        model.Action
	Before, After decide.Replayed
	// RuleIDs are the rules behind the stricter of the two effects.
	RuleIDs []string
	// DecisionID is the latest decision on the action, and Count is the number of them.
	DecisionID string
	Count      int32

	// place is that of the latest decision among all that were replayed.
	place int32
}

// ReplayGap is a changed rule that reads contents, which the ledger does not keep.
type ReplayGap struct {
	RuleID      string
	ActionCount int32
}

// replay judges each staged fleet's latest actions by the live revision and by the new one. Both
// see the action as stored, so what masking removed cannot make a difference between them.
func (p *publication) replay(ctx context.Context) (*Replay, error) {
	tally := replayTally{byAction: map[string]*ReplayChange{}, lacking: map[string]int32{}}
	tally.ShadowCounts = map[string]int32{}
	for _, st := range p.stages {
		for i := range st.After.Shadows {
			tally.ShadowCounts[st.After.Shadows[i].ID] += 0 // One that never fires is listed too.
		}
		left := cmp.Or(p.ReplayLimit, defaultReplayLimit)
		after, err := p.Store.BeforeLatestDecisions(ctx, st.From.Fleet, left)
		if err != nil {
			return nil, fmt.Errorf("finding the decisions to replay: %w", err)
		}
		for tally.before, tally.after = priors.NewTimeline(), priors.NewTimeline(); left > 0; left -= replayPage {
			decisions, err := p.Store.DecisionsAfter(ctx, st.From.Fleet, after, min(left, replayPage))
			if err != nil {
				return nil, fmt.Errorf("reading the decisions to replay: %w", err)
			}
			if len(decisions) == 0 {
				break
			}
			after = decisions[len(decisions)-1].Seq
			decisions = slices.DeleteFunc(decisions, isErased)
			for _, decision := range decisions {
				if err := tally.add(ctx, st, decision); err != nil {
					return nil, err
				}
			}
			tally.addGaps(st, decisions)
		}
	}
	tally.listGaps(p.stages)
	slices.SortStableFunc(tally.Changes, func(a, b *ReplayChange) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(b.place, a.place))
	})
	tally.Changes = tally.Changes[:min(len(tally.Changes), maxReplayChanges)]
	return &tally.Replay, nil
}

// isErased reports whether too little is left of an action, or of its session, to judge it again.
func isErased(d store.SessionDecision) bool {
	return d.Facts.Erased || d.Session.WorkspaceRoot == model.Erased || d.Session.HasErasedLabels()
}

type replayTally struct {
	Replay
	byAction map[string]*ReplayChange
	// before and after are the past of the fleet that is being replayed, as each revision would have let it happen.
	before, after *priors.Timeline
	// lacking counts, for each changed rule, the actions that were stored without contents which it might read.
	lacking map[string]int32
}

func (t *replayTally) add(ctx context.Context, st stage, d store.SessionDecision) error {
	t.ActionCount++
	before, err := decide.Replay(ctx, st.Before, t.before, d)
	if err != nil {
		return err
	}
	after, err := decide.Replay(ctx, st.After, t.after, d)
	if err != nil {
		return err
	}
	for _, v := range after.Shadowed {
		t.ShadowCounts[v.RuleID]++
	}
	from, to := before.Effect, after.Effect
	switch {
	case isDenial(from) && isDenial(to), from == to && before.Confirmable == after.Confirmable:
		return nil
	case from.Permits() && !to.Permits():
		t.NewlyStopped++
	case !from.Permits() && to.Permits():
		t.NewlyAllowed++
	}

	key, _ := json.Marshal([]any{d.Action, from, to, before.Confirmable, after.Confirmable}) // The action was read from JSON.
	change, known := t.byAction[string(key)]
	if !known {
		stricter := after
		if from.Stricter(to) == from && (from != to || after.Confirmable) {
			stricter = before
		}
		change = &ReplayChange{Action: d.Action, Before: before, After: after, RuleIDs: stricter.RuleIDs}
		t.byAction[string(key)] = change
		t.Changes = append(t.Changes, change)
	}
	change.Count, change.DecisionID, change.place = change.Count+1, d.ID(), t.ActionCount
	return nil
}

// isDenial treats a halt as a denial, since the API shows both as one effect.
func isDenial(effect model.Effect) bool { return effect == model.Deny || effect == model.Halt }

func (t *replayTally) addGaps(st stage, decisions []store.SessionDecision) {
	for _, d := range decisions {
		if !evidence.WasCut(&d.Action) {
			continue
		}
		for _, change := range st.ruleChanges {
			if slices.ContainsFunc(change.Entries, func(e model.Enforcement) bool { return evidence.LacksContents(&d.Action, &e) }) {
				t.lacking[change.ID]++
			}
		}
	}
}

// listGaps also names a rule on contents when no action lacks any, since no later dry run will show more of it.
func (t *replayTally) listGaps(stages []stage) {
	listed := map[string]bool{}
	for _, st := range stages {
		for _, change := range st.ruleChanges {
			onContents := slices.ContainsFunc(change.Entries, func(e model.Enforcement) bool { return evidence.ReadsContents(&e) })
			if count := t.lacking[change.ID]; !listed[change.ID] && (onContents || count > 0) {
				listed[change.ID] = true
				t.Gaps = append(t.Gaps, ReplayGap{RuleID: change.ID, ActionCount: count})
			}
		}
	}
}
