package priors

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/shopspring/decimal"

	"github.com/charter-governance/charter/server/model"
)

// maxKeys bounds the values of each in one action, since every one is a counter.
const maxKeys = 100

var (
	sumKind  = expressionKind{"a number", []*cel.Type{cel.DoubleType, cel.IntType, cel.UintType}}
	eachKind = expressionKind{"a text, a number or a list of them", []*cel.Type{
		cel.StringType, cel.DoubleType, cel.IntType, cel.UintType, cel.ListType(cel.StringType), cel.ListType(cel.DoubleType), cel.ListType(cel.IntType), cel.ListType(cel.DynType),
	}}
)

func (c *entryCompiler) compileLimit() {
	compile := func(key, source string, kind expressionKind) cel.Program {
		if source == "" {
			return nil
		}
		program, readsClock, err := compileExpression(source, kind)
		if err != nil {
			c.fail("limit: %s: %v", key, err)
		}
		c.needsClock = c.needsClock || readsClock
		return program
	}
	c.sum, c.each = compile("sum", c.Limit.Sum, sumKind), compile("each", c.Limit.Each, eachKind)
}

// A countedPart is a program of the action, or -1 for the whole of it, that has counted towards a limit.
type countedPart struct {
	limit      *model.Limit
	invocation int
}

func (ev *evaluation) tryLimit(e *entry, best hit) {
	amount, err := ev.amount(e)
	if err != nil {
		ev.add(ev.uncountable(e, best, e.Limit.Sum, err), e, best)
		return
	}
	keys, err := ev.keys(e)
	if err != nil {
		ev.add(ev.uncountable(e, best, e.Limit.Each, err), e, best)
		return
	}
	if h, loops := ev.hitInLoop(e); loops {
		v := ev.violation(e, h)
		v.Message = fmt.Sprintf("The limit is %s, and a loop may run this any number of times. Write out each run, or list the loop's items. %s", e.Limit, v.Message)
		ev.add(v, e, h)
	}
	for _, key := range keys {
		charge := model.Charge{RuleID: e.rule.ID, Limit: e.Limit, Counter: e.rule.ID + "\x00" + e.Limit.Counter + "\x00" + key, Amount: amount, Warns: e.Effect == model.Warn || e.rule.Shadow}
		ev.verdict.Use.Charge(charge)
		if usage := ev.session.Past.Used[charge.Counter]; charge.Exceeds(usage.Used) {
			v := ev.violation(e, best)
			v.Message = describeUsage(charge, usage) + " " + v.Message
			ev.add(v, e, best)
		}
	}
}

// hitInLoop finds a match whose runs cannot be counted, and which could thus pass any limit.
func (ev *evaluation) hitInLoop(e *entry) (hit, bool) {
	if !slices.ContainsFunc(ev.effects.Invocations, func(run model.Invocation) bool { return run.Loop != 0 }) {
		return hit{}, false
	}
	for _, h := range ev.hitsByPart(e) {
		if i := h.source(); i >= 0 && ev.effects.Invocations[i].Loop != 0 {
			return h, true
		}
	}
	return hit{}, false
}

// amount is the entry's sum, or else the number of programs that have matched. The commands that an entry lists share its limit.
func (ev *evaluation) amount(e *entry) (decimal.Decimal, error) {
	if e.sum == nil {
		if ev.counted == nil {
			ev.counted = map[countedPart]bool{}
		}
		for _, h := range ev.hitsByPart(e) {
			ev.counted[countedPart{e.Limit, h.source()}] = true
		}
		var parts int64
		for part := range ev.counted {
			if part.limit == e.Limit {
				parts++
			}
		}
		return decimal.NewFromInt(parts), nil
	}
	result, err := ev.value(e.sum, e.Limit.Sum, new(ev.actionView()))
	if err != nil {
		return decimal.Decimal{}, err
	}
	switch n := result.Value().(type) {
	case float64:
		if n >= 0 && !math.IsInf(n, 0) {
			return decimal.NewFromFloat(n), nil
		}
	case int64:
		if n >= 0 {
			return decimal.NewFromInt(n), nil
		}
	case uint64:
		return decimal.NewFromUint64(n), nil
	default:
		return decimal.Decimal{}, fmt.Errorf("it is a %s, not a number", result.Type().TypeName())
	}
	return decimal.Decimal{}, fmt.Errorf("it is %v, and must be a finite number of zero or more", result.Value())
}

// keys returns the distinct values of the limit's each. Another case or spelling of a value is no way to a new budget.
func (ev *evaluation) keys(e *entry) (keys []string, _ error) {
	if e.each == nil {
		return []string{""}, nil
	}
	result, err := ev.value(e.each, e.Limit.Each, new(ev.actionView()))
	if err != nil {
		return nil, err
	}
	values := []ref.Val{result}
	if list, isList := result.(traits.Lister); isList {
		values = nil
		for items := list.Iterator(); items.HasNext() == types.True && len(values) <= maxKeys; {
			values = append(values, items.Next())
		}
	}
	for _, value := range values {
		switch key := value.Value().(type) {
		case string:
			keys = append(keys, strings.ToLower(strings.TrimSpace(key)))
		case float64:
			keys = append(keys, strconv.FormatFloat(key, 'f', -1, 64))
		case int64, uint64:
			keys = append(keys, fmt.Sprint(key))
		default:
			return nil, fmt.Errorf("it holds a %s, not a text or a number", value.Type().TypeName())
		}
	}
	switch {
	case len(keys) == 0 || slices.Contains(keys, ""):
		return nil, errors.New("it is empty")
	case len(keys) > maxKeys:
		return nil, fmt.Errorf("it has more than %d values", maxKeys)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func (ev *evaluation) uncountable(e *entry, h hit, expression string, err error) model.Violation {
	v := ev.failure(e, h, err)
	v.Message = fmt.Sprintf("This cannot be counted towards the rule's limit, which reads %s: %s. "+
		"Check the call's arguments; if they are right, tell a person that the rule needs mending.", quote(oneLine(expression, maxQuoted)), model.Clip(err.Error(), maxCause))
	return v
}

func describeUsage(c model.Charge, usage model.Usage) string {
	most := decimal.NewFromFloat(c.Limit.Max)
	whose := "this " + string(cmp.Or(c.Limit.Per, model.PerSession))
	if c.Limit.Each != "" {
		whose += " and this value of " + quote(oneLine(c.Limit.Each, maxQuoted))
	}
	renewal := "It does not renew."
	switch {
	case c.Amount.GreaterThan(most):
		renewal = "That is more than the whole limit."
	case !usage.RenewsAt.IsZero():
		// Rounded up, so that a retry at that very time fits.
		renewal = "Enough renews at " + usage.RenewsAt.Add(time.Second-1).UTC().Format(time.RFC3339) + "."
	}
	return fmt.Sprintf("The limit is %s for %s, with %s left, and this needs %s. %s",
		c.Limit, whose, decimal.Max(decimal.Zero, most.Sub(usage.Used)), model.Clip(c.Amount.String(), maxQuoted), renewal)
}
