package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// isPlain holds the bytes that mean only themselves to the parser and to expansion.
var isPlain = func() (set [256]bool) {
	for _, c := range []byte(asciiLetters + "0123456789-_./:=,+@%~") {
		set[c] = true
	}
	return set
}()

// plainWords splits a command that is a program and literal words, with only spaces between them.
// It returns nil for any other. Many commands are no more than this, and the parser allocates
// three kilobytes for the shortest.
func (a *analyzer) plainWords() []word {
	count := 1
	for _, c := range []byte(a.command) {
		if c == ' ' {
			count++
		} else if !isPlain[c] {
			return nil
		}
	}
	if count > scratchWords {
		return nil
	}
	words, at := a.scratch.words.take(count), 0
	for text := range strings.SplitSeq(a.command, " ") {
		if text != "" {
			words = append(words, word{text: text, span: model.Span{Start: at, End: at + len(text)}})
		}
		at += len(text) + 1
	}
	if len(words) == 0 || startsClause(words[0].text) {
		return nil
	}
	return words
}

// startsClause reports whether the parser may take a first word for something other than a program.
func startsClause(text string) bool {
	switch text {
	case "declare", "export", "let", "local", "nameref", "readonly", "typeset", "elif":
		return true
	}
	return syntax.IsKeyword(text) || strings.Contains(text, "=")
}

// plain follows the result of plainWords, counting towards the limits much as script would.
func (a *analyzer) plain(words []word, in outcome) outcome {
	a.depth, a.statements, a.last = 1, 1, in
	a.spend(len(words) * wordCost / 2)
	out := a.settle(a.invoke(words, 1, in.ok, frame{}), frame{})
	a.depth = 0
	return out
}
