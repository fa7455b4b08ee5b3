package skills

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Republish reviews, under a new revision, the versions that are served or await approval.
func (l *Lifecycle) Republish() error {
	// The approved version goes first, since the others are compared with it.
	approved := l.Approved()
	if approved != nil {
		if err := l.reviewApproved(approved); err != nil {
			return err
		}
	}
	for _, v := range l.Versions {
		if v != approved && isWaiting(v) {
			if err := l.refresh(v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Lifecycle) reviewApproved(v *model.SkillRecord) error {
	before := *v
	if err := l.review(v); err != nil {
		return err
	}
	if Held(*v) {
		l.move(v, model.SkillSuspended, model.ActionSuspended, fmt.Sprintf("under revision %d, %s", l.Revision, WhyHeld(*v)))
		return nil
	}
	v.Quorum = before.Quorum // It keeps the quorum that it was approved under.
	why := whatChanged(before.SkillReview, v.SkillReview)
	if why == "" {
		*v = before
		return nil
	}
	if !strings.Contains(v.Flag, why) {
		v.Flag = strings.TrimPrefix(v.Flag+"; "+why, "; ")
	}
	l.record(v, model.ActionFlagged, fmt.Sprintf("under revision %d, %s", l.Revision, why))
	return nil
}

// whatChanged describes the difference between two reviews that calls for another look, or returns "".
func whatChanged(before, after model.SkillReview) string {
	changed := map[string]bool{}
	for _, pins := range []map[string]string{before.Pins, after.Pins} {
		for id := range pins {
			if before.Pins[id] != after.Pins[id] {
				changed[id] = true
			}
		}
	}
	if len(changed) > 0 {
		return strings.Join(slices.Sorted(maps.Keys(changed)), " and ") + " changed since it was reviewed"
	}
	for _, f := range after.Findings {
		// No revision causes a departure from the specification; an earlier release only did not look for one.
		if !hasFinding(before.Findings, f.ID) && f.Kind != model.FindingSpecDeparture {
			return f.Message
		}
	}
	return ""
}

// Claim is what a governance folder says of a skill that it brings.
type Claim struct {
	// Trusted is set when the folder says that it is approved, and the admin asked for that to be honoured.
	Trusted    bool
	Deprecated bool
}

// Import brings in a version from a governance folder, and returns it as it then stands. One that
// exists keeps its state, except that an import which is still pending may yet be trusted.
func (l *Lifecycle) Import(imported model.SkillRecord, claim Claim) (*model.SkillRecord, error) {
	v := l.Find(imported.Version)
	if v == nil || v.InventoryOnly() && !imported.InventoryOnly() {
		return l.importNew(imported, claim)
	}
	if v.Digest != imported.Digest {
		if imported.InventoryOnly() {
			return v, nil
		}
		return nil, errVersionTaken(v, "files")
	}
	if !claim.Trusted || v.State != model.SkillPending || v.Proposer != model.Importer {
		return v, nil
	}
	if err := l.refresh(v); err != nil {
		return nil, err
	}
	if l.mayTrust(v) {
		l.trust(v)
	}
	return v, nil
}

func (l *Lifecycle) importNew(imported model.SkillRecord, claim Claim) (*model.SkillRecord, error) {
	v, err := l.add(imported)
	switch {
	case err != nil:
		return nil, err
	case claim.Deprecated:
		l.move(v, model.SkillDeprecated, model.ActionDeprecated, "capabilities.json lists it as deprecated").First = true
	case claim.Trusted && l.mayTrust(v):
		l.trust(v).First = true
	default:
		l.record(v, model.ActionProposed, v.Reason).First = true
	}
	return v, nil
}

// mayTrust also refuses what a person has turned down, whether it returns with new files or under a new version.
func (l *Lifecycle) mayTrust(v *model.SkillRecord) bool {
	return v.State == model.SkillPending && !l.hasNewerApproved(v) && !slices.ContainsFunc(l.Versions, func(other *model.SkillRecord) bool {
		same := other.Version == v.Version || other.Digest == v.Digest && !v.InventoryOnly()
		return same && (other.State == model.SkillRevoked || other.State == model.SkillRejected)
	})
}

func (l *Lifecycle) trust(v *model.SkillRecord) *model.SkillStep {
	l.supersedeOthers(v)
	return l.move(v, model.SkillApproved, model.ActionImported, "capabilities.json says that it is approved; nobody reviewed it here")
}
