package hook

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// MaxPathBytes is the API's bound on a path.
	MaxPathBytes = 4096
	// maxFilesMoved bounds how much of a folder is followed to its new place, the shallowest files first.
	maxFilesMoved = 2000
)

// Folders says where an MCP server's paths lead. MCP does not tell, so every likely reading is judged.
type Folders struct {
	// Root is the session's workspace.
	Root string
	// Bases are the folders from which a relative path may start, the likeliest first.
	Bases []string
	// Served are the folders that the server was given, and Trees the workspaces that hold them or the caller.
	Served, Trees []string
}

// Names returns a path, the file that it leads to and the names on the way. Rules' paths start at the root,
// so a file of another workspace is also named by the same path under the root.
func (f Folders) Names(base, path string) []string {
	var names []string
	// Some servers, and some file systems, take either spelling of an accent.
	for _, spelling := range Distinct([]string{path, norm.NFC.String(path), norm.NFD.String(path)}) {
		if target, others := Locate(base, spelling); spelling == path || len(others) > 0 {
			names = append(append(names, others...), target)
		}
	}
	trees := f.Trees
	if tree, linked := repository(names[len(names)-1]); linked || tree != "" && f.servesApart(tree) {
		trees = append(slices.Clip(trees), tree)
	}
	for _, name := range slices.Clone(names) {
		for _, tree := range trees {
			if rootIsNearer := Within(f.Root, tree) && Within(name, f.Root); Within(name, tree) && !rootIsNearer {
				names = append(names, filepath.Join(f.Root, strings.TrimPrefix(name, tree)))
			}
		}
	}
	return Distinct(names)
}

// servesApart reports whether a repository is one that the server was given, and no part of the root's own.
func (f Folders) servesApart(tree string) bool {
	if tree == f.Root || !slices.ContainsFunc(f.Served, func(folder string) bool { return Within(tree, folder) }) {
		return false
	}
	own, _ := repository(f.Root)
	return own == "" || !Within(tree, own)
}

// ToolFiles adds to the check of an MCP call the other names that its files may have. They are aliases, which can only make a verdict stricter.
type ToolFiles struct {
	Folders
	// Request's action runs in the first of the bases.
	Request *charterv1.CheckActionRequest
	Explain Explainer
	// Texts are the strings of the call that could be paths.
	Texts  []string
	judged map[Touch]bool
}

// Touch is a read or a write of an absolute path.
type Touch struct {
	Path   string
	Writes bool
}

// AddText notes a string of the call. It returns it as a path, or "" if it is too long for one.
func (f *ToolFiles) AddText(text string) (path string) {
	if len(text) > MaxPathBytes {
		text = filepath.Clean(text) // A server may tidy a path that is too long for the system.
	}
	if len(text) > MaxPathBytes || text == "" {
		return ""
	}
	f.Texts = append(f.Texts, text)
	return text
}

// AliasBases has the action judged in each further base, unless none can change what it means.
func (f *ToolFiles) AliasBases(mayRunCode bool) {
	if f.Texts = Distinct(f.Texts); !mayRunCode && !slices.ContainsFunc(f.Texts, func(text string) bool { return !filepath.IsAbs(text) }) {
		f.Bases = f.Bases[:1]
	}
	for _, base := range f.Bases[1:] {
		f.Request.Aliases = append(f.Request.Aliases, &charterv1.Alias{Cwd: base})
	}
}

// AliasFiles adds the other names of the action's files, given what Charter says of it. It returns what Charter says in each base.
func (f *ToolFiles) AliasFiles(ctx context.Context, explained *charterv1.ExplainActionResponse) ([]*charterv1.ExplainActionResponse, error) {
	others, err := f.explainIn(ctx, f.Bases[1:], f.Request.GetAction())
	if err != nil {
		return nil, err
	}
	all := append([]*charterv1.ExplainActionResponse{explained}, others...)
	for i, seen := range all {
		for t := range f.Touches(seen) {
			f.MarkJudged(t)
		}
		f.aliasTargets(f.Bases[i], seen)
	}
	return all, nil
}

// AliasFilesWith adds the files that the call would touch with only some of its arguments, since one that the server
// ignores must not lead the rules away from a file. It returns what Charter says of that call in the first base.
func (f *ToolFiles) AliasFilesWith(ctx context.Context, heeded map[string]any) (_ *charterv1.ExplainActionResponse, err error) {
	action := proto.CloneOf(f.Request.GetAction())
	if action.Arguments, err = client.Arguments(heeded); err != nil {
		return nil, err
	}
	all, err := f.explainIn(ctx, f.Bases, action)
	if err != nil {
		return nil, err
	}
	for i, seen := range all {
		f.aliasTargets(f.Bases[i], seen)
	}
	return all[0], nil
}

// WithoutFolder returns the arguments that a tool with no known schema is sure to heed: all but a working folder.
// A command keeps that, since most shells take one, and `rm *` in another folder is honest work.
func WithoutFolder(arguments map[string]any, explained *charterv1.ExplainActionResponse) map[string]any {
	kept := maps.Clone(arguments)
	if len(explained.GetRuns()) == 0 && len(explained.GetReadTargets())+len(explained.GetWriteTargets()) > 0 {
		maps.DeleteFunc(kept, func(name string, _ any) bool { return NamesFolder(name) })
	}
	return kept
}

// NamesFolder reports whether Charter may take an argument for the working folder.
func NamesFolder(name string) bool {
	name = Letters(name)
	return name == "cwd" || strings.HasPrefix(name, "workdir") || strings.HasPrefix(name, "workingdir")
}

// Letters leaves out whatever Charter ignores in the name of an argument.
func Letters(name string) string {
	return strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func (f *ToolFiles) explainIn(ctx context.Context, bases []string, action *charterv1.Action) (all []*charterv1.ExplainActionResponse, _ error) {
	for _, base := range bases {
		moved := proto.CloneOf(action)
		moved.Cwd = base
		seen, err := f.Explain(ctx, moved)
		if err != nil {
			return nil, err
		}
		all = append(all, seen)
	}
	return all, nil
}

// Touches returns the files that Charter says an action reads and writes.
func (f *ToolFiles) Touches(explained *charterv1.ExplainActionResponse) map[Touch]*charterv1.Target {
	all := map[Touch]*charterv1.Target{}
	for i, target := range slices.Concat(explained.GetReadTargets(), explained.GetWriteTargets()) {
		if target.GetCertainty() != charterv1.Certainty_CERTAINTY_UNKNOWN {
			all[Touch{Absolute(f.Root, target.GetPath()), i >= len(explained.GetReadTargets())}] = target
		}
	}
	return all
}

// aliasTargets adds the other names of an action's files, and what a folder holds under the name that it is moved or copied to.
func (f *ToolFiles) aliasTargets(base string, explained *charterv1.ExplainActionResponse) {
	spellings := map[string][]string{} // Charter tidies a path, but the system applies ".." after following a link.
	for _, text := range f.Texts {
		path := Absolute(base, text)
		spellings[path] = append(spellings[path], text)
	}
	touches, runs := f.Touches(explained), len(explained.GetRuns()) > 0
	// With an order, the same call gets the same message.
	ordered := slices.SortedFunc(maps.Keys(touches), func(a, b Touch) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(strconv.FormatBool(a.Writes), strconv.FormatBool(b.Writes)))
	})
	for _, t := range ordered {
		var names []string
		for _, spelling := range append(spellings[t.Path], t.Path) {
			names = append(names, f.Names(base, spelling)...)
		}
		f.Alias(names, t.Writes)
		if runs || !touches[t].GetRecursive() || !IsFolder(t.Path) {
			continue
		}
		places := slices.DeleteFunc(Distinct(names), func(name string) bool { return !t.Writes || name == t.Path })
		for _, to := range ordered {
			if !t.Writes && to.Writes && to.Path != t.Path {
				places = append(places, f.Names(base, to.Path)...)
			}
		}
		if len(places) == 0 {
			continue
		}
		for _, file := range filesBelow(t.Path) {
			for _, place := range places {
				f.Alias([]string{filepath.Join(place, file)}, true)
			}
		}
	}
}

// MarkJudged notes that the check already covers a read or a write.
func (f *ToolFiles) MarkJudged(t Touch) {
	if f.judged == nil {
		f.judged = map[Touch]bool{}
	}
	f.judged[t] = true
}

// Alias has each name judged as a read or a write, unless it already is.
func (f *ToolFiles) Alias(names []string, writes bool) {
	for _, name := range names {
		t := Touch{name, writes}
		if f.judged[t] || len(name) > MaxPathBytes || strings.ContainsRune(name, 0) {
			continue
		}
		alias := &charterv1.Alias{Reads: name}
		if writes {
			alias = &charterv1.Alias{Writes: name}
		}
		f.MarkJudged(t)
		f.Request.Aliases = append(f.Request.Aliases, alias)
	}
}

// filesBelow returns the paths of what a folder holds, relative to it.
func filesBelow(folder string) (found []string) {
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(folder, queue[0])) // What cannot be read adds nothing.
		for _, entry := range entries {
			if len(found) == maxFilesMoved {
				return found
			}
			if found = append(found, filepath.Join(queue[0], entry.Name())); entry.IsDir() {
				queue = append(queue, found[len(found)-1])
			}
		}
	}
	return found
}
