package shell_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
)

func indexOf(e model.Effects, program string) int {
	return slices.IndexFunc(e.Invocations, func(inv model.Invocation) bool { return inv.Program == program })
}

// TestFlow describes what becomes of "check", and whether "publish" runs only after it passed.
func TestFlow(t *testing.T) {
	t.Parallel()
	eachCase(t, `
check => proved
cd x && check && publish => proved conditional guards
check; publish =>
check | tail | cat => discarded |tail |cat
set -o pipefail; check 2>&1 | tail => proved |tail
check | tail; exit ${PIPESTATUS[0]} => proved |tail
check || true; publish => discarded
check || echo failed => discarded
check & => discarded background
! check =>
x || check => conditional
check || exit 1; publish => proved guards
check || { echo no; exit 1; }; publish => proved guards
check || exit 0; publish => guards
check || exit; publish => proved guards
die() { exit 1; }; check || die; publish => proved guards
set -e; check; publish => proved guards
#!/bin/bash -e⏎check⏎publish => proved guards
set -e; set +e; check; publish =>
set -e; check && echo ok; publish =>
set -e; f() { check; true; }; f || exit 1; publish =>
set -e; out=$(check); publish => proved hidden guards
set -e; echo "$(check)"; publish => discarded hidden
if check; then publish; fi => guards
if check; then :; else publish; fi =>
if ! check; then exit 1; fi; publish => proved guards
check; if [ $? -ne 0 ]; then exit 1; fi; publish => proved guards
check; rc=$?; echo done; [[ $rc == 0 ]] && publish => proved guards
check; echo done; exit $? =>
for f in $FILES; do check || continue; publish; done => conditional guards
(check; exit 0) && publish =>
bash -c 'check' && publish => proved guards
bash -c 'check; true' =>
set -e; bash -c 'check; publish' =>
timeout 5 nohup check > log => proved hidden
bash ./check && publish => proved guards
exit 0; check => conditional
exec > log; bash -c check => proved hidden
exec 2> log; check => proved
(exec > log); check => proved
alias check=true; check =>
ls | xargs check => conditional
`, func(e model.Effects) string {
		at := indexOf(e, "check")
		flow := e.Invocations[at].Flow
		var said []string
		note := func(holds bool, text string) {
			if holds {
				said = append(said, text)
			}
		}
		note(flow.ZeroMeansSuccess, "proved")
		note(flow.Discarded, "discarded")
		note(flow.Conditional, "conditional")
		note(flow.Background, "background")
		note(flow.OutputHidden, "hidden")
		publish := indexOf(e, "publish")
		note(publish >= 0 && slices.Contains(e.Invocations[publish].Flow.After, at), "guards")
		for _, next := range flow.PipedTo {
			said = append(said, "|"+e.Invocations[next].Program)
		}
		return strings.Join(said, " ")
	})
}

func TestLines(t *testing.T) {
	t.Parallel()
	eachCase(t, `
a⏎⏎b \⏎ x⏎c => a:1 b:3 c:5
f() {⏎ a⏎}⏎f => a:2
a⏎bash <<EOF⏎b⏎c⏎EOF => a:1 bash:2 b:3 c:4
a⏎sh -c "b \"x\"⏎c" => a:1 sh:2 b:2 c:3
`, func(e model.Effects) string {
		var lines []string
		for _, inv := range e.Invocations {
			lines = append(lines, fmt.Sprintf("%s:%d", inv.Program, inv.Line))
		}
		return strings.Join(lines, " ")
	})
}
