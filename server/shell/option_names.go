package shell

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/charter-governance/charter/server/model"
)

//go:embed option_names.txt
var optionNamesFile string

// optionKey is an option of a program, or of one of its subcommands.
type optionKey struct{ program, subcommand, option string }

var optionNames = sync.OnceValue(func() map[optionKey][]string {
	names := map[optionKey][]string{}
	for line := range strings.Lines(optionNamesFile) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		owners, sets, _ := strings.Cut(line, ":")
		programs, subcommands, _ := strings.Cut(owners, " > ")
		for set := range strings.FieldsSeq(sets) {
			spellings := strings.Split(set, "=")
			for program := range strings.FieldsSeq(programs) {
				for subcommand := range strings.SplitSeq(subcommands, " ") {
					for _, option := range spellings {
						names[optionKey{program, subcommand, option}] = spellings
					}
				}
			}
		}
	}
	return names
})

// Spellings returns every name of one of an invocation's options, or nil if it has no other.
func Spellings(inv *model.Invocation, option string) []string {
	if len(inv.Operands) > 0 {
		if spellings, ok := optionNames()[optionKey{inv.Program, inv.Operands[0], option}]; ok {
			return spellings
		}
	}
	return optionNames()[optionKey{inv.Program, "", option}]
}
