package shell

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// arguments is a command's words, sorted by its program's grammar.
type arguments struct {
	// top is the program's row and spec the subcommand's, or the same.
	top, spec *program
	options   []option
	// operands starts with the verbs subcommands; dashes indexes the first after "--", or is -1.
	operands      []word
	verbs, dashes int
	maybeValues   uint64
	// globals counts the options before the subcommand.
	globals int
}

type option struct {
	name  string
	value word
}

func parseArguments(p *program, words []word) arguments {
	args := arguments{top: p, spec: p, dashes: -1}
	args.operands = make([]word, 0, len(words))
	ended, afterBare, seeking := false, false, len(p.subcommands) > 0
	for i := 0; i < len(words); i++ {
		w := words[i]
		switch {
		case !ended && w.text == "--":
			ended, afterBare, args.dashes = true, false, len(args.operands)
			continue
		case !ended && len(w.text) > 1 && w.text[0] == '-':
			taken, bare := args.option(w, words[i+1:])
			i += taken
			afterBare = bare && args.spec.isLoose()
			ended = args.spec.runs == runsCode && args.endsOptions()
			continue
		}
		var sub *program
		if seeking {
			sub = args.spec.byName[w.text]
		}
		if n := len(args.operands); afterBare && sub == nil && n < 63 {
			args.maybeValues |= 1 << n
			args.options[len(args.options)-1].value = w
		}
		args.operands = append(args.operands, w)
		switch {
		case sub != nil:
			args.spec, args.verbs, args.globals, seeking = sub, len(args.operands), len(args.options), len(sub.subcommands) > 0
		case seeking && !afterBare:
			seeking = false
			fallthrough
		default:
			stops := args.spec.stops || (args.spec.runs != runsNothing && args.spec.does != reads)
			ended = ended || (stops && len(args.operands)-args.verbs > args.spec.lead)
		}
		afterBare = false
	}
	return args
}

// endsOptions reports whether the last option hands the remaining words to a module, as python -m does.
func (args *arguments) endsOptions() bool {
	return args.spec.stops && listed("-m -c", args.options[len(args.options)-1].name)
}

// option reads one word of options. It returns how many of the next words it took as values, and
// whether the last option was left without one.
func (args *arguments) option(w word, next []word) (taken int, bare bool) {
	p := args.spec
	name, _, joined := strings.Cut(w.text, "=")
	if w.text[1] != '-' && !p.oneDash && (len(name) <= 2 || !p.takesValue(name)) {
		if !p.isLoose() || len(w.text) == 2 || p.takesValue(w.text[:2]) {
			return args.cluster(w, next)
		}
		// In an unknown grammar -abc may be one option or three, and -n5 one with its value.
		if letters := strings.TrimLeft(name[1:], asciiLetters); !joined && letters == "" && len(name) <= 5 {
			args.cluster(w, nil)
		} else if len(letters) == len(name)-2 {
			args.options = append(args.options, option{name[:2], w.from(2)})
		}
	}
	o := option{name: p.unabbreviated(name)}
	switch {
	case joined:
		o.value = w.from(len(name) + 1)
	case len(next) > 1 && listed(p.pairs, o.name):
		o.value, taken = next[1], 2
	case len(next) > 0 && (p.takesValue(o.name) || (p.isLoose() && args.top.takesValue(o.name))):
		o.value, taken = next[0], 1
	}
	args.options = append(args.options, o)
	return taken, !joined && taken == 0
}

const asciiLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func (args *arguments) cluster(w word, next []word) (taken int, bare bool) {
	const longestCluster = 64
	for i := 1; i < min(len(w.text), longestCluster); i++ {
		o := option{name: w.text[:2]}
		if i > 1 {
			o.name = "-" + w.text[i:i+1]
		}
		if w.open != nil && (w.text[i] == '$' || w.text[i] == '`') {
			if i == 1 {
				args.options = append(args.options, option{name: w.text})
			}
			return 0, false
		}
		valued := args.spec.takesValue(o.name)
		if !valued && !listed(args.spec.attached, o.name) {
			args.options = append(args.options, o)
			continue
		}
		if o.value = w.from(i + 1); valued && i == len(w.text)-1 && len(next) > 0 {
			o.value, taken = next[0], 1
		}
		args.options = append(args.options, o)
		return taken, false
	}
	return 0, true
}

// has reports whether the subcommand, or a program without one, has any of some options.
func (args *arguments) has(names string) bool {
	_, ok := args.valueOf(names)
	return ok
}

// valueOf returns the value of the last of some options.
func (args *arguments) valueOf(names string) (word, bool) {
	for i := len(args.options) - 1; i >= args.globals; i-- {
		if listed(names, args.options[i].name) {
			return args.options[i].value, true
		}
	}
	return word{}, false
}

func (args *arguments) valuesOf(names string) []word {
	var values []word
	for _, o := range args.options[args.globals:] {
		if listed(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

// rest returns the operands after the subcommand.
func (args *arguments) rest() []word { return args.operands[args.verbs:] }

// scripts returns the values of some options or, if no option gives a script, the first operand: sed's script, or grep's pattern.
func (args *arguments) scripts(names string) []word {
	if args.has(args.spec.script) {
		return args.valuesOf(names)
	}
	return args.operands[:min(1, len(args.operands))]
}

// files returns the operands that name files.
func (args *arguments) files() []word {
	rest := args.rest()
	if args.has(args.spec.script) {
		return rest
	}
	return rest[min(args.spec.lead, len(rest)):]
}

// describe fills in an invocation's words.
func (args *arguments) describe(inv *model.Invocation, words []word) {
	if len(words) == 0 {
		return
	}
	texts := make([]string, 0, len(words)+len(args.operands))
	for _, w := range words {
		texts = append(texts, w.text)
		inv.Unresolved = inv.Unresolved || w.open != nil
	}
	for i, w := range args.operands {
		texts = append(texts, w.text)
		if w.open != nil || w.glob {
			inv.UnresolvedOperands |= 1 << min(i, 63)
		}
	}
	inv.Args, inv.Operands, inv.MaybeValues = texts[:len(words):len(words)], texts[len(words):], args.maybeValues
	if len(args.options) > 0 {
		inv.Flags = make([]model.Flag, len(args.options))
		for i, o := range args.options {
			inv.Flags[i] = model.Flag{Name: o.name, Value: o.value.text}
		}
	}
	if inv.Program == "git" {
		inv.Flags = append(inv.Flags, impliedGitFlags(args, inv.Operands)...)
	}
}
