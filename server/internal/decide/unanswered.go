package decide

import (
	"github.com/charter-governance/charter/server/internal/cache"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	maxUnansweredBytes = 2 << 20
	// unansweredOverhead is about what a decision takes in memory beside its body.
	unansweredOverhead = 400
)

// Unanswered holds the latest decisions that await a result, by their ids, so that recording one reads nothing.
type Unanswered struct {
	decisions *cache.Sized[string, unanswered]
}

type unanswered struct {
	sessionID string
	receipt   store.Receipt
	body      []byte
}

// NewUnanswered returns one that holds no decision.
func NewUnanswered() Unanswered { return Unanswered{cache.New[string, unanswered](maxUnansweredBytes)} }

// add notes a decision that has been appended, and returns its id.
func (u Unanswered) add(e *evaluation, outcome store.Outcome) string {
	id := outcome.Receipt.ID()
	if e.verdict.Effect != model.Deny {
		u.decisions.Put(id, unanswered{e.session.ID, outcome.Receipt, outcome.Body}, unansweredOverhead+cap(outcome.Body))
	}
	return id
}

// take gives a decision out once. If its result then fails to commit, the next attempt reads the ledger.
func (u Unanswered) take(sessionID, id string) (_ store.RecordedDecision, found bool, _ error) {
	known, found := u.decisions.Take(id)
	if !found || known.sessionID != sessionID {
		return store.RecordedDecision{}, false, nil
	}
	decision, err := store.DecodeDecision(known.receipt, known.body)
	return decision, true, err
}
