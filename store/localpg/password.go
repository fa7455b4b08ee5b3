package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/charter-governance/charter/store/internal/scram"
)

// PasswordFile is the file of the data folder that holds the superuser's password, in the form of a .pgpass.
//
// The file is the truth, and every start makes the cluster agree with it. So a crash between
// any two steps, or the loss of the file, is mended by the next start.
const PasswordFile = "postgres.pgpass"

const (
	passwordPrefix = "*:*:*:" + superuser + ":"
	accessRules    = `# Charter writes this file at each start.
local all all scram-sha-256
local replication all scram-sha-256
`
)

func passwordPath(dir string) string { return filepath.Join(dir, PasswordFile) }

// readPassword returns "" if the file is missing, or is not as Charter wrote it.
func readPassword(dir string) (string, error) {
	text, err := os.ReadFile(passwordPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	password, ok := strings.CutPrefix(strings.TrimSpace(string(text)), passwordPrefix)
	if !ok || strings.ContainsFunc(password, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' || r == '\\' }) {
		return "", err
	}
	return password, err
}

// CheckPassword connects to the URL that [Running] gave for dir, and says what to do if the password is refused.
func CheckPassword(ctx context.Context, dir, databaseURL string) error {
	conn, err := pgconn.Connect(ctx, databaseURL)
	if isWrongPassword(err) {
		return fmt.Errorf("%s does not hold the private database's password: restart charter serve, which sets a new one", passwordPath(dir))
	}
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func isWrongPassword(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == "28P01" // invalid_password
}

// loadPassword reads the password or makes one. It writes the file either way, since a copy
// of the folder may have loosened its mode, and psql then ignores it.
func (c *cluster) loadPassword() (err error) {
	if c.password, err = readPassword(c.Dir); err != nil {
		return err
	}
	if c.password == "" {
		c.password = rand.Text()
	}
	return c.replaceFile(c.Dir, PasswordFile, passwordPrefix+c.password+"\n", account{})
}

// requirePasswords runs before the postmaster does, so that no connection is ever let in on trust.
func (c *cluster) requirePasswords() error {
	return c.replaceFile(filepath.Join(c.home, dataName), "pg_hba.conf", accessRules, c.account)
}

// resetPassword is setPassword for a cluster that has run before.
func (c *cluster) resetPassword(ctx context.Context) error {
	home, err := c.claimHome(ctx)
	if err != nil {
		return err
	}
	defer home.Close()
	return c.setPassword(ctx, home, dataName)
}

// setPassword uses Postgres's single-user mode, which opens no socket and needs only the right to the files.
func (c *cluster) setPassword(ctx context.Context, home *os.File, cluster string) error {
	verifier, err := scram.Verifier(c.password)
	if err != nil {
		return err
	}
	args := []string{
		"--single", "-D", filepath.Join(c.account.pathTo(c.home), cluster),
		"-c", "exit_on_error=on", "-c", "synchronous_commit=local", "-c", "fsync=" + c.settings()["fsync"], "template1",
	}
	statement := "ALTER ROLE " + superuser + " PASSWORD '" + verifier + "' VALID UNTIL 'infinity'\n"
	if err := c.run(ctx, home, statement, "postgres", args); err != nil {
		return fmt.Errorf("set the password in %s: %w", passwordPath(c.Dir), err)
	}
	return nil
}

// replaceFile writes a file that only its owner can read, whole or not at all.
func (c *cluster) replaceFile(dir, name, text string, owner account) error {
	path := filepath.Join(dir, name)
	draft := path + ".incomplete"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	// O_EXCL, so that root follows no link that Postgres's account has left.
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err == nil && !c.Disposable {
		err = file.Sync()
	}
	if err := errors.Join(err, owner.ownFile(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
