// Package mask takes credentials and card numbers out of text before it is stored or shown.
//
// One pass over a text finds hints of a secret, and most texts have none. A text with a hint is split into
// words as a shell would split it, and what each word holds between quotes is searched as a text of its own.
// The built-in search takes time in proportion to the text, and compiles nothing.
package mask

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/model"
)

// Placeholder replaces a secret. It is one plain word, so a masked command parses as before.
const Placeholder = "REDACTED"

// Masker masks the built-in kinds of secret, and a governance folder's own. A nil Masker knows only the built-in kinds.
type Masker struct {
	patterns []*regexp.Regexp
	known    []string
	replace  func(secret string) string
}

// New returns a Masker that knows the given patterns too. It leaves out any that CheckPattern refuses.
func New(patterns []string) *Masker {
	if len(patterns) == 0 {
		return nil
	}
	m := &Masker{}
	for _, pattern := range patterns {
		if compiled, err := compile(pattern); err == nil {
			m.patterns = append(m.patterns, compiled)
		}
	}
	return m
}

// Replacing returns a Masker that asks for each secret's placeholder, which must be one plain word.
func (m *Masker) Replacing(placeholder func(secret string) string) *Masker {
	replacing := Masker{}
	if m != nil {
		replacing = *m
	}
	replacing.replace = placeholder
	return &replacing
}

// Hide returns the placeholder of a text that is a secret as a whole.
func (m *Masker) Hide(secret string) string {
	if m == nil || m.replace == nil {
		return Placeholder
	}
	return m.replace(secret)
}

// CheckPattern says why a regular expression is of no use for masking.
func CheckPattern(pattern string) error {
	_, err := compile(pattern)
	return err
}

var ordinaryTexts = []string{"git status", "go test ./...", "ls -la src/main.py", "Fix the 2 bugs in README.md", Placeholder}

func compile(pattern string) (*regexp.Regexp, error) {
	// A secret stands anywhere in a text, so an anchor means a line's end and not the text's.
	compiled, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		_, plain := regexp.Compile(pattern)
		return nil, plain //nolint:wrapcheck // It names the pattern and the fault.
	}
	if compiled.MatchString("") {
		return nil, errors.New("it matches empty text")
	}
	if i := slices.IndexFunc(ordinaryTexts, compiled.MatchString); i >= 0 {
		return nil, fmt.Errorf("it would mask ordinary text, such as %q", ordinaryTexts[i])
	}
	return compiled, nil
}

// Secrets masks the built-in kinds of secret in a text.
func Secrets(text string) string { return (*Masker)(nil).Secrets(text) }

// Secrets masks a text, which may be code, output or prose, and may quote commands.
func (m *Masker) Secrets(text string) string { return m.mask(text, false) }

// Command masks a command line. No secret in it reaches past a ";" or a line's end that the shell would act on.
func (m *Masker) Command(line string) string { return m.mask(line, true) }

func (m *Masker) mask(text string, isCommand bool) string {
	if m == nil && !hints().anyIn(text) {
		return text
	}
	p := passage{text: text, isCommand: isCommand}
	p.search()
	m.searchOwn(&p)
	return p.masked(m)
}

// margin is how much is masked beyond a cut, so that a secret which straddles the cut is still recognised.
const margin = 4 << 10

// Clip masks a text and cuts it to a limit, at a cost that the limit bounds.
func (m *Masker) Clip(text string, limit int) string {
	return model.Clip(m.Secrets(model.Clip(text, limit+margin)), limit)
}

// Words masks a command that is already split into words, or any other list of texts.
func (m *Masker) Words(words []string) []string {
	args := make([]argument, len(words))
	for i, text := range words {
		args[i] = argument{passage: passage{text: text}, quoted: true}
	}
	new(line).searchCommand(args)
	masked := make([]string, len(words))
	for i := range args {
		m.searchOwn(&args[i].passage)
		masked[i] = args[i].masked(m)
	}
	return masked
}

// maxKnown bounds the secrets that Knowing takes from a command.
const maxKnown = 32

// Knowing returns a Masker that also masks, wherever they stand, the secrets of a command. A word that a message
// or a fact quotes by itself has lost the option that shows it to be one. Plain words, such as "test", are left out.
func (m *Masker) Knowing(command string) *Masker {
	p := passage{text: command, isCommand: true}
	p.search()
	var known []string
	for start := 0; start < len(p.states) && len(known) < maxKnown; start++ {
		end := start
		for end < len(p.states) && p.states[end] == hidden {
			end++
		}
		if !isPlain(command[start:end]) {
			known = append(known, command[start:end])
		}
		start = end
	}
	if len(known) == 0 {
		return m
	}
	if m == nil {
		return &Masker{known: known}
	}
	return &Masker{patterns: m.patterns, known: known}
}

// Named masks the value of a label, an argument or the like, which is secret as a whole if its name says so.
func (m *Masker) Named(name, value string) string {
	if IsSecret(name, value) {
		return m.Hide(value)
	}
	return m.Secrets(value)
}

// Labels returns a masked copy of a set of names and values.
func (m *Masker) Labels(labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return labels
	}
	masked := make(map[string]string, len(labels))
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		masked[m.Secrets(name)] = m.Named(name, labels[name])
	}
	return masked
}

// IsSecret reports whether a name, such as DB_PASS or apiKey, marks this value as a secret.
func IsSecret(name, value string) bool { return hints().anyIn(name) && classOf(name).covers(value) }

// searchOwn hides the known secrets, and what each pattern's group "secret" matches or, with no such group, the whole match.
func (m *Masker) searchOwn(p *passage) {
	if m == nil {
		return
	}
	for _, secret := range m.known {
		// A message may cut a long word short, so its start is enough.
		head := secret[:min(len(secret), 16)]
		for i := 0; strings.Contains(p.text[i:], head); {
			start := i + strings.Index(p.text[i:], head)
			i = start
			for i < len(p.text) && i-start < len(secret) && p.text[i] == secret[i-start] {
				i++
			}
			p.mark(start, skip(p.text, i, func(c byte) bool { return !utf8.RuneStart(c) }), hidden)
		}
	}
	for _, pattern := range m.patterns {
		group := 2 * max(0, pattern.SubexpIndex("secret"))
		for _, at := range pattern.FindAllStringSubmatchIndex(p.text, -1) {
			p.mark(at[group], at[group+1], hidden)
		}
	}
}
