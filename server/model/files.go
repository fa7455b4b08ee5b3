package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// File is one file of a governance folder or a skill. Path is relative and slash-separated.
type File struct {
	Path string
	Data []byte
}

// DigestPrefix starts every digest.
const DigestPrefix = "sha256:"

// Digest returns the digest of some bytes.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return DigestPrefix + hex.EncodeToString(sum[:])
}

// DigestFiles returns the digest of the files' manifest: a line for each file, in the byte order
// of their paths, in the form that sha256sum prints.
func DigestFiles(files []File) string {
	var manifest []byte
	for _, file := range SortFiles(files) {
		manifest = fmt.Appendf(manifest, "%x  %s\n", sha256.Sum256(file.Data), file.Path)
	}
	return Digest(manifest)
}

// SortFiles returns a copy of files in the byte order of their paths.
func SortFiles(files []File) []File {
	return slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// Position is a place in a file. Line counts from 1; 0 means the file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Severity says whether a problem stops a publish.
type Severity string

// An error stops a publish; a warning and a note do not.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityNote    Severity = "note"
)

// Problem is something wrong with, or worth knowing about, a governance folder.
type Problem struct {
	Position
	Severity Severity
	Message  string
}

func (p Problem) String() string {
	if p.File == "" {
		return fmt.Sprintf("%s: %s", p.Severity, p.Message)
	}
	return fmt.Sprintf("%s: %s: %s", p.Position, p.Severity, p.Message)
}

// HasErrors reports whether any of the problems stops a publish.
func HasErrors(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return p.Severity == SeverityError })
}
