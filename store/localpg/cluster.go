package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	homeName = "postgres"
	dataName = "data"
)

// cluster is the files of one Postgres, and what it takes to run them.
type cluster struct {
	Options
	home      string // the one folder that Postgres may use
	socketDir string
	password  string // the superuser's
	account   account
	programs  installation
	watchdog  *watchdog
}

func newCluster(opts Options) *cluster {
	return &cluster{Options: opts, home: filepath.Join(opts.Dir, homeName)}
}

// open brings the cluster from any state to accepting connections. Call close even if it fails.
func (c *cluster) open(ctx context.Context, from sources) (*process, error) {
	if err := c.prepare(); err != nil {
		return nil, err
	}
	major, err := c.major()
	if err != nil {
		return nil, err
	}
	if c.programs, err = from.choose(ctx, major, c.account, c.Logger); err != nil {
		return nil, err
	}
	if err := c.loadPassword(); err != nil {
		return nil, err
	}
	if major == 0 {
		if err := c.initialise(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.requirePasswords(); err != nil {
		return nil, err
	}
	postmaster, err := c.serve(ctx)
	// The cluster is from before passwords, or its password file was lost or replaced.
	if isWrongPassword(err) {
		c.Logger.Info("setting the private Postgres's password", "file", passwordPath(c.Dir))
		if err := c.resetPassword(ctx); err != nil {
			return nil, err
		}
		return c.serve(ctx)
	}
	return postmaster, err
}

// serve launches the postmaster, and publishes the address of Charter's database.
func (c *cluster) serve(ctx context.Context) (*process, error) {
	postmaster, err := c.launch(ctx)
	if err != nil {
		return nil, err
	}
	if err = c.createDatabase(ctx); err == nil {
		err = os.WriteFile(filepath.Join(c.Dir, urlFile), []byte(c.publishedURL()+"\n"), 0o600)
	}
	if err != nil {
		postmaster.stop()
		return nil, err
	}
	return postmaster, nil
}

func (c *cluster) prepare() (err error) {
	if err := os.MkdirAll(c.home, 0o700); err != nil {
		return err
	}
	if c.account, err = accountFor(c.home); err != nil {
		return err
	}
	// A copy of the folder may have lost its owner and its modes. The socket's privacy rests on them.
	if err := c.account.own(c.home); err != nil {
		return err
	}
	for _, dir := range []string{c.home, filepath.Join(c.home, dataName)} {
		if err := os.Chmod(dir, 0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := c.placeSocket(); err != nil {
		return fmt.Errorf("make a folder for the socket: %w", err)
	}
	var temporary []string
	if c.socketDir != c.home {
		temporary = append(temporary, c.socketDir)
	}
	if c.Disposable {
		temporary = append(temporary, c.Dir)
	}
	c.watchdog, err = startWatchdog(temporary)
	return err
}

func (c *cluster) close() {
	os.Remove(filepath.Join(c.Dir, urlFile))
	if c.watchdog != nil {
		c.watchdog.close()
	}
	if c.programs.release != nil {
		_ = c.programs.release() // closes a lock file
	}
}

// major returns the version of Postgres that made the cluster, or 0 if there is no cluster.
func (c *cluster) major() (int, error) {
	data := filepath.Join(c.home, dataName)
	if _, err := os.Lstat(data); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	major, err := readNumber(filepath.Join(data, "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole Postgres cluster; restore it, or move it away to start empty: %w", data, err)
	}
	return major, nil
}

// initialise builds the cluster under another name, so that it appears whole or not at all.
func (c *cluster) initialise(ctx context.Context) error {
	const draftName = "data.incomplete"
	home, err := c.claimHome(ctx)
	if err != nil {
		return err
	}
	defer home.Close()
	draft := filepath.Join(c.home, draftName)
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	defer os.RemoveAll(draft)

	args := []string{
		"--pgdata", filepath.Join(c.account.pathTo(c.home), draftName), "--username", superuser,
		"--encoding=UTF8", "--locale=C", "--auth=reject", "--data-checksums",
	}
	if c.Disposable {
		args = append(args, "--no-sync")
	}
	if err := c.run(ctx, home, "", "initdb", args); err != nil {
		return err
	}
	if err := c.setPassword(ctx, home, draftName); err != nil {
		return err
	}
	if err := os.Rename(draft, filepath.Join(c.home, dataName)); err != nil {
		return err
	}
	return home.Sync()
}

func (c *cluster) createDatabase(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, c.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var exists bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, databaseName).Scan(&exists)
	if err == nil && !exists {
		_, err = conn.Exec(ctx, `CREATE DATABASE `+databaseName)
	}
	return err
}

// readNumber reads the positive number on a file's first line.
func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return firstNumber(path, string(text))
}

func firstNumber(path, text string) (int, error) {
	line, _, _ := strings.Cut(text, "\n")
	if number, err := strconv.Atoi(strings.TrimSpace(line)); err == nil && number > 0 {
		return number, nil
	}
	return 0, fmt.Errorf("%s does not start with a number", path)
}
