package skills

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// The languages that review reads, beside those of isShell.
const (
	markdown   = "markdown"
	python     = "python"
	javascript = "javascript"
	// These three define tasks, which run by name.
	makeTasks    = "make"
	justTasks    = "just"
	packageTasks = "package"
	// data is text that may hold a copy, and runs nothing.
	data = "data"
)

// A folder is the text of a skill.
type folder struct {
	// main is SKILL.md, and head what it reads as.
	main *textFile
	head frontmatter.Document
	// files has main first, then the other documents, then the rest, each group in order of path.
	files []*textFile
}

type textFile struct {
	path, language string
	blocks         []block
}

func (f *textFile) holdsTasks() bool {
	return f.language == makeTasks || f.language == justTasks || f.language == packageTasks
}

func readFolder(p model.SkillProposal, b *budget) folder {
	name, head := readSkillFile(p)
	f := folder{main: &textFile{name, markdown, readBlocks(head.Body, head.BodyLine, b)}, head: head}
	var documents, rest []*textFile
	for _, file := range model.SortFiles(p.Files) {
		language := languageOf(file)
		if file.Path == name || language == "" || !b.spend(len(file.Data)) {
			continue
		}
		text, err := frontmatter.Decode(file.Data)
		if err != nil { // A stray byte must not hide a script's commands.
			text = strings.NewReplacer("\x00", "", "\r", "").Replace(strings.ToValidUTF8(string(file.Data), "?"))
		}
		if language == markdown {
			documents = append(documents, &textFile{file.Path, language, readBlocks(text, 1, b)})
		} else {
			rest = append(rest, &textFile{file.Path, language, []block{{kind: codeBlock, language: language, text: text, line: 1}}})
		}
	}
	f.files = slices.Concat([]*textFile{f.main}, documents, rest)
	return f
}

// languageOf goes by the shebang, then by the suffix, for all but the files of tasks. It returns "" for an asset.
func languageOf(file model.File) string {
	switch name := strings.ToLower(path.Base(file.Path)); {
	case name == "makefile", name == "gnumakefile", path.Ext(name) == ".mk", path.Ext(name) == ".make", strings.HasPrefix(name, "makefile.") && !isDocumentSuffix(path.Ext(name)[1:]):
		return makeTasks
	case name == "justfile", name == ".justfile", path.Ext(name) == ".just":
		return justTasks
	case name == "package.json":
		return packageTasks
	}
	if line, _, _ := bytes.Cut(bytes.TrimPrefix(file.Data, []byte("\ufeff")), []byte("\n")); bytes.HasPrefix(line, []byte("#!")) {
		for word := range strings.FieldsSeq(string(line[2:])) {
			if language := scriptLanguage(strings.TrimRight(path.Base(word), "0123456789.")); language != "" {
				return language
			}
		}
	}
	switch suffix := strings.TrimPrefix(strings.ToLower(path.Ext(file.Path)), "."); {
	case isDocumentSuffix(suffix):
		return markdown
	case isDataSuffix(suffix):
		return data
	default:
		return scriptLanguage(suffix)
	}
}

// scriptLanguage knows a language by its suffix, its interpreter or its fence's tag.
func scriptLanguage(name string) string {
	switch {
	case isPython(name):
		return python
	case isJavaScript(name):
		return javascript
	case isShell(name):
		return "sh"
	}
	return ""
}

// isShell reports whether a fence's tag, or an interpreter's name, stands for shell commands.
func isShell(language string) bool { return isShellTag(language) || isConsole(language) }

// isPlain reports whether a fence's tag leaves open what the fence holds.
func isPlain(language string) bool { return language == "" || isPlainTag(language) }

// hooks returns the commands of the frontmatter's hooks.
func (f folder) hooks(skillFile string, b *budget) []snippet {
	var found []snippet
	var walk func(key string, value any)
	walk = func(key string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for _, inner := range slices.Sorted(maps.Keys(value)) {
				walk(inner, value[inner])
			}
		case []any:
			for _, item := range value {
				walk(key, item)
			}
		case string:
			if !isHookSetting(key) && b.spend(stepCost+4*f.head.BodyLine+min(len(skillFile), maxHeadBytes)/16) {
				found = append(found, snippet{text: value, line: f.hookLine(skillFile, value), unattended: true})
			}
		}
	}
	walk("hooks", f.head.Fields["hooks"])
	return found
}

func (f folder) hookLine(skillFile, command string) int {
	start := f.head.Lines["hooks"]
	opening, _, _ := strings.Cut(command, "\n")
	opening = opening[:strings.IndexAny(opening+`"`, `"'\`)]
	number := 0
	for line := range strings.Lines(skillFile) {
		if number++; number >= f.head.BodyLine {
			break
		}
		if number >= start && opening != "" && strings.Contains(line, opening) {
			return number
		}
	}
	return start
}
