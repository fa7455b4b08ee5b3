package constitution

import (
	"cmp"
	"path"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

// skillFolder is a folder that holds a SKILL.md.
type skillFolder struct {
	model.SkillProposal
	dir, main string
	// title is the name that the skill gives itself, which need not be fit to store it under.
	title string
	// versioned is set when the skill states its version.
	versioned bool
	included  bool
	canonical bool
}

func isSkillName(name string) bool { return name != "" && skills.Name(name) == name }

// isSkillMain reports whether a file makes its folder a skill.
func isSkillMain(file string) bool { return strings.EqualFold(path.Base(file), model.SkillFile) }

// findSkills gathers the skill folders, the governance folder's own first. All that is below a
// skill's folder is part of it, another SKILL.md included.
func (l *layer) findSkills() {
	mains := map[string]string{}
	for _, file := range l.paths {
		root, below := splitIncluded(file)
		dir := path.Dir(file)
		if isSkillMain(file) && mains[dir] == "" && (under(dir, skillsDir) || root != "" && dir != root && formatOf(below) == nil) {
			mains[dir] = file
		}
	}
	l.skillByDir = map[string]*skillFolder{}
	var included []*skillFolder
	for _, file := range l.paths {
		dir := outermost(file, func(dir string) bool { return mains[dir] != "" })
		if dir == "" {
			continue
		}
		s := l.skillByDir[dir]
		if s == nil {
			s = &skillFolder{dir: dir, main: mains[dir], included: under(dir, includedDir)}
			l.skillByDir[dir] = s
			if s.included {
				included = append(included, s)
			} else {
				l.skills = append(l.skills, s)
			}
		}
		name := file[len(dir)+1:]
		if file == s.main {
			name = model.SkillFile
		}
		l.used[file] = true
		s.Files = append(s.Files, model.File{Path: name, Data: l.files[file]})
	}
	l.skills = append(l.skills, included...)
	for _, s := range l.skills {
		l.readSkill(s)
	}
}

// outermost returns the highest folder above file that matches, or "".
func outermost(file string, matches func(dir string) bool) string {
	for i := range len(file) {
		if file[i] == '/' && matches(file[:i]) {
			return file[:i]
		}
	}
	return ""
}

func (l *layer) readSkill(s *skillFolder) {
	doc, err := frontmatter.Read(l.files[s.main])
	if err != nil {
		l.add(s.severity(), l.at(s.main, faultLine(err)), "%v", err)
		s.Files = nil
	}
	folder, _, _ := strings.Cut(path.Base(s.dir), "@")
	s.title = cmp.Or(doc.Text("name"), folder)
	s.Name, s.Source = s.title, model.SkillCurated
	if !isSkillName(s.Name) {
		s.Name = cmp.Or(skills.Name(s.title), skills.Name(folder), folder)
		l.notef(l.at(s.main, doc.Lines["name"]), "the skill is known as %.80q: a name has only lower-case letters, digits and single hyphens", s.Name)
	}
	if line := doc.Lines["enforce"]; line != 0 {
		l.warnf(l.at(s.main, line), "enforce has no effect in a skill: move it to a file in %s/", rulesDir)
	}
	metadata, _ := doc.Fields["metadata"].(map[string]any)
	s.Version = frontmatter.Document{Fields: metadata}.Text("version")
	if s.Version != "" && !skills.IsVersion(s.Version) {
		l.notef(l.at(s.main, doc.Lines["metadata"]), "the version %.80q is not letters and digits joined by . - + or _, so one is made from the files' digest", s.Version)
		s.Version = ""
	}
	s.GovernanceRefs = skills.References(s.SkillProposal)
	if s.versioned = s.Version != ""; !s.versioned {
		s.Version = "0.0.0-" + strings.TrimPrefix(model.DigestFiles(s.Files), model.DigestPrefix)[:12]
	}
}

// severity is that of a fault in the skill. One in an included skill costs only that skill.
func (s *skillFolder) severity() model.Severity {
	if s.included {
		return model.SeverityWarning
	}
	return model.SeverityError
}

// skillOf returns the skill that a file is part of, or nil.
func (l *layer) skillOf(file string) *skillFolder {
	return l.skillByDir[outermost(file, func(dir string) bool { return l.skillByDir[dir] != nil })]
}
