package sessions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	// SweepInterval is how often SweepIdle should run.
	SweepInterval  = 15 * time.Second
	idleSweepBatch = 500
)

// End ends a session and its descendants, and reports whether any of them left unverified work.
func (m *Manager) End(ctx context.Context, id string) (ended store.SessionState, unverified bool, err error) {
	ended, err = m.update(ctx, id, func(l Locked) (err error) {
		if unverified, err = endTree(ctx, l, auth.Caller(ctx).Name); err != nil {
			return fmt.Errorf("ending the session: %w", err)
		}
		return nil
	})
	return ended, unverified, err
}

func endTree(ctx context.Context, l Locked, actor string) (unverified bool, _ error) {
	if l.Session.EndedAt != nil {
		return false, nil
	}
	tree, err := l.Tx.Tree(ctx, l.Session)
	if err != nil {
		return false, err
	}
	history, err := l.Tx.History(ctx, l.Session, nil)
	if err != nil {
		return false, err
	}
	for _, member := range tree {
		if member.Session.EndedAt != nil {
			continue
		}
		recorded, err := recordUnreported(ctx, l, member.Session, history, "The session wrote files, and ended with no accepted report.")
		if err != nil {
			return false, err
		}
		unverified = unverified || recorded
		if err := l.Tx.EndSession(ctx, actor, member.Session); err != nil {
			return false, err
		}
	}
	return unverified, l.Tx.NewEpoch(ctx)
}

// SweepIdle marks the sessions that have been silent for their fleet's idle timeout, and records their
// unreported work. They stay usable: an agent may come back, and a later report may still be accepted.
func (m *Manager) SweepIdle(ctx context.Context) error {
	ids, err := m.Store.SessionsDueForIdleCheck(ctx, idleSweepBatch)
	for _, id := range ids {
		err = errors.Join(err, m.markIfIdle(ctx, id))
	}
	return err
}

func (m *Manager) markIfIdle(ctx context.Context, id string) error {
	state, err := m.Store.Session(ctx, allFleets, id)
	if err != nil {
		return err
	}
	return m.Locker.Update(ctx, state, func(l Locked) error {
		idle, err := l.Tx.MarkIdleIfSilent(ctx, l.Session, l.Compiled.SettingsOrDefault().IdleTimeout)
		if err != nil {
			return fmt.Errorf("marking session %s idle: %w", id, err)
		}
		if !idle {
			return nil
		}
		history, err := l.Tx.History(ctx, l.Session, nil)
		if err != nil {
			return err
		}
		_, err = recordUnreported(ctx, l, l.Session, history, "The session wrote files, and idled out with no accepted report.")
		return err
	})
}

// recordUnreported records a session's own writes as unverified if no verdict covers them.
func recordUnreported(ctx context.Context, l Locked, session model.Session, history []model.Event, reason string) (bool, error) {
	history = slices.Clone(history)
	for i := range history {
		history[i].Own = history[i].SessionID == session.ID
	}
	if !evidence.HasUnreportedWork(history, session.Gate.SettledSeq) {
		return false, nil
	}
	verdict := model.RecordedVerdict{GateVerdict: model.GateVerdict{Outcome: model.Unverified, Reason: reason}, Revision: l.Fleet.Revision.Number}
	if l.Compiled != nil {
		submission := model.Submission{Session: session.SessionInfo, History: history, ClosedSeq: session.Gate.AcceptedSeq}
		verdict.GateVerdict = l.Compiled.Gate.Unreported(submission, reason)
	}
	return true, RecordUnverified(ctx, l.Tx, model.System, session, &verdict, "")
}

// RecordUnverified records an unverified verdict, and raises an escalation unless the session's last one is still open.
func RecordUnverified(ctx context.Context, tx *store.Tx, actor string, session model.Session, verdict *model.RecordedVerdict, report string) error {
	open, err := tx.OpenUnverified(ctx, session)
	if err != nil {
		return err
	}
	if verdict.EscalationID = open; open != "" {
		return tx.RecordVerdict(ctx, actor, session, *verdict, report)
	}
	verdict.EscalationID = store.EscalationID(model.EscalationUnverified, session.ID, strconv.FormatInt(session.Gate.LastVerdictSeq, 10))
	if err := tx.RecordVerdict(ctx, actor, session, *verdict, report); err != nil {
		return err
	}
	_, err = tx.Append(ctx, store.SessionEntry(session, model.EntryEscalationRaised, actor, model.EscalationRaised{
		ID: verdict.EscalationID, Kind: model.EscalationUnverified, Summary: Summarize(verdict.Reason), Agent: session.Agent,
	}))
	return err
}
