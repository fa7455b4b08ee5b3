package priors

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/charter-governance/charter/server/model"
)

const (
	// longestPause is how soon after a failure a new try must come to belong to the same loop.
	longestPause = 5 * time.Minute
	// comparedOutput is the number of bytes at the end of two outputs that must be alike.
	comparedOutput = 2 << 10
)

// FailureRange returns the least and the greatest failed among the entries, or zeros.
func (p *Policy) FailureRange() (least, most int) {
	if p.shadows != nil {
		least, most = p.shadows.FailureRange()
	}
	for _, id := range p.onFailures {
		failed := p.entries[id].Failed
		if most = max(most, failed); least == 0 || failed < least {
			least = failed
		}
	}
	return least, most
}

// ActionHash tells stored actions apart. It is zero for one that lacks its contents, and so cannot be compared.
func ActionHash(stored *model.Action) uint32 {
	parts := []any{stored.Tool, stored.Cwd, stored.Command, stored.Path}
	if stored.Command == "" { // Beside a command, arguments only describe it.
		parts = append(parts, stored.Arguments)
	}
	encoded, err := json.Marshal(parts)
	if err != nil || slices.Contains([]string{model.ToolWrite, model.ToolEdit, model.ToolApplyPatch}, stored.Tool) || bytes.Contains(encoded, []byte(model.NotStored)) {
		return 0
	}
	return max(1, crc32.ChecksumIEEE(encoded))
}

// FailureHash says how an action failed, and is zero if it did not. It overlooks times, addresses and long numbers.
func FailureHash(result model.Result, runs []model.RunResult) uint32 {
	code := 0
	if result.ExitCode != nil {
		code = *result.ExitCode
	}
	if result.Background || code == 0 && !slices.ContainsFunc(runs, func(run model.RunResult) bool { return run.Status == model.RunFailed }) {
		return 0
	}
	// Words go before the cut is made, or a longer time would move it.
	words := strings.Fields(result.Output[max(0, len(result.Output)-4*comparedOutput):])
	for i, word := range words {
		const longestCount = 3
		if strings.Contains(word, "0x") {
			words[i] = ""
		} else if len(word) > longestCount || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsDigit(r) }) {
			words[i] = strings.Map(dropDigit, word)
		}
	}
	text := strings.Join(words, " ")
	return max(1, crc32.ChecksumIEEE(fmt.Appendf(nil, "%d %s", code, text[max(0, len(text)-comparedOutput):])))
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// Loops follows the actions of one workspace that keep failing.
type Loops map[loopKey]streak

type loopKey struct {
	session string
	action  uint32
}

type streak struct {
	failure uint32
	length  int
	endedAt time.Time
}

var waits = model.LazyRegexp(`(^|[\s;&|('"])(sleep|wait|--wait|--watch)($|[\s;&|)=])`)

// Ran notes an action that was not denied. Another action's write, or any wait, is a reason to try again.
func (l Loops) Ran(session string, d *model.Decision, at time.Time) {
	if len(l) == 0 {
		return
	}
	own, waited := loopKey{session, ActionHash(&d.Action)}, waits().MatchString(d.Action.Command)
	wrote := len(d.Facts.Writes)+len(d.Facts.OtherWrites) > 0
	maps.DeleteFunc(l, func(key loopKey, s streak) bool {
		return waited && key.session == session || wrote && key != own || key == own && at.Sub(s.endedAt) > longestPause
	})
}

// Ended notes how an action ended, by its FailureHash.
func (l Loops) Ended(session string, stored *model.Action, failure uint32, at time.Time) {
	if failure == 0 && len(l) == 0 {
		return
	}
	key := loopKey{session, ActionHash(stored)}
	switch known := l[key]; {
	case failure == 0 || key.action == 0 || waits().MatchString(stored.Command):
		delete(l, key)
	case known.failure == failure:
		l[key] = streak{failure, known.length + 1, at}
	default:
		l[key] = streak{failure, 1, at}
	}
}

// Failures is how many times in a row a session's action has just failed in the same way.
func (l Loops) Failures(session string, stored *model.Action, now time.Time) int {
	if len(l) == 0 {
		return 0
	}
	if s := l[loopKey{session, ActionHash(stored)}]; now.Sub(s.endedAt) <= longestPause {
		return s.length
	}
	return 0
}

// LoopsOf follows a workspace's events, which are in order.
func LoopsOf(events []model.Event) Loops {
	loops, decided := Loops{}, map[int64]*model.Decision{}
	for _, event := range events {
		if d := event.Decision; d != nil && d.Effect != model.Deny {
			decided[event.Seq] = d
			loops.Ran(event.SessionID, d, event.At)
		} else if r := event.Result; r != nil && decided[r.DecisionSeq] != nil {
			loops.Ended(event.SessionID, &decided[r.DecisionSeq].Action, r.Facts.Failure, event.At)
		}
	}
	return loops
}

func (ev *evaluation) repeated(e *entry, h hit) model.Violation {
	v := ev.violation(e, h)
	v.Message = fmt.Sprintf("This same action has failed in the same way the last %d times, and nothing was written since. %s", e.Failed, advice(e))
	if e.Failed == 1 {
		v.Message = "This same action has just failed, and nothing was written since. " + advice(e)
	}
	return v
}
