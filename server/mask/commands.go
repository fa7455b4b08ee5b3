package mask

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// line is what the commands of one text have in common.
type line struct {
	// assigned holds the last word that set each variable, which is secret once the variable is used as one.
	assigned  map[string]*argument
	isCommand bool
}

// searchWords splits the text into commands, and searches each.
func (p *passage) searchWords() {
	s := splitter{text: p.text, depth: p.depth, literal: p.literal}
	s.split()
	for _, i := range s.separators {
		if p.isCommand && (p.states == nil || p.states[i] == shown) {
			p.mark(i, i+1, separator)
		}
	}
	for _, sub := range s.substitutions {
		for i := sub.start; i < sub.end; i++ {
			if p.states == nil || p.states[i] == shown {
				p.mark(i, i+1, pinned)
			}
		}
		p.searchWithin(span{sub.start + 1 + strings.Count(p.text[sub.start:sub.start+1], "$"), sub.end - 1}, p.isCommand)
	}
	l := line{isCommand: p.isCommand}
	first := 0
	for i := range s.commands {
		c := &s.commands[i]
		if endsGroup := len(c.args) == 1 && c.args[0].text == "}"; !c.piped && !endsGroup {
			first = i
		}
		for j := range c.hereStrings {
			c.hereStrings[j].search()
		}
		for _, doc := range c.heredocs {
			p.searchWithin(doc, false)
		}
		if l.searchCommand(c.args) {
			end := i + 1
			if end < len(s.commands) && s.commands[end].substituted {
				end++
			}
			l.hideInput(p, s.commands[first:end])
			first, p.readsSecret = i+1, true
		} else if c.piped && i > 0 && len(c.args) == 1 && c.args[0].text == "base64" {
			l.hideBasicAuth(s.commands[i-1].args)
		}
	}
	for i := range s.commands {
		p.adopt(s.commands[i].args)
		p.adopt(s.commands[i].hereStrings)
	}
}

// hideInput hides the text that a pipeline feeds to its last command.
func (l *line) hideInput(p *passage, pipeline []command) {
	for _, c := range pipeline {
		for i := range c.hereStrings {
			l.hideFrom(&c.hereStrings[i], 0, password)
		}
		for _, doc := range c.heredocs {
			p.hideAs(password, doc.start, doc.end)
		}
		printer := slices.IndexFunc(c.args, func(a argument) bool { return among(baseName(a.text), "echo", "printf", "yes") })
		for i := printer + 1; printer >= 0 && i < len(c.args); i++ {
			isFormat := c.args[printer].text == "printf" && i == printer+1 && i+1 < len(c.args)
			if !isFormat && !among(c.args[i].text, "-n", "-e", "-ne", "-en") {
				l.hideFrom(&c.args[i], 0, password)
			}
		}
	}
}

// hideBasicAuth hides the password of "echo user:password | base64".
func (l *line) hideBasicAuth(args []argument) {
	if len(args) > 1 && among(args[0].text, "echo", "printf") {
		if last := &args[len(args)-1]; at(last.text, skip(last.text, 0, func(c byte) bool { return isNameByte(c) || c == '@' })) == ':' {
			l.hideFrom(last, strings.IndexByte(last.text, ':')+1, credential)
		}
	}
}

// hideFrom hides the rest of a word or, if that is a variable, the value that the line gave it.
func (l *line) hideFrom(a *argument, start int, c class) {
	value := a.text[start:]
	if variable := strings.Trim(value, "${}"); at(value, 0) == '$' && l.assigned[variable] != nil && c >= credential {
		set := l.assigned[variable]
		delete(l.assigned, variable)
		set.hideAs(c, len(variable)+1, len(set.text))
	}
	a.hideAs(c, start, len(a.text))
}

func baseName(word string) string {
	return strings.TrimSuffix(word[strings.LastIndexAny(word, "/(:=")+1:], ".exe")
}

// searchCommand hides the secrets in a command's words, and reports whether the command reads one from its input.
func (l *line) searchCommand(args []argument) (readsSecret bool) {
	takesScripts, runsShell, sets, before := false, false, false, ""
	for i := range args {
		a := &args[i]
		isScript := takesScripts || isScriptOption(before)
		isValue := !isScript && (at(before, 0) == '-' || at(a.text, 0) == '-' || among(args[0].text, "export", "env", "set", "declare"))
		l.searchAssignment(a, isValue || !isScript && !strings.ContainsAny(a.text, " \n"))
		if a.quoted {
			a.literal, a.isCommand = !isScript, l.isCommand && isScript && runsShell
			a.search()
			readsSecret = readsSecret || isScript && a.readsSecret
		}
		if hints().anyIn(a.text) {
			readsSecret = l.searchAfterName(args[i:], before, sets) || readsSecret
		}
		l.searchUser(args[i:])
		before, sets = a.text, sets || isSetter(a.text)
		runsShell = runsShell || among(baseName(a.text), "sh", "bash", "zsh", "dash", "su", "eval", "ssh")
		takesScripts = takesScripts || among(baseName(a.text), "eval", "ssh", "watch", "trap", "alias", "parallel", "grep", "egrep", "rg", "sed", "awk")
	}
	return l.searchPrograms(args) || readsSecret
}

func isSetter(word string) bool {
	return among(word, "set", "SET", "setx", "setenv", "config", "ENV", "-x", "-gx")
}

// searchUser hides the password that follows a user's name in any program: "-u ann -p X", or "--user ann:X".
func (l *line) searchUser(args []argument) {
	if len(args) < 2 || !among(args[0].text, "-u", "--user", "--username") {
		return
	}
	if colon := strings.IndexByte(args[1].text, ':'); colon > 0 && args[0].text == "--user" {
		l.hideFrom(&args[1], colon+1, unlessPlain)
	}
	if len(args) > 3 && args[2].text == "-p" && !isPorts(args[3].text) {
		l.hideFrom(&args[3], 0, unlessPlain)
	}
}

func isScriptOption(word string) bool {
	return among(word, "-c", "-lc", "-ec", "-xc", "-ic", "-euc", "-exc", "-m", "--command", "--run", "-Command")
}

// searchAssignment hides all of the value of NAME=value or --option=NAME=value. If the name is between quotes
// too, the word may be a script that only starts with an assignment, and whole says that it is not.
func (l *line) searchAssignment(a *argument, whole bool) {
	for start := 0; ; {
		sign := skip(a.text, start, isNameByte)
		if sign == start || at(a.text, sign) != '=' || sign >= a.bare && !whole {
			return
		}
		name, value := a.text[start:sign], a.text[sign+1:]
		if start == 0 && name[0] != '-' {
			if l.assigned == nil {
				l.assigned = map[string]*argument{}
			}
			defer func() { l.assigned[name] = a }()
		}
		if hints().anyIn(name) {
			end := len(a.text)
			// A variable has one value, but a lower-case name may start a form or a list of settings.
			for i := sign + 1; i < end && name[0] != '-' && name != strings.ToUpper(name); i++ {
				if oneOf(a.text[i], "&;,") && startsPair(a.text, i+1) || sign >= a.bare && a.text[i] == ' ' && startsPair(a.text, i+1) {
					end = i
				}
			}
			if !isCode(strings.TrimSuffix(value, ",")) || a.quoted && !strings.ContainsAny(value, "([") {
				a.hideAs(classOf(name), sign+1, end)
			}
		}
		if start > 0 || name[0] != '-' {
			return
		}
		start, whole = sign+1, whole && !isScriptOption(name) || !strings.ContainsAny(value, " \n")
	}
}

// searchAfterName hides the word after "--password" or, if it looks like a secret, after a name such as "password".
// It reports whether the first word is an option that makes its program read a secret. sets says that the command sets something.
func (l *line) searchAfterName(args []argument, before string, sets bool) bool {
	word := args[0].text
	isOption := word[0] == '-' && allAre(word, isNameByte)
	if stem, ok := strings.CutSuffix(word, "-stdin"); isOption && (ok && classOf(stem) != notSecret || among(word, "--with-token", "--passphrase-fd")) {
		return true
	}
	if len(args) == 1 {
		return false
	}
	nameStart := skipBack(word, len(word), isNameByte)
	c, next := classOf(word[nameStart:]), &args[1]
	isSetting := at(next.text, 0) != '-' && (len(args) == 2 || at(args[2].text, 0) == '-') || len(args) == 2 && looksRandom(next.text)
	switch {
	case c == notSecret, strings.ContainsAny(word, " =") && !isOption:
	case strings.HasPrefix(word, "-p") && !model.HasAnyPrefix(word, "-pass", "-pw", "-private"): // The password itself, as in mysql -psecret.
	case isOption:
		if at(next.text, 0) != '-' || looksRandom(next.text) {
			l.hideFrom(next, 0, c)
		}
	case c >= credential && len(args) > 2 && among(next.text, "--value", "--body"):
		l.hideFrom(&args[2], 0, c)
	case isSetting && (c >= credential && isSetter(before) || sets && strings.Contains(word, "_")):
		l.hideFrom(next, 0, c)
	case strings.Contains(word[:nameStart], "/") && !strings.Contains(word, ":"): // A path.
	case c >= credential || strings.EqualFold(word, "key") && classOfKey(strings.ToLower(before), false) == credential:
		value := afterVerb(args)
		hideInProse(&args[max(1, value)], c == password || value > 0 && len(args[value].text) >= 10)
	case strings.EqualFold(word, "key") && classOfKey(strings.ToLower(before), false) != notSecret && afterVerb(args) > 0:
		hideInProse(&args[afterVerb(args)], false)
	}
	return false
}

// afterVerb returns where the value stands in "password is X" or "password for the staging db is X", or 0.
func afterVerb(words []argument) int {
	const longestPhrase = 6
	if among(words[1].text, "to", "as") && len(words) > 2 {
		return 2
	}
	for i := 1; i < min(len(words)-1, longestPhrase+2); i++ {
		if among(words[i].text, "is", "is:", "was") || i > 1 && strings.HasSuffix(words[i].text, ":") {
			return i + 1
		}
		if !among(words[1].text, "for", "of", "on") {
			break
		}
	}
	return 0
}

// hideInProse hides a word that looks random or, where a secret is likely, any that is not plain.
func hideInProse(next *argument, likely bool) {
	value := strings.TrimRight(next.text, ".,:!?")
	if !model.ContainsAny(value, "=", "://") && (looksRandom(value) && len(value) >= 12 || likely && !isPlain(value)) {
		next.hideAs(credential, 0, len(strings.TrimRight(next.text, ".,")))
	}
}
