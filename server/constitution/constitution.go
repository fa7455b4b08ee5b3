// Package constitution turns governance folders into validated, layered, immutable revisions. It
// is the one parser behind both lint and publish.
//
// ReadDir and ReadSkill read the disk. All else works on sets of files, which it does not trust.
package constitution

import (
	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/skills"
)

// Revision is a constitution and the policy compiled from it.
type Revision struct {
	Constitution *model.Constitution
	Policy       *priors.Policy
}

// Build parses the organisation's folder and a fleet's, merges them and compiles the result.
// Either may be nil. Skills are imported from the fleet's folder if there is one, else from the
// organisation's. The revision is nil if any problem is an error. Where there are two layers, the
// name of an organisation's file in a problem starts with "org:".
func Build(org, fleet []model.File) (*Revision, []model.Problem) {
	b := assemble(org, fleet)
	return b.finish(b.compile())
}

// Lint is Build, with the checks that a folder must pass to be published but need not pass again
// each time that it is loaded.
func Lint(org, fleet []model.File) (*Revision, []model.Problem) {
	b := assemble(org, fleet)
	b.validateImports()
	b.lintFleetTests()
	policy := b.compile()
	b.include(policy.RunExamples())
	b.reportDeadRules()
	b.include(skills.DuplicateDefinitions(withRoutedRules(b.out)))
	b.include(attention.Lint(b.out))
	return b.finish(policy)
}

func (b *builder) compile() *priors.Policy {
	rules := b.out.AllRules()
	b.out.WatchesHosts, b.out.GuardedNames = priors.WatchesHosts(rules), priors.GuardedNames(rules)
	policy, problems := priors.Compile(b.out)
	b.include(problems)
	return policy
}

func (b *builder) finish(policy *priors.Policy) (*Revision, []model.Problem) {
	if b.errors() > 0 {
		return nil, b.sorted()
	}
	return &Revision{Constitution: b.out, Policy: policy}, b.sorted()
}

// Listing is what a folder holds, as far as it can be read.
type Listing struct {
	// Rules are those of both layers, sorted by id.
	Rules []model.Rule
	// Skills are the skill folders, and then the entries of capabilities.json that have none.
	Skills []ListedSkill
}

// ListedSkill is a skill, by the name that it gives itself, and the file that declares it.
type ListedSkill struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// List returns the rules and skills that Build finds, even when it also finds errors.
func List(org, fleet []model.File) Listing {
	b := assemble(org, fleet)
	listing := Listing{Rules: b.out.AllRules(), Skills: []ListedSkill{}}
	for _, s := range b.published.skills {
		listing.Skills = append(listing.Skills, ListedSkill{Name: s.title, Source: shown(s.main)})
	}
	for _, imp := range b.out.Imports {
		if len(imp.Files) == 0 {
			listing.Skills = append(listing.Skills, ListedSkill{Name: imp.Name, Source: CapabilitiesFile})
		}
	}
	return listing
}
