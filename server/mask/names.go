package mask

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// class is how surely a name marks its value as secret.
type class uint8

const (
	notSecret class = iota
	// ifRandom is a name such as "key" or "sig", which has honest uses too.
	ifRandom
	// unlessPlain is a name such as PASSWORD_ADMIN, or a place such as "login -p", whose honest values are words and numbers.
	unlessPlain
	// credential is a name such as "token", whose value may also be a path or a count.
	credential
	password
)

// nameHints holds a part of every name that has a class.
const nameHints = "pass pwd psw psk _pw -pw pw: pw= secret token key cred auth cookie sig salt session bearer identified .login jwt _pat -pat _sk code= appid"

const maxNameBytes = 96

// name is a name in a text.
type name struct {
	span
	class class
}

func nameAround(text string, i int) name {
	n := name{span: span{skipBack(text, i, isNameByte), skip(text, i, isNameByte)}}
	if at(text, n.start-1) == '\\' && oneOf(text[n.start], "nt") { // An escaped line break or tab.
		n.start++
	}
	// Test runners print PASS before a test's name.
	if word := text[n.start:n.end]; (word != "PASS" || at(text, n.end) == '=') && !strings.HasSuffix(text[:n.start], "alias ") {
		n.class = classOf(word)
	}
	// Prose writes a name as two words: "API key: x".
	if at(text, n.start-1) == ' ' && strings.EqualFold(text[n.start:n.end], "key") {
		n.class = max(n.class, classOfKey(strings.ToLower(text[skipBack(text, n.start-1, isLetter):n.start-1]), false))
	}
	return n
}

// needsWords reports whether splitting the text into words could find more of the name's value.
func (n name) needsWords(text string) bool {
	after := at(text, n.end)
	return n.class >= credential && after != '/' || after == '=' || after == '\\' || text[n.start] == '-' || strings.EqualFold(text[n.start:n.end], "key")
}

// appendNameWords splits a name at punctuation and changes of case, drops its digits and lowers its letters.
func appendNameWords(words []string, name string) []string {
	lower := strings.ToLower(name)
	if len(lower) != len(name) {
		name = lower
	}
	for i := 0; i < len(name); {
		capitals := skip(name, i, isUpper)
		end := skip(name, capitals, isLower)
		if capitals > i+1 && end > capitals+1 { // "DBPassword"
			end = capitals - 1
		}
		if end > i {
			words = append(words, lower[i:end])
		}
		i = max(end, i+1)
	}
	return words
}

// classOf judges a name by its last words: TOKEN_FILE and max_tokens name no secret.
func classOf(name string) class {
	name = name[max(0, len(name)-maxNameBytes):]
	var room [8]string
	words := appendNameWords(room[:0], name)
	for len(words) > 1 && among(words[len(words)-1], "base", "value", "string", "b", "hex", "data", "prod", "production", "staging", "dev", "old", "new") {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || len(words) > 1 && among(words[0], "no", "ask", "max", "has", "is", "skip", "show") {
		return notSecret
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	isVariable := !strings.ContainsFunc(name, func(r rune) bool { return 'a' <= r && r <= 'z' })
	isKeyHeader := last == "key" && words[0] == "x" && classOfKey(before, false) != notSecret // As X-Functions-Key is.
	if isKeyHeader || among(name, "--pass", "_auth") {
		return credential
	}
	if c := classOfEnding(before, last, isVariable); c != notSecret || describesSecret(last) {
		return c
	}
	// TOKEN_GITHUB may hold a token, but token.go does not.
	for _, word := range appendNameWords(room[:0], name[strings.LastIndexByte(name, '.')+1:]) {
		if c := classOfEnding("", word, false); c == password && isVariable {
			return unlessPlain
		} else if c >= credential {
			return ifRandom
		}
	}
	return notSecret
}

func classOfEnding(before, last string, isVariable bool) class {
	switch {
	case endsInAny(last, "password", "passwd", "passphrase", "passcode"),
		among(last, "storepass", "keypass", "srcstorepass", "deststorepass", "sshpass", "requirepass", "masterauth", "dbpass", "pgpass", "rootpw", "bindpw"):
		return password
	case last == "token" && among(before, "page", "next", "continuation", "eos", "bos", "pad", "unk", "cancellation", "per"):
		return notSecret
	case endsInAny(last, "secret", "token", "apikey", "accesskey", "authkey", "secretkey", "privatekey", "credential", "credentials", "authorization", "cookie"), last == "creds":
		return credential
	case last == "pwd", last == "psw":
		return credential
	case last == "pass" || last == "pw":
		if before == "" && !isVariable {
			return unlessPlain
		}
		if among(before, "first", "second", "to", "should", "must", "proxy", "render", "tests", "all", "single") {
			return ifRandom
		}
		return credential
	case last == "key":
		return classOfKey(before, isVariable)
	case last == "auth" && isVariable && before != "":
		return credential
	case among(last, "pat", "psk", "jwt"), isVariable && (last == "sk" || endsInAny(last, "key", "pass")):
		return unlessPlain
	case last == "id" && before == "secret", last == "code" && before == "":
		return ifRandom
	case among(last, "auth", "sig", "signature", "salt", "bearer", "identified", "sessionid", "jsessionid", "phpsessid", "appid", "secrets", "cookies"),
		last == "session" && before != "", last == "login" && strings.HasSuffix(before, "sonar"):
		return ifRandom
	}
	return notSecret
}

func classOfKey(kind string, isVariable bool) class {
	switch kind {
	case "public", "pub", "primary", "foreign", "sort", "cache", "partition", "idempotency", "object", "routing", "parameter", "project", "issue", "host", "tag":
		return notSecret
	case "api", "access", "private", "secret", "signing", "encryption", "master", "license", "account", "subscription", "auth", "app", "client", "admin", "shared":
		return credential
	}
	if isVariable && kind != "" {
		return credential
	}
	return ifRandom
}

// describesSecret reports whether a name's last word makes it a fact about a secret.
func describesSecret(last string) bool {
	return among(last, "file", "path", "dir", "url", "uri", "name", "id", "arn", "ref", "type", "version", "env", "stdin", "at", "time", "expiry", "test", "sha", "commit")
}

func endsInAny(word string, endings ...string) bool {
	for _, ending := range endings {
		if strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}

// covers reports whether a value is a secret under a name of this class.
func (c class) covers(value string) bool {
	switch {
	case c == notSecret || standsIn(value):
		return false
	case c == password:
		return true
	case c == unlessPlain:
		return ifRandom.covers(value) || len(value) >= 8 && !isPlain(value) && !isPath(value) && !strings.ContainsAny(value, " *^\\")
	case c == ifRandom:
		return looksRandom(value) && !isPath(value) && (!strings.Contains(value, "/") || !strings.Contains(value, "."))
	default:
		return !isPath(value) && (len(value) > 3 || !allAre(value, isDigit))
	}
}

// standsIn reports whether a value only points to a secret, or says that there is none.
func standsIn(value string) bool {
	switch {
	case strings.Trim(value, "*.-… \t") == "", amongFold(value, "true", "false", "null", "nil", "none", "undefined", "yes", "no", "on", "off", "{}", "[]"):
		return true
	case value[0] == '%':
		return len(value) == 2 || strings.HasSuffix(value, "%") && isVariableName(strings.Trim(value, "%"))
	case value[0] == '<' && strings.HasSuffix(value, ">"), value[0] == '{' && strings.HasSuffix(value, "}") && !strings.Contains(value, ":"),
		model.HasAnyPrefix(value, "$(", "${", "{{", ".*", ".+", "[^"):
		return !looksRandom(value) || strings.HasSuffix(value, "}")
	}
	return isReference(value)
}

// isReference reports whether a value is variables, with at most punctuation between them or a path after them.
func isReference(value string) bool {
	for value != "" && value[0] == '$' {
		value = strings.TrimPrefix(value[1:], "env:")
		end := skip(value, 0, isVariableByte)
		if !isVariableName(value[:end]) {
			return false
		}
		if value = value[end:]; at(value, 0) == '/' {
			return !looksRandom(value)
		}
		value = strings.TrimLeft(strings.TrimSuffix(value, `\n`), ":-.@ ")
	}
	return value == ""
}

// isVariableName tells $DB_PASS2 and $apiKey from a password such as $ecr3tPw.
func isVariableName(word string) bool {
	if len(word) <= 1 {
		return word != ""
	}
	return allAre(word, isVariableByte) && !isDigit(word[0]) && !looksRandom(word) &&
		(word == strings.ToUpper(word) || !strings.ContainsAny(word[:len(word)-1], "0123456789"))
}

func isPath(value string) bool {
	if model.HasAnyPrefix(value, "./", "../", "~/", "file://") || endsInAny(value, ".json", ".pem", ".key", ".txt", ".yaml", ".yml", ".go", ".py", ".ts", ".js", ".md") {
		return true
	}
	return (value[0] == '/' || strings.Contains(value, ",src=")) && !looksRandom(value)
}

// looksRandom reports whether a word changes between letters, capitals, digits and symbols more often than names do.
func looksRandom(word string) bool {
	word = word[:min(len(word), 64)]
	changes := 0
	for i := 1; i < len(word); i++ {
		switch a, b := word[i-1], word[i]; {
		case isSpace(b):
			return false
		case isLower(a) && isUpper(b), isLetter(a) && isDigit(b), isDigit(a) && isLetter(b):
			changes++
		case oneOf(b, "$&!#@%^*+") && isAlnum(a):
			changes += 2
		}
	}
	return len(word) >= 8 && changes >= 3 && changes*5 >= len(word) || len(word) >= 20 && changes >= 3 && allAre(word, isAlnum) && strings.ContainsAny(word, "0123456789")
}

// isPlain reports whether a word could be one of prose or an identifier of code.
func isPlain(word string) bool {
	return len(word) < 6 || !looksRandom(word) && (allAre(word, isDigit) || !strings.ContainsAny(word, "0123456789$!#@%^") || strings.ContainsAny(word, "/[("))
}
