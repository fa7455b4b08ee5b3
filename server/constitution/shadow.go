package constitution

import (
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// addShadow keeps a rule in shadow apart from the others, and says so each time: it must not be taken for protection.
func (b *builder) addShadow(r *rule) {
	switch at := r.modeAt; {
	case slices.ContainsFunc(b.out.Constraints, func(c model.Constraint) bool { return c.Source == r.Source }):
		b.errorf(at, "mode: agents read this file as a constraint's canonical source, so it cannot be in shadow: move its enforce list to a rule of its own")
	case len(r.Enforce) == 0:
		b.errorf(at, "mode: a rule in shadow is never shown, and this one has no enforce entries, so it would do nothing: add some, or take the mode out")
	default:
		b.notef(at, "rule %s is in shadow: it is judged and recorded, and stops nothing", r.ID)
	}
	b.out.Shadows = append(b.out.Shadows, r.Rule)
}

// SameEnforcement reports whether two revisions enforce a rule alike, and from the same layer. Its words may differ.
func SameEnforcement(id string, before, after *model.Constitution) bool {
	was, existed := before.Rule(id)
	now, kept := after.Rule(id)
	return existed && kept && was.FromOrg == now.FromOrg && sameMeaning(enforcementSettings(*was), enforcementSettings(*now)) &&
		len(lacking(was.Enforce, now.Enforce))+len(lacking(now.Enforce, was.Enforce)) == 0
}
