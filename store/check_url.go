package store

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	settingName = regexp.MustCompile(`^[\w.$]+$`)
	// slashInPassword matches a URL whose credentials were cut at a "/", and so read as a host, a port and a database.
	slashInPassword = regexp.MustCompile(`^postgres(?:ql)?://[^/@]*:[^/@]*/[^?]*@`)
)

// CheckURL refuses a URL that the driver would misread. Part of its password could then become the name of a host, a
// role, a database or a setting, which errors quote. It also names a file that the URL needs and that cannot be read.
func CheckURL(databaseURL string) error {
	config, err := pgconn.ParseConfig(databaseURL)
	if file, ok := errors.AsType[*fs.PathError](err); ok && !holdsPassword(file.Path) {
		return fmt.Errorf("a file that the database URL names cannot be read: %w", file)
	}
	if err != nil || slashInPassword.MatchString(databaseURL) || isMisread(config) {
		// The parser's own error may quote the password.
		return errors.New("the database URL is not valid: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE with no quotes around it, " +
			"percent-encode special characters such as @ and /, and check its options and the files that they name")
	}
	return nil
}

func isMisread(config *pgconn.Config) bool {
	for name, value := range config.RuntimeParams {
		if !settingName.MatchString(name) || holdsPassword(value) {
			return true
		}
	}
	for _, h := range hostsOf(config) {
		// A socket's folder can have any name.
		if network, _ := pgconn.NetworkAddress(h[0].Host, h[0].Port); holdsPassword(h[0].Host) || network != "unix" && strings.Contains(h[0].Host, "@") {
			return true
		}
	}
	return holdsPassword(config.User) || holdsPassword(config.Database)
}

// holdsPassword reports a value that has run on into the password, as an empty one before it does.
func holdsPassword(value string) bool { return strings.Contains(strings.ToLower(value), "password=") }
