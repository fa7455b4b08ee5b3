package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// Activator serves approved skills to sessions.
type Activator struct {
	Lookup    auth.Lookup
	Locker    sessions.Locker
	Revisions *revisions.Cache
	Catalog   *Catalog
}

// Activation is a version that a session now holds.
type Activation struct {
	Skill model.SkillRecord
	Files []model.File
	// Checks are those that the session must now pass before its work is accepted.
	Checks []string
}

// Activate records that a session uses the approved version of a skill. A digest, if given, is that
// of the session's own copy, which must be the approved one.
func (a *Activator) Activate(ctx context.Context, sessionID, name, digest string) (activation Activation, _ error) {
	err := revisions.RetryIfMoved(func() error {
		state, err := a.Lookup.Session(ctx, sessionID)
		if err != nil {
			return err
		}
		compiled, err := a.Revisions.Live(ctx, state.Fleet)
		if err != nil {
			return err
		}
		v, err := a.Catalog.find(ctx, viewerOf(ctx), state.Fleet, name, "")
		if err != nil {
			return err
		}
		if err := checkServable(v, digest); err != nil {
			return err
		}
		files, err := a.Catalog.files(ctx, state.Fleet, v)
		if err != nil {
			return err
		}
		activation = Activation{Skill: viewerOf(ctx).shown(v), Files: files, Checks: compiled.Reviewer().OwedChecks(v.GovernanceRefs)}
		return a.record(ctx, state, v, activation.Checks)
	})
	return activation, err
}

func checkServable(v model.SkillRecord, digest string) error {
	switch {
	case v.InventoryOnly():
		return model.Refuse(model.KindPrecondition, "SKILL_NOT_APPROVED", "%s is an entry of the inventory with no files; propose them", v)
	case v.State != model.SkillApproved && v.Reason != "":
		return model.Refuse(model.KindPrecondition, "SKILL_NOT_APPROVED", "no version of %s is approved; %s is %s: %s", v.Name, v.Version, v.State, v.Reason)
	case v.State != model.SkillApproved:
		return model.Refuse(model.KindPrecondition, "SKILL_NOT_APPROVED", "no version of %s is approved; %s is %s", v.Name, v.Version, v.State)
	case digest != "" && !skills.MatchesDigest(v.Digest, digest):
		return model.Refuse(model.KindPrecondition, "DIGEST_MISMATCH",
			"this copy of %s is not the approved version %s; install that with charter skill sync, or propose the changes", v.Name, v.Version)
	}
	return nil
}

// record confirms under the lock that the version is still served. It returns ErrMoved only once
// the lock is released, since the locker would otherwise retry with the same version.
func (a *Activator) record(ctx context.Context, state store.SessionState, v model.SkillRecord, checks []string) error {
	moved := false
	err := a.Locker.Act(ctx, state, func(l sessions.Locked) error {
		if moved = l.Fleet.Revision.Number != state.Fleet.Revision.Number; moved {
			return nil
		}
		versions, err := l.Tx.SkillVersions(ctx, v.Fleet, v.Name)
		if err != nil {
			return fmt.Errorf("reading the versions of %s: %w", v.Name, err)
		}
		approved := func(now model.SkillRecord) bool {
			return now.SkillKey == v.SkillKey && now.State == model.SkillApproved
		}
		if moved = !v.Canonical && !slices.ContainsFunc(versions, approved); moved {
			return nil
		}
		return l.Tx.ActivateSkill(ctx, auth.Caller(ctx).Name, l.Session, model.SkillActivated{
			SkillFleet: v.Fleet, Name: v.Name, Version: v.Version, Digest: v.Digest, Source: v.Source, Canonical: v.Canonical,
			Checks: checks, Revision: l.Fleet.Revision.Number,
		})
	})
	if err == nil && moved {
		return revisions.ErrMoved
	}
	return err
}
