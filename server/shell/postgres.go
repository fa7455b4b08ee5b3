package shell

import (
	"net/url"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// postgresClients name the folder of a server's socket with -h.
const postgresClients = "psql pgcli pg_dump pg_dumpall pg_restore pg_basebackup pgbench createdb dropdb createuser dropuser vacuumdb reindexdb clusterdb"

// connectionFile fits a setting of a connection string or URL whose value is a path, and a URL's host that is one.
var connectionFile = model.LazyRegexp(`(?:^|[\s?&=])(host|passfile)\s*=\s*'?((?:[/~\x00]|%2[fF])[^\s&']*)|^postgres(?:ql)?://(?:[^@/]*@)?(%2[fF][^/:?]*)`)

// loadPostgresFiles records the socket and the password file that a program is pointed at, so that a rule on a path guards them.
func (c *call) loadPostgresFiles() {
	inv := &c.Invocations[c.index]
	isClient := listed(postgresClients, inv.Program)
	if !isClient && !inv.Opaque {
		return
	}
	for _, assignment := range inv.Env {
		if name, value, _ := strings.Cut(assignment, "="); listed("PGHOST PGPASSFILE", name) || strings.HasPrefix(value, "postgres") {
			v := c.lookupIn(c.frame.env, name)
			if v == nil {
				v = c.lookup(name)
			}
			if v != nil && len(v.values) == 1 {
				c.loadConnection(strings.ToLower(strings.TrimPrefix(name, "PG")), v.values[0])
			}
		}
	}
	for i, w := range c.words {
		switch {
		case isClient && i > 0 && listed("-h --host", c.words[i-1].text):
			c.loadConnection("host", w)
		case isClient && strings.HasPrefix(w.text, "--host="):
			c.loadConnection("host", w.from(len("--host=")))
		case isClient && strings.HasPrefix(w.text, "-h"):
			c.loadConnection("host", w.from(len("-h")))
		case isClient || strings.HasPrefix(w.text, "postgres"):
			c.loadConnection("", w)
		}
	}
}

// loadConnection records the file that one setting names, or, for any other word, those that it names as a connection string.
func (c *call) loadConnection(setting string, value word) {
	for _, text := range value.values() {
		if !c.spend(16 * len(text)) {
			return
		}
		files := [][]string{{"", setting, text, ""}}
		if !listed("host passfile", setting) {
			files = connectionFile().FindAllStringSubmatch(text, MaxNesting)
		}
		for _, found := range files {
			name := found[2] + found[3]
			if decoded, err := url.PathUnescape(name); err == nil && !strings.Contains(name, "%00") {
				name = decoded
			}
			switch {
			case found[1] == "passfile":
			case strings.Contains(name, "/"):
				name += "/.s.PGSQL.5432"
			default: // A host on the network.
				continue
			}
			if value.open != nil {
				c.load(guessed(value.text, []string{name}, nil))
			} else {
				c.load(word{text: name, glob: hasGlob(name)})
			}
		}
	}
}
