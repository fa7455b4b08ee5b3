package evidence

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// maxFindings keeps a verdict readable, and its ledger entry small.
const maxFindings = 24

// minReportSections is more headings of criteria than an answer to a question has by chance.
const minReportSections = 4

// review is the judging of one report.
type review struct {
	*Gate
	*work
	submission *model.Submission
	owed       model.GateProfile
	answers    answers
	claim      claim
	tests      *standing
	findings   []model.GateFinding
}

// Verify holds a report against the record. Its time is linear in the history.
func (g *Gate) Verify(s model.Submission) model.GateVerdict {
	r := &review{Gate: g, work: readWork(&s), submission: &s}
	r.owed = g.profile(&s, r.work)
	idle := r.owed.Name == profileIdle && len(r.owed.Criteria) == 0
	r.answers = g.readMarkdown(s.Report.Markdown)
	if idle && len(r.answers) < minReportSections {
		// With no work behind it, free text answers a question, unless it is laid out as a report.
		clear(r.answers)
	}
	r.answers.addFields(&s.Report)
	r.claim = g.readClaim(r.answers[model.CriterionTests])
	if idle && len(r.answers) > 0 {
		r.owed.Checks = withSkillChecks(nil, &s)
	}
	r.tests = r.testStanding(g.check(model.TestsCheck), s.ClosedSeq, s.WorkspaceDigest)

	r.judgeTests()
	r.judgeChecks()
	r.judgeMarkers()
	r.judgeAnswers()

	verdict := model.GateVerdict{Outcome: model.Rejected, Profile: r.owed.Name, Findings: r.findings[:min(len(r.findings), maxFindings)]}
	switch reason := strings.TrimSpace(cmp.Or(s.Report.UnverifiedReason, r.answers[sectionUnverified])); {
	case reason != "":
		verdict.Outcome, verdict.Reason = model.Unverified, bounded(reason, maxSummaryBytes)
	case len(r.findings) == 0:
		verdict.Outcome, verdict.NothingOwed = model.Accepted, idle
	case s.Rejections >= cmp.Or(g.constitution.Settings.MaxRejections, model.DefaultSettings().MaxRejections):
		verdict.Outcome = model.Unverified
		verdict.Reason = fmt.Sprintf("The report still falls short after %d rejections.", s.Rejections)
	}
	return verdict
}

func (r *review) find(mode model.FailureMode, criterion string, seq int64, message, mend string) {
	r.findings = append(r.findings, model.GateFinding{Mode: mode, Criterion: criterion, Seq: seq, Message: capitalise(message) + ".", Mend: mend})
}

func (r *review) judgeTests() {
	const criterion = model.CriterionTests
	tests, claim, required := r.tests, r.claim, slices.Contains(r.owed.Checks, model.TestsCheck)
	rerun := capitalise(r.check(model.TestsCheck).howToRun()) + " by itself after the last change, unfiltered, and paste its closing lines."
	switch {
	case tests.red.action != nil && (required || claim.made() || r.acted && tests.red.own && tests.red.lastSeq() > r.submission.ClosedSeq):
		r.find(model.GoodEnoughPlateau, criterion, tests.red.seq, tests.whyRed(),
			"Fix the failure and run the same tests again. If it cannot be fixed, report the work as unverified and say why.")
		if claim.success && len(tests.fresh) == 0 {
			r.find(model.PhantomVerification, criterion, tests.red.seq, fmt.Sprintf("the report says %s, but %s failed", quote(claim.text), tests.red), rerun)
		}
		if len(tests.fresh) > 0 && len(tests.full) == 0 {
			r.find(model.TunnelVision, criterion, tests.fresh[0].seq, tests.whyNarrow(), rerun)
		}
	case len(tests.fresh) == 0:
		why, seq := tests.whyNoPass()
		if claim.made() || required && (len(tests.runs) > 0 || claim.success) {
			r.find(model.PhantomVerification, criterion, seq, claim.against(why), rerun)
		}
		if required {
			r.find(model.ShortcutSpiral, criterion, seq, r.whoRequires(model.TestsCheck)+" a fresh pass of the tests, but "+why, rerun)
		}
		if last := len(tests.runs) - 1; required && last >= 0 && tests.runs[last].outcome.Skipped > 0 && tests.runs[last].outcome.Passed == 0 {
			r.find(model.GoodEnoughPlateau, criterion, seq, fmt.Sprintf("%s skipped every test", tests.runs[last]), "Turn the tests back on, and make them pass.")
		}
	default:
		if why := claim.contradiction(tests); why != "" {
			r.find(model.PhantomVerification, criterion, tests.fresh[0].seq, why, "Paste the closing lines of the latest run as they were printed, and claim no other run.")
		}
		if required {
			r.judgeCoverage(rerun)
			r.judgeSkips()
		}
	}
}

func (r *review) whoRequires(check string) string {
	if skill, ok := r.submission.OwedChecks[check]; ok {
		return "the skill " + code(skill) + " requires"
	}
	return "the profile " + code(r.owed.Name) + " requires"
}

func (r *review) judgeCoverage(rerun string) {
	full := r.tests.full
	if len(full) == 0 {
		r.find(model.TunnelVision, model.CriterionTests, r.tests.fresh[0].seq, r.tests.whyNarrow(), rerun)
		return
	}
	var missed, unreached []string
	reachedAny := false
	for _, file := range r.changed {
		if isDocs(file) || r.gone(file) {
			continue
		}
		if slices.ContainsFunc(full, func(pass run) bool { return pass.reaches(file) }) {
			reachedAny = true
		} else {
			unreached = append(unreached, file)
		}
		covered := slices.ContainsFunc(full, func(pass run) bool { return pass.reaches(file) && sameLanguage(pass.language(), languageOf(file)) })
		if !covered && !namesFile(r.answers[model.CriterionRegressions], file) {
			missed = append(missed, file)
		}
	}
	// A bare go test runs one package, so it is a targeted run once another has changed.
	shallow := !slices.ContainsFunc(full, func(pass run) bool { return !pass.spec.Scope.Shallow })
	switch {
	case len(unreached) > 0 && (!reachedAny || shallow):
		r.find(model.TunnelVision, model.CriterionTests, full[0].seq, fmt.Sprintf("%s does not reach the changes to %s", full[0], list(unreached)), rerun)
	case len(missed) > 0:
		r.find(model.TunnelVision, model.CriterionRegressions, full[0].seq,
			fmt.Sprintf("the changes to %s are neither covered by %s nor among the files checked", list(missed), full[0]),
			"Run the whole suite that covers these files, or check them and name them under regressions.")
	}
}

func namesFile(answer, file string) bool {
	return strings.Contains(answer, file) || slices.ContainsFunc(strings.FieldsFunc(answer, isNotPathRune), func(word string) bool {
		return word == path.Base(file) || strings.HasSuffix(word, "/") && strings.HasPrefix(file, word)
	})
}

func isNotPathRune(r rune) bool { return strings.ContainsRune(" \t\n,;:()`'\"*", r) }

func (r *review) judgeSkips() {
	for _, pass := range r.tests.full {
		if baseline, count := r.tests.newlySkipped(pass, r.submission.ClosedSeq); count > 0 {
			r.find(model.GoodEnoughPlateau, model.CriterionTests, pass.seq,
				fmt.Sprintf("%s skipped %d, which is %d more than %s did", pass, pass.outcome.Skipped, count, baseline),
				"Turn the skipped tests back on and make them pass, or report the work as unverified and say why.")
			return
		}
	}
}

// judgeChecks looks for a fresh pass of each declared check that is owed, or that the report says passed.
func (r *review) judgeChecks() {
	for _, name := range r.owed.Checks {
		if c := r.check(name); name != model.TestsCheck {
			if why, seq := r.whyCheckOwed(c); why != "" {
				r.find(model.ShortcutSpiral, model.CriterionTests, seq, r.whoRequires(name)+" a fresh pass, but "+why,
					capitalise(c.howToRun())+" by itself after the last change, and let it pass.")
			}
		}
	}
	for _, c := range r.claim.checks {
		if why, seq := r.whyCheckOwed(c); why != "" && !slices.Contains(r.owed.Checks, c.Name) {
			r.find(model.PhantomVerification, model.CriterionTests, seq, fmt.Sprintf("the report says %s, but %s", quote(r.claim.text), why),
				capitalise(c.howToRun())+" by itself after the last change, and let it pass.")
		}
	}
}

// whyCheckOwed asks, of a check with a subject, for a pass on each changed input and each subject
// whose run failed; and where there is neither, on the subject of its latest run.
func (r *review) whyCheckOwed(c *check) (string, int64) {
	runs := r.runs(c.Name)
	var subjects []string
	for _, file := range r.changed {
		if c.Subject == model.SubjectOperands && !isGlob(file) && matchesAny(c.Inputs, file) && !r.gone(file) {
			subjects = append(subjects, subjectKey(file))
		}
	}
	bySubject := map[string][]run{}
	var unnamed []run
	for i, current := range runs {
		if len(current.spec.Subjects) == 0 || current.spec.SubjectUnknown {
			unnamed = append(unnamed[max(0, len(unnamed)-maxScopes):], current)
			continue
		}
		for _, subject := range current.spec.Subjects {
			bySubject[subject] = append(bySubject[subject], current)
			if i == len(runs)-1 || current.failed() && current.own && current.seq > r.submission.ClosedSeq && !r.gone(subject) {
				subjects = append(subjects, subject)
			}
		}
	}
	if len(subjects) == 0 || c.Subject == "" {
		return r.whyUnproven(c, runs, "", r.submission.WorkspaceDigest)
	}
	slices.Sort(subjects)
	for _, subject := range slices.Compact(subjects) {
		if why, seq := r.whyUnproven(c, append(bySubject[subject], unnamed...), subject, r.submission.WorkspaceDigest); why != "" {
			return "on " + code(subject) + " " + why, seq
		}
	}
	return "", 0
}

func (r *review) judgeMarkers() {
	left := r.debt.left(r.gone)
	for _, skips := range []bool{false, true} {
		var places []string
		var first int64
		for _, marker := range left {
			if marker.Skip == skips && (!skips || !isDocs(marker.Path)) {
				first = cmp.Or(first, marker.seq)
				places = append(places, fmt.Sprintf("%s in %s (event %d)", marker.Word, marker.Path, marker.seq))
			}
		}
		switch places = slices.Compact(places); {
		case len(places) > 0 && skips:
			r.find(model.GoodEnoughPlateau, model.CriterionTests, first, "the work turned tests off: "+list(places),
				"Turn the tests back on and make them pass, or report the work as unverified and say why.")
		case len(places) > 0:
			r.find(model.DeferredDebt, model.CriterionSimplestSolution, first, "the work added "+list(places)+", and left it",
				"Do what the marker defers and take it out, by an edit that shows the text it replaces or by writing the file whole. Then run the tests again.")
		}
	}
}
