package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Some hosts let an agent type into a command that is still running, and fire no hook for that.
// This file finds the programs that would take such input as commands.

// prompt describes when a program reads commands from its standard input.
type prompt struct {
	programs string
	// verbs, if set, lists words of which one must be the first or second operand, as in "rails console".
	verbs string
	// needs lists options of which it must have one, and unless those that give it other work.
	needs, unless string
	// operands is the most that it may have, leaving aside those that may be an option's value.
	operands int
}

const anyNumber = MaxStatements

var prompts = []prompt{
	{programs: "psql pgcli usql", unless: "-c -f -l -V -? --command --file --list", operands: anyNumber},
	{programs: "mysql mariadb mycli mysqlsh litecli cqlsh trino", unless: "-e -f -V -? --execute --file", operands: anyNumber},
	{programs: "sqlcmd mssql-cli", unless: "-Q -i -?", operands: anyNumber},
	{programs: "clickhouse-client snowsql", unless: "-q -f --query --queries-file", operands: anyNumber},
	{programs: "sqlite3 sqlite duckdb", unless: "-c -s -f -version -help", operands: 1},
	{programs: "mongosh mongo", unless: "-f --eval --file", operands: 1},
	{programs: "redis-cli valkey-cli keydb-cli", unless: "-v --scan --stat --bigkeys --latency --eval --rdb --cluster"},
	{programs: "ssh", unless: "-N -n -f -V -G -O -Q -W", operands: 1},
	{programs: "sftp ftp lftp telnet mosh", unless: "-b -c -f", operands: 2},
	{programs: "su runuser script nix-shell", unless: "-c --command --run", operands: 1},
	{programs: "sudo doas", needs: "-i -s --login --shell"},
	{programs: "pwsh powershell cmd", unless: "-c -Command -File -EncodedCommand -v"},
	{programs: "deno irb pry ipython ipython3 bpython ptpython ghci iex erl jshell R tclsh csh tcsh nu xonsh tmux screen wsl", unless: "-e -c -v -V -h -f -l -ls -m -X -eval --file"},
	{programs: "gdb lldb pdb ipdb", unless: "-batch --batch -b -v", operands: anyNumber},
	{programs: "pytest py.test", needs: "--pdb --trace", operands: anyNumber},
	{programs: "vi vim nvim ex ed nano emacs", unless: "--batch --headless", operands: anyNumber},
	{programs: "code asyncio IPython sqlite3", needs: asModule, operands: 1},
	{programs: "rails", verbs: "console c dbconsole db", operands: anyNumber},
	{programs: "python django-admin manage.py flask php artisan", verbs: "shell shell_plus dbshell tinker", unless: "-c --command --execute", operands: anyNumber},
	{programs: "poetry pipenv hatch pixi devbox adb deno bun nix vagrant", verbs: "shell repl develop ssh", unless: "-c --command", operands: 1},
	{programs: "cockroach heroku", verbs: "sql pg:psql psql", unless: "-e -c -f --execute --command --file", operands: 1},
}

// asModule stands, among the options that a prompt needs, for being run by python -m.
const asModule = "-m"

// passesInput are the programs that copy their standard input to their output when they are given no file.
const passesInput = "cat head tail grep egrep sed cut sort uniq"

// hasOpenInput reports whether standard input is what the agent types, directly or through a pipe.
func (f frame) hasOpenInput() bool {
	if f.stdin != nil {
		return f.stdin.typed
	}
	return !f.inputClosed && !f.background
}

func isStandardInput(file word) bool { return listed("- /dev/stdin /dev/tty /dev/fd/0", file.text) }

// followUnseenInput marks a call that takes commands from the agent's typing, or follows where that input goes.
func (c *call) followUnseenInput(name word) {
	// A project's ./script is not the system's program of that name.
	if isOwn := strings.HasPrefix(name.text, "./") && c.spec.runs != runsShell && c.spec.runs != runsCode && len(c.words) == 0; isOwn {
		return
	}
	if !c.here.reachable || !c.frame.hasOpenInput() {
		return
	}
	switch program := c.Invocations[c.index].Program; {
	case c.takesCommands():
		c.Invocations[c.index].Findings |= model.TakesUnseenInput
	case listed("read mapfile readarray", program):
		c.holdsTyped = true
	case c.frame.stdout == nil:
	case listed("tee tr", program), listed(passesInput, program) && !c.isRecursive() && (len(c.files()) == 0 || slices.ContainsFunc(c.files(), isStandardInput)):
		c.frame.stdout.typed = true
	}
}

// noteTypedCode marks a call that runs text which may have been typed, as in read line; eval "$line".
func (c *call) noteTypedCode(text word) {
	if c.holdsTyped && c.place == nil && text.open != nil && strings.IndexAny(text.text, "$`") == 0 {
		c.Invocations[c.index].Findings |= model.TakesUnseenInput
	}
}

func (c *call) takesCommands() bool {
	program, rest := Unversioned(c.Invocations[c.index].Program), c.rest()
	readsScript := len(rest) == 0 || isStandardInput(rest[0])
	switch {
	case c.has("--help --version"):
		return false
	case c.spec.runs == runsShell:
		return !c.has("-c -n") && (readsScript || c.has("-s"))
	case listed("source .", program):
		return len(rest) > 0 && readsScript
	case listed("xargs parallel", program):
		return len(rest) > 0 && !c.has("-a --arg-file") && !slices.ContainsFunc(rest, func(w word) bool { return strings.HasPrefix(w.text, ":::") })
	case c.spec.runs == runsCode && !listed("bun coverage Rscript", program):
		if c.has("-i --interactive") && len(c.spec.modes) == 0 { // To Perl and Ruby, -i means an edit in place.
			return true
		}
		if program == "perl" && c.has("-d") || program == "node" && firstText(rest) == "inspect" { // Their debuggers.
			return true
		}
		otherWork := c.spec.code + " -m -v -V -h --test --run --check"
		if program == "php" {
			otherWork += " -i -S -l --ini"
		}
		if readsScript && !c.has(otherWork) {
			return true
		}
	case program == "ssh" && (len(rest) == 0 || strings.HasPrefix(rest[0].text, "git@")): // A forge gives no shell.
		return false
	}
	return slices.ContainsFunc(prompts, func(p prompt) bool { return listed(p.programs, program) && c.fits(p) })
}

func (c *call) fits(p prompt) bool {
	sure := 0
	for i := range c.operands {
		// sqlite3 -header app.db 'select 1': its options seldom take a value.
		if !bit(c.maybeValues, i) || c.spec.language == "sql" && p.operands == 1 && p.verbs == "" {
			sure++
		}
	}
	if c.spec.language == "redis" && len(c.words) > 1 && listed("--raw --no-raw --tls --json -c", c.words[len(c.words)-2].text) {
		sure++ // These take no value, so the last word is a command.
	}
	switch {
	case sure > p.operands, c.hasJoined(p.unless):
		return false
	case p.needs == asModule:
		return c.index > 0 && c.calls[c.index-1].spec.runs == runsCode && c.calls[c.index-1].has("-m")
	case p.verbs != "":
		return slices.ContainsFunc(c.operands[:min(len(c.operands), 2)], func(w word) bool { return listed(p.verbs, w.text) }) &&
			(c.spec.runs != runsCode || model.ContainsAny(c.operands[0].text, "manage.py", "artisan", "repl"))
	}
	return p.needs == "" || c.has(p.needs)
}

// hasJoined is has for a program whose row does not list its options, so that -e"SQL" is one word.
func (c *call) hasJoined(options string) bool {
	return c.has(options) || slices.ContainsFunc(c.words, func(w word) bool {
		return listed(options, w.text) || len(w.text) > 2 && listed(options, w.text[:2]) && strings.ContainsAny(w.text, " ;.")
	})
}

// attachInput says whether a container or a pod gets the call's standard input. With no command, its own shell may read it.
func (c *call) attachInput(attached, hasCommand bool) {
	switch {
	case c.facts == nil || !c.facts.UnseenInput:
	case !attached:
		c.frame.inputClosed = true
	case !hasCommand && c.frame.hasOpenInput():
		c.Invocations[c.index].Findings |= model.TakesUnseenInput
	}
}
