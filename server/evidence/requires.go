package evidence

import (
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// Unmet returns "" when a fresh pass covers a requirement of the current action. Otherwise it
// says why none does and what to run.
func (g *Gate) Unmet(need model.Requirement, current model.ActionFacts, history []model.Event) string {
	why := g.whyUnmet(need, current, history)
	if why != "" && slices.ContainsFunc(current.Runs, func(run model.CheckRun) bool { return run.Check == need.Check }) {
		why += " The check on this same line does not count, since a line is judged before any of it runs: run the check first, by itself, and then the rest."
	}
	return why
}

func (g *Gate) whyUnmet(need model.Requirement, current model.ActionFacts, history []model.Event) string {
	c, rec := g.check(need.Check), readHistory(history)
	if rule, found := g.constitution.AnyRule(need.RuleID); found && rule.FromOrg && c.AddsOnly {
		c, need.Subjects, need.SubjectUnknown = g.testsForOrg(rec), nil, false
	}
	if need.SubjectUnknown {
		return fmt.Sprintf("The check %s covers only what it ran on, and this action does not spell out what it acts on: name that literally, and %s on it first, as a command of its own.", code(c.Name), c.howToRun())
	}
	if file := rec.writtenFirst(c, current, need.Invocation); file != "" {
		return fmt.Sprintf("This command line first writes %s, which the check %s has not seen: make the change, %s, then run the rest by itself.", nameOf(file), code(c.Name), c.howToRun(need.Subjects...))
	}
	if c.Name == model.TestsCheck {
		if s := rec.readTests(c, 0, ""); s.problem() != "" {
			return fmt.Sprintf("%s: %s.", capitalise(s.problem()), c.howToRun())
		}
		return ""
	}
	runs, subjects := rec.runs(c.Name), need.Subjects
	if len(subjects) == 0 {
		subjects = []string{""}
	}
	for _, subject := range subjects {
		if why, _ := rec.whyUnproven(c, runs, g.subjectKey(subject), ""); why != "" {
			return fmt.Sprintf("%s: %s as a command of its own, and let it pass first.", capitalise(why), c.howToRun(need.Subjects...))
		}
	}
	return ""
}

// writtenFirst returns an input of the check that the current action writes before the invocation at step.
func (r *record) writtenFirst(c *check, current model.ActionFacts, step int) string {
	for file, detail := range (&action{decision: &model.Decision{Facts: current}}).effectiveWrites {
		if step >= 0 && detail.Step < step && r.mayTouch(c, &current, file, detail.Extent) &&
			(detail.Kind != model.WriteRemoves || r.erased.any != nil || !r.isDisposable(file, r.scratch)) {
			return file
		}
	}
	return ""
}

// whyUnproven says why no fresh pass covers a subject, and cites an event; it is empty when one does.
func (r *record) whyUnproven(c *check, runs []run, subject, digest string) (string, int64) {
	var pass, failure, doubtful, elsewhere run
	for _, candidate := range runs {
		spec := candidate.spec
		covers := c.Subject == "" || !spec.SubjectUnknown && (slices.Contains(spec.Subjects, subject) || subject == "" && len(spec.Subjects) == 0)
		switch {
		// A failure that names no subject may be about any of them.
		case candidate.failed() && (covers || spec.SubjectUnknown || len(spec.Subjects) == 0):
			if failure.action == nil || candidate.lastSeq() >= failure.lastSeq() {
				failure = candidate
			}
		case covers && candidate.passed():
			pass = candidate
		case covers:
			doubtful = candidate
		case candidate.passed():
			elsewhere = candidate
		}
	}
	name := "the check " + code(c.Name)
	failing := failure.action != nil && (pass.action == nil || !pass.after(failure))
	switch {
	case pass.action != nil && !failing && r.staleness(c, pass, digest).fresh():
		return "", 0
	case failing:
		return fmt.Sprintf("%s failed in %s, where %s", name, failure, failure.outcome.Reason), failure.seq
	case doubtful.action != nil && (pass.action == nil || doubtful.after(pass)):
		return fmt.Sprintf("%s is no pass of %s, because %s", doubtful, name, doubtful.outcome.Reason), doubtful.seq
	case pass.action != nil:
		return fmt.Sprintf("%s passed in %s, but %s", name, pass, r.staleness(c, pass, digest)), pass.seq
	case elsewhere.action != nil && subject != "":
		return fmt.Sprintf("%s passed in %s, but not on %s", name, elsewhere, code(subject)), elsewhere.seq
	default:
		return name + " has not passed", 0
	}
}
