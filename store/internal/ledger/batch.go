package ledger

import (
	"context"
	"slices"
)

// Outcome is what became of an entry.
type Outcome struct {
	Receipt Receipt
	Err     error
}

// Append queues groups of entries and waits for their commit, which may happen even if ctx is
// cancelled meanwhile. It returns the outcome of each group's first entry.
func (w *Writer) Append(ctx context.Context, groups [][]Entry) []Outcome {
	outcomes := make([]Outcome, len(groups))
	request := &appendRequest{groups: make([]group, 0, len(groups)), done: make(chan struct{})}
	for i, entries := range groups {
		outcomes[i].Err = request.add(entries)
	}
	err := w.enqueue(request)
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
		r.bytes += len(g[i].Body) + len(g[i].Attachment)
	}
	return nil
}
