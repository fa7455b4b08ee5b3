package notify

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// refusal is why a URL or an address may not be used. It quotes no part of either.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errMalformed refusal = "must be one URL that starts with https://"
	errReserved  refusal = "leads to a link-local, metadata or reserved address, which no webhook may reach"
	errPrivate   refusal = "leads to a loopback or private address, which only a webhook made by an admin of all fleets may reach"
	errPlaintext refusal = "must use https, unless it leads to a loopback or private address"
)

var (
	reservedRanges = prefixes(
		"0.0.0.0/8", "192.0.0.0/24", "240.0.0.0/4",
		// These carry an IPv4 address in a way that only a gateway reads.
		"::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16",
		// The metadata services that clouds keep outside the link-local range.
		"100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32", "fd20:ce::254/128")
	// privateRanges are those that netip does not call private.
	privateRanges = prefixes("100.64.0.0/10", "198.18.0.0/15", "fec0::/10")
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(ranges ...string) (parsed []netip.Prefix) {
	for _, text := range ranges {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

// checkAddress refuses an address that a webhook may not reach with that scheme.
func checkAddress(addr netip.Addr, scheme string, privateNetwork bool) error {
	if addr = addr.Unmap().WithZone(""); nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	holds := func(p netip.Prefix) bool { return p.Contains(addr) }
	private := addr.IsLoopback() || addr.IsPrivate() || slices.ContainsFunc(privateRanges, holds)
	switch {
	case !addr.IsLoopback() && (!addr.IsGlobalUnicast() || slices.ContainsFunc(reservedRanges, holds)):
		return errReserved
	case private && !privateNetwork:
		return errPrivate
	case !private && scheme != "https":
		return errPlaintext
	}
	return nil
}

// checkURL returns a URL as it is stored, unless its text shows that it could never be used. Where a name leads
// can change, so that is checked on each connection.
func checkURL(text string, privateNetwork bool) (string, error) {
	text = strings.TrimSpace(text)
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", errMalformed
	}
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && (err != nil || port == 0) {
		return "", refusal("has a port that is not between 1 and 65535")
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		host = "127.0.0.1"
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return text, checkAddress(addr, parsed.Scheme, privateNetwork)
	}
	// Some resolvers and proxies read a host such as 0x7f.1 as an address. No name ends in a number.
	if _, err := strconv.ParseUint(host[strings.LastIndexByte(host, '.')+1:], 0, 64); err == nil {
		return "", refusal("has a host that is neither a name nor an address in its usual form")
	}
	if parsed.Scheme != "https" && !privateNetwork {
		return "", errPlaintext
	}
	return text, nil
}
