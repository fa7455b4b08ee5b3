package constitution

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// PacksDir holds one folder of rule files for each pack.
const PacksDir = rulesDir + "/packs"

// Pack is a set of rule files that ships with Charter.
type Pack struct {
	Name string
	// Files have their paths in a governance folder.
	Files []model.File
}

// Packs returns the packs of this build, by name.
func Packs() []Pack {
	var packs []Pack
	for _, file := range Starter() {
		name := packOf(file.Path)
		if name == "" {
			continue
		}
		if len(packs) == 0 || packs[len(packs)-1].Name != name {
			packs = append(packs, Pack{Name: name})
		}
		last := &packs[len(packs)-1]
		last.Files = append(last.Files, file)
	}
	return packs
}

// packOf returns the name of the pack in whose folder a file lies, or "".
func packOf(file string) string {
	below, inPacks := strings.CutPrefix(file, PacksDir+"/")
	name, _, inFolder := strings.Cut(below, "/")
	if !inPacks || !inFolder {
		return ""
	}
	return name
}

// PackState is how a governance folder's copy of a pack file stands to the one of this build.
type PackState string

// The states of a pack file.
const (
	PackCurrent PackState = "current"
	// PackOutdated is a file of another version that nobody has edited.
	PackOutdated PackState = "outdated"
	PackEdited   PackState = "edited"
	// PackEditedOutdated is an edited file whose original has changed since.
	PackEditedOutdated PackState = "edited_outdated"
	PackMissing        PackState = "missing"
	// PackRetired is a file that came with the pack, under a name that the pack does not have.
	PackRetired PackState = "retired"
)

// PackFile is a file of a pack, or of a governance folder's copy of it.
type PackFile struct {
	// File is the version of this build. A retired file has only its path.
	model.File
	State PackState
}

// Compare returns the state of each of the pack's files in a governance folder, and then the retired ones.
func (p Pack) Compare(folder fs.FS) ([]PackFile, error) {
	var files []PackFile
	for _, shipped := range p.Files {
		state, err := stateIn(folder, shipped)
		if err != nil {
			return nil, fmt.Errorf("reading pack %s: %w", p.Name, err)
		}
		files = append(files, PackFile{File: shipped, State: state})
	}
	err := fs.WalkDir(folder, path.Join(PacksDir, p.Name), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isShipped := slices.ContainsFunc(p.Files, func(f model.File) bool { return f.Path == name })
		if isShipped || !entry.Type().IsRegular() || !hasSuffixFold(name, ".md") {
			return nil
		}
		data, err := fs.ReadFile(folder, name)
		if readStamp(data).written != "" {
			files = append(files, PackFile{File: model.File{Path: name}, State: PackRetired})
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading pack %s: %w", p.Name, err)
	}
	return files, nil
}

func stateIn(folder fs.FS, shipped model.File) (PackState, error) {
	switch info, err := fs.Lstat(folder, shipped.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return PackMissing, nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return PackEdited, nil // A link is the user's doing, whatever it leads to.
	}
	data, err := fs.ReadFile(folder, shipped.Path)
	if err != nil {
		return "", err
	}
	latest := readStamp(shipped.Data)
	switch found := readStamp(data); {
	case found == latest:
		return PackCurrent, nil
	case found.unedited(), found.actual == latest.actual:
		return PackOutdated, nil
	case found.written != "" && found.written != latest.written:
		return PackEditedOutdated, nil
	}
	return PackEdited, nil
}

// A pack file carries the checksum of its text as it was shipped, as "pack: git@5b1c0e77a9d2". So
// the file alone shows whether it was edited, whichever release wrote it and however it travelled.
// Users' folders hold these checksums, so the way of making one must never change.
var packLine = regexp.MustCompile(`(?m)^pack:[ \t]*["']?([\w-]+)(?:@([0-9a-f]+))?["']?[ \t]*$`)

const checksumBytes = 6

// stamp holds the checksum that a file's pack line gives, if any, and that of its text as it stands.
type stamp struct{ written, actual string }

func (s stamp) unedited() bool { return s.written != "" && s.written == s.actual }

// readStamp overlooks what editors and git change unasked: the encoding, line endings and the last newline.
func readStamp(data []byte) stamp {
	text, _ := frontmatter.Decode(data) // What is not text has no pack line.
	line := packLine.FindStringSubmatch(text)
	if line == nil {
		return stamp{}
	}
	plain := strings.Replace(text, line[0], "pack: "+line[1], 1)
	sum := sha256.Sum256([]byte(strings.TrimRight(plain, "\n")))
	return stamp{written: line[2], actual: hex.EncodeToString(sum[:checksumBytes])}
}

// StampPackFile returns a pack's rule file with the checksum of its text in its pack line.
func StampPackFile(data []byte) []byte {
	text, _ := frontmatter.Decode(data)
	line := packLine.FindStringSubmatch(text)
	if line == nil {
		return data
	}
	return []byte(strings.Replace(text, line[0], "pack: "+line[1]+"@"+readStamp(data).actual, 1))
}

func (r *rule) readPack(v value) {
	text := v.text()
	if r.Pack, _, _ = strings.Cut(text, "@"); r.Pack == "" && text != "" {
		v.errorf("%.80q names no pack before its checksum", text)
	}
}

// withRoutedRules leaves out the rules that no agent is shown. They compete with no other text,
// and a user who reworded one as lint asked would lose its updates.
func withRoutedRules(c *model.Constitution) *model.Constitution {
	shown := *c
	shown.Rules = slices.DeleteFunc(slices.Clone(c.Rules), func(r model.Rule) bool { return !r.Routed() })
	return &shown
}
