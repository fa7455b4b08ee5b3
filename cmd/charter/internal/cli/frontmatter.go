package cli

import (
	"io"
	"os"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// maxHostFileBytes is more than any host reads of a skill or of a subagent's definition.
const maxHostFileBytes = 8 << 20

// frontmatterList returns the items under a key of a file's frontmatter, and none if the file cannot be read.
func frontmatterList(name, key string) []string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil // Opening a pipe would block.
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxHostFileBytes))
	// A stray byte must not hide a name that the host can read.
	document, _ := frontmatter.Read([]byte(strings.ReplaceAll(model.ValidUTF8(string(data)), "\x00", "")))
	return document.List(key)
}
