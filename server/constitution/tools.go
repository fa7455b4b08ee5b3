package constitution

import (
	"slices"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

var builtinTools = []string{model.ToolBash, model.ToolWrite, model.ToolEdit, model.ToolRead, model.ToolApplyPatch}

func (c *config) readTools(tools value) {
	for _, entry := range tools.entries() {
		before := entry.report.errors()
		t := model.ToolDeclaration{Name: entry.key}
		entry.read(fields{
			"shell":   func(v value) { t.Shell = v.text() },
			"cwd":     func(v value) { t.Cwd = v.text() },
			"writes":  func(v value) { t.Writes = v.condition(value.text) },
			"reads":   func(v value) { t.Reads = v.condition(value.text) },
			"content": func(v value) { t.Content = v.text() },
		})
		switch {
		case entry.report.errors() > before:
		case !glob.Valid(t.Name):
			entry.errorf(notAGlob, t.Name)
		case slices.Contains(builtinTools, t.Name):
			entry.errorf("the meaning of this tool is built in and cannot be declared")
		case t.Shell == "" && len(t.Writes)+len(t.Reads) == 0:
			entry.errorf("the declaration says nothing: name the argument for shell, writes or reads")
		case t.Shell == "true" || slices.Contains(t.Writes, "true") || slices.Contains(t.Reads, "true"):
			entry.errorf(`shell, writes and reads take the name of an argument, such as "command" or "path", not true`)
		default:
			c.tools = append(c.tools, located[model.ToolDeclaration]{value: t, at: entry.at()})
		}
	}
}

// mergeTools lets a fleet's declarations add to what the organisation's rules see, and never take from it.
func (b *builder) mergeTools() {
	org, underOrg := b.org.config, len(b.org.rules) > 0 || b.orgOwnsGate()
	b.out.Tools = addOnly(b.report, "tool", org.tools, b.fleet.config.tools, func(t model.ToolDeclaration) string { return t.Name })
	for i := len(org.tools); i < len(b.out.Tools); i++ {
		b.out.Tools[i].AddsOnly = underOrg
	}
	for _, program := range unique(slices.Concat(org.wrappers, b.fleet.config.wrappers)) {
		b.out.Wrappers = append(b.out.Wrappers, model.Wrapper{Program: program, AddsOnly: underOrg && !slices.Contains(org.wrappers, program)})
	}
}
