package shell

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/hostname"
	"github.com/charter-governance/charter/server/model"
)

// This file finds the hosts of git, package managers and container tools.

func (c *client) git() {
	if len(c.operands) == 0 {
		return
	}
	c.remoteOf = map[int]string{}
	verb, rest := c.operands[0].text, make([]string, 0, len(c.operands)+2)
	for _, w := range c.operands[1:] {
		rest = append(rest, w.text)
	}
	given := len(rest)
	rest = append(rest, "", "", "")
	switch {
	case verb == "clone", verb == "submodule" && rest[0] == "add":
		for i, text := range rest[:given] {
			if isSource := i == 0 || verb == "submodule" && i == 1; !c.repository(text) && isSource && startsUnknown(text) {
				c.unknown()
			}
		}
		if c.has("--recursive --recurse-submodules") {
			c.remote("submodules")
		}
	case verb == "submodule" && rest[0] == "update":
		c.remote("submodules")
	case verb == "remote" && listed("add set-url", rest[0]):
		if c.setRemote(rest[1], rest[2]); c.has("-f --fetch") {
			c.remote(rest[1])
		}
	case verb == "config":
		c.setRemoteBy(rest[0], rest[1])
	case listed("fetch pull", verb) && c.has("--all"), verb == "remote" && rest[0] == "update":
		c.everyRemote("all")
	case verb == "fetch" && c.has("--multiple"):
		for _, name := range rest[:given] {
			c.remote(name)
		}
	case listed("fetch pull push ls-remote", verb):
		if name := cmp.Or(rest[0], append(c.settings("--repo"), "")[0]); name != "" {
			c.remote(name)
		} else {
			c.everyRemote("origin")
		}
		c.wholeURLs(rest) // The first operand may have been the value of an option.
	case verb == "remote" && listed("show prune", rest[0]) && given > 1, verb == "lfs" && listed("fetch pull push", rest[0]):
		c.remote(cmp.Or(rest[1], "origin"))
	case verb == "archive":
		for _, name := range c.settings("--remote") {
			c.remote(name)
		}
	case listed("send-email imap-send svn p4", verb):
		c.unknown()
	}
	if len(c.hosts) > 0 {
		c.gitSettings()
	}
}

// gitSettings adds the hosts to which the command line's own configuration may send git.
func (c *client) gitSettings() {
	c.unknownUnder("--config-env git_config_count git_config_parameters git_config_global git_config_system git_proxy_command git_ssh")
	commands := c.settings("git_ssh_command")
	for _, setting := range c.settings("-c --config") {
		key, value, _ := strings.Cut(setting, "=")
		switch key = strings.ToLower(key); {
		case key == "core.sshcommand":
			commands = append(commands, value)
		case strings.HasSuffix(key, ".proxy"):
			c.url(value)
		case strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, "url"):
			c.remote(value)
		case strings.HasPrefix(key, "url.") && strings.HasSuffix(key, "insteadof"):
			c.repository(key[len("url."):max(len("url."), strings.LastIndexByte(key, '.'))])
		}
	}
	for _, command := range commands {
		c.sshCommand(command)
	}
}

// repository adds the host of a repository's address, and reports whether it has one.
func (c *client) repository(address string) bool {
	if helper, _, found := strings.Cut(address, "::"); found && !strings.ContainsAny(helper, "/[") { // ext::COMMAND
		c.unknown()
		return true
	}
	return c.remotePath(address)
}

// remote adds a repository that is given by its address, its path or the name of a remote.
func (c *client) remote(name string) {
	address, isSet := c.list.remotes[name]
	if isSet {
		name = address
	}
	switch {
	case c.repository(name):
	case strings.ContainsAny(name, "$`*"):
		c.unknown()
	case !isSet && strings.IndexAny(name, "/.~") != 0 && !strings.Contains(name, ":"):
		c.namedRemote(name, func(remote model.Remote) bool { return remote.Name == name })
	}
}

// everyRemote serves a command that leaves the choice of a remote to git's settings.
func (c *client) everyRemote(name string) {
	if _, isSet := c.list.remotes[name]; !isSet {
		c.namedRemote(name, func(model.Remote) bool { return true })
	}
	for _, set := range slices.Sorted(maps.Keys(c.list.remotes)) {
		c.remote(set)
	}
}

// namedRemote adds the hosts that local facts give for a remote, or else its name.
func (c *client) namedRemote(name string, is func(model.Remote) bool) {
	label := hostname.RemotePrefix + model.Clip(name, shortText)
	before := len(c.hosts)
	for _, remote := range cmp.Or(c.run.Remotes, &model.RemotesFact{}).Remotes {
		if !is(remote) {
			continue
		}
		host, _, ok := hostname.Split(remote.Host)
		if c.hosts = append(c.hosts, cmp.Or(host, label)); ok {
			c.remoteOf[len(c.hosts)-1] = label
		}
	}
	if len(c.hosts) == before {
		c.hosts = append(c.hosts, label)
	}
}

func (c *client) setRemote(name, address string) {
	if c.list.remotes == nil {
		c.list.remotes = map[string]string{}
	}
	switch {
	case address == "" || c.isGuess:
	case len(c.list.remotes) < model.MaxGitFacts:
		c.list.remotes[name] = address
	default: // There are too many to keep, so it counts at once.
		c.repository(address)
	}
}

func (c *client) setRemoteBy(key, address string) {
	if parts := strings.Split(key, "."); len(parts) == 3 && parts[0] == "remote" && listed("url pushurl", strings.ToLower(parts[2])) {
		c.setRemote(parts[1], address)
	}
}

func (c *client) gh() {
	before := len(c.hosts)
	c.someURLs()
	repositories := c.settings("-R --repo gh_repo")
	if rest := c.rest(); len(rest) > 2 && rest[0].text == "repo" {
		repositories = append(repositories, rest[2].text)
	}
	for _, repository := range repositories {
		if !c.remotePath(repository) && strings.Count(repository, "/") > 1 { // HOST/OWNER/NAME
			c.url(repository)
		}
	}
	c.named = c.named || len(c.hosts) > before
}

// shortRepositories are the prefixes by which npm names a repository.
var shortRepositories = map[string]string{"github": "github.com", "gist": "gist.github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}

var (
	// packageURL fits the URL in "git+https://…" and in "name @ https://…".
	packageURL = model.LazyRegexp(`[A-Za-z][\w+]*://\S+`)
	// npmRepository fits OWNER/NAME, which npm looks for on GitHub.
	npmRepository = model.LazyRegexp(`^\w[\w-]*/[\w.-]+(?:#.*)?$`)
)

// packages reads requirements, any of which may name a place of its own.
func (c *client) packages() {
	for _, w := range c.rest() {
		c.requirement(w.text)
	}
}

func (c *client) requirement(text string) {
	prefix, _, hasPrefix := strings.Cut(text, ":")
	short := shortRepositories[prefix[strings.LastIndexByte(prefix, '@')+1:]]
	switch address := packageURL().FindString(text); {
	case address != "":
		c.url(address)
	case startsUnknown(text) && !strings.Contains(text, "/"):
		c.unknown()
	case hasPrefix && short != "":
		c.host(short)
	case strings.HasPrefix(text, "git@"):
		c.remotePath(text)
	case listed("npm pnpm yarn bun npx", c.run.Program) && npmRepository().MatchString(text) && !strings.HasSuffix(text, "gz"):
		c.host("github.com")
	}
}

// npx mostly runs a program that is installed. It fetches one that is named with a version or a source, or under --yes.
func (c *client) npx() {
	wanted := c.settings("-p --package")
	fetches := len(wanted) > 0 || c.has("-y --yes")
	if len(wanted) == 0 && len(c.operands) > 0 && !startsUnknown(c.operands[0].text) {
		wanted = []string{c.operands[0].text}
		fetches = fetches || strings.LastIndexByte(wanted[0], '@') > 0
	}
	for _, text := range wanted {
		c.requirement(text)
	}
	c.named = c.named || !fetches
}

// goModules knows that a module comes from a proxy, and from the host in its path only if it is fetched directly.
func (c *client) goModules() {
	proxies := c.settings("goproxy")
	isDirect := len(c.settings("goprivate gonoproxy")) > 0
	for _, list := range proxies {
		for i, proxy := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '|' }) {
			if isDirect = isDirect || proxy == "direct" && i == 0; !listed("direct off", proxy) {
				c.url(proxy)
			}
		}
	}
	modules := slices.DeleteFunc(slices.Clone(c.rest()), func(w word) bool {
		first, _, _ := strings.Cut(w.text, "/")
		return strings.IndexByte(first, '.') <= 0 || strings.HasSuffix(first, ".go")
	})
	// These two use the network only for a module that is named with a version.
	isLocal := c.verbs > 0 && listed("run install", c.operands[c.verbs-1].text) &&
		!slices.ContainsFunc(modules, func(w word) bool { return strings.Contains(w.text, "@") })
	switch c.named = len(proxies) > 0 || isLocal; {
	case !isDirect || isLocal:
	case len(modules) == 0:
		c.unknown()
	default:
		for _, module := range modules {
			name, _, _ := strings.Cut(module.text, "@")
			c.url(name)
		}
	}
}

const dockerHub = "docker.io"

func (c *client) docker() {
	rest := c.operands
	if len(rest) > 1 && listed("image container buildx manifest", rest[0].text) {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return
	}
	switch verb := rest[0].text; {
	case listed("pull push", verb) && len(rest) > 1:
		c.image(rest[len(rest)-1].text)
	case verb == "login" && len(rest) > 1:
		c.url(rest[len(rest)-1].text)
	case listed("login search", verb):
		c.host(dockerHub)
	case listed("run create", verb): // The image is pulled if it is not there.
		words := literals(c.run.Args)
		words[slices.Index(c.run.Args, verb)].text = "run"
		args := parseArguments(containerGrammar(), words[slices.Index(c.run.Args, verb):])
		if pull, _ := args.valueOf("--pull"); pull.text != "never" && args.verbs > 0 && len(args.rest()) > 0 {
			c.image(args.rest()[0].text)
		}
	case verb == "build":
		c.someURLs()
		for _, tag := range c.settings("-t --tag") {
			if c.has("--push") {
				c.image(tag)
			}
		}
	case verb == "compose" && slices.ContainsFunc(rest[1:min(3, len(rest))], func(w word) bool { return listed("pull push", w.text) }):
		c.unknown()
	}
}

func (c *client) image(name string) {
	switch registry, _, found := strings.Cut(name, "/"); {
	case startsUnknown(name):
		c.unknown()
	case found && (strings.ContainsAny(registry, ".:$") || registry == "localhost"):
		c.host(registry)
	default:
		c.host(dockerHub)
	}
}
