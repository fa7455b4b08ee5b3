package proxy

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/client/hook"
)

const (
	maxRoots     = 64
	maxNameBytes = 64
)

// known is what the proxy has learnt from the messages that passed. It is guarded by proxy.mu.
type known struct {
	// name is settled by the first call, so that a server cannot later slip out of the rules on its tools.
	name        string
	nameSettled bool
	announced   bool
	// capabilities are the host's, from its handshake.
	capabilities object
	tools        map[string]*tool
	// roots are all that the host has given the server, the latest first. argumentFolders are those on its command line.
	roots, argumentFolders []string
	folders                func() hook.Folders
	// plain holds, for the shapes of calls that need no explaining, the revision under which that was found.
	plain map[string]int64
}

func newKnown(config Config) known {
	k := known{name: config.Name, nameSettled: config.Name != "", tools: map[string]*tool{}, plain: map[string]int64{}}
	var program string
	if len(config.Command) > 0 {
		program, k.argumentFolders = filepath.Base(config.Command[0]), foldersAmong(config.Dir, config.Command[1:])
	} else if address, err := url.Parse(config.URL); err == nil {
		program = address.Hostname()
	}
	k.name = cmp.Or(k.name, shortName(program), "server")
	k.folders = foldersFor(config, k.argumentFolders)
	return k
}

// shortName leaves out the words that every server has, so that "github-mcp-server" is "github", as in most hosts' settings.
func shortName(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name = strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "mcp" || word == "server" || word == "servers" }), "-")
	return name[:min(len(name), maxNameBytes)]
}

// learn reads the result of a request that is not governed.
func (k *known) learn(method string, raw json.RawMessage) {
	if method != methodInitialize && method != methodDiscover && method != "tools/list" {
		return
	}
	result := as[object](raw)
	if !k.nameSettled {
		stateless := result.object("_meta").object("io.modelcontextprotocol/serverInfo")
		k.name = cmp.Or(shortName(result.object("serverInfo").text("name")), shortName(stateless.text("name")), k.name)
	}
	for _, item := range as[[]json.RawMessage](result["tools"]) {
		listed := as[object](item)
		k.tools[listed.text("name")] = readTool(listed)
		clear(k.plain)
	}
}

// learnRoots keeps the earlier roots too, since a server may not take up the new ones.
func (p *proxy) learnRoots(result object) {
	var roots []string
	for _, root := range as[[]object](result["roots"]) {
		if paths := resourcePaths(root.text("uri")); len(paths) > 0 {
			roots = append(roots, hook.Absolute(p.Dir, paths[0]))
		}
	}
	if len(roots) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	roots = hook.Distinct(append(roots, p.roots...))
	p.roots = roots[:min(len(roots), maxRoots)]
	p.folders = foldersFor(p.Config, slices.Concat(p.roots, p.argumentFolders))
}

// serverName settles the server's name in rules.
func (p *proxy) serverName() string {
	p.mu.Lock()
	name, first := p.name, !p.announced
	p.nameSettled, p.announced = true, true
	p.mu.Unlock()
	if first && p.Name == "" {
		p.logf("rules know this server's tools as mcp__%s__TOOL; --name sets another name", name)
	}
	return name
}
