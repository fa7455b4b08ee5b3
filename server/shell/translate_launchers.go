package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A launcher is a function of the program, such as def sh(cmd), that starts the command which it is given.
type launcher struct {
	// head is the row that defines it, and row the one that starts the process.
	head, row int
	// parameter indexes the one that holds the command, or the part of it between the words before and after.
	parameter     int
	before, after []string
	// variadic is set when each argument from that one on is one word of the command.
	raises, variadic bool
}

// findProcesses notes the rows that start a process, and the program's launchers.
func (t translator) findProcesses() {
	o := t.outline
	if !containsOneOf(t.text, "subprocess", "system", "popen", "child_process", "execa") {
		return
	}
	var uses []foreignUse
	note := func(use foreignUse) {
		if use.kind != startsProcess || len(o.processes) >= maxPlacedCalls {
			return
		}
		if row := o.rowAt(use.name.Start); o.definesOn(row) != t.bare[use.name.Start:use.name.End] {
			o.processes, uses = append(o.processes, row), append(uses, use)
		}
	}
	t.eachUse(note)
	t.launchers = map[string]launcher{}
	for _, use := range uses {
		t.noteLauncher(use)
	}
	if len(t.launchers) > 0 {
		o.processes = nil
		t.eachUse(note)
	}
	for _, row := range o.processes {
		if _, caller, found := o.functionAt(row); found {
			o.processes = append(o.processes, caller)
		}
	}
	slices.Sort(o.processes)
}

// argumentFor returns what the last caller of the function round an offset gives for one of its parameters.
func (t translator) argumentFor(parameter string, at int) (argument model.Span, found bool) {
	o := t.outline
	if parameter == "" || parameter != codeName().FindString(parameter) {
		return argument, false
	}
	head, caller, found := o.functionAt(o.rowAt(at))
	if !found || !t.spend(32*len(o.rows[head])+len(o.rows[caller])) {
		return argument, false
	}
	name, parameters := o.definesOn(head), parametersOn(o.rows[head])
	i := slices.IndexFunc(strings.Split(parameters, ","), func(declared string) bool { return codeName().FindString(declared) == parameter })
	args := t.argumentsAt(o.starts[caller] + strings.Index(o.rows[caller], name+"(") + len(name))
	if i < 0 || i >= len(args)-1 || strings.Contains(t.bare[args[i].Start:args[i].End], "=") || strings.Trim(t.bare[args[i].Start:args[i].End], " )") == "" {
		return argument, false
	}
	return args[i], true
}

// functionAt returns the row that defines the function near which a row lies, and the row that calls it last.
func (o *outline) functionAt(row int) (head, caller int, found bool) {
	const farthest = 200
	head = row
	for head > max(row-farthest, 0) && (indentOf(o.rows[head]) > 0 || strings.TrimSpace(o.rows[head]) == "" || startsWithAny(o.rows[head], "#", "/", ")")) {
		head--
	}
	if !o.spend(16*(row-head)) || head == row && o.definesOn(row) == "" {
		return 0, 0, false
	}
	caller, known := o.callers[head]
	if !known && o.spend(o.scanCost) {
		if caller, found = o.lastCaller(head); !found {
			caller = -1
		}
		o.callers[head] = caller
	}
	return head, caller, o.spend(0) && caller >= 0
}

// callerReadsStatus is false for a process whose function only reports how it ended, to a caller that goes on regardless.
func (o *outline) callerReadsStatus(row int) bool {
	head, caller, found := o.functionAt(row)
	if !found || o.stopsWithin(row-1, head) || strings.Contains(o.rows[caller], " for ") {
		return true
	}
	if next, _ := slices.BinarySearch(o.processes, row+1); next < len(o.processes) {
		if same, _, _ := o.functionAt(o.processes[next]); same == head && o.processes[next] != caller {
			return true
		}
	}
	return o.statusIsRead(caller, caller)
}

func (t translator) noteLauncher(use foreignUse) {
	o := t.outline
	row := o.rowAt(use.name.Start)
	for _, head := range o.enclosing(row) {
		name := o.definesOn(head)
		if name == "" || !t.spend(32*len(o.rows[head])) {
			continue
		}
		parameters, _, _ := strings.Cut(parametersOn(o.rows[head]), ")")
		if l, found := t.launcherOf(use, strings.Split(parameters, ",")); found && (len(l.before) == 0 || o.onlyStarts(head, row)) {
			stops := !strings.HasPrefix(strings.TrimSpace(o.rows[row]), "return ") && o.stopsWithin(row, head)
			l.head, l.row, l.raises = head, row, t.raises(use) || raisingOption().MatchString(parameters) || stops
			t.launchers[name] = l
		}
	}
}

// launcherOf finds the parameter of a function that a process takes its command from, whole or as a part of its list.
func (t translator) launcherOf(use foreignUse, declared []string) (l launcher, found bool) {
	for _, parameter := range declared {
		t.parameters = append(t.parameters, codeName().FindString(parameter))
	}
	words := t.processOf(use.args)
	if at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, parameterMark) }); at >= 0 {
		l.parameter, l.before = slices.Index(t.parameters, strings.TrimPrefix(words[at], parameterMark)), words[:at]
		l.after = slices.DeleteFunc(words[at+1:], func(word string) bool { return strings.HasPrefix(word, parameterMark) })
	} else if names, hasLiteral := t.leadingVariables(use.args[0]); hasLiteral || !slices.Contains(names, t.parameters[0]) {
		return l, false
	}
	l.variadic = startsWithAny(strings.TrimSpace(declared[l.parameter]), "*", "...")
	return l, true
}

// onlyStarts reports whether the function on the row head is called, and has no process but that on another row.
func (o *outline) onlyStarts(head, row int) bool {
	_, called := o.lastCaller(head)
	return called && o.spend(o.scanCost) && !slices.ContainsFunc(o.processes, func(other int) bool {
		own, _, found := o.functionAt(other)
		return other != row && found && own == head
	})
}

// stopsWithin reports whether the function on the row head may end the program after another row.
func (o *outline) stopsWithin(row, head int) bool {
	o.spend(o.scanCost)
	for _, text := range o.rows[row+1:] {
		if strings.TrimSpace(text) != "" && indentOf(text) <= indentOf(o.rows[head]) {
			break
		}
		if containsOneOf(text, "exit", "raise", "throw", "check_returncode") {
			return true
		}
	}
	return false
}

// isLauncherItself tells the definition of a launcher from a call of it.
func (o *outline) isLauncherItself(row int, launchers map[string]launcher) bool {
	o.spend(len(launchers))
	for _, l := range launchers {
		if row == l.head || row == l.row {
			return true
		}
	}
	return false
}
