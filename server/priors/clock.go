package priors

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A server's image may have no zone files.

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/charter-governance/charter/server/model"
)

// zoneFunctions are the methods of a timestamp that take a time zone.
var zoneFunctions = map[string]func(time.Time) int{
	"getFullYear": time.Time.Year, "getDate": time.Time.Day, "getHours": time.Time.Hour, "getMinutes": time.Time.Minute, "getSeconds": time.Time.Second,
	"getMonth":        func(t time.Time) int { return int(t.Month()) - 1 },
	"getDayOfYear":    func(t time.Time) int { return t.YearDay() - 1 },
	"getDayOfMonth":   func(t time.Time) int { return t.Day() - 1 },
	"getDayOfWeek":    func(t time.Time) int { return int(t.Weekday()) },
	"getMilliseconds": func(t time.Time) int { return t.Nanosecond() / int(time.Millisecond) },
}

// readsClock reports whether an expression reads now. One that does must name only zones that exist.
func readsClock(checked *cel.Ast) (reads bool, err error) {
	var unknown error
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch {
		case e.Kind() == ast.IdentKind:
			reads = reads || e.AsIdent() == "now"
		case e.Kind() == ast.CallKind && zoneFunctions[e.AsCall().FunctionName()] != nil && len(e.AsCall().Args()) == 1:
			if name, isText := e.AsCall().Args()[0].AsLiteral().(types.String); isText && !offset().MatchString(string(name)) && zone(string(name)) == nil {
				unknown = fmt.Errorf(`%.80q is no time zone: write a name such as "Europe/Paris", or an offset such as "+02:00"`, string(name))
			}
		}
	}))
	if !reads {
		return false, nil
	}
	return true, unknown
}

var offset = model.LazyRegexp(`^[+-]([01]\d|2[0-3]):[0-5]\d$`)

// zones holds those that rules name.
var zones sync.Map

// zone returns nil for an unknown name, and for one whose meaning depends on the replica.
func zone(name string) *time.Location {
	if known, found := zones.Load(name); found {
		return known.(*time.Location)
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || name == "localtime" || strings.HasPrefix(name, "posix") || strings.HasPrefix(name, "right/") {
		return nil
	}
	zones.Store(name, location)
	return location
}

// loadZonesOnce replaces the calls that name a zone, for which CEL would read its file each time.
func loadZonesOnce(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall || zoneFunctions[call.Function()] == nil || len(call.Args()) != 2 {
		return step, nil
	}
	constant, isConstant := call.Args()[1].(interpreter.InterpretableConst)
	if !isConstant {
		return step, nil
	}
	name, _ := constant.Value().(types.String)
	location, field := zone(string(name)), zoneFunctions[call.Function()]
	if location == nil {
		return step, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		at, isTime := args[0].(types.Timestamp)
		if !isTime {
			return types.MaybeNoSuchOverloadErr(args[0])
		}
		return types.Int(field(at.In(location)))
	}), nil
}

// lacksClock notes that the verdict depends on the time, and reports whether that is not known.
func (ev *evaluation) lacksClock() bool {
	ev.verdict.Use.Clock = true
	return ev.session.Past.Now.IsZero()
}
