package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Clip keeps the first limit bytes of text, cuts between two characters and marks the cut.
// The result is valid UTF-8, as protobuf and Postgres demand.
func Clip(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return ValidUTF8(text)
}

// ValidUTF8 replaces what is not UTF-8. It tests first, which is several times faster on valid text.
func ValidUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// ClipChars shortens text to width characters, the mark of the cut included.
func ClipChars(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

// ClipLine is ClipChars on text folded into one line.
func ClipLine(text string, width int) string {
	return ClipChars(strings.Join(strings.Fields(text), " "), width)
}

const brailleBlank = '\u2800'

// Invisible reports whether a reader could miss a character. It covers controls, direction and format
// characters, fillers, selectors, and spaces that only look like one.
func Invisible(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return !unicode.IsPrint(r) || r == brailleBlank || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Count puts a number before its noun, as in "1 rule" and "2 matches". Templates call it, so n may be of any integer type.
func Count(n any, noun string) string {
	number := fmt.Sprint(n)
	switch {
	case number == "1":
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return number + " " + noun + "es"
	}
	return number + " " + noun + "s"
}

// LazyRegexp compiles a pattern on first use: the binary also runs as a hook, where start-up time counts.
func LazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// ContainsAny reports whether text holds one of the parts.
func ContainsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// HasAnyPrefix reports whether text starts with one of the prefixes.
func HasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
