package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

// agreesWithParser relies on a final newline, which changes nothing but sends a command to the parser.
func agreesWithParser(t *testing.T, command string) (isPlain bool) {
	t.Helper()
	if a := (analyzer{command: command, scratch: newScratch()}); a.plainWords() == nil {
		return false
	}
	analyze := func(command string) model.Effects {
		return Analyze(t.Context(), model.Action{Tool: model.ToolBash, Command: command}, "/repo", nil)
	}
	require.Equal(t, analyze(command+"\n"), analyze(command), "%q", command)
	return true
}

func TestPlainCommandsAgreeWithParser(t *testing.T) {
	t.Parallel()
	firsts := strings.Fields(`case coproc declare do done elif else esac export fi for function if in let local nameref readonly
		select then time typeset until while @test a=b a+=b ./run.sh ~/bin/x`)
	for name := range programs() {
		firsts = append(firsts, name)
	}
	plain := 0
	for _, first := range firsts {
		for _, rest := range []string{"", " -e", "  rm -rf ~/a b=c ", " run --out=a,b +x 2 %1 @c:d"} {
			if agreesWithParser(t, first+rest) {
				plain++
			}
		}
	}
	require.Greater(t, plain, 3*len(firsts))
	for c := range 256 {
		odd := string([]byte{byte(c)})
		agreesWithParser(t, odd+" rm a"+odd+"b "+odd+"c "+odd)
	}
}

func FuzzPlainCommand(f *testing.F) {
	for _, seed := range []string{"git push origin +main", " sudo  -u x sh -c ls", "alias alias=rm a", "echo a", "eval exit 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) { agreesWithParser(t, command) })
}
