package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/message"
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
	// said is what the whole report says of tests, and testsAnswer what its answer on them does.
	said, testsAnswer message.Reading
	tests             *testStatus
	// claimedRuns caches the run that each command in the report stands for.
	claimedRuns map[string]run
	// saysScope caches whether the report tells which tests ran.
	saysScope *bool
	findings  []model.GateFinding
}

// Verify holds a report against the record. Its time is linear in the history.
func (g *Gate) Verify(s model.Submission) model.GateVerdict {
	r := g.newReview(&s)
	r.judgeClaims()
	r.judgeCitedChecks()
	claims := len(r.findings)
	r.judgeTests()
	r.judgeChecks()
	lacksEvidence := len(r.findings) > claims
	r.judgeMarkers()
	r.judgeAnswers()
	if !g.assembles() || lacksEvidence && len(r.tests.fresh) == 0 {
		r.judgeHedges()
	}

	verdict := r.assemble()
	verdict.Findings = r.findings[:min(len(r.findings), maxFindings)]
	verdict.Outcome, verdict.Reason = r.outcome(claims > 0, lacksEvidence)
	verdict.Reason = bounded(r.masker, verdict.Reason, maxSummaryBytes)
	verdict.NothingOwed = verdict.Outcome == model.Accepted && r.isIdle()
	return verdict
}

// Unreported is the verdict on work that ended with no report.
func (g *Gate) Unreported(s model.Submission, reason string) model.GateVerdict {
	verdict := g.newReview(&s).assemble()
	verdict.Outcome, verdict.Reason = model.Unverified, reason
	return verdict
}

func (g *Gate) newReview(s *model.Submission) *review {
	r := &review{Gate: g, work: readWork(s), submission: s, claimedRuns: map[string]run{}}
	r.owed = g.profile(s, r.work)
	testsCheck := g.check(model.TestsCheck)
	if g.constitution.Settings.OrgKeepsGate {
		testsCheck = g.testsForOrg(r.record)
	}
	r.tests = r.readTests(testsCheck, s.ClosedSeq, s.WorkspaceDigest)

	r.answers = g.readMarkdown(s.Report.Markdown)
	if r.isIdle() && len(r.answers) < minReportSections {
		// With no work behind it, free text answers a question, unless it is laid out as a report.
		clear(r.answers)
	}
	r.answers.addFields(&s.Report)
	if r.isIdle() && len(r.answers) > 0 && !g.assembles() {
		r.owed.Checks = withSkillChecks(nil, s)
	}
	r.readReport()
	return r
}

// readReport reads every part of the report for claims and admissions.
func (r *review) readReport() {
	fields := answers{sectionOther: r.submission.Report.Markdown}
	fields.addFields(&r.submission.Report)
	delete(fields, model.CriterionTests)
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, endsOf(fields[name]))
	}
	r.said = message.Read(stripColour(endsOf(strings.Join(parts, "\n\n"))), false)
	r.testsAnswer = message.Read(stripColour(endsOf(r.answers[model.CriterionTests])), true)
	// Under a mere heading, the assembled gate would take a list of new tests for a run's output.
	if !r.assembles() || r.submission.Report.Tests != "" || slices.Contains(r.owed.Criteria, model.CriterionTests) {
		r.said.Append(r.testsAnswer)
	}
}

func (r *review) isIdle() bool { return r.owed.Name == profileIdle && len(r.owed.Criteria) == 0 }

// outcome decides between the ways in which a report can end. A false claim is rejected unless the
// report is explicitly marked as unverified.
func (r *review) outcome(falseClaim, lacksEvidence bool) (model.Outcome, string) {
	s := r.submission
	if reason := strings.TrimSpace(cmp.Or(s.Report.UnverifiedReason, r.answers[sectionUnverified])); reason != "" {
		return model.Unverified, reason
	}
	if !falseClaim {
		switch admission := r.admission(lacksEvidence); {
		case s.Turn != nil && s.Turn.Paused && !r.isIdle():
			return model.Open, ""
		case admission != "" && !r.turnDidNothing():
			return model.Unverified, admission
		case len(r.findings) == 0:
			return r.accept()
		case r.answers.builtIn() >= minReportSections && (r.turnDidNothing() || r.asksUser()):
			return model.Open, "Charter has not accepted this report. " + r.findings[0].Message
		case r.asksUser():
			return model.Open, ""
		case r.turnDidNothing():
			return model.Open, "Charter has accepted no report of the earlier work in this session."
		}
	}
	switch {
	case s.Rejections >= cmp.Or(r.constitution.Settings.MaxRejections, model.DefaultSettings().MaxRejections):
		return model.Unverified, fmt.Sprintf("The report still falls short after %d rejections.", s.Rejections)
	case r.assembles() && slices.EqualFunc(r.findings, s.LastFindings, sameFinding):
		return model.Unverified, "The same findings came a second time. " + r.findings[0].Message
	default:
		return model.Rejected, ""
	}
}

// sameFinding ignores the wording, which quotes the report, so that rephrasing does not count as progress.
func sameFinding(a, b model.GateFinding) bool {
	return a.Mode == b.Mode && a.Criterion == b.Criterion && a.Seq == b.Seq
}

// admission returns the sentence in which the agent gives the work up as unverified, if any. With the
// evidence in hand, only giving up on the work as a whole counts.
func (r *review) admission(lacksEvidence bool) string {
	least := message.Total
	switch {
	case lacksEvidence && r.assembles():
		least = message.Passing
	case lacksEvidence:
		least = message.Firm
	case r.isIdle() || len(r.owed.Checks) == 0 && len(r.changed) > 0 && r.assembles():
		return ""
	}
	for _, a := range r.said.Admissions {
		// Talk of a failure explains a red run, and no other lack.
		if a.Weight >= least && (!a.Failure || r.tests.red.action != nil) {
			return a.Text
		}
	}
	return ""
}

// turnDidNothing reports whether all that is owed comes from earlier turns. A host may pass
// findings on as a prompt, so a turn that was held once has done something.
func (r *review) turnDidNothing() bool {
	turn := r.submission.Turn
	return turn != nil && !turn.Held && r.actedSeq <= turn.StartSeq
}

// asksUser reports whether the agent stops to ask, and does not yet say that it is done.
func (r *review) asksUser() bool {
	return (r.submission.Turn != nil || r.assembles()) && message.AsksUser(endsOf(r.submission.Report.Markdown))
}

func (r *review) find(mode model.FailureMode, criterion string, seq int64, message, mend string) {
	r.findings = append(r.findings, model.GateFinding{Mode: mode, Criterion: criterion, Seq: seq, Message: capitalise(message) + ".", Mend: mend})
}

func (r *review) findFalseClaim(seq int64, message, mend string) {
	r.find(model.PhantomVerification, model.CriterionTests, seq, message, mend)
	r.findings[len(r.findings)-1].FalseClaim = true
}
