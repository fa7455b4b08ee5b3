package decide

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	unmarkedPage = 1000
	// maxUnmarked keeps the search of a tree's past within a check's time.
	maxUnmarked = 50_000
)

// recallMark adds to what a counter holds whatever the tree did before the rules watched for its mark.
func (e *evaluation) recallMark(ctx context.Context, s *sessions.Step, c *countedAs) error {
	seen := model.Sighting(c.total.IntPart())
	if seen != model.Seen {
		found, err := s.Sighting(c.query.Scope, func() (model.Sighting, error) { return searchUnmarked(ctx, s, c.mark) })
		if err != nil {
			return fmt.Errorf("reading what the session did before the rule: %w", err)
		}
		seen, c.found = max(seen, found), decimal.NewFromInt(int64(found))
	}
	if seen != model.NotSeen {
		e.past.Marks = with(e.past.Marks, c.mark, seen)
	}
	return nil
}

func searchUnmarked(ctx context.Context, s *sessions.Step, mark string) (seen model.Sighting, _ error) {
	unmarked, err := s.DB.Unmarked(ctx, s.Session, mark)
	if err != nil {
		return seen, err
	}
	if unmarked.Pruned {
		seen = model.MaybeSeen
	}
	left, inShadow := maxUnmarked, s.Compiled.Policy.OnlyShadowsWatch(mark)
	if inShadow { // It must not run a check out of time. The search is made in full once the rule is enforced.
		left = unmarkedPage
	}
	for _, session := range unmarked.Sessions {
		for before, read := unmarked.BeforeSeq, math.MaxInt; read >= unmarkedPage; left -= read {
			if left <= 0 && inShadow {
				return seen, nil
			}
			if left <= 0 {
				return model.MaybeSeen, nil
			}
			page, err := s.DB.DecisionsThatRan(ctx, session, before, unmarkedPage)
			if err != nil {
				return seen, err
			}
			for _, d := range page {
				found, err := sightingIn(ctx, s.Compiled, d, mark)
				if err != nil || found == model.Seen {
					return found, err
				}
				seen, before = max(seen, found), d.Seq
			}
			read = len(page)
		}
	}
	return seen, nil
}

// sightingIn says whether a stored action would have left a mark.
func sightingIn(ctx context.Context, compiled *revisions.Compiled, d store.SessionDecision, mark string) (model.Sighting, error) {
	e, err := evaluate(ctx, compiled, &model.Session{SessionInfo: d.Session}, d.Session.Principal, d.Revision, d.Action)
	if err != nil {
		return model.NotSeen, err
	}
	if e.verdict.Use.Clock {
		e.past.Now = d.JudgedAt()
		e.judge()
	}
	if i := slices.IndexFunc(e.verdict.Use.Leaves, func(left model.Mark) bool { return left.ID == mark }); i >= 0 {
		return e.verdict.Use.Leaves[i].Sighting, nil
	}
	if slices.ContainsFunc(compiled.Policy.AfterEntries(mark), func(entry *model.Enforcement) bool {
		return d.Session.WorkspaceRoot == model.Erased || evidence.MayHideMatch(&d.Decision, &e.effects, entry)
	}) {
		return model.MaybeSeen, nil
	}
	return model.NotSeen, nil
}
