package skills

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
)

// Reviewer reviews skills against one constitution. It is immutable and safe for concurrent use.
type Reviewer struct {
	constitution *model.Constitution
	policy       *priors.Policy
	// definitions are numbered as constitution.Constraints are.
	definitions copyIndex
	targets     targets
	// gate knows the test runners. It is nil unless a rule guards a command with the tests.
	gate *evidence.Gate
	// required holds the checks that the constitution declares, and the tests if a rule requires them.
	required     map[string]bool
	guardedNames map[string][]guardedName
}

// NewReviewer returns the reviewer for a constitution and the policy compiled from it.
func NewReviewer(c *model.Constitution, policy *priors.Policy) *Reviewer {
	r := &Reviewer{constitution: c, policy: policy, targets: newTargets(c), required: map[string]bool{}, guardedNames: guardedNames(c)}
	for _, rule := range c.Rules {
		for _, e := range rule.Enforce {
			if e.Requires != "" {
				r.required[e.Requires] = true
			}
		}
	}
	if r.required[model.TestsCheck] {
		r.gate = evidence.NewGate(c)
	}
	for _, check := range c.Checks {
		r.required[check.Name] = r.required[check.Name] || check.Name != model.TestsCheck
	}
	lex := lexicon{}
	for _, constraint := range c.Constraints {
		r.definitions.add(statementsOf(readBlocks(constraint.Text, 1, nil), lex))
	}
	return r
}

// Review returns a proposal's findings, the most severe first. previous is the
// approved version, if there is one, and others are the skills that it might duplicate. A proposal
// with no files is an entry of an inventory, and only its references are reviewed. It fails only once ctx has ended.
func (r *Reviewer) Review(ctx context.Context, p model.SkillProposal, previous *model.SkillProposal, others []model.SkillDocument) (model.SkillReview, error) {
	v := r.newReview(ctx, p)
	v.checkReferences()
	if previous != nil {
		v.checkDropped(*previous)
	}
	if len(p.Files) > 0 {
		v.checkName()
		walk := v.checkCommands()
		v.checkAllowedTools()
		v.checkProse(others)
		v.checkSpec()
		walk.noteMentions()
	}
	if v.spent() {
		v.reportLimit("the skill takes more work to review than one skill may",
			"Split the skill, shorten its longest script, or keep bulk data in files that are neither documents nor scripts.")
	}
	if err := ctx.Err(); err != nil {
		return model.SkillReview{}, fmt.Errorf("reviewing skill %s: %w", p.Name, err)
	}
	return v.result(), nil
}

// findingAlteredFiles is the one kind of finding that comes from storage, and not from what a skill says.
const findingAlteredFiles = "altered_files"

// Unreadable stands for the review of a version whose stored files no longer match its digest.
func Unreadable(v model.SkillRecord) model.SkillReview {
	return model.SkillReview{Pins: v.Pins, Findings: []model.SkillFinding{{
		ID: findingAlteredFiles, Kind: findingAlteredFiles, Severity: model.FindingBlocking, File: model.SkillFile,
		Message: "the stored files no longer match their digest",
		Mend:    "Find out who changed the database, and restore the files from a backup.",
	}}}
}

// Holds reports whether findings keep a skill blocked. waived holds the ids of those that an
// approver has waived; it has no effect on a blocking finding.
func Holds(findings []model.SkillFinding, waived map[string]bool) bool {
	return slices.ContainsFunc(findings, func(f model.SkillFinding) bool {
		return f.Severity != model.FindingNote && (f.Severity != model.FindingWaivable || !waived[f.ID])
	})
}

// OwedChecks returns, in order of name, the checks that prove the constraints behind refs.
func (r *Reviewer) OwedChecks(refs []string) []string {
	referred := r.resolve(refs)
	var names []string
	for _, check := range r.constitution.Checks {
		if referred[check.Proves] {
			names = append(names, check.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// resolve returns the ids of the constraints that refs name.
func (r *Reviewer) resolve(refs []string) map[string]bool {
	ids := map[string]bool{}
	for _, ref := range refs {
		for _, constraint := range r.constitution.Resolve(ref) {
			ids[constraint.ID] = true
		}
	}
	return ids
}

// constraintsOf returns the constraints that a rule enforces: the one that its check proves, those
// that it refers to and those that it defines.
func (r *Reviewer) constraintsOf(ruleID, checkName string) []string {
	var ids []string
	if check, found := r.constitution.Check(checkName); found && check.Proves != "" {
		ids = append(ids, check.Proves)
	}
	if rule, found := r.constitution.Rule(ruleID); found {
		ids = append(ids, rule.Refs...)
		for _, constraint := range r.constitution.Constraints {
			if constraint.Source == rule.Source {
				ids = append(ids, constraint.ID)
			}
		}
	}
	return ids
}

func first(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[0]
}

// A review is the work in progress on one proposal.
type review struct {
	*Reviewer
	*budget
	proposal model.SkillProposal
	folder   folder
	lexicon  lexicon
	findings []model.SkillFinding
	pins     map[string]string
	// seen holds, for each thing found, the lines that it was found on.
	seen map[string][]int
	// isAboutHazards is set when the description speaks of harm, so that any command may be an example, and isAboutSafety when that is the skill's subject.
	isAboutHazards, isAboutSafety bool
	// checkBlocks holds a check that each block runs, and unusualAt the lines that have a note on how one is run.
	checkBlocks map[*block]string
	unusualAt   map[model.Position]bool
	// summary is nil unless one is wanted.
	summary *Summary
}

func (r *Reviewer) newReview(ctx context.Context, p model.SkillProposal) *review {
	v := &review{
		Reviewer: r, budget: &budget{ctx: ctx, left: MaxReviewWork}, proposal: p, lexicon: lexicon{}, pins: map[string]string{},
		seen: map[string][]int{}, checkBlocks: map[*block]string{}, unusualAt: map[model.Position]bool{},
	}
	v.folder = readFolder(p, v.budget)
	about := tokenize(p.Name + ", " + model.Clip(v.folder.head.Text("description"), maxDescription))
	v.isAboutHazards, v.isAboutSafety = hazards.in(about), safety.in(about)
	return v
}

// maxFindings bounds what is stored and shown of one review.
const maxFindings = 200

// report adds a finding once. Its id comes from what the skill says (about), and never from a line
// number or the constitution's wording, so that it outlives changes to both.
func (v *review) report(f model.SkillFinding, about string) {
	const idLength = 10
	key := strings.Join([]string{f.Kind, f.File, about}, "\x00")
	lines := v.seen[key]
	if len(lines) > maxFindings || slices.Contains(lines, f.Line) {
		return
	}
	v.seen[key] = append(lines, f.Line)
	f.ID = strings.TrimPrefix(model.Digest(fmt.Append(nil, key, "\x00", len(lines))), model.DigestPrefix)[:idLength]
	v.findings = append(v.findings, f)
}

func (v *review) pin(refs ...string) {
	for _, ref := range refs {
		for _, constraint := range v.constitution.Resolve(ref) {
			v.pins[constraint.ID] = constraint.Digest
		}
	}
}

func (v *review) result() model.SkillReview {
	severities := []model.FindingSeverity{model.FindingBlocking, model.FindingWaivable, model.FindingNote}
	slices.SortStableFunc(v.findings, func(a, b model.SkillFinding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity)),
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	if v.foldNotes(); len(v.findings) > maxFindings {
		hidden := Holds(v.findings[maxFindings:], nil)
		v.findings = v.findings[:maxFindings]
		if hidden { // Waiving the findings that are shown must not release the others.
			v.reportLimit(fmt.Sprintf("the skill has more than the %d findings shown", maxFindings), "Mend these and propose it again.")
		}
	}
	for i := range v.findings { // They quote the skill, and are shown to more people than read its files.
		f := &v.findings[i]
		f.Message, f.Mend = mask.Secrets(f.Message), mask.Secrets(f.Mend)
	}
	return model.SkillReview{Findings: v.findings, Pins: v.pins}
}

// foldNotes keeps the first few notes of each kind, and puts the places of the rest in one. Nobody reads fifty.
func (v *review) foldNotes() {
	const mostOfKind, mostPlaces = 6, 40
	counts, places, folded := map[string]int{}, map[string][]string{}, []model.SkillFinding(nil)
	v.findings = slices.DeleteFunc(v.findings, func(f model.SkillFinding) bool {
		if f.Severity != model.FindingNote || f.Kind == model.FindingSpecDeparture || f.Kind == model.FindingUnprovedConstraint {
			return false
		}
		if counts[f.Kind]++; counts[f.Kind] == mostOfKind+1 {
			folded = append(folded, f)
		} else if counts[f.Kind] > mostOfKind && len(places[f.Kind]) < mostPlaces {
			places[f.Kind] = append(places[f.Kind], model.Position{File: f.File, Line: f.Line}.String())
		}
		return counts[f.Kind] > mostOfKind
	})
	for _, f := range folded {
		if more := counts[f.Kind] - mostOfKind - 1; more > 0 {
			f.Message += fmt.Sprintf("; and %d more of this kind, at %s", more, strings.Join(places[f.Kind], ", "))
		}
		v.findings = append(v.findings, f)
	}
}

func (v *review) reportLimit(message, mend string) {
	v.report(model.SkillFinding{
		Kind: model.FindingReviewLimit, Severity: model.FindingBlocking, File: v.folder.main.path, Message: message, Mend: mend,
	}, message)
}
