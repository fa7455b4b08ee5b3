// Package secrets reads what a platform hands to a server, in variables or in files, and makes new keys.
package secrets

import (
	"fmt"
	"os"
	"strings"

	"github.com/charter-governance/charter/cmd/charter/internal/disk"
)

// Source is where one secret is given. The zero Source stands for one that is not.
type Source struct{ name, file, value string }

// Value returns a secret that a flag or a variable of that name holds itself.
func Value(name, value string) Source { return Source{name: name, value: value} }

// File returns a secret in a file, which a flag or a variable of that name points to.
func File(name, path string) Source { return Source{name: name, file: path} }

// Find returns the secret in a variable, or in the file that the same variable with _FILE names.
func Find(variable string) (Source, error) {
	file, err := FindFile(variable + "_FILE")
	if err != nil {
		return Source{}, err
	}
	value, err := lookup(variable)
	switch {
	case err != nil:
		return Source{}, err
	case value == "":
		return file, nil
	case file.Given():
		return Source{}, fmt.Errorf("%s and %s are both set: unset one", variable, file.name)
	}
	return Value(variable, value), nil
}

// FindFile returns the secret in the file that a variable names.
func FindFile(variable string) (Source, error) {
	path, err := lookup(variable)
	if path == "" {
		return Source{}, err
	}
	return File(variable, path), nil
}

// lookup refuses a variable that is set to nothing, which is what a secret that failed to arrive looks like.
func lookup(variable string) (string, error) {
	value, set := os.LookupEnv(variable)
	if value = strings.TrimSpace(value); set && value == "" {
		return "", fmt.Errorf("%s is set but empty: give it a value, or unset it", variable)
	}
	return value, nil
}

// Given reports whether there is a secret to read.
func (s Source) Given() bool { return s.name != "" }

// Path is the secret's file, if it has one.
func (s Source) Path() string { return s.file }

// String says where the secret comes from, and never what it is.
func (s Source) String() string {
	if s.file == "" {
		return s.name
	}
	return s.file + " (" + s.name + ")"
}

// Read returns the secret without the space around it. It opens a file anew each time, and so follows a link that was swapped.
func (s Source) Read() (string, error) { return s.read(strings.TrimSpace) }

// ReadPassword is Read for a secret that may start or end with a space.
func (s Source) ReadPassword() (string, error) {
	return s.read(func(text string) string {
		// Blank lines after it are none of it.
		end := len(strings.TrimRight(text, " \t\r\n"))
		if i := strings.IndexAny(text[end:], "\r\n"); i >= 0 {
			return text[:end+i]
		}
		return text
	})
}

func (s Source) read(trim func(string) string) (text string, err error) {
	if text = s.value; s.file != "" {
		if text, err = disk.ReadText(s.file); err != nil {
			return "", fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if text = trim(text); text == "" {
		return "", fmt.Errorf("%s is empty", s)
	}
	return text, nil
}

// Settled reads a secret that comes through a pipe, as from <(command), which can be read only once.
func (s Source) Settled() (Source, error) {
	if info, err := os.Stat(s.file); err != nil || info.Mode().IsRegular() {
		return s, nil //nolint:nilerr // Read reports a file that is missing.
	}
	text, err := s.ReadPassword()
	return Value(s.name, text), err
}
