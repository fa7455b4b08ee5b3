package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// Editor proposes versions of skills, and moves them from state to state.
type Editor struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
	Catalog   *Catalog
}

// Propose reviews and stores a proposal by the caller. The session is its provenance, and may be empty.
func (e *Editor) Propose(ctx context.Context, sessionID, fleetName string, p model.SkillProposal) (model.SkillRecord, error) {
	state, err := e.Lookup.SessionOrFleet(ctx, sessionID, fleetName)
	if err != nil {
		return model.SkillRecord{}, err
	}
	caller, fleet := auth.Caller(ctx), state.Fleet.Name
	if p.Source == "" || caller.Role == model.RoleAgent {
		p.Source = model.SkillGenerated
	}
	if !strings.Contains(p.Name, "..") && !strings.HasPrefix(p.Name, "/") { // A path is a mistake, and no title.
		p.Name = cmp.Or(skills.Name(p.Name), p.Name)
	}
	if err := skills.Validate(p); err != nil {
		return model.SkillRecord{}, err
	}
	proposed := NewRecord(fleet, p, caller.Name)
	if n := len(proposed.GovernanceRefs); n > skills.MaxStatements {
		return model.SkillRecord{}, model.Invalid("governance_refs", "has %d entries with those of %s; the limit is %d", n, model.SkillFile, skills.MaxStatements)
	}
	proposed.SessionID = state.Session.ID
	reviews := newReviewCache(e.Store.Reader)
	reviews.newFiles[proposed.Digest] = p.Files
	if reviews.others, err = e.Catalog.possibleDuplicates(ctx, viewerOf(ctx), fleet, p); err != nil {
		return model.SkillRecord{}, err
	}
	stored, err := e.commit(ctx, reviews, edit{
		by: caller.Principal, fleet: fleet, name: p.Name,
		apply: func(l *skills.Lifecycle) (*model.SkillRecord, error) { return l.Propose(proposed) },
	})
	return viewerOf(ctx).shown(stored), err // A colleague may have proposed the same files.
}

// A Decision changes one version through its skill's lifecycle. It is called more than once, and must have no other effect.
type Decision func(*skills.Lifecycle, *model.SkillRecord) error

// Decide makes the caller's decision on a version, and returns the version as stored.
func (e *Editor) Decide(ctx context.Context, ref Ref, decide Decision) (model.SkillRecord, error) {
	fleet, err := e.Lookup.FleetOrOrg(ctx, ref.Fleet)
	if err != nil {
		return model.SkillRecord{}, err
	}
	caller, key := auth.Caller(ctx), model.SkillKey{Fleet: fleet.Name, Name: ref.Name, Version: ref.Version}
	return e.decideAs(ctx, viewerOf(ctx), caller.Principal, key, func(l *skills.Lifecycle, v *model.SkillRecord) error {
		l.Voter = caller
		return decide(l, v)
	})
}

// Revoke ends a version for good, and returns the ids of the sessions that hold it.
func (e *Editor) Revoke(ctx context.Context, ref Ref, reason string) (_ model.SkillRecord, holders []string, _ error) {
	v, err := e.Decide(ctx, ref, func(l *skills.Lifecycle, v *model.SkillRecord) error { return l.Revoke(v, reason) })
	if err != nil {
		return v, nil, err
	}
	holders, err = e.Store.SkillHolders(ctx, v.SkillKey)
	return v, holders, err
}

// Flag asks, in Charter's own name, for another look at an approved version. It changes nothing if
// the version is not approved, is flagged already, or last had a flag with the same text cleared.
func (e *Editor) Flag(ctx context.Context, fleet, name, version, why string) error {
	key := model.SkillKey{Fleet: fleet, Name: name, Version: version}
	_, err := e.decideAs(ctx, anyone, model.Principal{Name: model.System}, key, func(l *skills.Lifecycle, v *model.SkillRecord) error {
		l.Flag(v, why)
		return nil
	})
	return err
}

var errNotStored = errors.New("the fleet has no such version of its own")

func (e *Editor) decideAs(ctx context.Context, w viewer, by model.Principal, key model.SkillKey, decide Decision) (model.SkillRecord, error) {
	changed, err := e.commit(ctx, newReviewCache(e.Store.Reader), edit{
		by: by, fleet: key.Fleet, name: key.Name,
		apply: func(l *skills.Lifecycle) (*model.SkillRecord, error) {
			v := l.Find(key.Version)
			if v == nil || !w.sees(v) {
				return nil, errNotStored
			}
			return v, decide(l, v)
		},
	})
	if errors.Is(err, errNotStored) {
		err = e.explainNotStored(ctx, w, by, key)
	}
	return changed, err
}

// explainNotStored returns the refusal for a version that a fleet may see, but does not own.
func (e *Editor) explainNotStored(ctx context.Context, w viewer, by model.Principal, key model.SkillKey) error {
	fleet, err := e.Store.Fleet(ctx, key.Fleet)
	if err != nil {
		return err
	}
	seen, err := e.Catalog.find(ctx, w, fleet, key.Name, key.Version)
	switch {
	case err != nil:
		return err
	case seen.Canonical:
		return model.Refuse(model.KindPrecondition, "CANONICAL_SKILL", "%s is a constraint's canonical source, which only a publish changes", key.Name)
	case seen.Fleet != model.Org:
		return errNoSkill(key.Fleet, key.Name, key.Version)
	case by.Includes(model.Org):
		return model.Invalid("fleet", "%s belongs to the organisation; give fleet %q", key, model.Org)
	}
	return model.Refuse(model.KindForbidden, "FLEET_FORBIDDEN", "%s belongs to the organisation, which this token does not reach", key)
}

// edit is one call's change to the versions of one skill.
type edit struct {
	by          model.Principal
	fleet, name string
	// apply returns the version that the call is about.
	apply func(*skills.Lifecycle) (*model.SkillRecord, error)
}

// plan works out an edit's steps. A refused approval has both steps to record and an error.
func (d edit) plan(ctx context.Context, reviews *reviewCache, compiled *revisions.Compiled, revision int64) (model.SkillRecord, []model.SkillStep, error) {
	l, err := readLifecycle(ctx, reviews.reader, d.fleet, d.name)
	if err != nil {
		return model.SkillRecord{}, nil, err
	}
	reviews.attach(ctx, l, d.by, compiled, revision)
	v, err := d.apply(l)
	switch {
	case err == nil:
		return *v, l.Steps, nil
	case len(l.Steps) > 0 && l.Steps[len(l.Steps)-1].Refusal != nil:
		return model.SkillRecord{}, l.Steps, err
	}
	return model.SkillRecord{}, nil, err
}

// commit plans an edit without the lock, which fills the cache of reviews, and then makes it under
// the lock. A refused approval is committed too, and then returned as the error.
func (e *Editor) commit(ctx context.Context, reviews *reviewCache, d edit) (changed model.SkillRecord, _ error) {
	err := revisions.RetryIfMoved(func() error {
		fleet, err := e.Store.Fleet(ctx, d.fleet)
		if err != nil {
			return err
		}
		compiled, err := e.Revisions.Live(ctx, fleet)
		if err != nil {
			return err
		}
		// A retry with nothing left to do commits all the same: the first try may not have reached the standby.
		if _, steps, err := d.plan(ctx, reviews, compiled, fleet.Revision.Number); err != nil && len(steps) == 0 {
			return err
		}
		for _, files := range reviews.newFiles {
			if err := e.Store.SaveFiles(ctx, files); err != nil {
				return fmt.Errorf("saving the files of %s: %w", d.name, err)
			}
		}
		changed, err = e.commitLocked(ctx, reviews, d, compiled, fleet.Revision.Number)
		return err
	})
	return changed, err
}

func (e *Editor) commitLocked(ctx context.Context, reviews *reviewCache, d edit, compiled *revisions.Compiled, revision int64) (changed model.SkillRecord, refusal error) {
	err := e.Store.Update(ctx, d.fleet, func(tx *store.Tx) error {
		fleet, err := tx.Fleet(ctx, d.fleet)
		if err != nil {
			return err
		}
		if fleet.Revision.Number != revision {
			return revisions.ErrMoved
		}
		var steps []model.SkillStep
		if changed, steps, refusal = d.plan(ctx, reviews.inTx(tx, 0), compiled, revision); len(steps) == 0 {
			return refusal
		}
		if err := recordSteps(ctx, tx, steps); err != nil {
			return err
		}
		// The database sets the times of a version and its votes.
		stored, err := tx.SkillVersions(ctx, d.fleet, d.name)
		if i := slices.IndexFunc(stored, func(v model.SkillRecord) bool { return v.SkillKey == changed.SkillKey }); i >= 0 {
			changed = stored[i]
		}
		return err
	})
	return changed, cmp.Or(err, refusal)
}

// RecordRefusal adds to a version's history an approval that the caller's role did not permit. It
// appends one entry for each principal and version, so that repeats cannot fill the ledger.
func (e *Editor) RecordRefusal(ctx context.Context, ref Ref, reason string, refusal *model.Error) error {
	fleet, err := e.Lookup.FleetOrOrg(ctx, ref.Fleet)
	if err != nil {
		return err
	}
	caller := auth.Caller(ctx)
	plan := func(r store.Reader) ([]model.SkillStep, error) {
		l, err := readLifecycle(ctx, r, fleet.Name, ref.Name)
		if err != nil {
			return nil, err
		}
		v := l.Find(ref.Version)
		if v == nil {
			return nil, nil
		}
		recorded, err := r.HasSkillRefusal(ctx, v.SkillKey, caller.Name, refusal.Reason)
		if err != nil {
			return nil, fmt.Errorf("looking for an earlier refusal: %w", err)
		}
		if !recorded {
			l.Actor, l.Role, l.Voter = caller.Name, caller.Role, caller
			l.RecordRefusal(v, reason, refusal)
		}
		return l.Steps, nil
	}
	if steps, err := plan(e.Store.Reader); len(steps) == 0 {
		return err
	}
	return e.Store.Update(ctx, fleet.Name, func(tx *store.Tx) error {
		steps, err := plan(tx.Reader)
		if err != nil {
			return err
		}
		return recordSteps(ctx, tx, steps)
	})
}
