package mask_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// TestAMaskedCommandDoesTheSame is what lets a dry run replay stored commands.
func TestAMaskedCommandDoesTheSame(t *testing.T) {
	t.Parallel()
	outline := func(command string) (parts []string) {
		effects := shell.Analyze(t.Context(), model.Action{Tool: model.ToolBash, Command: command}, "/repo", nil)
		for _, inv := range effects.Invocations {
			parts = append(parts, inv.Program)
		}
		for _, write := range effects.Writes {
			parts = append(parts, "> "+write.Path)
		}
		return parts
	}
	r := rand.New(rand.NewPCG(5, 6))
	disguises := []string{"password: «R»;reboot", `echo "token="$X; reboot; echo "b"`, "sh -c 'secret: «R»|reboot'", "echo $(password: a && reboot)"}
	for _, carrier := range append(readLines(t, "carriers.txt"), disguises...) {
		// Without quotes, a shell splits a password at "&".
		text, pieces := fill(strings.ReplaceAll(carrier, "«W»", "«R»")+"\nrm -r a > b", r)
		before, after := outline(text), outline(mask.New(nil).Command(text))
		// Some carriers are no commands, and a shell would take their secret for a program's name.
		if !slices.Equal(before, after) && !model.ContainsAny(strings.Join(before, " "), pieces...) {
			t.Errorf("%q does %q, and masked %q", text, before, after)
		}
	}
}
