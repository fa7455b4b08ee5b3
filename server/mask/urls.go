package mask

import "strings"

// searchURL hides the credentials of the URL whose "://" ends at start, and the secret part of a webhook's path.
func (p *passage) searchURL(start, limit int) {
	text := p.text[:limit]
	end := skip(text, start, func(c byte) bool { return !isSpace(c) && !isQuote(c) && (p.literal || !oneOf(c, ";|<>")) })
	if p.literal && end < limit && !isSpace(text[end]) && isAlnum(at(text, end+1)) { // The quote may be a password's.
		if further := skip(text, end, func(c byte) bool { return !isSpace(c) && c != '/' && c != ',' }); strings.Contains(text[end:further], "@") {
			end = further
		}
	}
	url := text[start:end]
	host := userInfoLength(url)
	if host > 0 {
		user, secret, hasPassword := strings.Cut(url[:host-1], ":")
		if hasPassword {
			p.hideAs(password, start+len(user)+1, start+host-1)
		}
		isWeb := endsInAny(text[:start], "http://", "https://")
		if isKeyAsUser(user, secret) && (isWeb || looksRandom(user)) || len(user) >= 20 && allAre(user, isAlnum) {
			p.hideAs(credential, start, start+len(user))
		}
	}
	p.hideWebhookPath(start+host, end)
}

// isKeyAsUser reports whether a user's name is itself the secret, as services that need no password take it.
func isKeyAsUser(user, secret string) bool {
	if among(secret, "", "x", "X", "x-oauth-basic") {
		return unlessPlain.covers(user) || len(user) >= 20
	}
	return len(user) >= 16 && looksRandom(user)
}

// userInfoLength returns the length of "user:password@" at the start of a URL's rest, or 0.
// A password that was never escaped may hold "/", "?" and "@".
func userInfoLength(url string) int {
	first := strings.IndexByte(url, '@')
	if first < 0 {
		return 0
	}
	user, rest, _ := strings.Cut(url[:first], ":")
	if slash := strings.IndexAny(rest, "/?,"); strings.ContainsAny(user, "/?#[") || slash > 0 && (allAre(rest[:slash], isDigit) || standsIn(rest[:slash])) {
		return 0 // A host and its port.
	}
	hostEnd := skip(url, first, func(c byte) bool { return !oneOf(c, "/?") })
	return strings.LastIndexByte(url[:hostEnd], '@') + 1
}

// hideWebhookPath hides the random parts of a path that follow a host or a folder named for hooks, or a host that takes its key there.
func (p *passage) hideWebhookPath(start, end int) {
	isHook := false
	for i := start; i < end; {
		next := skip(p.text[:end], i, func(c byte) bool { return c != '/' && c != '?' })
		part := p.text[i:next]
		token := part[:skip(part, 0, func(c byte) bool { return isVariableByte(c) || c == '-' || c == '@' })]
		// The part that ends a path is the secret, unless it names a file.
		endsPath := at(p.text, next) != '/' && !isLetter(at(part, len(token)+1))
		switch {
		case among(part, "commit", "blob", "tree"):
			return
		case isHook && (len(token) >= 16 && isToken(token) || endsPath && unlessPlain.covers(token)):
			p.hide(i, i+len(token))
		case i == start && (strings.Contains(part, "hook") || endsInAny(part, ".infura.io", ".g.alchemy.com", ".quiknode.pro")), among(part, "hook", "hooks", "webhook", "webhooks"):
			isHook = true
		}
		if at(p.text, next) == '?' {
			return
		}
		i = next + 1
	}
}

// findDSN hides the password of user:password@tcp(host), as Go's MySQL driver writes an address.
func findDSN(p *passage, start, end int) int {
	from := max(0, start-256)
	from += skipBack(p.text[from:start], start-from, func(c byte) bool { return !isSpace(c) && !isQuote(c) })
	if scheme := strings.Index(p.text[from:start], "://"); scheme >= 0 {
		from += scheme + len("://")
	}
	if colon := strings.IndexByte(p.text[from:start], ':'); colon >= 0 {
		p.hideAs(password, from+colon+1, start)
	}
	return end
}
