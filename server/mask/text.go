package mask

import (
	"slices"
	"strings"
)

// at returns the byte at an offset, or 0 outside the text.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isQuote(c byte) bool  { return c == '\'' || c == '"' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isSpace(c byte) bool  { return c <= ' ' }

func isVariableByte(c byte) bool { return isAlnum(c) || c == '_' }
func isNameByte(c byte) bool     { return isVariableByte(c) || c == '-' || c == '.' }

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// skip returns the first offset from i whose byte is not of a kind.
func skip(text string, i int, is func(byte) bool) int {
	for i < len(text) && is(text[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the bytes of a kind that end at i.
func skipBack(text string, i int, is func(byte) bool) int {
	for i > 0 && is(text[i-1]) {
		i--
	}
	return i
}

func allAre(text string, is func(byte) bool) bool { return skip(text, 0, is) == len(text) }

func lineEnd(text string, i int) int {
	return skip(text, i, func(c byte) bool { return c != '\n' && c != '\r' })
}

func among(word string, words ...string) bool { return slices.Contains(words, word) }

func amongFold(word string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return len(w) == len(word) && strings.EqualFold(w, word) })
}
