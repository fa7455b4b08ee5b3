package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// switches take no value in nearly every program, so a --help after one is an option too.
const switches = "--dry-run --draft --force --verbose --quiet --yes --all --json --debug"

// AsksForHelp reports whether an invocation that fits a pattern only prints its program's help.
// withOperands lets --help count beside operands other than the subcommand.
func AsksForHelp(p *model.CommandPattern, inv *model.Invocation, withOperands bool) bool {
	at := slices.IndexFunc(inv.Args, func(arg string) bool { return arg == "--help" || arg == "-h" || arg == "-help" })
	if at < 0 || inv.Unresolved || mayIgnoreHelp(inv) || takesHelpBack(inv.Args[at+1:]) {
		return false
	}
	option := inv.Args[at]
	mayBeValue := at > 0 && strings.HasPrefix(inv.Args[at-1], "-") && !strings.Contains(inv.Args[at-1], "=") && !listed(switches, inv.Args[at-1])
	isOption := slices.ContainsFunc(inv.Flags, func(f model.Flag) bool { return f.Name == option })
	isWanted := slices.ContainsFunc(slices.Concat(p.Flags, p.Args), func(pattern string) bool {
		return strings.HasPrefix(pattern, "-") && glob.MatchWord(pattern, option)
	})
	if mayBeValue || !isOption || isWanted {
		return false
	}
	rest, _ := afterSubcommand(p, inv)
	if option != "--help" { // Beside other words, -h is as often a host or a size.
		return at == rest && at == len(inv.Args)-1 && !listed("shutdown halt poweroff reboot", inv.Program)
	}
	// The file tools of BSD and macOS take an option after an operand for one more file.
	return rest == len(inv.Operands) || withOperands && findProgram(inv.Program).does == opaque
}

// takesHelpBack reports whether the words after --help switch it off again, as npm and many Go programs let them.
func takesHelpBack(rest []string) bool {
	return len(rest) > 0 && listed("false null", rest[0]) ||
		slices.ContainsFunc(rest, func(arg string) bool {
			return startsWithAny(arg, "--help=", "-help=", "-h=", "--no-help", "--no-usage")
		})
}

// mayIgnoreHelp reports whether the arguments go to a project's own script, which need not read them.
func mayIgnoreHelp(inv *model.Invocation) bool {
	if len(inv.Operands) > 0 && listed("pnpm yarn bun just", inv.Program) {
		return inv.Program == "just" || !listed(ownCommands, inv.Operands[0])
	}
	return looksLikeFile(inv.Program)
}
