package ledger

import (
	"context"
	"slices"
)

// Queued is groups that one caller has given to the writer, which owns them until done is closed.
type Queued struct {
	groups []group
	// sendable are those that could be encoded.
	sendable    []*group
	rows, bytes int
	done        chan struct{}
	err         error
}

// Enqueue queues groups for the next commit. They are appended in the order in which they were queued.
func (w *Writer) Enqueue(groups []Group) *Queued {
	q := &Queued{groups: make([]group, len(groups)), sendable: make([]*group, 0, len(groups)), done: make(chan struct{})}
	for i := range groups {
		g := &q.groups[i]
		if err := g.encode(groups[i]); err != nil {
			g.fail(err)
			continue
		}
		q.sendable, q.rows = append(q.sendable, g), q.rows+max(len(g.rows), 1)
		for j := range g.rows {
			q.bytes += len(g.rows[j].Body) + len(g.rows[j].Attachment)
		}
	}
	q.err = w.enqueue(q)
	return q
}

// Wait returns the outcome of each group. They may commit even if ctx is cancelled meanwhile.
func (q *Queued) Wait(ctx context.Context) []Outcome {
	err := q.err
	if err == nil {
		select {
		case <-q.done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return slices.Repeat([]Outcome{{Err: err}}, len(q.groups))
	}
	outcomes := make([]Outcome, len(q.groups))
	for i := range outcomes {
		outcomes[i] = q.groups[i].outcome
	}
	return outcomes
}
