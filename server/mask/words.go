package mask

import "strings"

// argument is a word of a command, with its quotes taken off.
type argument struct {
	passage
	// start is the word's offset in the line. For a quoted word, sources gives the bytes of the line that each of its bytes came from.
	start   int
	sources []source
	quoted  bool
	// bare is how many bytes come before the first quote.
	bare int
}

type source struct{ start, end int32 }

// command is the words of one simple command, and the text that the line gives it to read.
type command struct {
	args, hereStrings []argument
	heredocs          []span
	// piped is set when the command reads the output of the one before.
	piped bool
	// substituted is set when the command before reads its output, as in "a < <(b)".
	substituted bool
}

// splitter splits a text as a shell would. Unlike a shell's parser it refuses nothing, since a secret in a line that
// does not parse, or in prose, is still a secret. It also takes "&" and "(" inside a word as its writer meant them.
type splitter struct {
	text    string
	depth   int
	literal bool
	i       int

	commands      []command
	substitutions []span
	separators    []int
	pending       []heredoc
	// These are set once a search for an end has failed, so that it is not repeated.
	unclosedSubstitution, unclosedHeredoc bool
}

type heredoc struct {
	delimiter string
	command   int
}

func (s *splitter) current() *command { return &s.commands[len(s.commands)-1] }

func (s *splitter) startCommand(piped bool) {
	if c := s.current(); len(c.args)+len(c.hereStrings) > 0 || len(s.pending) > 0 {
		s.commands = append(s.commands, command{})
	}
	c := s.current()
	c.piped = c.piped || piped
}

func (s *splitter) split() {
	s.commands = make([]command, 1, 4)
	for s.i < len(s.text) {
		switch c, rest := s.text[s.i], s.text[s.i:]; {
		case c == '\n':
			s.separators = append(s.separators, s.i)
			s.i++
			s.readHeredocs()
			s.startCommand(false)
		case isSpace(c), s.separatesItems(s.i):
			s.i++
		case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
			s.i += strings.IndexByte(rest, '\n') + 1
		case strings.HasPrefix(rest, "<<<"):
			s.i = skip(s.text, s.i+3, isBlank)
			s.current().hereStrings = append(s.current().hereStrings, s.word())
		case strings.HasPrefix(rest, "<<"):
			s.i = skip(s.text, s.i+2, func(c byte) bool { return isBlank(c) || c == '-' })
			s.pending = append(s.pending, heredoc{s.word().text, len(s.commands) - 1})
		case c == '<' || c == '>' || isDigit(c) && at(rest, 1) == '>':
			s.i = skip(s.text, skip(s.text, s.i+1, func(c byte) bool { return c == '>' || c == '&' }), isBlank)
			s.word()
		case oneOf(c, ";&|()"):
			end := skip(s.text, s.i, func(next byte) bool { return next == c })
			s.startCommand(c == '|' && end == s.i+1)
			if c != '(' && c != ')' {
				s.separators = append(s.separators, s.i)
			}
			s.current().substituted = c == '(' && at(s.text, s.i-1) == '<'
			s.i = end
		default:
			s.current().args = append(s.current().args, s.word())
		}
	}
}

// separatesItems reports whether a byte is punctuation of a list of strings, such as ["mysql", "-p"].
func (s *splitter) separatesItems(i int) bool {
	c := s.text[i]
	return c == '[' && isQuote(at(s.text, i+1)) || (c == ',' || c == ']') && isQuote(at(s.text, i-1))
}

func (s *splitter) readHeredocs() {
	for _, doc := range s.pending {
		for i := s.i; !s.unclosedHeredoc; {
			end := skip(s.text, i, func(c byte) bool { return c != '\n' })
			if strings.TrimSpace(s.text[i:end]) == doc.delimiter {
				c := &s.commands[doc.command]
				c.heredocs, s.i = append(c.heredocs, span{s.i, max(s.i, i-1)}), min(end+1, len(s.text))
				break
			}
			i, s.unclosedHeredoc = end+1, end == len(s.text)
		}
	}
	s.pending = s.pending[:0]
}

// wordBuilder copies a word only once it meets a quote.
type wordBuilder struct {
	argument
	value []byte
}

func (w *wordBuilder) unquote(text string, upTo int) {
	if w.quoted {
		return
	}
	w.quoted, w.bare = true, upTo-w.start
	for i := w.start; i < upTo; i++ {
		w.add(text[i], i, i+1)
	}
}

func (w *wordBuilder) add(c byte, start, end int) {
	if w.quoted {
		w.value, w.sources = append(w.value, c), append(w.sources, source{int32(start), int32(end)}) //nolint:gosec // No message nears 2 GiB.
	}
}

func (s *splitter) word() argument {
	w := wordBuilder{argument: argument{start: s.i}}
	for open := 0; s.i < len(s.text) && !s.endsWord(s.i, w.start, open); {
		switch c, next := s.text[s.i], at(s.text, s.i+1); {
		case c == '$' && next == '\'' && s.i == w.start, c == '$' && next == '\'' && s.text[s.i-1] == '=':
			w.unquote(s.text, s.i)
			s.i++
			s.quotedPart(&w, true)
		case c == '"', c == '\'' && !isApostrophe(s.text, s.i), c == '`' && s.isCodeSpan():
			w.unquote(s.text, s.i)
			s.quotedPart(&w, c == '"')
		case c == '\\' && next != 0:
			w.unquote(s.text, s.i)
			w.add(next, s.i, s.i+2)
			s.i += 2
		case s.substitution(&w):
		default:
			switch c {
			case '(':
				open++
			case ')':
				open--
			}
			w.add(c, s.i, s.i+1)
			s.i++
		}
	}
	if w.text, w.depth = string(w.value), s.depth+1; !w.quoted {
		w.text, w.bare = s.text[w.start:s.i], s.i-w.start
	}
	return w.argument
}

func (s *splitter) endsWord(i, start, open int) bool {
	switch c, next := s.text[i], at(s.text, i+1); c {
	case ';', '|', '<', '>':
		return true
	case '&':
		return i == start || isSpace(next) || oneOf(next, "&>)")
	case '(':
		return i == start
	case ')':
		return i == start || open <= 0 && !isAlnum(next)
	case '\\':
		return next == '\n' || next == '\r' && at(s.text, i+2) == '\n'
	default:
		return isSpace(c) || s.separatesItems(i)
	}
}

// isApostrophe tells the mark in "don't" and "users' files" from a quote.
func isApostrophe(text string, i int) bool {
	ending := text[i+1 : skip(text[:min(len(text), i+4)], i+1, isLetter)]
	return isLetter(at(text, i-1)) && isLetter(at(text, i-2)) && isSpace(at(text, i+1+len(ending))) &&
		(among(ending, "t", "s", "d", "ll", "re", "ve") || ending == "" && text[i-1] == 's') ||
		at(text, i-1) == 'I' && isSpace(at(text, i-2)) && ending != ""
}

// isCodeSpan reports whether backticks hold one word that is no program, as Markdown quotes a password.
func (s *splitter) isCodeSpan() bool {
	end := skip(s.text, s.i+1, func(c byte) bool { return c != '`' && !isSpace(c) })
	return at(s.text, end) == '`' && !isPlain(s.text[s.i+1:end]) && !strings.Contains(s.text[s.i:end], "=")
}

// quotedPart reads from an opening quote to its end or, if it has none, to the end of the line.
func (s *splitter) quotedPart(w *wordBuilder, escapes bool) {
	quote, limit := s.text[s.i], len(s.text)
	if s.i++; strings.IndexByte(s.text[s.i:], quote) < 0 {
		limit = lineEnd(s.text, s.i)
	}
	for s.i < limit {
		switch c, next := s.text[s.i], at(s.text, s.i+1); {
		case c == quote:
			s.i++
			return
		case escapes && c == '\\' && (next == quote || oneOf(next, "\\$`")):
			w.add(next, s.i, s.i+2)
			s.i += 2
		case quote == '"' && s.substitution(w):
		default:
			w.add(c, s.i, s.i+1)
			s.i++
		}
	}
}

// substitution reads $(…) or `…`, if one starts here. The word gets a variable in its place.
func (s *splitter) substitution(w *wordBuilder) bool {
	rest, length := s.text[s.i:], 0
	switch {
	case s.literal:
	case rest[0] == '`':
		if end := strings.IndexByte(rest[1:], '`'); end >= 0 && !strings.Contains(rest[:end+1], "\n") {
			length = end + 2
		}
	case strings.HasPrefix(rest, "$(") && !s.unclosedSubstitution:
		length = substitutionLength(rest)
		s.unclosedSubstitution = length == 0
	}
	if length == 0 {
		return false
	}
	w.unquote(s.text, s.i)
	w.add('$', 0, 0)
	w.add('_', 0, 0)
	s.substitutions = append(s.substitutions, span{s.i, s.i + length})
	s.i += length
	return true
}

func substitutionLength(text string) int {
	open := 0
	for i := 1; i < len(text); i++ {
		switch c := text[i]; c {
		case '\\':
			i++
		case '\'', '"':
			if end := strings.IndexByte(text[i+1:], c); end >= 0 && !strings.Contains(text[i:i+1+end], "\n") && (c == '"' || !isApostrophe(text, i)) {
				i += end + 1
			}
		case '(':
			open++
		case ')':
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// adopt hides the bytes of the line that a word's hidden bytes came from. The quotes stay, so the line parses as before.
func (p *passage) adopt(args []argument) {
	for i := range args {
		a := &args[i]
		for j, state := range a.states {
			switch {
			case state != hidden:
			case a.quoted:
				p.mark(int(a.sources[j].start), int(a.sources[j].end), hidden)
			default:
				p.mark(a.start+j, a.start+j+1, hidden)
			}
		}
	}
}
