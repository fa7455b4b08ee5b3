package attention

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/model"
)

// hookChars is about what an agent's hook can deliver at once.
const hookChars = 9_000

// Lint reports what will make routing serve a constitution badly. Only an example task that fails stops a publish.
func Lint(c *model.Constitution) []model.Problem {
	problems := lintExamples(c)
	report := func(file string, severity model.Severity, format string, args ...any) {
		problems = append(problems, model.Problem{
			Position: model.Position{File: file}, Severity: severity, Message: fmt.Sprintf(format, args...),
		})
	}
	always, everywhere, chars := 0, 0, utf8.RuneCountInString(c.Text)
	var longest *model.Rule
	for i := range c.Rules {
		switch rule := &c.Rules[i]; {
		case rule.Always:
			always++
			chars += ruleEntry(rule).wholeSize
			if longest == nil || len(rule.Body) > len(longest.Body) {
				longest = rule
			}
			if len(rule.TaskTypes) > 0 {
				report(rule.Source, model.SeverityNote, "rule %s is always on, so its task types have no effect", rule.ID)
			}
		case coversEverything(rule):
			everywhere++
		case len(rule.Paths)+len(rule.TaskTypes)+len(rule.Enforce)+len(rule.Tasks) == 0 && strings.TrimSpace(rule.Description+rule.Body) == "":
			report(rule.Source, model.SeverityWarning, "rule %s has no text, so only its name can route it: add a description", rule.ID)
		}
	}
	if always > defaultMaxRules-reservedPlaces {
		report("", model.SeverityWarning, "%s: give some of them paths or a description instead",
			crowdedByRules(always, defaultMaxRules, reservedPlaces))
	}
	if chars > hookChars {
		advice := "shorten the constitution"
		if longest != nil && len(longest.Body) > len(c.Text) {
			advice = "shorten or scope the longest, " + longest.ID
		}
		report("", model.SeverityWarning, "the constitution and the always-on rules take %d characters and are never cut, "+
			"which crowds the budget of about %d that a hook can deliver: %s", chars, hookChars, advice)
	}
	if everywhere > defaultMaxRules {
		report("", model.SeverityNote, "%d rules are scoped to every file, more than one answer holds: narrow their paths", everywhere)
	}
	return problems
}

func crowdedByRules(always, maxRules, positions int) string {
	return fmt.Sprintf("always-on rules (%d) crowd the budget of %s; they are never cut, and routed rules still get %s",
		always, model.Count(maxRules, "rule"), model.Count(positions, "place"))
}

func coversEverything(rule *model.Rule) bool {
	for _, pattern := range rule.Paths {
		if (&pathScope{pattern: pattern}).universal() {
			return true
		}
	}
	return false
}
