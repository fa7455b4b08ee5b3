package shell

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/server/model"
)

//go:embed network/*.yaml
var clientFiles embed.FS

// clientRow is one row of the tables in the folder network: where a program is told which hosts to contact.
// Lists are space-separated. Among the options, a name without a dash is a variable.
type clientRow struct {
	Names string `yaml:"names"`
	// Valued options take a value that is no host, or one that Follow reads.
	Valued string `yaml:"valued"`
	// Attached and OneDash are as in program.
	Attached string `yaml:"attached"`
	OneDash  bool   `yaml:"one_dash"`
	// After is the number of operands after which the words are another program's.
	After int `yaml:"after"`
	// Under lists the subcommands that use the network, if not all do, and NotUnder those that do not.
	// "mod/tidy" is two words, and "-" is none.
	Under    string `yaml:"under"`
	NotUnder string `yaml:"not_under"`
	// Offline options keep the program off the network.
	Offline string `yaml:"offline"`
	// Operands names one of operandReaders.
	Operands string `yaml:"operands"`
	// Default is contacted unless an option in Instead names another host, or one in NoDefault is given. "?" is not known.
	Default   string `yaml:"default"`
	Instead   string `yaml:"instead"`
	NoDefault string `yaml:"no_default"`
	// Also options name further hosts, and Maybe options a URL or else a file.
	Also  string `yaml:"also"`
	Maybe string `yaml:"maybe"`
	// Hidden options take hosts from a place that cannot be seen, such as a file.
	Hidden string `yaml:"hidden"`
	// Sends options give data to upload, and SendsFile options a file. Sends is "input" for a program that
	// uploads its standard input, and "operands" if Follow or Operands decides.
	Sends     string `yaml:"sends"`
	SendsFile string `yaml:"sends_file"`
	// Proxied is set if the program obeys HTTPS_PROXY and its kin.
	Proxied bool `yaml:"proxied"`
	// Follow names one of clientFollowers, for what the columns cannot describe.
	Follow string `yaml:"follow"`

	grammar program
}

const proxyVariables = "http_proxy https_proxy all_proxy ftp_proxy"

var (
	clients         func() map[string]*clientRow
	operandReaders  map[string]func(*client)
	clientFollowers map[string]func(*client)
)

// These are assigned here because the functions that the tables name look rows up in turn.
func init() {
	clients = sync.OnceValue(indexClients)
	operandReaders = map[string]func(*client){
		"urls": (*client).eachURL, "some_urls": (*client).someURLs, "host": (*client).firstHost, "names": (*client).lookedUpNames,
		"copies": (*client).copiedPaths, "packages": (*client).packages, "database": (*client).databases,
	}
	clientFollowers = map[string]func(*client){
		"curl": (*client).curl, "wget": (*client).wget, "httpie": (*client).httpie, "ssh": (*client).ssh, "rsync": (*client).rsync,
		"netcat": (*client).netcat, "socat": (*client).socat, "git": (*client).git, "gh": (*client).gh, "docker": (*client).docker,
		"go": (*client).goModules, "npx": (*client).npx, "openssl": (*client).openssl, "sqlcmd": (*client).sqlcmd,
	}
}

func findClient(name string) *clientRow {
	if row := clients()[name]; row != nil {
		return row
	}
	return clients()[Unversioned(name)]
}

func indexClients() map[string]*clientRow {
	index := map[string]*clientRow{}
	files, _ := clientFiles.ReadDir("network") // The files are part of the binary, and the tests read them.
	for _, file := range files {
		data, _ := clientFiles.ReadFile("network/" + file.Name())
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		decoder.KnownFields(true)
		var rows []*clientRow
		if err := decoder.Decode(&rows); err != nil {
			panic(fmt.Errorf("reading %s: %w", file.Name(), err))
		}
		for _, row := range rows {
			if row.Operands != "" && operandReaders[row.Operands] == nil || row.Follow != "" && clientFollowers[row.Follow] == nil {
				panic(fmt.Errorf("reading %s: the row of %s names no known function", file.Name(), row.Names))
			}
			row.grammar = program{
				does: nothing, attached: row.Attached, oneDash: row.OneDash, stops: row.After > 0, lead: max(row.After-1, 0),
				valued: strings.Join([]string{row.Valued, row.Instead, row.Also, row.Maybe, row.Hidden, row.Sends, row.SendsFile}, " "),
			}
			if row.Under+row.NotUnder != "" { // Such a program has too many options to list.
				row.grammar.does = opaque
			}
			for name := range strings.FieldsSeq(row.Names) {
				index[name] = row
			}
		}
	}
	return index
}

// client is one run of a program that has a row.
type client struct {
	addresses
	arguments
	list *contactList
	row  *clientRow
	run  *model.Invocation
	// input is what the run gets on standard input, and unresolved whether any of its words is not known.
	input      model.Upload
	unresolved bool
	// isGuess is set when run holds values that the command only suggests.
	isGuess bool
	// named is set once a host takes the place of the row's default.
	named bool
}

func (c *client) follow() {
	row := c.row
	// After an image or a module, --help is for the program that has been fetched.
	isHelp := c.isOn("--help") && (len(c.operands) < 2 || !listed("docker go", row.Follow))
	if isHelp || c.has("--version") && len(c.operands) == 0 || c.isOn(row.Offline) {
		return
	}
	online := c.isOnline()
	if online || row.Default != "" && row.Under != "" { // A build fetches what it lacks, from where it is told to.
		for _, value := range c.settings(row.Instead) {
			c.named = true
			c.urlList(value)
		}
		for _, value := range c.settings(row.Also) {
			c.urlList(value)
		}
	}
	if !online {
		return
	}
	c.wholeURLs(c.settings(row.Maybe))
	c.unknownUnder(row.Hidden)
	c.noteUploads()
	if row.Operands != "" {
		operandReaders[row.Operands](c)
	}
	if row.Follow != "" {
		clientFollowers[row.Follow](c)
	}
	if row.Default != "" && !c.named && !c.isOn(row.NoDefault) {
		c.host(row.Default)
	}
	if row.Proxied && len(c.hosts) > 0 {
		for _, proxy := range c.settings(proxyVariables) {
			c.url(proxy)
		}
	}
}

// isOn reports whether a switch is given, and not as --name=false.
func (c *client) isOn(names string) bool {
	value, given := c.valueOf(names)
	return given && !listed("false f 0", strings.ToLower(value.text))
}

// unknownUnder adds an unknown host if any of some options or variables points at settings that cannot be seen.
func (c *client) unknownUnder(names string) {
	if slices.ContainsFunc(c.settings(names), func(file string) bool { return !listed("/dev/null none default", file) }) {
		c.unknown()
	}
}

// isOnline reports whether the subcommand uses the network, and notes where its own operands start.
func (c *client) isOnline() bool {
	if c.row.Under == "" {
		return c.row.NotUnder == "" || len(c.operands) > 0 && !listed(c.row.NotUnder, c.operands[0].text)
	}
	for i, w := range c.operands {
		switch {
		case i+1 < len(c.operands) && listed(c.row.Under, w.text+"/"+c.operands[i+1].text):
			c.verbs = i + 2
			return true
		case listed(c.row.Under, w.text):
			c.verbs = i + 1
			return true
		case !bit(c.maybeValues, i) && !strings.HasPrefix(w.text, "+"): // cargo +nightly install
			return startsUnknown(w.text)
		}
	}
	return len(c.operands) == 0 && listed(c.row.Under, "-") && !c.has("-v -h")
}

// settings returns the values of some options and variables, leaving out empty ones. Variables are listed in lower case.
func (c *client) settings(names string) (values []string) {
	if names == "" {
		return nil
	}
	for _, assignment := range c.run.Env {
		if name, value, _ := strings.Cut(assignment, "="); value != "" && listed(names, strings.ToLower(name)) {
			values = append(values, value)
		}
	}
	for _, value := range c.valuesOf(names) {
		if value.text != "" {
			values = append(values, value.text)
		}
	}
	return values
}

// urlList adds URLs or hosts that commas or spaces separate. A path is a socket or a folder.
func (c *client) urlList(value string) {
	if strings.Contains(value, "$(") {
		c.url(value)
		return
	}
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ' ' }) {
		if strings.IndexAny(item, "/.~") != 0 {
			c.url(item)
		}
	}
}

func (c *client) noteUploads() {
	if c.row.Sends == "input" {
		c.upload = c.input
	}
	for _, data := range c.valuesOf(c.row.Sends) {
		c.sendsText(data.text)
	}
	for _, file := range c.valuesOf(c.row.SendsFile) {
		c.sendsFile(file.text)
	}
}

// namesFile fits @FILE, NAME@FILE, NAME=@FILE and NAME=<FILE, as curl and HTTPie take them.
var namesFile = model.LazyRegexp(`^[\w.\[\]-]*(?::?=?@|=<)`)

func (c *client) sendsText(data string) {
	switch prefix := namesFile().FindString(data); {
	case prefix != "":
		c.sendsFile(data[len(prefix):])
	case c.unresolved && strings.ContainsAny(data, "$`"):
		c.upload = model.UnseenUpload
	default:
		c.upload = max(c.upload, model.AnyUpload)
	}
}

func (c *client) sendsFile(name string) {
	if name == "-" && c.input == model.AnyUpload {
		c.upload = max(c.upload, model.AnyUpload)
	} else {
		c.upload = model.UnseenUpload
	}
}

func (c *client) eachURL() {
	for _, w := range c.rest() {
		c.url(w.text)
	}
}

func (c *client) someURLs() {
	for _, w := range c.rest() {
		c.wholeURLs([]string{w.text})
	}
}

func (c *client) firstHost() {
	// Only sftp takes a path after the host.
	if rest := c.rest(); len(rest) > 0 && (c.run.Program != "sftp" || !c.remotePath(rest[0].text)) {
		c.urlOrHost(rest[0].text)
	}
}

// lookedUpNames counts a name that is looked up, since the query reaches the servers of whoever owns it.
func (c *client) lookedUpNames() {
	const queryWords = "a aaaa any axfr caa ch cname dnskey ds https in mx naptr ns ptr soa srv sshfp svcb tlsa txt -"
	for _, w := range c.rest() {
		if !strings.HasPrefix(w.text, "+") && !listed(queryWords, strings.ToLower(w.text)) {
			c.host(strings.TrimPrefix(w.text, "@"))
		}
	}
}

// copiedPaths reads SOURCE... DESTINATION, of which any may be on another machine.
func (c *client) copiedPaths() {
	rest := c.rest()
	isRemote := make([]bool, len(rest))
	for i, w := range rest {
		isRemote[i] = c.remotePath(w.text)
	}
	if !slices.Contains(isRemote, true) {
		for i, w := range rest {
			// rsync often copies within one machine, between folders such as $OUT/site.
			if isRemote[i] = startsUnknown(w.text) && (c.run.Program != "rsync" || !strings.Contains(w.text, "/")); isRemote[i] {
				c.unknown()
			}
		}
	}
	if len(rest) > 1 && isRemote[len(rest)-1] {
		c.upload = model.UnseenUpload
	}
}
