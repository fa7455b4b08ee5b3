package localpg

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// oldestMajor is the oldest Postgres that Charter's schema runs on.
const oldestMajor = 15

// installation is a folder of Postgres's programs.
type installation struct {
	bin     string
	major   int
	release func() error // set for a download
}

// sources says where Postgres may come from.
type sources struct {
	patterns []string // folders that may hold its programs
	cache    string   // where downloads are kept
	mirror   string   // replaces the download's own host, if set
	root     string   // replaces / as the system to examine, if set
}

func defaultSources() sources {
	patterns := append(filepath.SplitList(os.Getenv("PATH")),
		"/usr/lib/postgresql/*/bin",         // Debian, Ubuntu
		"/usr/pgsql-*/bin",                  // RPM
		"/usr/libexec/postgresql*",          // Alpine
		"/usr/local/pgsql/bin",              // built from source
		"/opt/homebrew/opt/postgresql*/bin", // Homebrew
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
		"/usr/bin",
	)
	if prefix := os.Getenv("CONDA_PREFIX"); prefix != "" {
		patterns = append(patterns, filepath.Join(prefix, "bin"))
	}
	return sources{patterns: patterns, cache: downloadCache(), mirror: os.Getenv("CHARTER_POSTGRES_MIRROR")}
}

// FindProgram returns the path of one of Postgres's programs, such as psql or
// pg_dump. It picks the newest installed or already downloaded, because a
// client works with older servers but may refuse a newer one.
func FindProgram(name string) (string, error) {
	return defaultSources().find(name)
}

func (s sources) find(name string) (string, error) {
	s.patterns = append(slices.Clone(s.patterns), filepath.Join(s.cache, "postgresql-*", "postgresql-*", "bin"))
	found, _ := s.installed(name, account{})
	if len(found) == 0 {
		return "", fmt.Errorf("%s was not found: install PostgreSQL's client programs, or add their folder to PATH", name)
	}
	return filepath.Join(found[0].bin, name), nil
}

// choose returns a server of the given major version, or for 0 the newest one.
func (s sources) choose(ctx context.Context, major int, as account, log *slog.Logger) (installation, error) {
	found, passedOver := s.installed("postgres", as)
	for _, candidate := range found {
		_, err := os.Stat(filepath.Join(candidate.bin, "initdb"))
		if candidate.major == major || major == 0 && candidate.major >= oldestMajor && err == nil {
			return candidate, nil
		}
		passedOver = append(passedOver, fmt.Sprintf("%s has version %d", candidate.bin, candidate.major))
	}
	downloaded, err := s.download(ctx, major, as, log)
	if err == nil {
		return downloaded, nil
	}
	need := fmt.Sprintf("install PostgreSQL %d or later", oldestMajor)
	if major != 0 {
		need = fmt.Sprintf("the data was made by PostgreSQL %d: install that version", major)
	}
	if len(passedOver) > 0 {
		need += " (" + strings.Join(passedOver, "; ") + ")"
	}
	how := readSystem(cmp.Or(s.root, "/")).installCommand(major)
	if how != "" {
		how = "\nTo install it here: " + how
	}
	return installation{}, fmt.Errorf("%s, or give Charter a database URL; it could not be downloaded: %w%s", need, err, how)
}

// renewPrograms looks for the cluster's version again, if a system upgrade has removed or replaced it.
func (c *cluster) renewPrograms(ctx context.Context, from sources) error {
	if major, err := majorOf(filepath.Join(c.programs.bin, "postgres"), c.account); err == nil && major == c.programs.major {
		return nil
	}
	programs, err := from.choose(ctx, c.programs.major, c.account, c.Logger)
	if err != nil {
		return err
	}
	if c.programs.release != nil {
		_ = c.programs.release() // closes a lock file
	}
	c.programs = programs
	return nil
}

// installed lists the folders from which the account can run a program, newest first, and says why others fail.
func (s sources) installed(program string, as account) (found []installation, broken []string) {
	seen := map[string]bool{}
	for _, dir := range s.folders() {
		path, err := exec.LookPath(filepath.Join(dir, program))
		if err != nil {
			continue
		}
		// The server's fellow programs lie beside its real file. Debian's psql
		// is a link to a wrapper of another name, and must keep its own.
		if target, err := filepath.EvalSymlinks(path); err == nil && filepath.Base(target) == program {
			path = target
		}
		if seen[path] {
			continue
		}
		seen[path] = true
		if major, err := majorOf(path, as); err != nil {
			broken = append(broken, err.Error())
		} else {
			found = append(found, installation{bin: filepath.Dir(path), major: major})
		}
	}
	slices.SortStableFunc(found, func(a, b installation) int { return b.major - a.major })
	return found, broken
}

func (s sources) folders() (dirs []string) {
	for _, pattern := range s.patterns {
		if filepath.IsAbs(pattern) { // "." in PATH must not pick a program from the working folder
			matches, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
			dirs = append(dirs, matches...)
		}
	}
	return dirs
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

func majorOf(path string, as account) (int, error) {
	output, err := as.command(path, "--version").CombinedOutput()
	match := versionPattern.FindSubmatch(output)
	if err != nil {
		return 0, fmt.Errorf("%s does not run under Postgres's account: %w %s", path, err, strings.TrimSpace(string(output)))
	}
	if match == nil {
		return 0, fmt.Errorf("%s does not give its version", path)
	}
	return strconv.Atoi(string(match[1]))
}
