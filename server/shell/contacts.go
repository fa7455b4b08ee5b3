package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/hostname"
	"github.com/charter-governance/charter/server/model"
)

// Hosts are worked out from an action's effects, and only when something asks, so that most checks pay nothing for them.

// MaxContacts bounds the contacts of one action. The rest are taken together, as possibly any host.
const MaxContacts = 4096

// Contacts returns the hosts that an action contacts, each once for each program.
func Contacts(action *model.Action, effects *model.Effects) []model.Contact {
	var list contactList
	list.addTool(action)
	for i := range effects.Invocations {
		run := &effects.Invocations[i]
		from := model.Contact{Invocation: i, Script: run.Script}
		list.addProgram(run, run, from)
		from.Possible = true
		for j := range run.Guesses {
			list.addProgram(run, &run.Guesses[j], from)
		}
	}
	for _, contact := range effects.InlineContacts {
		list.add(contact)
	}
	return list.all
}

// MayUpload is a quick test that is true of every action with a contact that uploads.
func MayUpload(action *model.Action, effects *model.Effects) bool {
	for i := range effects.Invocations {
		if row := clients()[effects.Invocations[i].Program]; row != nil && row.Sends != "" {
			return true
		}
	}
	return len(effects.InlineContacts) > 0 || hasOwnArguments(action)
}

// Hosts lists the hosts of an action, each once, with model.UnknownHost for those that are not known.
func Hosts(contacts []model.Contact) (hosts []string) {
	for _, contact := range contacts {
		switch {
		case contact.Host == "":
			hosts = append(hosts, model.UnknownHost)
		case !contact.Possible:
			hosts = append(hosts, contact.Host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

type contactList struct {
	all  []model.Contact
	seen map[model.Contact]bool
	// remotes holds the URL of each git remote that the action has itself set.
	remotes map[string]string
}

func (l *contactList) add(contact model.Contact) {
	if len(l.all) >= MaxContacts {
		rest := model.Contact{Upload: model.UnseenUpload, Invocation: contact.Invocation, Script: contact.Script}
		if len(l.all) == MaxContacts {
			l.all = append(l.all, rest)
			rest.Host, rest.Possible = "*", true
			l.all = append(l.all, rest)
		}
		return
	}
	if l.seen == nil {
		l.seen = map[model.Contact]bool{}
	}
	// A guess adds nothing to a host that is known.
	sure := contact
	if sure.Possible = false; !l.seen[contact] && !l.seen[sure] && (contact.Host != "" || !contact.Possible) {
		l.all, l.seen[contact] = append(l.all, contact), true
	}
}

// addProgram adds the hosts in one reading of a run: the run itself, or a guess at it.
func (l *contactList) addProgram(run, reading *model.Invocation, from model.Contact) {
	c := client{list: l, run: reading, input: run.Input, unresolved: run.Unresolved, isGuess: from.Possible}
	if c.row = findClient(reading.Program); c.row != nil {
		c.arguments = parseArguments(&c.row.grammar, literals(reading.Args))
		c.follow()
	} else if run.Opaque {
		c.wholeURLs(reading.Args)
	}
	for _, contact := range c.contacts(from) {
		l.add(contact)
	}
}

// addresses gathers the hosts that one program contacts. An empty one is not known.
type addresses struct {
	hosts  []string
	upload model.Upload
	// remoteOf gives, by an index into hosts, the git remote that a host is.
	remoteOf map[int]string
}

func (a *addresses) contacts(from model.Contact) (contacts []model.Contact) {
	from.Upload = a.upload
	for i, host := range a.hosts {
		contact := from
		if !strings.Contains(host, "*") {
			contact.Host, contact.Remote = host, a.remoteOf[i]
		} else if strings.Trim(host, "*.") != "" {
			hint := from
			hint.Host, hint.Possible = host, true
			contacts = append(contacts, hint)
		}
		contacts = append(contacts, contact)
	}
	return contacts
}

func (a *addresses) unknown() { a.hosts = append(a.hosts, "") }

// plainVariable fits $NAME, ${NAME} and ${NAME:-8080}. Any other expansion leaves a "$", which no address holds.
var plainVariable = model.LazyRegexp(`\$(?:\w+|\{\w+(?::?-\d+)?\})`)

func starred(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return plainVariable().ReplaceAllString(text, "*")
}

// host adds [USER@]HOST[:PORT].
func (a *addresses) host(text string) {
	host, port, _ := hostname.Split(starred(text))
	// The port could be "@example.com". Only a local server's is commonly left to a variable.
	if strings.Contains(port, "*") && !hostname.IsLoopback(host) {
		host += "*"
	}
	a.hosts = append(a.hosts, host)
}

// url adds a URL, which may lack its scheme.
func (a *addresses) url(text string) {
	if u := hostname.Cut(text); !u.IsLocal() {
		a.host(u.Authority)
	}
}

// urlOrHost adds a URL, or else a host that no path follows.
func (a *addresses) urlOrHost(text string) {
	if hostname.Cut(text).Scheme != "" {
		a.url(text)
	} else {
		a.host(text)
	}
}

// wholeURL fits a URL with nothing round it. Other schemes, such as s3, name no host.
var wholeURL = model.LazyRegexp(`^(?i:(?:\w+\+)?(?:https?|wss?|s?ftps?|ssh|git|tcp|grpcs?|oci|smtps?|ldaps?|amqps?|postgres(?:ql)?|mysql|rediss?|mongodb(?:\+srv)?))://\S`)

// wholeURLs adds the words that are URLs, alone or as the value of an option.
func (a *addresses) wholeURLs(words []string) {
	for _, text := range words {
		if !strings.Contains(text, "://") {
			continue
		}
		if strings.HasPrefix(text, "-") {
			_, text, _ = strings.Cut(text, "=")
		}
		if wholeURL().MatchString(text) && (!strings.ContainsAny(text, " \n") || strings.Contains(text, "$(")) {
			a.url(text)
		}
	}
}

// remotePath adds the host of a URL or of [USER@]HOST:PATH, and reports whether the text is one of those.
func (a *addresses) remotePath(text string) bool {
	parts := splitColons(starred(text))
	switch {
	case len(parts) < 2 || strings.Contains(parts[0], "/") && !strings.HasPrefix(text, "$("):
		return false
	case strings.HasPrefix(parts[1], "//") && hostname.Cut(text).Scheme != "":
		before := len(a.hosts)
		a.url(text)
		return len(a.hosts) > before
	case len(parts[0]) == 1 && parts[0] != "*" && strings.IndexAny(parts[1], `/\`) == 0: // A drive of Windows.
		return false
	}
	a.host(parts[0])
	return true
}

// splitColons splits at each colon that is outside the brackets of an IPv6 address.
func splitColons(text string) (parts []string) {
	start, inBrackets := 0, false
	for i := range len(text) {
		switch text[i] {
		case '[', ']':
			inBrackets = text[i] == '['
		case ':':
			if !inBrackets {
				parts, start = append(parts, text[start:i]), i+1
			}
		}
	}
	return append(parts, text[start:])
}

// startsUnknown reports whether a word starts with a value that is not known, and so may be any address.
func startsUnknown(text string) bool { return strings.IndexAny(text, "$`") == 0 }
