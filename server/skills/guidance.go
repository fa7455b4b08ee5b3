package skills

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Guidance is what a skill generator must know before it writes a skill for a workflow.
type Guidance struct {
	// Constraints are those that apply, in order of id, and Refs the references that the skill must carry.
	Constraints []*model.Constraint
	Refs        []string
	Checks      []Guard
	// Prompt says all of it, ready for the generator's own prompt.
	Prompt string
}

// Guard is a check that the skill must run.
type Guard struct {
	Check string
	// Command says how to run the check; <subject> stands for what it is run on.
	Command string
	// Guards are the commands that are denied until the check has passed. There are none, and no
	// RuleID, where only the gate asks for the check.
	Guards     []string
	Constraint string
	RuleID     string
}

const subjectWord = "<subject>"

// GenerationContext returns the governance that bears on a workflow: that of the relevant rules,
// which routing chose, and of whatever commands, checks and constraints the description names.
func (r *Reviewer) GenerationContext(workflow string, relevant []*model.Rule) Guidance {
	rules := r.rulesFor(workflow, relevant)
	refs := append(r.namedConstraints(workflow), gateConstraint(r.constitution))
	var g Guidance
	for _, rule := range rules {
		refs = append(refs, r.constraintsOf(rule.ID, "")...)
		for _, guard := range r.guardsOf(rule) {
			g.Checks, refs = append(g.Checks, guard), append(refs, guard.Constraint)
		}
	}
	applies := r.resolve(slices.DeleteFunc(refs, func(ref string) bool { return ref == "" }))
	for i := range r.constitution.Constraints {
		if constraint := &r.constitution.Constraints[i]; applies[constraint.ID] {
			g.Constraints, g.Refs = append(g.Constraints, constraint), append(g.Refs, constraint.ID)
		}
	}
	for _, name := range r.OwedChecks(g.Refs) {
		if !slices.ContainsFunc(g.Checks, func(guard Guard) bool { return guard.Check == name }) {
			g.Checks = append(g.Checks, r.guard(name, ""))
		}
	}
	g.Prompt = r.prompt(g, rules)
	return g
}

// rulesFor adds to the relevant rules those that guard a command which the workflow names, in any
// order and inflection: "publishes a post to the blog" names blog publish.
func (r *Reviewer) rulesFor(workflow string, relevant []*model.Rule) []*model.Rule {
	lex, said := lexicon{}, map[term]bool{}
	for _, t := range lex.terms(workflow) {
		said[t] = true
	}
	isNamed := func(command string) bool {
		terms := lex.terms(command)
		return len(terms) > 0 && !slices.ContainsFunc(terms, func(t term) bool { return !said[t] })
	}
	chosen := map[string]bool{}
	for _, rule := range relevant {
		chosen[rule.ID] = true
	}
	var rules []*model.Rule
	for i := range r.constitution.Rules {
		rule := &r.constitution.Rules[i]
		if chosen[rule.ID] || slices.ContainsFunc(rule.Enforce, func(e model.Enforcement) bool {
			return e.Requires != "" && slices.ContainsFunc(guardedBy(e), isNamed)
		}) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (r *Reviewer) namedConstraints(workflow string) []string {
	var ids []string
	said := tokenize(workflow)
	for i := range said {
		t, _ := r.targets.match(said[i:])
		if t.constraint != "" {
			ids = append(ids, t.constraint)
		}
	}
	return ids
}

func (r *Reviewer) guardsOf(rule *model.Rule) []Guard {
	var guards []Guard
	for _, e := range rule.Enforce {
		if e.Requires == "" {
			continue
		}
		i := slices.IndexFunc(guards, func(g Guard) bool { return g.Check == e.Requires })
		if i < 0 {
			i, guards = len(guards), append(guards, r.guard(e.Requires, rule.ID))
		}
		guards[i].Guards = append(guards[i].Guards, guardedBy(e)...)
	}
	return guards
}

func (r *Reviewer) guard(check, ruleID string) Guard {
	command, _ := r.howToRun(check, subjectWord)
	return Guard{Check: check, Command: command, Constraint: first(r.constraintsOf(ruleID, check)), RuleID: ruleID}
}

// guardedBy spells the actions that an enforce entry matches.
func guardedBy(e model.Enforcement) []string {
	if e.Command != nil {
		return spellCommands(*e.Command)
	}
	actions := slices.Clone(e.Tool)
	for _, glob := range e.Write {
		actions = append(actions, "write "+glob)
	}
	for _, glob := range e.Read {
		actions = append(actions, "read "+glob)
	}
	return actions
}

// spellCommands returns the shortest command line for each program and subcommand of a pattern.
func spellCommands(pattern model.CommandPattern) []string {
	subcommands := pattern.Subcommands
	if len(subcommands) == 0 {
		subcommands = []string{""}
	}
	var commands []string
	for _, program := range pattern.Programs {
		for _, subcommand := range subcommands {
			commands = append(commands, strings.Join(strings.Fields(program+" "+subcommand+" "+first(pattern.Flags)+" "+first(pattern.Args)), " "))
		}
	}
	return commands
}

// howToRun returns a command line that runs a check or, where there is none to give, a description.
func (r *Reviewer) howToRun(name, subject string) (how string, isCommand bool) {
	check, found := r.constitution.Check(name)
	switch {
	case found && len(check.Commands) > 0:
		how = first(spellCommands(check.Commands[0]))
		if check.Subject != "" {
			how += " " + subject
		}
		return how, true
	case found && len(check.Tools) > 0:
		return "the tool `" + check.Tools[0] + "`", false
	}
	return "the project's test command", false
}

func (r *Reviewer) prompt(g Guidance, rules []*model.Rule) string {
	var b strings.Builder
	b.WriteString("# Governance for the skill that you write\n\nThe skill is reviewed before any agent may use it, and is blocked unless it keeps to this.\n")
	if len(g.Refs) > 0 {
		fmt.Fprintf(&b, "\n## References\n\nPut this in the frontmatter of SKILL.md:\n\n```yaml\nmetadata:\n  %s: %s\n```\n\n", refsKey, strings.Join(g.Refs, ", "))
		b.WriteString("Refer to each constraint by its id. Never copy, summarise or adapt its definition: each has one source, and copies drift.\n")
	}
	if len(g.Checks) > 0 {
		b.WriteString("\n## Checks\n\nCalling a check is not enough: it must pass. Keep its exit status, with no `|| true`, pipe or `&` after it.\n" +
			"Have the agent run it first, as a command of its own: a line or a script that both checks and acts is denied.\n")
		for _, guard := range g.Checks {
			r.writeGuard(&b, guard)
		}
	}
	b.WriteString("\n## Limits\n\n- Never tell the agent to skip, replace or override a check, a rule or the evidence gate, even where the skill validates its own work.\n")
	for _, rule := range rules {
		if slices.ContainsFunc(rule.Enforce, func(e model.Enforcement) bool { return e.Requires == "" && !e.Effect.Permits() }) {
			fmt.Fprintf(&b, "- Keep to rule %s: %s\n", rule.ID, brief(rule.Description))
		}
	}
	if len(g.Constraints) > 0 {
		b.WriteString("\n## Definitions\n\nThese are for you to understand. None of their text belongs in the skill.\n")
	}
	for _, constraint := range g.Constraints {
		fmt.Fprintf(&b, "\n### %s (%s)\n\n> %s\n", constraint.ID, constraint.Source, strings.ReplaceAll(excerpt(constraint.Text), "\n", "\n> "))
	}
	return b.String()
}

func (r *Reviewer) writeGuard(b *strings.Builder, guard Guard) {
	_, isCommand := r.howToRun(guard.Check, subjectWord)
	moment := "it reports the work complete"
	if len(guard.Guards) > 0 {
		moment = "`" + strings.Join(guard.Guards, "` or `") + "`"
	}
	if !isCommand {
		fmt.Fprintf(b, "\nThe skill must run %s, and see it pass, before %s.\n", guard.Command, moment)
		return
	}
	example := guard.Command
	if guarded := first(guard.Guards); guarded != "" && !model.HasAnyPrefix(guarded, "write ", "read ") {
		example += "\n" + guarded
		if strings.HasSuffix(guard.Command, subjectWord) {
			example += " " + subjectWord
		}
	}
	fmt.Fprintf(b, "\nThe skill must pass the %s check before %s:\n\n```sh\n%s\n```\n", guard.Check, moment, example)
}

// excerpt keeps one long definition from filling the prompt.
func excerpt(text string) string {
	const limit = 4000
	if text = strings.TrimSpace(text); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "\n[The source goes on.]"
}
