package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// outline reads the blocks of a Python or JavaScript program from its indentation. Its rows are the
// lines of a foreignSource's blanked copy, in which a literal of several lines takes one.
type outline struct {
	rows []string
	// starts holds the offset of each row, and scanCost is the work of going through them once.
	starts   []int
	scanCost int
	spend    func(int) bool
}

func newOutline(bare string, spend func(int) bool) *outline {
	o := &outline{rows: strings.Split(bare, "\n"), spend: spend}
	o.starts, o.scanCost = make([]int, len(o.rows)), 4*len(o.rows)+len(bare)/8
	for i := 1; i < len(o.rows); i++ {
		o.starts[i] = o.starts[i-1] + len(o.rows[i-1]) + 1
	}
	return o
}

func (o *outline) rowAt(offset int) int {
	next, _ := slices.BinarySearch(o.starts, offset+1)
	return next - 1
}

// isComment knows the inner lines of a block comment, which are not blanked.
func (o *outline) isComment(row int) bool {
	start := o.rows[row][:min(len(o.rows[row]), 80)]
	return startsWithAny(strings.TrimSpace(start), "* ", "/*")
}

var functionHead = model.LazyRegexp(`^(?:export )?(?:async )?(?:def|function) (\w+)|^const (\w+) = (?:async )?\(`)

// context returns when a row runs, and the rows that open the blocks round it. A function's body
// runs where the function is last called.
func (o *outline) context(row, depth int) (order, enclosing []int) {
	const maxDepth = 8
	if !o.spend(o.scanCost) {
		return nil, nil
	}
	for i, indent := row-1, indentOf(o.rows[row]); i >= 0 && indent > 0; i-- {
		if text := strings.TrimSpace(o.rows[i]); text != "" && indentOf(o.rows[i]) < indent && !startsWithAny(text, "#", "/", ")") {
			indent, enclosing = indentOf(o.rows[i]), slices.Insert(enclosing, 0, i)
		}
	}
	if len(enclosing) > 0 && depth < maxDepth {
		if caller, found := o.lastCaller(enclosing[0]); found {
			outerOrder, outer := o.context(caller, depth+1)
			return append(outerOrder, row), append(outer, enclosing...)
		}
	}
	return []int{row}, enclosing
}

// lastCaller finds the last row that calls the function which head defines, if it defines one.
func (o *outline) lastCaller(head int) (row int, found bool) {
	match := functionHead().FindStringSubmatch(o.rows[head])
	if match == nil {
		return 0, false
	}
	call := cmp.Or(match[1], match[2]) + "("
	for i, text := range slices.Backward(o.rows) {
		if at := strings.Index(text, call); at >= 0 && i != head && (at == 0 || !inDottedName(text[at-1])) {
			return i, true
		}
	}
	return 0, false
}

// isBranch leaves out the guard of a main program, and a test of the status of an earlier process.
func isBranch(head string) bool {
	return startsWithAny(head, "if ", "if(", "elif ", "else") && !containsOneOf(head, "__name__", "require.main", "returncode", ".status", "= 0")
}

// handlerStops reports whether the handler of the try on a row ends the program or passes the error on.
func (o *outline) handlerStops(try int) bool {
	o.spend(o.scanCost)
	inHandler := false
	for _, row := range o.rows[try+1:] {
		text := strings.TrimLeft(row, " \t}")
		if text != "" && indentOf(row) <= indentOf(o.rows[try]) {
			if !startsWithAny(text, "except", "catch") {
				break
			}
			inHandler = true
		}
		if inHandler && Stops(text) {
			return true
		}
	}
	return !inHandler
}

// statusIsRead reports whether the call on rows first to last has its status tested or returned.
func (o *outline) statusIsRead(first, last int) bool {
	const near = 6
	opening := strings.TrimSpace(o.rows[first])
	if startsWithAny(opening, "assert ", "return ", "sys.exit(") {
		return true
	}
	name, _, _ := strings.Cut(opening, " = ")
	name = name[strings.LastIndexByte(name, ' ')+1:]
	for i := first; i < min(last+near, len(o.rows)); i++ {
		switch text := strings.TrimSpace(o.rows[i]); {
		case i > first && !strings.Contains(text, name):
		case strings.Contains(text, "check_returncode"), startsWithAny(text, "assert ", "return "):
			return true
		case startsWithAny(text, "if ", "if("):
			return strings.Contains(text, "== 0") && !strings.Contains(text, "!== 0") || slices.ContainsFunc(o.rows[i:min(i+near, len(o.rows))], Stops)
		}
	}
	return false
}

// Stops reports whether a piece of shell, Python or JavaScript may leave its program, its function or the turn of its loop.
func Stops(code string) bool {
	return containsOneOf(code+"\n", "exit", "raise", "throw", "return ", "return;", "return\n", "continue")
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsOneOf(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
