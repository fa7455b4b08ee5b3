// Package privacy erases text from the record: when an admin asks, and when it has expired.
package privacy

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

// Eraser is the only use case that changes what the ledger holds.
type Eraser struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
	// Keys has the key that signs erasures.
	Keys audit.KeySource
}

// Request names one entry, one session or one principal.
type Request struct {
	Fleet, Entry, SessionID, Principal string
	Reason                             string
	DryRun                             bool
}

// Progress is how far an erasure has come in one ledger.
type Progress struct {
	Fleet string
	// Sessions counts those whose text was asked for, and that had any.
	Entries, Sessions int64
	// Done is set on the last report about a ledger.
	Done bool
}

// Erase reports after each batch, and at the end of each ledger. If it is cut short, the same request finishes the work.
func (e *Eraser) Erase(ctx context.Context, req Request, report func(Progress) error) error {
	switch named := slices.DeleteFunc([]string{req.Entry, req.SessionID, req.Principal}, func(name string) bool { return name == "" }); {
	case len(named) != 1:
		return model.Invalid("entry", "exactly one of entry, session_id and principal is required")
	case req.Entry != "":
		return e.eraseEntry(ctx, req, report)
	case req.SessionID != "":
		return e.eraseSession(ctx, req, report)
	default:
		return e.erasePrincipal(ctx, req, report)
	}
}

func (e *Eraser) signingKey(ctx context.Context, actor string) func() (ed25519.PrivateKey, error) {
	return sync.OnceValues(func() (ed25519.PrivateKey, error) { return e.Store.Auditor().SigningKey(ctx, e.Keys, actor) })
}

// job is one request at work on one ledger.
type job struct {
	Progress
	store   *store.Store
	erasure store.Erasure
	report  func(Progress) error
	// seen holds the entries that were passed on already, so that a dry run counts each once.
	seen map[int64]bool
}

func (e *Eraser) newJob(ctx context.Context, req Request, fleet string, scope model.ErasureScope, target string, report func(Progress) error) *job {
	actor := auth.Caller(ctx).Name
	return &job{Progress: Progress{Fleet: fleet}, store: e.Store, report: report, seen: map[int64]bool{}, erasure: store.Erasure{
		Fleet: fleet, Actor: actor, Key: e.signingKey(ctx, actor), DryRun: req.DryRun,
		Record: model.TextErased{Scope: scope, Target: target, Reason: req.Reason},
	}}
}

func (j *job) erase(ctx context.Context, sessionID string, seqs []int64) error {
	if j.erasure.DryRun {
		seqs = slices.DeleteFunc(slices.Clone(seqs), func(seq int64) bool { return j.seen[seq] })
		for _, seq := range seqs {
			j.seen[seq] = true
		}
	}
	return j.store.EraseEntries(ctx, j.erasure, sessionID, seqs, func(erased int) error {
		if j.Entries += int64(erased); erased == 0 {
			return nil
		}
		return j.report(j.Progress)
	})
}

func (j *job) finish() error {
	j.Done = true
	return j.report(j.Progress)
}

func (e *Eraser) eraseEntry(ctx context.Context, req Request, report func(Progress) error) error {
	entry, err := e.findEntry(ctx, req)
	if err != nil {
		return err
	}
	if entry.SessionID == "" || !entry.Kind.Erasable() {
		return model.Refuse(model.KindPrecondition, "NOT_ERASABLE", "entry %d is of kind %s, and holds no text of a session", entry.Seq, entry.Kind)
	}
	state, err := e.Lookup.Session(ctx, entry.SessionID)
	if err != nil {
		return err
	}
	j := e.newJob(ctx, req, entry.Fleet, model.EraseEntry, fmt.Sprintf("%s:%d", entry.Fleet, entry.Seq), report)
	seqs, err := withCopies(ctx, e.Store.Reader, state.Session, entry)
	if err != nil {
		return fmt.Errorf("finding the copies of the entry's text: %w", err)
	}
	if err := j.erase(ctx, entry.SessionID, seqs); err != nil {
		return err
	}
	j.Sessions = min(j.Entries, 1)
	return j.finish()
}

// findEntry takes SEQ, FLEET:SEQ or the id of a decision.
func (e *Eraser) findEntry(ctx context.Context, req Request) (store.Event, error) {
	parts := strings.Split(req.Entry, ":")
	if len(parts) == 1 {
		parts = []string{req.Fleet, req.Entry}
	}
	seq, err := strconv.ParseInt(parts[1], 10, 63)
	if err != nil || seq < 1 || len(parts) > 3 {
		return store.Event{}, model.Invalid("entry", "%q is neither a seq, FLEET:SEQ nor the id of a decision", req.Entry)
	}
	if req.Fleet != "" && req.Fleet != parts[0] {
		return store.Event{}, model.Invalid("entry", "%q is not in fleet %q", req.Entry, req.Fleet)
	}
	fleet, err := e.Lookup.FleetOrOrg(ctx, parts[0])
	if err != nil {
		return store.Event{}, err
	}
	found, _, err := e.Store.Events(ctx, store.EventFilter{Fleet: fleet.Name, After: seq - 1, Before: seq + 1}, 1)
	if err != nil {
		return store.Event{}, err
	}
	if len(found) == 0 || len(parts) == 3 && found[0].ID() != req.Entry {
		return store.Event{}, model.Refuse(model.KindNotFound, "ENTRY_NOT_FOUND", "ledger %q has no entry %q", fleet.Name, req.Entry)
	}
	return found[0], nil
}

func (e *Eraser) eraseSession(ctx context.Context, req Request, report func(Progress) error) error {
	state, err := e.Lookup.Session(ctx, req.SessionID)
	if err == nil {
		err = e.Lookup.RequireFleetOf(ctx, state, req.Fleet)
	}
	if err != nil {
		return err
	}
	j := e.newJob(ctx, req, state.Fleet.Name, model.EraseSession, state.Session.ID, report)
	if _, err := j.eraseTree(ctx, state.Session); err != nil {
		return err
	}
	return j.finish()
}

// eraseTree erases a session and its descendants, and returns their ids.
func (j *job) eraseTree(ctx context.Context, top model.Session) ([]string, error) {
	ids, err := j.store.TreeIDs(ctx, top)
	if err != nil {
		return nil, err
	}
	// The copies go first, because it takes the text to find them.
	copies, err := copiesOutside(ctx, j.store.Reader, top, ids)
	if err != nil {
		return nil, fmt.Errorf("finding the copies of the session's text: %w", err)
	}
	halts, err := haltsOutside(ctx, j.store.Reader, top.Fleet, ids)
	if err != nil {
		return nil, fmt.Errorf("finding the copies of the session's halts: %w", err)
	}
	if err := j.erase(ctx, top.ID, append(copies, halts...)); err != nil {
		return nil, err
	}
	for _, id := range ids {
		before := j.Entries
		if err := j.eraseOwn(ctx, id); err != nil {
			return nil, err
		}
		j.Sessions += min(j.Entries-before, 1)
	}
	return ids, nil
}

// eraseOwn looks a second time, since a verdict that came between two batches may quote the later one.
func (j *job) eraseOwn(ctx context.Context, id string) error {
	var last int64
	for range 2 {
		seqs, err := j.store.EntriesOfSessions(ctx, j.Fleet, []string{id}, model.ErasableKinds)
		if err != nil {
			return err
		}
		if seqs = slices.DeleteFunc(seqs, func(seq int64) bool { return seq <= last }); len(seqs) == 0 {
			break
		}
		if err := j.erase(ctx, id, seqs); err != nil {
			return err
		}
		last = seqs[len(seqs)-1]
	}
	return nil
}

func (e *Eraser) erasePrincipal(ctx context.Context, req Request, report func(Progress) error) error {
	scope, err := e.Lookup.ListScope(ctx, req.Fleet)
	if err != nil {
		return err
	}
	fleets, err := e.Store.Fleets(ctx, scope, "", 0)
	if err != nil {
		return err
	}
	anySession := false
	for _, fleet := range fleets {
		ids, err := e.Store.SessionsStartedBy(ctx, fleet.Name, req.Principal)
		if err == nil && len(ids) > 0 {
			anySession, err = true, e.newJob(ctx, req, fleet.Name, model.ErasePrincipal, req.Principal, report).eraseTrees(ctx, ids)
		}
		if err != nil {
			return err
		}
	}
	if !anySession { // A misspelt name must not pass for a person of whom nothing is stored.
		_, err = e.Store.Principal(ctx, auth.Caller(ctx).FleetScope, req.Principal)
	}
	return err
}

func (j *job) eraseTrees(ctx context.Context, ids []string) error {
	done := map[string]bool{}
	for _, id := range ids {
		if done[id] {
			continue
		}
		state, err := j.store.Session(ctx, model.FleetScope{Fleets: []string{j.Fleet}}, id)
		if err != nil {
			return err
		}
		tree, err := j.eraseTree(ctx, state.Session)
		if err != nil {
			return err
		}
		for _, member := range tree {
			done[member] = true
		}
	}
	return j.finish()
}
