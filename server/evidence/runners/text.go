package runners

import (
	"strconv"
	"strings"
)

// listed reports whether a list of words holds the word.
func listed(list, word string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

// number reads digits that a pattern has matched; what is absent or absurdly large is zero.
func number(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

func startsWithDigit(line string) bool { return line != "" && line[0] >= '0' && line[0] <= '9' }

func firstWord(text string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return word
}
