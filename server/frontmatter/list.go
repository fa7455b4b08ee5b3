package frontmatter

import "strings"

// SplitList cuts text at the commas and line ends that are outside braces, brackets and
// parentheses, and takes the quotes off each item. Brackets round the whole text are dropped.
func SplitList(text string) []string {
	lines := contentLines(text)
	for i, line := range lines {
		lines[i] = cutComment(line)
	}
	text = strings.Join(lines, "\n")
	if enclosed(text) {
		text = text[1 : len(text)-1]
	}
	var items []string
	depth, start := 0, 0
	for i, r := range text + "\n" {
		switch {
		case strings.ContainsRune("{[(", r):
			depth++
		case strings.ContainsRune("}])", r):
			depth = max(depth-1, 0)
		case i == len(text), depth == 0 && (r == ',' || r == '\n'):
			item := strings.TrimPrefix(strings.TrimSpace(text[start:i]), "- ")
			if item = strings.TrimSpace(strings.Trim(item, quotes)); item != "" {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}

// quotes includes the curly ones that word processors put in.
const quotes = "\"'`“”‘’"

// enclosed reports whether the bracket that opens text is the one that ends it.
func enclosed(text string) bool {
	if !strings.HasPrefix(text, "[") {
		return false
	}
	depth := 0
	for i, r := range text {
		switch r {
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
				return i == len(text)-1
			}
		}
	}
	return false
}

func cutComment(line string) string {
	line, _, _ = strings.Cut(line, " #")
	return strings.TrimSpace(line)
}

// unquote takes off a pair of quotes that encloses all of text.
func unquote(text string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {`'`, `'`}, {"“", "”"}} {
		inner, opens := strings.CutPrefix(text, pair[0])
		if inner, closes := strings.CutSuffix(inner, pair[1]); opens && closes {
			return inner
		}
	}
	return text
}
