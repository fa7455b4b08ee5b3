package skills

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// A list is read on first use, so a misspelt name would otherwise show only in the middle of a review.
func TestTheCodeAndTheFilesNameTheSameLists(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("lists.go")
	require.NoError(t, err)
	var named []string
	for _, match := range regexp.MustCompile(`= (?:lists\.Set|nameList|phraseList)\("(\w+)"\)`).FindAllStringSubmatch(string(source), -1) {
		named = append(named, match[1])
	}
	require.ElementsMatch(t, named, lists.Names())
}
