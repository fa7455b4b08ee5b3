package constitution

import (
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/markdown"
	"github.com/charter-governance/charter/server/model"
)

var (
	enforceLine = regexp.MustCompile(`^ {0,3}enforce\s*:\s*($|[\[{#])`)
	// setAside matches the suffixes of a file that someone has put out of use on purpose.
	setAside = regexp.MustCompile(`(?i)\.(bak|orig|old|off|disabled|example|sample)$`)
)

// reportStray says why a file of the governance folder is not read. It is an error when the file
// was plainly meant to guard something. has tells whether the folder holds a given top file.
func (r *report) reportStray(at model.Position, name string, data []byte, has func(string) bool) {
	meant := meantTopFile(name)
	guards := declaresEnforce(data) && !setAside.MatchString(name)
	severity := model.SeverityWarning
	if guards {
		severity = model.SeverityError
	}
	top, _, _ := strings.Cut(name, "/")
	switch {
	case meant != "" && !setAside.MatchString(name) && (!has(meant) || strings.HasSuffix(name, ".yml")):
		r.errorf(at, "not read: the file must be %s, at the top of the folder", meant)
	case under(name, rulesDir):
		r.add(severity, at, "not read: the name of a rule file must end in .md")
	case guards:
		r.errorf(at, "not read, so it enforces nothing: a rule belongs in %s/, with a name that ends in .md", rulesDir)
	case under(name, skillsDir) || strings.EqualFold(path.Base(name), model.SkillFile):
		r.warnf(at, "not read: a skill is a folder %s/NAME that holds a %s", skillsDir, model.SkillFile)
	case top != name && nearest(top, []string{rulesDir}) != "":
		r.warnf(at, "not read: rules belong in %s/", rulesDir)
	case formatOf(name) != nil:
		r.warnf(at, "not read: another tool's rule file is read only under an include root")
	default:
		r.notef(at, "not read: it is no rule, skill or canonical source")
	}
}

// meantTopFile returns the top file of which name is a near miss.
func meantTopFile(name string) string {
	base := path.Base(name)
	if base != name {
		if base != ConstitutionFile && slices.Contains(topFiles, base) {
			return base
		}
		return ""
	}
	for _, top := range topFiles {
		stem := strings.TrimSuffix(top, path.Ext(top))
		if strings.HasPrefix(base, top+".") || strings.EqualFold(base, stem) {
			return top
		}
	}
	return nearest(strings.TrimPrefix(base, "."), topFiles)
}

func declaresEnforce(data []byte) bool {
	text, err := frontmatter.Decode(data)
	return err == nil && findLine(text, enforceLine) != 0
}

// findLine returns the number of the first line outside code fences that matches, or 0.
func findLine(text string, pattern *regexp.Regexp) int {
	for number, line := range proseLines(text) {
		if pattern.MatchString(line) {
			return number
		}
	}
	return 0
}

// proseLines yields the lines outside code fences, numbered from 1.
func proseLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range markdown.Lines(text) {
			if line.Kind == markdown.Prose && !yield(i+1, line.Text) {
				return
			}
		}
	}
}
