package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// packageBinaries are programs that a project installs, and that no script is likely to be named after.
const packageBinaries = "jest vitest tsc rimraf biome prisma drizzle-kit supabase knex sequelize sequelize-cli typeorm mikro-orm " +
	"wrangler vercel netlify firebase cdk cdktf sst serverless pulumi lerna changeset semantic-release release-it vsce husky lefthook"

// followPackageBinary follows "pnpm prettier -w .", which runs a known program by its bare name.
func followPackageBinary(c *call) {
	for i, w := range c.words {
		if len(c.operands) == 0 || w.span != c.operands[0].span {
			continue
		}
		if p := findProgram(w.text); p.does == formats || p.does == inspects || listed(packageBinaries, w.text) {
			c.out = c.start(c.words[i:], c.frame)
			return
		}
	}
	c.markOpaque()
}

func followBun(c *call) {
	if len(c.operands) > 0 && listed(packageBinaries, c.operands[0].text) {
		followPackageBinary(c)
	} else {
		c.runInner()
	}
}

// followGoRun starts a package under the name that go build would give it.
func followGoRun(c *call) {
	c.markOpaque()
	words := slices.Clone(c.rest())
	if len(words) == 0 || words[0].open != nil || strings.HasSuffix(words[0].text, ".go") {
		return
	}
	name, _, _ := strings.Cut(words[0].text, "@")
	words[0].text = path.Base(c.space.join(c.dir, name))
	// A project's own cmd/install is not the install of the tables.
	if !strings.HasPrefix(name, ".") || findProgram(words[0].text).isLoose() {
		c.out = c.start(words, c.frame)
	}
}

// followPackageChange follows a subcommand of a package manager that updates files of the project.
func followPackageChange(c *call) {
	c.markOpaque()
	// With no package named, an install only fetches what the project already lists.
	if c.has("-g --global --dry-run --no-save") || (len(c.rest()) == 0 && listed("install i", c.operands[c.verbs-1].text)) {
		return
	}
	for file := range strings.FieldsSeq(c.spec.changes) {
		c.write(word{text: file}, model.Target{Edits: true})
	}
}

// followFilling follows a subcommand that writes files of its choosing in the folder that it is given.
func followFilling(c *call) { c.apply(formats, c.rest()) }
