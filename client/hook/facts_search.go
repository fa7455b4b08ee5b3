package hook

import (
	"bufio"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// searchTimeout bounds the searches of one round. The nearest files are tried first.
	searchTimeout = 500 * time.Millisecond
	// sureEntries are tried however long they take, so that a busy machine does not miss the nearest.
	sureEntries      = 200
	maxFoundFiles    = 64
	maxFoundName     = 1024
	maxSearchedBytes = 1 << 20
)

// unsearchedFolders are large, and hold nothing of the user's own.
var unsearchedFolders = []string{".git", "node_modules", "site-packages"}

func answerSearches(ctx context.Context, resolve func(string) string, questions []*charterv1.SearchFact) {
	deadline := time.Now().Add(searchTimeout)
	for _, q := range questions {
		dir := resolve(q.GetDir())
		if passes := compileFilters(q.GetFilters()); passes != nil {
			q.Found = findMatches(dir, q, passes, deadline)
		}
		if q.GetSkipsIgnored() && len(q.GetFound()) > 0 {
			q.Found = withoutIgnored(ctx, dir, q.GetFound())
		}
	}
}

// lineTest reports whether a search would print a line.
type lineTest func(file string, number int, line string) bool

// compileFilters returns nil if a pattern is not RE2.
func compileFilters(filters []*charterv1.LineFilter) lineTest {
	patterns := make([]*regexp.Regexp, len(filters))
	for i, filter := range filters {
		if patterns[i], _ = regexp.Compile(filter.GetPattern()); patterns[i] == nil {
			return nil
		}
	}
	return func(file string, number int, line string) bool {
		for i, filter := range filters {
			prefix := strings.Replace(strings.Replace(filter.GetPrefix(), "{number}", strconv.Itoa(number), 1), "{file}", file, 1)
			if patterns[i].MatchString(prefix+line) == filter.GetInverted() {
				return false
			}
		}
		return true
	}
}

// findMatches walks a folder level by level. Like grep -r, it follows no link that it meets on the way.
func findMatches(dir string, q *charterv1.SearchFact, passes lineTest, deadline time.Time) (found []string) {
	type folder struct {
		path    string
		guarded bool
	}
	tried := 0
	for queue := []folder{{path: "."}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		entries, _ := os.ReadDir(filepath.Join(dir, at.path)) // What cannot be listed cannot be searched.
		for _, entry := range entries {
			if tried++; len(found) == maxFoundFiles || tried > sureEntries && time.Now().After(deadline) {
				return found
			}
			name := path.Join(at.path, entry.Name())
			if q.GetSkipsHidden() && strings.HasPrefix(entry.Name(), ".") || len(name) > maxFoundName || !utf8.ValidString(name) {
				continue
			}
			guarded := at.guarded || hasName(q.GetNames(), strings.ToLower(entry.Name()))
			if entry.IsDir() && !slices.Contains(unsearchedFolders, entry.Name()) {
				queue = append(queue, folder{name, guarded})
			} else if guarded && entry.Type().IsRegular() && hasLine(dir, name, passes) {
				found = append(found, name)
			}
		}
	}
	return found
}

func hasName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

func hasLine(dir, name string, passes lineTest) bool {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return false
	}
	defer file.Close()
	lines := bufio.NewScanner(io.LimitReader(file, maxSearchedBytes))
	lines.Buffer(nil, maxSearchedBytes+1)
	// Of a file with a NUL byte, grep prints only the name.
	for number := 1; lines.Scan() && !strings.Contains(lines.Text(), "\x00"); number++ {
		if passes(name, number, lines.Text()) {
			return true
		}
	}
	return false
}

// withoutIgnored keeps every file if the folder is in no repository.
func withoutIgnored(ctx context.Context, dir string, files []string) []string {
	var ignored []string
	askGit(ctx, dir, func(run func(...string) string) {
		ignored = entries(run(append([]string{"--literal-pathspecs", "ls-files", "-z", "--cached", "--others", "--ignored", "--exclude-standard", "--"}, files...)...))
	})
	return slices.DeleteFunc(files, func(name string) bool { return slices.Contains(ignored, name) })
}
