package attention

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/model"
)

const (
	maxSummary = 160

	rulesHeading       = "# Rules\n\n"
	summariesHeading   = "# Rules in brief (GetRule gives the full text)\n\n"
	constraintsHeading = "# Constraints that these rules rely on\n\n"
	skillsHeading      = "# Approved skills (ActivateSkill gives the files)\n\n"
)

// entry is a rule, constraint or skill as a prompt shows it: whole, or as one line.
type entry struct {
	title, summary string
	// lead and body are the paragraphs of the whole form. An entry without either has no such form.
	lead, body string
	whole      bool
	// wholeSize and lineSize count the characters of each form.
	wholeSize, lineSize int
}

func ruleEntry(rule *model.Rule) entry {
	summary := summarize(rule.Description, rule.Name, rule.Body)
	e := entry{title: rule.ID, summary: summary, lead: strings.TrimSpace(rule.Description), body: strings.TrimSpace(rule.Body)}
	if e.lead == "" && e.body == "" {
		e.lead = cmp.Or(rule.Name, rule.ID)
	}
	return e.measured()
}

func (e entry) wholeParts() [7]string {
	parts := [7]string{"## ", e.title, "\n\n", e.lead, "", e.body, ""}
	for _, i := range [...]int{3, 5} {
		if parts[i] != "" {
			parts[i+1] = "\n\n"
		}
	}
	return parts
}

func (e entry) lineParts() [7]string {
	if e.summary == "" {
		return [7]string{"- ", e.title, "\n"}
	}
	return [7]string{"- ", e.title, ": ", e.summary, "\n"}
}

func (e entry) measured() entry {
	e.wholeSize, e.lineSize = sizeOf(e.wholeParts()), sizeOf(e.lineParts())
	return e
}

func sizeOf(parts [7]string) (size int) {
	for _, part := range parts {
		size += utf8.RuneCountInString(part)
	}
	return size
}

// page is the text of an answer while it is being fitted to a budget.
type page struct {
	constitution               string
	constitutionSize           int
	rules, constraints, skills []entry
}

// write passes the text to out piece by piece, each with its size, so that measuring and printing cannot disagree.
func (p *page) write(out func(size int, parts [7]string)) {
	ascii := func(text string) { out(len(text), [7]string{text}) }
	section := func(heading string, entries []entry, forms ...bool) {
		for _, whole := range forms {
			end := ""
			for i := range entries {
				e := &entries[i]
				if e.whole != whole {
					continue
				}
				ascii(heading)
				heading = ""
				if whole {
					out(e.wholeSize, e.wholeParts())
				} else {
					out(e.lineSize, e.lineParts())
					end = "\n"
				}
			}
			ascii(end)
		}
	}
	if p.constitution != "" {
		out(p.constitutionSize, [7]string{p.constitution})
		ascii("\n\n")
	}
	section(rulesHeading, p.rules, true)
	section(summariesHeading, p.rules, false)
	section(constraintsHeading, p.constraints, false, true)
	section(skillsHeading, p.skills, false)
}

func (p *page) size() (total int) {
	p.write(func(size int, _ [7]string) { total += size })
	return total
}

func (p *page) String() string {
	var b strings.Builder
	b.Grow(p.size())
	p.write(func(_ int, parts [7]string) {
		for _, part := range parts {
			b.WriteString(part)
		}
	})
	return b.String()
}

// expand shows whole each of the entries that the budget has room for, the first ones first.
func (p *page) expand(entries []entry, budget int) {
	remaining := budget - p.size()
	for i := range entries {
		e := &entries[i]
		// The last summary to go takes its heading with it, which may make just enough room.
		if e.whole || len(e.lead)+len(e.body) == 0 || e.wholeSize-e.lineSize > remaining+len(summariesHeading)+1 {
			continue
		}
		e.whole = true
		if size := p.size(); size <= budget {
			remaining = budget - size
		} else {
			e.whole = false
		}
	}
}

// fitRules keeps as many summaries as the budget holds, and at least the first keep rules.
func (p *page) fitRules(budget, keep int) {
	for over := p.size() - budget; over > 0 && len(p.rules) > keep; {
		last := len(p.rules) - 1
		over -= p.rules[last].lineSize
		p.rules = p.rules[:last]
	}
}

// fitLines returns as many of the entries as there is room for under a heading.
func fitLines(entries []entry, heading string, remaining int) []entry {
	remaining -= len(heading) + 1
	for i, e := range entries {
		if remaining -= e.lineSize; remaining < 0 {
			return entries[:i]
		}
	}
	return entries
}

// render fits the selection to the character budget. Room goes first to what is never cut, then to
// a line for each rule, constraint and skill, and last to whole texts in rank order.
func (ix *Index) render(s *Selection, r Request) {
	budget := cmp.Or(max(r.MaxChars, 0), defaultMaxChars)
	var p page
	if !r.Delivered[ConstitutionID] {
		p.constitution = strings.TrimSpace(ix.constitution.Text)
		p.constitutionSize = utf8.RuneCountInString(p.constitution)
	}
	always := 0
	for _, routed := range s.Rules {
		e := ix.entries[routed.Rule]
		if e.whole = routed.Rule.Always; e.whole {
			always++
		}
		p.rules = append(p.rules, e)
	}
	keep := always
	if fixed := (&page{constitution: p.constitution, constitutionSize: p.constitutionSize, rules: p.rules[:always]}).size(); fixed > budget {
		keep += reservedPlaces
		s.Notices = append(s.Notices, fmt.Sprintf("the constitution and the always-on rules (%d characters) crowd the budget of %d; "+
			"they are never cut, and up to %d routed rules still get a line each", fixed, budget, reservedPlaces))
	}
	p.fitRules(budget, keep)
	for _, routed := range s.Rules[len(p.rules):] {
		s.Cut = append(s.Cut, routed.Rule.ID)
	}
	if len(s.Cut) > 0 {
		s.Notices = append(s.Notices, fmt.Sprintf("the budget of %d characters cut %s", budget, model.Count(len(s.Cut), "rule")))
	}
	s.Rules = s.Rules[:len(p.rules)]
	s.Constraints = ix.constraintsOf(s.Rules)
	p.constraints = fitLines(ix.constraintEntries(s), constraintsHeading, budget-p.size())
	p.skills = fitLines(skillEntries(s.Skills), skillsHeading, budget-p.size())
	if left := len(s.Constraints) - len(p.constraints) + len(s.Skills) - len(p.skills); left > 0 {
		s.Notices = append(s.Notices, fmt.Sprintf("the context has no room for %d of the constraints and skills", left))
	}
	p.expand(p.rules, budget)
	p.expand(p.constraints, budget)
	summarized := 0
	for i, e := range p.rules {
		if !e.whole {
			s.Rules[i].Summarized = true
			summarized++
		}
	}
	if summarized > 0 {
		s.Notices = append(s.Notices, fmt.Sprintf("the budget of %d characters shortened %s to one line", budget, model.Count(summarized, "rule")))
	}
	s.Context = p.String()
}

// constraintEntries gives a canonical text once, and not at all when the agent has it from elsewhere.
func (ix *Index) constraintEntries(s *Selection) []entry {
	var entries []entry
	for i, constraint := range s.Constraints {
		e := entry{title: constraint.ID, summary: "defined in " + constraint.Source}
		text := strings.TrimSpace(constraint.Text)
		isSource := func(rule *model.Rule) bool { return rule.Source == constraint.Source }
		shown := text == "" || strings.Contains(ix.constitution.Text, text) ||
			slices.ContainsFunc(ix.always, isSource) ||
			slices.ContainsFunc(s.Rules, func(r Routed) bool { return isSource(r.Rule) }) ||
			slices.ContainsFunc(s.Constraints[:i], func(c *model.Constraint) bool { return c.Text == constraint.Text })
		if !shown {
			e.lead, e.body = "Defined in "+constraint.Source+".", text
		}
		entries = append(entries, e.measured())
	}
	return entries
}

func skillEntries(skills []RoutedSkill) []entry {
	var entries []entry
	for _, routed := range skills {
		entries = append(entries, entry{title: routed.Skill.Name, summary: summarize(routed.Skill.Description, "", routed.Skill.Body)}.measured())
	}
	return entries
}

// Render returns prompt text for rules in at most maxChars characters; zero means the default. Rules
// that do not fit whole become one-line summaries. It holds those that are shown: the rest had no room for a line.
func Render(rules []*model.Rule, maxChars int) (text string, shown []Routed) {
	budget := cmp.Or(max(maxChars, 0), defaultMaxChars)
	var p page
	for _, rule := range rules {
		p.rules = append(p.rules, ruleEntry(rule))
	}
	p.fitRules(budget, 0)
	p.expand(p.rules, budget)
	for i, e := range p.rules {
		shown = append(shown, Routed{Rule: rules[i], Summarized: !e.whole})
	}
	return p.String(), shown
}

// summarize returns one short line: the description, else the title and the first line of prose.
func summarize(description, name, body string) string {
	summary := strings.TrimSpace(description)
	if summary == "" {
		summary = name
		for line := range strings.Lines(body) {
			text := strings.Trim(line, "#>*-=`~ \t\r\n")
			if text == "" || text == summary || summary != "" && line[0] == '#' {
				continue
			}
			if summary == "" && line[0] == '#' {
				summary = text
				continue
			}
			summary = strings.TrimPrefix(summary+". "+text, ". ")
			break
		}
	}
	var b strings.Builder
	for word := range strings.FieldsSeq(summary) {
		if b.Len()+len(word) > maxSummary {
			if b.Len() == 0 {
				b.WriteString(strings.ToValidUTF8(word[:maxSummary], ""))
			}
			return strings.TrimSpace(b.String()) + "…"
		}
		b.WriteString(word)
		b.WriteByte(' ')
	}
	return strings.TrimSpace(b.String())
}
