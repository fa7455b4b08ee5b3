package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// This file finds the value that a program takes from its own command line.

var (
	// nthArgument fits sys.argv[1] and process.argv[2], and parsedArgument args.dest. Either may be wrapped in Path().
	nthArgument    = model.LazyRegexp(`^(?:(?:pathlib\.)?Path\()?(sys\.|process\.)?argv\[(\d{1,2})\]$`)
	parsedArgument = model.LazyRegexp(`^(?:(?:pathlib\.)?Path\()?(\w+)\.(\w+)$`)
)

// givenValue returns the argument that an expression stands for, or else the default that argparse gives it.
func (t translator) givenValue(expression model.Span, hops int) (value string, given bool) {
	text := strings.Trim(t.bare[expression.Start:expression.End], " \t\n)")
	if len(text) > shortText || !t.spend(wordCost+32*len(text)) {
		return "", false
	}
	if _, named, isKeyword := strings.Cut(text, "="); isKeyword {
		text = strings.TrimSpace(named)
	}
	if match := nthArgument().FindStringSubmatch(text); match != nil {
		n, _ := strconv.Atoi(match[2])
		if n--; match[1] == "process." {
			n--
		}
		if n < 0 || n >= len(t.args) {
			return "", false
		}
		return t.args[n], true
	}
	if match := parsedArgument().FindStringSubmatch(text); match != nil {
		parser, found := t.assigned(match[1], expression.Start)
		if !found || !strings.Contains(t.bare[parser.Start:parser.End], "parse_args") {
			return "", false
		}
		return t.parsedValue(match[2])
	}
	if text == "" || text != codeName().FindString(text) || hops == 0 {
		return "", false
	}
	if definition, found := t.assigned(text, expression.Start); found {
		return t.givenValue(definition, hops-1)
	}
	return "", false
}

// parsedValue follows argparse's declarations. It places an operand only among those that come before any option.
func (t translator) parsedValue(name string) (value string, given bool) {
	operand := 0
	for call := range callNames(t.bare) {
		if !t.spend(wordCost / 4) {
			break
		}
		if !strings.HasSuffix(t.bare[call.Start:call.End], ".add_argument") {
			continue
		}
		var spellings []string
		value, given = "", false
		for _, argument := range t.argumentsAt(call.End) {
			switch bare := strings.TrimSpace(t.bare[argument.Start:argument.End]); {
			case strings.HasPrefix(bare, "default"):
				value, given = t.literalOf(argument)
			case !strings.Contains(bare, "="):
				spellings = append(spellings, t.strings(argument)...)
			}
		}
		isOperand := len(spellings) == 1 && !strings.HasPrefix(spellings[0], "-")
		switch {
		case isOperand && spellings[0] != name:
			operand++
		case isOperand && operand < len(t.args) && !slices.ContainsFunc(t.args[:operand+1], func(arg string) bool { return strings.HasPrefix(arg, "-") }):
			return t.args[operand], true
		case isOperand:
			return value, given && len(t.args) == 0
		case slices.Contains(spellings, "--"+name), slices.Contains(spellings, "--"+strings.ReplaceAll(name, "_", "-")):
			if passed, found := optionValue(t.args, spellings); found {
				return passed, true
			}
			return value, given
		}
	}
	return "", false
}

func optionValue(args, spellings []string) (value string, found bool) {
	for i, arg := range args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(spellings, name) {
			return value, true
		} else if slices.Contains(spellings, arg) && i+1 < len(args) {
			return args[i+1], true
		}
	}
	return "", false
}
