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
	// processes are the rows that start one, in order.
	processes []int
	// callers holds the row of the last call of each function, or -1, by the row that defines it.
	callers map[int]int
}

func newOutline(bare string, spend func(int) bool) *outline {
	o := &outline{rows: strings.Split(bare, "\n"), spend: spend, callers: map[int]int{}}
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

var functionHead = model.LazyRegexp(`^(?:export )?(?:async )?(?:def|function) (\w+)|^(?:export )?(?:const|let|var) (\w+) = (?:async )?(?:function ?)?(?:\(|\w+ =>)`)

// parametersOn returns the row of a function's head from its first parameter on.
func parametersOn(head string) string {
	before, parameters, _ := strings.Cut(head, "(")
	if bare, _, isArrow := strings.Cut(before, " =>"); isArrow {
		return bare[strings.LastIndexByte(bare, ' ')+1:]
	}
	return parameters
}

// definesOn returns the function that a row defines, or "".
func (o *outline) definesOn(row int) string {
	if match := functionHead().FindStringSubmatch(o.rows[row][:min(len(o.rows[row]), shortText)]); match != nil {
		return cmp.Or(match[1], match[2])
	}
	return ""
}

// context returns when a row runs, and the rows that open the blocks round it. A function's body
// runs where the function is last called.
func (o *outline) context(row, depth int) (order, enclosing []int) {
	const maxDepth = 8
	if enclosing = o.enclosing(row); len(enclosing) > 0 && depth < maxDepth {
		if caller, found := o.lastCaller(enclosing[0]); found {
			outerOrder, outer := o.context(caller, depth+1)
			return append(outerOrder, row), append(outer, enclosing...)
		}
	}
	return []int{row}, enclosing
}

// enclosing returns the rows that open the blocks round a row, the outermost first. A function of one row is its own block.
func (o *outline) enclosing(row int) (heads []int) {
	if !o.spend(o.scanCost) {
		return nil
	}
	if o.definesOn(row) != "" {
		return []int{row}
	}
	for i, indent := row-1, indentOf(o.rows[row]); i >= 0 && indent > 0; i-- {
		if text := strings.TrimSpace(o.rows[i]); text != "" && indentOf(o.rows[i]) < indent && !startsWithAny(text, "#", "/", ")") {
			indent, heads = indentOf(o.rows[i]), slices.Insert(heads, 0, i)
		}
	}
	return heads
}

// lastCaller finds the last row that calls the function which head defines, if it defines one.
func (o *outline) lastCaller(head int) (row int, found bool) {
	name := o.definesOn(head)
	if name == "" {
		return 0, false
	}
	call := name + "("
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

// conditionEnd returns the length of the whole condition that starts a row, as "if (a)" or "if a:" does, or else 0.
func conditionEnd(lead string) int {
	depth := 0
	for i, r := range lead {
		switch r {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		closes := r == ':' || r == ')' && startsWithAny(strings.TrimSpace(lead), "if (", "if(")
		if depth == 0 && closes && isBranch(strings.TrimSpace(lead[:i])) {
			return i + 1
		}
	}
	return 0
}

// handlerStops reports whether every handler of the try on a row ends the program or passes the error on.
func (o *outline) handlerStops(try int) bool {
	o.spend(o.scanCost)
	stops := true
	for _, row := range o.rows[try+1:] {
		text := strings.TrimLeft(row, " \t}")
		if text != "" && indentOf(row) <= indentOf(o.rows[try]) {
			if !startsWithAny(text, "except", "catch") {
				break
			}
			if !stops {
				return false
			}
			stops = false
		}
		stops = stops || Stops(text)
	}
	return stops
}

// lenientTest matches a test of a status that passes over an ordinary failure, or that an option or a variable switches off.
var lenientTest = model.LazyRegexp(`^if[ (]+[\w.]+ *(?:> *[1-9]|>= *[2-9]|not in [(\[{]0, *1\b)\W*$|(?: and |&&).*(?:not |!).*(?:argv|args\.|environ|getenv|\.env\.)`)

// statusIsRead reports whether the call on rows first to last has its status tested or returned.
func (o *outline) statusIsRead(first, last int) bool {
	const near = 6
	opening := strings.TrimSpace(o.rows[first])
	if startsWithAny(opening, "assert ", "return ", "sys.exit(") {
		return true
	}
	name := assignedOn(opening)
	for i := first; i < min(last+near, len(o.rows)); i++ {
		switch text := strings.TrimSpace(o.rows[i]); {
		case i > first && !strings.Contains(text, name):
		case strings.Contains(text, "check_returncode"), startsWithAny(text, "assert ", "return "):
			return true
		case startsWithAny(text, "if ", "if("):
			return o.spend(32*len(text)) && !lenientTest().MatchString(text) && o.guardsNext(i, last, []string{name})
		}
	}
	return false
}

// guardsNext reports whether the block on the row head, which turns on how the call on the row call ended,
// decides if the next process starts: by holding it, by stopping, or through variables that a later test reads.
func (o *outline) guardsNext(head, call int, names []string) bool {
	const farthest = 200
	isRead := func(text string) bool {
		return startsWithAny(text, "if ", "if(", "assert ", "return ", "sys.exit(") && o.spend(32*len(text)) &&
			slices.ContainsFunc(codeName().FindAllString(text, 16), func(name string) bool { return slices.Contains(names, name) })
	}
	// What a try holds after the call is left out when it fails, but that says nothing of what follows the try.
	isTry, held := strings.HasPrefix(strings.TrimLeft(o.rows[head], " \t}"), "try"), false
	inHandler := false
	inside := indentOf(o.rows[head])
	for i := head; i < min(head+farthest, len(o.rows)) && o.spend(wordCost+len(o.rows[i])); i++ {
		text := strings.TrimLeft(o.rows[i], " \t}")
		if text == "" {
			continue
		}
		if indent := indentOf(o.rows[i]); i > head && (inside < 0 || indent <= inside) {
			if inside, isTry = -1, isTry && startsWithAny(text, "except", "catch"); isTry || strings.HasPrefix(text, "el") || isRead(text) {
				inside = indent
			}
			inHandler = isTry
		}
		_, starts := slices.BinarySearch(o.processes, i)
		switch starts = starts && i > call; {
		case starts && isTry:
			held = true
		case starts:
			return inside >= 0
		case inside < 0:
		case Stops(text) && !inHandler || strings.HasPrefix(text, "assert "):
			return true
		case i > call && strings.Contains(text, " = "):
			names = append(names, assignedOn(text))
		}
	}
	return held
}

// assignedOn returns the name that a row assigns to.
func assignedOn(text string) string {
	name, _, _ := strings.Cut(text, " = ")
	return name[strings.LastIndexByte(name, ' ')+1:]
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
