package statements

import "slices"

func (p *parser) atQuery() bool {
	return p.at("select", "table") || p.at("values") && p.peek(1).text == "(" ||
		p.at("with") && (p.peek(1).text == "recursive" || p.peek(2).text == "as" || p.peek(2).text == "(")
}

// query reads a statement that may follow WITH: one that gives rows, or changes them.
func (p *parser) query() {
	defer p.descend()()
	if p.accept("with") {
		defer p.forget(p.with())
	}
	if p.at("insert", "replace", "update", "delete") {
		p.change()
		return
	}
	p.selection()
	p.moreSelections()
	p.orderAndLimit()
	p.into()
	for p.accept("for") {
		p.Changes = true
		p.skip("no", "key")
		if p.expect("update", "share"); p.accept("of") {
			p.list(func() { p.name() })
		}
		p.skip("nowait", "skip", "locked")
	}
	p.Changes = p.phrase("lock", "in", "share", "mode") || p.Changes
}

// with returns the names that it brings into scope. Unless it is recursive, such a name is still a table's within its own query.
func (p *parser) with() (names []string) {
	if p.defined == nil {
		p.defined = map[string]int{}
	}
	recursive := p.accept("recursive")
	p.list(func() {
		name := p.peek(0).raw
		p.identifier()
		p.columnNames()
		p.expect("as")
		p.skip("not", "materialized")
		if names = append(names, name); recursive {
			p.defined[name]++
		}
		p.expect("(")
		p.query()
		if p.expect(")"); !recursive {
			p.defined[name]++
		}
	})
	return names
}

func (p *parser) forget(names []string) {
	for _, name := range names {
		p.defined[name]--
	}
}

func (p *parser) columnNames() {
	if p.accept("(") {
		p.list(func() {
			if p.identifier(); !p.at(",", ")") {
				p.typeName()
			}
		})
		p.expect(")")
	}
}

func (p *parser) selection() {
	switch {
	case p.accept("("):
		p.query()
		p.expect(")")
		return
	case p.accept("values"):
		p.list(p.expression)
		return
	case p.accept("table"):
		p.source()
		return
	}
	p.expect("select")
	if p.accept("distinct", "all") && p.accept("on") {
		p.operand()
	}
	if p.at("top") && (p.peek(1).kind == numberToken || p.peek(1).text == "(") {
		p.take()
		p.operand()
	}
	p.list(p.column)
	if p.into(); p.accept("from") {
		p.sources()
	}
	p.where()
	if p.phrase("group", "by") && !p.accept("all") {
		p.list(p.expression)
		p.phrase("with", "rollup")
	}
	if p.accept("having") {
		p.expression()
	}
	if p.accept("window") {
		p.list(func() {
			p.identifier()
			p.expect("as")
			p.window()
		})
	}
	if p.accept("qualify") {
		p.expression()
	}
}

func (p *parser) where() {
	if p.accept("where") {
		p.expression()
	}
}

func (p *parser) column() {
	if !p.accept("*") {
		p.expression()
		p.alias()
	}
}

// alias takes no word that could start a statement, since SQL Server needs nothing between two.
func (p *parser) alias() bool {
	switch {
	case p.at("as") && p.peek(1).kind == stringToken:
		p.take()
		p.take()
	case p.accept("as"), p.atName() && !statementWords()[p.peek(0).text]:
		p.identifier()
	default:
		return false
	}
	return true
}

func (p *parser) into() {
	if !p.accept("into") {
		return
	}
	p.Changes = true
	switch p.skip("temp", "temporary", "unlogged", "table"); {
	case p.accept("outfile", "dumpfile"), p.at("@"):
		p.list(p.expression)
	default:
		p.table()
	}
}

func (p *parser) orderBy() {
	if p.phrase("order", "by") {
		p.list(func() {
			p.expression()
			if p.accept("asc", "desc"); p.accept("nulls") {
				p.expect("first", "last")
			}
		})
	}
}

func (p *parser) orderAndLimit() {
	for p.orderBy(); ; {
		switch {
		case p.phrase("limit", "all"):
		case p.accept("limit", "offset"):
			p.list(p.expression)
			p.accept("row", "rows")
		case p.accept("fetch"):
			if p.expect("first", "next"); !p.at("row", "rows") {
				p.operand()
			}
			if p.expect("row", "rows"); !p.phrase("with", "ties") {
				p.expect("only")
			}
		default:
			return
		}
	}
}

func (p *parser) sources() {
	p.source()
	p.joins()
}

func (p *parser) joins() {
	for {
		switch {
		case p.accept(",", "straight_join"):
			p.source()
		case p.at("natural", "inner", "left", "right", "full", "cross", "outer", "join"):
			p.skip("natural", "inner", "left", "right", "full", "cross", "outer")
			p.expect("join", "apply")
			p.source()
		case p.at("on") && !slices.Contains([]string{"conflict", "duplicate"}, p.peek(1).text):
			p.take()
			p.expression()
		case p.at("using") && p.peek(1).text == "(":
			p.take()
			p.columnNames()
		default:
			return
		}
	}
}

// opensQuery reports whether a query lies behind the parentheses that come next.
func (p *parser) opensQuery() bool {
	i := 0
	for i <= maxDepth && p.peek(i).text == "(" {
		i++
	}
	return slices.Contains([]string{"select", "with", "values", "table"}, p.peek(i).text)
}

func (p *parser) source() {
	defer p.descend()()
	if p.accept("lateral", "only"); p.accept("(") {
		if p.atQuery() {
			p.query()
		} else {
			p.sources()
			p.moreSelections() // ((SELECT …) UNION (SELECT …))
		}
		p.expect(")")
	} else {
		written, isPlain := p.peek(0).raw, p.peek(1).text != "."
		if name := p.name(); p.at("(") {
			p.call(name)
			p.phrase("with", "ordinality")
		} else if !isPlain || p.defined[written] == 0 {
			p.Tables = append(p.Tables, name)
		}
	}
	if p.alias() {
		p.columnNames()
	}
	if p.phrase("use", "index") || p.phrase("force", "index") || p.phrase("ignore", "index") {
		p.columnNames()
	}
	if p.accept("tablesample") {
		p.expect("system", "bernoulli")
		p.operand()
	}
	p.phrase("with", "(", "nolock", ")")
}

func (p *parser) moreSelections() {
	for p.accept("union", "intersect", "except") {
		p.accept("all", "distinct")
		p.selection()
	}
}

// change reads an INSERT, an UPDATE or a DELETE. Its target is a table even if a WITH has defined that name.
func (p *parser) change() {
	p.Changes = true
	verb := p.take().text
	p.skip("or", "replace", "ignore", "into", "from", "only")
	p.table()
	p.alias()
	switch verb {
	case "update":
		p.joins()
		p.expect("set")
		if p.list(p.expression); p.accept("from") {
			p.sources()
		}
	case "delete":
		if p.accept("using", "from") {
			p.sources()
		}
	default:
		p.inserted()
	}
	p.where()
	if p.orderAndLimit(); p.accept("returning") {
		p.list(p.column)
	}
}

func (p *parser) inserted() {
	if !p.opensQuery() {
		p.columnNames()
	}
	if !p.phrase("default", "values") {
		p.query()
	}
	if p.phrase("on", "conflict") {
		if p.phrase("on", "constraint") {
			p.identifier()
		}
		p.columnNames()
		p.where()
		p.phrase("do", "nothing")
	}
	if p.phrase("do", "update", "set") || p.phrase("on", "duplicate", "key", "update") {
		p.list(p.expression)
	}
}
