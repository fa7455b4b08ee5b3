package constitution_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

func compare(t *testing.T, before, after folder) string {
	t.Helper()
	var described []string
	for _, c := range constitution.CompareRules(lint(t, nil, minimal.with(before).files()), lint(t, nil, minimal.with(after).files())) {
		described = append(described, fmt.Sprint(c.ID, " ", c.Kind, map[bool]string{true: " weaker"}[c.Weakens()]))
	}
	return strings.Join(described, ", ")
}

func TestWhichChangesOfAnEntryWeakenItsRule(t *testing.T) {
	t.Parallel()
	const same, harmless, weaker = "", "a changed", "a changed weaker"
	for _, c := range []struct{ before, after, want string }{
		{`{write: a}`, "\n  {write: [a], effect: deny}", same},
		{`{write: a}`, `{write: a, message: Ask first.}`, harmless},
		{`{write: a}, {read: b}`, `{read: b}, {write: a}`, harmless},
		{`{write: [a, b]}`, `{write: [c, b, a]}`, harmless},
		{`{write: a}`, `{write: a}, {read: a, effect: warn}`, harmless},
		{`{write: a, effect: confirm}`, `{write: a, effect: ask}`, harmless},
		{`{write: a}`, `{write: a, effect: warn}, {write: [a, b], effect: halt}`, harmless},
		{`{write: a, requires: tests}`, `{write: a}`, harmless},
		{`{write: a, when: 'session.agent == "x"'}`, `{write: a}`, harmless},
		{`{command: {program: blog, flags: -f, without_flags: [-n, -h]}}`, `{command: {program: [blog, site], flags: [-f, -x], without_flags: -n}}`, harmless},
		{`{write: "a/*", except: [{write: a/b}, {write: a/c}]}`, "\n  {write: 'a/*', except: [{write: a/c}]}", harmless},
		{`{database: drop table}`, `{database: [drop table, drop database]}`, harmless},

		{`{write: "a/*"}`, `{write: "a/*", except: [{write: a/b}]}`, weaker},
		{`{write: "a/*", except: [{write: a/b}]}`, `{write: "a/*", except: [{write: [a/b, a/c]}]}`, weaker},
		{`{write: a}, {read: b}`, `{write: a}`, weaker},
		{`{write: [a, b]}`, `{write: a}`, weaker},
		{`{write: a}`, `{read: a}`, weaker},
		{`{write: "a/**"}`, `{write: "a/*"}`, weaker},
		{`{write: a}`, `{write: a, tool: Edit}`, weaker},
		{`{write: a, effect: halt}`, `{write: a}`, weaker},
		{`{write: a}`, `{write: a, effect: confirm}`, weaker},
		{`{write: a, effect: ask}`, `{write: a, effect: confirm}`, weaker},
		{`{write: a, effect: confirm}`, `{write: a, effect: warn}`, weaker},
		{`{write: a}`, `{write: a, requires: tests}`, weaker},
		{`{write: a}`, `{write: a, when: 'session.agent == "x"'}`, weaker},
		{`{command: {program: blog}}`, `{command: {program: blog, subcommand: post}}`, weaker},
		{`{command: {program: blog}}`, `{command: {program: blog, without_flags: -n}}`, weaker},
	} {
		rule := func(entries string) folder { return folder{"rules/a.md": ruleFile("enforce: [" + entries + "]")} }
		assert.Equal(t, c.want, compare(t, rule(c.before), rule(c.after)), "%s to %s", c.before, c.after)
	}
}

func TestChangesOfWholeRulesAndOfSettings(t *testing.T) {
	t.Parallel()
	const head = "enforce: [{write: a, requires: lint}]"
	const config = "strict: true\nchecks: {lint: {command: {program: make, subcommand: lint}}}\n"
	before := folder{"rules/a.md": ruleFile(head), "rules/b.md": "Be brief.\n", "charter.yaml": config}
	for want, changes := range map[string]folder{
		"b changed, c added":          {"rules/b.md": "Be kind.\n", "rules/c.md": ruleFile(head)},
		"a changed":                   {"rules/a.md": ruleFile("description: New\nalways: true\n"+head+"\nexamples: {allow: [ls]}") + "More.\n"},
		"a changed weaker, b changed": {"rules/a.md": "Only advice.\n", "rules/b.md": ruleFile(head)},
		"a changed weaker":            {"charter.yaml": strings.Replace(config, "subcommand: lint", "subcommand: help", 1)},
		"charter.yaml changed weaker": {"charter.yaml": strings.Replace(config, "true", "false", 1)},
	} {
		assert.Equal(t, want, compare(t, before, before.with(changes)))
	}
	assert.Equal(t, "a changed weaker", compare(t, before, before.with(folder{"rules/a.md": ruleFile(head + "\nexcept: [{tool: Edit}]")})))
	assert.Equal(t, "a removed weaker, b removed", compare(t, before, folder{"charter.yaml": config}))

	declared := &model.Constitution{Toolset: model.Toolset{
		Tools: []model.ToolDeclaration{{Name: "run", Shell: "cmd"}}, Wrappers: []model.Wrapper{{Program: "sandbox"}},
	}}
	assert.Empty(t, constitution.CompareRules(nil, declared))
	assert.Len(t, constitution.CompareRules(declared, &model.Constitution{})[0].Reasons, 2)
}

// A key that entries gain later must count without a line of its own in the comparison.
func TestSettingAnyOtherKeyOfAnEntryWeakensIt(t *testing.T) {
	t.Parallel()
	with := func(e model.Enforcement) *model.Constitution {
		return &model.Constitution{Rules: []model.Rule{{ID: "a", Enforce: []model.Enforcement{e}}}}
	}
	for field := range reflect.TypeFor[model.Enforcement]().Fields() {
		if field.Name == "At" || field.Name == "Message" || field.Name == "Approvers" { // A quorum only asks for more.
			continue
		}
		entry := model.Enforcement{Effect: model.Deny}
		switch value := reflect.ValueOf(&entry).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.String:
			value.SetString("warn")
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Uint8:
			value.SetUint(1)
		case reflect.Int:
			value.SetInt(1)
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		default:
			t.Fatalf("give the test a value for %s", field.Name)
		}
		changes := constitution.CompareRules(with(model.Enforcement{Effect: model.Deny}), with(entry))
		require.Len(t, changes, 1, field.Name)
		assert.True(t, changes[0].Weakens(), field.Name)
	}
}
