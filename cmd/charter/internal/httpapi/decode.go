package httpapi

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/server/model"
)

const (
	// maxValues is the server's limit on fields. It is applied here too, since two bytes of JSON can decode to a hundred.
	maxValues = 300_000
	// maxExactInteger is where a double begins to skip integers.
	maxExactInteger = 1 << 53
)

// placedError matches an error of protojson, which gives its place only as text. It is compiled
// on first use, since this binary is also the hook.
var placedError = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^[^(]*\(line (\d+):(\d+)\): (.*)`) })

// decode reads a request whose text starts at firstLine of the body. No text is an empty request.
func decode(text []byte, firstLine int, request proto.Message) error {
	text = bytes.TrimRight(bytes.TrimPrefix(text, []byte("\ufeff")), " \t\r\n")
	if len(text) == 0 {
		return nil
	}
	if err := scan(text, firstLine); err != nil {
		return err
	}
	err := protojson.Unmarshal(text, request)
	if err == nil {
		return nil
	}
	if match := placedError().FindStringSubmatch(model.Clip(err.Error(), maxMessageBytes)); match != nil {
		line, _ := strconv.Atoi(match[1]) // The pattern admits only digits.
		return malformed("line %d, column %s: %s", firstLine+line-1, match[2], match[3])
	}
	// protojson names no place for text that ends early.
	return malformedAt(text, firstLine, strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:")))
}

// malformedAt is an error about the place that follows the given text.
func malformedAt(before []byte, firstLine int, cause string) error {
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return malformed("line %d, column %d: %s", firstLine+bytes.Count(before, []byte("\n")), column, cause)
}

// scan refuses what protojson would accept at a cost: too many values, or an integer that it would round.
// It leaves the syntax to protojson.
func scan(text []byte, firstLine int) error {
	for i, values := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == ',' || c == '[' || c == '{':
			if values++; values > maxValues {
				return refuse(codes.ResourceExhausted, reasonTooLarge, "the request has more than %d fields, counting those of every value in it", maxValues)
			}
		case '0' <= c && c <= '9':
			length := len(text[i:]) - len(bytes.TrimLeft(text[i:], "0123456789.eE+-"))
			if isRounded(string(text[i : i+length])) {
				return malformedAt(text[:i], firstLine, "the number is too large to keep exactly; send it as a string")
			}
			i += length - 1
		}
	}
	return nil
}

// isRounded reports whether a number with no sign is too large for a double. One with a point or an
// exponent, such as 6.02e23, is kept if a double gives its digits back.
func isRounded(number string) bool {
	value, _ := strconv.ParseFloat(number, 64) // It is 0 for bad syntax, and infinite when out of range.
	switch {
	case value < maxExactInteger:
		return false
	case math.IsInf(value, 0), value > maxExactInteger && !strings.ContainsAny(number, ".eE"):
		return true
	}
	return significantDigits(number) != significantDigits(strconv.FormatFloat(value, 'e', -1, 64))
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "0")
}
