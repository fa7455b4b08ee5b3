package attention

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/model"
)

func packRule(id string) model.Rule {
	return model.Rule{
		ID: id, Pack: "databases", Description: "Database migrations", Body: "Never drop the schema in a migration.",
		Enforce: []model.Enforcement{{Tool: []string{"sql"}}},
	}
}

func TestPackRulesChangeNoAnswer(t *testing.T) {
	t.Parallel()
	rules := dozenRules()
	for i := range 2 * defaultMaxRules {
		rules = append(rules, packRule(fmt.Sprint("packs/databases/", i)))
	}
	plain, packed := constitutionOf(dozenRules()...), constitutionOf(rules...)
	for _, request := range []Request{{Task: "write a database migration for the schema"}, {Task: "drop the login token schema", MaxRules: 2}} {
		assert.Equal(t, NewIndex(plain).Route(request), NewIndex(packed).Route(request), request.Task)
	}
	assert.Equal(t, Lint(plain), Lint(packed))
}

func TestAPackRuleIsRoutedOnceItsUserSaysWhen(t *testing.T) {
	t.Parallel()
	always, byPath, byType, advice := packRule("always"), packRule("by-path"), packRule("by-type"), packRule("advice")
	always.Always, byPath.Paths, byType.TaskTypes, advice.Enforce = true, []string{"db/**"}, []string{"release"}, nil
	c := constitutionOf(always, byPath, byType, advice, packRule("untouched"))
	routed := NewIndex(c).Route(Request{Task: "database migration", Paths: []string{"db/1.sql"}, TaskType: "release"})
	assert.ElementsMatch(t, []string{"always", "by-path", "by-type", "advice"}, ids(routed))
	assert.Len(t, NewScopes(c).Touched(&model.Effects{Writes: []model.Target{{Path: "db/1.sql"}}}), 1)
}
