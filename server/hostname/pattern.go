package hostname

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/charter-governance/charter/server/glob"
)

// RemotePrefix starts the name that stands for the host of a git remote, as in "remote:origin".
const RemotePrefix = "remote:"

// Pattern is a glob over hosts, or a range of addresses.
type Pattern struct {
	glob   string
	prefix netip.Prefix
}

var errNoPattern = errors.New("it is not a host, a glob over hosts or a range such as 10.0.0.0/8")

// ParsePattern reads a pattern, in any spelling that Normalize knows.
func ParsePattern(text string) (Pattern, error) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return Pattern{prefix: prefix}, nil
	}
	if name, ok := strings.CutPrefix(text, RemotePrefix); ok && name != "" && glob.Valid(name) {
		return Pattern{glob: text}, nil
	}
	if text != "" && holdsOnly(text, "*") {
		return Pattern{glob: "*"}, nil
	}
	if host, ok := Normalize(text); ok {
		return Pattern{glob: host}, nil
	}
	text = strings.TrimSuffix(strings.ToLower(text), ".")
	if !strings.ContainsAny(text, "?[{") || !holdsOnly(text, nameBytes+"*?[]{},") || text[0] == '.' || !glob.Valid(text) {
		return Pattern{}, errNoPattern
	}
	return Pattern{glob: text}, nil
}

// Matches reports whether the pattern covers a normalised host. Only "*" covers the empty one, which is not known.
func (p Pattern) Matches(host string) bool {
	switch {
	case p.glob == "*":
		return true
	case host == "" || strings.HasPrefix(host, RemotePrefix) != strings.HasPrefix(p.glob, RemotePrefix):
		return false
	case p.glob == "localhost":
		return IsLoopback(host)
	case holdsOnly(p.glob, digits+".*?[]{},-"): // 10.* is about addresses, and anyone can name a host 10.example.com.
		address, err := netip.ParseAddr(host)
		return err == nil && (p.prefix.Contains(address) || glob.MatchWord(p.glob, host))
	}
	return glob.MatchWord(p.glob, host)
}

// MayMatch reports whether the pattern could cover a host of which only a part is known, with "*" for the rest.
func (p Pattern) MayMatch(partial string) bool {
	return p.Matches(partial) || p.Matches(strings.ReplaceAll(partial, "*", "0")) || glob.MatchWildcards(partial, p.glob)
}
