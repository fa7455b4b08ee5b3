// Package glob is the one place where Charter matches globs. Match and MatchWord test one text.
// A Pattern is held against a Path, which may itself be a glob or a whole folder, as the target
// of rm -r or find is.
package glob

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Syntax holds the characters that make a text a glob.
const Syntax = `*?[]{}\`

// Valid reports whether a glob closes each of its brackets and braces.
func Valid(pattern string) bool { return doublestar.ValidatePattern(pattern) }

// Match reports whether a glob matches a path. Only ** crosses slashes.
func Match(pattern, path string) bool { return doublestar.MatchUnvalidated(pattern, path) }

// Within reports whether a path is the folder or lies below it.
func Within(path, folder string) bool {
	return strings.HasPrefix(path, folder) && (len(path) == len(folder) || path[len(folder)] == '/')
}

// MatchAnyWord reports whether any of the globs matches a word.
func MatchAnyWord(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchWord(pattern, text) })
}

// MatchWord matches a word, which need not be a path: * crosses slashes.
func MatchWord(pattern, text string) bool {
	if pattern != "" && text != "" && pattern[0] != text[0] && strings.IndexByte(`*?[{\`, pattern[0]) < 0 {
		return false // Most patterns fail here.
	}
	if MatchWildcards(pattern, text) {
		return true
	}
	if !strings.ContainsAny(pattern, `[{\`) && !strings.Contains(pattern, "**") {
		return false
	}
	// Expanding braces is slow, and a plain ending rules most texts out. A "/" after ** may match nothing.
	if ending := pattern[strings.LastIndexAny(pattern, Syntax+"/")+1:]; !strings.HasSuffix(text, ending) {
		return false
	}
	// As a path, a/**/b also matches a/b. The second reading lets * cross slashes, if there are any.
	return Match(pattern, text) || strings.Contains(text, "/") && strings.ContainsAny(pattern, "*?[") &&
		Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
}

// MatchWildcards knows only * and ?, and takes every other character literally.
func MatchWildcards(pattern, text string) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
