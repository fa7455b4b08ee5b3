package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charter-governance/charter/server/model"
)

// codeUse is what a call in another language does with the paths that it is given.
type codeUse struct {
	names string
	// argument indexes the one that holds the path, or is one of the constants below.
	argument int
	target   model.Target
}

const (
	theObject = -1 - iota
	firstTwo
	objectAndFirst
)

var writingCalls = []codeUse{
	{names: "write_text write_bytes", argument: theObject},
	{names: "writeFile writeFileSync createWriteStream writeTextFile writeTextFileSync file_put_contents File.write IO.write Bun.write " +
		"to_csv to_json to_parquet to_excel savefig os.truncate truncateSync outputFileSync writeJsonSync"},
	{names: "appendFile appendFileSync makedirs mkdirSync os.mkdir fs.mkdir os.chmod chmodSync mkdir_p", target: model.Target{Appends: true}},
	{names: "os.remove os.unlink os.rmdir unlinkSync fs.unlink File.delete FileUtils.rm rm_f", target: model.Target{Removes: true}},
	{names: "rmtree rmSync rmdirSync fs.rm rm_rf rm_r remove_tree Deno.remove removeSync", target: model.Target{Removes: true, Deletes: true, Recursive: true}},
	{names: "shutil.copy copy2 copyfile copytree copyFile copyFileSync cpSync FileUtils.cp os.symlink symlinkSync", argument: 1},
	{names: "os.rename os.replace shutil.move renameSync fs.rename File.rename FileUtils.mv", argument: firstTwo},
	{names: "unlink rmdir", argument: theObject, target: model.Target{Removes: true}},
	{names: "rename", argument: objectAndFirst},
	{names: "touch mkdir", argument: theObject, target: model.Target{Appends: true}},
}

const (
	openingCalls = "open openSync fopen"
	readingCalls = "read_text read_bytes readFile readFileSync readTextFile file_get_contents File.read"
	shellCalls   = "system popen execSync spawnSync execFileSync shell_exec subprocess.run subprocess.call check_call check_output Popen"
)

type patterns struct{ name, mode, awkRedirect *regexp.Regexp }

var codePatterns = sync.OnceValue(func() patterns {
	return patterns{
		name:        regexp.MustCompile(`[A-Za-z_]\w*`),
		mode:        regexp.MustCompile(`^(?:[wax][bt+]*|r[bt]?\+b?|\+?>>?.*)$`),
		awkRedirect: regexp.MustCompile(`print[^;{}]*?(>>?)\s*"([^"]+)"`),
	}
})

// code is a script in another language. It is not parsed: its calls are found in a copy whose
// string literals and comments are blanked, so that what a string merely mentions counts for nothing.
type code struct {
	*call
	text, bare string
	literals   []model.Span
	params     []word
}

// scanCode records the paths that a script hands to calls that write or read, and the commands that it starts.
func (c *call) scanCode(text string, params []word) {
	if text == "" || !c.spend(4*len(text)) {
		return
	}
	s := code{call: c, text: text, params: params}
	bare := []byte(text)
	for literal := range literalSpans(text) {
		if !c.spend(wordCost / 2) {
			return
		}
		s.literals = append(s.literals, literal)
		for i := literal.Start + 1; i < literal.End; i++ {
			bare[i] = ' '
		}
	}
	s.bare = string(bare)
	for name := range callNames(s.bare) {
		if !c.spend(wordCost) {
			return
		}
		s.followCall(name.Start, name.End)
	}
}

func (s *code) followCall(start, end int) {
	name := s.bare[start:end]
	dotAt := strings.LastIndexByte(name, '.')
	method := name[dotAt+1:]
	qualified := name[strings.LastIndexByte(name[:max(dotAt, 0)], '.')+1:]
	is := func(names string) bool { return listed(names, method) || listed(names, qualified) }
	object := func() model.Span {
		if dotAt < 0 || listed("os fs io File codecs gzip", name[:dotAt]) {
			return s.argumentsAt(end)[0]
		}
		return s.objectBefore(start + dotAt)
	}
	switch {
	case is(openingCalls):
		s.followOpen(object(), s.argumentsAt(end))
	case is(readingCalls) && strings.HasPrefix(method, "read_"):
		s.record(&s.Reads, object(), model.Target{})
	case is(readingCalls):
		s.record(&s.Reads, s.argumentsAt(end)[0], model.Target{})
	case qualified == "fileinput.input" || method == "FileInput":
		if args := s.argumentsAt(end); strings.Contains(s.bare[args[1].Start:args[1].End], "inplace") {
			s.record(&s.Writes, args[0], model.Target{Edits: true})
		}
	case is(shellCalls):
		s.followCommand(s.argumentsAt(end))
	}
	for _, use := range writingCalls {
		if !is(use.names) {
			continue
		}
		switch args := s.argumentsAt(end); use.argument {
		case theObject:
			s.record(&s.Writes, object(), use.target)
		case objectAndFirst:
			// pandas renames columns with a method of the same name.
			if arg := args[0]; !strings.ContainsAny(s.bare[arg.Start:arg.End], "={") && args[1].End == 0 {
				s.record(&s.Writes, object(), model.Target{Removes: true})
				s.record(&s.Writes, arg, use.target)
			}
		case firstTwo:
			s.record(&s.Writes, args[0], model.Target{Removes: true})
			s.record(&s.Writes, args[1], use.target)
		default:
			s.record(&s.Writes, args[use.argument], use.target)
		}
		return
	}
}

func (s *code) followOpen(file model.Span, args []model.Span) {
	for i, arg := range args {
		modes := s.strings(arg)
		if len(modes) == 0 || !codePatterns().mode.MatchString(modes[0]) || (arg == file && !strings.Contains(modes[0], ">")) {
			continue
		}
		t := model.Target{Appends: modes[0][0] == 'a' || strings.HasPrefix(modes[0], ">>"), Edits: modes[0][0] == 'r'}
		if name := strings.TrimLeft(modes[0], "+> "); name == modes[0] {
			s.record(&s.Writes, file, t)
		} else if name != "" && name[0] != ':' { // Perl's open(F, ">name")
			s.write(guessed(name, []string{name}, nil), t)
		} else if i+1 < len(args) {
			s.record(&s.Writes, args[i+1], t)
		}
		return
	}
	s.record(&s.Reads, file, model.Target{})
}

func (s *code) followCommand(args []model.Span) {
	words := s.strings(args[0])
	if strings.HasPrefix(strings.TrimSpace(s.bare[args[1].Start:args[1].End]), "[") {
		words = append(words, s.strings(args[1])...)
	}
	if len(words) > 1 && !strings.Contains(words[0], " ") {
		s.start(literals(words), s.frame.maybe())
	} else if len(words) > 0 {
		// What is taken for a command may be none, so its syntax errors are not the outer command's.
		s.leniently(func() outcome {
			return s.newShell(nil, nil, func(f frame) outcome { return s.innerScript(words[0], s.origin(), outcome{ok: s.here}, f.maybe()) })
		})
	}
}

// origin returns the part of the command that holds the script.
func (s *code) origin() (origin model.Span) {
	s.spend(len(s.words))
	for _, w := range s.words {
		origin = cover(origin, w.span)
	}
	return origin
}

// reachOfExpression bounds how far an expression is followed.
const reachOfExpression = 1024

// argumentsAt splits the arguments of the call whose name ends at an offset. It returns two at least.
func (s *code) argumentsAt(at int) []model.Span {
	var args []model.Span
	start, depth, end := at+1, 0, min(len(s.bare), at+reachOfExpression)
	i := start
	for ; i < end && depth >= 0 && s.bare[i] != ';'; i++ {
		switch s.bare[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case ',':
			if depth == 0 {
				args, start = append(args, model.Span{Start: start, End: i}), i+1
			}
		}
	}
	s.spend(i - at + len(args)*wordCost/2)
	return append(args, model.Span{Start: start, End: i}, model.Span{})
}

// objectBefore returns the expression that ends at the dot of a method call.
func (s *code) objectBefore(end int) model.Span {
	start, depth := end, 0
	for ; start > max(0, end-reachOfExpression); start-- {
		switch b := s.bare[start-1]; {
		case b == ')' || b == ']':
			depth++
		case depth > 0 && (b == '(' || b == '['):
			depth--
		case depth == 0 && strings.IndexByte(" \t\n;:=,([", b) >= 0:
			return model.Span{Start: start, End: end}
		}
	}
	return model.Span{Start: start, End: end}
}

// strings returns the contents of the literals within a span.
func (s *code) strings(span model.Span) []string {
	var found []string
	first, _ := slices.BinarySearchFunc(s.literals, span.Start, func(at model.Span, start int) int { return at.Start - start })
	for _, at := range s.literals[first:] {
		if at.Start >= span.End || !s.spend(wordCost/2+at.End-at.Start) {
			break
		}
		if quote := s.text[at.Start : at.Start+1]; quote != "#" && quote != "/" && strings.TrimSpace(quote) != "" {
			found = append(found, strings.Trim(s.text[at.Start:at.End], quote))
		}
	}
	return found
}

// pathOf joins the literals of an expression, after those of the first variable in it that has any.
func (s *code) pathOf(span model.Span, hops int) []string {
	parts, bare := s.strings(span), s.bare[span.Start:span.End]
	if !s.spend(4*wordCost+16*len(bare)) || strings.Contains(strings.ToLower(bare), "argv") {
		return append([]string{hole}, parts...)
	}
	if quote := strings.IndexAny(bare, "\"'`"); quote >= 0 {
		bare = bare[:quote]
	}
	for _, name := range codePatterns().name.FindAllString(bare, 8) {
		if definition, ok := s.definition(name, span.Start); ok && hops > 0 {
			if head := s.pathOf(definition, hops-1); len(head) > 0 {
				return append(head, parts...)
			}
		}
	}
	return parts
}

// definition finds the last "name = ..." or "name in ..." before an offset.
func (s *code) definition(name string, before int) (model.Span, bool) {
	for s.spend(wordCost/16 + before/16) {
		at := strings.LastIndex(s.bare[:before], name)
		if at < 0 {
			break
		}
		before = at
		reach := min(len(s.bare), at+len(name)+reachOfExpression)
		rest := strings.TrimLeft(s.bare[at+len(name):reach], " ")
		assigns := (strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "==")) || strings.HasPrefix(rest, "in ") ||
			(strings.HasSuffix(s.bare[:at], "for ") && strings.HasPrefix(rest, ","))
		if assigns && (at == 0 || strings.IndexByte(" \t\n;$", s.bare[at-1]) >= 0) {
			start, end := reach-len(rest), strings.IndexAny(rest, ";:\n")
			if end < 0 {
				end = len(rest)
			}
			return model.Span{Start: start, End: start + end}, true
		}
	}
	return model.Span{}, false
}

func (s *code) record(list *[]model.Target, expression model.Span, t model.Target) {
	const hops = 3
	parts := s.pathOf(expression, hops)
	name := strings.Join(parts, "/")
	if field := strings.IndexAny(name, "{$%"); field >= 0 {
		name = name[:field] + hole
	}
	guesses := []string{name}
	switch {
	case name == hole && len(s.params) > 0 && s.spend(sizeOf(s.params)):
		guesses = anyOf("", s.params...).values()
	case name == "" && list == &s.Writes:
		guesses = append(s.loosePaths(), hole)
	case name == "" || strings.Contains(name, "\n"):
		guesses = anything.guesses
	case len(parts) > 1 && looksLikeFile(parts[0]) && !strings.Contains(name, hole): // A list of files.
		guesses = parts
	}
	if list == &s.Writes || guesses[0] != hole {
		s.touch(list, s.dir, guessed(name, guesses, nil), s.stamp(t))
	}
}

// loosePaths returns the literals that look like paths and that no call was seen to read.
// A write whose path cannot be traced, as one inside a function, may well get one of them.
func (s *code) loosePaths() []string {
	var paths []string
	for _, text := range s.strings(model.Span{End: len(s.text)}) {
		if !s.spend(len(text)+len(s.dir)+2*len(s.Reads)) || !strings.Contains(text, "/") || len(text) < 3 || strings.ContainsAny(text, " \n\\:<{") {
			continue
		}
		name := s.space.relative(s.space.join(s.dir, text))
		if !slices.ContainsFunc(s.Reads, func(t model.Target) bool { return t.Path == name }) {
			paths = append(paths, text)
		}
	}
	return paths
}
