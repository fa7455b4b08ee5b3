package constitution

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

func TestPackKeepsEveryValue(t *testing.T) {
	t.Parallel()
	rules := func() (rules []model.Rule) {
		for i := range 600 {
			words := strings.Fields(strings.Repeat(fmt.Sprint(i%300, " "), i%20))
			rule := model.Rule{Description: fmt.Sprint(i), Body: strings.Repeat("é", i), Paths: words}
			for j := range i % 3 {
				rule.Enforce = append(rule.Enforce, model.Enforcement{Write: []string{fmt.Sprint(i, j)}, Message: fmt.Sprint(j)},
					model.Enforcement{Command: &model.CommandPattern{Programs: []string{fmt.Sprint(i % 7)}, Args: words}})
			}
			rules = append(rules, rule)
		}
		return rules
	}
	packed := rules()
	pack(packed)
	for _, rule := range packed {
		// Appending to one rule's list must not reach its neighbour's.
		_, _ = append(rule.Paths, "other"), append(rule.Enforce, model.Enforcement{})
	}
	require.Equal(t, rules(), packed)
}
