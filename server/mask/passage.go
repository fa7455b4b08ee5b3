package mask

import "strings"

// state is what becomes of one byte.
type state uint8

const (
	shown state = iota
	hidden
	// pinned is a byte of a command substitution. That runs, so it is no part of the value around it.
	pinned
	// separator is a byte that ends a command. No value reaches past it, or masking would hide the next command.
	separator
)

// maxDepth bounds quotes within quotes. A text with a hint is hidden whole below it.
const maxDepth = 8

// passage is a text under search, or a part of one with its quotes taken off.
type passage struct {
	text string
	// states is nil while every byte is shown.
	states []state
	depth  int
	// literal is set when no shell is known to read the text, so that ";" and "$(" may be part of a value.
	literal bool
	// isCommand is set when a shell surely reads it.
	isCommand bool
	// readsSecret is set once one of its commands is found to read a secret from its input.
	readsSecret bool
}

type span struct{ start, end int }

func (p *passage) mark(start, end int, to state) {
	if start < end && p.states == nil {
		p.states = make([]state, len(p.text))
	}
	for i := start; i < end; i++ {
		p.states[i] = to
	}
}

// hide hides a range, less the commands in it.
func (p *passage) hide(start, end int) {
	for i := start; i < end && (p.states == nil || p.states[i] != separator); i++ {
		if p.states == nil || p.states[i] == shown {
			p.mark(i, i+1, hidden)
		}
	}
}

// hideAs hides a range if it is a secret under a name of this class.
func (p *passage) hideAs(c class, start, end int) {
	if start < end && c.covers(p.text[start:end]) {
		p.hide(start, end)
	}
}

// search marks the secrets in the text.
func (p *passage) search() {
	var names []name
	var urls []int
	var hasWords bool
	var nameEnd, tokenEnd int
	for h, end := range hints().all(p.text) {
		start := end - len(h.text)
		switch {
		case p.depth > maxDepth:
			p.hide(0, len(p.text))
			return
		case h.kind == hintName && end > nameEnd:
			n := nameAround(p.text, start)
			if nameEnd = n.end; n.class != notSecret {
				names, hasWords = append(names, n), hasWords || n.needsWords(p.text)
			}
		case h.kind == hintProgram:
			endsWord := isSpace(at(p.text, end)) || oneOf(at(p.text, end), `"'\;|&)<>=`) || strings.HasPrefix(p.text[end:], ".exe")
			hasWords = hasWords || endsWord && (!isAlnum(at(p.text, start-1)) || !isAlnum(h.text[0]))
		case h.kind == hintURL:
			urls = append(urls, end)
		case h.kind == hintShape && end > tokenEnd:
			tokenEnd = max(tokenEnd, h.find(p, start, end))
		}
	}
	// Words come first, since they tell which bytes are commands.
	if hasWords || len(urls) > 0 && strings.Contains(p.text, "@") {
		p.searchWords()
	}
	done := 0
	for _, n := range names {
		if n.start >= done {
			done = p.searchPair(n)
		}
	}
	for i, start := range urls {
		limit := len(p.text)
		if i+1 < len(urls) {
			limit = urls[i+1]
		}
		p.searchURL(start, limit)
	}
}

// searchWithin searches a range, such as a substitution or a heredoc, as a text of its own.
func (p *passage) searchWithin(s span, isCommand bool) {
	inner := passage{text: p.text[s.start:s.end], depth: p.depth + 1, isCommand: isCommand}
	inner.search()
	for i, state := range inner.states {
		if state == hidden {
			p.mark(s.start+i, s.start+i+1, hidden)
		}
	}
}

// masked writes the placeholder for each hidden range. Ranges with only quotes between them are one secret.
func (p *passage) masked(m *Masker) string {
	if p.states == nil {
		return p.text
	}
	var out strings.Builder
	out.Grow(len(p.text))
	var secret, quotes []byte
	for i := 0; i < len(p.text); {
		if p.states[i] != hidden {
			out.WriteByte(p.text[i])
			i++
			continue
		}
		for secret, quotes = secret[:0], quotes[:0]; i < len(p.text); i++ {
			if c := p.text[i]; p.states[i] == hidden {
				secret = append(secret, c)
			} else if isQuote(c) || c == '\\' {
				quotes = append(quotes, c)
			} else {
				break
			}
		}
		out.WriteString(m.Hide(string(secret)))
		out.Write(quotes)
	}
	return out.String()
}
