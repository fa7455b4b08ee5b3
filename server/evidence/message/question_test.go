package message_test

import (
	"testing"

	"github.com/charter-governance/charter/server/evidence/message"
)

func TestAsksUser(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"I changed the parser.\n\nShould zero be an error?":           true,
		"Which do you prefer? Both work, and I can do either.":        true,
		"Which one?\n\n1. Return an error\n2. Return zero":            true,
		"**Keep the old name (`Div`)?**":                              true,
		"Faut-il garder l'ancien nom\u00a0?\r\n":                      true,
		"Keep it?\n\nLet me know.":                                    true,
		"古い名前を残しますか？":                                                 true,
		"Done, all tests pass. Anything else?":                        false,
		"Why did it fail? A missing guard.\n\nIt is fixed.":           false,
		"Fixed: see https://example.com/a?b=1":                        false,
		"Fixed with `x ? y : z` and `a?`":                             false,
		"Done.\n\n```\n?   \tcalc\t[no test files]\nreally?\n```":     false,
		"Done.\n\n## What did the user need?\nAn error, not a crash.": false,
		"": false,
	} {
		if got := message.AsksUser(text); got != want {
			t.Errorf("AsksUser(%q) = %t", text, got)
		}
	}
}
