package constitution

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// format is how another tool names and scopes its rule files.
type format struct {
	tool string
	// home is the folder in which the tool looks. A file has either one of names, or suffix.
	home   string
	names  []string
	suffix string
	// needsHome is set when the file's name alone does not tell that it is a rule.
	needsHome bool
	// scopeKey is the setting that lists globs.
	scopeKey string
	always   func(doc frontmatter.Document, globs []string) bool
	imports  bool
}

func alwaysOn(frontmatter.Document, []string) bool { return true }

// formats are tried in order.
var formats = []*format{
	{
		tool: "Claude Code", home: ".claude/rules", suffix: ".md", needsHome: true, scopeKey: "paths", imports: true,
		always: func(_ frontmatter.Document, globs []string) bool { return len(globs) == 0 },
	},
	{
		tool: "Cursor", home: ".cursor/rules", suffix: ".mdc", scopeKey: "globs",
		always: func(doc frontmatter.Document, _ []string) bool { return doc.Bool("alwaysApply") },
	},
	{
		tool: "Copilot", home: ".github/instructions", suffix: ".instructions.md", scopeKey: "applyTo",
		always: func(_ frontmatter.Document, globs []string) bool {
			return slices.Contains(globs, "**") || slices.Contains(globs, "**/*")
		},
	},
	{tool: "Claude Code", home: ".claude", names: []string{"CLAUDE.md", "CLAUDE.local.md"}, always: alwaysOn, imports: true},
	{tool: "Codex", names: []string{agentsFile, agentsOverrideFile}, always: alwaysOn},
	{tool: "Gemini CLI", names: []string{"GEMINI.md"}, always: alwaysOn, imports: true},
	{tool: "Copilot", home: ".github", names: []string{"copilot-instructions.md"}, needsHome: true, always: alwaysOn},
	{tool: "Cursor", names: []string{".cursorrules"}, always: alwaysOn},
}

const (
	agentsFile         = "AGENTS.md"
	agentsOverrideFile = "AGENTS.override.md"
)

// formatOf returns the format of a file below an include root, or nil if it is no rule file.
func formatOf(file string) *format {
	for _, f := range formats {
		if f.suffix != "" && hasSuffixFold(file, f.suffix) || slices.Contains(f.names, path.Base(file)) {
			if _, _, atHome := f.cutHome(file); atHome || !f.needsHome {
				return f
			}
		}
	}
	return nil
}

// cutHome returns what comes before and after the format's home in a path.
func (f *format) cutHome(file string) (before, after string, found bool) {
	if f.home == "" {
		return "", "", false
	}
	before, after, found = strings.Cut("/"+file, "/"+f.home+"/")
	return strings.TrimPrefix(before, "/"), after, found && (f.suffix != "" || !strings.Contains(after, "/"))
}

// scopeOf returns the subtree that a rule file governs, which is empty for the whole root, and its short id.
func (f *format) scopeOf(file string) (subtree, id string) {
	subtree, name, atHome := f.cutHome(file)
	switch {
	case atHome:
	case f.suffix != "":
		subtree, name = "", file
	default:
		subtree, name = path.Split(file)
	}
	name, _ = cutSuffixFold(name, cmp.Or(f.suffix, ".md"))
	return strings.TrimSuffix(subtree, "/"), path.Join(subtree, name)
}

// misnamed says why a file that is not a rule file looks as if it were meant for one.
func misnamed(file string) string {
	base := path.Base(file)
	for _, f := range formats {
		if _, _, atHome := f.cutHome(file); atHome && f.suffix != "" {
			return f.tool + " reads only the files in " + f.home + " whose names end in " + f.suffix
		}
		for _, name := range f.names {
			switch {
			case base == name:
				return f.tool + " reads " + name + " only in " + f.home
			case strings.EqualFold(base, name), base == name+".txt", base == "AGENT.md" && name == agentsFile:
				return f.tool + " looks for the name " + name
			}
		}
		if singular := strings.TrimSuffix(f.home, "s"); f.suffix != "" && strings.Contains("/"+file, "/"+singular+"/") {
			return f.tool + " looks in " + f.home
		}
	}
	if strings.EqualFold(base, "SKILLS.md") || strings.HasPrefix(base, model.SkillFile+".") {
		return "a skill's main file is named " + model.SkillFile
	}
	return ""
}

// readForeign reads another tool's rule file. Nothing in it is an error: its owner may be
// another team, and it guards nothing.
func (l *layer) readForeign(file string) {
	l.used[file] = true
	source := shown(file)
	f := formatOf(source)
	if winner := l.supersedes(file); winner != "" {
		l.notef(l.at(file, 0), "not read: %s stands in for it", shown(winner))
		return
	}
	doc, err := frontmatter.Read(l.files[file])
	if err != nil {
		l.warnf(l.at(file, faultLine(err)), "not read: %v", err)
		return
	}
	subtree, id := f.scopeOf(source)
	r := rule{file: file, Rule: model.Rule{
		ID: id, Source: source, Description: doc.Text("description"), Body: trimBody(doc.Body), FromOrg: l.isOrg,
	}}
	r.Name = cmp.Or(doc.Text("name"), title(r.Body))
	if f.scopeKey != "" {
		r.Paths = doc.List(f.scopeKey)
	}
	r.Always = f.always(doc, r.Paths)
	l.checkForeign(file, f, doc, r.Rule)
	if subtree != "" {
		r.Paths, r.Always = scopeTo(subtree, r.Paths, r.Always), false
	}
	if f.imports {
		r.Body += l.importedText(file, r.Body)
	}
	l.foreign = append(l.foreign, r)
}

// supersedes returns the file beside this one that takes its place: an override, or the same text.
func (l *layer) supersedes(file string) string {
	dir, base := path.Split(file)
	if base == agentsFile && len(bytes.TrimSpace(l.files[dir+agentsOverrideFile])) > 0 {
		return dir + agentsOverrideFile
	}
	isCopy := l.has(dir+agentsFile) && bytes.Equal(l.files[file], l.files[dir+agentsFile])
	if (base == "CLAUDE.md" || base == "GEMINI.md") && isCopy && !l.has(dir+agentsOverrideFile) && !l.hasImports(file) {
		return dir + agentsFile
	}
	return ""
}

// checkForeign warns of what the file's own tool would ignore without a word.
func (l *layer) checkForeign(file string, f *format, doc frontmatter.Document, r model.Rule) {
	if doc.Unclosed {
		l.warnf(l.at(file, 1), `the frontmatter is never closed, so it is read as text: add a line of "---" after the last setting`)
	}
	if r.Body == "" && r.Description == "" {
		l.warnf(l.at(file, 0), "the rule is empty")
	}
	if line := doc.Lines["enforce"]; line != 0 {
		l.warnf(l.at(file, line), "enforce has no effect in an included file: move the rule to %s/ in the governance folder", rulesDir)
	}
	for _, pattern := range r.Paths {
		if !glob.Valid(pattern) {
			l.warnf(l.at(file, doc.Lines[f.scopeKey]), notAGlob, pattern)
		} else if unpartedGlobs.MatchString(pattern) {
			l.warnf(l.at(file, doc.Lines[f.scopeKey]), "%.80q is read as one glob: put a comma between globs", pattern)
		}
	}
	if f.scopeKey == "" {
		return
	}
	for key, line := range doc.Lines {
		meant := nearest(key, []string{"paths", "globs", "applyTo", "alwaysApply"})
		switch {
		case meant == "" || doc.Text(key) == "":
		case meant != "alwaysApply" && key != f.scopeKey && len(r.Paths) == 0:
			l.warnf(l.at(file, line), "%s ignores %q, so the rule has no scope; did you mean %q?", f.tool, key, f.scopeKey)
		case meant == "alwaysApply" && key != meant && f.scopeKey == "globs":
			l.warnf(l.at(file, line), "%s ignores %q; did you mean %q?", f.tool, key, meant)
		}
	}
	if line := buriedSetting(doc); line != 0 {
		l.warnf(l.at(file, line), `the setting is read as text: frontmatter goes once, at the very top, between two lines of "---"`)
	}
}

var (
	// unpartedGlobs matches globs that only a space or a semicolon parts.
	unpartedGlobs = regexp.MustCompile(`^[^{]*\*[^{]*[; ][^{]*\*`)
	// pastedFence is what is left when a whole file is copied from a chat.
	pastedFence = regexp.MustCompile("^```+\\w*\n---\n")
)

// buriedSetting returns the line of a scope that is meant as frontmatter but stands in the body, or 0.
func buriedSetting(doc frontmatter.Document) int {
	// Cursor puts an empty block of its own above one that is pasted in.
	secondBlock := strings.HasPrefix(strings.TrimSpace(doc.Body), "---\n")
	if doc.Unclosed || doc.BodyLine > 1 && !secondBlock {
		return 0
	}
	if line := findLine(pastedFence.ReplaceAllString(doc.Body, "\n\n"), foreignSettingLine); line != 0 && line < 10 {
		return doc.BodyLine + line - 1
	}
	return 0
}

var globSymbols = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// scopeTo confines the globs of a nested rule file to its subtree.
func scopeTo(subtree string, globs []string, always bool) []string {
	prefix := globSymbols.Replace(subtree) + "/"
	if always || len(globs) == 0 {
		return []string{prefix + "**"}
	}
	scoped := make([]string, len(globs))
	for i, pattern := range globs {
		rest := strings.TrimPrefix(pattern, "!")
		negation := pattern[:len(pattern)-len(rest)]
		for _, start := range []string{"./", "/", subtree + "/"} {
			rest = strings.TrimPrefix(rest, start)
		}
		scoped[i] = negation + prefix + rest
	}
	return scoped
}
