package priors

import "github.com/charter-governance/charter/server/model"

// Touches reports whether a target may touch any file that a path glob matches. It errs towards
// yes, as freshness must: an unknown target touches everything, and a folder touches **/*.go.
// Enforcement is narrower, and asks whether the target aims at the glob.
func Touches(pattern string, target model.Target) bool {
	if target.Certainty == model.Unknown {
		return true
	}
	globs, err := parseGlob(pattern)
	if err != nil {
		return false
	}
	for _, p := range new(workspace).appendSpelled(nil, &target, true) {
		p.recursive = p.recursive || target.Certainty == model.WholeTree
		for i := range globs {
			if globs[i].align(&p) != 0 {
				return true
			}
		}
	}
	return false
}
