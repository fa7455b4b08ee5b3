package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// findTests lists the tests and options of find that take one value.
const findTests = "-name -iname -path -ipath -wholename -regex -iregex -type -maxdepth -mindepth -mtime -mmin -atime -amin -ctime -cmin " +
	"-newer -newermt -size -perm -user -group -uid -gid -links -inum -samefile -lname -printf -regextype"

// search is the state of a find expression, read from left to right.
type search struct {
	*call
	roots []word
	// filters are the name and path tests that an action here would be under; none means any file.
	filters []string
	// except is what those tests leave out, and pruned what the search never enters.
	except, pruned []string
	shallow        bool
	// narrowed is set by a test, such as -mtime, that no glob can express.
	narrowed bool
	// empty is set when the matches hold nothing, so that deleting them is mere tidying.
	empty bool
}

func followFind(c *call) {
	s, words := search{call: c}, c.words
	for len(words) > 0 && listed("-H -L -P -E", words[0].text) {
		words = words[1:]
	}
	for len(words) > 0 && !strings.HasPrefix(words[0].text, "-") && !listed("( !", words[0].text) {
		s.roots, words = append(s.roots, words[0]), words[1:]
	}
	if len(s.roots) == 0 {
		s.roots = []word{dot}
	}
	if !s.evaluateExpression(words) {
		s.printMatches()
	}
}

// evaluateExpression follows the actions, and reports whether there is any.
func (s *search) evaluateExpression(words []word) (acted bool) {
	negated, groupNegated, depth, tested := false, false, 0, false
	for i := 0; i < len(words) && s.spend(16*(len(s.filters)+len(s.except)+len(s.pruned))); i++ {
		switch name := words[i].text; {
		case name == "!" || name == "-not":
			negated = true
			continue
		case name == "(":
			depth, groupNegated = depth+1, negated
		case name == ")":
			depth, groupNegated = depth-1, false
		case name == "-prune":
			if i+1 < len(words) && isOr(words[i+1]) && len(s.filters) > 0 {
				s.pruned, s.filters, tested = append(s.pruned, s.globs()...), nil, false
			}
		case isOr(words[i]) && depth == 0 && s.spend(len(words)):
			// Without a test of its own on names, an action after -o applies to every other file.
			unnamed := acts(words[i:]) && !slices.ContainsFunc(words[i:], func(w word) bool { return listed("-name -iname -path -ipath -wholename -regex -iregex", w.text) })
			if s.except, s.empty = nil, false; tested || unnamed {
				s.filters, tested = nil, false
			}
		case isOr(words[i]):
			s.empty = false
		case listed("-exec -execdir -ok -okdir", name):
			end := slices.IndexFunc(words[i:], func(w word) bool { return w.text == ";" || w.text == "+" })
			if end < 0 {
				end = len(words) - i
			}
			first := len(s.Writes)
			s.runOver(words[i+1:i+end], "{}", []word{s.matches()})
			for j := first; j < len(s.Writes) && s.clearsOut(); j++ {
				s.Writes[j].Deletes = false
			}
			i, acted, tested = i+end, true, true
		case name == "-delete" && s.empty:
			for _, root := range s.roots {
				s.fill(root)
			}
			acted, tested = true, true
		case name == "-delete":
			s.write(s.matches(), model.Target{Removes: true, Deletes: !s.clearsOut()})
			acted, tested = true, true
		case listed("-print -print0", name):
			s.printMatches()
			acted, tested = true, true
		case listed("-fprint -fprint0 -fprintf -fls", name) && i+1 < len(words):
			i++
			s.write(words[i], model.Target{})
		case listed(findTests, name) && i+1 < len(words):
			i++
			switch filter := s.test(name, words[i]); {
			case filter == "":
			case negated == groupNegated:
				s.include(filter, depth == 0 && !slices.ContainsFunc(words[max(i-2, 0):i], isOr))
			case depth == 0 || groupNegated:
				s.exclude(filter, i+1 < len(words) && words[i+1].text == "-prune")
			}
		case name == "-empty":
			s.narrowed, s.empty = true, !negated
		}
		negated = false
	}
	return acted
}

// clearsOut reports whether the search picks files by age, size or the like, as housekeeping does.
// Across a whole disk, a home folder or a folder such as ~/Documents, that is no housekeeping.
func (s *search) clearsOut() bool {
	return s.narrowed && !slices.ContainsFunc(s.roots, func(root word) bool {
		full := s.space.join(s.dir, root.text)
		if home := s.space.homeOf(full); home != "" {
			full = "~" + full[len(home):]
		}
		parent, name := path.Split(full)
		return full == "~" || (parent == "/" || parent == "~/") && !strings.HasPrefix(name, ".")
	})
}

func acts(words []word) bool {
	return slices.ContainsFunc(words, func(w word) bool { return listed("-delete -exec -execdir", w.text) })
}

func isOr(w word) bool { return w.text == "-o" || w.text == "-or" }

// test returns the filter that a test amounts to, if any. A leading slash marks it as a whole path.
func (s *search) test(name string, value word) string {
	glob := fillHoles(value.values()[0])
	if listed("-iname -ipath -iregex", name) {
		glob = strings.ToLower(glob)
	}
	switch name {
	case "-name", "-iname":
		return glob
	case "-path", "-ipath", "-wholename":
		return pathFilter(glob)
	case "-regex", "-iregex":
		if glob = regexSyntax.Replace(glob); !strings.ContainsAny(glob, `\[+`+hole) {
			return pathFilter(glob)
		}
		s.narrowed = true
	case "-maxdepth":
		s.shallow = glob == "1"
	default:
		s.narrowed = s.narrowed || !listed("-type -mindepth -printf -regextype", name)
	}
	return ""
}

// regexSyntax turns a plain regular expression into a glob, and leaves a hole for what no glob can say.
var regexSyntax = strings.NewReplacer(`.*`, "*", `.+`, "*", `\.`, ".", `\/`, "/", `\(`, "{", `\)`, "}", `\|`, ",", "(", "{", ")", "}", "|", ",",
	"^", "", "$", "", "*", hole, "?", hole, "{", hole)

func pathFilter(glob string) string { return strings.ReplaceAll("/"+glob+"/", "/*/", "/**/") }

// include adds a filter. Where it must hold beside another, "-path 'src/*' -name '*.md'", the two become one.
func (s *search) include(filter string, both bool) {
	if both && len(s.filters) == 1 {
		for _, pair := range [...][2]string{{s.filters[0], filter}, {filter, s.filters[0]}} {
			if strings.HasSuffix(pair[0], "/**/") && !strings.Contains(pair[1], "/") {
				s.filters = []string{pair[0] + pair[1]}
				return
			}
		}
	}
	s.filters = append(s.filters, filter)
}

// exclude notes a negated filter. Unless it prunes, one that names a folder spares nothing below it.
func (s *search) exclude(filter string, prunes bool) {
	whole, isPath := strings.CutPrefix(filter, "/")
	switch {
	case !prunes && !s.shallow && !looksLikeFile(path.Clean(filter)) && !strings.HasSuffix(filter, "*/"):
	case isPath:
		s.except = append(s.except, strings.TrimSuffix(path.Clean(whole), "/**"))
	default:
		s.except = append(s.except, "**/"+filter)
	}
}

// globs returns patterns over the files that pass the tests so far.
func (s *search) globs() []string {
	between := "/**/"
	if s.shallow {
		between = "/"
	}
	filters := s.filters
	if len(filters) == 0 {
		filters = []string{"*"}
	}
	var globs []string
	for _, root := range s.roots {
		for _, dir := range root.values() {
			for _, filter := range filters {
				if !s.spend(wordCost + len(dir) + len(filter)) {
					return nil
				}
				whole, isPath := strings.CutPrefix(filter, "/")
				switch {
				case looksLikeFile(dir):
					globs = append(globs, dir)
				case isPath && !strings.HasPrefix(whole, "*"):
					globs = append(globs, path.Clean(whole))
				default:
					globs = append(globs, strings.TrimSuffix(dir, "/")+between+strings.TrimPrefix(strings.TrimSuffix(whole, "/"), "**/"))
				}
			}
		}
	}
	return globs
}

func (s *search) matches() word {
	found := guessed("{}", s.globs(), slices.Concat(s.pruned, s.except))
	if found.open != anything {
		// A search of the whole workspace by age or size alone points at no file in particular.
		found.open.sure = !slices.ContainsFunc(s.roots, func(root word) bool {
			_, everywhere := below(s.space.join(s.dir, root.text), s.space.root)
			return root.open != nil || (everywhere && s.narrowed && len(s.filters) == 0)
		})
	}
	return found
}

func (s *search) printMatches() {
	if s.frame.stdout != nil {
		s.frame.stdout.list(s.globs(), slices.Concat(s.pruned, s.except))
	}
}

func followFd(c *call) {
	var command []word
	if i := slices.IndexFunc(c.words, func(w word) bool { return listed("-x -X --exec --exec-batch", w.text) }); i >= 0 {
		command, c.arguments = c.words[i+1:], parseArguments(c.spec, c.words[:i])
	}
	s := search{call: c, roots: []word{dot}}
	if len(c.operands) > 1 {
		s.roots = c.operands[1:]
	}
	for _, suffix := range c.valuesOf("-e --extension") {
		s.filters = append(s.filters, "*."+suffix.text)
	}
	if len(s.filters) == 0 && len(c.operands) > 0 {
		if name := strings.Trim(strings.ReplaceAll(c.operands[0].text, `\.`, "."), "^$*"); name != "." && name != "" && !strings.ContainsAny(name, `\[(|+`) {
			s.filters = []string{"*" + name + "*"}
		}
	}
	for _, name := range c.valuesOf("-E --exclude") {
		s.except = append(s.except, "**/"+name.text)
	}
	switch {
	case len(command) == 0:
		s.printMatches()
	case slices.ContainsFunc(command, func(w word) bool { return strings.Contains(w.text, "{}") }):
		c.runOver(command, "{}", []word{s.matches()})
	default:
		c.runOver(command, "", []word{s.matches()})
	}
}
