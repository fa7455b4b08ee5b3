package constitution

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// The kinds of RuleChange.
const (
	RuleAdded   = "added"
	RuleChanged = "changed"
	RuleRemoved = "removed"
)

// RuleChange is what a new revision does to one rule.
type RuleChange struct {
	// ID is the rule's, or ConfigFile for the settings on which every rule relies.
	ID   string
	Kind string
	// Enforced is set when the rule is enforced, before or after.
	Enforced bool
	// Shadow is set when the rule ends up in shadow, or is removed from there.
	Shadow bool
	// Reasons say how a changed rule may stop less than it did.
	Reasons []string
	// Entries are those that only one of the two revisions has.
	Entries []model.Enforcement
}

// Weakens reports whether an action that was stopped might now run, or be stopped more mildly.
func (c RuleChange) Weakens() bool { return c.Enforced && c.Kind == RuleRemoved || len(c.Reasons) > 0 }

// CompareRules lists the rules that differ, by id, and then any setting that weakens them all. before
// may be nil. A change counts as a weakening unless it is known not to be one, so a key that rules
// gain later is covered from the start.
func CompareRules(before, after *model.Constitution) []RuleChange {
	if before == nil {
		before = &model.Constitution{}
	}
	var changes []RuleChange
	earlier := before.AllRules()
	for i := range earlier {
		was := &earlier[i]
		now, kept := after.AnyRule(was.ID)
		if !kept {
			changes = append(changes, RuleChange{ID: was.ID, Kind: RuleRemoved, Enforced: was.Enforced(), Shadow: was.Shadow, Entries: was.Enforce})
			continue
		}
		var reasons []string
		switch {
		case !was.Enforced():
		case now.Shadow:
			reasons = []string{"it goes into shadow, and stops nothing"}
		default:
			reasons = slices.Concat(weakenings(was, now), changedChecks(was, before, after))
		}
		entries := slices.Concat(lacking(was.Enforce, now.Enforce), lacking(now.Enforce, was.Enforce))
		if was.Shadow != now.Shadow {
			entries = slices.Concat(was.Enforce, now.Enforce)
		}
		if len(reasons) > 0 || !sameRule(*was, *now) {
			changes = append(changes, RuleChange{
				ID: was.ID, Kind: RuleChanged, Enforced: was.Enforced() || now.Enforced(), Shadow: now.Shadow, Reasons: reasons, Entries: entries,
			})
		}
	}
	for _, now := range after.AllRules() {
		if _, existed := before.AnyRule(now.ID); !existed {
			changes = append(changes, RuleChange{ID: now.ID, Kind: RuleAdded, Enforced: now.Enforced(), Shadow: now.Shadow, Entries: now.Enforce})
		}
	}
	slices.SortFunc(changes, func(a, b RuleChange) int { return strings.Compare(a.ID, b.ID) })
	if reasons := weakerSettings(before, after); len(reasons) > 0 {
		changes = append(changes, RuleChange{ID: ConfigFile, Kind: RuleChanged, Enforced: true, Reasons: reasons})
	}
	return changes
}

func sameRule(was, now model.Rule) bool {
	now.FromOrg = was.FromOrg
	return sameText(was, now)
}

func weakenings(was, now *model.Rule) (reasons []string) {
	if len(was.Enforce) > 0 && !sameMeaning(enforcementSettings(*was), enforcementSettings(*now)) {
		reasons = append(reasons, "a setting of the whole rule changed")
	}
	var lost []string
	for _, entry := range lacking(was.Enforce, now.Enforce) {
		// The strictest effect that all of the entry's actions still meet.
		var effect model.Effect
		var quorums model.Quorums
		for _, other := range now.Enforce {
			if !matchesAllOf(other, entry) {
				continue
			}
			if quorums = quorums.With(other.Approvers); model.CompareRuleEffects(other.Effect, effect) > 0 {
				effect = other.Effect
			}
		}
		switch raised := raisedLimit(entry, now.Enforce); {
		case effect == "" && raised != "":
			reasons = append(reasons, raised)
		case effect == "":
			lost = append(lost, strconv.Itoa(entry.At.Line))
		case model.CompareRuleEffects(effect, entry.Effect) < 0:
			reasons = append(reasons, fmt.Sprintf("the entry at line %d goes from %s to %s", entry.At.Line, entry.Effect, effect))
		case effect == model.Ask && !quorums.Implies(entry.Approvers):
			reasons = append(reasons, fmt.Sprintf("the entry at line %d goes from %s to %s", entry.At.Line, entry.Approvers, quorums))
		}
	}
	if len(lost) > 0 {
		reasons = append(reasons, fmt.Sprintf("entries are gone or may match less (line %s)", strings.Join(unique(lost), ", ")))
	}
	return slices.Compact(reasons)
}

// enforcementSettings clears a rule's entries, and all that is known to have no bearing on them.
func enforcementSettings(r model.Rule) model.Rule {
	r.Source, r.Name, r.Description, r.Body, r.Pack, r.FromOrg = "", "", "", "", "", false
	r.Always, r.Paths, r.TaskTypes, r.Refs, r.Enforce, r.Examples, r.Tasks = false, nil, nil, nil, nil, nil, nil
	return r
}

// matchesAllOf reports whether now certainly matches every action that was does. It undoes each
// difference that can only match more; whatever difference remains is in doubt.
func matchesAllOf(now, was model.Enforcement) bool {
	now.Effect, now.Approvers = was.Effect, was.Approvers
	if now.When == "" {
		now.When = was.When
	}
	if now.Requires == "" {
		now.Requires = was.Requires
	}
	undoStricterPast(&now, was)
	undoAdditions(&now.Write, was.Write)
	undoAdditions(&now.Read, was.Read)
	undoAdditions(&now.Tool, was.Tool)
	undoAdditions(&now.Host, was.Host)
	undoAdditions(&now.Database, was.Database)
	undoAdditions(&now.Prints, was.Prints)
	if len(lacking(now.Except, was.Except)) == 0 {
		now.Except = was.Except
	}
	if now.Command != nil && was.Command != nil {
		c := *now.Command
		undoAdditions(&c.Programs, was.Command.Programs)
		undoAdditions(&c.Subcommands, was.Command.Subcommands)
		undoAdditions(&c.Flags, was.Command.Flags)
		undoAdditions(&c.Args, was.Command.Args)
		undoAdditions(&c.Env, was.Command.Env)
		if len(lacking(c.WithoutFlags, was.Command.WithoutFlags)) == 0 {
			c.WithoutFlags = was.Command.WithoutFlags
		}
		now.Command = &c
	}
	return sameMeaning(now, was)
}

// undoAdditions serves a list of which any item may match. A first item narrows it, and so may one with "!".
func undoAdditions(now *[]string, was []string) {
	negated := func(item string) bool { return strings.HasPrefix(item, "!") }
	if len(was) == 0 || slices.ContainsFunc(*now, negated) {
		return
	}
	if !slices.ContainsFunc(was, func(item string) bool { return !slices.Contains(*now, item) }) {
		*now = was
	}
}

// changedChecks names the checks that lift the rule's entries, where what passes them has changed.
func changedChecks(r *model.Rule, before, after *model.Constitution) (reasons []string) {
	definitions := func(c *model.Constitution, name string) (checks []model.Check) {
		for _, check := range c.Checks {
			if check.Name == name {
				check.Proves = ""
				checks = append(checks, check)
			}
		}
		return checks
	}
	for _, entry := range r.Enforce {
		if entry.Requires != "" && !sameMeaning(definitions(before, entry.Requires), definitions(after, entry.Requires)) {
			reasons = append(reasons, fmt.Sprintf("the check %s, which lifts it, changed", entry.Requires))
		}
	}
	return unique(reasons)
}

// weakerSettings names what charter.yaml no longer lets the rules see.
func weakerSettings(before, after *model.Constitution) (reasons []string) {
	if before.Settings.Strict && !after.Settings.Strict {
		reasons = append(reasons, "strict is off")
	}
	for _, was := range before.Tools {
		if !slices.ContainsFunc(after.Tools, func(now model.ToolDeclaration) bool {
			now.AddsOnly = was.AddsOnly
			return sameMeaning(now, was)
		}) {
			reasons = append(reasons, fmt.Sprintf("the declaration of tool %s is gone or changed", was.Name))
		}
	}
	for _, was := range before.Wrappers {
		if !slices.ContainsFunc(after.Wrappers, func(now model.Wrapper) bool { return now.Program == was.Program }) {
			reasons = append(reasons, fmt.Sprintf("%s is no longer a wrapper", was.Program))
		}
	}
	return append(reasons, shorterRetention(before.Privacy, after.Privacy)...)
}

// lacking returns the items of these whose meaning none of those has.
func lacking[T any](these, those []T) (lacked []T) {
	for i, item := range these {
		inPlace := i < len(those) && sameMeaning(item, those[i])
		if !inPlace && !slices.ContainsFunc(those, func(other T) bool { return sameMeaning(item, other) }) {
			lacked = append(lacked, item)
		}
	}
	return lacked
}

// sameText compares two values, apart from where in a file their parts stand.
func sameText[T any](a, b T) bool { return equalExcept(reflect.ValueOf(a), reflect.ValueOf(b), "At") }

// sameMeaning overlooks their messages too.
func sameMeaning[T any](a, b T) bool {
	return equalExcept(reflect.ValueOf(a), reflect.ValueOf(b), "At", "Message")
}

// equalExcept is reflect.DeepEqual, less the fields with the given names at any depth.
func equalExcept(a, b reflect.Value, ignored ...string) bool {
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			if !equalExcept(a.Field(i), b.Field(i), ignored...) && !slices.Contains(ignored, a.Type().Field(i).Name) {
				return false
			}
		}
		return true
	case reflect.Slice:
		equal := a.Len() == b.Len()
		for i := 0; equal && i < a.Len(); i++ {
			equal = equalExcept(a.Index(i), b.Index(i), ignored...)
		}
		return equal
	case reflect.Pointer:
		if a.IsNil() || b.IsNil() {
			return a.IsNil() == b.IsNil()
		}
		return equalExcept(a.Elem(), b.Elem(), ignored...)
	case reflect.Map, reflect.Interface, reflect.Func:
		return a.CanInterface() && reflect.DeepEqual(a.Interface(), b.Interface())
	default:
		return a.Equal(b)
	}
}
