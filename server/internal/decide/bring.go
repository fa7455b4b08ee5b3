package decide

import (
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxBroughtChars keeps the rules that a check or a result brings within what hook hosts pass on.
var maxBroughtChars = map[model.DeliveryCause]int{model.ByAction: 8000, model.ByFailure: 4000}

// Brought is the rules that come with an answer.
type Brought struct {
	// Context is their text, for the agent.
	Context        string
	ContextRuleIDs []string
}

// bring returns those of the rules that the session has not read and that the budgets have room for, and the entry that
// records that, if there are any. The rest may come with a later answer. It also returns the ids of all that are read by then.
func bring(ctx context.Context, s *sessions.Step, cause model.DeliveryCause, scoped, suggested []*model.Rule) (b Brought, _ *store.Entry, read []string, _ error) {
	revision := s.Fleet.Revision.Number
	deliveries, err := s.DB.Deliveries(ctx, s.Session, revision, 0)
	if err != nil {
		return b, nil, nil, fmt.Errorf("reading earlier deliveries: %w", err)
	}
	unread, read := attention.Unread(s.Compiled.Constitution, deliveries, scoped, suggested)
	if len(unread) == 0 {
		return b, nil, read, nil
	}
	text, shown := attention.Render(unread, maxBroughtChars[cause])
	delivery := model.Delivery{Revision: revision, Cause: cause}
	for _, routed := range shown {
		b.ContextRuleIDs = append(b.ContextRuleIDs, routed.Rule.ID)
	}
	b.Context = text
	delivery.RuleIDs, delivery.SummarizedIDs = wholeAndSummarized(shown)
	entry := store.SessionEntry(s.Session, model.EntryDelivery, s.Caller.Name, delivery)
	// Of the calls that a session makes at once, only one brings them.
	entry.Moves = append(entry.Moves, s.Version.Scope)
	return b, &entry, append(read, b.ContextRuleIDs...), nil
}

func hasUnseen(s *sessions.Step, rules []*model.Rule) bool {
	return slices.ContainsFunc(rules, func(rule *model.Rule) bool { return !s.HasSeen(rule) })
}

func wholeAndSummarized(rules []attention.Routed) (whole, summarized []string) {
	for _, routed := range rules {
		if routed.Summarized {
			summarized = append(summarized, routed.Rule.ID)
		} else {
			whole = append(whole, routed.Rule.ID)
		}
	}
	return whole, summarized
}
