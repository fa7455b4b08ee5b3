package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// Ref names a version as a request does. An empty Fleet is the caller's only one.
type Ref struct{ Fleet, Name, Version string }

// NewRecord returns the record of a proposal. What it takes from SKILL.md has the form in which it
// is stored, so that a retry compares equal.
func NewRecord(fleet string, p model.SkillProposal, proposer string) model.SkillRecord {
	const maxTextBytes = 2048
	stored := func(text string) string { return strings.ReplaceAll(model.Clip(text, maxTextBytes), "\x00", "\uFFFD") }
	v := skills.NewRecord(fleet, p, proposer)
	v.Description, v.GovernanceRefs = stored(v.Description), sliceutil.Map(v.GovernanceRefs, stored)
	return v
}

// canonicalRecord describes a skill that is part of a revision, and so has no row of its own.
func canonicalRecord(p model.SkillProposal, revision model.Revision) model.SkillRecord {
	v := NewRecord(revision.Fleet, p, revision.PublishedBy)
	v.State, v.Canonical, v.Source = model.SkillApproved, true, model.SkillCurated
	v.Revision, v.ProposedAt, v.Reason = revision.Number, revision.PublishedAt, "it is a constraint's canonical source"
	return v
}

// versionsIn returns the organisation's versions in the given states, and then the fleet's.
func versionsIn(ctx context.Context, r store.Reader, fleet string, states ...model.SkillState) ([]model.SkillRecord, error) {
	versions, err := r.Skills(ctx, store.SkillFilter{FleetScope: model.FleetScope{Fleets: []string{fleet}}, States: states}, model.SkillKey{}, 0)
	if err != nil {
		return nil, fmt.Errorf("listing the skills of %s: %w", fleet, err)
	}
	return versions, nil
}

// readLifecycle returns a fleet's own versions of one skill, with no actor and no reviewer yet.
func readLifecycle(ctx context.Context, r store.Reader, fleet, name string) (*skills.Lifecycle, error) {
	versions, err := r.SkillVersions(ctx, fleet, name)
	if err != nil {
		return nil, fmt.Errorf("reading the versions of %s: %w", name, err)
	}
	return &skills.Lifecycle{Versions: sliceutil.Map(versions, func(v model.SkillRecord) *model.SkillRecord { return &v })}, nil
}

// recordSteps stores what a lifecycle did, and tells the sessions that hold a version which is no longer served.
func recordSteps(ctx context.Context, tx *store.Tx, steps []model.SkillStep) error {
	for _, step := range steps {
		v := step.After
		if err := tx.RecordSkillStep(ctx, step); err != nil {
			return fmt.Errorf("recording that %s is %s: %w", v, step.Action, err)
		}
		if step.Action == model.ActionRevoked || step.Action == model.ActionSuspended {
			if err := tx.NotifySkillHolders(ctx, v.Fleet, v); err != nil {
				return fmt.Errorf("notifying the holders of %s: %w", v, err)
			}
		}
	}
	return nil
}

// isAltered reports whether stored files failed their digest. Callers then drop that one skill, and serve the rest.
func isAltered(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Kind == model.KindDataLoss
}

func errNoSkill(fleet, name, version string) error {
	if version != "" {
		name += "@" + version
	}
	return model.Refuse(model.KindNotFound, "SKILL_NOT_FOUND", "fleet %q has no skill %q", fleet, name)
}
