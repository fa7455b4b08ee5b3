package markdown_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/markdown"
)

// Each case has | between its lines, and wants a letter for each: prose, fence or code.
func TestLines(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"":                            "p",
		"a|```sh|b||```|c":            "pfccfp",
		"```|```|~~~|a|~~~|":          "fffcfp",
		"````|```sh|a|```|````|b":     "fcccfp",
		"```|~~~|``` a|```":           "fccf",
		"a|```|b|":                    "pfcc",
		"- a|      ```|b|\t```\r|c":   "pfcfp",
		"```a```|~~~ b ~~~|```c`|d":   "ppfc",
		"```\x00|a|```\u00a0|> ```|b": "fcfpp",
	} {
		got := ""
		for _, line := range markdown.Lines(strings.ReplaceAll(source, "|", "\n")) {
			got += string("pfc"[line.Kind])
		}
		assert.Equal(t, want, got, "%q", source)
	}
	assert.Equal(t, markdown.Line{Text: " ls", Kind: markdown.Code, Info: "sh title"}, markdown.Lines("``` sh title\n ls")[1])
}
