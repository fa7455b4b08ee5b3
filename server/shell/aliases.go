package shell

import (
	"slices"
	"strings"
)

// alias is one that the command itself defines. Git's are named "git NAME".
type alias struct {
	name    string
	body    word
	running bool
}

func followAlias(c *call) {
	for _, definition := range c.operands {
		if name, _, defines := strings.Cut(definition.text, "="); defines {
			c.aliases = append(c.aliases, &alias{name: name, body: definition.from(len(name) + 1)})
		}
	}
}

// defineGitAlias notes a setting of git, if it is an alias.
func (c *call) defineGitAlias(key string, body word) {
	name, isAlias := strings.CutPrefix(key, "alias.")
	if !isAlias {
		return
	}
	if strings.HasPrefix(body.text, "!") {
		body = body.from(1)
	} else {
		body = c.concat(word{text: "git "}, body)
	}
	c.aliases = append(c.aliases, &alias{name: "git " + name, body: body})
}

// followGitAlias follows a subcommand that has no row, as in git -c alias.p=push p.
func followGitAlias(c *call) {
	c.markOpaque()
	for _, setting := range c.valuesOf("-c") {
		if key, _, ok := strings.Cut(setting.text, "="); ok {
			c.defineGitAlias(key, setting.from(len(key)+1))
		}
	}
	if len(c.operands) > 0 {
		if out, found := c.expandAlias("git "+c.operands[0].text, c.words[slices.Index(c.words, c.operands[0])+1:]); found {
			c.out = out
		}
	}
}

// expandAlias follows the alias of a name, if there is one, with the words that come after it.
func (c *call) expandAlias(name string, after []word) (out outcome, found bool) {
	c.spend(len(c.aliases) * (wordCost + len(name)) / 256)
	for _, known := range slices.Backward(c.aliases) {
		if known.name == name && !known.running {
			known.running = true
			out = c.newShell(nil, after, func(f frame) outcome { return c.evaluate(c.concat(known.body, word{text: ` "$@"`}), f) })
			known.running = false
			return out, true
		}
	}
	return out, false
}
