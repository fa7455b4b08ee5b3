package server

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	defaultReplayLimit = 10000
	replayPage         = 2000
	maxReplayChanges   = 200
)

// replay judges each staged fleet's latest actions by the live revision and by the new one. Both
// see the action as stored, so what masking removed cannot make a difference between them.
func (s *Server) replay(ctx context.Context, stages []stage, limit int) (*charterv1.Replay, error) {
	tally := replayTally{Replay: &charterv1.Replay{}, byAction: map[string]*charterv1.ReplayChange{}, lacking: map[string]int32{}}
	for _, st := range stages {
		for before, left := int64(math.MaxInt64), limit; left > 0; left -= replayPage {
			decisions, err := s.store.RecentDecisions(ctx, st.From.Fleet, before, min(left, replayPage))
			if err != nil {
				return nil, err
			}
			if len(decisions) == 0 {
				break
			}
			for _, decision := range decisions {
				if err := tally.add(ctx, st, decision); err != nil {
					return nil, err
				}
			}
			tally.addGaps(st, decisions)
			before = decisions[len(decisions)-1].Seq
		}
	}
	tally.listGaps(stages)
	slices.SortStableFunc(tally.Changes, func(a, b *charterv1.ReplayChange) int { return cmp.Compare(b.GetCount(), a.GetCount()) })
	tally.Changes = tally.Changes[:min(len(tally.Changes), maxReplayChanges)]
	return tally.Replay, nil
}

type replayTally struct {
	*charterv1.Replay
	byAction map[string]*charterv1.ReplayChange
	// lacking counts, for each changed rule, the actions that were stored without contents which it might read.
	lacking map[string]int32
}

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
				t.Gaps = append(t.Gaps, &charterv1.ReplayGap{RuleId: change.ID, ActionCount: count})
			}
		}
	}
}

func (t *replayTally) add(ctx context.Context, st stage, d store.SessionDecision) error {
	t.ActionCount++
	before, err := rejudge(ctx, st.Before, d)
	if err != nil {
		return err
	}
	after, err := rejudge(ctx, st.After, d)
	if err != nil {
		return err
	}
	from, to := before.verdict.Effect, after.verdict.Effect
	switch {
	case effectToProto(from) == effectToProto(to) && before.confirmable() == after.confirmable():
		return nil
	case from.Permits() && !to.Permits():
		t.NewlyStopped++
	case !from.Permits() && to.Permits():
		t.NewlyAllowed++
	}

	key, _ := json.Marshal([]any{d.Action, from, to, before.confirmable(), after.confirmable()}) // The action was read from JSON.
	change, known := t.byAction[string(key)]
	if !known {
		stricter := after
		if from.Stricter(to) == from && (from != to || after.confirmable()) {
			stricter = before
		}
		change = &charterv1.ReplayChange{
			Action: actionToProto(&d.Action), Before: effectToProto(from), After: effectToProto(to),
			RuleIds: stricter.ruleIDs(stricter.verdict.Effect), DecisionId: d.ID(),
			BeforeConfirm: before.confirmable(), AfterConfirm: after.confirmable(),
		}
		t.byAction[string(key)] = change
		t.Changes = append(t.Changes, change)
	}
	change.Count++
	return nil
}

// rejudge counts a required check as passed only if it had been when the action was first permitted.
func rejudge(ctx context.Context, g *revisions.Compiled, d store.SessionDecision) (*ruling, error) {
	r, err := judge(ctx, g, &model.Session{SessionInfo: d.Session}, d.Revision, d.Action)
	if err != nil {
		return nil, err
	}
	for _, need := range r.verdict.Requirements {
		if !d.Effect.Permits() || !slices.Contains(d.Guarded, need.Check) {
			r.verdict.Add(need.Violation)
		}
	}
	return r, nil
}
