package shell

import (
	"cmp"
	"path"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

const (
	// hole stands for unknown text within a value. No argument or file name can hold this byte.
	hole = "\x00"
	// unnamedRoot is the root of a workspace whose place is not known.
	unnamedRoot = "/(workspace)"
)

// workspace turns the paths that a command spells into the form of Target.Path. In between, a
// path is "full": absolute, or starting with "~" or a hole.
type workspace struct {
	root string
	// home is the agent's unusual home folder, or else the home folder that holds root, if one does.
	home string
}

// Resolve returns a path in the form of Target.Path. cwd is absolute or relative to the root.
func Resolve(path, cwd, workspaceRoot string) string {
	space, dir := locate(workspaceRoot, cwd, "")
	return space.relative(space.join(dir, slashed(path)))
}

func locate(root, cwd, home string) (space workspace, fullCwd string) {
	root, cwd = slashed(root), slashed(cwd)
	if root == "" && path.IsAbs(cwd) {
		root = cwd
	}
	if !path.IsAbs(root) {
		root = unnamedRoot
	}
	root = path.Clean(root)
	space = workspace{root: root, home: cmp.Or(glob.UnusualHome(home, root), usualHomeOf(root))}
	return space, space.join(root, cwd)
}

// slashed rewrites a Windows path, C:\repo, as the shells there spell it, /c/repo.
func slashed(name string) string {
	if len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/') {
		return "/" + strings.ToLower(name[:1]) + strings.ReplaceAll(name[2:], `\`, "/")
	}
	return name
}

// homeOf returns the home folder that holds a full path, if any.
func (s workspace) homeOf(full string) string {
	if _, ok := below(s.home, full); ok && s.home != "" {
		return s.home
	}
	return usualHomeOf(full)
}

func usualHomeOf(full string) string {
	if _, ok := below("/root", full); ok {
		return "/root"
	}
	for _, homes := range [...]string{"/home/", "/Users/", "/c/Users/"} {
		if rest, ok := strings.CutPrefix(full, homes); ok {
			user, _, _ := strings.Cut(rest, "/")
			return full[:len(homes)+len(user)]
		}
	}
	return ""
}

// below returns name relative to dir, if it is dir or lies under it.
func below(dir, name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, dir)
	switch {
	case !ok:
		return "", false
	case rest == "":
		return ".", true
	case dir == "/":
		return rest, true
	}
	return rest[1:], rest[0] == '/'
}

func (s workspace) join(cwd, name string) string {
	switch {
	case name == "" || name == ".":
		return cwd
	case name[0] == '/':
		return path.Clean(name)
	case name[0] == hole[0]:
		return name
	case name == "~" || strings.HasPrefix(name, "~/"):
		if s.home != "" {
			return path.Clean(s.home + name[1:])
		}
	default:
		name = cwd + "/" + name
	}
	full := path.Clean(name)
	if full[0] != '/' && full[0] != name[0] { // ".." left a folder whose place is not known.
		return hole + "/" + full
	}
	return full
}

// inWorkspace spells a path from the root so that a folder named ~ is not taken for the home folder.
func inWorkspace(rest string) string {
	if rest == "~" || strings.HasPrefix(rest, "~/") {
		return "./" + rest
	}
	return rest
}

func (s workspace) relative(full string) string {
	if rest, ok := below(s.root, full); ok {
		return inWorkspace(rest)
	}
	if rest, ok := below(s.home, full); ok && s.home != "" {
		return path.Join("~", rest)
	}
	return full
}

// recorder collects effects.
type recorder struct {
	model.Effects
	budget
	space workspace
	// toolset is never nil.
	toolset *model.Toolset
	// facts is nil when the caller has none to give. Their paths start from startDir.
	facts    *model.LocalFacts
	startDir string
	// runsFiles is set once the action runs a file whose text is known, and followsFiles in the analysis that reads those.
	runsFiles, followsFiles bool
	// place is the line of a file that is being followed, or nil.
	place *model.ScriptLine
	tasks []task
}

// add records a target at a full path, under each name that a rule may know it by.
func (r *recorder) add(list *[]model.Target, full string, t model.Target) {
	if !r.spend(len(full)) || isDevice(full) {
		return
	}
	if t.Certainty != model.Exact {
		full = withinBraceLimit(full)
	}
	if strings.Contains(full, hole) {
		r.addUnresolved(list, full, t)
		return
	}
	if rest, inside := below(r.space.root, full); inside {
		t.Path = inWorkspace(rest)
		r.record(list, t)
		if r.space.home == r.space.root {
			t.Path = path.Join("~", rest)
			r.record(list, t)
		}
		return
	}
	if home := r.space.homeOf(full); home != "" {
		t.Path = "~" + full[len(home):]
		r.record(list, t)
	}
	t.Path = full
	r.record(list, t)
	if inner, ok := r.space.coveredPart(full, t); ok {
		t.Path = inner
		r.record(list, t)
	}
}

// coveredPart returns the part of the workspace that a target outside it covers, as "rm -rf .." does.
func (s workspace) coveredPart(full string, t model.Target) (string, bool) {
	if t.Certainty == model.Exact {
		_, above := below(full, s.root)
		return ".", above && t.Recursive
	}
	pattern, root := strings.TrimPrefix(full, "/"), s.root[1:]
	for root != "" {
		if pattern == "" {
			return ".", t.Recursive
		}
		segment, rest, _ := strings.Cut(pattern, "/")
		if segment == "**" {
			return pattern, true
		}
		var name string
		name, root, _ = strings.Cut(root, "/")
		if !glob.Match(segment, name) {
			return "", false
		}
		pattern = rest
	}
	return path.Clean(pattern), pattern != "" || t.Recursive
}

// addUnresolved keeps what a path with holes still shows: "docs/$NAME" may be anything in docs,
// and "$ROOT/docs/a.md" may be the workspace's docs/a.md. A bare "$FILE" shows nothing.
func (r *recorder) addUnresolved(list *[]model.Target, full string, t model.Target) {
	first := strings.Index(full, hole)
	if t.Certainty != model.WholeTree {
		t.Certainty = model.Possible
	}
	if first > 0 && full[:first] != r.space.root+"/" && full[:first] != "/" {
		dir := full[:strings.LastIndexByte(full[:first], '/')+1]
		if !strings.HasPrefix(r.space.root, dir) || dir == r.space.root {
			r.add(list, fillHoles(full), t)
			return
		}
	}
	unknown := t
	unknown.Certainty = model.Unknown
	r.record(list, unknown)
	// A script's own folders are mostly unknown, and it cannot be asked to spell them out.
	if _, tail, ok := strings.Cut(full[first:], "/"); ok && r.place == nil {
		tail = path.Clean("/" + tail)[1:] // Past "..", the folder is as unknown as before.
		if head, _, _ := strings.Cut(tail, "/"); head != "" && !strings.ContainsAny(head, "*?["+hole) {
			r.add(list, r.space.join(r.space.root, fillHoles(tail)), t)
		}
	}
}

func fillHoles(name string) string {
	for strings.Contains(name, hole+hole) {
		name = strings.ReplaceAll(name, hole+hole, hole)
	}
	return strings.ReplaceAll(name, hole, "*")
}

// isDevice reports whether a path is a stream and no file. A disk, /dev/sda, is a file.
func isDevice(full string) bool {
	rest, ok := strings.CutPrefix(full, "/dev/")
	if !ok {
		return strings.HasPrefix(full, "/proc/self/fd/")
	}
	name, _, _ := strings.Cut(rest, "/")
	return listed("null zero full random urandom stdin stdout stderr tty pts fd tcp udp", name)
}

func hasGlob(text string) bool {
	if strings.ContainsAny(text, "*?") {
		return true
	}
	open := strings.IndexByte(text, '[')
	return open >= 0 && strings.IndexByte(text[open:], ']') > 1
}

// looksLikeFile reports whether a name has a suffix, which folders seldom do.
func looksLikeFile(name string) bool {
	base := name[strings.LastIndexByte(name, '/')+1:]
	dot := strings.LastIndexByte(base, '.')
	return dot > 0 && dot < len(base)-1 && base[dot:] != ".d" && !isDigits(base[dot+1:])
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// listed reports whether a space-separated list holds a word.
func listed(list, name string) bool {
	for from := 0; name != ""; {
		i := strings.Index(list[from:], name)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(name)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return !strings.Contains(name, " ")
		}
		from = end
	}
	return false
}
