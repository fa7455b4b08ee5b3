package statements

import "strings"

// expression reads operands with operators between them. What binds first does not matter here.
func (p *parser) expression() {
	defer p.descend()()
	for more := true; more; more = p.operator() {
		p.skip("not", "-", "+", "~", "!", "@", "binary")
		p.operand()
		p.suffixes()
	}
}

func (p *parser) atOperatorSymbol() bool {
	t := p.peek(0)
	operators := "+-*/<>=~!@#%^&|?"
	return t.kind == symbolToken && strings.Contains(operators, t.text)
}

// operator takes one that stands between two operands, and reports whether there is one.
func (p *parser) operator() bool {
	if p.atOperatorSymbol() {
		if p.at("/") && p.peek(1).text == "/" { // A comment, to some databases.
			p.fail()
		}
		for p.take(); p.atOperatorSymbol() && !p.peek(0).spaced && !p.at("?"); {
			p.take()
		}
		return true
	}
	if p.accept("is") {
		p.accept("not")
		p.phrase("distinct", "from")
		return true
	}
	negated := p.accept("not")
	switch {
	case p.accept("in"):
		// To SQLite, a bare name after IN is a table.
		if t := p.peek(0); p.atName() && !strings.HasPrefix(t.raw, "$") && p.peek(1).text != "(" {
			p.fail()
		}
	case p.accept("between"):
		p.accept("symmetric")
	case p.accept("and", "or", "xor", "like", "ilike", "rlike", "regexp", "glob", "match", "div", "mod", "escape", "overlaps", "collate"):
	case p.phrase("similar", "to"), p.phrase("at", "time", "zone"):
	default:
		if negated {
			p.fail()
		}
		return false
	}
	return true
}

func (p *parser) suffixes() {
	for {
		switch {
		case p.accept("::"):
			p.typeName()
		case p.at("[") && !p.peek(0).spaced:
			p.subscript()
		case p.phrase(".", "*"), p.accept("isnull", "notnull"):
		case p.accept("."):
			p.identifier()
		default:
			return
		}
	}
}

// subscript reads an index, a slice or the items of an array.
func (p *parser) subscript() {
	defer p.descend()()
	for p.expect("["); p.err == nil && !p.accept("]"); {
		switch {
		case p.accept(",", ":"):
		case p.at("["):
			p.subscript()
		default:
			p.expression()
		}
	}
}

func (p *parser) operand() {
	switch t, next := p.peek(0), p.peek(1); {
	case t.kind == stringToken, t.kind == numberToken, t.text == "?":
		p.take()
	case t.text == ":" && (next.kind == wordToken || next.kind == numberToken) && !next.spaced && !reserved()[next.text]:
		p.take()
		p.take()
	case p.accept("("):
		if p.atQuery() {
			p.query()
		} else if !p.at(")") {
			p.list(p.expression)
			p.moreSelections()
		}
		p.expect(")")
	case p.accept("case"):
		p.cases()
	case t.text == "array" && next.text == "[":
		p.take()
		p.subscript()
	case t.text == "interval" && (next.kind == stringToken || next.kind == numberToken || next.text == "(" || next.text == "?" || next.text == "-"):
		p.take()
		p.accept("-")
		p.operand()
		for timeUnits()[strings.TrimSuffix(p.peek(0).text, "s")] {
			p.take()
		}
	case p.phrase("grouping", "sets"):
		p.call("grouping")
	case t.kind == wordToken && next.text == "(" && harmless()[t.text]: // Some are reserved words too, as LEFT is.
		p.call(p.take().text)
	default:
		p.named()
	}
}

// named reads a column, a call, or a literal with its type, as in DATE '2030-01-01'.
func (p *parser) named() {
	switch name := p.name(); {
	case p.at("("):
		p.call(name)
	case strings.HasSuffix(name, ".nextval"):
		p.Changes = true
	case p.peek(0).kind == stringToken:
		p.take()
	}
}

func (p *parser) cases() {
	if !p.at("when") {
		p.expression()
	}
	for p.expect("when"); ; {
		p.expression()
		p.expect("then")
		if p.expression(); !p.accept("when") {
			break
		}
	}
	if p.accept("else") {
		p.expression()
	}
	p.expect("end")
}

func (p *parser) call(name string) {
	defer p.descend()()
	if !harmless()[strings.TrimPrefix(name, "pg_catalog.")] {
		p.Functions = append(p.Functions, name)
	}
	p.expect("(")
	switch p.accept("distinct", "all"); {
	case p.at(")"), p.accept("*"):
	case p.atQuery():
		p.query()
	case name == "position":
		p.operand()
		p.suffixes()
		p.expect("in")
		p.expression()
	default:
		p.arguments()
	}
	p.expect(")")
	if p.phrase("within", "group", "(") {
		p.orderBy()
		p.expect(")")
	}
	if p.phrase("filter", "(") {
		p.where()
		p.expect(")")
	}
	if p.accept("over") {
		p.window()
	}
}

func (p *parser) arguments() {
	if p.accept("leading", "trailing", "both") {
		p.accept("from")
	}
	for more := true; more; more = p.accept(",", "from", "for", "using", "placing", "separator") {
		if p.expression(); p.accept("as") {
			p.typeName()
		}
		if p.accept("ignore", "respect") {
			p.expect("nulls")
		}
		p.orderBy()
	}
}

func (p *parser) window() {
	if !p.accept("(") {
		p.identifier()
		return
	}
	if p.atName() && !p.at("partition", "rows", "range", "groups") {
		p.identifier()
	}
	if p.phrase("partition", "by") {
		p.list(p.expression)
	}
	if p.orderBy(); p.accept("rows", "range", "groups") {
		for p.err == nil && !p.at(")") {
			if !p.accept("between", "and", "unbounded", "preceding", "following", "current", "row", "exclude", "group", "ties", "no", "others") {
				p.operand()
			}
		}
	}
	p.expect(")")
}

func (p *parser) typeName() {
	p.name()
	p.accept("precision", "varying", "integer", "int")
	if p.accept("(") {
		p.list(p.operand)
		p.expect(")")
	}
	if !p.phrase("with", "time", "zone") {
		p.phrase("without", "time", "zone")
	}
	p.phrase("[", "]")
}
