package evidence

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestHintsAgreeWithContains(t *testing.T) {
	t.Parallel()
	words := []string{"ab", "a-b", "k_", "@k", "[a"}
	exact, anyCase := exactHints(words...), anyCaseHints(words...)
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("abkABK-_@[{`\r\x7f é")), 0, 8, -1)
	for seed := range 3000 {
		text := texts.Example(seed)
		require.Equal(t, containsAny(text, words...), exact.foundIn(text), "%q", text)
		require.Equal(t, containsAny(strings.ToLower(text), words...), anyCase.foundIn(text), "%q", text)
	}
}
