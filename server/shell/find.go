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
	filters, except []string
	shallow         bool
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
	for i := 0; i < len(words) && s.spend(len(s.filters)+len(s.except)); i++ {
		switch name := words[i].text; {
		case name == "!" || name == "-not":
			negated = true
			continue
		case name == "(":
			depth, groupNegated = depth+1, negated
		case name == ")":
			depth, groupNegated = depth-1, false
		case name == "-prune":
			if i+1 < len(words) && listed("-o -or", words[i+1].text) {
				s.except, s.filters, tested = append(s.except, s.globs()...), nil, false
			}
		case (name == "-o" || name == "-or") && depth == 0 && tested:
			s.filters, s.empty, tested = nil, false, false
		case name == "-o" || name == "-or":
			s.empty = false
		case listed("-exec -execdir -ok -okdir", name):
			end := slices.IndexFunc(words[i:], func(w word) bool { return w.text == ";" || w.text == "+" })
			if end < 0 {
				end = len(words) - i
			}
			s.runOver(words[i+1:i+end], "{}", []word{s.matches()})
			i, acted, tested = i+end, true, true
		case name == "-delete" && s.empty:
			for _, root := range s.roots {
				s.fill(root)
			}
			acted, tested = true, true
		case name == "-delete":
			s.write(s.matches(), model.Target{Removes: true})
			acted, tested = true, true
		case listed("-print -print0", name):
			s.printMatches()
			acted, tested = true, true
		case listed("-fprint -fprint0 -fprintf -fls", name) && i+1 < len(words):
			i++
			s.write(words[i], model.Target{})
		case listed(findTests, name) && i+1 < len(words):
			i++
			s.test(name, words[i], negated != groupNegated)
		case name == "-empty":
			s.narrowed, s.empty = true, !negated
		}
		negated = false
	}
	return acted
}

func (s *search) test(name string, value word, negated bool) {
	glob := fillHoles(value.values()[0])
	switch name {
	case "-name", "-iname":
	case "-path", "-ipath", "-wholename":
		// A leading slash marks the filter as a whole path.
		glob = "/" + strings.ReplaceAll("/"+glob+"/", "/*/", "/**/")[1:]
	case "-maxdepth":
		s.shallow = glob == "1"
		return
	default:
		s.narrowed = s.narrowed || !listed("-type -mindepth -printf -regextype", name)
		return
	}
	switch {
	case !negated:
		s.filters = append(s.filters, glob)
	case glob[:min(1, len(glob))] == "/":
		s.except = append(s.except, strings.TrimSuffix(path.Clean(glob[1:]), "/**"))
	default:
		s.except = append(s.except, "**/"+glob)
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
				if !s.spend(wordCost) {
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
	found := guessed("{}", s.globs(), slices.Clip(s.except))
	if found.open != anything {
		found.open.sure = !slices.ContainsFunc(s.roots, func(root word) bool { return root.open != nil }) && (!s.narrowed || len(s.filters) > 0)
	}
	return found
}

func (s *search) printMatches() {
	if s.frame.stdout != nil {
		s.frame.stdout.list(s.globs(), s.except)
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
