package catalog

import (
	"context"
	"slices"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
)

// A viewer is the member to whom skills are shown. A colleague's proposal tells of the colleague's work,
// so it is hidden until it is approved. The empty viewer, anyone, sees everything.
type viewer string

const anyone viewer = ""

func viewerOf(ctx context.Context) viewer {
	caller := auth.Caller(ctx)
	return viewer(caller.OnlySessionsOf())
}

// sees agrees with store.SkillFilter.ForMember.
func (w viewer) sees(v *model.SkillRecord) bool {
	unreleased := v.State == model.SkillPending || v.State == model.SkillBlocked || v.State == model.SkillRejected || v.State == model.SkillWithdrawn
	return w.owns(v) || !unreleased || v.Proposer == model.Importer
}

func (w viewer) owns(v *model.SkillRecord) bool { return w == anyone || v.Proposer == string(w) }

// shown leaves out the session that a colleague's version came from, and the notes that may name other proposals.
func (w viewer) shown(v model.SkillRecord) model.SkillRecord {
	if !w.owns(&v) {
		v.SessionID = ""
		v.Findings = slices.DeleteFunc(slices.Clone(v.Findings), func(f model.SkillFinding) bool { return f.Kind == model.FindingNearDuplicate })
	}
	return v
}

// visibleAmong returns those of the versions, of which only the keys need be set, that the viewer sees.
func (c *Catalog) visibleAmong(ctx context.Context, w viewer, versions []model.SkillRecord) (visible []model.SkillRecord, _ error) {
	if w == anyone {
		return versions, nil
	}
	for _, v := range versions {
		l, err := readLifecycle(ctx, c.store.Reader, v.Fleet, v.Name)
		if err != nil {
			return nil, err
		}
		if stored := l.Find(v.Version); stored != nil && w.sees(stored) {
			visible = append(visible, v)
		}
	}
	return visible, nil
}
