package store

import (
	"context"
	"errors"
	"slices"
)

// Outcome is what became of an entry.
type Outcome struct {
	Receipt Receipt
	Err     error
}

// Append commits entries of one fleet together with whatever else has queued, and returns the
// receipt of the first. They may commit even if ctx is cancelled meanwhile.
func (s *Store) Append(ctx context.Context, entries ...Entry) (receipt Receipt, err error) {
	if outcome := s.AppendEach(ctx, [][]Entry{entries})[0]; !errors.Is(outcome.Err, ErrHeld) {
		return outcome.Receipt, outcome.Err
	}
	// Wait for the head in the fleet's own queue, where no other fleet waits too.
	err = s.Update(ctx, entries[0].Fleet, func(tx *Tx) error {
		receipt, err = tx.Append(ctx, entries...)
		return err
	})
	if err != nil {
		return Receipt{}, err
	}
	return receipt, nil
}

// AppendEach is Append for several groups of entries, at the cost of one wait. A group that
// fails does not take the others with it, and one that would hold them up gets ErrHeld.
func (s *Store) AppendEach(ctx context.Context, groups [][]Entry) []Outcome {
	outcomes := make([]Outcome, len(groups))
	request := &appendRequest{groups: make([]group, 0, len(groups)), done: make(chan struct{})}
	for i, entries := range groups {
		outcomes[i].Err = request.add(entries)
	}
	err := s.writer.enqueue(request)
	if err == nil {
		select {
		case <-request.done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return slices.Repeat([]Outcome{{Err: err}}, len(groups))
	}
	committed := request.groups
	for i := range outcomes {
		if outcomes[i].Err == nil {
			outcomes[i], committed = committed[0][0].Outcome, committed[1:]
		}
	}
	return outcomes
}

// appendRequest is what one caller has queued. The writer owns it until done is closed.
type appendRequest struct {
	groups      []group
	rows, bytes int
	done        chan struct{}
}

func (r *appendRequest) add(entries []Entry) error {
	g, err := encodeEntries(entries)
	if err != nil {
		return err
	}
	r.groups, r.rows = append(r.groups, g), r.rows+len(g)
	for i := range g {
		r.bytes += len(g[i].body) + len(g[i].attachment)
	}
	return nil
}
