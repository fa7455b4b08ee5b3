package attention

import (
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// counterexample is a task that must not bring its rule.
type counterexample struct {
	doc int32
	// stems are those of its telling words. Only the distinct ones, which the rule lacks, can tell it from a task that needs the rule.
	stems, distinct []string
}

func documentOf(rule *model.Rule) document {
	d := document{name: ruleTitle(rule), description: rule.Description, body: rule.Body}
	for _, example := range rule.Tasks {
		if example.Routed {
			d.examples = append(d.examples, example.Task)
		}
	}
	return d
}

func (ix *Index) indexCounterexamples() {
	for doc, rule := range ix.routable {
		for _, example := range rule.Tasks {
			if example.Routed {
				continue
			}
			c := counterexample{doc: int32(doc)}
			for _, word := range readTask(example.Task).words {
				if word.common || slices.Contains(c.stems, word.stem) {
					continue
				}
				c.stems = append(c.stems, word.stem)
				if term, known := ix.text.terms[word.stem]; !known || ix.text.find(term, c.doc).whole == 0 {
					c.distinct = append(c.distinct, word.stem)
				}
			}
			ix.counterexamples = append(ix.counterexamples, c)
		}
	}
}

// ruleOut makes a rule ineligible if the task is like one of its counterexamples: it has half of that
// one's telling words, among them a distinct one, and no other word of what the rule is about.
func (ix *Index) ruleOut(eligible []bool, q *query) {
	if len(ix.counterexamples) == 0 {
		return
	}
	stems := make(map[string]bool, len(q.task.words))
	for _, word := range q.task.words {
		stems[word.stem] = true
	}
	for _, c := range ix.counterexamples {
		if !slices.ContainsFunc(c.distinct, func(stem string) bool { return stems[stem] }) {
			continue
		}
		shared := 0
		for _, stem := range c.stems {
			if stems[stem] {
				shared++
			}
		}
		needsRule := func(word taskWord) bool {
			term, known := ix.text.terms[word.stem]
			return known && !word.common && !slices.Contains(c.stems, word.stem) && ix.text.find(term, c.doc).about > 0
		}
		if 2*shared >= len(c.stems) && !slices.ContainsFunc(q.task.words, needsRule) {
			eligible[c.doc] = false
		}
	}
}

// lintExamples routes each example task as RouteRules would, among all the rules and with the default budget.
func lintExamples(c *model.Constitution) (problems []model.Problem) {
	var ix *Index
	for i := range c.Rules {
		rule := &c.Rules[i]
		for n, example := range rule.Tasks {
			if ix == nil {
				ix = NewIndex(c)
			}
			if severity, fault := ix.testExample(rule, n); fault != "" {
				message := fmt.Sprintf("the task %q %s", model.ClipLine(example.Task, maxSummary), fault)
				problems = append(problems, model.Problem{Position: example.At, Severity: severity, Message: message})
			}
		}
	}
	return problems
}

// comesAlone reports whether a task would bring a rule that had no others beside it.
func comesAlone(rule model.Rule, task string) bool {
	return len(NewIndex(&model.Constitution{Rules: []model.Rule{rule}}).Route(Request{Task: task}).Rules) > 0
}

// testExample returns what is wrong with one of a rule's example tasks, if anything.
func (ix *Index) testExample(rule *model.Rule, n int) (model.Severity, string) {
	example := rule.Tasks[n]
	s := ix.Route(Request{Task: example.Task})
	at := slices.IndexFunc(s.Rules, func(r Routed) bool { return r.Rule == rule })
	switch {
	case !example.Routed && at >= 0:
		return model.SeverityError, fmt.Sprintf("must not bring rule %s, but does (%s): narrow the rule, or give the task a word that the rule lacks", rule.ID, s.Rules[at].Reason)
	case !example.Routed:
		return "", ""
	case !rule.Routed():
		return model.SeverityError, fmt.Sprintf("must bring rule %s, but a pack's rule is not routed: give it paths or task_types", rule.ID)
	case at < 0 && comesAlone(*rule, example.Task):
		// Another layer's rules can cause this, and must not stop its publish.
		return model.SeverityWarning, fmt.Sprintf("must bring rule %s, but other rules fit it better and fill the budget", rule.ID)
	case at < 0:
		return model.SeverityError, fmt.Sprintf("must bring rule %s, but does not: it has no telling word, names files outside the rule's paths, or is like a not_routed task", rule.ID)
	}
	// The example is in the index, so it nearly always finds itself. What a task in other words would meet shows only without it.
	without := *rule
	without.Tasks = slices.Delete(slices.Clone(rule.Tasks), n, n+1)
	if !comesAlone(without, example.Task) {
		return model.SeverityNote, fmt.Sprintf("brings rule %s only because it is listed, so the same request in other words may not", rule.ID)
	}
	return "", ""
}
