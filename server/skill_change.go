package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// reviewDesk keeps reviews out of the head's lock. A change is first rehearsed with no lock held,
// which leaves its reviews here, and then made under the lock, where it finds them ready.
type reviewDesk struct {
	reader store.Reader
	// arriving holds the files of versions that are not stored yet, by digest.
	arriving map[string][]model.File
	// others are the skills that a new version might duplicate.
	others []model.SkillDocument
	done   map[reviewKey]model.SkillReview
	// locked is set under the lock, where only spare more reviews are made before the change starts over.
	locked bool
	spare  int
}

// reviewKey is all that a review depends on.
type reviewKey struct {
	governance        *revisions.Compiled
	version, previous model.SkillKey
	statements        string
}

func (s *Server) newReviewDesk() *reviewDesk {
	return &reviewDesk{reader: s.store.Reader, arriving: map[string][]model.File{}, done: map[reviewKey]model.SkillReview{}}
}

// under returns the desk for use within a transaction.
func (d reviewDesk) under(tx *store.Tx, spare int) *reviewDesk {
	d.reader, d.locked, d.spare = tx.Reader, true, spare
	return &d
}

func (d *reviewDesk) review(ctx context.Context, g *revisions.Compiled, v model.SkillRecord, previous *model.SkillRecord) (model.SkillReview, error) {
	key := reviewKey{governance: g, version: v.SkillKey, statements: fmt.Sprintf("%q%q", v.GovernanceRefs, v.Constraints)}
	var predecessor *model.SkillProposal
	if previous != nil {
		key.previous, predecessor = previous.SkillKey, new(previous.Proposal(nil))
		if previous.InventoryOnly() {
			predecessor.Constraints = nil // They were said of files that Charter never saw.
		}
	}
	if review, ok := d.done[key]; ok {
		return review, nil
	}
	if d.locked {
		if d.spare--; d.spare < 0 {
			return model.SkillReview{}, revisions.ErrMoved
		}
	}
	files, arriving := d.arriving[v.Digest]
	if !arriving {
		var err error
		if files, err = d.reader.Files(ctx, v.Digest); isAltered(err) {
			d.done[key] = skills.Unreadable(v)
			return d.done[key], nil
		} else if err != nil {
			return model.SkillReview{}, err
		}
	}
	if !d.locked { // Nothing waits for a turn while others wait for its lock.
		done, err := takeTurn(ctx, skillReviews)
		if err != nil {
			return model.SkillReview{}, err
		}
		defer done()
	}
	review, err := g.Reviewer().Review(ctx, v.Proposal(files), predecessor, d.others)
	if err != nil {
		return model.SkillReview{}, err
	}
	d.done[key] = review
	return review, nil
}

func (d *reviewDesk) lifecycle(ctx context.Context, by model.Principal, g *revisions.Compiled, revision int64, versions []model.SkillRecord) *skills.Lifecycle {
	return &skills.Lifecycle{
		Versions: pointersTo(versions), Revision: revision, Quorum: g.SettingsOrDefault().Quorum, Actor: by.Name, Role: by.Role,
		Review: func(v model.SkillRecord, previous *model.SkillRecord) (model.SkillReview, error) {
			return d.review(ctx, g, v, previous)
		},
	}
}

func pointersTo(versions []model.SkillRecord) []*model.SkillRecord {
	return sliceutil.Map(versions, func(v model.SkillRecord) *model.SkillRecord { return &v })
}

// skillChange is one call's change to the versions of one skill.
type skillChange struct {
	by          model.Principal
	fleet, name string
	desk        *reviewDesk
	// apply runs twice: in rehearsal, and under the lock. It returns the version that the call is about.
	apply func(*skills.Lifecycle) (*model.SkillRecord, error)
}

func (c skillChange) run(ctx context.Context, desk *reviewDesk, g *revisions.Compiled, revision int64) (model.SkillRecord, []model.SkillStep, error) {
	versions, err := desk.reader.SkillVersions(ctx, c.fleet, c.name)
	if err != nil {
		return model.SkillRecord{}, nil, err
	}
	l := desk.lifecycle(ctx, c.by, g, revision, versions)
	v, err := c.apply(l)
	if err != nil {
		if len(l.Steps) > 0 && l.Steps[len(l.Steps)-1].Refusal != nil {
			return model.SkillRecord{}, l.Steps, err
		}
		return model.SkillRecord{}, nil, err
	}
	return *v, l.Steps, nil
}

// changeSkill commits a change, and returns its version as stored. A refused approval is committed
// too, and then returned as the error.
func (s *Server) changeSkill(ctx context.Context, c skillChange) (changed model.SkillRecord, _ error) {
	err := revisions.RetryIfMoved(func() error {
		fleet, err := s.store.Fleet(ctx, c.fleet)
		if err != nil {
			return err
		}
		g, err := s.revisions.Live(ctx, fleet)
		if err != nil {
			return err
		}
		var steps []model.SkillStep
		// A retry with nothing left to do commits all the same: the first try may not have reached the standby.
		if changed, steps, err = c.run(ctx, c.desk, g, fleet.Revision.Number); len(steps) == 0 && err != nil {
			return err
		}
		for _, files := range c.desk.arriving {
			if err := s.store.SaveFiles(ctx, files); err != nil {
				return err
			}
		}
		changed, err = s.commitSkillChange(ctx, c, g, fleet.Revision.Number)
		return err
	})
	return changed, err
}

func (s *Server) commitSkillChange(ctx context.Context, c skillChange, g *revisions.Compiled, revision int64) (changed model.SkillRecord, outcome error) {
	err := s.store.Update(ctx, c.fleet, func(tx *store.Tx) error {
		fleet, err := tx.Fleet(ctx, c.fleet)
		if err != nil {
			return err
		}
		if fleet.Revision.Number != revision {
			return revisions.ErrMoved
		}
		var steps []model.SkillStep
		if changed, steps, outcome = c.run(ctx, c.desk.under(tx, 0), g, revision); len(steps) == 0 {
			return outcome
		}
		if err := recordSkillSteps(ctx, tx, steps); err != nil {
			return err
		}
		stored, err := tx.SkillVersions(ctx, c.fleet, c.name)
		if i := slices.IndexFunc(stored, func(v model.SkillRecord) bool { return v.SkillKey == changed.SkillKey }); i >= 0 {
			changed = stored[i]
		}
		return err
	})
	return changed, cmp.Or(err, outcome)
}

func recordSkillSteps(ctx context.Context, tx *store.Tx, steps []model.SkillStep) error {
	for _, step := range steps {
		if err := tx.RecordSkillStep(ctx, step); err != nil {
			return err
		}
		if v := step.After; step.Action == model.ActionRevoked || step.Action == model.ActionSuspended {
			if err := tx.NotifySkillHolders(ctx, v.Fleet, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// changeVersion is changeSkill for a version that must exist.
func (s *Server) changeVersion(ctx context.Context, by model.Principal, key model.SkillKey, change func(*skills.Lifecycle, *model.SkillRecord) error) (model.SkillRecord, error) {
	changed, err := s.changeSkill(ctx, skillChange{
		by: by, fleet: key.Fleet, name: key.Name, desk: s.newReviewDesk(),
		apply: func(l *skills.Lifecycle) (*model.SkillRecord, error) {
			v := l.Find(key.Version)
			if v == nil {
				return nil, errNotStored
			}
			return v, change(l, v)
		},
	})
	if errors.Is(err, errNotStored) {
		err = s.whyNotStored(ctx, by, key)
	}
	return changed, err
}

var errNotStored = errors.New("the fleet has no such version of its own")

func (s *Server) whyNotStored(ctx context.Context, by model.Principal, key model.SkillKey) error {
	fleet, err := s.store.Fleet(ctx, key.Fleet)
	if err != nil {
		return err
	}
	seen, err := s.findSkill(ctx, fleet, key.Name, key.Version)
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

// proposeSkill reviews and stores a proposal by the caller. The session is its provenance, and may be empty.
func (s *Server) proposeSkill(ctx context.Context, fleet model.Fleet, sessionID string, p model.SkillProposal) (_ model.SkillRecord, err error) {
	caller := auth.Caller(ctx)
	if p.Source == "" || caller.Role == model.RoleAgent {
		p.Source = model.SkillGenerated
	}
	if err := skills.Validate(p); err != nil {
		return model.SkillRecord{}, err
	}
	proposed := newSkillRecord(fleet.Name, p, caller.Name)
	if n := len(proposed.GovernanceRefs); n > skills.MaxStatements {
		return model.SkillRecord{}, model.Invalid("governance_refs", "has %d entries with those of %s; the limit is %d", n, model.SkillFile, skills.MaxStatements)
	}
	proposed.SessionID = sessionID
	desk := s.newReviewDesk()
	desk.arriving[proposed.Digest] = p.Files
	if desk.others, err = s.neighbours(ctx, fleet.Name, p.Name); err != nil {
		return model.SkillRecord{}, err
	}
	return s.changeSkill(ctx, skillChange{
		by: caller.Principal, fleet: fleet.Name, name: p.Name, desk: desk,
		apply: func(l *skills.Lifecycle) (*model.SkillRecord, error) { return l.Propose(proposed) },
	})
}

// newSkillRecord gives what it takes from SKILL.md the form in which it is stored, so that a retry compares equal.
func newSkillRecord(fleet string, p model.SkillProposal, proposer string) model.SkillRecord {
	const maxTextBytes = 2048
	stored := func(text string) string { return strings.ReplaceAll(model.Clip(text, maxTextBytes), "\x00", "\uFFFD") }
	v := skills.NewRecord(fleet, p, proposer)
	v.Description, v.GovernanceRefs = stored(v.Description), sliceutil.Map(v.GovernanceRefs, stored)
	return v
}

// flagSkill asks for another look at an approved version. It changes nothing if the version is not
// approved, is flagged already, or last had a flag in these very words cleared.
func (s *Server) flagSkill(ctx context.Context, fleet, name, version, why string) error {
	key := model.SkillKey{Fleet: fleet, Name: name, Version: version}
	_, err := s.changeVersion(ctx, model.Principal{Name: model.System}, key, func(l *skills.Lifecycle, v *model.SkillRecord) error {
		l.Flag(v, why)
		return nil
	})
	return err
}
