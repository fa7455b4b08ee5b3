package watch

import (
	"context"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	batchSize   = 500
	readTimeout = 30 * time.Second
	// cursorInterval spaces the messages that only move the cursor over filtered-out entries.
	cursorInterval = time.Second
)

// Request describes a stream.
type Request struct {
	// Filter selects every ledger that the caller may read, unless it names a fleet or a session.
	Filter store.EventFilter
	// Cursor resumes an earlier stream. Without one it starts at the present, or FromStart.
	Cursor    string
	FromStart bool
	// Readmit checks the caller's token again, and returns a context that holds the caller as of now.
	Readmit func(context.Context) (context.Context, error)
	// Send delivers entries with the cursor that resumes after them. It may block.
	Send func(events []store.Event, cursor string) error
}

// stream reads the ledgers at its reader's pace, so it buffers one message at most and holds a
// connection only while it reads.
type stream struct {
	*Watcher
	req    Request
	cursor cursor
	caller model.Caller
	// authorizedAt is the organisation's head when the caller was last authorised. Every change
	// to a principal or its tokens moves that head.
	authorizedAt int64
	sentAt       time.Time
	cursorUnsent bool
}

// Watch streams entries until ctx ends, the caller loses access, or the reader stalls.
func (w *Watcher) Watch(ctx context.Context, req Request) (err error) {
	if req.Filter.Fleet != "" || req.Filter.SessionID != "" {
		if req.Filter.Fleet, err = w.ledgerOf(ctx, req.Filter); err != nil {
			return err
		}
	}
	s := &stream{Watcher: w, req: req, caller: auth.Caller(ctx), authorizedAt: -1}
	if err := s.begin(ctx); err != nil {
		return err
	}
	return s.follow(ctx)
}

func (s *stream) covers(fleet string) bool {
	return mayRead(s.caller, fleet) && (s.req.Filter.Fleet == "" || s.req.Filter.Fleet == fleet)
}

// begin works out where the stream starts, and sends that cursor.
func (s *stream) begin(ctx context.Context) (err error) {
	if s.cursor, err = parseCursor(s.req.Cursor); err != nil {
		return err
	}
	for fleet, at := range s.cursor {
		if s.covers(fleet) {
			if err := s.checkPosition(ctx, fleet, at); err != nil {
				return err
			}
		}
	}
	// The shared poll may be older than this call, and the stream must start no earlier than that.
	heads, err := s.store.Heads(ctx)
	if err != nil {
		return err
	}
	for _, head := range heads {
		if !s.covers(head.Fleet) {
			continue
		}
		if at := s.positionIn(head); s.req.Cursor == "" && !s.req.FromStart {
			s.cursor[head.Fleet] = at.movedTo(head.Receipt)
		}
	}
	return s.send(ctx, nil)
}

// positionIn returns the stream's position in a ledger. One that is new to it is read from the start.
func (s *stream) positionIn(head store.Head) position {
	if _, known := s.cursor[head.Fleet]; !known {
		s.cursor[head.Fleet] = position{prunedBefore: head.AnchorSeq, hashPrefix: hashPrefix(make([]byte, len(head.Hash)))}
	}
	return s.cursor[head.Fleet]
}

func (s *stream) follow(ctx context.Context) error {
	for {
		heads, staleAt, err := s.latestHeads(ctx)
		if err != nil {
			return err
		}
		behind, err := s.sendRound(ctx, heads)
		if err != nil {
			return err
		}
		if behind {
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(staleAt)):
		}
	}
}

// sendRound sends one batch from each ledger that has moved, so that a busy one cannot starve the rest.
func (s *stream) sendRound(ctx context.Context, heads []store.Head) (behind bool, _ error) {
	if err := s.reauthorize(ctx, heads[0]); err != nil {
		return false, err
	}
	for _, head := range heads {
		if !s.covers(head.Fleet) {
			continue
		}
		events, more, err := s.advance(ctx, head)
		if err == nil && len(events) > 0 {
			err = s.send(ctx, events)
		}
		if err != nil {
			return false, err
		}
		behind = behind || more
	}
	if s.cursorUnsent && time.Since(s.sentAt) >= cursorInterval {
		return behind, s.send(ctx, nil)
	}
	return behind, nil
}

// reauthorize runs after the heads were read, so nothing committed after a revocation is sent.
func (s *stream) reauthorize(ctx context.Context, org store.Head) error {
	if org.Seq == s.authorizedAt && s.caller.InTime(time.Now()) {
		return nil
	}
	ctx, err := s.req.Readmit(ctx)
	if err != nil {
		return err
	}
	s.caller, s.authorizedAt = auth.Caller(ctx), org.Seq
	if fleet := s.req.Filter.Fleet; fleet != "" && !s.covers(fleet) {
		return auth.ErrForeignFleet(fleet)
	}
	return nil
}

// advance reads the next entries up to a head, and moves the cursor past them.
func (s *stream) advance(ctx context.Context, head store.Head) (events []store.Event, more bool, err error) {
	at := s.positionIn(head)
	if at == at.movedTo(head.Receipt) {
		return nil, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	filter := s.req.Filter
	filter.Fleet, filter.After, filter.Before = head.Fleet, at.seq, head.Seq+1
	filter.StartedBy = s.caller.OnlySessionsOf()
	if events, more, err = s.store.Events(ctx, filter, batchSize); err != nil {
		return nil, false, err
	}
	// This comes after the read, so that a prune that ran meanwhile is seen.
	if err := s.checkPosition(ctx, head.Fleet, at); err != nil {
		return nil, false, err
	}
	if head.Seq <= at.seq {
		return nil, false, nil // The cursor came from a replica that had polled later.
	}
	reached := head.Receipt
	if more {
		reached = events[len(events)-1].Receipt
	}
	s.cursor[head.Fleet], s.cursorUnsent = at.movedTo(reached), true
	return events, more, nil
}

// checkPosition refuses a position from which the stream could not go on without a gap.
func (s *stream) checkPosition(ctx context.Context, fleet string, at position) error {
	hash, anchorSeq, err := s.store.HashAt(ctx, fleet, at.seq)
	switch {
	case err != nil:
		return err
	case hash == nil && at.seq > anchorSeq, hash != nil && hashPrefix(hash) != at.hashPrefix:
		return model.Refuse(model.KindPrecondition, "CURSOR_DIVERGED",
			"ledger %q no longer has the cursor's entry %d: the database was restored, altered or replaced; watch again without a cursor", fleet, at.seq)
	case anchorSeq > max(at.seq, at.prunedBefore) && wantsPrunable(s.req.Filter.Kinds):
		return model.Refuse(model.KindPrecondition, "CURSOR_PRUNED",
			"ledger %q was pruned through entry %d, and the cursor is at %d; watch again without a cursor", fleet, anchorSeq, at.seq)
	}
	return nil
}

// send gives up on a reader that has stalled. Ending the call is what releases the blocked Send.
func (s *stream) send(ctx context.Context, events []store.Event) error {
	cursor, sent := s.cursor.String(), make(chan error, 1)
	go func() { sent <- s.req.Send(events, cursor) }()
	select {
	case err := <-sent:
		s.sentAt, s.cursorUnsent = time.Now(), false
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.StallLimit):
		return model.Refuse(model.KindOverloaded, "READER_TOO_SLOW", "the stream was not read for %s; resume from the last cursor", s.StallLimit)
	}
}

// wantsPrunable reports whether a filter lets through any kind that pruning drops.
func wantsPrunable(kinds []string) bool {
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind string) bool { return model.EntryKind(kind).Prunable() })
}
