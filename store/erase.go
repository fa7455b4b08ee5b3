package store

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/erasure"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	// eraseBatchSize is the most entries that one transaction erases, and so bounds how long agents wait for it.
	eraseBatchSize   = 200
	maxEraseAttempts = 20
	eraseRetryStep   = 25 * time.Millisecond
)

// Erasure is the erasing of text from one ledger.
type Erasure struct {
	Fleet, Actor string
	// Record is the body of the entry that records each batch.
	Record model.TextErased
	// Key is asked for only once there is something to erase.
	Key func() (ed25519.PrivateKey, error)
	// DryRun only counts.
	DryRun bool
}

// errEntriesMoved means that an entry or its session changed between being read and being locked.
var errEntriesMoved = errors.New("the entries to erase have changed")

// EraseEntries erases the text of those of the entries that have any, and reports how many after each batch.
// The entries that record this are about sessionID.
func (s *Store) EraseEntries(ctx context.Context, e Erasure, sessionID string, seqs []int64, progress func(erased int) error) error {
	for chunk := range slices.Chunk(seqs, eraseBatchSize) {
		b, err := s.eraseBatch(ctx, e, sessionID, chunk)
		if err == nil {
			err = progress(len(b.remains))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) eraseBatch(ctx context.Context, e Erasure, sessionID string, seqs []int64) (*batchToErase, error) {
	for attempt := 1; ; attempt++ {
		b, err := s.prepareBatch(ctx, e, seqs)
		if err != nil || len(b.remains) == 0 || e.DryRun {
			return b, err
		}
		key, err := e.Key()
		if err != nil {
			return nil, err
		}
		err = s.Update(ctx, e.Fleet, func(tx *Tx) error { return tx.erase(ctx, e, key, sessionID, b) })
		if !errors.Is(err, errEntriesMoved) {
			return b, err
		}
		if attempt == maxEraseAttempts {
			return nil, model.Refuse(model.KindUnavailable, "ENTRIES_LOCKED", "another transaction, such as a prune, holds the entries; erase again")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Duration(attempt-1) * eraseRetryStep):
		}
	}
}

// batchToErase is worked out before the head is locked.
type batchToErase struct {
	remains []audit.Remains
	// sessions are those of the entries, as they stood then.
	sessions map[string]model.Session
	// held are the entries that have expired, and that a session at work still needs.
	held []int64
}

// textEntry is an entry that may hold text.
type textEntry struct {
	seq int64
	ledger.Content
}

func (t textEntry) sessionID() string { return uuid.UUID(t.SessionID.Bytes).String() }

// erase returns what is left of the entry, and the texts that it loses.
func (t textEntry) erase(sessionOver bool) (left *erasure.Entry, texts []string, err error) {
	if left, err = erasure.Decode(t.Kind, t.Body, t.Attachment); err == nil {
		texts, err = left.Erase(sessionOver)
	}
	if err != nil {
		err = model.Refuse(model.KindDataLoss, "LEDGER_BROKEN", "entry %d of ledger %q is not as Charter writes it: %v", t.seq, t.Fleet, err)
	}
	return left, texts, err
}

// textEntries returns those of the entries that can be erased, and have not been.
func (r Reader) textEntries(ctx context.Context, fleet string, seqs []int64) ([]textEntry, error) {
	return pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (t textEntry, err error) {
		err = row.Scan(&t.seq, &t.Fleet, &t.Kind, &t.Actor, &t.SessionID, &t.AnswersSeq, &t.Body, &t.Attachment)
		return t, err
	}, `
		SELECT seq, fleet, kind, actor, session_id, coalesce(answers_seq, 0), body, coalesce(attachment, '') FROM charter.ledger
		WHERE fleet = $1 AND seq = ANY ($2) AND kind || '' = ANY ($3) AND session_id IS NOT NULL AND NOT `+ledger.IsErased+` ORDER BY seq`,
		fleet, seqs, model.ErasableKinds)
}

func (r Reader) sessionsByID(ctx context.Context, fleet string, ids []string) (map[string]model.Session, error) {
	states, err := pg.Collect(ctx, r.db, scanSession, selectSessions+` WHERE s.fleet = $1 AND s.id = ANY ($2)`, fleet, ids)
	sessions := map[string]model.Session{}
	for _, state := range states {
		sessions[state.Session.ID] = state.Session
	}
	return sessions, err
}

// isOver reports whether a session may lose the id by which it is reopened. One that is halted may not:
// its agent would get a new session, free of the halt.
func isOver(s model.Session) bool { return s.EndedAt != nil && s.Halt.Reason == "" }

func isAtWork(s model.Session) bool { return s.EndedAt == nil && !s.Idle }

func (r Reader) prepareBatch(ctx context.Context, e Erasure, seqs []int64) (*batchToErase, error) {
	entries, err := r.textEntries(ctx, e.Fleet, seqs)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.sessionID()
	}
	sessions, err := r.sessionsByID(ctx, e.Fleet, ids)
	if err != nil {
		return nil, err
	}
	b, expiry := &batchToErase{sessions: map[string]model.Session{}}, e.Record.Scope == model.EraseExpired
	for i, entry := range entries {
		session, known := sessions[ids[i]]
		left, texts, err := entry.erase(isOver(session))
		switch {
		case err != nil:
			return nil, err
		case len(texts) == 0 || expiry && !expires(entry):
			continue
		case expiry && known && isAtWork(session) && (entry.Kind == model.EntrySessionStarted || entry.Kind == model.EntryDelivery && texts[0] == session.Task):
			b.held = append(b.held, entry.seq)
			continue
		case known:
			b.sessions[session.ID] = session
		}
		remains := audit.Remains{Seq: entry.seq, Content: entry.Content, Digest: entry.Digest()}
		if remains.Body, err = ledger.EncodeJSON(left.Body); err != nil {
			return nil, err
		}
		remains.Attachment = left.Attachment
		b.remains = append(b.remains, remains)
	}
	return b, nil
}

// expires is false of the reasons that people give for what they decide.
func expires(entry textEntry) bool {
	switch entry.Kind {
	case model.EntrySessionHalted:
		return entry.Actor == model.System // A rule's halt quotes the action.
	case model.EntrySessionResumed, model.EntryEscalationVoted, model.EntryEscalationResolved:
		return false
	default:
		return true
	}
}

func (tx *Tx) erase(ctx context.Context, e Erasure, key ed25519.PrivateKey, sessionID string, b *batchToErase) error {
	seqs := make([]int64, len(b.remains))
	for i := range b.remains {
		seqs[i] = b.remains[i].Seq
	}
	// A prune locks its rows and then the head, so waiting for them here would deadlock.
	locked, err := tx.db.Exec(ctx, `
		SELECT FROM charter.ledger WHERE fleet = $1 AND seq = ANY ($2) AND NOT `+ledger.IsErased+` FOR NO KEY UPDATE SKIP LOCKED`, e.Fleet, seqs)
	if err != nil {
		return fmt.Errorf("lock the entries: %w", err)
	}
	sessions, err := tx.sessionsByID(ctx, e.Fleet, slices.Collect(maps.Keys(b.sessions)))
	if err != nil {
		return err
	}
	if locked.RowsAffected() != int64(len(seqs)) ||
		!maps.EqualFunc(sessions, b.sessions, func(now, was model.Session) bool { return isOver(now) == isOver(was) && isAtWork(now) == isAtWork(was) }) {
		return errEntriesMoved
	}

	e.Record.Entries = int64(len(seqs))
	record := Entry{Fleet: e.Fleet, SessionID: sessionID, Actor: e.Actor, Body: e.Record}
	for _, session := range sessions {
		// Every replica must read the session, and its workspace's history, again from the start.
		record.Moves = append(record.Moves, returnMoves(session)...)
	}
	if err := audit.Erase(ctx, tx.db.(pgx.Tx), key, record, b.remains); err != nil {
		return err
	}
	return tx.eraseCopies(ctx, b.remains)
}
