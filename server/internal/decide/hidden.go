package decide

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
	"github.com/charter-governance/charter/server/statements"
)

// An agent chooses what looks like a secret, and could put the harmful part of an action there. To unmask
// such a part would leak it whenever it is a secret after all. So this file tells when masking may hide
// more than a credential, and the action is then not approved at all.

// maxJudgedValues bounds the masked values of one action that are judged as commands.
const maxJudgedValues = 256

// hiddenValues gives each masked value a placeholder of its own, so that a diff shows a secret being changed.
type hiddenValues struct {
	values       []string
	placeholders map[string]string
}

func (h *hiddenValues) placeholder(value string) string {
	if known, found := h.placeholders[value]; found {
		return known
	}
	placeholder := mask.Placeholder
	if h.values = append(h.values, value); len(h.values) == 1 {
		h.placeholders = map[string]string{}
	} else {
		placeholder += "_" + strconv.Itoa(len(h.values))
	}
	// Some texts are masked twice.
	h.placeholders[value], h.placeholders[placeholder] = placeholder, placeholder
	return placeholder
}

// hidesNothing reports whether the masked action does all that the real one does, and no hidden value could do more.
func (e *evaluation) hidesNothing(ctx context.Context, compiled *revisions.Compiled, masked *evaluation, values []string, masker *mask.Masker) (bool, error) {
	if !sameEffects(&e.effects, &masked.effects, masker) || !e.sameGrounds(compiled, masked) || !e.sameHosts(compiled, masked) {
		return false, nil
	}
	judged := 0
	for _, value := range values {
		switch {
		case e.action.Command == "" && strings.Contains(e.action.OldContent, value), isKeyBlock(value):
			continue // The file holds it already, or it is no text at all.
		case isCode(value):
			return false, nil
		case !strings.ContainsAny(value, " \t;|&<>"):
			continue
		}
		if judged++; judged > maxJudgedValues || len(statements.SQL(value, statements.Standard)) > 0 {
			return false, nil
		}
		run, err := evaluate(ctx, compiled, e.session, e.by, e.revision, model.Action{Tool: model.ToolBash, Command: value})
		if err != nil || slices.ContainsFunc(run.matchedRules(), func(id string) bool { return !strings.HasPrefix(id, model.BuiltinRulePrefix) }) {
			return false, err
		}
	}
	return true, nil
}

// sameEffects compares the programs, statements and paths of an action before and after masking.
// A path may differ by a secret that stands in it, but not by one that it takes from elsewhere.
func sameEffects(whole, masked *model.Effects, masker *mask.Masker) bool {
	paths := func(effects *model.Effects) []string {
		return sliceutil.Map(slices.Concat(effects.Writes, effects.Reads), func(t model.Target) string { return masker.Secrets(t.Path) })
	}
	return (whole.Unparsed == "") == (masked.Unparsed == "") && slices.Equal(paths(whole), paths(masked)) &&
		slices.EqualFunc(whole.Invocations, masked.Invocations, func(a, b model.Invocation) bool { return a.Program == b.Program }) &&
		slices.EqualFunc(whole.Statements, masked.Statements, func(a, b model.Statement) bool { return a.Kind == b.Kind })
}

// sameGrounds reports whether the masked action still meets each rule that asks. A rule with a
// condition is let off, since that may be about the very secret. So is one on the past, which the masked action was not given.
func (e *evaluation) sameGrounds(compiled *revisions.Compiled, masked *evaluation) bool {
	met := masked.matchedRules()
	return !slices.ContainsFunc(e.ruleIDs(model.Ask), func(id string) bool {
		rule, found := compiled.Rule(id)
		return found && !slices.Contains(met, id) &&
			!slices.ContainsFunc(e.aliases.violations, func(v model.Violation) bool { return v.RuleID == id }) &&
			!slices.ContainsFunc(rule.Enforce, func(entry model.Enforcement) bool { return entry.When != "" || entry.ReadsPast() })
	})
}

// sameHosts reports whether an approver who is asked about hosts sees them all.
func (e *evaluation) sameHosts(compiled *revisions.Compiled, masked *evaluation) bool {
	hosts := func(e *evaluation) []string { return shell.Hosts(shell.Contacts(&e.action, &e.effects)) }
	aboutHosts := slices.ContainsFunc(e.ruleIDs(model.Ask), func(id string) bool {
		rule, found := compiled.Rule(id)
		return found && slices.ContainsFunc(rule.Enforce, func(entry model.Enforcement) bool { return len(entry.Host) > 0 })
	})
	return !aboutHosts || slices.Equal(hosts(e), hosts(masked))
}

// matchedRules lists the rules that are broken, or would be without a fresh pass.
func (e *evaluation) matchedRules() []string {
	return append(e.ruleIDs(), sliceutil.Map(e.verdict.Requirements, func(r model.Requirement) string { return r.RuleID })...)
}

// isKeyBlock reports whether a value is the lines of base64 that make up a key, or one of the lines around them.
func isKeyBlock(value string) bool {
	if label, found := strings.CutPrefix(value, "-----"); found && strings.HasSuffix(label, "-----") {
		return !strings.ContainsFunc(strings.TrimSuffix(label, "-----"), func(r rune) bool { return r != ' ' && !unicode.IsUpper(r) })
	}
	const shortestLine = 40
	lines := strings.Fields(value)
	for i, line := range lines {
		inBase64 := !strings.ContainsFunc(line, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/=", r)
		})
		// PGP ends with a short line of checksum.
		isLast := i == len(lines)-1 || i == len(lines)-2 && lines[i+1][0] == '='
		if !inBase64 || len(line) < shortestLine && (i == 0 || !isLast) {
			return false
		}
	}
	return true
}

// isCode reports whether a value is more than one word or a short phrase: it has several lines, a
// substitution, or words together with options, paths or operators.
func isCode(value string) bool {
	const longestPhrase = 24
	words := strings.Fields(value)
	if strings.Contains(strings.TrimSpace(value), "\n") || model.ContainsAny(value, "$(", "${") || strings.Count(value, "`") > 1 {
		return true
	}
	return len(words) > longestPhrase || len(words) > 1 &&
		(strings.ContainsAny(value, `;|<>()/\~`) || strings.Contains(value, "&&") || slices.ContainsFunc(words[1:], func(word string) bool { return len(word) > 1 && word[0] == '-' }))
}
