package mask

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// searchPair hides the value that follows a name, as code, settings, headers, SQL and prose write it.
// It does not rely on knowing which quotes are open. It returns the offset up to which it has read.
func (p *passage) searchPair(n name) int {
	text, i := p.text, n.end
	word := text[n.start:n.end]
	quotedName := isQuote(at(text, i)) && at(text, n.start-1) == text[i]
	if quotedName {
		if i++; at(text, i) == ']' {
			i++
		}
	}
	if start := afterValueKey(text, i); start > 0 && n.class >= credential {
		return p.hideValue(n.class, start, true)
	}
	if strings.HasPrefix(text[i:], "**") { // Markdown
		i += 2
	}
	sign := skip(text, i, isBlank)
	rest := text[sign:]
	switch {
	case strings.HasSuffix(text[:n.start], "${") && model.HasAnyPrefix(rest, ":-", ":="):
		end := skip(text, sign+2, func(c byte) bool { return c != '}' && c != '\n' && !isQuote(c) })
		p.hideAs(n.class, sign+2, end)
		return end
	case at(text, n.start-1) == '$', strings.HasSuffix(text[:n.start], "${"), model.HasAnyPrefix(rest, "==", "::", "=~", "://"):
		if strings.HasPrefix(rest, "= ") { // PHP and PowerShell
			return p.hideQuoted(n.class, sign+2, false)
		}
		return i
	case model.HasAnyPrefix(rest, `("`, `('`, `=("`, `=('`) && strings.HasSuffix(strings.ToLower(word), "auth"):
		return p.hideSecondString(sign + strings.IndexByte(rest, '(') + 1)
	case model.HasAnyPrefix(rest, "=>", ":="):
		return p.hideSetting(n, skip(text, sign+2, isBlank), quotedName)
	case strings.HasPrefix(rest, ":** "):
		return p.hideSetting(n, sign+len(":** "), false)
	case at(rest, 0) == '=' && sign == n.end:
		return p.hideAssigned(n, sign+1)
	case at(rest, 0) == '=' && (sign > i || quotedName), at(rest, 0) == ':':
		return p.hideSetting(n, skip(text, sign+1, isBlank), quotedName)
	case at(rest, 0) == '>' && at(text, n.start-1) == '<':
		end := skip(text, sign+1, func(c byte) bool { return c != '<' && c != '\n' })
		if strings.HasPrefix(text[end:], "</") {
			p.hideAs(n.class, sign+1, end)
		}
		return sign
	case strings.EqualFold(word, "identified") && sign > i:
		return p.hideIdentifiedBy(sign)
	case strings.EqualFold(word, "bearer") && sign > i:
		if end := p.bareEnd(sign); !isPlain(text[sign:end]) || end-sign >= 20 {
			p.hideAs(credential, sign, end)
			return end
		}
	case n.class == password && at(rest, 0) == '(':
		return p.hideQuoted(password, sign+1, false)
	case n.class == password && model.HasAnyPrefix(rest, "FOR ", "for "): // SET PASSWORD FOR user = 'x'
		user := skip(text, sign+len("FOR "), func(c byte) bool { return !isSpace(c) })
		if strings.HasPrefix(text[user:], " = ") {
			return p.hideQuoted(password, user+len(" = "), true)
		}
	case isSpace(at(text, i)) && !quotedName && (n.class == password || word == "SECRET") && isSQL(text, n.start):
		if !p.isCommand {
			sign = skip(text, sign, isSpace)
		}
		return p.hideQuoted(password, sign, true)
	}
	return i
}

// afterValueKey returns where the value starts if a key "value" comes next, as in {"name": "TOKEN", "value": "x"}, or 0.
func afterValueKey(text string, i int) int {
	start := skip(text, i, func(c byte) bool { return isSpace(c) || oneOf(c, `,"'-`) })
	end := skip(text, start, isVariableByte)
	if start == i || !amongFold(text[start:end], "value", "ParameterValue") {
		return 0
	}
	if isQuote(at(text, end)) {
		end++
	}
	if sign := skip(text, end, isBlank); oneOf(at(text, sign), ":=") {
		return skip(text, sign+1, isBlank)
	}
	if text[start-1] == '-' {
		return skip(text, end, isBlank)
	}
	return 0
}

// isSQL tells CREATE USER a PASSWORD 'x' from grep password 'file'.
func isSQL(text string, i int) bool {
	before := strings.ToLower(text[max(0, i-200):i])
	return model.ContainsAny(before, "create ", "alter ", "with ", "encrypted ", "login ", "options ")
}

func (p *passage) hideIdentifiedBy(i int) int {
	for range 4 { // IDENTIFIED WITH plugin BY
		end := skip(p.text, i, func(c byte) bool { return !isSpace(c) && c != ';' })
		next := skip(p.text, end, isSpace)
		if amongFold(p.text[i:end], "by", "as") {
			if !isQuote(at(p.text, next)) && isPlain(p.text[next:p.bareEnd(next)]) || !isSQL(p.text, i) && at(p.text, next) != '\'' {
				return next
			}
			return p.hideValue(password, next, true)
		}
		i = next
	}
	return i
}

// hideSecondString hides the password of auth("user", "password").
func (p *passage) hideSecondString(i int) int {
	user := skip(p.text, i+1, func(c byte) bool { return !isQuote(c) && !isSpace(c) })
	if at(p.text, user+1) != ',' {
		return i
	}
	return p.hideQuoted(password, skip(p.text, user+2, isBlank), true)
}

// hideAssigned hides the value of name=value.
func (p *passage) hideAssigned(n name, start int) int {
	c := n.class
	if isQuote(at(p.text, start)) {
		end := p.hideQuoted(c, start, false)
		if c == ifRandom && end-start <= maxNameBytes {
			return start // The value may be the next name, as in key="DbPassword" value="x".
		}
		return end
	}
	end := p.bareEnd(start)
	value := p.text[start:end]
	if c < credential && oneOf(at(p.text, n.start-1), "?&") && len(value) >= 8 && p.text[n.start:n.end] != "code" {
		c = credential
	}
	if !isCode(value) || at(p.text, n.start-1) != '(' && !oneOf(at(p.text, end), ",)") && !strings.Contains(value, ".") {
		p.hideAs(c, start, end)
	}
	return end
}

// hideSetting hides the value of "name: value" or "name = value". Error messages and code have that form too,
// so a plain word without quotes counts only where the pair has a line to itself.
func (p *passage) hideSetting(n name, start int, quotedName bool) int {
	text := p.text
	word := strings.ToLower(text[n.start:n.end])
	switch {
	case isQuote(at(text, start)):
		return p.hideQuoted(n.class, start, quotedName)
	case oneOf(at(text, start), "NEbr") && isQuote(at(text, start+1)): // A string's prefix in SQL or Python.
		return p.hideQuoted(n.class, start+1, false)
	case at(text, start) == '`' && at(text, p.bareEnd(start+1)) == '`':
		return p.hideValue(n.class, start+1, false)
	case strings.HasSuffix(word, "cookie") && !quotedName:
		if end := p.hideCookies(start); end > start {
			return end
		}
	case strings.HasSuffix(word, "authorization"):
		if end := p.hideAfterScheme(start); end > start {
			return end
		}
	case start == n.end+1 && (at(text, n.start-1) == '/' || at(text, n.start-1) == ':'):
		return start // A user in a URL, or a part of a resource's name.
	}
	indent := skipBack(text, n.start, func(c byte) bool { return isBlank(c) || c == '-' })
	startsLine := (indent == 0 || text[indent-1] == '\n') && start > n.end+1
	if startsLine && n.class >= credential {
		end := skipBack(text, p.lineValueEnd(start), isBlank)
		value := text[start:max(start, end)]
		if among(value, "|", "|-", ">", ">-") {
			return p.hideBlock(end, n.start-indent)
		}
		if !isCode(value) && !oneOf(at(text, end-1), ",;{([") && (n.class == password || !strings.Contains(value, " ")) {
			p.hideAs(n.class, start, end)
			return end
		}
	}
	end := p.bareEnd(start)
	if value := text[start:end]; !isCode(value) && (!isPlain(value) || quotedName && n.class == password && allAre(value, isDigit)) {
		p.hideAs(n.class, start, end)
		return end
	}
	return max(start, end-maxNameBytes) // A short value may be the next name, and a long one is not read twice.
}

// hideAfterScheme hides what follows the scheme of an Authorization header. A service may name a scheme as it likes.
func (p *passage) hideAfterScheme(i int) int {
	scheme := skip(p.text, i, func(c byte) bool { return isLetter(c) || c == '-' })
	start := skip(p.text, scheme, isBlank)
	switch {
	case start == scheme:
		return i
	case amongFold(p.text[i:scheme], "bearer", "basic", "token", "apikey", "api-key", "key", "bot", "ssws", "negotiate", "ntlm", "oauth"):
		return p.hideValue(credential, start, false)
	}
	if end := p.bareEnd(start); unlessPlain.covers(p.text[start:end]) {
		p.hide(start, end)
		return end
	}
	return i
}

// hideBlock hides the lines of a YAML block, which are indented more than its key.
func (p *passage) hideBlock(i, indent int) int {
	for {
		start := skip(p.text, i, isSpace)
		if start == len(p.text) || start-skipBack(p.text, start, isBlank) <= indent {
			return i
		}
		i = lineEnd(p.text, start)
		p.hide(start, i)
	}
}

// lineValueEnd returns the end of the line, or of the quotes that the line may be in.
func (p *passage) lineValueEnd(i int) int {
	for ; i < len(p.text) && !oneOf(p.text[i], "\r\n"); i++ {
		if next := at(p.text, i+1); isQuote(p.text[i]) && !isAlnum(next) || p.text[i] == '\\' && isQuote(next) {
			break
		}
	}
	return i
}

// isCode reports whether a value without quotes is a type, a call or a field.
func isCode(value string) bool {
	end := skip(value, 0, func(c byte) bool { return isVariableByte(c) || c == '.' })
	head := value[:end]
	if strings.ContainsAny(head, "0123456789") || looksRandom(value) {
		return false
	}
	if end < len(value) {
		return end > 0 && oneOf(value[end], "([") && !strings.ContainsAny(value, "0123456789")
	}
	return among(head, "string", "str", "String", "bool", "int", "bytes", "await", "new") ||
		strings.Contains(head, ".") && (classOf(head) != notSecret || model.HasAnyPrefix(head, "process.", "self.", "this.", "var."))
}

// hideCookies hides each value of "a=1; b=2", and returns their end.
func (p *passage) hideCookies(i int) int {
	for {
		sign := skip(p.text, i, isNameByte)
		if sign == i || at(p.text, sign) != '=' {
			return i
		}
		end := skip(p.text, sign+1, func(c byte) bool { return !isSpace(c) && !oneOf(c, `;"'\`) })
		if at(p.text, end) == '"' && end == sign+1 && isAlnum(at(p.text, end+1)) {
			end = min(p.hideQuoted(password, end, true)+1, len(p.text))
		} else if !amongFold(p.text[i:sign], "path", "domain", "expires", "max-age", "samesite") {
			p.hideAs(password, sign+1, end)
		}
		if at(p.text, end) != ';' {
			return end
		}
		i = skip(p.text, end+1, isBlank)
	}
}

func (p *passage) hideValue(c class, start int, opens bool) int {
	if isQuote(at(p.text, start)) {
		return p.hideQuoted(c, start, opens)
	}
	end := p.bareEnd(start)
	p.hideAs(c, start, end)
	return end
}

// hideQuoted hides a string, up to the line's end if it is not closed. Unless the quote at i is known
// to open a string, it may close one, as in grep "token=" file.
func (p *passage) hideQuoted(c class, i int, opens bool) int {
	quote, first := at(p.text, i), at(p.text, i+1)
	if !isQuote(quote) || !opens && (isSpace(first) || oneOf(first, ";|<>),+]}") || strings.HasPrefix(p.text[i+1:], "&&")) {
		return i
	}
	end := i + 1
	for ; end < len(p.text) && p.text[end] != '\n'; end++ {
		// A backslash escapes in JSON and code, and a doubled quote in SQL.
		if next := at(p.text, end+1); quote == '"' && p.text[end] == '\\' && next != 0 || p.text[end] == quote && next == quote && isAlnum(at(p.text, end+2)) {
			end++
		} else if p.text[end] == quote {
			break
		}
	}
	p.hideAs(c, i+1, end)
	return end
}

// bareEnd returns the end of a value that has no quotes of its own.
func (p *passage) bareEnd(start int) int {
	text, end := p.text, start
	for ; end < len(text); end++ {
		c, next := text[end], at(text, end+1)
		if isAlnum(c) {
			continue
		}
		if isSpace(c) || isQuote(c) || c == '`' || c == '&' && next == '&' || c == '\\' && (!p.literal || oneOf(next, `"'n|`)) ||
			oneOf(c, ";|<>") && (!p.literal || end == start) || oneOf(c, "&;,") && startsPair(text, end+1) {
			break
		}
	}
	closers := ",;&.)]}"
	if at(text, start) == '{' || at(text, start+1) == '{' {
		closers = ",;&.)]"
	}
	return max(start, skipBack(text, end, func(c byte) bool { return oneOf(c, closers) }))
}

// startsPair reports whether the next pair of a query or a connection string starts at i.
func startsPair(text string, i int) bool {
	text = text[i:min(len(text), i+maxNameBytes)]
	end := skip(text, 0, func(c byte) bool { return isNameByte(c) || c == ' ' })
	return isLetter(at(text, 0)) && at(text, end) == '=' && strings.Count(text[:end], " ") <= 1 && !looksRandom(text[:end])
}
