package makefile

import "strings"

// Unknown stands for a value that cannot be worked out.
const Unknown = "${UNKNOWN_TO_CHARTER}"

type variable struct {
	value string
	// expanded is set when value holds no more references, and fixed when the command line gave it.
	expanded, fixed, exported bool
}

type assignment struct {
	name, operator, value       string
	overrides, exported, unsure bool
}

func parseAssignment(text string) (a assignment, ok bool) {
	left, value, found := cutOutside(text, "=")
	name := strings.TrimRight(left, ":+?!")
	if _, _, isRule := cutOutside(name, ":;"); !found || isRule {
		return a, false
	}
	a = assignment{operator: left[len(name):] + "=", value: strings.TrimSpace(value)}
	for word := range strings.FieldsSeq(name) {
		a.name, a.overrides, a.exported = word, a.overrides || word == "override", a.exported || word == "export"
	}
	return a, a.name != ""
}

func (m *makefile) assign(a assignment) {
	name := m.expand(a.name)
	v, defined := m.variables[name]
	v.exported = v.exported || a.exported
	switch {
	case v.fixed && !a.overrides, defined && a.operator == "?=":
	case a.operator == "+=" && defined:
		if a.unsure {
			a.value = "$" + Unknown
		}
		if v.expanded {
			a.value = m.expand(a.value)
		}
		if m.Spend(len(v.value)) {
			v.value += " " + a.value
		}
	case a.unsure || a.operator == "!=":
		v.value, v.expanded = Unknown, true
	case strings.HasPrefix(a.operator, ":"):
		v.value, v.expanded = m.expand(a.value), true
	default:
		v.value, v.expanded = a.value, false
	}
	m.variables[name] = v
}

func (m *makefile) valueOf(name string) string {
	switch v, defined := m.variables[name]; {
	case !defined && isName(name):
		return "${" + name + "}" // The environment may have it.
	case !defined:
		return Unknown
	case v.expanded:
		return v.value
	default:
		return m.expand(v.value)
	}
}

// expand replaces the references in text.
func (m *makefile) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	m.depth++
	defer func() { m.depth-- }()
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		if out.WriteString(before); !found || rest == "" {
			return out.String()
		}
		reference, value := rest[:1], "$"
		if text = rest[1:]; reference == "(" || reference == "{" {
			reference, text, _ = cutOutside(text, ")}")
		}
		if m.depth > maxDepth || !m.Spend(itemCost/4+len(before)+len(reference)) {
			return Unknown
		}
		if reference != "$" {
			value = m.reference(reference)
		}
		if !m.Spend(len(value)) {
			return Unknown
		}
		out.WriteString(value)
	}
}

// reference returns the value of what stands between $( and ).
func (m *makefile) reference(text string) string {
	function, argument, isCall := cutOutside(text, " \t")
	switch {
	case !isCall:
		return m.valueOf(m.expand(text))
	case function == "shell":
		return "$( " + m.expand(argument) + " )"
	case function == "strip":
		return strings.Join(strings.Fields(m.expand(argument)), " ")
	}
	return Unknown
}

func isName(text string) bool {
	return text != "" && (text[0] < '0' || text[0] > '9') && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}
