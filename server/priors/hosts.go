package priors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/hostname"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// This file holds the keys host and upload.

func (c *entryCompiler) compileHosts() {
	for _, written := range c.Host {
		pattern, err := hostname.ParsePattern(written)
		if err != nil {
			c.fail("host %.80q could never match: %s", written, model.Clip(hostAdvice(written, err), maxAdvice))
			continue
		}
		c.hosts = append(c.hosts, pattern)
	}
}

// hostAdvice gives the right spelling of a URL, a regular expression and the like.
func hostAdvice(written string, err error) string {
	if negated, ok := strings.CutPrefix(written, "!"); ok {
		return fmt.Sprintf(`"!" does not negate. Write host: "*" with except: [{host: %q}]`, negated)
	}
	if domain, ok := strings.CutPrefix(written, "domain:"); ok { // As in Claude Code's WebFetch(domain:example.com).
		return fmt.Sprintf("it takes a host alone. Write host: %q", domain)
	}
	if advice := globSlip("host", written); advice != "" {
		return advice
	}
	if strings.Contains(written, `\.`) || strings.HasPrefix(written, ".*") {
		return asGlobAdvice("host", written)
	}
	if domain, ok := strings.CutPrefix(written, "."); ok {
		return fmt.Sprintf("a leading dot stands for nothing. Write host: [%q, %q]", domain, "*."+domain)
	}
	u := hostname.Cut(written)
	if host, _, ok := hostname.Split(u.Authority); ok && (u.Scheme != "" || strings.Trim(u.Rest, "/0123456789") != "" || u.Rest == "" || u.Rest == "/") {
		return fmt.Sprintf("it takes a host alone, with no scheme, port or path. Write host: %q", host)
	}
	return err.Error()
}

// WatchesHosts reports whether the host of a git remote could change what some rule says. Git uploads nothing.
func WatchesHosts(rules []model.Rule) bool {
	return slices.ContainsFunc(rules, func(rule model.Rule) bool { return slices.ContainsFunc(rule.Enforce, watchesHosts) })
}

func watchesHosts(e model.Enforcement) bool {
	return e.Upload == model.NoUpload && (len(e.Host) > 0 || strings.Contains(e.When, "hosts") || slices.ContainsFunc(e.Except, watchesHosts)) ||
		e.After != nil && slices.ContainsFunc(e.After.Entries, watchesHosts)
}

// contacts returns the hosts of the action, which are worked out on first use.
func (ev *evaluation) contacts() []model.Contact {
	if !ev.knowsContacts {
		ev.contacted, ev.knowsContacts = shell.Contacts(ev.action, ev.effects), true
	}
	return ev.contacted
}

// hostCandidates adds the entries on hosts, if the action contacts any.
func (p *Policy) hostCandidates(ids []int32, ev *evaluation) []int32 {
	if len(p.hosts) > 0 && len(ev.contacts()) > 0 {
		ids = append(ids, p.hosts...)
	}
	if len(p.uploads) > 0 && shell.MayUpload(ev.action, ev.effects) {
		ids = append(ids, p.uploads...)
	}
	return ids
}

// coversHost reports whether an entry names a contact. Only "*" covers a host that is not known.
func (e *entry) coversHost(contact *model.Contact) bool {
	return contact.Upload >= e.Upload && slices.ContainsFunc(e.hosts, func(p hostname.Pattern) bool { return p.Matches(contact.Host) || p.Matches(contact.Remote) })
}

func (e *entry) matchHost(contact *model.Contact) glob.Confidence {
	switch {
	case !contact.Possible && e.coversHost(contact):
		return glob.Yes
	case contact.Possible && contact.Upload >= e.Upload && slices.ContainsFunc(e.hosts, func(p hostname.Pattern) bool { return p.MayMatch(contact.Host) }):
		return glob.Maybe
	}
	return glob.No
}

// bestContact returns the contact that most surely matches the entry, of those that no exception covers.
func (ev *evaluation) bestContact(e *entry, h hit) (found *model.Contact, best glob.Confidence) {
	contacts := ev.contacts()
	for i := 0; i < len(contacts) && best != glob.Yes; i++ {
		if h.contact = &contacts[i]; !ev.isCause(h.invocation, h.contact.Invocation) {
			continue
		}
		if m := e.matchHost(h.contact); m > best && !ev.isExcepted(e, h) {
			found, best = h.contact, m
		}
	}
	return found, best
}

// exceptsHost holds an exception's host against the hit's. If the hit has none, every host of its command must be covered.
func (ev *evaluation) exceptsHost(x *entry, h hit) bool {
	if len(x.Host) == 0 || h.contact != nil {
		return len(x.Host) == 0 || x.coversHost(h.contact)
	}
	found, contacts := false, ev.contacts()
	for i := range contacts {
		if contact := &contacts[i]; ev.isCause(h.source(), contact.Invocation) {
			if found = found || !contact.Possible; !x.coversHost(contact) {
				return false
			}
		}
	}
	return found
}

func describeContact(e *entry, h hit) string {
	verb := h.verb("contact")
	if e.Upload != model.NoUpload {
		verb = h.verb("send") + " data to"
	}
	if h.contact.Host == "" {
		return verb + " a host that is not known before it runs"
	}
	if name, ok := strings.CutPrefix(h.contact.Host, hostname.RemotePrefix); ok {
		return verb + " the git remote " + quote(name) + ", whose host is not known"
	}
	return verb + " " + quote(h.contact.Host)
}
