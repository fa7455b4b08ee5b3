package sessions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	// SweepInterval is how often SweepIdle should run.
	SweepInterval  = 15 * time.Second
	idleSweepBatch = 500
	// reportLabel is "none" on a session whose caller never sees the agent's closing message.
	reportLabel = "charter.report"
)

// End ends a session and its descendants, and reports whether any of them left unverified work.
func (m *Manager) End(ctx context.Context, id string) (ended store.SessionState, unverified bool, err error) {
	err = m.Runner.Run(ctx, Target{SessionID: id}, func(s *Step) (err error) {
		unverified, err = endTree(ctx, s)
		ended = s.SessionState
		return err
	})
	if err != nil {
		return ended, false, fmt.Errorf("ending the session: %w", err)
	}
	m.Runner.forget(ended.Session.ID)
	return ended, unverified, nil
}

func endTree(ctx context.Context, s *Step) (unverified bool, _ error) {
	if s.Session.EndedAt != nil {
		return false, nil
	}
	history, err := s.Work(ctx)
	if err != nil {
		return false, err
	}
	tree, err := s.DB.Tree(ctx, s.Session)
	if err != nil {
		return false, err
	}
	var entries []store.Entry
	for _, member := range tree {
		verdict, err := s.unreported(ctx, member.Session, member.Gate, history.Events, "The session wrote files, and ended with no accepted report.")
		if err != nil {
			return false, err
		}
		s.DependOn(member.Version)
		unverified = unverified || len(verdict) > 0
		entries = append(append(entries, verdict...), store.EndEntry(member.Session, s.Caller.Name))
	}
	s.Session.EndedAt = new(time.Time)
	outcome, err := s.Commit(ctx, entries...)
	*s.Session.EndedAt = outcome.Now
	return unverified, err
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
	if err := m.Locker.Update(ctx, state, m.idleChange(ctx, nil)); !errors.Is(err, errSilent) {
		return err
	}
	// Read the bulk of the history before others have to wait.
	compiled, err := m.Locker.Revisions.Get(ctx, state.Fleet.Revision)
	if err != nil {
		return err
	}
	defer m.Runner.forget(id)
	reading := Step{SessionState: state, Compiled: compiled, DB: m.Store.Reader, runner: m.Runner, confirmed: true}
	if _, err := reading.Work(ctx); err != nil {
		return err
	}
	return m.Locker.Update(ctx, state, m.idleChange(ctx, &reading.summary))
}

// errSilent undoes the marking of a session whose history has yet to be read.
var errSilent = errors.New("the session has gone idle")

func (m *Manager) idleChange(ctx context.Context, prepared *summary) func(Locked) error {
	return func(l Locked) error {
		switch idle, err := l.Tx.MarkIdleIfSilent(ctx, l.Session, l.Compiled.SettingsOrDefault().IdleTimeout); {
		case err != nil:
			return fmt.Errorf("marking session %s idle: %w", l.Session.ID, err)
		case !idle:
			return nil
		case prepared == nil:
			return errSilent
		}
		s := m.Runner.lockedStep(l, *prepared)
		history, err := s.Work(ctx)
		if err != nil {
			return err
		}
		verdict, err := s.unreported(ctx, l.Session, history.Gate, history.Events, "The session wrote files, and idled out with no accepted report.")
		if err == nil && len(verdict) > 0 {
			_, err = s.Commit(ctx, verdict...)
		}
		return err
	}
}

// unreported returns the entries that record a session's own writes as unverified, if no verdict covers them.
func (s *Step) unreported(ctx context.Context, session model.Session, gate model.GateState, history []model.Event, reason string) ([]store.Entry, error) {
	if !slices.ContainsFunc(history, func(e model.Event) bool { return e.Seq > gate.SettledSeq && e.SessionID == session.ID }) {
		return nil, nil
	}
	history = slices.Clone(history)
	for i := range history {
		history[i].Own = history[i].SessionID == session.ID
	}
	if !evidence.HasUnreportedWork(history, gate.SettledSeq) {
		return nil, nil
	}
	expectsReport := session.Labels[reportLabel] != "none"
	if !expectsReport {
		reason = "The session wrote files, and its caller passes no report to the gate."
	}
	verdict := model.RecordedVerdict{GateVerdict: model.GateVerdict{Outcome: model.Unverified, Reason: reason}, Revision: s.Fleet.Revision.Number}
	if s.Compiled != nil {
		submission := model.Submission{Session: session.SessionInfo, History: history, ClosedSeq: gate.AcceptedSeq}
		verdict.GateVerdict = s.Compiled.Gate.Unreported(submission, reason)
	}
	if !expectsReport { // Nobody has claimed anything, so there is nothing for a person to look into.
		return []store.Entry{store.VerdictEntry(session, model.System, verdict, "")}, nil
	}
	return UnverifiedEntries(ctx, s.DB, model.System, session, gate, &verdict, "")
}

// UnverifiedEntries returns those of an unverified verdict, which raises an escalation unless the session's last one is still open.
func UnverifiedEntries(ctx context.Context, db store.Reader, actor string, session model.Session, gate model.GateState, verdict *model.RecordedVerdict, report string) ([]store.Entry, error) {
	open, err := db.OpenUnverified(ctx, session, gate)
	if err != nil {
		return nil, err
	}
	if verdict.EscalationID = open; open != "" {
		return []store.Entry{store.VerdictEntry(session, actor, *verdict, report)}, nil
	}
	verdict.EscalationID = store.EscalationID(model.EscalationUnverified, session.ID, strconv.FormatInt(gate.LastVerdictSeq, 10))
	return []store.Entry{
		store.VerdictEntry(session, actor, *verdict, report),
		store.SessionEntry(session, model.EntryEscalationRaised, actor, model.EscalationRaised{
			ID: verdict.EscalationID, Kind: model.EscalationUnverified, Summary: Summarize(nil, verdict.Reason), Agent: session.Agent,
		}),
	}, nil
}
