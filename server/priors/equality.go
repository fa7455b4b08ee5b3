package priors

import (
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// refuseLookAlikes makes a comparison fail where it turns on a value's type alone. To CEL, "true" and 1
// are not true, but many tools convert their arguments, and others do not. So neither answer is safe.
func refuseLookAlikes(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall {
		return step, nil
	}
	switch function := call.Function(); function {
	case operators.Equals, operators.NotEquals:
		return interpreter.NewCall(call.ID(), function, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			equal := isAmong(args[0], args[1:])
			if answer, known := equal.(types.Bool); known && function == operators.NotEquals {
				return !answer
			}
			return equal
		}), nil
	case operators.In:
		if items := constantList(call.Args()[1]); items != nil {
			// With its own overload, the optimiser would put a set in the call's place.
			return interpreter.NewCall(call.ID(), function, "", call.Args(), func(args ...ref.Val) ref.Val { return isAmong(args[0], items) }), nil
		}
	}
	return step, nil
}

func constantList(step interpreter.InterpretableV2) (items []ref.Val) {
	if constant, isConstant := step.(interpreter.InterpretableConst); isConstant {
		if list, isList := constant.Value().(traits.Lister); isList {
			for it := list.Iterator(); it.HasNext() == types.True; {
				items = append(items, it.Next())
			}
		}
	}
	return items
}

func isAmong(value ref.Val, items []ref.Val) ref.Val {
	if slices.ContainsFunc(items, func(item ref.Val) bool { return types.Equal(value, item) == types.True }) {
		return types.True
	}
	for _, item := range items {
		if convertsTo(value, item) || convertsTo(item, value) {
			return types.NewErr("it compares a %s with a %s that looks the same; send the argument with the type that the tool declares",
				value.Type().TypeName(), item.Type().TypeName())
		}
	}
	return types.False
}

var spelledBooleans = map[string]types.Bool{
	"true": true, "t": true, "yes": true, "y": true, "on": true, "1": true,
	"false": false, "f": false, "no": false, "n": false, "off": false, "0": false,
}

// convertsTo reports whether a text or a number, read as another value's type, is that value.
func convertsTo(from, to ref.Val) bool {
	const longest = 64
	text, isText := from.(types.String)
	if len(text) > longest {
		return false
	}
	switch to := to.(type) {
	case types.Bool:
		if isText {
			spelled, found := spelledBooleans[strings.ToLower(strings.TrimSpace(string(text)))]
			return found && spelled == to
		}
		return types.Equal(from, map[types.Bool]types.Int{false: 0, true: 1}[to]) == types.True
	case types.Int, types.Uint, types.Double:
		number, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		return isText && err == nil && types.Double(number).Equal(to) == types.True
	}
	return false
}
