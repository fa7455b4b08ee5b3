package shell

import (
	"cmp"
	"strings"
)

// program is one row of the tables in the folder programs: what is known of a program or a subcommand. Lists of names
// and options are space-separated.
type program struct {
	names string

	// valued options take a value, joined or as the next word. So do those in the next group.
	valued string
	// attached short options take a value only when it is joined: -i.bak, -uno.
	attached string
	// pairs take two values.
	pairs string
	// long lists other long options; with it, any of the program's may be abbreviated.
	long string
	// oneDash is set when -name is one option and no cluster.
	oneDash bool
	// stops is set when the first operand ends the options.
	stops bool

	// The value of these options is a file read, a file written, a folder filled, the folder to
	// work in, and what the leading operand would otherwise be.
	reads, writes, fills, chdir, script string
	// The value of these is a file that the program uses itself, such as a key.
	loads string

	// lead counts the leading operands that are no files, such as a pattern or a mode.
	lead int
	// does is what happens to the other operands, unless one of the modes applies.
	does  use
	modes []mode
	// recursive lists the options that extend this to all below a folder, or is always.
	recursive string
	// here is set when no operand means the working directory.
	here bool
	// prints says what standard output holds.
	prints printing

	// runs says how the program starts another; code lists the options whose value is inline code.
	runs running
	code string

	// rewritesTree lists the options under which a subcommand of git rewrites the working tree, or is always.
	rewritesTree string
	// changes lists the project's files that a subcommand of a package manager updates.
	changes string
	// language is that of a database client's statements. sendsUnder lists the subcommands that send any, if not all do.
	language, sendsUnder string

	subcommands []program
	// byName indexes subcommands.
	byName map[string]*program
	// follow handles the grammar that the columns above cannot describe.
	follow func(*call)
}

// mode is another use of the operands, chosen by any of some options.
type mode struct {
	flags string
	does  use
}

const always = "always"

// use is what a program does to its operands.
type use uint8

const (
	opaque   use = iota // Nothing is known.
	nothing             // No file is opened.
	reads               // Each is read.
	inspects            // Each is read, by a program that may do more.
	creates             // Each is written whole.
	appends             // Each is added to.
	edits               // Each is changed in place.
	touches             // Each is made, or its metadata changed.
	removes             // Each goes, but is empty or can be had back.
	deletes             // Each is deleted for good.
	replaces            // Each gives way to a file of a like name, as with gzip.
	copies              // The last receives the others.
	moves               // The last receives the others, which go.
	links               // The last points at the others.
	converts            // The last of two or more is made from the others.
	packs               // The first is made from the others.
	formats             // Files are rewritten, and folders as the tool sees fit.
	rewrites            // The working directory is rewritten as the tool sees fit.
)

type printing uint8

const (
	printsOther   printing = iota
	printsInput            // The input as it is.
	printsLines            // Some of the input's lines.
	printsEntries          // The names in the folders given.
	printsTree             // The names of files anywhere below the folders given.
)

type running uint8

const (
	runsNothing  running = iota
	runsOperands         // The operands after lead are a command, whose status is passed on.
	runsDetached         // Likewise, but the command outlives the program.
	runsJoined           // The operands, joined by spaces, are shell text.
	runsShell            // A shell.
	runsCode             // An interpreter.
)

var unlisted = &program{}

// findProgram also finds python3.12 under python.
func findProgram(name string) *program { return cmp.Or(programs()[Unversioned(name)], unlisted) }

// Unversioned returns the usual name of a known program that has its version in its name, as pip3 does.
func Unversioned(name string) string {
	if base := strings.TrimRight(name, "0123456789."); base != name && programs()[name] == nil && programs()[base] != nil {
		return base
	}
	return name
}

// IsKnown reports whether the tables have a row for a program.
func IsKnown(name string) bool { return findProgram(name) != unlisted }

// indexSubcommands gives each name to the first row that lists it.
func (p *program) indexSubcommands() {
	if len(p.subcommands) > 0 {
		p.byName = map[string]*program{}
	}
	for i := range p.subcommands {
		sub := &p.subcommands[i]
		sub.indexSubcommands()
		for name := range strings.FieldsSeq(sub.names) {
			if p.byName[name] == nil {
				p.byName[name] = sub
			}
		}
	}
}

func (p *program) valuedLists() [8]string {
	return [...]string{p.valued, p.reads, p.loads, p.writes, p.fills, p.chdir, p.script, p.code}
}

func (p *program) takesValue(option string) bool {
	for _, list := range p.valuedLists() {
		if list != "" && listed(list, option) {
			return true
		}
	}
	return false
}

// isLoose reports whether the row may lack some of the options that take a value.
func (p *program) isLoose() bool { return p.does == opaque && p.runs == runsNothing }

// unabbreviated returns the one long option that starts with a name.
func (p *program) unabbreviated(name string) string {
	if p.long == "" || listed(p.long, name) || p.takesValue(name) {
		return name
	}
	full := ""
	lists := p.valuedLists()
	for _, list := range append(lists[:], p.long) {
		for option := range strings.FieldsSeq(list) {
			// Of --force and --force-with-lease, "--forc" is taken for the shorter.
			switch {
			case !strings.HasPrefix(option, name) || (full != "" && strings.HasPrefix(option, full)):
			case full == "" || strings.HasPrefix(full, option):
				full = option
			default:
				return name
			}
		}
	}
	if full == "" {
		return name
	}
	return full
}
