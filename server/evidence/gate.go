// Package evidence holds an agent's "done" against the record of what it ran.
//
// Observe and Assess reduce each action and result to a few facts as they are recorded. Unmet and
// Verify then judge from those facts alone, so a verdict needs neither output nor file contents.
package evidence

import (
	"regexp"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// Gate judges evidence under one constitution. It is immutable and safe for concurrent use.
type Gate struct {
	constitution *model.Constitution
	// checks always holds the built-in tests check.
	checks  map[string]*check
	answers map[string]*regexp.Regexp
	masker  *mask.Masker
}

// check is a model.Check with its patterns compiled.
type check struct {
	model.Check
	pass, fail *regexp.Regexp
}

// NewGate compiles the gate of a constitution, whose patterns the parser has validated.
func NewGate(c *model.Constitution) *Gate {
	g := &Gate{
		constitution: c,
		checks:       map[string]*check{model.TestsCheck: {Check: model.Check{Name: model.TestsCheck}}},
		answers:      map[string]*regexp.Regexp{},
		masker:       mask.New(c.Privacy.MaskPatterns),
	}
	for _, declared := range c.Checks {
		g.checks[declared.Name] = &check{
			Check: declared,
			pass:  compileOptional("(?m)", declared.PassPattern),
			fail:  compileOptional("(?m)", declared.FailPattern),
		}
	}
	for _, criterion := range c.Criteria {
		g.answers[criterion.Name] = compileOptional("", criterion.Pattern)
	}
	return g
}

// Masker returns the masker of the gate's constitution.
func (g *Gate) Masker() *mask.Masker { return g.masker }

func compileOptional(flags, pattern string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	return regexp.MustCompile(flags + pattern)
}

// check finds a check by name. One that the constitution no longer declares has no patterns, and
// the whole workspace for inputs.
func (g *Gate) check(name string) *check {
	if c, ok := g.checks[name]; ok {
		return c
	}
	return &check{Check: model.Check{Name: name}}
}

// howToRun names what an agent must run to pass the check on the subjects.
func (c *check) howToRun(subjects ...string) string {
	var words []string
	switch {
	case len(c.Commands) > 0:
		pattern := c.Commands[0]
		for _, choices := range [][]string{pattern.Programs, pattern.Subcommands, pattern.Flags, pattern.Args} {
			words = append(words, choices[:min(1, len(choices))]...)
		}
		return "run " + code(append(words, subjects...)...)
	case len(c.Tools) > 0 && len(subjects) > 0:
		return "call " + code(c.Tools[0]) + " on " + list(subjects)
	case len(c.Tools) > 0:
		return "call " + code(c.Tools[0])
	case c.Name == model.TestsCheck:
		return "run the whole test suite"
	default:
		return "run the check " + code(c.Name)
	}
}
