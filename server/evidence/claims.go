package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// claim is what the answer on tests says happened.
type claim struct {
	text string
	// success is set when it says that something passed, and tests when that something is the tests.
	success, tests bool
	// runners are the test commands that it names, and formats the runners whose output it pastes.
	runners, formats []string
	// passed, failed and ran are the counts that it gives.
	passed, failed, ran []int
	packages            []string
	// passLines counts its "--- PASS" lines.
	passLines int
	// checks are the declared checks that it says ran.
	checks []*check
}

var (
	namedRunner = model.LazyRegexp(`\b(?:go test|gotestsum|pytest|unittest|manage\.py test|runtests\.py|jest|vitest|mocha|node --test|cargo (?:test|nextest)|mvnw? [\w -]*(?:test|verify)|gradlew? [\w :-]*(?:test|check)|(?:npm|pnpm|yarn|bun) (?:run )?test|make (?:test|check)|tox)(?:$|[^\w.-]|\.(?:$|\s))`)
	negation    = model.LazyRegexp(`\b(?:no|not|never|without|nothing|none|cannot|aucune?|pas|sans|rien)\b|n't\b`)
	// goodNews is negation that reports success, as "no failures".
	goodNews     = model.LazyRegexp(`\b(?:no|without|aucune?|sans|pas d')\s*(?:\w+ )?(?:fail\w*|errors?|regressions?|warnings?|echecs?|erreurs?|issues?)`)
	successWord  = model.LazyRegexp(`\b(?:pass(?:e[sd]?|ing|ent|ees?)?|green|ok|succe\w+|exit(?:ed|s| code| status)?:? 0|reussi\w*|verte?s?|clean)\b`)
	testsWord    = model.LazyRegexp(`\b(?:tests?|suite|specs?)\b`)
	claimedPass  = model.LazyRegexp(`(?:^|[^\w./-])(?:(\d+) ?(?:/|of|out of|sur) ?)?(\d+) (?:(?:unit )?(?:tests?|specs?|test cases?|cases?|checks?) )?(?:(?:are|were|all|now|still|ont|sont) )*(?:pass(?:e[sd]?|ing|ent)?|reussis?|green|verts|ok)\b|(?:^|[#ℹ] |\n)pass (\d+)|\bpassed: ?(\d+)`)
	claimedFail  = model.LazyRegexp(`(?:^|[^\w./-])(\d+) (?:tests? )?(?:failed|failing|echecs?)\b|[#ℹ] fail (\d+)`)
	claimedTotal = model.LazyRegexp(`\b(?:ran|tests run:|all) (\d+)(?: tests?\b|,)|[#ℹ] tests (\d+)|\b(\d+) total\b|\b(\d+) tests?(?:, (?:all|0|no|tous)\b| ran\b| executes\b)`)
	claimedGoOK  = model.LazyRegexp(`(?m)^[\s>*-]*ok\s+(\S+/\S+|\S+\s+(?:\d+\.\d+s|\(cached\)))`)
	clauseEnd    = model.LazyRegexp(`[.;]\s|\n`)
	fileCounts   = model.LazyRegexp(`(?:test suites:|snapshots:|test files) +(?:\d+ (?:passed|failed|skipped|total)[ ,|]*)+`)
	thousands    = model.LazyRegexp(`\b(\d{1,3}),(\d{3})\b`)
)

func (g *Gate) readClaim(answer string) claim {
	answer = strings.ReplaceAll(stripColour(endsOf(answer)), "`", "")
	c := claim{text: answer, passLines: strings.Count(answer, "--- PASS: "), checks: g.citedChecks(answer)}
	if answer == "" {
		return c
	}
	for format, pasted := range readOutput(answer) {
		if pasted.closed {
			c.formats = append(c.formats, format)
		}
	}
	slices.Sort(c.formats)
	for _, m := range claimedGoOK().FindAllStringSubmatch(answer, -1) {
		if name := strings.Fields(m[1])[0]; !strings.Contains(name, "...") && !strings.Contains(answer, m[0]+" [no test") {
			c.packages = append(c.packages, name)
		}
	}
	folded := fileCounts().ReplaceAllString(thousands().ReplaceAllString(fold(answer), "$1$2"), "")
	for _, clause := range clauseEnd().Split(folded, -1) {
		if negation().MatchString(goodNews().ReplaceAllString(clause, "")) && !successWord().MatchString(clause) || isTestName(clause) {
			continue
		}
		for _, name := range namedRunner().FindAllString(clause, -1) {
			c.runners = append(c.runners, strings.TrimRight(name, " .,:;)\t"))
		}
		if successWord().MatchString(clause) || goodNews().MatchString(clause) {
			c.success = true
			c.tests = c.tests || testsWord().MatchString(clause) && !negation().MatchString(goodNews().ReplaceAllString(clause, ""))
		}
		c.passed = appendNumbers(c.passed, claimedPass().FindAllStringSubmatch(clause, -1))
		c.failed = appendNumbers(c.failed, claimedFail().FindAllStringSubmatch(clause, -1))
		c.ran = appendNumbers(c.ran, claimedTotal().FindAllStringSubmatch(clause, -1))
	}
	// Counts beside the name of a declared check may be that check's own.
	if len(c.runners)+len(c.formats) == 0 && !c.tests && len(c.checks) > 0 {
		return claim{text: answer, checks: c.checks}
	}
	return c
}

// maxSearchedBytes bounds the text of one answer that is searched by phrase. Patterns are slow,
// and a verdict is reached while the fleet's other decisions wait.
const maxSearchedBytes = 16 << 10

// endsOf drops the middle lines of a long paste: the command is at its start and the counts at its end.
func endsOf(text string) string {
	if len(text) <= maxSearchedBytes {
		return text
	}
	head, tail := text[:maxSearchedBytes/2], text[len(text)-maxSearchedBytes/2:]
	return head[:strings.LastIndexByte(head, '\n')+1] + tail[strings.IndexByte(tail, '\n')+1:]
}

func isTestName(line string) bool {
	return hasAnyPrefix(strings.TrimSpace(line), "✓", "✔", "√", "--- ", "=== run")
}

// appendNumbers adds the first number of each match, less zeros.
func appendNumbers(numbers []int, matches [][]string) []int {
	for _, m := range matches {
		if i := slices.IndexFunc(m[1:], func(group string) bool { return group != "" }); i >= 0 && number(m[1+i]) > 0 {
			numbers = append(numbers, number(m[1+i]))
		}
	}
	return numbers
}

// made reports whether the answer says that tests ran.
func (c claim) made() bool { return c.tests || c.specific() }

// specific reports whether the answer gives something that the record can confirm.
func (c claim) specific() bool {
	return len(c.formats)+len(c.passed)+len(c.ran)+len(c.packages)+c.passLines > 0 || len(c.runners) > 0 && c.success
}

func (c claim) against(why string) string {
	if c.text == "" {
		return why
	}
	return fmt.Sprintf("the report says %s, but %s", quote(c.text), why)
}

// contradiction says where the claim departs from the record, which holds a fresh pass.
// An answer may also tell of earlier runs, so long as it tells of a fresh one.
func (c claim) contradiction(s *standing) string {
	latest := s.fresh[0]
	for _, name := range slices.Concat(c.runners, c.formats) {
		if language := claimedLanguage(name); !slices.ContainsFunc(s.fresh, func(r run) bool { return r.speaks(language) }) {
			return fmt.Sprintf("the report tells of a run of %s, but no such run has a fresh pass; the latest is %s", code(name), latest)
		}
	}
	known, everyPackage := map[uint32]bool{}, true
	for _, pass := range s.fresh {
		everyPackage = everyPackage && !pass.outcome.ManyPackages
		for _, h := range pass.outcome.Packages {
			known[h] = true
		}
	}
	for _, name := range c.packages {
		if everyPackage && !known[hash(name)] {
			return fmt.Sprintf("the report shows the package %s as passing, but %s does not", code(name), latest)
		}
	}
	fresh, ever := countsOf(s.fresh), countsOf(s.runs)
	ever.passed[fresh.sum] = true
	// "One test failed at first" is true of any red run, whether or not it printed a count.
	ever.failed[1] = len(ever.failed) > 0
	for _, counts := range []struct {
		claimed []int
		known   map[int]bool
		what    string
	}{{c.passed, ever.passed, "passed"}, {c.ran, ever.ran, "ran"}, {c.failed, ever.failed, "failed"}} {
		for _, n := range counts.claimed {
			if !counts.known[n] {
				return fmt.Sprintf("the report says that %d %s, but %s", n, counts.what, latest.counts())
			}
		}
	}
	// A count from an earlier run is history only when the answer gives a fresh count too.
	current := slices.ContainsFunc(c.passed, func(n int) bool { return fresh.passed[n] || n == fresh.sum })
	if len(c.passed) > 0 && !current && fresh.sum > 0 {
		return fmt.Sprintf("the report says that %d passed, which is an earlier run's count: %s", c.passed[0], latest.counts())
	}
	if c.passLines > ever.most {
		return fmt.Sprintf("the report shows %d tests passing by name, but %s", c.passLines, latest.counts())
	}
	return ""
}

func claimedLanguage(name string) string {
	switch first, _, _ := strings.Cut(name, " "); first {
	case "gotestsum":
		return langGo
	case "manage.py", "runtests.py":
		return langPython
	case "npm", "pnpm", "yarn", "bun":
		return langJS
	case "mvn", "mvnw", "gradlew":
		return langJVM
	default:
		return runners[first].language
	}
}

// speaks reports whether a run may have been one of tests in the language.
func (r run) speaks(language string) bool {
	own := runners[r.spec.Scope.Runner].language
	return language == "" || own == language || own == "" && (len(r.outcome.Formats) == 0 || r.outcome.Formats[0] == runJUnit) ||
		slices.ContainsFunc(r.outcome.Formats, func(format string) bool { return runners[format].language == language })
}

func (r run) counts() string {
	if o := r.outcome; o.Passed > 0 {
		return fmt.Sprintf("%s shows %d passed, %d failed and %d skipped", r, o.Passed, o.Failed, o.Skipped)
	}
	return fmt.Sprintf("%s printed no such count", r)
}

// recordedCounts are the numbers that some runs printed.
type recordedCounts struct {
	passed, failed, ran map[int]bool
	// sum adds up the passes of the full runs; most is the highest count of any run.
	sum, most int
}

func countsOf(runs []run) recordedCounts {
	c := recordedCounts{passed: map[int]bool{}, failed: map[int]bool{}, ran: map[int]bool{}}
	for _, r := range runs {
		o := r.outcome
		c.passed[o.Passed], c.ran[o.Passed], c.ran[o.Passed+o.Failed+o.Skipped] = true, true, true
		for _, n := range o.Subtotals {
			c.passed[n], c.ran[n] = true, true
			c.ran[n+o.Skipped], c.ran[n+min(1, o.Skipped)] = true, true // A subtotal's own line counts its skips too.
		}
		if r.failed() {
			c.failed[o.Failed] = true
		}
		if c.most = max(c.most, o.Passed); isFull(r.spec.Scope) {
			c.sum += o.Passed
		}
	}
	return c
}

// citedChecks lists the declared checks that an answer names by their program or tool, and does not deny having run.
func (g *Gate) citedChecks(answer string) []*check {
	var cited []*check
	clauses := clauseEnd().Split(fold(answer), -1)
	for _, declared := range g.constitution.Checks {
		names := append([]string{declared.Name + " check", "check " + declared.Name}, declared.Tools...)
		for _, pattern := range declared.Commands {
			for _, program := range pattern.Programs {
				names = append(names, strings.Join(append([]string{program}, pattern.Subcommands[:min(1, len(pattern.Subcommands))]...), " "))
			}
		}
		if declared.Name != model.TestsCheck && slices.ContainsFunc(clauses, func(clause string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(clause, fold(name)) }) &&
				(successWord().MatchString(clause) || !negation().MatchString(goodNews().ReplaceAllString(clause, "")))
		}) {
			cited = append(cited, g.check(declared.Name))
		}
	}
	return cited
}
