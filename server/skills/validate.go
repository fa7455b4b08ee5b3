package skills

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/fold"
	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// The limits of one proposal.
const (
	MaxFiles      = 1000
	MaxFileBytes  = 4 << 20
	MaxSkillBytes = 16 << 20
	MaxPathBytes  = 512
	// maxHeadBytes bounds the frontmatter of SKILL.md.
	maxHeadBytes = 64 << 10
	// MaxNameLength and MaxVersionLength count characters.
	MaxNameLength    = 64
	MaxVersionLength = 64
	// MaxStatements bounds the references and, apart from them, the stated constraints.
	MaxStatements = 256
	// MaxStatementBytes bounds a reference, a stated constraint and the generator's name.
	MaxStatementBytes = 4096
)

// Validate refuses a proposal that is not well formed, naming the field at fault. What the skill
// says and does is for Review. An empty Source is left for the caller to default.
func Validate(p model.SkillProposal) error {
	if err := ValidateEntry(p); err != nil {
		return err
	}
	if err := validateFiles(p.Files); err != nil {
		return err
	}
	return validateSkillFile(p)
}

// ValidateEntry is Validate less the files, for an entry of an inventory.
func ValidateEntry(p model.SkillProposal) error {
	if err := validateName(p.Name); err != nil {
		return err
	}
	if err := validateVersion(p.Version); err != nil {
		return err
	}
	if p.Source != "" && p.Source != model.SkillGenerated && p.Source != model.SkillCurated {
		return model.Invalid("source", "%q is neither %s nor %s", brief(string(p.Source)), model.SkillGenerated, model.SkillCurated)
	}
	if fault := lineFault(p.Generator, MaxStatementBytes); fault != "" {
		return model.Invalid("generator", "%s", fault)
	}
	if err := validateStatements("governance_refs", p.GovernanceRefs); err != nil {
		return err
	}
	return validateStatements("constraints", p.Constraints)
}

var (
	properName = model.LazyRegexp(`^[\p{Ll}\p{Lo}\p{Nd}]+([-_][\p{Ll}\p{Lo}\p{Nd}]+)*$`)
	notInName  = model.LazyRegexp(`[^\p{Ll}\p{Lo}\p{Nd}]+`)
)

// Name returns the name that a skill with a title, such as "OpenSSL Basics", is stored under. It is empty for a title with no letter or digit.
func Name(title string) string {
	if !properName().MatchString(title) || fold.Path(title) != title {
		title = notInName().ReplaceAllString(fold.Path(strings.ToLower(title)), "-")
	}
	name := []rune(strings.TrimLeft(title, "-"))
	return strings.TrimRight(string(name[:min(len(name), MaxNameLength)]), "-_")
}

// IsVersion reports whether a text may be a skill's version.
func IsVersion(text string) bool { return validateVersion(text) == nil }

func validateName(name string) error {
	foreign := func(r rune) bool {
		return r != '-' && r != '_' && !unicode.IsDigit(r) && (!unicode.IsLetter(r) || unicode.ToLower(r) != r)
	}
	switch {
	case name == "":
		return model.Invalid("name", "is required")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return model.Invalid("name", "is longer than %d characters", MaxNameLength)
	case strings.ContainsFunc(name, foreign), strings.Trim(name, "-_") != name, strings.Contains(name, "--"):
		return model.Invalid("name", "%q must be lower-case letters and digits with single hyphens between words, as in blog-publish", name)
	case fold.Path(name) != name:
		return model.Invalid("name", "%q and %q are one folder on a disk that ignores case; use the second", name, fold.Path(name))
	}
	return nil
}

func validateVersion(version string) error {
	const punctuation = ".-+_"
	foreign := func(r rune) bool {
		return r > unicode.MaxASCII || !isWordRune(r) && !strings.ContainsRune(punctuation, r)
	}
	switch {
	case version == "":
		return model.Invalid("version", "is required")
	case len(version) > MaxVersionLength:
		return model.Invalid("version", "is longer than %d characters", MaxVersionLength)
	case strings.ContainsFunc(version, foreign), strings.Trim(version, punctuation) != version, strings.Contains(version, ".."):
		return model.Invalid("version", "%q must be letters and digits joined by any of %q, as in 1.2.0", version, punctuation)
	}
	return nil
}

func validateStatements(field string, statements []string) error {
	if len(statements) > MaxStatements {
		return model.Invalid(field, "has %d entries; the limit is %d", len(statements), MaxStatements)
	}
	for i, statement := range statements {
		fault := lineFault(strings.Join(strings.Fields(statement), " "), MaxStatementBytes)
		if strings.TrimSpace(statement) == "" {
			fault = "is empty"
		}
		if fault != "" {
			return model.Invalid(fmt.Sprintf("%s[%d]", field, i), "%s", fault)
		}
	}
	return nil
}

// lineFault says why text is not one printable line, or returns "".
func lineFault(text string, limit int) string {
	switch {
	case len(text) > limit:
		return fmt.Sprintf("is longer than %d bytes", limit)
	case !utf8.ValidString(text):
		return "is not UTF-8"
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }):
		return fmt.Sprintf("%q holds a control character", brief(text))
	}
	return ""
}

func validateFiles(files []model.File) error {
	if len(files) > MaxFiles {
		return model.Invalid("files", "has %d files; the limit is %d", len(files), MaxFiles)
	}
	total := 0
	seen := make(map[string]int, len(files))
	for i, file := range files {
		if fault := pathFault(file.Path); fault != "" {
			return model.Invalid(pathField(i), "%s", fault)
		}
		key := fold.Path(file.Path)
		if first, taken := seen[key]; taken {
			if files[first].Path == file.Path {
				return model.Invalid(pathField(i), "%q is given twice", file.Path)
			}
			return model.Invalid(pathField(i), "%q and %q are one file on a disk that ignores case", file.Path, files[first].Path)
		}
		seen[key] = i
		if len(file.Data) > MaxFileBytes {
			return model.Invalid(fmt.Sprintf("files[%d]", i), "%q has %d bytes; the limit for a file is %d MiB", file.Path, len(file.Data), MaxFileBytes>>20)
		}
		total += len(file.Data)
	}
	if total > MaxSkillBytes {
		return model.Invalid("files", "hold %d bytes; the limit for a skill is %d MiB", total, MaxSkillBytes>>20)
	}
	for i, file := range files {
		key := fold.Path(file.Path)
		for end := strings.LastIndexByte(key, '/'); end >= 0; end = strings.LastIndexByte(key[:end], '/') {
			if other, isFile := seen[key[:end]]; isFile {
				return model.Invalid(pathField(i), "%q lies below %q, which is a file", file.Path, files[other].Path)
			}
		}
	}
	return nil
}

func pathField(i int) string { return fmt.Sprintf("files[%d].path", i) }

func pathFault(name string) string {
	if fault := lineFault(name, MaxPathBytes); fault != "" {
		return fault
	}
	parts := strings.Split(name, "/")
	switch {
	case name == "":
		return "is required"
	case name[0] == '/', strings.HasPrefix(name, "~/"), len(name) > 1 && name[1] == ':':
		return fmt.Sprintf("%q is absolute; give it relative to the skill's folder", name)
	case strings.Contains(name, `\`):
		return fmt.Sprintf("%q holds a backslash; separate folders with /", name)
	case slices.Contains(parts, ".."):
		return fmt.Sprintf("%q holds \"..\", which may leave the skill's folder", name)
	case name == ".":
		return `"." is the folder itself, not a file`
	case path.Clean(name) != name:
		return fmt.Sprintf("%q is not in its plain form; write %q", name, path.Clean(name))
	case fold.InsideGit(name):
		return fmt.Sprintf("%q is part of a git repository's own files; leave .git out", name)
	}
	return ""
}

func validateSkillFile(p model.SkillProposal) error {
	i := skillFileIndex(p.Files)
	if i < 0 {
		return model.Invalid("files", "has no %s at the top of the folder", model.SkillFile)
	}
	field := fmt.Sprintf("files[%d]", i)
	if headLength(p.Files[i].Data) > maxHeadBytes {
		return model.Invalid(field, "the frontmatter of %s is longer than %d KiB", model.SkillFile, maxHeadBytes>>10)
	}
	doc, err := frontmatter.Read(p.Files[i].Data)
	if err != nil {
		return model.Invalid(field, "%s: %v", model.SkillFile, err)
	}
	if len(doc.Fields) == 0 && strings.TrimSpace(doc.Body) == "" {
		return model.Invalid(field, "%s is empty", model.SkillFile)
	}
	return nil
}

// headLength measures frontmatter without parsing it.
func headLength(data []byte) (length int) {
	text, _ := frontmatter.Decode(data)
	text, opens := strings.CutPrefix(strings.TrimSpace(text), "---")
	if !opens {
		return 0
	}
	for line := range strings.Lines(text) {
		if length > 0 && strings.TrimRight(line, " \t\r\n") == "---" {
			return length
		}
		length += len(line)
	}
	return length
}

// slug spells a title as a name, so that "Blog Publish" agrees with blog-publish.
func slug(title string) string {
	return strings.Join(strings.FieldsFunc(fold.Path(strings.ToLower(title)), func(r rune) bool { return !isWordRune(r) }), "-")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// brief makes a skill's words one short, printable line of a message.
func brief(text string) string {
	const limit = 120
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return utf8.RuneError
		}
		return r
	}, model.ClipLine(text[:min(len(text), 8*limit)], limit))
}
