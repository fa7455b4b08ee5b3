package evidence

import (
	"maps"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/charter-governance/charter/server/model"
)

// The profiles that apply when none of the constitution's does.
const (
	profileDefault  = "default"
	profileDocs     = "docs"
	profileNoChange = "no-changes"
	profileIdle     = "nothing-owed"
)

// work is what a session and its descendants have done since their last closing verdict.
type work struct {
	*record
	// changed lists the files written, less scratch files, sorted.
	changed []string
	// acted is set when the session wrote, ran a guarded action or ran a declared check. Running
	// the tests, and no more, is a way to answer a question.
	acted bool
	debt  *debt
	files map[string]*fileHistory
}

type fileHistory struct {
	// created is set when the first write made the whole file; removed when the last one deleted it.
	created, removed bool
}

func readWork(s *model.Submission) *work {
	w := &work{record: readHistory(s.History), debt: newDebt(), files: map[string]*fileHistory{}}
	for i := range w.actions {
		a := &w.actions[i]
		if !a.own {
			continue
		}
		if a.result != nil {
			w.debt.see(&a.decision.Action, a.result.Facts.SeenMarkers)
		}
		if a.lastSeq() <= s.ClosedSeq {
			continue
		}
		facts := &a.decision.Facts
		w.acted = w.acted || len(facts.Writes)+len(a.decision.Guarded) > 0 ||
			slices.ContainsFunc(facts.Runs, func(run model.CheckRun) bool { return run.Check != model.TestsCheck })
		w.noteWrites(facts)
		// A file tool that failed changed nothing; a shell command may have, before it failed.
		if !isFileTool(a.decision.Action.Tool) || a.result == nil || a.result.ExitCode == nil || *a.result.ExitCode == 0 {
			w.debt.apply(facts, a.seq)
		}
	}
	w.scratch = map[string]bool{}
	for file, history := range w.files {
		// The record cannot tell a new file from one that was overwritten, so the name must agree.
		if history.created && history.removed && scratchName().MatchString(file) {
			w.scratch[file] = true
		} else {
			w.changed = append(w.changed, file)
		}
	}
	slices.Sort(w.changed)
	return w
}

func (w *work) noteWrites(facts *model.ActionFacts) {
	for i, file := range facts.Writes {
		kind := detailOf(facts, i).Kind
		if w.files[file] == nil {
			w.files[file] = &fileHistory{created: kind == model.WriteReplaces}
		}
		w.files[file].removed = kind == model.WriteRemoves || kind == model.WriteMoves
		if kind != model.WriteRemoves {
			continue
		}
		delete(w.debt.open, file)
		if isGlob(file) || path.Ext(file) == "" {
			for other := range w.debt.open {
				if within(other, file) || doublestar.MatchUnvalidated(file, other) {
					delete(w.debt.open, other)
				}
			}
		}
	}
}

func (w *work) gone(file string) bool { return w.files[file] != nil && w.files[file].removed }

// Owed says what a report would owe now: the profile that applies, the criteria to answer and the checks to pass.
func (g *Gate) Owed(s model.Submission) (profile string, criteria []model.Criterion, checks []string) {
	p := g.profile(&s, readWork(&s))
	for _, name := range p.Criteria {
		criteria = append(criteria, g.criterion(name))
	}
	return p.Name, criteria, p.Checks
}

// profile chooses from the record and the session alone, never from the report.
func (g *Gate) profile(s *model.Submission, w *work) model.GateProfile {
	p := g.builtInProfile(w)
	if i := slices.IndexFunc(g.constitution.Profiles, func(p model.GateProfile) bool { return applies(p, s, w) }); i >= 0 {
		p = g.constitution.Profiles[i]
	} else if !w.acted {
		return p
	}
	p.Checks = withSkillChecks(p.Checks, s)
	return p
}

func withSkillChecks(checks []string, s *model.Submission) []string {
	checks = slices.Clone(checks)
	for _, name := range slices.Sorted(maps.Keys(s.OwedChecks)) {
		if !slices.Contains(checks, name) {
			checks = append(checks, name)
		}
	}
	return checks
}

func applies(p model.GateProfile, s *model.Submission, w *work) bool {
	switch {
	case len(p.TaskTypes) > 0 && !slices.Contains(p.TaskTypes, s.Session.TaskType):
		return false
	case len(p.Paths) > 0:
		return len(w.changed) > 0 && !slices.ContainsFunc(w.changed, func(file string) bool { return file == anywhere || !matchesAny(p.Paths, file) })
	default:
		// A task type can owe a first report for work that leaves no trace, such as research.
		return w.acted || len(p.TaskTypes) > 0 && s.ClosedSeq == 0
	}
}

func (g *Gate) builtInProfile(w *work) model.GateProfile {
	p := model.GateProfile{Name: profileDefault, Criteria: model.BuiltinCriteria()}
	switch {
	case !w.acted:
		return model.GateProfile{Name: profileIdle}
	case len(w.changed) == 0:
		p.Name = profileNoChange
	case !slices.ContainsFunc(w.changed, func(file string) bool { return !isDocs(file) }):
		p.Name = profileDocs
		p.Criteria = slices.DeleteFunc(p.Criteria, func(name string) bool { return name == model.CriterionTests || name == model.CriterionEdgeCases })
	default:
		p.Checks = []string{model.TestsCheck}
	}
	for _, criterion := range g.constitution.Criteria {
		p.Criteria = append(p.Criteria, criterion.Name)
	}
	return p
}

func (g *Gate) criterion(name string) model.Criterion {
	if i := slices.IndexFunc(g.constitution.Criteria, func(c model.Criterion) bool { return c.Name == name }); i >= 0 {
		return g.constitution.Criteria[i]
	}
	return model.Criterion{Name: name, Description: criterionAsks[name]}
}

var criterionAsks = map[string]string{
	model.CriterionCodebasePatterns: "Name the existing pattern that the change follows, and where it is used.",
	model.CriterionSimplestSolution: "Say what the solution is, and which alternative was rejected and why.",
	model.CriterionEdgeCases:        "List each edge case that was handled, by its input or condition.",
	model.CriterionTests:            "Paste the command and the closing lines of its latest run.",
	model.CriterionRegressions:      "Name the files that were checked for regressions.",
	model.CriterionUserNeed:         "State what the user needed, in terms of what they can now do.",
}
