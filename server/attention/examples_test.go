package attention

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

func must(task string) model.TaskExample    { return model.TaskExample{Task: task, Routed: true} }
func mustNot(task string) model.TaskExample { return model.TaskExample{Task: task} }

func schemaRule(tasks ...model.TaskExample) model.Rule {
	return model.Rule{ID: "schema", Description: "Database migrations", Body: generatedRules(1, 3000)[0].Body, Tasks: tasks}
}

func TestExamplesRouteTasksThatAreLikeThem(t *testing.T) {
	t.Parallel()
	plain := NewIndex(constitutionOf(schemaRule()))
	taught := NewIndex(constitutionOf(schemaRule(must("widen the zipcode varchar"), mustNot("migrate from Jest to Vitest"))))
	for task, want := range map[string][2]int{
		"this varchar is too narrow":                   {0, 1},
		"migrate the suite to vitest":                  {1, 0},
		"migrate the orders":                           {1, 1},
		"migrate the database, then check with vitest": {1, 1},
	} {
		assert.Equal(t, want, [2]int{len(plain.Route(Request{Task: task}).Rules), len(taught.Route(Request{Task: task}).Rules)}, task)
	}
}

func TestLintTestsExamples(t *testing.T) {
	t.Parallel()
	scoped, always, packed := schemaRule(must("migrate web/app.ts")), schemaRule(mustNot("bake bread")), packRule("schema")
	scoped.Paths, always.Always, always.Body, packed.Tasks = []string{"db/**"}, true, "", []model.TaskExample{must("migrate")}
	for want, rule := range map[string]model.Rule{
		"":                                    schemaRule(must("write a migration"), must("widen the varchar"), must("shrink the varchar"), mustNot("migrate to Vitest")),
		"note: .* only because it is listed":  schemaRule(must("widen the varchar")),
		`error: .* but does \(matches `:       schemaRule(mustNot("fix the database migration")),
		`error: .* but does \(always on\)`:    always,
		`error: .*"thanks" .* but does not`:   schemaRule(must("thanks")),
		`error: .*app.ts" .* but does not`:    scoped,
		`error: .*"zebra" must not bring`:     schemaRule(must("zebra"), must("a zebra"), mustNot("zebra")),
		"error: .* a pack's rule is not rout": packed,
	} {
		problems := Lint(constitutionOf(rule))
		if want == "" {
			assert.Empty(t, problems)
		} else if assert.Len(t, problems, 1, want) {
			assert.Regexp(t, want, problems[0].String())
		}
	}
}

func TestLintWarnsOfAnExampleThatOtherRulesCrowdOut(t *testing.T) {
	t.Parallel()
	rules := []model.Rule{schemaRule(must("kafka"))}
	for i := range defaultMaxRules {
		rules = append(rules, model.Rule{ID: fmt.Sprint("kafka-", i), Description: "Kafka topics"})
	}
	problems := Lint(constitutionOf(rules...))
	require.Len(t, problems, 1)
	assert.Regexp(t, "warning: .* fill the budget", problems[0].String())
}

func TestWeakMatchesFillSpareRoomOnlyForATaskOnSomeSubject(t *testing.T) {
	t.Parallel()
	filler := generatedRules(100, 600)
	for i := range 40 {
		filler[i].Body += fmt.Sprint("\nzebra", []string{" quokka", ""}[min(i/20, 1)])
	}
	ix := NewIndex(constitutionOf(append(filler,
		model.Rule{ID: "herds", Description: "Zebra herds", Body: "Count stripes and hooves."},
		model.Rule{ID: "markings", Description: "Markings", Body: "Photograph stripes and hooves."},
	)...))
	got := ix.Route(Request{Task: "zebra"})
	require.Len(t, got.Rules, defaultMaxRules)
	assert.Equal(t, "herds", got.Rules[0].Rule.ID)
	assert.Empty(t, got.Cut, "a weak match is not reported as cut")
	assert.Contains(t, ids(got), "markings", "it shares no word with the task")
	assert.Greater(t, len(ix.Route(Request{Task: "quokka"}).Rules), unsurePlaces, "many rules use its word")
	assert.LessOrEqual(t, len(ix.Route(Request{Task: "quokka and wombat"}).Rules), unsurePlaces)
	assert.Empty(t, ix.Route(Request{Task: "wombat"}).Rules)
}
