package mask

import "strings"

// tokenShapes are the tokens that their issuers mark with a prefix.
var tokenShapes = []struct {
	// least is the shortest that the rest can be, and extra what it may hold beside letters, digits, "_" and "-".
	least           int
	extra, prefixes string
}{
	{16, "", `ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ sk- sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_ npm_ pypi- hf_ api_org_ charter_
		AKIA ASIA ABIA ACCA LTAI AIza GOCSPX- GR1348941 xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- sm_aat_ sm_pat_ sm_sat_ sq0atp- sq0csp-
		dckr_pat_ dckr_oat_ tskey- FLWSECK- FLWSECK_TEST- AGE-SECRET-KEY- sb_secret_`},
	{16, ".", "glpat- gldt- glrt- glcbt- glptt- glft- glffct- glimt- glagent- gloas- glsoat- ya29. hvs. hvb. hvr. xoxe."},
	{26, "", `dop_v1_ doo_v1_ dor_v1_ dapi shpat_ shpca_ shppa_ shpss_ lin_api_ ntn_ pplx- gsk_ xai- r8_ nvapi- pul- pnu_ rdme_ rubygems_ sbp_ sgp_ glsa_
		PMAK- NRAK- HRKU- AKCp cmVmd EZAK EZTK CLOJARS_ xkeysib- xsmtpsib- sntryu_ shippo_live_ shippo_test_ duffel_live_ duffel_test_ fio-u- fo1_
		p8e- tk-us- ico- nfp_ figd_ lsv2_ CCIPAT_ bkua_ sha256~ s-s4t2ud- s-s4t2af-`},
	{32, ".=", "SG. dp.pt. dp.st. dp.sa. dp.ct. dt0c01. pscale_tkn_ pscale_pw_ pscale_oauth_ ATATT ATBB .atlasv1."},
	{32, "+/=", "ops_eyJ glc_ sntrys_ fm1a_ fm1r_ fm2_ ABSK bedrock-api-key- EAAA EAAC EAAM LS0tLS1CRUdJTi"},
}

func shapeHints() []hint {
	found := []hint{
		{text: "eyJ", find: findJWT}, {text: "PRIVATE KEY", find: findPrivateKey}, {text: "SECRET KEY", find: findPrivateKey}, {text: "0000", find: findCard},
		{text: "@tcp(", find: findDSN}, {text: "0:AA", find: findBotToken}, {text: "api.telegram.org/bot", find: findBotPath}, {text: "0Q~", find: findAzureSecret},
	}
	for _, shape := range tokenShapes {
		inToken := func(c byte) bool { return isTokenByte(c) || oneOf(c, shape.extra) }
		for prefix := range strings.FieldsSeq(shape.prefixes) {
			found = append(found, hint{text: prefix, find: func(p *passage, start, end int) int {
				if p.text[start:end] != prefix || prefix[0] != '.' && !startsWord(p.text, start) {
					return 0
				}
				// The start decides, so that a text of nothing but prefixes is read once.
				if rest := p.text[end:skip(p.text[:min(len(p.text), end+48)], end, inToken)]; len(rest) < shape.least || !isToken(rest) {
					return 0
				}
				return p.hideToken(start, skip(p.text, end, inToken))
			}})
		}
	}
	return found
}

func isTokenByte(c byte) bool { return isVariableByte(c) || c == '-' }

// startsWord takes an escape, such as \n or %20, for the break that it stands for.
func startsWord(text string, i int) bool {
	return !isAlnum(at(text, i-1)) || at(text, i-2) == '\\' || at(text, i-3) == '%'
}

// isToken tells the rest of a token from words that follow a prefix by chance, as in npm_config_registry.
func isToken(rest string) bool {
	for i := 0; i < len(rest); i++ {
		end := skip(rest, i, isAlnum)
		if run := rest[i:end]; len(run) >= 24 || len(run) >= 10 && strings.ContainsAny(run, "0123456789") || len(run) >= 16 && allAre(run, isUpper) {
			return true
		}
		i = end
	}
	return looksRandom(rest)
}

// hideToken hides a token, less the full stop of its sentence.
func (p *passage) hideToken(start, end int) int {
	p.mark(start, skipBack(p.text, end, func(c byte) bool { return c == '.' }), hidden)
	return end
}

func findJWT(p *passage, start, end int) int {
	if p.text[start:end] != "eyJ" || !startsWord(p.text, start) {
		return 0
	}
	end = skip(p.text, end, func(c byte) bool { return isTokenByte(c) || c == '.' })
	if token := p.text[start:end]; len(token) < 24 || strings.Count(token, ".") < 2 && !strings.HasPrefix(token, "eyJrIjoi") {
		return end
	}
	return p.hideToken(start, end)
}

// findBotToken finds a Telegram token: a bot's number, a colon and 35 bytes.
func findBotToken(p *passage, start, end int) int {
	if end = skip(p.text, end, isTokenByte); end-start < 35 || p.text[start+2:start+4] != "AA" {
		return 0
	}
	return p.hideToken(start+2, end)
}

func findBotPath(p *passage, _, end int) int {
	if !isDigit(at(p.text, end)) {
		return 0
	}
	return p.hideToken(end, skip(p.text, end, func(c byte) bool { return isTokenByte(c) || c == ':' }))
}

// findAzureSecret finds an Entra client secret, whose mark follows its first three bytes.
func findAzureSecret(p *passage, start, end int) int {
	if end = skip(p.text, end, func(c byte) bool { return isNameByte(c) || c == '~' }); start < 3 || end-start < 34 || p.text[start+1] != 'Q' {
		return end
	}
	p.mark(start-3, end, hidden)
	return end
}

// findPrivateKey hides the body of a PEM or PGP block. Where the text holds only one end of
// the block, as cut output does, it hides the lines of base64 next to that end.
func findPrivateKey(p *passage, start, end int) int {
	text := p.text
	if strings.HasPrefix(text[end:], " BLOCK") {
		end += len(" BLOCK")
	}
	label := skipBack(text[max(0, start-32):start], min(start, 32), func(c byte) bool { return isUpper(c) || isDigit(c) || c == ' ' }) + max(0, start-32)
	if !strings.HasPrefix(text[end:], "-----") || !strings.HasSuffix(text[:label], "-----") {
		return 0
	}
	end += len("-----")
	inBase64 := func(c byte) bool { return isAlnum(c) || oneOf(c, "+/=\r\n") }
	if strings.HasPrefix(text[label:], "END") {
		body := label - len("-----")
		p.hideLines(skipBack(text, body, inBase64), body, 16)
		return end
	}
	next := strings.Index(text[end:], "-----")
	if next < 0 || !strings.HasPrefix(text[end+next:], "-----END") {
		stop := skip(text, end, func(c byte) bool { return inBase64(c) || oneOf(c, " \t:,\\") })
		p.hideLines(end, stop, 16)
		return end
	}
	body := text[end : end+next]
	if !strings.ContainsAny(body, "\"'`$;|&") && !strings.Contains(body, " -") {
		p.mark(skip(text, end, isSpace), skipBack(text, end+next, isSpace), hidden)
	} else { // The lines are strings of a program, or commands stand between the two ends.
		p.hideLines(end, end+next, 16)
	}
	return end + next + len("-----END PRIVATE KEY")
}

// hideLines hides the runs of base64 in a range that have at least a given length.
func (p *passage) hideLines(start, end, least int) {
	for i := start; i < end; i++ {
		run := skip(p.text[:end], i, func(c byte) bool { return isAlnum(c) || oneOf(c, "+/=") })
		if at(p.text, i-1) == '\\' {
			i++
		}
		if run-i >= least {
			p.mark(i, run, hidden)
		}
		i = max(i-1, run)
	}
}
