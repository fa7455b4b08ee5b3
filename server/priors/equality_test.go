package priors_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

func TestAValueOfAnotherTypeThatLooksTheSameIsDenied(t *testing.T) {
	t.Parallel()
	// Each entry asks, so a denial is a comparison that failed.
	for when, cases := range map[string]map[model.Effect]string{
		`arguments.a == true`:                         {model.Ask: `true`, model.Allow: `false "false" 0 2 "auto" null []`, model.Deny: `"true" "True" "yes" "1" 1`},
		`arguments.?a.orValue(false) != true`:         {model.Ask: `false "no" 0`, model.Allow: `true`, model.Deny: `"true" 1`},
		`false == arguments.a`:                        {model.Ask: `false`, model.Allow: `true 1 ""`, model.Deny: `"off" 0`},
		`arguments.a == 7`:                            {model.Ask: `7 7.0`, model.Allow: `8 "8" "seven" true`, model.Deny: `"7" "7.0"`},
		`arguments.a == "7"`:                          {model.Ask: `"7"`, model.Allow: `"07" 8`, model.Deny: `7`},
		`arguments.a in [7, 8]`:                       {model.Ask: `8`, model.Allow: `9 "9"`, model.Deny: `"8"`},
		`arguments.a in [true, "true"]`:               {model.Ask: `true "true"`, model.Allow: `false`, model.Deny: `"yes"`},
		`arguments.a == 7 || arguments.a == "7"`:      {model.Ask: `7 "7"`, model.Allow: `"8"`},
		`arguments.a.exists(item, item.id == 7)`:      {model.Ask: `[{"id":7}]`, model.Allow: `[{"id":"8"}]`, model.Deny: `[{"id":"7"}]`},
		`arguments.b == 7 || arguments.a in ["x"]`:    {model.Ask: `"x"`, model.Deny: `"y"`},
		`has(arguments.a) && arguments.a == ["x", 1]`: {model.Ask: `["x",1]`, model.Allow: `["x"]`},
	} {
		policy := compile(t, model.Enforcement{Tool: []string{"purge"}, When: when, Effect: model.Ask})
		for want, values := range cases {
			for text := range strings.FieldsSeq(values) {
				var value any
				require.NoError(t, json.Unmarshal([]byte(text), &value))
				verdict := judge(policy, model.Action{Tool: "purge", Arguments: map[string]any{"a": value}})
				assert.Equal(t, want, verdict.Effect, "%s with %s: %v", when, text, verdict.Violations)
			}
		}
	}
}
