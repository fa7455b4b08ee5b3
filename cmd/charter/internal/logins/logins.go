// Package logins keeps what `charter login` was given, in the data folder. Nothing but login and logout
// writes here: the server renews a login, so any number of hooks may read one at once.
package logins

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/server/model"
)

const (
	folder = "logins"
	// latestFile holds the address of the latest login.
	latestFile = "latest"
)

// Kind tells a person's two logins to one server apart. They have a file each, so that a hook never reads the second.
type Kind string

// The kinds, as the endings of their files.
const (
	Member   Kind = ".member.json"
	FullRole Kind = ".full-role.json"
)

// Login is a token, and how its server was reached.
type Login struct {
	Addr      string    `json:"addr"`
	CAFile    string    `json:"ca_file,omitempty"`
	TLS       bool      `json:"tls,omitempty"`
	Plaintext bool      `json:"plaintext,omitempty"`
	TokenID   string    `json:"token_id"`
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// server gives the spellings of one address one name.
func server(addr string) string {
	name := strings.ToLower(strings.TrimSuffix(addr, "/"))
	name = strings.TrimPrefix(strings.TrimPrefix(name, "https://"), "http://")
	if _, _, err := net.SplitHostPort(name); err != nil {
		name += ":443"
	}
	return url.QueryEscape(name)
}

func path(dataDir, addr string, kind Kind) string {
	return filepath.Join(dataDir, folder, server(addr)+string(kind))
}

// Read returns nil if there is no such login, or the data folder is another account's.
func Read(dataDir, addr string, kind Kind) (*Login, error) {
	file := path(dataDir, addr, kind)
	text, err := datadir.ReadValue(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	login := &Login{}
	if err != nil || json.Unmarshal([]byte(text), login) != nil || login.Token == "" {
		return nil, fmt.Errorf("%s is not a login: run `charter login` again", file)
	}
	return login, nil
}

// Latest returns the address of the latest login, or "".
func Latest(dataDir string) string {
	addr, _ := datadir.ReadValue(filepath.Join(dataDir, folder, latestFile)) // Without the file there is none.
	return addr
}

// Save takes the place of the earlier login of that kind, in one step.
func Save(dataDir string, kind Kind, login Login) error {
	text, err := json.Marshal(login)
	if err != nil {
		return err
	}
	if err := datadir.SaveValue(path(dataDir, login.Addr, kind), string(text)); err != nil {
		return err
	}
	return datadir.SaveValue(filepath.Join(dataDir, folder, latestFile), login.Addr)
}

// Remove forgets a login, if there is one. With a server's last login it forgets the server.
func Remove(dataDir, addr string, kind Kind) error {
	if err := os.Remove(path(dataDir, addr, kind)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, kind := range []Kind{Member, FullRole} {
		if _, err := os.Stat(path(dataDir, addr, kind)); err == nil {
			return nil
		}
	}
	if latest := Latest(dataDir); latest == "" || server(latest) != server(addr) {
		return nil
	}
	return os.Remove(filepath.Join(dataDir, folder, latestFile))
}

// HasFullRole reports whether the folder holds a login with a person's whole role that may still work. It reads no token.
func HasFullRole(dataDir string) bool {
	entries, _ := os.ReadDir(filepath.Join(dataDir, folder))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), string(FullRole)) && time.Since(info.ModTime()) < model.SignInLifetime {
			return true
		}
	}
	return false
}
