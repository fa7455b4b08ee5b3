package skills

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var (
	processCall = model.LazyRegexp(`(?:\b(?:subprocess|sp|os|child_process|cp)\.|(?:^|[^\w.]))` +
		`(run|call|check_call|check_output|Popen|getoutput|system|popen|exec|execSync|execFile|execFileSync|spawn|spawnSync|execa|execaSync)\(`)
	fileCall      = model.LazyRegexp(`\b(open|Path|writeFile|writeFileSync|appendFile|appendFileSync|remove|unlink|unlinkSync|rmtree|rmSync)\(`)
	pathWrite     = model.LazyRegexp(`^\)\.(?:write_|unlink|open\(["'][wax])`)
	functionHead  = model.LazyRegexp(`^(?:export )?(?:async )?(?:def|function) (\w+)|^const (\w+) = (?:async )?\(`)
	interpolation = model.LazyRegexp(`\$?\{[^{}]*\}|%s`)
	strictOption  = model.LazyRegexp(`check\s*=\s*True`)
)

// A foreignCall is one process that a Python or JavaScript program starts.
type foreignCall struct {
	command string
	// line counts from 0; rank orders the calls as they would run.
	line int
	rank []int
	// branches are the lines of the conditions that the call stands under, the outermost first.
	branches []int
}

// maxForeignCalls bounds the work on generated code; each call is read against the whole program.
const (
	maxForeignCalls = 500
	callsPerLine    = 64
	// longestCallBytes is how far the arguments of a call are read.
	longestCallBytes = 8192
)

// translate writes the processes that a Python or JavaScript program starts, and the files that it changes, as a shell script.
func translate(source string, firstLine int, b *budget) snippet {
	if !b.spend(2*len(source) + 32*strings.Count(source, "\n")) {
		return snippet{}
	}
	startsProcesses := containsAny(source, "subprocess", "child_process", "execa", "system(", "popen(", "Sync(")
	program := foreignProgram(strings.Split(source, "\n"))
	var calls []foreignCall
	for i, line := range program {
		if hasAnyPrefix(strings.TrimSpace(line), "#", "//", "*") || !strings.Contains(line, "(") {
			continue
		}
		for _, command := range fileWrites(line, b) {
			calls = append(calls, foreignCall{command: command, line: i, rank: []int{i}})
		}
		if !startsProcesses || !containsAny(line, "run(", "call(", "output(", "open(", "system(", "exec", "spawn") || !b.spend(32*len(line)) {
			continue
		}
		for _, at := range processCall().FindAllStringSubmatchIndex(line, callsPerLine) {
			if call, ok := program.callAt(i, line[at[2]:at[3]], at[1], len(calls) < maxForeignCalls, b); ok {
				calls = append(calls, call)
			}
		}
	}
	if b.spent() {
		return snippet{}
	}
	slices.SortStableFunc(calls, func(a, b foreignCall) int { return slices.Compare(a.rank, b.rank) })
	return script(calls, firstLine)
}

// fileWrites returns a command for each path that a line spells out and writes or removes.
func fileWrites(line string, b *budget) []string {
	if !containsAny(line, "open(", "Path(", "File", "remove(", "unlink", "rmtree(", "rmSync(") || !b.spend(16*len(line)) {
		return nil
	}
	var commands []string
	for _, at := range fileCall().FindAllStringSubmatchIndex(line, callsPerLine) {
		function, rest := line[at[2]:at[3]], line[at[1]:min(len(line), at[1]+longestCallBytes)]
		args, length := splitArguments(rest)
		if !b.spend(stepCost + 32*length) {
			break
		}
		name, isText := literalOf(first(args))
		program := "tee"
		switch {
		case !isText, function == "Path" && !pathWrite().MatchString(rest[length:]):
			continue
		case function == "open":
			if mode, _ := literalOf(strings.TrimPrefix(first(args[1:]), "mode=")); !strings.ContainsAny(mode, "wax+") {
				continue
			}
		case hasAnyPrefix(function, "rm", "remove", "unlink"):
			program = "rm -r"
		}
		commands = append(commands, program+" "+singleQuoted(name))
	}
	return commands
}

func singleQuoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func script(calls []foreignCall, firstLine int) snippet {
	s := snippet{unattended: true}
	var (
		lines []string
		open  []int
	)
	for _, call := range append(calls, foreignCall{}) {
		write := func(text string) { lines, s.lines = append(lines, text), append(s.lines, firstLine+call.line) }
		for len(open) > len(call.branches) || !slices.Equal(open, call.branches[:len(open)]) {
			open = open[:len(open)-1]
			write("fi")
		}
		for range call.branches[len(open):] {
			write("if [ -e condition ]; then")
		}
		open = call.branches
		for line := range strings.SplitSeq(call.command, "\n") {
			write(line)
		}
	}
	s.text = strings.Join(lines, "\n")
	return s
}

// A foreignProgram is read by its lines and their indentation, not parsed.
type foreignProgram []string

// size is the work of going through the lines once.
func (p foreignProgram) size() (size int) {
	for _, line := range p {
		size += 32 + len(line)
	}
	return size
}

func (p foreignProgram) callAt(i int, function string, column int, inContext bool, b *budget) (foreignCall, bool) {
	const longestCall = 20
	following := p[i+1 : min(i+longestCall, len(p))]
	if !b.spend(stepCost + len(p[i]) + following.size()) {
		return foreignCall{}, false
	}
	rest := strings.Join(append([]string{p[i][column:]}, following...), "\n")
	args, length := splitArguments(rest[:min(len(rest), longestCallBytes)])
	b.spend(64 * length)
	call := foreignCall{command: commandOf(args), line: i, rank: []int{len(p) + i}}
	if call.command == "" || !inContext {
		return call, call.command != ""
	}
	raises := strictOption().MatchString(rest[:length]) || isStrictCall(function)
	var enclosing []int
	call.rank, enclosing = p.context(i, 0)
	scan := p.size() / 8
	b.spend(scan * len(call.rank))
	for _, head := range enclosing {
		if !b.spend(lineCost + len(enclosing) + len(p[head])) {
			break
		}
		switch text := strings.TrimLeft(p[head], " \t}"); {
		case strings.HasPrefix(text, "try"):
			raises = raises && b.spend(scan) && p.handlerStops(head)
		case hasAnyPrefix(text, "if ", "if(", "elif ", "else") && !strings.Contains(text, "__main__") && !strings.Contains(text, "require.main") && !readsStatus(text):
			call.branches = append(call.branches, head)
		}
	}
	if raises || p.statusRead(i, i+strings.Count(rest[:length], "\n")) {
		call.command = "{ " + strings.TrimRight(call.command, "; \n") + "\n} || exit"
	}
	return call, true
}

var isStrictCall = wordSet(`check_call check_output execSync execFileSync execa execaSync`)

// context returns when line i runs, and the lines that open the blocks round it. A function's body
// runs where the function is last called.
func (p foreignProgram) context(i, depth int) (rank, enclosing []int) {
	const deepest = 8
	for j, indent := i-1, indentOf(p[i]); j >= 0 && indent > 0; j-- {
		if text := strings.TrimSpace(p[j]); text != "" && indentOf(p[j]) < indent && !hasAnyPrefix(text, "#", "//", ")") {
			indent, enclosing = indentOf(p[j]), slices.Insert(enclosing, 0, j)
		}
	}
	if len(enclosing) > 0 && depth < deepest {
		if head := functionHead().FindStringSubmatch(p[enclosing[0]]); head != nil {
			name := cmp.Or(head[1], head[2]) + "("
			for j, line := range slices.Backward(p) {
				at := strings.Index(line, name)
				if at >= 0 && j != enclosing[0] && (at == 0 || line[at-1] != '_' && line[at-1] != '.' && !isWordRune(rune(line[at-1]))) {
					outerRank, outer := p.context(j, depth+1)
					return append(outerRank, i), append(outer, enclosing...)
				}
			}
		}
	}
	return []int{i}, enclosing
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// handlerStops reports whether the handler of the try on line i ends the program or passes the error on.
func (p foreignProgram) handlerStops(i int) bool {
	inHandler := false
	for _, line := range p[i+1:] {
		text := strings.TrimLeft(line, " \t}")
		if text != "" && indentOf(line) <= indentOf(p[i]) {
			if !hasAnyPrefix(text, "except", "catch") {
				break
			}
			inHandler = true
		}
		if inHandler && stops(text) {
			return true
		}
	}
	return !inHandler
}

func stops(line string) bool {
	return containsAny(line+"\n", "exit", "raise", "throw", "return ", "return;", "return\n", "continue")
}

func readsStatus(line string) bool {
	return containsAny(line, "returncode", ".status", "= 0")
}

// statusRead reports whether the call on lines first to last has its status tested or returned.
func (p foreignProgram) statusRead(first, last int) bool {
	const near = 6
	opening := strings.TrimSpace(p[first])
	if hasAnyPrefix(opening, "assert ", "return ", "sys.exit(") {
		return true
	}
	name, _, _ := strings.Cut(opening, " = ")
	name = name[strings.LastIndexByte(name, ' ')+1:]
	for i := first; i < min(last+near, len(p)); i++ {
		text := strings.TrimSpace(p[i])
		switch {
		case i > first && !strings.Contains(text, name):
		case strings.Contains(text, "check_returncode"), hasAnyPrefix(text, "assert ", "return "):
			return true
		case hasAnyPrefix(text, "if ", "if("):
			return strings.Contains(text, "== 0") && !strings.Contains(text, "!== 0") || slices.ContainsFunc(p[i:min(i+near, len(p))], stops)
		}
	}
	return false
}

// splitArguments cuts text at its outermost commas, up to the bracket that closes it.
func splitArguments(text string) (args []string, length int) {
	var open byte
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == open:
			open = 0
		case open != 0:
		case c == '"' || c == '\'' || c == '`':
			open = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ')' || c == ']' || c == '}'):
			depth--
		case depth == 0 && (c == ',' || c == ')' || c == ']'):
			if arg := strings.TrimSpace(text[start:i]); arg != "" {
				args = append(args, arg)
			}
			if start = i + 1; c != ',' {
				return args, i
			}
		}
	}
	return args, len(text)
}

// commandOf reads run("a b"), run(["a", "b"]) and spawn("a", ["b"]).
func commandOf(args []string) string {
	if len(args) == 0 {
		return ""
	}
	command, isText := literalOf(strings.TrimPrefix(args[0], "shlex.split("))
	list := args[0]
	if isText && len(args) > 1 {
		list = args[1]
	}
	if !strings.HasPrefix(list, "[") {
		return command
	}
	items, _ := splitArguments(list[1:])
	words := []string{command}
	for _, item := range items {
		word, isText := literalOf(item)
		if !isText {
			word = placeholder(item)
		}
		words = append(words, singleQuoted(word))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// literalOf reads an expression that starts with a string, with placeholders for what is put into it.
func literalOf(expression string) (string, bool) {
	body := strings.TrimLeft(expression, "frb")
	if body == "" || !strings.ContainsRune("\"'`", rune(body[0])) {
		return "", false
	}
	delimiter := body[:1]
	if triple := strings.Repeat(delimiter, 3); strings.HasPrefix(body, triple) {
		delimiter = triple
	}
	text, tail, _ := strings.Cut(strings.ReplaceAll(body[len(delimiter):], `\`+delimiter, "\x00"), delimiter)
	text = interpolation().ReplaceAllStringFunc(strings.ReplaceAll(text, "\x00", delimiter), placeholder)
	if added, isSum := strings.CutPrefix(strings.TrimSpace(tail), "+"); isSum {
		text += placeholder(added)
	}
	return text, true
}
