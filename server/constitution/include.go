package constitution

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// flagLabel starts the label of a root that is given on the command line. No root of charter.yaml has an "_" in its label.
const flagLabel = "flag_"

// readRoots copies what is under each include root into the set. A copy that the folder already
// holds, as an export does, stands in for a root of charter.yaml.
func (r *dirReader) readRoots(flagged []string) {
	c, _ := new(report).readConfig(ConfigFile, r.text(ConfigFile))
	labels := map[string]bool{}
	for _, root := range c.include {
		label := labelOf(root.name)
		for labels[label] {
			label += "-"
		}
		labels[label] = true
		copyDir := path.Join(includedDir, label)
		if r.has(path.Join(copyDir, rootMarker)) {
			r.notef(root.at, "include: %.200q is read from its copy in %s; delete that folder to read the root itself", root.name, copyDir)
			continue
		}
		dir := filepath.FromSlash(strings.ReplaceAll(root.name, `\`, "/"))
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(r.own.dir, dir)
		}
		r.keep(path.Join(copyDir, rootMarker), []byte("This folder is a copy of an include root of charter.yaml, and is read in its place.\n"))
		r.readRoot(root, dir, copyDir)
	}
	if len(flagged) > 0 {
		maps.DeleteFunc(r.files, func(name string, _ []byte) bool { return strings.HasPrefix(name, includedDir+"/"+flagLabel) })
	}
	for i, dir := range flagged {
		r.readRoot(mention{name: dir, at: model.Position{File: dir}}, dir, path.Join(includedDir, flagLabel+strconv.Itoa(i+1)))
	}
}

var notLabel = regexp.MustCompile(`[^a-z0-9]+`)

// labelOf names a root's copy after the way in which charter.yaml writes the root: "../web" is "up-web".
func labelOf(root string) string {
	label := notLabel.ReplaceAllString(strings.ToLower(strings.ReplaceAll(root, "..", "up")), "-")
	return cmp.Or(strings.Trim(label[max(len(label)-maxNameLength, 0):], "-"), "here")
}

func (r *dirReader) readRoot(root mention, dir, copyDir string) {
	t, err := openTree(dir)
	if err != nil {
		r.errorf(root.at, "cannot read the include root %.200q: %v", root.name, err)
		return
	}
	if slices.ContainsFunc(r.roots, func(other *tree) bool { return other.dir == t.dir }) {
		return
	}
	r.roots = append(r.roots, t)
	w := &rootReader{dirReader: r, tree: t, copyDir: copyDir, prefix: contextOf(t), imported: map[string]int{}, private: newPrivateFiles(t)}
	w.ownDir, w.holdsOwn = t.relative(r.own.dir)
	before := len(r.files)
	if w.holdsSkill(".") && w.prefix != "" {
		w.readSkill(".")
	} else {
		t.walk(".", w.visit)
	}
	for _, name := range sortedKeys(w.misnamed) {
		if !r.has(w.stored(name)) {
			r.warnf(w.at(name), "not read: %s", w.misnamed[name])
		}
	}
	w.reportPrivate(root)
	if len(r.files) == before && !r.full {
		r.warnf(root.at, "no rule file or skill was found under the include root %.200q", root.name)
	}
}

// contextOf returns the end of a root's own path where that says what the files in it are, as
// ".claude/rules" and the name of a skill's folder do.
func contextOf(t *tree) string {
	dir := filepath.ToSlash(t.dir)
	for _, f := range formats {
		if f.home != "" && strings.HasSuffix(dir, "/"+f.home) {
			return f.home
		}
	}
	if data, err := t.read(model.SkillFile); err == nil {
		doc, _ := frontmatter.Read(data)
		if name := doc.Text("name"); isSkillName(name) {
			return name
		}
		return path.Base(dir)
	}
	return ""
}

// rootReader reads one include root. What it cannot read is a warning, since it guards nothing.
type rootReader struct {
	*dirReader
	tree            *tree
	copyDir, prefix string
	// ownDir is the governance folder, where that is inside the root.
	ownDir   string
	holdsOwn bool
	misnamed map[string]string
	// imported gives the least depth at which each file has been imported.
	imported map[string]int
	private  *privateFiles
}

func (w *rootReader) stored(name string) string { return path.Join(w.copyDir, w.prefix, name) }

func (w *rootReader) at(name string) model.Position {
	return model.Position{File: printable(path.Join(w.prefix, name))}
}

// copiedCode matches the folders of a repository that hold other projects or other checkouts.
var copiedCode = regexp.MustCompile(`(^|/)(vendor|venv|\.claude/worktrees|\.worktrees|` + includedDir + `)$`)

// toolPath matches the paths that are set aside for rules and skills.
var toolPath = regexp.MustCompile(`(^|/)(\.claude|\.cursor|\.agents|\.github/instructions|skills)(/|$)`)

func (w *rootReader) visit(f found) bool {
	source := path.Join(w.prefix, f.name)
	switch {
	case w.full || w.isOwn(f.name):
	case f.err != nil:
		if !f.isLink || formatOf(source) != nil || toolPath.MatchString(source) {
			w.warnf(w.at(f.name), "not read: %v", f.err)
		}
	case f.isDir:
		return w.visitDir(f, source)
	case formatOf(source) != nil:
		w.readRule(f.name, formatOf(source).imports, 0)
	case isSkillMain(source):
		w.warnf(w.at(f.name), "not read: a skill is a folder of its own that holds a %s", model.SkillFile)
	case misnamed(source) != "":
		if w.misnamed == nil {
			w.misnamed = map[string]string{}
		}
		w.misnamed[f.name] = misnamed(source)
	}
	return false
}

func (w *rootReader) visitDir(f found, source string) bool {
	inRules := formatOf(source+"/x.md") != nil || misnamed(source+"/x") != ""
	switch {
	case inRules:
		return true
	case f.isLink && !toolPath.MatchString(source):
		return false // Its target is inside the root, and is read under its own name.
	case w.holdsSkill(f.name):
		w.readSkill(f.name)
		return false
	}
	return !copiedCode.MatchString(source)
}

// isOwn reports whether a path is read as part of the governance folder.
func (w *rootReader) isOwn(name string) bool {
	if w.ownDir == "." {
		return isPart(name)
	}
	return w.holdsOwn && name == w.ownDir
}

func (w *rootReader) holdsSkill(dir string) bool {
	entries, _ := os.ReadDir(filepath.Join(w.tree.dir, filepath.FromSlash(dir))) // The walk reports a folder that cannot be listed.
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() && isSkillMain(e.Name()) })
}

func (w *rootReader) readSkill(dir string) {
	if w.private.leavesOut(path.Join(dir, model.SkillFile)) {
		return
	}
	files, err := w.tree.readSkill(dir, true)
	if err != nil {
		w.warnf(w.at(path.Join(dir, model.SkillFile)), "the skill is not read: %v", err)
	}
	for _, file := range files {
		if name := path.Join(dir, file.Path); !w.private.leavesOut(name) {
			w.keep(w.stored(name), file.Data)
		}
	}
}

// readRule reads a rule file, or a file that one imports at some depth.
func (w *rootReader) readRule(name string, followImports bool, depth int) {
	if least, seen := w.imported[name]; seen && least <= depth || w.private.leavesOut(name) {
		return
	}
	data, err := w.tree.read(name)
	if err != nil {
		w.warnf(w.at(name), "not read: %v", err)
		return
	}
	w.keep(w.stored(name), data)
	if !followImports || depth == maxImportDepth {
		return
	}
	w.imported[name] = depth
	text, _ := frontmatter.Decode(data) // Build reports a file that is not text.
	for _, imp := range atImports(name, text) {
		if imp.file != "" && w.tree.isFile(imp.file) {
			w.readRule(imp.file, true, depth+1)
		}
	}
}
