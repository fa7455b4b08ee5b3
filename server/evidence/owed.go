package evidence

import (
	"cmp"
	"maps"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// The profiles that apply when none of the constitution's does.
const (
	profileDefault  = "default"
	profileDocs     = "docs"
	profileConfig   = "config"
	profileNoChange = "no-changes"
	profileIdle     = "nothing-owed"
)

// work is what a session and its descendants have done since their last closing verdict.
type work struct {
	*record
	// changed lists the paths whose contents may differ, sorted; files says what became of each.
	changed []string
	files   map[string]change
	// actedSeq is the latest event at which the session changed a file, ran a guarded action or ran
	// a declared check. Running the tests, and no more, is a way to answer a question.
	actedSeq int64
	// wideSeq is the latest change that names no one file.
	wideSeq int64
	debt    *debt
}

func (w *work) acted() bool { return w.actedSeq > 0 }

func readWork(s *model.Submission) *work {
	w := &work{record: readHistory(s.History), debt: newDebt(), files: map[string]change{}}
	for _, c := range w.changes(s.ClosedSeq, s.WorkspaceDigest) {
		w.changed, w.files[c.path], w.actedSeq = append(w.changed, c.path), c, max(w.actedSeq, c.seq)
		if c.path == anywhere || isGlob(c.path) {
			w.wideSeq = max(w.wideSeq, c.seq)
		}
	}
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
		if len(a.decision.Guarded) > 0 || slices.ContainsFunc(facts.Runs, func(run model.CheckRun) bool { return run.Check != model.TestsCheck }) {
			w.actedSeq = max(w.actedSeq, a.seq)
		}
		w.debt.forgetRemoved(facts)
		// A file tool that failed changed nothing; a shell command may have, before it failed.
		if !isFileTool(a.decision.Action.Tool) || a.result == nil || a.result.ExitCode == nil || *a.result.ExitCode == 0 {
			w.debt.apply(facts, a.seq)
		}
	}
	return w
}

// gone reports whether a file was deleted, or ended as it began.
func (w *work) gone(file string) bool {
	c, changed := w.files[file]
	return c.gone || !changed
}

// Owed says what a report would owe now: the profile that applies, the criteria to answer and the checks to pass.
func (g *Gate) Owed(s model.Submission) (profile string, criteria []model.Criterion, checks []string) {
	p := g.profile(&s, readWork(&s))
	for _, name := range p.Criteria {
		criteria = append(criteria, g.criterion(name))
	}
	return p.Name, criteria, p.Checks
}

// Style says who answers the six criteria.
func (g *Gate) Style() model.ReportStyle {
	return cmp.Or(g.constitution.Settings.Report, model.ReportWritten)
}

func (g *Gate) assembles() bool { return g.Style() == model.ReportAssembled }

// profile chooses from the record and the session alone, never from the report.
func (g *Gate) profile(s *model.Submission, w *work) model.GateProfile {
	p := g.builtInProfile(w)
	if i := slices.IndexFunc(g.constitution.Profiles, func(p model.GateProfile) bool { return applies(p, s, w) }); i >= 0 {
		p = forFiles(g.constitution.Profiles[i], w.changed)
	} else if !w.acted() {
		return p
	}
	if g.assembles() {
		g.addPartialProfiles(&p, s, w)
	}
	p.Checks = withSkillChecks(p.Checks, s)
	return p
}

// forFiles drops the tests that a profile owes only by default, if none of the files is code.
func forFiles(p model.GateProfile, files []string) model.GateProfile {
	if p.TestsOnlyForCode && !slices.ContainsFunc(files, owesTests) {
		p.Checks = slices.DeleteFunc(slices.Clone(p.Checks), func(name string) bool { return name == model.TestsCheck })
	}
	return p
}

// addPartialProfiles adds what each profile owes that matches only some of the changed files. The
// assembled default asks little, so one more file would otherwise lift all that a profile asks.
func (g *Gate) addPartialProfiles(p *model.GateProfile, s *model.Submission, w *work) {
	left := slices.Clone(w.changed)
	for _, other := range g.constitution.Profiles {
		if len(other.TaskTypes) > 0 && !slices.Contains(other.TaskTypes, s.Session.TaskType) {
			continue
		}
		matched := slices.DeleteFunc(slices.Clone(left), func(file string) bool { return !matchesAny(other.Paths, file) })
		if other.Name == p.Name {
			return
		} else if len(matched) == 0 {
			continue
		}
		left = slices.DeleteFunc(left, func(file string) bool { return matchesAny(other.Paths, file) })
		other = forFiles(other, matched)
		p.Criteria, p.Checks = union(p.Criteria, other.Criteria), union(p.Checks, other.Checks)
		p.WholeSuite = p.WholeSuite || other.WholeSuite
	}
}

func union(names, more []string) []string {
	names = slices.Clone(names)
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func withSkillChecks(checks []string, s *model.Submission) []string {
	return union(checks, slices.Sorted(maps.Keys(s.OwedChecks)))
}

func applies(p model.GateProfile, s *model.Submission, w *work) bool {
	switch {
	case len(p.TaskTypes) > 0 && !slices.Contains(p.TaskTypes, s.Session.TaskType):
		return false
	case len(p.Paths) > 0:
		return len(w.changed) > 0 && !slices.ContainsFunc(w.changed, func(file string) bool { return file == anywhere || !matchesAny(p.Paths, file) })
	default:
		// A task type can owe a first report for work that leaves no trace, such as research.
		return w.acted() || len(p.TaskTypes) > 0 && s.ClosedSeq == 0
	}
}

func (g *Gate) builtInProfile(w *work) model.GateProfile {
	p := model.GateProfile{Name: profileDefault, Criteria: model.BuiltinCriteria()}
	switch {
	case !w.acted():
		return model.GateProfile{Name: profileIdle}
	case len(w.changed) == 0:
		p.Name = profileNoChange
	case !slices.ContainsFunc(w.changed, func(file string) bool { return !isDocs(file) || !g.assembles() && !isManual(file) }):
		p.Name = profileDocs
		p.Criteria = slices.DeleteFunc(p.Criteria, func(name string) bool { return name == model.CriterionTests || name == model.CriterionEdgeCases })
	case g.assembles() && len(w.changedCode()) == 0:
		p.Name = profileConfig
	default:
		p.Checks = []string{model.TestsCheck}
	}
	if g.assembles() {
		p.Criteria = nil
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
