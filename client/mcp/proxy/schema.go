package proxy

import (
	"cmp"
	"slices"
	"strings"
)

// maxForms bounds the work on a schema that refers to itself.
const maxForms = 64

// schema is a JSON Schema with its references and alternatives spread out. The zero value says nothing.
type schema struct {
	root  map[string]any
	forms []map[string]any
}

func newSchema(root map[string]any) schema { return schema{root: root}.with(root) }

// with adds a node of the same document to the forms that a value may have.
func (s schema) with(node any) schema {
	form, _ := node.(map[string]any)
	if form == nil || len(s.forms) >= maxForms {
		return s
	}
	s.forms = append(s.forms, form)
	if reference, _ := form["$ref"].(string); strings.HasPrefix(reference, "#") {
		var target any = s.root
		for _, key := range strings.Split(reference, "/")[1:] {
			members, _ := target.(map[string]any)
			target = members[key]
		}
		s = s.with(target)
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		alternatives, _ := form[key].([]any)
		for _, alternative := range alternatives {
			s = s.with(alternative)
		}
	}
	return s
}

func (s schema) properties() map[string]schema {
	all := map[string]schema{}
	for _, form := range s.forms {
		properties, _ := form["properties"].(map[string]any)
		for name, node := range properties {
			all[name] = schema{root: s.root, forms: all[name].forms}.with(node)
		}
	}
	return all
}

func (s schema) items() schema {
	items := schema{root: s.root}
	for _, form := range s.forms {
		items = items.with(form["items"])
	}
	return items
}

// has reports whether a value may be of a type.
func (s schema) has(kind string) bool {
	return slices.ContainsFunc(s.forms, func(form map[string]any) bool {
		kinds, _ := form["type"].([]any)
		return form["type"] == kind || slices.Contains(kinds, any(kind))
	})
}

// wantsStructure reports whether only a list or an object will do.
func (s schema) wantsStructure() bool { return (s.has("array") || s.has("object")) && !s.has("string") }

// text returns a keyword whose value is a string.
func (s schema) text(keyword string) (value string) {
	for _, form := range s.forms {
		text, _ := form[keyword].(string)
		value = cmp.Or(value, text)
	}
	return value
}
