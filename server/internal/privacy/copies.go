package privacy

import (
	"context"
	"slices"

	"github.com/charter-governance/charter/server/erasure"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// gateKinds are those in which the gate quotes the record. Its escalation repeats a verdict's reason.
var gateKinds = []model.EntryKind{model.EntryVerdict, model.EntryTurnLeftOpen, model.EntryEscalationRaised}

// actionKinds are those that the gate reads.
var actionKinds = []model.EntryKind{model.EntryDecision, model.EntryResult}

// taskKinds hold a task or labels, which pass from a session to its deliveries and its children.
var taskKinds = []model.EntryKind{model.EntrySessionStarted, model.EntryDelivery}

// search finds the entries into which Charter copied the text of others.
type search struct {
	db      store.Reader
	fleet   string
	sources erasure.Sources
	found   []int64
}

func newSearch(ctx context.Context, db store.Reader, fleet string, sources []int64) (*search, error) {
	s := &search{db: db, fleet: fleet, sources: erasure.NewSources()}
	return s, db.EachText(ctx, fleet, sources, func(seq int64, _ *erasure.Entry, texts []string) { s.sources.Add(seq, texts) })
}

// among looks through the sessions' entries of the given kinds that come after a seq.
func (s *search) among(ctx context.Context, sessions []string, kinds []model.EntryKind, after int64, holdsCopy func(texts []string) bool) error {
	seqs, err := s.db.EntriesOfSessions(ctx, s.fleet, sessions, kinds)
	if err != nil {
		return err
	}
	return s.db.EachText(ctx, s.fleet, slices.DeleteFunc(seqs, func(seq int64) bool { return seq <= after }), func(seq int64, left *erasure.Entry, texts []string) {
		// An escalation with an action copies its own decision, and no other entry.
		if left.Body["action"] == nil && !s.sources.Has(seq) && holdsCopy(texts) {
			s.found = append(s.found, seq)
		}
	})
}

// inVerdicts looks for any quotation in the verdicts that cover the sources' work. The other
// sessions may well run the same commands by themselves, so there it takes a citation.
func (s *search) inVerdicts(ctx context.Context, covering, others []string, after int64) error {
	err := s.among(ctx, covering, gateKinds, after, func(texts []string) bool { return s.sources.CitedBy(texts) || s.sources.QuotedBy(texts) })
	if err != nil {
		return err
	}
	return s.among(ctx, others, gateKinds, after, s.sources.CitedBy)
}

// withCopies returns the entries that hold one entry's text. Those that it came from are last, since it takes the text to find the rest.
func withCopies(ctx context.Context, db store.Reader, session model.Session, entry store.Event) ([]int64, error) {
	origins, err := db.EntriesOfCall(ctx, session, entry.Seq)
	if err != nil || len(origins) == 0 {
		return nil, err
	}
	s, err := newSearch(ctx, db, entry.Fleet, origins)
	if err != nil {
		return nil, err
	}
	tree, others, err := db.Readers(ctx, session)
	if err != nil {
		return nil, err
	}
	after := origins[0]
	if slices.Contains(taskKinds, entry.Kind) {
		after = 0
		if err := s.among(ctx, tree, taskKinds, after, s.sources.QuotedBy); err != nil {
			return nil, err
		}
	}
	if err := s.inVerdicts(ctx, tree, others, after); err != nil {
		return nil, err
	}
	halts, err := db.TakenOverHalts(ctx, entry.Fleet, origins)
	return slices.Concat(s.found, halts, origins), err
}

// haltsOutside returns the entries by which other sessions took over a halt of one of these.
func haltsOutside(ctx context.Context, db store.Reader, fleet string, ids []string) ([]int64, error) {
	halts, err := db.EntriesOfSessions(ctx, fleet, ids, []model.EntryKind{model.EntrySessionHalted})
	if err != nil || len(halts) == 0 {
		return nil, err
	}
	return db.TakenOverHalts(ctx, fleet, halts)
}

// copiesOutside returns the verdicts of other sessions that quote a session or its descendants, whose ids are given.
func copiesOutside(ctx context.Context, db store.Reader, top model.Session, ids []string) ([]int64, error) {
	tree, others, err := db.Readers(ctx, top)
	if err != nil {
		return nil, err
	}
	ancestors := top.Lineage[:len(top.Lineage)-1]
	others = append(others, slices.DeleteFunc(tree, func(id string) bool { return slices.Contains(ids, id) || slices.Contains(ancestors, id) })...)
	if len(ancestors)+len(others) == 0 {
		return nil, nil
	}
	own, err := db.EntriesOfSessions(ctx, top.Fleet, ids, actionKinds)
	if err != nil || len(own) == 0 {
		return nil, err
	}
	s, err := newSearch(ctx, db, top.Fleet, own)
	if err == nil {
		err = s.inVerdicts(ctx, ancestors, others, own[0])
	}
	return s.found, err
}
