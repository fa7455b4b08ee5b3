package constitution

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

// listed is an entry of capabilities.json.
type listed struct {
	model.SkillImport
	refs []mention
	// path is the folder of the skill's files, where the entry names one.
	path mention
	// live is set for an entry under "skills", and byName for one that is only a name.
	live, byName bool
}

// unversioned is the version of an entry that has neither a version nor files.
const unversioned = "0.0.0"

func (l *layer) readCapabilities() []*listed {
	if !l.has(CapabilitiesFile) {
		return nil
	}
	text, ok := l.text(CapabilitiesFile)
	if !ok {
		return nil
	}
	var entries []*listed
	section := func(list value) {
		for _, item := range list.items() {
			e := item.listed()
			e.live, e.Deprecated = list.key == "skills", list.key == "deprecated"
			e.Approved = e.Approved && e.live
			if e.Name != "" {
				entries = append(entries, e)
			}
		}
	}
	root, _ := l.parseJSON(l.mark+CapabilitiesFile, text)
	root.read(fields{"skills": section, "pending_approval": section, "deprecated": section})
	return foldNames(entries)
}

func (v value) listed() *listed {
	e := &listed{SkillImport: model.SkillImport{At: v.at()}}
	if e.byName = !v.isMap(); e.byName {
		e.Name, e.Version, _ = strings.Cut(v.text(), "@")
		return e
	}
	before := v.report.errors()
	v.read(fields{
		"name":      func(v value) { e.Name = v.text() },
		"version":   func(v value) { e.Version = v.optionalText() },
		"generator": func(v value) { e.Generator = v.optionalText() },
		"approved":  func(v value) { e.Approved = v.boolean() },
		"created":   func(v value) { v.optionalText() },
		"path":      func(v value) { e.path = v.mention() },
		"source": func(v value) {
			e.Source = model.SkillSource(v.oneOf(string(model.SkillGenerated), string(model.SkillCurated)))
		},
		"governance_refs": func(v value) { e.refs = v.mentions() },
		"constraints": func(v value) {
			for _, item := range v.items() {
				e.Constraints = append(e.Constraints, item.text())
			}
		},
	})
	if e.Name == "" && v.report.errors() == before {
		v.errorf("the entry has no name")
	}
	for _, ref := range e.refs {
		e.GovernanceRefs = append(e.GovernanceRefs, ref.name)
	}
	return e
}

// foldNames lets a bare name under "pending_approval" or "deprecated" speak of the full entries of that name.
func foldNames(entries []*listed) []*listed {
	full := map[string][]*listed{}
	for _, e := range entries {
		if !e.byName {
			full[e.Name] = append(full[e.Name], e)
		}
	}
	return slices.DeleteFunc(entries, func(name *listed) bool {
		folded := false
		for _, e := range full[name.Name] {
			if name.byName && !name.live && (name.Version == "" || name.Version == e.Version) {
				e.Approved, e.Deprecated, folded = false, e.Deprecated || name.Deprecated, true
			}
		}
		return folded
	})
}

// importSkills joins the layer's inventory to its skill folders. Canonical sources are not imported.
func (b *builder) importSkills(l *layer) {
	entries := l.readCapabilities()
	folderOf := b.matchFolders(l, entries)
	claimed, versions := map[*skillFolder]bool{}, map[[2]string]model.Position{}
	add := func(imp model.SkillImport, severity model.Severity) {
		key := [2]string{imp.Name, imp.Version}
		if first, repeated := versions[key]; repeated {
			b.add(severity, imp.At, "skill %.80q has version %.80q twice; the other is at %s", imp.Name, imp.Version, first)
			return
		}
		versions[key] = imp.At
		b.out.Imports = append(b.out.Imports, imp)
		b.importSeverity = append(b.importSeverity, severity)
	}
	for _, e := range entries {
		b.checkGovernanceRefs(e)
		s := folderOf[e]
		if s != nil && s.canonical {
			b.notef(e.At, "%.80q is not imported: it is a canonical source, and so part of the revision", e.Name)
			continue
		}
		claimed[s] = true
		add(b.join(e, s), model.SeverityError)
	}
	firstNamed := map[string]*skillFolder{}
	for _, s := range l.skills {
		if s.canonical || claimed[s] {
			firstNamed[s.Name] = s
		}
	}
	for _, s := range l.skills {
		switch first := firstNamed[s.Name]; {
		case s.canonical || claimed[s] || s.Files == nil:
		case first != nil && model.DigestFiles(first.Files) == model.DigestFiles(s.Files):
			b.notef(l.at(s.main, 0), "not imported: it is a copy of %s", shown(first.dir))
		case first != nil && s.included:
			b.warnf(l.at(s.main, 0), "not imported: %s has the same name, %.80q, and differs", shown(first.dir), s.Name)
		default:
			firstNamed[s.Name] = cmp.Or(first, s)
			add(model.SkillImport{SkillProposal: s.SkillProposal, At: l.at(s.main, 0)}, s.severity())
		}
	}
}

// validateImports leaves out the imports that could not be proposed, and says why.
func (b *builder) validateImports() {
	valid := b.out.Imports[:0]
	for i, imp := range b.out.Imports {
		validate := skills.Validate
		if len(imp.Files) == 0 {
			validate = skills.ValidateEntry
		}
		if err := validate(imp.SkillProposal); err != nil {
			b.add(b.importSeverity[i], imp.At, "skill %.80q cannot be imported: %v", imp.Name, err)
			continue
		}
		valid = append(valid, imp)
	}
	b.out.Imports = valid
}

// matchFolders finds each entry's files: by its path, else by its name and version, else by its name.
func (b *builder) matchFolders(l *layer, entries []*listed) map[*listed]*skillFolder {
	folderOf, taken := map[*listed]*skillFolder{}, map[*skillFolder]bool{}
	named := map[string][]*skillFolder{}
	for _, s := range l.skills {
		for _, name := range unique([]string{s.Name, path.Base(s.dir)}) {
			named[name] = append(named[name], s)
		}
	}
	for _, e := range entries {
		if e.path.name == "" {
			continue
		}
		s := l.skillByDir[path.Clean(e.path.name)]
		if s == nil {
			b.errorf(e.path.at, "path: %.200q is not a folder in %s/ that holds a %s", e.path.name, skillsDir, model.SkillFile)
		}
		folderOf[e], taken[s] = s, true
	}
	for _, fits := range []func(*listed, *skillFolder) bool{
		func(e *listed, s *skillFolder) bool { return e.Version == s.Version },
		func(e *listed, _ *skillFolder) bool { return !e.Deprecated },
		func(e *listed, s *skillFolder) bool { return e.Version == "" || !s.versioned },
	} {
		for _, e := range entries {
			for _, s := range named[e.Name] {
				if folderOf[e] == nil && e.path.name == "" && !taken[s] && fits(e, s) {
					folderOf[e], taken[s] = s, true
				}
			}
		}
	}
	return folderOf
}

// join fills what an entry leaves out from its folder, if it has one.
func (b *builder) join(e *listed, s *skillFolder) model.SkillImport {
	imp := e.SkillImport
	if s != nil {
		if s.versioned && e.Version != "" && e.Version != s.Version && e.path.name == "" {
			b.warnf(e.At, "%.80q is imported as version %.80q, though %s says %.80q", e.Name, e.Version, shown(s.main), s.Version)
		}
		if e.path.name == "" {
			imp.Name = s.Name
		}
		imp.Files, imp.Version = s.Files, cmp.Or(e.Version, s.Version)
		if e.path.name == "" || e.refs == nil {
			imp.GovernanceRefs = unique(append(imp.GovernanceRefs, s.GovernanceRefs...))
		}
	}
	imp.Version, imp.Source = cmp.Or(imp.Version, unversioned), cmp.Or(imp.Source, model.SkillCurated)
	return imp
}

// checkGovernanceRefs refuses an unknown reference in a skill that is in use. One that waits for
// approval is left to review, which blocks it.
func (b *builder) checkGovernanceRefs(e *listed) {
	for _, ref := range e.refs {
		switch {
		case e.Deprecated:
		case e.live:
			b.resolve(b.names, ref, model.SeverityError)
		default:
			b.resolve(b.names, ref, model.SeverityWarning)
		}
	}
}
