package constitution

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// orgMark goes before the name of an organisation's file in the problems of a fleet's folder.
const orgMark = "org:"

// builder merges two layers. A layer that is absent is empty.
type builder struct {
	*report
	org, fleet *layer
	// published is the layer whose skills are imported.
	published *layer
	out       *model.Constitution

	// The organisation's references resolve among its own constraints, whatever a fleet replaces.
	orgNames, names     names
	sourceIsOverridable map[string]bool
	knownChecks         []string
	// importSeverity is that of a fault in each of out.Imports.
	importSeverity []model.Severity
}

// assemble goes on past errors, so the constitution that it leaves may be incomplete.
func assemble(org, fleet []model.File) *builder {
	b := &builder{report: &report{}, out: &model.Constitution{}, sourceIsOverridable: map[string]bool{}}
	mark := ""
	if fleet != nil {
		mark = orgMark
	}
	b.org, b.fleet = readLayer(b.report, org, true, mark), readLayer(b.report, fleet, false, "")
	if b.published = b.fleet; fleet == nil {
		b.published = b.org
	}
	b.mergeText()
	b.mergeConstraints()
	b.mergeChecks()
	b.mergeTools()
	b.mergeGate()
	b.mergeSettings()
	b.mergeRules()
	b.importSkills(b.published)
	b.org.reportUnused()
	b.fleet.reportUnused()
	return b
}

func (b *builder) mergeText() {
	if !b.org.has(ConstitutionFile) && !b.fleet.has(ConstitutionFile) && !b.org.refused && !b.fleet.refused {
		b.errorf(model.Position{File: ConstitutionFile}, "the file is missing: every governance folder needs one, unless the organisation's has it")
	}
	texts := slices.DeleteFunc(unique([]string{b.org.constitution, b.fleet.constitution}), func(text string) bool {
		return text == "" || text == inheritedConstitution
	})
	b.out.Text = strings.Join(texts, "\n\n") + "\n"
}

func (b *builder) mergeRules() {
	byID := make(map[string]*rule, len(b.org.rules)+len(b.fleet.rules))
	for i := range b.org.rules {
		r := &b.org.rules[i]
		b.link(r, b.orgNames)
		byID[r.ID] = r
	}
	for i := range b.fleet.rules {
		r := &b.fleet.rules[i]
		b.link(r, b.names)
		if inherited := byID[r.ID]; inherited == nil || b.mayReplace(inherited, r) {
			byID[r.ID] = r
		}
	}
	for _, l := range []*layer{b.org, b.fleet} {
		for i := range l.foreign {
			r := &l.foreign[i]
			if twin := byID[r.ID]; twin != nil && twin.FromOrg && !r.FromOrg && twin.Source == r.Source && b.sameText(twin, r) {
				continue
			}
			r.ID = freeID(byID, r.ID, r.Source, path.Join(l.mark, r.file))
			byID[r.ID] = r
		}
	}
	b.out.Rules = make([]model.Rule, 0, len(byID))
	for _, id := range sortedKeys(byID) {
		if r := byID[id]; r.Shadow {
			b.addShadow(r)
		} else {
			b.out.Rules = append(b.out.Rules, r.Rule)
		}
	}
	for _, l := range []*layer{b.org, b.fleet} {
		l.rules, l.foreign = nil, nil // They would hold every file's text while the rest is built.
	}
}

// freeID gives an included rule the first id that no other rule has, so that it never displaces one.
func freeID(taken map[string]*rule, candidates ...string) string {
	for _, id := range candidates {
		if id != "" && taken[id] == nil && !strings.HasPrefix(id, model.BuiltinRulePrefix) {
			return id
		}
	}
	return freeID(taken, candidates[len(candidates)-1]+"+")
}

// mayReplace reports whether a fleet's rule takes the place of the organisation's. A mere copy does not.
func (b *builder) mayReplace(inherited, r *rule) bool {
	switch {
	case b.sameText(inherited, r):
		return false
	case r.Shadow && !inherited.Shadow:
		b.errorf(r.modeAt, "rule %.200q is the organisation's, and a fleet cannot put it in shadow: give this file another name to try it beside that rule", r.ID)
		return false
	case b.isLockedSource(inherited.Source) && inherited.Source == r.Source:
		return false // Reported with the constraint.
	case !b.isLockedSource(inherited.Source) && (inherited.overridable || b.sourceIsOverridable[inherited.Source]):
		return true
	case readStamp(b.fleet.files[r.file]).unedited():
		// Were this a conflict, neither layer could be the first to update a pack that both have.
		b.notef(b.fleet.at(r.file, 0), "the organisation has another version of this pack rule, which applies instead")
		return false
	}
	b.errorf(b.fleet.at(r.file, 0), "rule %.200q is the organisation's and is not overridable: give this file another name to add to it", r.ID)
	return false
}

func (b *builder) sameText(inherited, r *rule) bool {
	theirs, _ := frontmatter.Decode(b.org.files[inherited.file])
	ours, _ := frontmatter.Decode(b.fleet.files[r.file])
	return trimBody(theirs) == trimBody(ours)
}

// link resolves what a rule refers to. An entry that requires an unknown check is reported and left out.
func (b *builder) link(r *rule, n names) {
	for _, ref := range r.refs {
		r.Refs = append(r.Refs, b.resolve(n, ref, model.SeverityError)...)
	}
	r.Refs = unique(r.Refs)
	for _, required := range r.requires {
		if !b.requireCheck(required) {
			r.Enforce = slices.DeleteFunc(r.Enforce, func(e model.Enforcement) bool { return e.Requires == required.name })
		}
	}
}
