// Package revisions compiles stored revisions, caches them, and reads them for callers.
package revisions

import (
	"sync"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/skills"
)

// Compiled is a revision that is ready for use. It never changes, and fleets with the same files share one.
type Compiled struct {
	*model.Constitution
	Policy *priors.Policy
	Gate   *evidence.Gate
	Scopes *attention.Scopes
	// These are built on first use. A check waits for Signs alone, which is quick to build.
	Signs    func() *attention.Signs
	Index    func() *attention.Index
	Reviewer func() *skills.Reviewer
}

func compile(revision *constitution.Revision) *Compiled {
	c := revision.Constitution
	scopes := attention.NewScopes(c)
	return &Compiled{
		Constitution: c,
		Policy:       revision.Policy,
		Gate:         evidence.NewGate(c),
		Scopes:       scopes,
		Signs:        sync.OnceValue(func() *attention.Signs { return attention.NewSigns(scopes) }),
		Index:        sync.OnceValue(func() *attention.Index { return attention.NewIndex(c) }),
		Reviewer:     sync.OnceValue(func() *skills.Reviewer { return skills.NewReviewer(c, revision.Policy) }),
	}
}

// SettingsOrDefault may be called on nil, which stands for a fleet with no constitution.
func (c *Compiled) SettingsOrDefault() model.Settings {
	if c == nil {
		return model.DefaultSettings()
	}
	return c.Settings
}

// Masker may be called on nil too, and then knows only the built-in kinds of secret.
func (c *Compiled) Masker() *mask.Masker {
	if c == nil {
		return nil
	}
	return c.Gate.Masker()
}

// Transition is what a publish does to one fleet's revision.
type Transition struct {
	From, To model.Revision
	// Before is nil when there was no constitution, or none that can still be read.
	Before, After *Compiled
}

// Changes reports whether the fleet gets a new revision.
func (t Transition) Changes() bool { return t.To.Number != t.From.Number }
