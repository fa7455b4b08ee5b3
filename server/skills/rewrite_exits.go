package skills

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// This file spells out two ways to stop at a failed check that no exit status shows.

var (
	errorTrap = model.LazyRegexp(`\btrap .*\bERR\b`)
	exitCall  = model.LazyRegexp(`(?m)(^|[;{]|&&)\s*exit($|[\s;])`)
	// largerStep fits an addition that could pass over the count which a later test waits for.
	largerStep = model.LazyRegexp(`\+=?\s*([2-9]|\d\d)|\*=`)
)

// stopOnTrap adds set -e to a trap on ERR that ends the script. Unlike set -e, such a trap is off within functions, unless errtrace is set.
func (w *rewriter) stopOnTrap(file *syntax.File) {
	functions, traced := map[string]*syntax.Stmt{}, false
	var trap *syntax.CallExpr
	for _, stmt := range file.Stmts {
		switch cmd := stmt.Cmd.(type) {
		case *syntax.FuncDecl:
			if cmd.Name != nil {
				functions[cmd.Name.Value] = cmd.Body
			}
		case *syntax.CallExpr:
			words := strings.Fields(w.text(cmd))
			if len(cmd.Args) > 2 && words[0] == "trap" && slices.Contains(words, "ERR") {
				trap = cmd
			} else if len(words) > 1 && words[0] == "set" {
				traced = traced || slices.Contains(words, "errtrace") || words[1][0] == '-' && strings.Contains(words[1], "E")
			}
		}
	}
	if trap == nil || !w.spend(16*len(w.source)) || len(errorTrap().FindAllStringIndex(w.source, 2)) > 1 {
		return
	}
	handler := strings.Trim(w.text(trap.Args[1]), `"'`)
	if name, _, _ := strings.Cut(handler, " "); functions[name] != nil {
		handler = w.text(functions[name])
		delete(functions, name)
	}
	if exitCall().MatchString(handler) && (traced || len(functions) == 0) {
		w.replace(trap.End(), trap.End(), "; set -e")
	}
}

// countedTest fits a comparison of a counter, as in [ $try -le 3 ] or (( try < MAX )).
var countedTest = model.LazyRegexp(`\$?\{?([A-Za-z_]\w*)\}?"?\s*(-l[te]|<=?|-g[te]|>=?|-eq|==)\s*"?\$?\{?(\w+)`)

// leaveOnlyByBreak makes an endless loop of one that counts its attempts, if the next statement stops the script once they are used up.
func (w *rewriter) leaveOnlyByBreak(stmt, next *syntax.Stmt) {
	var start, body syntax.Pos
	switch loop := stmt.Cmd.(type) {
	case *syntax.WhileClause:
		start, body = loop.WhilePos, loop.DoPos
	case *syntax.ForClause:
		if _, counts := loop.Loop.(*syntax.CStyleLoop); counts {
			start, body = loop.ForPos, loop.DoPos
		}
	}
	if !body.IsValid() || w.offset(body)-w.offset(start) > longestTest || !strings.Contains(w.text(stmt), "break") {
		return
	}
	var test syntax.Node
	var stop string
	stopsIfTrue := true
	switch after := next.Cmd.(type) {
	case *syntax.IfClause:
		if len(after.Cond) == 1 && len(after.Then) > 0 {
			test, stop = after.Cond[0], w.text(after.Then[len(after.Then)-1])
		}
	case *syntax.BinaryCmd:
		test, stop, stopsIfTrue = after.X, w.text(after.Y), after.Op == syntax.AndStmt
	}
	head := w.source[w.offset(start):w.offset(body)]
	if test == nil || !shell.Stops(stop) || model.ContainsAny(head+w.short(test), "&&", "||", " -a ", " -o ", "!") {
		return
	}
	own, later := countedTest().FindStringSubmatch(head), countedTest().FindStringSubmatch(w.short(test))
	if own == nil || later == nil || own[1] != later[1] || own[3] != later[3] || !isUsedUp(own[2], later[2], stopsIfTrue) {
		return
	}
	if later[2] != "-eq" && later[2] != "==" || w.spend(16*len(w.text(stmt))) && !largerStep().MatchString(w.text(stmt)) {
		w.replace(start, body, "while true; ")
		w.endless = append(w.endless, stmt.Cmd)
	}
}

// isUsedUp reports whether a later comparison has some outcome for the first count at which a loop's own comparison changes.
func isUsedUp(own, later string, outcome bool) bool {
	count := "1"
	if slices.Contains([]string{"-le", "<=", "-gt", ">"}, own) {
		count = "2"
	}
	return resultTest{op: later, with: "1"}.holds(count) == outcome
}
