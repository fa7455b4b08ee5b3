package evidence

import (
	"maps"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/evidence/message"
	"github.com/charter-governance/charter/server/markdown"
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
	labelHeading = model.LazyRegexp(`^(?:[-*+]\s+|\d+[.)]\s+)?([^:|]{3,96}):(.*)$|^\|([^|]+)\|(.*?)\|?$`)
	numberedItem = model.LazyRegexp(`^ ?(?:#+ |\*\*|\()?(\d)(?:[.)]\**(?:\s+|$)|[、．）])(.*)$`)
	underline    = model.LazyRegexp(`^(?:={3,}|-{3,})\s*$`)
)

// How many words a title may have. A plain label may be any sentence with a colon in it, so it must
// be short, unless the whole report is laid out in long ones.
const (
	maxLabelWords = 6
	maxTitleWords = 12
)

// readMarkdown finds the answers in a text: under headings, or else as a list numbered from 1 to 6.
func (g *Gate) readMarkdown(text string) answers {
	lines := markdown.Lines(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"))
	best := g.readSections(lines, maxLabelWords)
	if best.builtIn() == len(model.BuiltinCriteria()) || len(text) > maxSearchedBytes && g.assembles() {
		return best
	}
	if long := g.readSections(lines, maxTitleWords); long.builtIn() > max(best.builtIn(), minReportSections-1) {
		best = long
	}
	// Only an agent that was asked for the six answers means them by six items.
	if numbered := readNumbered(lines); !g.assembles() && numbered.builtIn() > best.builtIn() {
		maps.Copy(best, numbered)
	}
	return best
}

// builtIn counts the built-in criteria that are answered.
func (all answers) builtIn() (n int) {
	for _, name := range model.BuiltinCriteria() {
		if all[name] != "" {
			n++
		}
	}
	return n
}

// readNumbered reads items 1 to 6 as the criteria in their order. With any other list it returns nothing.
func readNumbered(lines []markdown.Line) answers {
	names, items := model.BuiltinCriteria(), map[string][]string{}
	current, count := sectionOther, 0
	for _, l := range lines {
		line := l.Text
		if m := numberedItem().FindStringSubmatch(line); m != nil && l.Kind == markdown.Prose && number(m[1]) == count+1 {
			if count == len(names) {
				return nil
			}
			current, count, line = names[count], count+1, m[2]
		}
		items[current] = append(items[current], line)
	}
	if count < len(names) {
		return nil
	}
	all := answers{}
	for name, item := range items {
		all[name] = strings.TrimSpace(strings.Join(item, "\n"))
	}
	return all
}

// readSections splits a report at its headings. It goes line by line rather than through a Markdown
// parser because most of the headings that agents write are, to a parser, plain paragraphs.
func (g *Gate) readSections(lines []markdown.Line, labelWords int) answers {
	sections := map[string][]string{}
	current, depth := sectionOther, 0
	for i, l := range lines {
		line := l.Text
		if l.Kind != markdown.Prose {
			sections[current] = append(sections[current], line)
			continue
		}
		if m := hashHeading().FindStringSubmatch(line); m != nil && !nodeSummary().MatchString(line) {
			if name := g.criterionTitled(m[2], maxTitleWords); name != "" && (depth == 0 || len(m[1]) <= depth || sections[name] == nil) {
				current, depth, line = name, len(m[1]), m[3]
			} else if len(m[1]) <= depth {
				current, line = sectionOther, ""
			}
		} else if name, rest := g.inlineHeading(line, lines[i+1:], labelWords); name != "" && name != current && (sections[name] == nil || current == sectionOther) && (depth == 0 || current == sectionOther) {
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
	if message.SaysNothing(all[sectionUnverified]) {
		delete(all, sectionUnverified)
	}
	return all
}

var nodeSummary = model.LazyRegexp(`^# (?:(?:tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+|Subtest: .*)$`)

// inlineHeading reads a heading that is not marked with "#", and returns the rest of its line.
func (g *Gate) inlineHeading(line string, following []markdown.Line, labelWords int) (name, rest string) {
	if m := boldHeading().FindStringSubmatch(line); m != nil {
		return g.criterionTitled(m[1], maxTitleWords), m[2]
	}
	if m := labelHeading().FindStringSubmatch(line); m != nil {
		return g.criterionTitled(m[1]+m[3], labelWords), m[2] + m[4]
	}
	if len(following) > 0 && underline().MatchString(following[0].Text) {
		return g.criterionTitled(line, labelWords), ""
	}
	return "", ""
}

// criterionTitled names the section that a title of at most maxWords heads.
func (g *Gate) criterionTitled(title string, maxWords int) string {
	title = titleWords(title)
	for _, criterion := range g.constitution.Criteria {
		if title == titleWords(criterion.Name) {
			return criterion.Name
		}
	}
	if strings.Count(title, " ") >= maxWords {
		return ""
	}
	if name := message.Section(title); name != strings.TrimSpace(sectionUnverified) {
		return name
	}
	return sectionUnverified
}

func titleWords(title string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}
