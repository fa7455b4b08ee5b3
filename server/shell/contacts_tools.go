package shell

import (
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/hostname"
	"github.com/charter-governance/charter/server/model"
)

// The usual names of arguments, in lower case and without "_" or "-".
const (
	hostKeys = "host hosts hostname"
	bodyKeys = "body data json payload form formdata postdata"
	// proseKeys hold text that a tool stores, shows or searches for. A URL in one is not contacted.
	proseKeys = contentKeys + " " + bodyKeys + " oldtext oldstr oldstring title subject message comment description summary note notes " +
		"query q search pattern prompt question value values headers cookies referer name label"
)

// maxToolDepth bounds how far URLs are sought in nested arguments.
const maxToolDepth = 8

func hasOwnArguments(action *model.Action) bool {
	return len(action.Arguments) > 0 && !listed("Bash Read Write Edit MultiEdit NotebookEdit Grep Glob "+model.ToolApplyPatch, action.Tool)
}

// addTool adds the hosts in the arguments of a tool that is neither a shell nor an editor.
func (l *contactList) addTool(action *model.Action) {
	if !hasOwnArguments(action) {
		return
	}
	var found addresses
	found.argument("", action.Arguments, 0)
	s := shapeOf(*action)
	if len(found.hosts) == 0 && slices.Contains(s.verbs, "fetch") { // Gemini's web_fetch finds its URLs in a prompt.
		for _, address := range packageURL().FindAllString(s.first("prompt"), MaxContacts+1) {
			found.url(strings.TrimRight(address, `.,;)"'`))
		}
	}
	if len(found.hosts) > 0 && len(s.keys(bodyKeys)) > 0 {
		found.upload = model.AnyUpload
	}
	for _, contact := range found.contacts(model.Contact{Invocation: -1}) {
		l.add(contact)
	}
}

func (a *addresses) argument(key string, value any, depth int) {
	if depth > maxToolDepth || listed(proseKeys, key) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			a.argument(strings.Join(nameWords(name[:min(len(name), shortText)]), ""), value[name], depth+1)
		}
	case []any:
		for _, item := range value {
			a.argument(key, item, depth+1)
		}
	case string:
		switch u := hostname.Cut(value); {
		case u.IsLocal():
		case listed(hostKeys, key), strings.HasSuffix(strings.TrimSuffix(key, "s"), "url") && (u.Scheme != "" || !isRelative(u.Authority)):
			a.url(value)
		case listed("uri uris endpoint", key) && wholeURL().MatchString(value): // Even with a space in it.
			a.url(value)
		default:
			a.wholeURLs([]string{strings.TrimSpace(value)})
		}
	}
}

// isRelative reports whether the first part of a URL with no scheme is more likely a folder than a host.
func isRelative(first string) bool {
	host, _, _ := hostname.Split(first)
	return strings.Trim(first, ".") == "" || host != "" && host != "localhost" && !strings.ContainsAny(host, ".:") && !strings.Contains(first, ":")
}
