package priors

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

const (
	// costLimit bounds one evaluation, in CEL's units of roughly one operation.
	costLimit = 1_000_000
	// assumedSize is the length of every list and string when cost is estimated at publish.
	assumedSize = 64
)

// What a condition sees. The field names are part of the rule file format.
type (
	actionView struct {
		Tool    string `cel:"tool"`
		Cwd     string `cel:"cwd"`
		Command string `cel:"command"`
		Path    string `cel:"path"`
		Content string `cel:"content"`
	}
	effectsView struct {
		Programs []string      `cel:"programs"`
		Commands []commandView `cel:"commands"`
		Reads    []string      `cel:"reads"`
		Writes   []string      `cel:"writes"`
		Removes  []string      `cel:"removes"`
		Hosts    []string      `cel:"hosts"`
	}
	commandView struct {
		Program  string            `cel:"program"`
		Args     []string          `cel:"args"`
		Operands []string          `cel:"operands"`
		Flags    map[string]string `cel:"flags"`
		Env      map[string]string `cel:"env"`
		Cwd      string            `cel:"cwd"`
	}
	sessionView struct {
		ID            string            `cel:"id"`
		Fleet         string            `cel:"fleet"`
		Agent         string            `cel:"agent"`
		Task          string            `cel:"task"`
		TaskType      string            `cel:"task_type"`
		WorkspaceRoot string            `cel:"workspace_root"`
		ParentID      string            `cel:"parent_id"`
		Labels        map[string]string `cel:"labels"`
	}
	principalView struct {
		Name   string   `cel:"name"`
		Groups []string `cel:"groups"`
	}
)

// environment is built on first use, so that a program with no conditions never pays for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(),
		cel.Lib(functions{}),
		ext.NativeTypes(ext.ParseStructTags(true),
			reflect.TypeFor[actionView](), reflect.TypeFor[effectsView](), reflect.TypeFor[sessionView](), reflect.TypeFor[principalView]()),
		ext.Strings(),
		addressesFunction(),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.Variable("action", cel.ObjectType("priors.actionView")),
		cel.Variable("arguments", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("effects", cel.ObjectType("priors.effectsView")),
		cel.Variable("session", cel.ObjectType("priors.sessionView")),
		cel.Variable("now", cel.TimestampType),
		cel.Variable("principal", cel.ObjectType("priors.principalView")),
	)
})

// An expressionKind is what an expression must give.
type expressionKind struct {
	name  string
	types []*cel.Type
}

var conditionKind = expressionKind{"true or false", []*cel.Type{cel.BoolType}}

func compileExpression(source string, kind expressionKind) (_ cel.Program, usesNow bool, _ error) {
	env, err := environment()
	if err != nil {
		return nil, false, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		var faults []string
		for _, fault := range issues.Errors() {
			faults = append(faults, fmt.Sprintf("%s (column %d)", fault.Message, fault.Location.Column()+1))
		}
		return nil, false, errors.New(strings.Join(faults, "; "))
	}
	if result := ast.OutputType(); !result.IsExactType(cel.DynType) && !slices.ContainsFunc(kind.types, func(t *cel.Type) bool { return t.IsExactType(result) }) {
		return nil, false, fmt.Errorf("it gives a %s, and must give %s", result, kind.name)
	}
	if usesNow, err = readsClock(ast); err != nil {
		return nil, false, err
	}
	estimate, err := env.EstimateCost(ast, assumedSizes{})
	if err != nil {
		return nil, false, err
	}
	if estimate.Max > costLimit {
		return nil, false, fmt.Errorf("it could cost more than the limit of %d on lists of %d items; nest fewer loops", costLimit, assumedSize)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize), cel.CustomDecoratorV2(loadZonesOnce), cel.CustomDecoratorV2(refuseLookAlikes))
	return program, usesNow, err
}

type assumedSizes struct{}

func (assumedSizes) EstimateSize(cost.AstNode) *cost.SizeEstimate {
	return &cost.SizeEstimate{Max: assumedSize}
}

func (assumedSizes) EstimateCallCost(string, string, *cost.AstNode, []cost.AstNode) *cost.CallEstimate {
	return nil
}

// maxWritesApart is how many of an action's writes a condition on content sees one at a time.
const maxWritesApart = 16

// conditionHolds evaluates an entry's when. If that reads action.content and the action has none
// of its own, it is tried on each write as if a file tool had made it.
func (ev *evaluation) conditionHolds(e *entry) (bool, error) {
	if e.condition == nil {
		return true, nil
	}
	if e.conditionReadsClock && ev.lacksClock() {
		return false, nil
	}
	view := ev.actionView()
	var written []*model.Target
	if e.readsContent && view.Content == "" {
		written = ev.writtenFiles(e)
	}
	if len(written) == 0 || len(written) > maxWritesApart {
		var all strings.Builder
		for _, file := range written {
			all.WriteString(file.Text)
		}
		view.Content += all.String()
		return ev.evaluate(e, &view)
	}
	for _, file := range written {
		view.Path, view.Content = file.Path, file.Text
		holds, err := ev.evaluate(e, &view)
		if err != nil {
			return false, err
		}
		if holds {
			return true, nil
		}
	}
	return false, nil
}

// writtenFiles returns the writes that an entry is about. Past maxWritesApart, a text that repeats is given once.
func (ev *evaluation) writtenFiles(e *entry) (files []*model.Target) {
	seen := map[string]bool{}
	for i := range ev.writes {
		p := &ev.writes[i]
		if len(files) > 0 && files[len(files)-1] == p.Target || len(files) > maxWritesApart && seen[p.Target.Text] {
			continue
		}
		if _, m := ev.matchPath(e, hit{invocation: -1}, p); m != glob.No || len(e.writes()) == 0 {
			files, seen[p.Target.Text] = append(files, p.Target), true
		}
	}
	return files
}

func (ev *evaluation) actionView() actionView {
	return actionView{ev.action.Tool, ev.action.Cwd, ev.action.Command, ev.action.Path, ev.action.Content}
}

func (ev *evaluation) value(program cel.Program, source string, action *actionView) (ref.Val, error) {
	if ev.inShadow && ev.spent >= shadowBudget {
		return nil, errShadowBudget
	}
	if ev.variables == nil {
		s := ev.session
		ev.variables = map[string]any{
			"arguments": ev.action.Arguments,
			"effects":   sync.OnceValue(func() any { return viewEffects(ev.effects, ev.contacts()) }),
			"session":   &sessionView{s.ID, s.Fleet, s.Agent, s.Task, s.TaskType, s.WorkspaceRoot, s.ParentID, s.Labels},
			"principal": (*principalView)(&s.Principal),
			"now":       s.Past.Now.UTC(),
		}
	}
	ev.variables["action"] = action
	result, details, err := program.Eval(withoutErased(ev.variables, source, ev.session))
	ev.spend(details)
	return result, err
}

func (ev *evaluation) evaluate(e *entry, action *actionView) (bool, error) {
	result, err := ev.value(e.condition, e.When, action)
	if err != nil {
		return false, err
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, fmt.Errorf("it gave a %s, not true or false", result.Type().TypeName())
	}
	return holds, nil
}

func viewEffects(effects *model.Effects, contacts []model.Contact) *effectsView {
	view := &effectsView{Hosts: shell.Hosts(contacts)}
	for i := range effects.Invocations {
		run := &effects.Invocations[i]
		command := commandView{run.Program, run.Args, run.Operands, map[string]string{}, map[string]string{}, run.Cwd}
		for _, flag := range run.Flags {
			command.Flags[flag.Name] = flag.Value
			for _, spelling := range shell.Spellings(run, flag.Name) {
				command.Flags[spelling] = flag.Value
			}
		}
		for _, assignment := range run.Env {
			variable, value, _ := strings.Cut(assignment, "=")
			command.Env[variable] = value
		}
		view.Programs, view.Commands = append(view.Programs, run.Program), append(view.Commands, command)
	}
	for _, read := range effects.Reads {
		if read.Certainty != model.Unknown {
			view.Reads = append(view.Reads, read.Path)
		}
	}
	for _, write := range effects.Writes {
		if write.Certainty == model.Unknown {
			continue
		}
		view.Writes = append(view.Writes, write.Path)
		if write.Removes {
			view.Removes = append(view.Removes, write.Path)
		}
	}
	return view
}
