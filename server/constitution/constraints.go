package constitution

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// registration is an entry of constraints-registry.json.
type registration struct {
	id, kind    string
	at          model.Position
	source      mention
	overridable bool
}

func (r *report) readRegistry(file, text string) ([]registration, bool) {
	var registry []registration
	root, ok := r.parseJSON(file, text)
	root.read(fields{"constraints": func(constraints value) {
		for _, entry := range constraints.entries() {
			registry = append(registry, entry.registration())
		}
	}})
	return registry, ok
}

func (v value) registration() registration {
	before := v.report.errors()
	g := registration{id: v.keyAsName(), at: v.at()}
	v.read(fields{
		"type":        func(v value) { g.kind = v.optionalText() },
		"overridable": func(v value) { g.overridable = v.boolean() },
		"canonical_source": func(v value) {
			if v.isList() {
				v.errorf("a constraint has exactly one canonical source: give one path, not a list")
			} else if g.source = v.mention(); g.source.name != "" {
				g.source.name = path.Clean(strings.ReplaceAll(g.source.name, `\`, "/"))
			}
		},
	})
	if g.source.name == "" && v.report.errors() == before {
		v.errorf("the constraint has no canonical_source")
	}
	return g
}

// constraint is a constraint with the file or skill that defines it.
type constraint struct {
	model.Constraint
	at    model.Position
	skill *skillFolder
}

// source is what a canonical source gives to the constraints that name it.
type source struct {
	file, name, text, digest string
	skill                    *skillFolder
}

// findSource returns the path in the file set of a canonical source: a file of the folder, a
// skill's folder, or either of those under an include root.
func (l *layer) findSource(name string) string {
	for _, root := range l.roots() {
		file := path.Join(root, name)
		if s := l.skillByDir[file]; s != nil {
			return s.main
		}
		if l.has(file) && checkPath(name) == nil {
			return file
		}
	}
	return ""
}

// roots lists the folder itself, as "", and then the copy of each include root.
func (l *layer) roots() []string {
	if l.knownRoots == nil {
		roots := []string{""}
		for _, file := range l.paths {
			if root, _ := splitIncluded(file); root != "" && root != roots[len(roots)-1] {
				roots = append(roots, root)
			}
		}
		l.knownRoots = roots
	}
	return l.knownRoots
}

func (l *layer) readSource(file string) *source {
	if s := l.sources[file]; s != nil {
		return s
	}
	text, ok := l.text(file)
	doc, _ := frontmatter.Read([]byte(text))
	base := path.Base(file)
	s := &source{file: file, name: strings.TrimSuffix(base, path.Ext(base)), text: trimBody(doc.Body), digest: model.Digest([]byte(text))}
	if ok && s.text == "" {
		if s.text = doc.Text("description"); s.text == "" {
			l.errorf(l.at(file, 0), "the file is a canonical source, but has no text")
		}
	}
	if s.skill = l.skillOf(file); s.skill != nil {
		s.skill.canonical = true
		s.name, s.digest = s.skill.Name, digestAsText(s.skill.Files)
	}
	l.sources[file] = s
	return s
}

// digestAsText is the digest of the files with their encoding and line endings made uniform, so
// that a checkout on another system does not count as a change to a constraint.
func digestAsText(files []model.File) string {
	files = slices.Clone(files)
	for i, file := range files {
		if text, err := frontmatter.Decode(file.Data); err == nil {
			files[i].Data = []byte(text)
		}
	}
	return model.DigestFiles(files)
}

func (c *constraint) takeFrom(s *source, fromOrg bool) {
	c.Source, c.SourceName, c.Text, c.Digest, c.skill, c.FromOrg = shown(s.file), s.name, s.text, s.digest, s.skill, fromOrg
}

// register builds a layer's constraints. A source is sought in the layer, then in those beneath it.
func (b *builder) register(l *layer, beneath ...*layer) []*constraint {
	var constraints []*constraint
	for _, g := range l.registry {
		c := &constraint{at: g.at, Constraint: model.Constraint{ID: g.id, Type: g.kind, Overridable: g.overridable, FromOrg: l.isOrg}}
		constraints = append(constraints, c)
		for _, holder := range append([]*layer{l}, beneath...) {
			if file := holder.findSource(g.source.name); file != "" && c.Source == "" {
				c.takeFrom(holder.readSource(file), l.isOrg)
			}
		}
		switch {
		case c.Source != "" || g.source.name == "" || l.refused:
		case checkPath(g.source.name) != nil:
			b.errorf(g.source.at, "constraint %.80q: its canonical source %.200q is outside the folder", g.id, g.source.name)
		default:
			suggestion := ""
			if near := nearest(g.source.name, l.paths); near != "" {
				suggestion = hint(near, []string{near})
			}
			b.errorf(g.source.at, "constraint %.80q: its canonical source %.200q does not exist%s", g.id, g.source.name, suggestion)
			base := path.Base(strings.TrimSuffix(g.source.name, "/"+model.SkillFile))
			c.SourceName = strings.TrimSuffix(base, path.Ext(base)) // References to it are not at fault.
		}
	}
	return constraints
}

// mergeConstraints lays the fleet's constraints and sources over the organisation's.
func (b *builder) mergeConstraints() {
	constraints := b.register(b.org)
	b.orgNames = namesOf(constraints)
	position := map[string]int{}
	for i, c := range constraints {
		position[c.ID] = i
		b.sourceIsOverridable[c.Source] = c.Overridable && !b.isLockedSource(c.Source)
	}
	for _, c := range constraints {
		b.overrideSource(c)
	}
	for _, c := range b.register(b.fleet, b.org) {
		i, inherited := position[c.ID]
		switch {
		case !inherited:
			constraints = append(constraints, c)
		case constraints[i].Overridable:
			constraints[i] = c
		case c.Source != constraints[i].Source || c.Type != constraints[i].Type || c.Overridable:
			b.errorf(c.at, "constraint %.80q is the organisation's and is not overridable: refer to it, or choose another id", c.ID)
		}
	}
	b.names = namesOf(constraints)
	b.checkNames(constraints)
	slices.SortFunc(constraints, func(x, y *constraint) int { return strings.Compare(x.ID, y.ID) })
	owner := map[string]*constraint{}
	for _, c := range constraints {
		b.out.Constraints = append(b.out.Constraints, c.Constraint)
		if c.skill == nil {
			continue
		}
		if first := owner[c.skill.Name]; first == nil {
			owner[c.skill.Name] = c
			b.out.CanonicalSkills = append(b.out.CanonicalSkills, c.skill.SkillProposal)
		} else if first.Digest != c.Digest && first.Source != c.Source {
			b.errorf(c.at, "constraint %.80q: its source and that of %.80q are different skills, both named %.80q", c.ID, first.ID, c.skill.Name)
		}
	}
}

func (b *builder) isLockedSource(source string) bool {
	overridable, isSource := b.sourceIsOverridable[source]
	return isSource && !overridable
}

// overrideSource gives an organisation's constraint the fleet's file at its source's path, if it may have it.
func (b *builder) overrideSource(c *constraint) {
	file := b.fleet.findSource(c.Source)
	if c.Source == "" || c.Source == ConstitutionFile || !b.fleet.has(file) || under(file, includedDir) {
		return
	}
	switch s := b.fleet.readSource(file); {
	case s.digest == c.Digest:
	case !b.isLockedSource(c.Source):
		c.takeFrom(s, false)
	case !c.Overridable:
		b.errorf(b.fleet.at(file, 0), "the file would replace the canonical source of the organisation's constraint %.80q, which is not overridable", c.ID)
	}
}

// checkNames refuses an id that would capture references meant for another constraint's source.
func (b *builder) checkNames(constraints []*constraint) {
	bySourceName := map[string]*constraint{}
	for _, c := range constraints {
		if bySourceName[c.SourceName] == nil {
			bySourceName[c.SourceName] = c
		}
	}
	for _, c := range constraints {
		if other := bySourceName[c.ID]; other != nil && c.Source != "" && other.Source != c.Source && c.SourceName != c.ID {
			b.errorf(c.at, "constraint %.80q has the name of the source of %.80q, so a reference could mean either: choose another id", c.ID, other.ID)
		}
	}
}

// names maps each way of referring to constraints to their ids, as model.Constitution.Resolve does.
type names struct {
	ids   map[string][]string
	known []string
}

func namesOf(constraints []*constraint) names {
	ids := map[string][]string{}
	for _, c := range constraints {
		if c.SourceName != "" {
			ids[c.SourceName] = append(ids[c.SourceName], c.ID)
		}
	}
	for _, c := range constraints {
		ids[c.ID] = []string{c.ID}
	}
	return names{ids: ids, known: sortedKeys(ids)}
}

// resolve returns the ids of the constraints that a reference names, and reports one that names none.
func (b *builder) resolve(n names, ref mention, severity model.Severity) []string {
	ids := n.ids[ref.name]
	if len(ids) == 0 && !b.org.registryBroken && !b.fleet.registryBroken {
		b.add(severity, ref.at, "unknown reference %.80q: %s has no constraint or canonical source of that name%s",
			ref.name, RegistryFile, b.hintIfShown(ref.name, n.known))
	}
	return ids
}
