// Package mask takes credentials out of text before it is stored or shown.
package mask

import (
	"regexp"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Placeholder replaces a credential. It is one plain word, so a masked command parses as before.
const Placeholder = "REDACTED"

// secretValue stops at whatever means something to a shell, and leaves variables alone. Between quotes it takes spaces too.
const secretValue = `(?:'([^\s';&|<>)][^'\n]*)'|"([^\s";&|<>)$\x60\\][^"$\x60\\\n]*)"|\\?["']?([^\s"'\x60$;&|<>(){}\\,=][^\s"'\x60$;&|<>(){}\\,]*))`

// secretPatterns capture the credential, and nothing else, in their groups.
var secretPatterns = []func() *regexp.Regexp{
	model.LazyRegexp(`\b((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|whsec_|npm_|pypi-|hf_|AIza|ya29\.|charter_)[A-Za-z_-]*[0-9A-Z][\w-]{15,}|(?:AKIA|ASIA)[0-9A-Z]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	model.LazyRegexp(`://[^\s/:@'"]*:([^\s/'"$\x60;&|<>()]+)@`),
	model.LazyRegexp(`(?i)(?:authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token)\s+([\w.~+/=-]+)|\bbearer\s+([\w.~+/=-]{12,}))`),
	model.LazyRegexp(`(?i)(?:password|passwd|passphrase|secret|token|api[_-]?key|(?:access|private|secret)[_-]?key|credentials?)(?:_base|_value)?(?:=|\\?["']\s*:\s*|: +| += +)` + secretValue),
	model.LazyRegexp(`(?i)--(?:[a-z]+-)*(?:password|passphrase|secret|token|api-?key) +(?:'([^'\n]+)'|"([^"$\x60\\\n]+)"|([^\s"'\x60$;&|<>(){}\\-][^\s"'\x60$;&|<>(){}\\]*))`),
	model.LazyRegexp(`\bcurl\b[^\n;|&]*\s(?:-u|--user)[ =]?["']?[^\s:'"]+:([^\s"'\x60$;&|<>()\\]+)|\b(?:mysql\w*|sshpass)\b[^\n;|&]*\s-p["']?([^\s"'\x60$;&|<>()\\]+)|\bsshpass -p ["']?([^\s"'\x60$;&|<>()\\]+)`),
}

var privateKey = model.LazyRegexp(`-----BEGIN [A-Z ]*PRIVATE KEY-----((?:[\w+/=:,\s]|-\w|\\n)*[\w+/=])`)

// Secrets replaces common credentials in text: tokens with a well-known prefix, passwords in URLs,
// authorization headers, private keys, and the values of names such as PASSWORD or api_key.
func Secrets(text string) string {
	if !MayHoldSecret(text) {
		return text
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		text = maskGroups(privateKey(), text)
	}
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		if MayHoldSecret(line) {
			for _, pattern := range secretPatterns {
				line = maskGroups(pattern(), line)
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

func maskGroups(pattern *regexp.Regexp, text string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		for i := 2; i < len(at); i += 2 {
			if at[i] >= done {
				out.WriteString(text[done:at[i]])
				out.WriteString(Placeholder)
				done = at[i+1]
			}
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// secretHints are words of which every secret pattern needs one, or else an "@".
var secretHints = model.AnyCasePrefilter(
	"akia", "asia", "aiza", "authorization", "bearer", "credential", "curl ", "charter_", "eyj",
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "hf_", "key", "k-", "k_live_", "k_test_",
	"mysql", "npm_", "passw", "passp", "pypi-", "secret", "sshpass", "token", "whsec_", "xox", "ya29.",
)

// MayHoldSecret is a quick test that is never wrongly false. It may be true of ordinary text.
func MayHoldSecret(text string) bool { return strings.Contains(text, "@") || secretHints.FoundIn(text) }
