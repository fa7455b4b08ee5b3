package localpg

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	superuser    = "postgres"
	databaseName = "charter"
	port         = "5432" // only names the socket: nothing listens on TCP
	socketName   = ".s.PGSQL." + port
	urlFile      = "postgres.url"

	maxSocketPath = 103 // macOS's limit; Linux's is 107
)

// Running returns the URL of the Postgres that a Server is running in dir. Like [Server.URL] it
// holds the password, unless the folder has none.
func Running(dir string) (databaseURL string, ok bool) {
	text, err := os.ReadFile(filepath.Join(dir, urlFile))
	if err != nil {
		return "", false
	}
	parsed, err := url.Parse(strings.TrimSpace(string(text)))
	if err != nil {
		return "", false
	}
	// The file outlives a crash, and travels with a copy of the folder.
	socketDir := parsed.Query().Get("host")
	if !isSocketDirOf(dir, socketDir) {
		return "", false
	}
	conn, err := net.DialTimeout("unix", filepath.Join(socketDir, socketName), time.Second)
	if err != nil {
		return "", false
	}
	conn.Close()
	password, _ := readPassword(dir) // a Postgres that version 1 started asks for none
	return socketURL(socketDir, password, databaseName), true
}

// isSocketDirOf relies on the entry "data", which is the cluster or a link to it.
func isSocketDirOf(dir, socketDir string) bool {
	ours, err := os.Stat(filepath.Join(dir, homeName, dataName))
	if err != nil {
		return false
	}
	theirs, err := os.Stat(filepath.Join(socketDir, dataName))
	return err == nil && os.SameFile(ours, theirs)
}

// placeSocket keeps the socket beside the cluster if a client can name it there.
func (c *cluster) placeSocket() (err error) {
	// Clients read a comma as the start of a second host.
	if len(filepath.Join(c.home, socketName)) <= maxSocketPath && !strings.Contains(c.home, ",") {
		c.socketDir = c.home
		return nil
	}
	// Not TMPDIR, which may be just as deep.
	if c.socketDir, err = os.MkdirTemp("/tmp", "charter-socket-"); err != nil {
		return err
	}
	if err := os.Symlink(filepath.Join(c.home, dataName), filepath.Join(c.socketDir, dataName)); err != nil {
		return err
	}
	return c.account.own(c.socketDir)
}

func (c *cluster) url(database string) string { return socketURL(c.socketDir, c.password, database) }

// publishedURL names the password's file, so that it can go on a command line.
func (c *cluster) publishedURL() string {
	return socketURL(c.socketDir, "", databaseName) + "&passfile=" + escape(passwordPath(c.Dir))
}

func socketURL(socketDir, password, database string) string {
	user := superuser
	if password != "" {
		user += ":" + escape(password)
	}
	return "postgres://" + user + "@/" + database + "?host=" + escape(socketDir) + "&port=" + port + "&sslmode=disable"
}

func escape(value string) string {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") // psql reads "+" as itself
}
