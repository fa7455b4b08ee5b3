package message

import (
	"slices"
	"strings"
)

// The English numbers that are written as one word. "One" is left out, since it is seldom a count.
var (
	smallNumbers = strings.Fields("two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
	tens         = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
)

// spelledNumber returns the value of an English number from two to ninety-nine, or 0.
func spelledNumber(text string) int {
	if i := slices.Index(smallNumbers, text); i >= 0 {
		return i + 2
	}
	first, second, _ := strings.Cut(text, "-")
	i := slices.Index(tens, first)
	switch {
	case i < 0:
		return 0
	case second == "one":
		return 10*(i+2) + 1
	default:
		return 10*(i+2) + spelledNumber(second)
	}
}

var (
	hanDigits = []rune("零一二三四五六七八九")
	hanUnits  = map[rune]int{'十': 10, '百': 100, '千': 1000}
)

// hanCounters are the characters that follow a number of things in Chinese and Japanese.
const hanCounters = "个個项項条條件"

// hanNumber reads a count above one in Chinese characters at the start of text. It returns its
// value and its length in bytes, or zeros.
func hanNumber(text string) (value, size int) {
	const maxBytes = len("九千九百九十九")
	digit := 0
	for i, r := range text {
		switch {
		case i > maxBytes:
			return 0, 0
		case slices.Contains(hanDigits, r):
			digit = slices.Index(hanDigits, r)
		case hanUnits[r] > 0:
			value, digit = value+max(1, digit)*hanUnits[r], 0
		case value+digit > 1 && strings.ContainsRune(hanCounters, r):
			return value + digit, i
		default:
			return 0, 0
		}
	}
	return 0, 0
}
