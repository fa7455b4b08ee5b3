// Package attention picks the few rules and skills that matter to a task, and renders them for a
// prompt. It limits what an agent is shown, never what is enforced.
package attention

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// ConstitutionID stands for the constitution's text in Request.Delivered.
const ConstitutionID = "constitution"

const (
	defaultMaxRules = 29
	defaultMaxChars = 40_000
	// reservedPlaces go to routed rules however many rules are always on.
	reservedPlaces = 10
	maxCut         = 50
	// unsurePlaces are all that text wins when the task may be on no rule's subject.
	unsurePlaces = 10
)

// Request is a task and the budgets for its answer.
type Request struct {
	Task string
	// Paths are relative to WorkspaceRoot, or absolute.
	Paths                   []string
	TaskType, WorkspaceRoot string
	Workspace               Workspace
	// MaxRules counts always-on rules too, and MaxChars counts Unicode code points. Zero means the default.
	MaxRules, MaxChars int
	// Delivered holds the ids of the rules that the session already has. They are left out of the
	// answer but keep their places, so that asking again does not bring ever weaker matches.
	Delivered map[string]bool
	// Listed holds those of them that it has only as a line. One comes again if it is among the best for this task, and fits whole.
	Listed map[string]bool
	Skills *SkillIndex
}

// Selection is what an agent should read before a task.
type Selection struct {
	// Rules are in rank order, the always-on ones first.
	Rules []Routed
	// Constraints are those that Rules refer to.
	Constraints []*model.Constraint
	Skills      []RoutedSkill
	// Cut holds the ids of the best rules that the budgets left out; a notice counts them all.
	Cut     []string
	Notices []string
	// Context is all of the above as text for a prompt.
	Context string
}

// Routed is a rule and why it was chosen.
type Routed struct {
	Rule   *model.Rule
	Reason string
	// Score orders the routed rules of one answer. It is zero for an always-on rule.
	Score float64
	// Summarized is set when Context holds one line for the rule instead of its text.
	Summarized bool
}

// Index routes tasks under one constitution. It is immutable and safe for concurrent use.
type Index struct {
	constitution *model.Constitution
	always       []*model.Rule
	// routable are the other rules, numbered as text and scopes number them.
	routable []*model.Rule
	entries  map[*model.Rule]entry
	text     *textIndex
	scopes   *Scopes
	signs    *Signs
	// counterexamples are in the order of their rules.
	counterexamples []counterexample
}

// NewIndex indexes the text of every routed rule, which takes time in proportion to that text.
func NewIndex(c *model.Constitution) *Index {
	ix := &Index{constitution: c, scopes: NewScopes(c), entries: make(map[*model.Rule]entry, len(c.Rules))}
	ix.routable, ix.signs = ix.scopes.rules, NewSigns(ix.scopes)
	for i := range c.Rules {
		rule := &c.Rules[i]
		if !rule.Routed() {
			continue
		}
		ix.entries[rule] = ruleEntry(rule)
		if rule.Always {
			ix.always = append(ix.always, rule)
		}
	}
	documents := make([]document, len(ix.routable))
	for i, rule := range ix.routable {
		documents[i] = documentOf(rule)
	}
	ix.text = newTextIndex(documents)
	ix.indexCounterexamples()
	return ix
}

// ruleTitle adds the id to the name, since a file's name and folder often say what it is about.
func ruleTitle(rule *model.Rule) string {
	if strings.HasSuffix(rule.ID, rule.Name) {
		return rule.ID
	}
	return rule.ID + "\n" + rule.Name
}

// Route chooses the rules, constraints and skills for a task.
func (ix *Index) Route(r Request) Selection {
	r.Delivered = ix.withoutDue(r)
	var s Selection
	maxRules := cmp.Or(max(r.MaxRules, 0), defaultMaxRules)
	positions := max(maxRules-len(ix.always), min(reservedPlaces, maxRules))
	if len(ix.always)+positions > maxRules {
		s.Notices = append(s.Notices, crowdedByRules(len(ix.always), maxRules, positions))
	}
	for _, rule := range ix.always {
		if !r.Delivered[rule.ID] {
			s.Rules = append(s.Rules, Routed{Rule: rule, Reason: "always on"})
		}
	}

	task := readTask(r.Task)
	query := ix.text.newQuery(task)
	var cut []string
	for i, c := range ix.candidates(r, query, positions) {
		switch rule := ix.routable[c.doc]; {
		case r.Delivered[rule.ID]:
		case i < positions:
			s.Rules = append(s.Rules, Routed{Rule: rule, Reason: c.reason(rule, query), Score: c.score})
		default:
			cut = append(cut, rule.ID)
		}
	}
	if len(cut) > 0 {
		s.Notices = append(s.Notices, fmt.Sprintf("the budget of %s cut %s", model.Count(maxRules, "rule"), model.Count(len(cut), "weaker match")))
	}
	s.Skills = r.Skills.route(task)
	ix.render(&s, r)
	s.Cut = append(s.Cut, cut...)
	s.Cut = slices.Clone(s.Cut[:min(len(s.Cut), maxCut)])
	return s
}

// withoutDue returns the delivered rules, less the listed ones that a new session would read whole, among its first
// few. Otherwise a weak match for one task would keep a rule's text from the next, which is on its very subject.
func (ix *Index) withoutDue(r Request) map[string]bool {
	if len(r.Listed) == 0 {
		return r.Delivered
	}
	const few = 3
	delivered, listed := maps.Clone(r.Delivered), r.Listed
	r.Delivered, r.Listed = nil, nil
	routed := ix.Route(r).Rules[len(ix.always):]
	for _, best := range routed[:min(len(routed), few)] {
		if listed[best.Rule.ID] && !best.Summarized {
			delete(delivered, best.Rule.ID)
		}
	}
	return delivered
}

// candidate is a rule that applies to the task by its scope, its text or both.
type candidate struct {
	hit
	scope  *scopeMatch
	byType bool
	// sign says what it has to do with the workspace, if anything.
	sign string
}

// candidates returns the rules that apply, best first. Only clear matches run past the given number of places.
func (ix *Index) candidates(r Request, query *query, places int) []candidate {
	fit := ix.scopes.fit(ix.scopes.taskPaths(r))
	eligible := make([]bool, len(ix.routable))
	found := make([]candidate, 0, len(ix.routable))
	for doc, rule := range ix.routable {
		typed := r.TaskType != "" && len(rule.TaskTypes) > 0
		if !fitsType(rule, r.TaskType) || fit.excludes(doc) {
			continue
		}
		eligible[doc] = true
		c := candidate{hit: hit{doc: int32(doc)}, scope: fit.matches[int32(doc)], byType: typed}
		if c.scope != nil || typed && len(rule.Paths) == 0 {
			found = append(found, c)
		}
	}
	byScope := found
	ix.ruleOut(eligible, query)
	hits, sure := query.search(eligible, ruleBar)
	if !sure {
		hits = slices.DeleteFunc(hits, func(h hit) bool { return h.weak })
		slices.SortFunc(hits, compareHits)
		hits = hits[:min(len(hits), unsurePlaces)]
	}
	workspace := ix.signs.fit(r, query.task)
	for _, h := range workspace.favour(hits, eligible, query) {
		i, ok := slices.BinarySearchFunc(byScope, h.doc, func(c candidate, doc int32) int { return cmp.Compare(c.doc, doc) })
		if ok {
			h.weak = false
			byScope[i].hit = h
		} else {
			found = append(found, candidate{hit: h, sign: workspace.signs[h.doc]})
		}
	}
	for i := range byScope {
		// A text scores 1 at most, so a declared scope outranks it. A glob over every file says
		// nothing of this task, and would let such rules push out all the others.
		if c := &found[i]; c.byType || !c.scope.glob.universal() {
			c.score++
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return compareHits(a.hit, b.hit) })
	return dropWeak(found, min(places, weakPlaces(len(ix.routable))))
}

// weakPlaces is how long an answer may grow with weak matches. Among a dozen rules they would be most of the rest, and say nothing.
func weakPlaces(rules int) int { return (rules - reservedPlaces) / 2 }

// dropWeak keeps a weak match only if it ranks within the first places.
func dropWeak(ranked []candidate, places int) []candidate {
	kept := ranked[:0]
	for _, c := range ranked {
		if !c.weak || len(kept) < places {
			kept = append(kept, c)
		}
	}
	return kept
}

func (c candidate) reason(rule *model.Rule, query *query) string {
	var reasons []string
	if c.scope != nil {
		reasons = append(reasons, fmt.Sprintf("path %s matches %s", c.scope.path, c.scope.glob.source))
	}
	if c.byType {
		reasons = append(reasons, "for tasks of type "+strings.Join(rule.TaskTypes, ", "))
	}
	if words := query.explain(c.hit); words != "" {
		reasons = append(reasons, words)
	}
	if c.sign != "" {
		reasons = append(reasons, c.sign)
	}
	return cmp.Or(strings.Join(reasons, "; "), "on the subject of the best matches")
}

// constraintsOf returns the constraints that the rules refer to, each once, in order of first mention.
func (ix *Index) constraintsOf(rules []Routed) []*model.Constraint {
	var constraints []*model.Constraint
	for _, routed := range rules {
		for _, ref := range routed.Rule.Refs {
			for _, constraint := range ix.constitution.Resolve(ref) {
				if !slices.Contains(constraints, constraint) {
					constraints = append(constraints, constraint)
				}
			}
		}
	}
	return constraints
}
