package constitution

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// This file reads the keys that are about earlier actions, and compares them.

const (
	maxLimitCount   = 1_000_000_000
	maxExampleTimes = 1000
)

func (v value) after() *model.After {
	before, after := v.report.errors(), &model.After{}
	if len(v.items()) == 0 {
		v.errorf("is empty: add an entry or take the key out")
	}
	for _, item := range v.items() {
		if !item.isMap() {
			item.errorf(`takes entries, as in {read: "secrets/**"} or {tool: fetch_page}`)
			continue
		}
		var e model.Enforcement
		after.Entries = append(after.Entries, item.entry(&e, fields{"except": func(v value) { e.Except = v.exceptions() }})...)
	}
	if v.report.errors() > before {
		return nil
	}
	// The mark is stored, so it is made from what the file says, which no later release reads otherwise.
	var written any
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if v.node.Decode(&written) != nil || encoder.Encode(written) != nil {
		v.errorf("holds a value that is neither text nor a number: put it in quotes")
	}
	after.Text = strings.TrimSpace(text.String())
	after.Mark = fmt.Sprintf("%.8x", sha256.Sum256([]byte(after.Text)))
	return after
}

// limit reads a limit of the rule's next entry.
func (r *rule) limit(v value) *model.Limit {
	before, l := v.report.errors(), &model.Limit{Per: model.PerSession}
	var count int
	if v.isMap() {
		v.read(fields{
			"count":  func(v value) { count = v.count(maxLimitCount) },
			"sum":    func(v value) { l.Sum = v.text() },
			"max":    func(v value) { l.Max = v.positiveNumber() },
			"each":   func(v value) { l.Each = v.text() },
			"within": func(v value) { l.Within = v.window() },
			"per": func(v value) {
				l.Per = model.LimitScope(v.oneOf(string(model.PerSession), string(model.PerPrincipal), string(model.PerFleet)))
			},
		})
	}
	switch counts, sums := count > 0 && l.Sum == "" && l.Max == 0, count == 0 && l.Sum != "" && l.Max > 0; {
	case v.report.errors() > before:
	case counts:
		l.Max = float64(count)
	case !sums:
		v.errorf("expected either count, or sum and max, as in {count: 3} or {sum: arguments.amount, max: 1000}")
	}
	// Limits of one rule that count the same thing are told apart by their order.
	bare := func(expression string) string { return strings.Join(strings.Fields(expression), "") }
	kind, alike := strings.Join([]string{string(l.Per), bare(l.Sum), bare(l.Each), ""}, "\x00"), map[*model.Limit]bool{}
	for _, e := range r.Enforce {
		if e.Limit != nil && strings.HasPrefix(e.Limit.Counter, kind) {
			alike[e.Limit] = true
		}
	}
	l.Counter = kind + strconv.Itoa(len(alike))
	return l
}

func (v value) positiveNumber() float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(v.node.Value), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) || n <= 0 {
		v.errorf("expected a number above zero, such as 1000 or 99.95")
		return 0
	}
	return n
}

// window is duration, and takes days too.
func (v value) window() time.Duration {
	days, inDays := strings.CutSuffix(v.node.Value, "d")
	if n, _ := strconv.Atoi(strings.TrimSpace(days)); inDays && n > 0 && n <= int(maxDuration/model.Day) {
		return time.Duration(n) * model.Day
	}
	return v.duration()
}

// checkPastKeys refuses the keys that cannot share an entry, since each holds it back in its own way.
func (v value) checkPastKeys(e *model.Enforcement) {
	var given []string
	for i, set := range []bool{e.After != nil, e.Limit != nil, e.Failed > 0, e.Requires != ""} {
		if set {
			given = append(given, [...]string{"after", "limit", "failed", "requires"}[i])
		}
	}
	if len(given) > 1 {
		v.errorf("%s cannot share an entry: give each an entry of its own", strings.Join(given, " and "))
	}
}

func (v value) moment() time.Time {
	at, err := time.Parse(time.RFC3339, strings.TrimSpace(v.node.Value))
	if err != nil || at.IsZero() {
		v.errorf("expected a time with its offset, such as 2027-01-08T18:00:00+01:00 or 2027-01-08T17:00:00Z")
	}
	return at
}

func (v value) earlierSteps() (steps []model.ExampleStep) {
	for _, item := range v.items() {
		step := model.ExampleStep{Times: 1}
		step.RuleExample = item.example(fields{
			"times":  func(v value) { step.Times = v.count(maxExampleTimes) },
			"output": func(v value) { step.Result.Output = v.optionalText() },
			"exit_code": func(v value) {
				code, err := strconv.Atoi(strings.TrimSpace(v.node.Value))
				if step.Result.ExitCode = &code; err != nil {
					v.errorf("expected a whole number")
				}
			},
		})
		steps = append(steps, step)
	}
	return steps
}

// undoStricterPast is the part of matchesAllOf that is about after, limit and failed.
func undoStricterPast(now *model.Enforcement, was model.Enforcement) {
	if now.After == nil || was.After != nil && len(lacking(was.After.Entries, now.After.Entries)) == 0 {
		now.After = was.After
	}
	if now.Limit == nil || was.Limit != nil && now.Limit.Counter == was.Limit.Counter && !isRaised(now.Limit, was.Limit) {
		now.Limit = was.Limit
	}
	now.Failed = max(now.Failed, was.Failed)
}

// isRaised reports whether a limit allows more, or renews sooner.
func isRaised(now, was *model.Limit) bool {
	return now.Max > was.Max || now.Within != 0 && (was.Within == 0 || now.Within < was.Within)
}

// raisedLimit says how an entry's limit was raised, or else is empty.
func raisedLimit(was model.Enforcement, entries []model.Enforcement) string {
	for _, now := range entries {
		if was.Limit != nil && now.Limit != nil && now.Limit.Counter == was.Limit.Counter && isRaised(now.Limit, was.Limit) {
			return fmt.Sprintf("the limit at line %d goes from %s to %s", was.At.Line, was.Limit, now.Limit)
		}
	}
	return ""
}
