package constitution

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// ReadDir reads a governance folder, and the rule files and skills under its include roots, into a
// set of files that stands alone. The roots are those of charter.yaml, which are relative to dir,
// and includeRoots. The problems are those of reading, and Build does not repeat them; if any is
// an error, the set is incomplete and must not be published.
func ReadDir(dir string, includeRoots []string) ([]model.File, []model.Problem) {
	r := &dirReader{report: &report{}, files: map[string][]byte{}}
	var err error
	if r.own, err = openTree(dir); err != nil {
		r.errorf(model.Position{File: dir}, "cannot read the governance folder: %v", err)
		return []model.File{}, r.sorted()
	}
	r.readOwn()
	r.readSources()
	r.readRoots(includeRoots)
	r.reportStrays()
	files := make([]model.File, 0, len(r.files))
	for _, name := range sortedKeys(r.files) {
		files = append(files, model.File{Path: name, Data: r.files[name]})
	}
	return files, r.sorted()
}

type dirReader struct {
	*report
	own   *tree
	roots []*tree
	files map[string][]byte
	size  int
	full  bool
}

func (r *dirReader) has(name string) bool {
	_, found := r.files[name]
	return found
}

// keep adds a file to the set, until that is full.
func (r *dirReader) keep(name string, data []byte) {
	if r.full || r.has(name) {
		return
	}
	if r.size += len(data); r.size > MaxRevisionBytes || len(r.files) == MaxFiles {
		r.full = true
		r.errorf(model.Position{File: shown(name)}, "reading stopped here: a folder and its includes may hold %d MiB in %d files", MaxRevisionBytes>>20, MaxFiles)
		return
	}
	r.files[name] = data
}

// isPart reports whether a path is one that the governance folder reserves.
func isPart(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top == rulesDir || top == skillsDir || top == includedDir || slices.Contains(topFiles, name)
}

func (r *dirReader) readOwn() {
	r.own.walk(".", func(f found) bool {
		if f.name != "." && !isPart(f.name) || r.full {
			return false
		}
		switch {
		case f.isDir:
		case under(f.name, includedDir) && isLocalName(f.name): // An export of an older revision may hold one.
			r.warnf(model.Position{File: printable(f.name)}, notPublished, whyLocal)
		default:
			r.readOwnFile(f)
		}
		return true
	})
}

func (r *dirReader) readOwnFile(f found) {
	var data []byte
	if f.err == nil {
		data, f.err = r.own.read(f.name)
	}
	if f.err != nil {
		r.errorf(model.Position{File: printable(f.name)}, "refused: %v", f.err)
		return
	}
	r.keep(f.name, data)
}

// text returns a file that has been read. Build reports its faults.
func (r *dirReader) text(name string) string {
	text, _ := frontmatter.Decode(r.files[name])
	return text
}

// readSources reads the canonical sources that are kept outside rules/ and skills/.
func (r *dirReader) readSources() {
	registry, _ := new(report).readRegistry(RegistryFile, r.text(RegistryFile))
	for _, g := range registry {
		name := g.source.name
		if checkPath(name) != nil || isPart(name) {
			continue
		}
		if _, info, err := r.own.resolve(name); errors.Is(err, errLinkLeaves) || err == nil && !info.IsDir() {
			r.readOwnFile(found{name: name})
		}
	}
}

// maxStrayNotes is how many files of no interest are named before the rest are only counted.
const maxStrayNotes = 20

// reportStrays lists the files of the folder that were left out of the set.
func (r *dirReader) reportStrays() {
	if slices.ContainsFunc(r.roots, func(root *tree) bool { return root.dir == r.own.dir }) {
		r.reportTopStrays()
		return
	}
	notes := 0
	r.own.walk(".", func(f found) bool {
		if isPart(f.name) || r.has(f.name) || f.name == "." || r.isRoot(f.name) {
			return false
		}
		if f.isDir {
			return !f.isLink
		}
		var stray report
		r.reportStrayOnDisk(&stray, f.name)
		if stray.counts[model.SeverityNote] > 0 {
			if isHousekeeping(f.name) {
				return false
			}
			if notes++; notes > maxStrayNotes {
				return false
			}
		}
		r.include(stray.problems)
		return false
	})
	if notes > maxStrayNotes {
		r.notef(model.Position{}, "%d more files are not read: they are no rule, skill or canonical source", notes-maxStrayNotes)
	}
}

// reportTopStrays serves a folder that is its own include root, where other files are expected.
func (r *dirReader) reportTopStrays() {
	r.own.walk(".", func(f found) bool {
		if !f.isDir && !isPart(f.name) && !r.has(f.name) {
			var stray report
			if r.reportStrayOnDisk(&stray, f.name); stray.errors() > 0 {
				r.include(stray.problems)
			}
		}
		return false
	})
}

func (r *dirReader) reportStrayOnDisk(into *report, name string) {
	var data []byte
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".mdc", ".markdown", ".txt", ".yaml", ".yml", "":
		data, _ = r.own.read(name) // One that cannot be read is still reported, by its name.
	}
	into.reportStray(model.Position{File: printable(name)}, name, data, r.has)
}

func (r *dirReader) isRoot(name string) bool {
	return slices.ContainsFunc(r.roots, func(root *tree) bool {
		inside, ok := r.own.relative(root.dir)
		return ok && inside == name
	})
}

// isHousekeeping reports whether a file is one that any repository has.
func isHousekeeping(name string) bool {
	stem := strings.ToUpper(strings.TrimSuffix(name, path.Ext(name)))
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"README", "LICENSE", "CODEOWNERS", "CHANGELOG"}, stem)
}

// ReadSkill reads a skill's folder. It refuses links, since what is approved must be what is installed.
func ReadSkill(dir string) ([]model.File, error) {
	t, err := openTree(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	files, err := t.readSkill(".", false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if !slices.ContainsFunc(files, func(f model.File) bool { return f.Path == model.SkillFile }) {
		i := slices.IndexFunc(files, func(f model.File) bool { return strings.EqualFold(f.Path, model.SkillFile) })
		if i < 0 {
			return nil, fmt.Errorf("%s: the folder has no %s", dir, model.SkillFile)
		}
		files[i].Path = model.SkillFile
	}
	return model.SortFiles(files), nil
}

// readSkill reads all the files below dir or, if one is refused, none.
func (t *tree) readSkill(dir string, followLinks bool) ([]model.File, error) {
	var files []model.File
	var refusal error
	size := 0
	t.walk(dir, func(f found) bool {
		if refusal != nil {
			return false
		}
		if f.isLink && f.err == nil && !followLinks {
			f.err = errors.New("it is a link: copy what it points to instead")
		}
		var data []byte
		if f.err == nil && !f.isDir {
			data, f.err = t.read(f.name)
		}
		name := strings.TrimPrefix(f.name, dir+"/")
		switch size += len(data); {
		case f.err != nil:
			refusal = fmt.Errorf("%s is refused: %w", printable(name), f.err)
		case size > MaxRevisionBytes || len(files) == MaxFiles:
			refusal = fmt.Errorf("the skill holds more than %d MiB or %d files", MaxRevisionBytes>>20, MaxFiles)
		case !f.isDir:
			files = append(files, model.File{Path: name, Data: data})
		}
		return refusal == nil
	})
	if refusal != nil {
		return nil, refusal
	}
	return files, nil
}
