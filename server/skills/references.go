package skills

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

func (v *review) checkReferences() {
	for _, ref := range references(v.proposal) {
		if !v.spend(stepCost + lineCost*len(v.constitution.Constraints)) {
			return
		}
		constraints := v.constitution.Resolve(ref.name)
		if len(constraints) == 0 {
			v.report(model.SkillFinding{
				Kind: model.FindingUnknownReference, Severity: model.FindingBlocking, File: ref.at.File, Line: ref.at.Line,
				Message: fmt.Sprintf("the reference %q names no constraint and no canonical source", brief(ref.name)),
				Mend:    v.suggestReference(ref.name),
			}, ref.name)
		}
		for _, constraint := range constraints {
			_, pinned := v.pins[constraint.ID]
			v.pin(constraint.ID)
			if pinned || constraint.Type == gateType || len(v.OwedChecks([]string{constraint.ID})) > 0 {
				continue
			}
			v.report(model.SkillFinding{
				Kind: model.FindingUnprovedConstraint, Severity: model.FindingNote, File: ref.at.File, Line: ref.at.Line, Constraint: constraint.ID,
				Message: fmt.Sprintf("no check proves %s, so nothing will show that the skill keeps to it", constraint.ID),
				Mend:    fmt.Sprintf("Read the skill against %s, or add a check with \"proves: %s\" to charter.yaml.", constraint.Source, constraint.ID),
			}, constraint.ID)
		}
	}
}

// suggestReference offers the constraints whose names share a word with ref, or else any.
func (v *review) suggestReference(ref string) string {
	const most = 8
	var near, all []string
	wanted := v.lexicon.terms(ref)
	for _, constraint := range v.constitution.Constraints {
		all = append(all, constraint.ID)
		if slices.ContainsFunc(v.lexicon.terms(constraint.ID+" "+constraint.SourceName), func(t term) bool { return slices.Contains(wanted, t) }) {
			near = append(near, constraint.ID)
		}
	}
	switch {
	case len(near) > 0:
		return fmt.Sprintf("Did you mean %s? Correct the reference or remove it.", strings.Join(near[:min(len(near), most)], " or "))
	case len(all) > 0:
		return fmt.Sprintf("Remove it, or refer to a constraint of the registry, such as %s.", strings.Join(all[:min(len(all), most)], ", "))
	}
	return "Remove it: this constitution registers no constraints."
}

func (v *review) checkName() {
	for _, constraint := range v.constitution.Constraints {
		// Some hosts know a skill by the name in its frontmatter.
		if source := slug(constraint.SourceName); source != slug(v.proposal.Name) && source != slug(v.folder.head.Text("name")) {
			continue
		}
		v.report(model.SkillFinding{
			Kind: model.FindingReservedName, Severity: model.FindingBlocking,
			File: v.folder.main.path, Line: v.folder.head.Lines["name"], Constraint: constraint.ID,
			Message: fmt.Sprintf("%s is the name of %s, the canonical source of %s", slug(constraint.SourceName), constraint.Source, constraint.ID),
			Mend:    "Choose another name and refer to the constraint. Only an admin's publish changes a canonical source.",
		}, v.proposal.Name)
	}
}

// checkDropped compares constraints and not spellings: a reference may change from a source's name to an id.
func (v *review) checkDropped(previous model.SkillProposal) {
	kept := v.resolve(References(v.proposal))
	for _, id := range slices.Sorted(maps.Keys(v.resolve(References(previous)))) {
		if kept[id] {
			continue
		}
		v.report(model.SkillFinding{
			Kind: model.FindingDroppedReference, Severity: model.FindingWaivable,
			File: v.folder.main.path, Line: v.folder.head.Lines[refsKey], Constraint: id,
			Message: fmt.Sprintf("the approved version %s refers to %s, and this one does not", previous.Version, id),
			Mend:    fmt.Sprintf("Add %s to governance_refs, or have an approver record why it no longer applies.", id),
		}, id)
	}
	stated := map[string]bool{}
	for _, statement := range v.proposal.Constraints {
		stated[slug(statement)] = true
	}
	for _, statement := range previous.Constraints {
		if stated[slug(statement)] {
			continue
		}
		v.report(model.SkillFinding{
			Kind: model.FindingDroppedConstraint, Severity: model.FindingWaivable, File: v.folder.main.path,
			Message: fmt.Sprintf("the approved version %s states %q, and this one does not", previous.Version, brief(statement)),
			Mend:    "State it again under constraints, or have an approver record why it no longer applies.",
		}, slug(statement))
	}
}
