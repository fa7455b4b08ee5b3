package insight

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Generator names the learner in the provenance of its proposals.
const Generator = "charter-learner"

// Draft is a skill that the learner wrote.
type Draft struct {
	model.SkillProposal
	Steps      []DraftStep
	Parameters []string
	// SessionIDs are the sessions that ran the steps, in the order that they were read.
	SessionIDs []string
}

// DraftStep is one command of a draft, with the checks that it runs and those that it needs.
type DraftStep struct {
	Command          string
	Checks, Requires []string
}

// draft writes a pattern up. Nothing in the files depends on how many sessions were read, so the
// same workflow gets the same version, and proposing it again changes nothing.
func (l *Learner) draft(p pattern, earlier []Draft) Draft {
	d := Draft{SkillProposal: model.SkillProposal{Source: model.SkillGenerated, Generator: Generator}}
	for _, o := range p {
		d.SessionIDs = append(d.SessionIDs, o.sessionID)
	}
	d.Steps, d.Parameters = generalize(p)
	var titles, commands []string
	for i, s := range d.Steps {
		titles, commands = append(titles, p.column(i)[0].title()), append(commands, s.Command)
	}
	d.Name = draftName(d.Steps, titles, earlier)
	d.GovernanceRefs = l.Reviewer.GenerationContext(strings.Join(commands, "\n"), nil).Refs
	text := l.document(d, titles)
	d.Version = fmt.Sprintf("0.1.0-%.4x", sha256.Sum256(text))
	d.Files = []model.File{{Path: model.SkillFile, Data: text}}
	return d
}

// generalize spells a pattern's steps, with parameters for the parts that vary.
func generalize(p pattern) (steps []DraftStep, parameters []string) {
	slots := make([][]*slot, len(p[0].at))
	for i := range slots {
		slots[i] = slotsOf(p.column(i))
	}
	parameters = bindParameters(slices.Concat(slots...))
	for i, own := range slots {
		first := p.column(i)[0]
		words := make([]string, len(first.words))
		for j, w := range first.words {
			words[j] = w.label + own[j+1].text
		}
		line := strings.Join(words, " ")
		if dir := own[0].text; dir != "." {
			line = "(cd " + dir + " && " + line + ")"
		}
		steps = append(steps, DraftStep{Command: line, Checks: first.checks, Requires: first.requires})
	}
	return steps, parameters
}

// slotsOf returns a slot for a step's folder, then one for each of its words.
func slotsOf(column []*step) []*slot {
	first := column[0]
	slots := []*slot{{text: quote(first.dir), hint: "dir"}}
	for i, w := range first.words {
		s := &slot{text: w.source, hint: w.label}
		if i > 0 && w.label == "" && first.words[i-1].isOption() {
			s.hint = first.words[i-1].label
		}
		slots = append(slots, s)
	}
	for _, s := range column {
		for i, w := range append([]word{{value: s.dir, opaque: isUnfit(s.dir)}}, s.words...) {
			slots[i].values, slots[i].opaque = append(slots[i].values, w.value), slots[i].opaque || w.opaque
		}
	}
	return slots
}

var notSlug = model.LazyRegexp(`[^a-z0-9]+`)

// draftName names a workflow for its last guarded step, or else its last.
func draftName(steps []DraftStep, titles []string, earlier []Draft) string {
	goal := titles[len(titles)-1]
	for i, s := range steps {
		if len(s.Requires) > 0 {
			goal = titles[i]
		}
	}
	slug := notSlug().ReplaceAllString(strings.ToLower(path.Base(goal)), "-")
	name := strings.TrimLeft(strings.Trim(slug[:min(len(slug), 40)], "-")+"-workflow", "-")
	if slices.ContainsFunc(earlier, func(d Draft) bool { return d.Name == name }) {
		name += fmt.Sprintf("-%.2x", sha256.Sum256(fmt.Append(nil, steps)))
	}
	return name
}

func (l *Learner) document(d Draft, titles []string) []byte {
	var b strings.Builder
	description := []rune("Run " + strings.Join(titles, ", then "))
	fmt.Fprintf(&b, "---\nname: %s\ndescription: %q\n", d.Name, string(description[:min(len(description), 300)]))
	if len(d.GovernanceRefs) > 0 {
		fmt.Fprintf(&b, "metadata:\n  governance_refs: %q\n", strings.Join(d.GovernanceRefs, ", "))
	}
	fmt.Fprintf(&b, "---\n# %s\n\nTake these steps in order, and stop at the first that fails. Edits to files belong between them, and are not shown.\n", d.Name)
	if len(d.Parameters) > 0 {
		fmt.Fprintf(&b, "\nParameters: %s.\n", strings.Join(d.Parameters, ", "))
	}
	for i, s := range d.Steps {
		fmt.Fprintf(&b, "\n## Step %d\n\n", i+1)
		for _, name := range s.Checks {
			fmt.Fprintf(&b, "This is the %s check, and it must pass.", name)
			if check, found := l.Constitution.Check(name); found && check.Proves != "" {
				fmt.Fprintf(&b, " See the constraint %s.", check.Proves)
			}
			b.WriteString("\n\n")
		}
		for _, name := range s.Requires {
			fmt.Fprintf(&b, "This step needs a fresh pass of the %s check.\n\n", name)
		}
		fmt.Fprintf(&b, "```sh\n%s\n```\n", s.Command)
	}
	b.WriteString("\nWhen the work is done, report it through the evidence gate.\n")
	return []byte(b.String())
}
