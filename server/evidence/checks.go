package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// judgeChecks looks for a fresh pass of each declared check that is owed.
func (r *review) judgeChecks() {
	for _, name := range r.owed.Checks {
		if c := r.check(name); name != model.TestsCheck {
			if why, seq := r.whyCheckOwed(c); why != "" {
				r.find(model.ShortcutSpiral, model.CriterionTests, seq, r.whoRequires(name)+" a fresh pass, but "+why,
					c.howToPass())
			}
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
			subjects = append(subjects, r.subjectKey(file))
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

func (r *review) whoRequires(check string) string {
	if skill, ok := r.submission.OwedChecks[check]; ok {
		return "the skill " + code(skill) + " requires"
	}
	return "the profile " + code(r.owed.Name) + " requires"
}

func (c *check) howToPass() string {
	return capitalise(c.howToRun()) + " by itself after the last change, and let it pass."
}

// judgeCitedChecks holds what the report says of each declared check against the record.
func (r *review) judgeCitedChecks() {
	judged := map[*check]bool{}
	for _, sentence := range r.said.Successes {
		for _, c := range r.citedChecks([]string{sentence}) {
			if judged[c] {
				continue
			}
			judged[c] = true
			if why, seq := r.whyCheckOwed(c); why != "" {
				r.findFalseClaim(seq, fmt.Sprintf("the report says %s, but %s", quote(sentence), why), c.howToPass())
			}
		}
	}
}

// citedChecks lists the declared checks that the sentences name, by name, command or tool.
func (g *Gate) citedChecks(sentences []string) []*check {
	var cited []*check
	text := strings.ToLower(strings.ReplaceAll(strings.Join(sentences, "\n"), "`", ""))
	for _, declared := range g.constitution.Checks {
		names := append([]string{declared.Name + " check", "check " + declared.Name}, declared.Tools...)
		for _, pattern := range declared.Commands {
			// The program alone may be a common one, such as make or python.
			rest := slices.DeleteFunc(slices.Concat(pattern.Subcommands, pattern.Args), isGlob)
			for _, program := range pattern.Programs {
				names = append(names, strings.Join(append([]string{program}, rest[:min(1, len(rest))]...), " "))
			}
		}
		if declared.Name != model.TestsCheck && slices.ContainsFunc(names, func(name string) bool { return containsWord(text, strings.ToLower(name)) }) {
			cited = append(cited, g.check(declared.Name))
		}
	}
	return cited
}
