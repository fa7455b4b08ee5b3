package priors

import "github.com/charter-governance/charter/server/model"

// isLifted reports whether an exception lifts an entry that has matched, and notes its use.
func (ev *evaluation) isLifted(e *entry) bool {
	lift, lifted := model.LiftOf(ev.session.Lifts, e.rule.ID)
	if lifted {
		ev.verdict.NoteLifted(lift)
	}
	return lifted
}

// Objects reports whether one rule, judged alone as an example is, would do anything but allow an action.
func (p *Policy) Objects(ruleID string, action model.Action) bool {
	var entries []*entry
	for i := range p.entries {
		if e := &p.entries[i]; e.rule.ID == ruleID {
			entries = append(entries, e)
		}
	}
	verdict, _ := p.play(entries, NewTimeline(), model.ExampleStep{RuleExample: model.RuleExample{Action: action}, Times: 1})
	return len(verdict.Violations) > 0
}
