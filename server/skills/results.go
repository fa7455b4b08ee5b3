package skills

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// A script may keep a check's result in a variable, and test that later. The shell analysis follows
// exit statuses and not values, so each assignment and each outcome of a test gets a marker: a call of
// true that shows up among the commands which have run. A test then proves whatever had passed at
// every assignment that could have led to its outcome.

const (
	setMarker  = "CHARTER_SET"
	testMarker = "CHARTER_TEST"
	// counted stands for the value of a variable that has been added to.
	counted = "+"
	// maxValues bounds the assignments of one variable, since a set of them is a mask.
	maxValues = 31
)

// results are the variables of a script that hold only literals, statuses and counts.
type results struct {
	// values lists what each variable is given, in order. It is nil for one that is given anything else.
	values map[string][]string
	tested map[string]bool
	sets   map[syntax.Node][]resultSet
	// operands are the tests within [[ ]].
	tests, operands map[syntax.Node]resultTest
	// lastTurn holds the last value of the variable of each loop that can be left early.
	lastTurn map[string]string
}

// A resultSet is an assignment. One of $? has two values: 0 at index, and 1 after it.
type resultSet struct {
	name     string
	index    int
	isStatus bool
}

// A resultTest compares a variable with a word. Its op may also be exit or return, which test for 0.
type resultTest struct{ name, op, with string }

func (t resultTest) holds(value string) bool {
	x, _ := strconv.Atoi(value)
	y, _ := strconv.Atoi(t.with)
	switch t.op {
	case "=", "==":
		return value == t.with
	case "!=":
		return value != t.with
	case "-ne":
		return x != y
	case "-gt", ">":
		return x > y
	case "-ge", ">=":
		return x >= y
	case "-lt", "<":
		return x < y
	case "-le", "<=":
		return x <= y
	}
	return x == y
}

// mask returns the values under which the test may have an outcome. Bit 0 stands for a variable that was never set.
func (t resultTest) mask(values []string, outcome bool) (mask int) {
	for i, value := range values {
		if value != counted && t.holds(value) == outcome || value == counted && (t.holds("1") == outcome || t.holds("1000000") == outcome) {
			mask |= 2 << i
		}
	}
	if mask == 0 && t.holds("") == outcome {
		return 1
	}
	return mask
}

var (
	comparison = model.LazyRegexp(`^(?:\[\[?|test|\(\()\s*(!\s+)?(-[nz]\s+)?"?\$?\{?#?(\w+|\?)(?:\[[@*]\]|:?-\w*)?\}?"?\s*(?:(-(?:eq|ne|gt|ge|lt|le)|[=!<>]=|[=<>])\s*["']?(\$?\{?\w*\}?)["']?)?\s*(?:\]\]?|\)\))?$`)
	handedOn   = model.LazyRegexp(`^(exit |return )?"?\$\{?([A-Za-z_]\w*)\}?"?$`)
	increment  = model.LazyRegexp(`^(?:\(\(\s*)?(?:\+\+)?(\w+)\s*(?:\+\+|\+=\s*1|=\$?\(*\s*\$?\w+\s*\+\s*1)?\s*\)\)$`)
	plainValue = model.LazyRegexp(`^["']?(\w*|\$\?|\$\{PIPESTATUS\[\d\]\})["']?$`)
	lastItem   = model.LazyRegexp(`(\$?\w+)\W*$`)
)

// longestTest bounds the text that is read as a test or an assignment.
const longestTest = 96

func readTest(text string) (t resultTest, ok bool) {
	if m := handedOn().FindStringSubmatch(text); m != nil && m[1] != "" {
		return resultTest{m[2], strings.TrimSpace(m[1]), "0"}, true
	} else if m != nil {
		return resultTest{m[2], "=", "true"}, true
	}
	m := comparison().FindStringSubmatch(text)
	if m == nil {
		return t, false
	}
	t = resultTest{m[3], m[4], strings.NewReplacer("{", "", "}", "").Replace(m[5])}
	switch negated := m[1] != ""; {
	case t.op != "":
		return t, !negated
	case strings.HasPrefix(text, "(("):
		t.op, t.with = "-ne", "0"
		if negated {
			t.op = "-eq"
		}
	case strings.HasPrefix(m[2], "-z") != negated:
		t.op = "="
	default:
		t.op = "!="
	}
	return t, true
}

func (w *rewriter) findResults(file *syntax.File) {
	r := &w.results
	*r = results{
		values: map[string][]string{}, tested: map[string]bool{}, sets: map[syntax.Node][]resultSet{},
		tests: map[syntax.Node]resultTest{}, operands: map[syntax.Node]resultTest{}, lastTurn: map[string]string{},
	}
	// afterFailure holds the commands that run only when the one before has failed.
	afterFailure := map[syntax.Node]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt {
				afterFailure[node.Y.Cmd] = true
			}
		case *syntax.IfClause:
			if len(node.Cond) == 0 && len(node.Then) > 0 {
				afterFailure[node.Then[0].Cmd] = true
			}
		case *syntax.ForClause:
			if iter, ok := node.Loop.(*syntax.WordIter); ok && len(iter.Items) > 0 && strings.Contains(w.text(node), "break") {
				if m := lastItem().FindStringSubmatch(w.short(iter.Items[len(iter.Items)-1])); m != nil {
					r.lastTurn[iter.Name.Value] = m[1]
				}
			}
		case *syntax.DeclClause:
			w.noteSets(node, node.Args, afterFailure[node])
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				w.noteSets(node, node.Assigns, afterFailure[node])
			} else if node.Args[0].Lit() == "read" {
				for _, arg := range node.Args[1:] {
					r.values[arg.Lit()] = nil
				}
			} else if first := w.short(node.Args[0]); model.HasAnyPrefix(first, "[", "test", "exit", "return", "$", `"$`) {
				w.noteTest(node)
			}
		case *syntax.ArithmCmd:
			if m := increment().FindStringSubmatch(w.short(node)); m != nil && strings.Contains(m[0], "+") {
				r.add(node, m[1], counted)
			} else {
				w.noteTest(node)
			}
		case *syntax.TestClause:
			w.noteTest(node)
			w.noteOperands(node.X)
		case *syntax.CaseClause:
			if m := handedOn().FindStringSubmatch(w.short(node.Word)); m != nil {
				r.tests[node.Word], r.tested[m[2]] = resultTest{name: m[2], op: "case", with: "$"}, true
			}
		}
		return !w.spent()
	})
}

// short returns the text of a node, or "" if it is too long to be a test or a plain value.
func (w *rewriter) short(node syntax.Node) string {
	if w.offset(node.End())-w.offset(node.Pos()) > longestTest {
		return ""
	}
	return w.text(node)
}

func (w *rewriter) noteTest(node syntax.Node) {
	if t, ok := readTest(w.short(node)); w.spend(lineCost) && ok {
		w.results.tests[node], w.results.tested[t.name] = t, true
	}
}

func isJunction(test syntax.TestExpr) (*syntax.BinaryTest, bool) {
	junction, ok := test.(*syntax.BinaryTest)
	return junction, ok && (junction.Op == syntax.AndTest || junction.Op == syntax.OrTest)
}

// noteOperands reads each side of the && and || within [[ ]] as a test of its own.
func (w *rewriter) noteOperands(test syntax.TestExpr) {
	junction, ok := isJunction(test)
	if !ok || w.short(test) == "" {
		return
	}
	for _, side := range []syntax.TestExpr{junction.X, junction.Y} {
		if t, ok := readTest("[[ " + w.short(side) + " ]]"); w.spend(lineCost) && ok {
			w.results.operands[side], w.results.tested[t.name] = t, true
		}
		w.noteOperands(side)
	}
}

func (w *rewriter) noteSets(node syntax.Node, assigns []*syntax.Assign, afterFailure bool) {
	for _, assign := range assigns {
		if assign.Name == nil || assign.Naked || !w.spend(lineCost) {
			continue
		}
		name, text := assign.Name.Value, w.short(assign)
		_, value, assigns := strings.Cut(text, "=")
		switch m := plainValue().FindStringSubmatch(value); {
		case increment().MatchString(text), assign.Append && !strings.Contains(value, "$("):
			w.results.add(node, name, counted)
		case value == "()":
			w.results.add(node, name, "")
		case m == nil || !assigns:
			w.results.values[name] = nil
		case !strings.HasPrefix(m[1], "$"):
			w.results.add(node, name, m[1])
		case afterFailure && m[1] == "$?":
			w.results.add(node, name, "1")
		default:
			w.results.add(node, name, "0", "1")
		}
	}
}

func (r *results) add(node syntax.Node, name string, values ...string) {
	earlier, known := r.values[name]
	if known && earlier == nil || len(earlier)+len(values) >= maxValues {
		r.values[name] = nil
		return
	}
	r.values[name], r.sets[node] = append(earlier, values...), append(r.sets[node], resultSet{name, len(earlier), len(values) > 1})
}

func marker(kind, name string, number int) string {
	return fmt.Sprintf("true %s %s %d;", kind, name, number)
}

// markSets puts markers after an assignment to a variable that is tested.
func (w *rewriter) markSets(node syntax.Node) {
	markers := ""
	for _, set := range w.results.sets[node] {
		switch mark := marker(setMarker, set.name, 2<<set.index); {
		case w.results.values[set.name] == nil || !w.results.tested[set.name]:
		case set.isStatus:
			markers += fmt.Sprintf(" if [ $%s -eq 0 ]; then %s else %s fi;", set.name, mark, marker(setMarker, set.name, 4<<set.index))
		default:
			markers += " " + mark
		}
	}
	if markers != "" {
		w.replace(node.Pos(), node.Pos(), "{ ")
		w.replace(node.End(), node.End(), ";"+markers+" }")
	}
}

// markedTest returns what stands for a test, or "" for one that is left as it is.
func (r *results) markedTest(node syntax.Node) string {
	if t, isTest := r.tests[node]; isTest {
		return r.marked(t)
	}
	if clause, isClause := node.(*syntax.TestClause); isClause && len(r.operands) > 0 {
		if _, ok := isJunction(clause.X); ok {
			if text := r.markedJunction(clause.X, 0); strings.Contains(text, testMarker) {
				return text
			}
		}
	}
	return ""
}

func (r *results) markedJunction(test syntax.TestExpr, depth int) string {
	const mostOperands = 8
	if junction, ok := isJunction(test); ok && depth < mostOperands {
		return fmt.Sprintf("{ %s %s %s; }", r.markedJunction(junction.X, depth+1), junction.Op, r.markedJunction(junction.Y, depth+1))
	}
	if t, isTest := r.operands[test]; isTest {
		return cmp.Or(r.marked(t), "[ -e condition ]")
	}
	return "[ -e condition ]"
}

// markCase opens each branch of a case on a result with the marker of the values that lead there.
func (w *rewriter) markCase(clause *syntax.CaseClause) {
	t := w.results.tests[clause.Word]
	values, taken := w.results.values[t.name], 0
	if values == nil || slices.Contains(values, counted) {
		return
	}
	for _, item := range clause.Items {
		mask := 0
		for _, pattern := range item.Patterns {
			for i, value := range values {
				if w.spend(runCost) && matches(strings.Trim(w.short(pattern), `"'`), value) {
					mask |= 2 << i
				}
			}
		}
		start := item.OpPos
		if len(item.Stmts) > 0 {
			start = item.Stmts[0].Pos()
		}
		if start.IsValid() {
			w.replace(start, start, marker(testMarker, t.name, mask&^taken)+" ")
		}
		taken |= mask
	}
	// No other value can reach the case, so say where the rest go.
	if n := len(clause.Items); n > 0 && clause.Items[n-1].OpPos.IsValid() {
		rest := "exit 1;"
		if others := (2<<len(values) - 2) &^ taken; others != 0 {
			rest = marker(testMarker, t.name, others)
		}
		w.replace(clause.Esac, clause.Esac, "*) "+rest+"; ")
	}
}

func (r *results) marked(t resultTest) string {
	leaves := t.op == "exit" || t.op == "return"
	switch last, loops := r.lastTurn[t.name]; {
	case loops && t.with == last && !leaves: // Only the last turn leads past the loop without a break.
		t.with = "1"
		return strconv.FormatBool(t.holds("1"))
	case strings.HasPrefix(t.with, "$"):
		return ""
	case t.name == "?" && t.holds("0") == t.holds("1"): // It passes over an ordinary failure.
		return "[ -e condition ]"
	case t.name == "?" && t.holds("0"):
		return "[ $? -eq 0 ]"
	case t.name == "?":
		return "[ $? -ne 0 ]"
	case r.values[t.name] == nil:
		return ""
	}
	yes, no := marker(testMarker, t.name, t.mask(r.values[t.name], true)), marker(testMarker, t.name, t.mask(r.values[t.name], false))
	if leaves {
		return fmt.Sprintf("if [ -e condition ]; then %s %s 0; else %[2]s 1; fi", yes, t.op)
	}
	return fmt.Sprintf("if [ -e condition ]; then %s else %s false; fi", yes, no)
}

// testLast moves the test of a loop that waits for a result to the end of its body, after the assignments that it reads.
func (w *rewriter) testLast(loop *syntax.WhileClause) {
	if len(loop.Cond) != 1 || !w.spend(len(w.endless)) || slices.Contains(w.endless, syntax.Command(loop)) {
		return
	}
	if test := w.results.markedTest(loop.Cond[0].Cmd); strings.Contains(test, testMarker) {
		leave := " || break; "
		if loop.Until != loop.Cond[0].Negated {
			leave = " && break; "
		}
		w.replace(loop.WhilePos, loop.DoPos, "while true; ")
		w.replace(loop.DonePos, loop.DonePos, test+leave)
	}
}

func readMarker(inv *model.Invocation, kind string) (name string, mask int, ok bool) {
	if inv.Program != "true" || len(inv.Args) != 3 || inv.Args[0] != kind {
		return "", 0, false
	}
	mask, err := strconv.Atoi(inv.Args[2])
	return inv.Args[1], mask, err == nil
}

// provedByTest returns the passes that the invocation at stands for, if it marks the outcome of a test.
func (g *guardWalk) provedByTest(at int) (proved []checkRun) {
	name, mask, ok := readMarker(&g.effects.Invocations[at], testMarker)
	if !ok || len(g.runs) == 0 || !g.spend(8*at) {
		return nil
	}
	if mask == 1 {
		return g.passedUnlessSet(name, mask, at)
	}
	first := true
	for i := range at {
		other, value, isSet := readMarker(&g.effects.Invocations[i], setMarker)
		if !isSet || other != name || mask&value == 0 {
			continue
		}
		passed := g.provedAmong(g.effects.Invocations[i].Flow.After)
		if value == 2 {
			passed = append(passed, g.passedUnlessSet(name, mask, at)...)
		}
		if first {
			proved, first = passed, false
		} else if g.spend(16 * len(proved) * len(passed)) {
			proved = slices.DeleteFunc(proved, func(run checkRun) bool {
				return !slices.ContainsFunc(passed, func(o checkRun) bool { return o.check == run.check && slices.Equal(o.subjects, run.subjects) })
			})
		}
	}
	return proved
}

// passedUnlessSet is for a variable that starts well and is spoilt by a failure. It reads the script
// again as if each assignment outside the mask ended it, and returns what has then passed at an invocation.
func (g *guardWalk) passedUnlessSet(name string, mask, at int) []checkRun {
	const mostReadings = 8
	key := marker(testMarker, name, mask)
	reading, known := g.readings[key]
	if !known && len(g.readings) < mostReadings && g.spend(maxValues*len(g.script)/4) {
		script := g.script
		for i := range maxValues {
			if mark := marker(setMarker, name, 2<<i); mask&(2<<i) == 0 {
				script = strings.ReplaceAll(script, mark, "exit 1;")
			}
		}
		if script != g.script {
			reading = g.analyze(script).Invocations
		}
		g.readings[key] = reading
	}
	if len(reading) != len(g.effects.Invocations) {
		return nil
	}
	return g.provedAmong(reading[at].Flow.After)
}
