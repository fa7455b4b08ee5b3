package hook

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// scriptCall is a call of the form tools.NAME(INPUT).
type scriptCall struct {
	tool  string
	input any
	// conditional is set if it stands in a branch, a loop or a function, or after a return.
	conditional bool
}

// scriptCalls returns the calls whose input a script spells out, and the number of the others. It runs nothing.
func scriptCalls(source string) (calls []scriptCall, computed int) {
	tree, err := js.Parse(parse.NewInputString(source), js.Options{Inline: true})
	if err != nil {
		return nil, max(1, strings.Count(source, "tools."))
	}
	r := &scriptReader{constants: map[*js.Var]any{}}
	js.Walk(r, tree)
	// Any other use of tools, such as tools[name](input), makes calls that the text does not show.
	return r.calls, r.uses - len(r.calls)
}

type scriptReader struct {
	constants map[*js.Var]any
	calls     []scriptCall
	uses      int
	// branches counts the reasons why the script may not reach the node in hand.
	branches int
}

func isTools(node js.INode) bool {
	variable, ok := node.(*js.Var)
	return ok && string(variable.Name()) == "tools"
}

func declared(variable *js.Var) *js.Var {
	for variable.Link != nil {
		variable = variable.Link
	}
	return variable
}

func isBranch(node js.INode) bool {
	switch node := node.(type) {
	case *js.IfStmt, *js.SwitchStmt, *js.TryStmt, *js.CondExpr, *js.ForStmt, *js.ForInStmt, *js.ForOfStmt, *js.WhileStmt, *js.FuncDecl, *js.ArrowFunc, *js.MethodDecl:
		return true
	case *js.BinaryExpr:
		return node.Op == js.AndToken || node.Op == js.OrToken || node.Op == js.NullishToken
	}
	return false
}

func (r *scriptReader) Enter(node js.INode) js.IVisitor {
	if isBranch(node) {
		r.branches++
	}
	return r
}

func (r *scriptReader) Exit(node js.INode) {
	if isBranch(node) {
		r.branches--
	}
	switch node := node.(type) {
	case *js.ReturnStmt:
		r.branches++
	case *js.Var:
		if isTools(node) {
			r.uses++
		}
	case *js.VarDecl:
		for _, binding := range node.List {
			if variable, ok := binding.Binding.(*js.Var); ok && node.TokenType == js.ConstToken {
				r.constants[declared(variable)] = r.value(binding.Default)
			}
		}
	case *js.CallExpr:
		member, ok := node.X.(*js.DotExpr)
		if !ok || !isTools(member.X) {
			return
		}
		call := scriptCall{tool: member.Y.String(), input: map[string]any{}, conditional: r.branches > 0}
		if len(node.Args.List) > 0 {
			call.input = r.value(node.Args.List[0].Value)
		}
		if call.input != nil || call.tool == codexStdin {
			r.calls = append(r.calls, call)
		}
	}
}

// value returns what an expression stands for, or nil if only running the script would tell.
func (r *scriptReader) value(expression js.IExpr) any {
	switch e := expression.(type) {
	case *js.Var:
		return r.constants[declared(e)]
	case *js.GroupExpr:
		return r.value(e.X)
	case *js.LiteralExpr:
		return literal(e)
	case *js.TemplateExpr:
		text := string(e.Tail[1 : len(e.Tail)-1])
		if len(e.List) == 0 && e.Tag == nil {
			return unescapeJS(text)
		} else if len(e.List) == 0 && e.Tag.String() == "(String.raw)" {
			return text
		}
	case *js.BinaryExpr:
		left, leftIsText := r.value(e.X).(string)
		if right, ok := r.value(e.Y).(string); ok && leftIsText && e.Op == js.AddToken && len(left)+len(right) <= maxContentBytes {
			return left + right
		}
	case *js.ArrayExpr:
		items := make([]any, len(e.List))
		for i, item := range e.List {
			if items[i] = r.value(item.Value); items[i] == nil || item.Spread {
				return nil
			}
		}
		return items
	case *js.ObjectExpr:
		return r.object(e)
	}
	return nil
}

func (r *scriptReader) object(e *js.ObjectExpr) any {
	members := map[string]any{}
	for _, property := range e.List {
		value := r.value(property.Value)
		if value == nil || property.Name == nil || property.Name.IsComputed() {
			return nil
		}
		members[strings.Trim(string(property.Name.Literal.Data), `"'`)] = value
	}
	return members
}

func literal(e *js.LiteralExpr) any {
	switch text := string(e.Data); e.TokenType {
	case js.StringToken:
		return unescapeJS(text[1 : len(text)-1])
	case js.TrueToken, js.FalseToken:
		return e.TokenType == js.TrueToken
	default:
		if number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err == nil {
			return number
		}
		return nil
	}
}

var jsEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(?:\\u[[:xdigit:]]{4})+|\\(?:u\{[[:xdigit:]]+\}|x[[:xdigit:]]{2}|\r\n|.)`)
})

func unescapeJS(text string) string {
	return jsEscape().ReplaceAllStringFunc(text, func(escape string) string {
		code := func(digits string) rune {
			number, _ := strconv.ParseInt(strings.Trim(digits, "{}"), 16, 32) // The pattern took only digits.
			return rune(number)
		}
		switch letter := strings.IndexByte("bfnrtv0", escape[1]); {
		case letter >= 0:
			return "\b\f\n\r\t\v\x00"[letter : letter+1]
		case escape[1] == '\n' || escape[1] == '\r':
			return ""
		case len(escape) > 2 && (escape[1] == 'x' || escape[2] == '{'):
			return string(code(escape[2:]))
		case len(escape) > 2 && escape[1] == 'u':
			var units []uint16
			for digits := range strings.SplitSeq(escape[2:], `\u`) {
				units = append(units, uint16(code(digits)))
			}
			return string(utf16.Decode(units))
		}
		return escape[1:]
	})
}
