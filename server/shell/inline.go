package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var codeName = model.LazyRegexp(`[A-Za-z_]\w*`)

// maxInlineExpression bounds how far an expression of an inline script is followed.
const maxInlineExpression = 1024

// maxHops bounds the variables through which a path is traced.
const maxHops = 3

// code records the effects of a script in another language that a command hands to an interpreter.
type code struct {
	*call
	*foreignSource
	params []word
	// file is set for code that a file on disk holds.
	file *model.ScriptLine
}

// scanCode records the paths that a script hands to calls that write or read, and the commands that it starts.
func (c *call) scanCode(text string, params []word) {
	if text == "" {
		return
	}
	s := code{call: c, foreignSource: newForeignSource(text, maxInlineExpression, c.spend), params: params}
	s.scan()
}

func (s *code) scan() {
	s.eachUse(func(use foreignUse) {
		switch s.moveTo(use.name); {
		case use.kind == startsProcess:
			s.followCommand(use.args)
		case s.file != nil && use.spelled == "" && !s.isSpelledOut(use.path, maxHops):
		case use.kind == readsFile:
			use.target.Loads = s.file != nil // A program reads its keys and settings to use them.
			s.record(&s.Reads, use.path, use.target)
		case use.spelled != "":
			s.write(guessed(use.spelled, []string{use.spelled}, nil), use.target)
		default:
			s.record(&s.Writes, use.path, use.target)
		}
	})
	s.recordContacts()
	if !strings.Contains(s.text, ":memory:") { // Such a database ends with the script.
		s.recordStatements()
	}
}

// moveTo notes the line of a file on which a call lies.
func (s *code) moveTo(call model.Span) {
	if s.file != nil && s.call.spend(call.Start/64) {
		at := *s.file
		at.Line += strings.Count(s.text[:call.Start], "\n")
		s.place = &at
	}
}

// recordStatements records the SQL that the script hands to a database driver.
func (s *code) recordStatements() {
	const driverCalls = "execute executescript executemany exec query executeRaw executeRawUnsafe"
	for name := range callNames(s.bare) {
		dotted := s.bare[name.Start:name.End]
		if !listed(driverCalls, dotted[strings.LastIndexByte(dotted, '.')+1:]) || !s.call.spend(s.maxExpression) {
			continue
		}
		if sql := strings.Join(s.strings(s.argumentsAt(name.End)[0]), " "); s.call.spend(statementsCost(sql)) {
			s.moveTo(name)
			s.addStatements(languages["sql"](sql), s.index)
		}
	}
}

func (s *code) followCommand(args []model.Span) {
	// A program mostly gives its children their input itself, and their arguments are seldom all seen.
	s.frame.inputClosed = s.frame.inputClosed || s.file != nil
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

func (s *code) record(list *[]model.Target, expression model.Span, t model.Target) {
	parts := s.pathOf(expression, maxHops)
	name := strings.Join(parts, "/")
	if field := strings.IndexAny(name, "{$%"); field >= 0 {
		name = name[:field] + hole
	}
	guesses := []string{name}
	switch {
	case name == hole && len(s.params) > 0 && s.spend(sizeOf(s.params)):
		guesses = anyOf("", s.params...).values()
	case name == "" && list == &s.Writes && s.file == nil:
		guesses = append(s.loosePaths(), hole)
	case name == "" || strings.Contains(name, "\n"):
		guesses = anything.guesses
	case isFileList(parts) && !strings.Contains(name, hole):
		guesses = parts
	}
	if list == &s.Writes || guesses[0] != hole {
		s.touch(list, s.dir, guessed(name, guesses, nil), s.withOrigin(t))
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
