// Package frontmatter reads Markdown files that open with a block of settings between two "---"
// lines. The tools that own those files accept much that is not YAML, and so does this reader.
package frontmatter

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Document is a Markdown file and the settings at its head.
type Document struct {
	// Fields holds the settings. A value is a string, a bool, nil, a []any or a map[string]any;
	// numbers and dates stay as written, so that version 1.10 is not 1.1.
	Fields map[string]any
	// Lines gives the line of each key in Fields, from 1.
	Lines map[string]int
	// Body is the text after the settings, and BodyLine the line on which it starts.
	Body     string
	BodyLine int
	// Unclosed is set when the file opens a block of settings and never closes it. All of it is then Body.
	Unclosed bool

	written map[string]string
}

// Read reads a file leniently. It fails only when the bytes are not text.
func Read(data []byte) (Document, error) {
	text, err := Decode(data)
	if err != nil {
		return Document{}, err
	}
	doc := Document{Fields: map[string]any{}, Lines: map[string]int{}, written: map[string]string{}, Body: text, BodyLine: 1}
	parts := Split(text)
	doc.Unclosed = parts.Unclosed
	if parts.HeadLine == 0 {
		return doc, nil
	}
	entries := readEntries(parts.Head)
	if len(entries) == 0 && !onlyComments(parts.Head) {
		return doc, nil // Prose between two horizontal rules.
	}
	doc.Body, doc.BodyLine = parts.Body, parts.BodyLine
	for _, e := range entries {
		doc.Fields[e.key], doc.Lines[e.key], doc.written[e.key] = e.value, parts.HeadLine+e.line, e.written
	}
	return doc, nil
}

// Text returns a setting as trimmed text, or "" when it is absent.
func (d Document) Text(key string) string {
	switch value := d.Fields[key].(type) {
	case nil:
		return ""
	case string:
		return strings.TrimSpace(value)
	case bool:
		return fmt.Sprint(value)
	default: // Prose that happens to parse as a list or a map.
		return fold(d.written[key])
	}
}

// List returns a setting that is written as a list, or as text with commas between its items.
func (d Document) List(key string) []string {
	items, isList := d.Fields[key].([]any)
	if !isList {
		if text, isText := d.Fields[key].(string); isText {
			return SplitList(text)
		}
		return SplitList(d.Text(key))
	}
	var list []string
	for _, item := range items {
		switch item.(type) {
		case nil:
		case string, bool:
			list = append(list, SplitList(fmt.Sprint(item))...)
		default: // YAML took a glob's braces or brackets for its own.
			return SplitList(d.written[key])
		}
	}
	return list
}

// Bool reports whether a setting is switched on.
func (d Document) Bool(key string) bool {
	switch strings.ToLower(d.Text(key)) {
	case "true", "yes", "on":
		return true
	}
	return false
}

// NotTextError says where a file stops being text.
type NotTextError struct {
	Line  int
	Cause string
}

func (e *NotTextError) Error() string {
	return fmt.Sprintf("line %d holds %s: save the file as UTF-8", e.Line, e.Cause)
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode turns UTF-8, or UTF-16 that has a byte order mark, into text whose lines end in "\n".
// Anything else is a *NotTextError.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", &NotTextError{Line: 1, Cause: err.Error()}
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", firstFault(data)
	}
	if bytes.IndexByte(data, '\r') < 0 {
		return string(data), nil
	}
	return lineEndings.Replace(string(data)), nil
}

func firstFault(data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if bytes.IndexByte(line, 0) >= 0 {
			return &NotTextError{Line: number, Cause: "a NUL byte"}
		}
		if !utf8.Valid(line) {
			break
		}
	}
	return &NotTextError{Line: number, Cause: "bytes that are not UTF-8"}
}

// Parts is a text cut at its "---" lines.
type Parts struct {
	// Head is the text between the two lines, and HeadLine the line on which it starts; 0 when there is none.
	Head     string
	HeadLine int
	Body     string
	BodyLine int
	// Unclosed is set when the first "---" has no partner.
	Unclosed bool
}

// Split cuts decoded text into its head and its body. Only blank lines may come before the head.
func Split(text string) Parts {
	whole := Parts{Body: text, BodyLine: 1}
	number, offset, headLine, headStart := 0, 0, 0, 0
	for line := range strings.Lines(text) {
		number++
		end := offset + len(line)
		switch {
		case headLine == 0 && strings.TrimSpace(line) == "":
		case headLine == 0 && strings.TrimSpace(line) == "---":
			headLine, headStart = number+1, end
		case headLine == 0:
			return whole
		case strings.TrimRightFunc(line, isSpace) == "---":
			return Parts{Head: text[headStart:offset], HeadLine: headLine, Body: text[end:], BodyLine: number + 1}
		}
		offset = end
	}
	whole.Unclosed = headLine != 0
	return whole
}

func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\u00a0' }
