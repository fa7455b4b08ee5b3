package model

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPrefiltersAgreeWithContains(t *testing.T) {
	t.Parallel()
	words := []string{"ab", "a-b", "k_", "@k", "[a"}
	exact, anyCase := ExactPrefilter(words...), AnyCasePrefilter(words...)
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("abkABK-_@[{`\r\x7f é")), 0, 8, -1)
	for seed := range 3000 {
		text := texts.Example(seed)
		require.Equal(t, holdsAny(text, words), exact.FoundIn(text), "%q", text)
		require.Equal(t, holdsAny(strings.ToLower(text), words), anyCase.FoundIn(text), "%q", text)
	}
}

func holdsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
