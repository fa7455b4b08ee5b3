// Package hostname gives each host one spelling, finds the host in a URL, and matches hosts against
// patterns. Where programs would disagree about an address, it finds no host at all.
package hostname

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// maxLength leaves room for the longest name in DNS, written in wide or escaped characters.
const maxLength = 1024

var lookup = sync.OnceValue(func() *idna.Profile {
	return idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
})

// Normalize returns a name in lower-case ASCII without a final dot, or an IP address in its usual
// form. A "*" stays, and stands for text that is not known.
func Normalize(host string) (_ string, ok bool) {
	if len(host) > maxLength {
		return "", false
	}
	if strings.Contains(host, ":") {
		if host[0] == '[' && host[len(host)-1] == ']' {
			host = host[1 : len(host)-1]
		}
		address, err := netip.ParseAddr(host)
		if err != nil {
			return "", false
		}
		return address.WithZone("").Unmap().String(), true
	}
	host, err := url.PathUnescape(host)
	if err == nil && !isASCII(host) {
		host, err = lookup().ToASCII(host)
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if err != nil || host == "" || host[0] == '.' || strings.Contains(host, "..") || !holdsOnly(host, nameBytes+"*") {
		return "", false
	}
	if address, ok := parseIPv4(host); ok {
		return address.String(), true
	}
	return host, true
}

const (
	digits    = "0123456789"
	letters   = "abcdefghijklmnopqrstuvwxyz"
	nameBytes = letters + digits + "._-"
)

func holdsOnly(text, allowed string) bool { return strings.Trim(text, allowed) == "" }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// parseIPv4 reads what inet_aton does: up to four numbers in any base, of which the last fills the bytes that are left.
func parseIPv4(host string) (netip.Addr, bool) {
	if !holdsOnly(host, digits+"abcdefx.") || strings.Count(host, ".") > 3 {
		return netip.Addr{}, false
	}
	var bytes [4]byte
	parts := strings.Split(host, ".")
	for i, part := range parts {
		base, width := 10, 1
		if hex, ok := strings.CutPrefix(part, "0x"); ok {
			base, part = 16, "0"+hex
		} else if part[0] == '0' {
			base = 8
		}
		if i == len(parts)-1 {
			width = 4 - i
		}
		n, err := strconv.ParseUint(part, base, 8*width)
		if err != nil {
			return netip.Addr{}, false
		}
		for j := i + width - 1; j >= i; j-- {
			bytes[j], n = byte(n), n>>8
		}
	}
	return netip.AddrFrom4(bytes), true
}

// IsLoopback reports whether a normalised host is this machine.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// Split reads [USER@]HOST[:PORT]. The host is normalised.
func Split(authority string) (host, port string, ok bool) {
	at := strings.LastIndexByte(authority, '@')
	// A browser ends the host at a backslash, and curl expands braces and brackets.
	if strings.ContainsAny(authority[:at+1], "\\{[$` \t\r\n") {
		return "", "", false
	}
	host = authority[at+1:]
	if colon := strings.LastIndexByte(host, ':'); colon >= 0 && (strings.Count(host, ":") == 1 || strings.HasSuffix(host[:colon], "]")) {
		host, port = host[:colon], host[colon+1:]
	}
	if host, ok = Normalize(host); !ok || !holdsOnly(port, digits+"*") {
		return "", "", false
	}
	return host, port, true
}

// URL is the parts of a URL, as they are written. Scheme is in lower case, and empty if there is none.
type URL struct {
	Scheme, Authority string
	// Rest is the path, the query and the fragment.
	Rest string
}

var (
	webSchemes   = []string{"http", "https", "ws", "wss", "ftp"}
	localSchemes = []string{"file", "git+file", "unix", "npipe", "sqlite", "data", "about", "blob"}
)

// Cut takes a URL apart. It may lack its scheme, as curl and a browser allow.
func Cut(text string) (u URL) {
	text = strings.TrimSpace(text)
	scheme, rest, found := strings.Cut(text, ":")
	switch scheme = strings.ToLower(scheme); {
	case !found || strings.IndexAny(scheme, letters) != 0 || !holdsOnly(scheme, letters+digits+"+-"):
		text = strings.TrimPrefix(text, "//")
	case slices.Contains(webSchemes, scheme): // Clients forgive any number of slashes.
		u.Scheme, text = scheme, strings.TrimLeft(rest, "/")
	case strings.HasPrefix(rest, "//"):
		u.Scheme, text = scheme, rest[2:]
	case slices.Contains(localSchemes, scheme) && !strings.Contains(rest, "@"): // Else it may be a user's name.
		return URL{Scheme: scheme, Rest: rest}
	}
	end := strings.IndexAny(text+"/", "/?#")
	// Outside the web, some clients let a user's name hold "?" and "#", and others do not.
	if slash := strings.IndexByte(text+"/", '/'); u.Scheme != "" && !slices.Contains(webSchemes, u.Scheme) && strings.Contains(text[end:slash], "@") {
		return URL{Scheme: u.Scheme, Authority: "?", Rest: text[slash:]}
	}
	u.Authority, u.Rest = text[:end], text[end:]
	return u
}

// IsLocal reports whether the URL names nothing on a network.
func (u URL) IsLocal() bool { return u.Authority == "" || slices.Contains(localSchemes, u.Scheme) }
