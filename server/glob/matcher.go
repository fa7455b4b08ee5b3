package glob

import "github.com/charter-governance/charter/server/model"

// A Matcher holds path globs, read as those of a write rule are.
type Matcher struct {
	globs []Pattern
	// unreadable is set when a glob could not be parsed, and so may match anything.
	unreadable bool
}

// NewMatcher compiles path globs.
func NewMatcher(patterns ...string) *Matcher {
	m := &Matcher{}
	for _, pattern := range patterns {
		globs, err := Parse(pattern)
		m.globs, m.unreadable = append(m.globs, globs...), m.unreadable || err != nil
	}
	for i := range m.globs {
		// A rule takes a plain name for a folder only when the target spells it out. Here a wildcard is enough.
		m.globs[i].impliedTail = false
	}
	return m
}

// Touches reports whether a target may touch any file that the globs match. It errs towards yes,
// as freshness must: an unknown target touches everything, and a folder touches **/*.go.
// Enforcement is narrower, and asks whether the target aims at the glob.
func (m *Matcher) Touches(target model.Target) bool {
	if m.unreadable || target.Certainty == model.Unknown {
		return true
	}
	target.Recursive = target.Recursive || target.Certainty == model.WholeTree
	if target.Certainty == model.Pattern {
		target.Certainty = model.Possible // With dotglob set, a wildcard takes hidden files too.
	}
	for _, p := range appendSpelled(nil, &target, true) {
		for i := range m.globs {
			if m.globs[i].align(&p) != 0 {
				return true
			}
		}
	}
	return false
}

// Touches is Matcher.Touches for one glob.
func Touches(pattern string, target model.Target) bool { return NewMatcher(pattern).Touches(target) }
