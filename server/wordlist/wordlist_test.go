package wordlist_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/wordlist"
)

func TestLists(t *testing.T) {
	t.Parallel()
	lists := wordlist.In(fstest.MapFS{"a.txt": {Data: []byte("[colours]\nred c#\n# blue\ngreen\n\n[sizes]\nsmall\n")}}, "*.txt")
	isColour := lists.Set("colours")
	for word, want := range map[string]bool{"red": true, "c#": true, "green": true, "blue": false, "small": false} {
		assert.Equal(t, want, isColour(word), word)
	}
	assert.Panics(t, func() { lists.Text("shapes") })
}
