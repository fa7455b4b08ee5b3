package migrations

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

//go:embed *.sql
var files embed.FS

// Latest returns the schema version that this binary works with.
func Latest() uint { return uint(len(names(files))) }

// Digest identifies the text of the embedded migrations.
func Digest() string {
	hash := sha256.New()
	for _, name := range names(files) {
		text, _ := files.ReadFile(name) // embedded, so it cannot fail
		fmt.Fprintf(hash, "%s %d\n%s", name, len(text), text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// names returns the files in order. They are numbered from 1, without gaps.
func names(sql fs.FS) []string {
	found, _ := fs.Glob(sql, "*.sql") // fails only on a bad pattern
	return found
}

type migration struct {
	version uint
	title   string
	indexes []index
	// sql is the file without those indexes, with every line in its place.
	sql string
}

// index is a statement that builds an index of schema charter while its table is in use.
type index struct{ name, create string }

// unmarkedIndex is on a table that grows, in a migration that cannot be edited to say CONCURRENTLY.
const unmarkedIndex = "escalations_unverified"

func read(sql fs.FS, version uint) (migration, error) {
	name := names(sql)[version-1]
	title, numbered := strings.CutPrefix(strings.TrimSuffix(name, ".up.sql"), fmt.Sprintf("%04d_", version))
	if !numbered {
		return migration{}, fmt.Errorf("migration %d is misnumbered as %s", version, name)
	}
	text, err := fs.ReadFile(sql, name)
	m := migration{version: version, title: title}
	createIndex := regexp.MustCompile(`(?m)^(CREATE (?:UNIQUE )?INDEX) (CONCURRENTLY )?(\w+)([^;]*);`)
	m.sql = createIndex.ReplaceAllStringFunc(string(text), func(statement string) string {
		part := createIndex.FindStringSubmatch(statement)
		create, marked, name, rest := part[1], part[2] != "", part[3], part[4]
		if !marked && name != unmarkedIndex {
			return statement
		}
		m.indexes = append(m.indexes, index{name, create + " CONCURRENTLY " + name + rest})
		return strings.Repeat("\n", strings.Count(statement, "\n"))
	})
	return m, err
}
