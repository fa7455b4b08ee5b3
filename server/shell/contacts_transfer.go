package shell

import (
	"net/url"
	"strings"

	"github.com/charter-governance/charter/server/hostname"
	"github.com/charter-governance/charter/server/model"
)

// This file finds the hosts of programs that fetch, copy or connect.

func (c *client) curl() {
	for _, address := range c.settings("--url") {
		c.url(address)
	}
	for _, entry := range c.settings("--resolve --connect-to") { // HOST:PORT:ADDRESS,... and HOST:PORT:HOST:PORT
		switch parts := splitColons(entry); {
		case len(parts) > 2 && parts[2] != "":
			for address := range strings.SplitSeq(parts[2], ",") {
				c.host(address)
			}
		case strings.ContainsAny(entry, "$`"):
			c.unknown()
		}
	}
}

func (c *client) wget() {
	for _, command := range c.settings("-e --execute") {
		switch name, value, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(command, " ", "")), "="); {
		case name == "input":
			c.unknown()
		case strings.HasSuffix(name, "proxy") && !strings.HasPrefix(name, "use") && !strings.HasPrefix(name, "no"):
			c.url(value)
		}
	}
	if c.has("-H --span-hosts") {
		c.unknown()
	}
}

// httpieData fits the items that go in a request's body, and not NAME:HEADER or NAME==QUERY.
var httpieData = model.LazyRegexp(`^[^:=@]*(?:@|:=|=(?:[^=]|$))`)

func (c *client) httpie() {
	rest := c.rest()
	if len(rest) > 1 && strings.Trim(rest[0].text, asciiLetters) == "" &&
		(rest[0].text == strings.ToUpper(rest[0].text) || listed("get post put patch delete head options", rest[0].text)) {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return
	}
	address := strings.TrimPrefix(rest[0].text, "://")
	if strings.HasPrefix(address, ":") {
		address = "localhost" + address
	}
	c.url(address)
	for _, proxy := range c.settings("--proxy") { // PROTOCOL:URL
		_, address, _ := strings.Cut(proxy, ":")
		c.url(address)
	}
	c.upload = max(c.upload, c.input)
	for _, item := range rest[1:] {
		if httpieData().MatchString(item.text) {
			c.sendsText(item.text)
		}
	}
}

// ssh reads the options that ssh, scp and sftp share.
func (c *client) ssh() {
	jumps := c.settings("-J")
	for _, setting := range c.settings("-o") {
		name, value, _ := strings.Cut(strings.Join(strings.Fields(strings.Replace(setting, "=", " ", 1)), " "), " ")
		switch name = strings.ToLower(name); {
		case value == "none":
		case listed("proxyjump hostname", name):
			jumps = append(jumps, value)
		case listed("proxycommand localforward remoteforward dynamicforward", name), startsUnknown(name):
			c.unknown()
		}
	}
	for _, list := range jumps {
		for jump := range strings.SplitSeq(list, ",") {
			if jump != "none" {
				c.urlOrHost(jump)
			}
		}
	}
	if !listed("ssh autossh", c.run.Program) {
		return
	}
	for _, tunnel := range c.settings("-L -R -W") { // Each ends in HOST:PORT, or in a socket's path.
		if parts := splitColons(starred(tunnel)); len(parts) > 1 && !strings.Contains(parts[len(parts)-1], "/") {
			c.host(parts[len(parts)-2])
		} else if !strings.Contains(tunnel, "/") {
			c.unknown()
		}
	}
	if c.has("-D") {
		c.unknown()
	}
}

// sshCommand adds the hosts in the command with which another program starts ssh.
func (c *client) sshCommand(command string) {
	words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command))
	if len(words) == 0 {
		return
	}
	if programName(word{text: words[0]}) != "ssh" {
		c.unknown()
		return
	}
	inner := client{row: clients()["ssh"], run: &model.Invocation{Program: "ssh"}}
	inner.arguments = parseArguments(&inner.row.grammar, literals(words[1:]))
	inner.follow()
	c.hosts = append(c.hosts, inner.hosts...)
}

func (c *client) rsync() {
	if len(c.hosts) > 0 {
		for _, command := range c.settings("-e --rsh rsync_rsh") {
			c.sshCommand(command)
		}
	}
	if c.has("-n --dry-run --list-only") {
		c.upload = model.NoUpload
	}
}

func (c *client) netcat() {
	switch {
	case c.has("-U --unixsock"):
	case c.has("-l --listen"): // Anyone may connect, unless it listens on loopback.
		if len(c.operands) > 0 && listed("localhost 127.0.0.1 ::1", c.operands[0].text) {
			c.firstHost()
		} else {
			c.unknown()
		}
	default:
		c.firstHost()
	}
	switch {
	case c.has("-z"):
		c.upload = model.NoUpload
	case c.has("-e -c --exec --sh-exec"):
		c.upload = model.UnseenUpload
	default:
		c.upload = max(c.upload, model.AnyUpload)
	}
}

var socatNetwork = model.LazyRegexp(`^(?:tcp|udp|sctp|dccp|ip|ssl|openssl|dtls|socks|proxy)`)

func (c *client) socat() {
	c.upload = max(c.input, model.AnyUpload)
	for _, w := range c.operands {
		for address := range strings.SplitSeq(w.text, "!!") {
			address, _, _ = strings.Cut(address, ",")
			parts := splitColons(starred(address))
			switch kind := strings.ToLower(parts[0]); {
			case startsUnknown(address):
				c.unknown()
			case listed("- stdio stdin stdout", kind):
			case !socatNetwork().MatchString(kind): // A file or a program.
				c.upload = model.UnseenUpload
			case len(parts) < 3: // It listens.
				c.unknown()
			default: // A proxy comes before its target, and a port is last.
				for _, host := range parts[1 : len(parts)-1] {
					if !isDigits(host) || len(parts) == 3 {
						c.host(host)
					}
				}
			}
		}
	}
}

// connectionHost fits a setting of a connection string, or of a URL's query, that says where the server is.
var connectionHost = model.LazyRegexp(`(?:^|[\s?&])(host|hostaddr|service)\s*=\s*'?([^\s&']*)`)

// databases reads the operands of a database client, and its -d: names, URLs and connection strings.
func (c *client) databases() {
	texts := c.settings("-d --dbname --uri")
	for i, w := range c.rest() { // The first may be the value of an option that the row lacks.
		if i == 0 || !startsUnknown(w.text) {
			texts = append(texts, w.text)
		}
	}
	for _, text := range texts {
		before := len(c.hosts)
		switch u := hostname.Cut(text); {
		case u.Scheme != "" && !u.IsLocal():
			at := strings.LastIndexByte(u.Authority, '@') + 1
			for host := range strings.SplitSeq(u.Authority[at:], ",") {
				if host != "" && !strings.HasPrefix(strings.ToLower(host), "%2f") {
					c.host(u.Authority[:at] + host)
				}
			}
		case startsUnknown(text) && !c.named:
			c.unknown()
		case strings.HasPrefix(c.run.Program, "mongo") && strings.ContainsAny(text, "/:") && !strings.HasSuffix(text, ".js"):
			c.url(text)
		}
		for _, found := range connectionHost().FindAllStringSubmatch(text, MaxExpansion) {
			if value, err := url.PathUnescape(found[2]); err != nil || found[1] == "service" {
				c.unknown()
			} else {
				c.urlList(value)
			}
		}
		c.named = c.named || len(c.hosts) > before
	}
}

// openssl reads the HOST:PORT that s_client takes in place of -connect.
func (c *client) openssl() {
	if rest := c.rest(); len(rest) > 0 && !c.has("-connect -url") {
		c.host(rest[len(rest)-1].text)
	}
}

// sqlcmd reads [PROTOCOL:]HOST[\INSTANCE][,PORT].
func (c *client) sqlcmd() {
	for _, server := range c.settings("-S sqlcmdserver") {
		server = strings.TrimPrefix(server, "tcp:")
		if host := server[:strings.IndexAny(server+",", `,\`)]; !listed(". (local) (localdb)", host) {
			c.host(host)
		}
	}
}
