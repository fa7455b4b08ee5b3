package evidence

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/model"
)

// answers maps each criterion that a report answers to its text, with one line for each item of a list.
type answers map[string]string

// Sections of a Markdown report that answer no criterion. The space keeps them apart from a fleet's own names.
const (
	sectionOther      = " other"
	sectionUnverified = " unverified"
)

// addFields adds a report's fields, each of which wins over its Markdown section.
func (all answers) addFields(report *model.Report) {
	set := func(name string, lines ...string) {
		if text := strings.TrimSpace(strings.Join(lines, "\n")); text != "" {
			all[name] = text
		}
	}
	for name, text := range report.Extra {
		set(name, text)
	}
	set(model.CriterionCodebasePatterns, report.CodebasePatterns)
	set(model.CriterionSimplestSolution, report.SimplestSolution)
	set(model.CriterionEdgeCases, report.EdgeCases...)
	set(model.CriterionTests, report.Tests)
	set(model.CriterionRegressions, report.Regressions...)
	set(model.CriterionUserNeed, report.UserNeed)
}

var (
	// Agents head a section in many ways: "## Tests", "**Tests:** ...", "4. Tests: ...", "| Tests | ... |".
	hashHeading  = model.LazyRegexp(`^ {0,3}(#{1,6})\s+([^:]*):?(.*)$`)
	boldHeading  = model.LazyRegexp(`^\s*(?:[-*+]\s+|\d+[.)]\s+)?(?:\*\*|__)(.+?)(?:\*\*|__)\s*[:—–-]?(.*)$`)
	labelHeading = model.LazyRegexp(`^(?:[-*+]\s+|\d+[.)]\s+)?([^:|]{3,64}):(.*)$|^\|([^|]+)\|(.*?)\|?$`)
	underline    = model.LazyRegexp(`^(?:={3,}|-{3,})\s*$`)
)

// readMarkdown splits a report at its headings. It goes line by line rather than through a Markdown
// parser because most of the headings that agents write are, to a parser, plain paragraphs.
func (g *Gate) readMarkdown(markdown string) answers {
	sections := map[string][]string{}
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(markdown, "\uFEFF"), "\r\n", "\n"), "\n")
	current, depth, fenced := sectionOther, 0, false
	for i, line := range lines {
		if isFence(line) {
			fenced = !fenced
		}
		if fenced || isFence(line) {
			sections[current] = append(sections[current], line)
			continue
		}
		if m := hashHeading().FindStringSubmatch(line); m != nil && !nodeSummary().MatchString(line) {
			if name := g.criterionTitled(m[2], false); name != "" && (depth == 0 || len(m[1]) <= depth || sections[name] == nil) {
				current, depth, line = name, len(m[1]), m[3]
			} else if len(m[1]) <= depth {
				current, line = sectionOther, ""
			}
		} else if name, rest := g.inlineHeading(line, lines[i+1:]); name != "" && name != current && (sections[name] == nil || current == sectionOther) && (depth == 0 || current == sectionOther) {
			current, depth, line = name, 0, rest
		}
		if !underline().MatchString(line) {
			sections[current] = append(sections[current], line)
		}
	}
	all := answers{}
	for name, section := range sections {
		if text := strings.TrimSpace(strings.Join(section, "\n")); text != "" {
			all[name] = text
		}
	}
	if saysNothing(all[sectionUnverified]) {
		delete(all, sectionUnverified)
	}
	return all
}

var nodeSummary = model.LazyRegexp(`^# (?:(?:tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+|Subtest: .*)$`)

func isFence(line string) bool {
	line = strings.TrimSpace(line)
	return hasAnyPrefix(line, "```", "~~~") && strings.Count(line, "```") < 2
}

// inlineHeading reads a heading that is not marked with "#", and returns the rest of its line.
func (g *Gate) inlineHeading(line string, following []string) (name, rest string) {
	if m := boldHeading().FindStringSubmatch(line); m != nil {
		return g.criterionTitled(m[1], false), m[2]
	}
	if m := labelHeading().FindStringSubmatch(line); m != nil {
		return g.criterionTitled(m[1]+m[3], true), m[2] + m[4]
	}
	if len(following) > 0 && underline().MatchString(following[0]) {
		return g.criterionTitled(line, true), ""
	}
	return "", ""
}

// titles pairs each section with the words that head it, in English and French. The first match wins,
// so that "Regression tests" is about regressions.
var titles = []struct {
	name    string
	pattern func() *regexp.Regexp
}{
	{sectionUnverified, model.LazyRegexp(`^(?:unverified(?: reason)?|could not verify|non verifiee?|impossible de verifier)$`)},
	{model.CriterionRegressions, model.LazyRegexp(`\bregressions?\b|\bfiles checked\b|\bfichiers verifies\b`)},
	{model.CriterionEdgeCases, model.LazyRegexp(`\b(?:edge|corner|boundary) ?cases?\b|\bcas (?:limites?|particuliers?|extremes|aux limites|de bord)\b`)},
	{model.CriterionCodebasePatterns, model.LazyRegexp(`\b(?:patterns?|conventions?|motifs?|patrons?|modeles?|schemas? d[eu])\b`)},
	{model.CriterionSimplestSolution, model.LazyRegexp(`\bsimpl(?:est|icity|icite)\b|\bplus simple\b|^solution$|\balternatives\b`)},
	{model.CriterionUserNeed, model.LazyRegexp(`\b(?:need(?:s|ed)?|besoins?)\b|\b(?:user s?|right|real|actual|bon|vrai) ?(?:problem|probleme|goal|request|wanted|asked)\b|\b(?:problem solved|probleme (?:reel|resolu)|demande de l utilisateur)\b|^(?:the )?(?:problem|goal|probleme|objectif)$`)},
	{model.CriterionTests, model.LazyRegexp(`\btest(?:s|ing)?\b`)},
}

// criterionTitled names the section that a title heads. A plain label, which may be any sentence
// with a colon in it, must be short.
func (g *Gate) criterionTitled(title string, plainLabel bool) string {
	title = titleWords(title)
	for _, criterion := range g.constitution.Criteria {
		if title == titleWords(criterion.Name) {
			return criterion.Name
		}
	}
	if words := strings.Count(title, " ") + 1; words > 10 || plainLabel && words > 6 {
		return ""
	}
	for _, t := range titles {
		if t.pattern().MatchString(title) {
			return t.name
		}
	}
	return ""
}

func titleWords(title string) string {
	return strings.Join(strings.FieldsFunc(fold(title), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}
