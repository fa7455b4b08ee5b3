package secrets

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/charter-governance/charter/store"
)

// ownPassword matches a URL, in either form, that has a password in it.
var ownPassword = regexp.MustCompile(`^postgres(?:ql)?://[^/@:]*:[^/@]+@|(?:^|[?&\s])password\s*=`)

// Database is how an outside database is given. With no URL, none is.
type Database struct{ URL, Password Source }

// FindDatabase returns the database that is given, with the values of --database-url, --database-url-file
// and --database-password-file. A flag comes before the variables, and so does a password in a flag's URL:
// that is how the database's owner runs a command where the variables are the server's.
func FindDatabase(address, addressFile, passwordFile string) (d Database, err error) {
	switch {
	case address != "" && addressFile != "":
		err = errors.New("give --database-url or --database-url-file, and not both")
	case address != "":
		d.URL = Value("--database-url", address)
	case addressFile != "":
		d.URL = File("--database-url-file", addressFile)
	default:
		d.URL, err = Find("CHARTER_DATABASE_URL")
	}
	if err != nil {
		return Database{}, err
	}
	if d.URL, err = d.URL.Settled(); err != nil {
		return Database{}, err
	}
	if addressFile != "" {
		address, _ = d.URL.Read() // Database.Read reports a failure.
	}
	if passwordFile != "" {
		d.Password = File("--database-password-file", passwordFile)
	} else if !ownPassword.MatchString(address) {
		if d.Password, err = FindFile("CHARTER_DATABASE_PASSWORD_FILE"); err != nil {
			return Database{}, err
		}
	}
	if d.Password.Given() && !d.URL.Given() {
		return Database{}, fmt.Errorf("%s is given, but no database URL: set CHARTER_DATABASE_URL", d.Password.name)
	}
	d.Password, err = d.Password.Settled()
	return d, err
}

// Given reports whether there is an outside database.
func (d Database) Given() bool { return d.URL.Given() }

// Read returns the URL as its files have it now, with the password in it.
func (d Database) Read() (string, error) {
	address, err := d.URL.Read()
	if err != nil {
		return "", err
	}
	if d.Password.Given() {
		password, err := d.Password.ReadPassword()
		if err != nil {
			return "", err
		}
		address = withPassword(address, password)
	}
	if err := store.CheckURL(address); err != nil {
		return "", fmt.Errorf("%s: %w", d.URL, err)
	}
	return address, nil
}

// withPassword appends one, since in either form the last password counts.
func withPassword(address, password string) string {
	if !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") {
		return address + " password='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(password) + "'"
	}
	separator := "?"
	if address = strings.TrimRight(address, "?&"); strings.Contains(address, "?") {
		separator = "&"
	}
	return address + separator + "password=" + strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
}
