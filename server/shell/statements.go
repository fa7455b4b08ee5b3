package shell

import (
	"cmp"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// frame is what a statement inherits from those around it.
type frame struct {
	// stdin and stdout are nil when they are those of the whole command.
	stdin, stdout *stream
	// env holds the assignments that prefix the command.
	env []variable
	// tested is set where a failure does not trigger set -e.
	tested                          bool
	conditional, background, hidden bool
	// branch is conditional within one file. It leaves out the chance that an earlier failure ends the script.
	branch bool
	// repeats is set in a loop whose turns are not followed one by one.
	repeats bool
	// loop is Invocation.Loop.
	loop int
	// inputClosed is set where stdin is nil and yet is not that of the whole command.
	inputClosed bool
}

func (f frame) testing() frame { f.tested = true; return f }
func (f frame) maybe() frame   { f.conditional, f.branch = true, true; return f }

func (a *analyzer) again(f frame) frame { f.repeats = true; return a.looping(f) }

// looping numbers the outermost loop by its first invocation.
func (a *analyzer) looping(f frame) frame {
	f.loop = cmp.Or(f.loop, len(a.Invocations)+1)
	return f
}

type function struct {
	name            string
	body            *syntax.Stmt
	src             source
	called, running bool
}

func (a *analyzer) list(stmts []*syntax.Stmt, in outcome, f frame) outcome {
	if a.descend() {
		for _, stmt := range stmts {
			in = a.statement(stmt, in, f)
		}
	}
	a.depth--
	return in
}

// statement follows one statement, given how the one before it ended.
func (a *analyzer) statement(s *syntax.Stmt, in outcome, f frame) outcome {
	if a.statements++; a.statements > MaxStatements {
		a.refuse("runs more than %d statements", MaxStatements)
	}
	if !a.spend(statementCost + wordCost*len(s.Redirs)) {
		return in
	}
	if a.followsFiles {
		if a.src.file != nil && !in.ok.reachable && !in.failed.reachable {
			return in
		}
		defer func(outer *model.ScriptLine) { a.place = outer }(a.place)
		f = a.enterStatement(int(s.Pos().Line()), f) //nolint:gosec // Bounded by MaxCommandBytes.
	}
	in.ok.work, in.failed.work = &a.work, &a.work
	a.last = in
	switch {
	case s.Background:
		first := len(a.Invocations)
		f.background = true
		a.discard(first, a.subshell(func() outcome { return a.redirected(s, in, f) }))
		return outcome{ok: in.either()}
	case s.Negated:
		return a.redirected(s, in, f.testing()).negated()
	}
	return a.redirected(s, in, f)
}

func (a *analyzer) compound(cmd syntax.Command, in outcome, f frame) outcome {
	here := in.either()
	switch cmd := cmd.(type) {
	case nil:
		return outcome{ok: here}
	case *syntax.CallExpr:
		return a.exitOnError(a.simple(cmd, here, f), f)
	case *syntax.BinaryCmd:
		return a.binary(cmd, in, f)
	case *syntax.Block:
		return a.list(cmd.Stmts, in, f)
	case *syntax.Subshell:
		return a.exitOnError(a.subshell(func() outcome { return a.list(cmd.Stmts, in, f) }), f)
	case *syntax.IfClause:
		return a.ifClause(cmd, in, f)
	case *syntax.CaseClause:
		if a.src.file != nil {
			return a.fileCase(cmd, here, f)
		}
		return a.caseClause(cmd, here, f)
	case *syntax.ForClause:
		return a.forClause(cmd, here, f)
	case *syntax.WhileClause:
		return a.whileClause(cmd, in, a.again(f))
	case *syntax.DeclClause:
		defer a.loadsFrom(len(a.Reads), len(a.Writes))
		a.declare(cmd, f)
		return outcome{ok: here}
	case *syntax.FuncDecl:
		fn := &function{body: cmd.Body, src: a.src}
		if a.declared = append(a.declared, fn); cmd.Name != nil { // In zsh a function may have no name.
			fn.name, a.functions = cmd.Name.Value, append(a.functions, fn)
		}
		return outcome{ok: here}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return a.statement(cmd.Stmt, in, f)
		}
	case *syntax.CoprocClause:
		return a.statement(&syntax.Stmt{Cmd: &syntax.Block{Stmts: []*syntax.Stmt{cmd.Stmt}}, Background: true}, in, f)
	default:
		if a.src.file != nil {
			return a.exitOnError(a.fileCondition(cmd, here, f), f)
		}
		return a.exitOnError(a.condition(cmd, here, f), f)
	}
	return outcome{here, here}
}

// subshell runs a body whose variables, working directory and exit end with it.
func (a *analyzer) subshell(body func() outcome) outcome {
	saved, exits, returns, breaks := a.scope, a.exits, a.returns, a.breaks
	left := a.mayHaveLeft()
	first := len(a.Invocations)
	a.exits, a.returns, a.breaks = outcome{}, outcome{}, outcome{}
	out := body().or(a.exits).or(a.returns).or(a.breaks)
	for i := first; left && i < len(a.Invocations); i++ {
		a.Invocations[i].Flow.Conditional = true
	}
	a.scope, a.exits, a.returns, a.breaks = saved, exits, returns, breaks
	return out
}

func (a *analyzer) binary(cmd *syntax.BinaryCmd, in outcome, f frame) outcome {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		return a.exitOnError(a.pipeline(stages(cmd), in, f), f)
	}
	first := len(a.Invocations)
	// One tree is shallow enough, but a function's chain goes on from its caller's.
	if a.chained++; a.chained > MaxTreeDepth/2 {
		a.refuse("chains more than %d commands", MaxTreeDepth/2)
	}
	left := a.statement(cmd.X, in, f.testing())
	a.chained--
	if cmd.Op == syntax.AndStmt {
		mark := len(a.vars)
		right := a.statement(cmd.Y, outcome{ok: left.ok}, f.maybe())
		if !f.tested && left.failed.reachable {
			a.markUncertain(mark)
		}
		return right.or(outcome{failed: left.failed})
	}
	cwd, mark := a.cwd, len(a.vars)
	right := a.statement(cmd.Y, outcome{failed: left.failed}, f.maybe())
	if left.ok.reachable {
		a.cwd = cwd
		a.markUncertain(mark)
	}
	if right.ok.reachable {
		a.discard(first, left)
	}
	return right.or(outcome{ok: left.ok})
}

func stages(cmd *syntax.BinaryCmd) []*syntax.Stmt {
	all := []*syntax.Stmt{cmd.Y}
	for {
		inner, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || (inner.Op != syntax.Pipe && inner.Op != syntax.PipeAll) {
			all = append(all, cmd.X)
			slices.Reverse(all)
			return all
		}
		all, cmd = append(all, inner.Y), inner
	}
}

func (a *analyzer) pipeline(stmts []*syntax.Stmt, in outcome, f frame) outcome {
	if a.spend(wordCost * len(stmts)); len(stmts) > MaxExpansion {
		a.refuse("pipes through more than %d commands", MaxExpansion)
		return in
	}
	start := len(a.Invocations)
	ends := make([]outcome, len(stmts))
	stage := f
	for i, stmt := range stmts {
		last := i == len(stmts)-1
		if stage.stdout = f.stdout; !last {
			stage.stdout = &stream{}
		}
		first := len(a.Invocations)
		ends[i] = a.subshell(func() outcome { return a.statement(stmt, in, stage) })
		if !last && !a.pipefail {
			a.discard(first, ends[i])
		}
		a.connect(start, first)
		if !last {
			a.spendOnStream(stage.stdout)
		}
		stage.stdin = stage.stdout
	}
	a.piped = ends
	out := ends[len(ends)-1]
	if a.pipefail {
		for _, end := range ends[:len(ends)-1] {
			out = outcome{out.ok.and(end.ok), out.failed.or(end.failed)}
		}
	}
	return out
}

// connect pipes the invocations from start up to stage into those from stage on.
func (a *analyzer) connect(start, stage int) {
	if !a.spend(32 * (stage - start) * (len(a.Invocations) - stage)) {
		return
	}
	for i := start; i < stage; i++ {
		flow := &a.Invocations[i].Flow
		for next := stage; next < len(a.Invocations); next++ {
			flow.PipedTo = append(flow.PipedTo, next)
		}
	}
}

func (a *analyzer) ifClause(cmd *syntax.IfClause, in outcome, f frame) outcome {
	var out outcome
	mark, cwd, taken := -1, "", 0
	for ; cmd != nil && !a.TooLarge; cmd = cmd.Else {
		test := outcome{ok: in.either()}
		if len(cmd.Cond) > 0 {
			test = a.list(cmd.Cond, in, f.testing())
			in = outcome{ok: test.ok}
		}
		if mark < 0 {
			mark = len(a.vars)
		}
		if f = f.maybe(); test.ok.reachable {
			taken++
		}
		out = out.or(a.branch(cmd.Then, in, f, &cwd))
		in = outcome{failed: test.failed}
	}
	if a.src.file != nil && taken == 1 && !in.failed.reachable {
		mark = -1 // Its assignments are certain.
	}
	a.mergeBranches(mark, cwd)
	return out.or(outcome{ok: in.failed})
}

func (a *analyzer) caseClause(cmd *syntax.CaseClause, here route, f frame) outcome {
	a.value(cmd.Word, f)
	var out outcome
	mark, cwd, exhaustive := len(a.vars), "", false
	for _, item := range cmd.Items {
		for _, pattern := range item.Patterns {
			exhaustive = a.value(pattern, f).text == "*" || exhaustive
		}
		out = out.or(a.branch(item.Stmts, outcome{ok: here}, f.maybe(), &cwd))
	}
	a.mergeBranches(mark, cwd)
	if exhaustive {
		return out
	}
	return out.or(outcome{ok: here})
}

// branch follows one of several alternatives, and notes in moved where it leaves the working directory.
func (a *analyzer) branch(stmts []*syntax.Stmt, in outcome, f frame, moved *string) outcome {
	cwd, errexit, pipefail := a.cwd, a.errexit, a.pipefail
	out := a.list(stmts, in, f)
	if a.cwd != cwd && *moved == "" && out.either().reachable {
		*moved = a.cwd
	}
	a.cwd, a.errexit, a.pipefail = cwd, errexit && a.errexit, pipefail && a.pipefail
	return out
}

func (a *analyzer) mergeBranches(mark int, moved string) {
	a.markUncertain(mark)
	if moved != "" {
		a.cwd = moved
	}
}

func (a *analyzer) forClause(cmd *syntax.ForClause, here route, f frame) outcome {
	out := outcome{ok: here}
	loop, ok := cmd.Loop.(*syntax.WordIter)
	if !ok {
		a.substitutions(cmd.Loop, f)
		return out.or(a.iteration(cmd.Do, out, a.again(f.maybe())))
	}
	items := a.fields(loop.Items, f)
	if !loop.InPos.IsValid() {
		items = a.positional("$@")
		a.spend(sizeOf(items))
	}
	if len(items) == 0 && a.src.file != nil {
		return out
	} else if len(items) == 0 {
		items = []word{unknown("$" + loop.Name.Value)}
	}
	for i, item := range items {
		rest := i == MaxExpansion || ((a.statements > MaxStatements/4 || a.work > MaxWork/2) && i < len(items)-1)
		if rest {
			item = anyOf("$"+loop.Name.Value, items[i:]...)
		}
		a.set(variable{name: loop.Name.Value, values: []word{item}})
		switch {
		case item.open != nil:
			out = out.or(a.iteration(cmd.Do, out, a.again(f.maybe())))
		case item.glob:
			out = a.iteration(cmd.Do, out, a.again(f))
		default:
			out = a.iteration(cmd.Do, out, f)
		}
		if rest || a.TooLarge {
			break
		}
	}
	return out
}

func (a *analyzer) whileClause(cmd *syntax.WhileClause, in outcome, f frame) outcome {
	if a.src.file != nil {
		defer a.blurParameters(cmd)()
	}
	test := a.list(cmd.Cond, in, f.testing())
	if cmd.Until {
		test = test.negated()
	}
	if a.src.file != nil { // Only the first turn is followed, and a later one may end the loop.
		test.failed = test.either()
	}
	mark, breaks := len(a.vars), a.breaks
	a.breaks = outcome{}
	body := a.list(cmd.Do, outcome{ok: test.ok}, f.maybe())
	out := outcome{ok: test.failed, failed: body.failed.and(test.failed)}.or(a.breaks)
	a.breaks = breaks
	a.markUncertain(mark)
	return out
}

// iteration follows the body of a loop once.
func (a *analyzer) iteration(body []*syntax.Stmt, in outcome, f frame) outcome {
	f.conditional = f.conditional || a.mayHaveLeft()
	breaks := a.breaks
	a.breaks = outcome{}
	out := a.list(body, in, f).or(a.breaks)
	a.breaks = breaks
	return out
}

func (a *analyzer) callFunction(fn *function, args []word, argsKnown bool, here route, f frame) outcome {
	if fn.running {
		return outcome{here, here}
	}
	f.conditional = f.conditional || a.mayHaveLeft()
	src, params, known, returns, mark := a.src, a.params, a.paramsKnown, a.returns, len(a.vars)
	a.src, a.params, a.paramsKnown, a.returns = fn.src, args, argsKnown, outcome{}
	for _, v := range f.env {
		v.local = true
		a.set(v)
	}
	f.env = nil
	fn.called, fn.running = true, true
	out := a.list([]*syntax.Stmt{fn.body}, outcome{ok: here}, f).or(a.returns)
	fn.running = false
	a.src, a.params, a.paramsKnown, a.returns = src, params, known, returns
	a.dropLocals(mark)
	return out
}

// condition follows [[ ]], (( )) and let. It understands a comparison of a saved status with zero.
func (a *analyzer) condition(cmd syntax.Command, here route, f frame) outcome {
	var x, y syntax.Node
	var op string
	switch cmd := cmd.(type) {
	case *syntax.TestClause:
		if test, ok := cmd.X.(*syntax.BinaryTest); ok {
			x, op, y = test.X, test.Op.String(), test.Y
		}
	case *syntax.ArithmCmd:
		if test, ok := cmd.X.(*syntax.BinaryArithm); ok {
			x, op, y = test.X, test.Op.String(), test.Y
		}
	}
	left, isWord := x.(*syntax.Word)
	right, bothWords := y.(*syntax.Word)
	if !isWord || !bothWords {
		a.substitutions(cmd, f)
		return outcome{here, here}
	}
	subject := a.value(left, f)
	if _, arithmetic := cmd.(*syntax.ArithmCmd); arithmetic && subject.open == nil {
		if v := a.lookup(subject.text); v != nil && len(v.values) == 1 {
			subject = v.values[0]
		}
	}
	return compareStatus(subject, op, a.value(right, f), here)
}

func compareStatus(subject word, op string, with word, here route) outcome {
	if subject.open != nil && subject.open.status != nil && with.text == "0" {
		status := subject.open.status
		zero := outcome{here.and(status.ok), here.and(status.failed)}
		switch op {
		case "-eq", "=", "==":
			return zero
		case "-ne", "!=", "-gt", ">":
			return zero.negated()
		}
	}
	return outcome{here, here}
}
