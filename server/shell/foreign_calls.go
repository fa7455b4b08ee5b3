package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// writingCall is what some calls of another language do with the paths that they are given.
type writingCall struct {
	names string
	// argument indexes the one that holds the path, or is one of the constants below.
	argument int
	target   model.Target
}

const (
	theObject = -1 - iota
	firstTwo
	objectAndFirst
)

// A name in these lists matches the last part of a call's dotted name, or its last two.
var writingCalls = []writingCall{
	{names: "write_text write_bytes", argument: theObject},
	{names: "writeFile writeFileSync createWriteStream writeTextFile writeTextFileSync file_put_contents File.write IO.write Bun.write " +
		"to_csv to_json to_parquet to_excel savefig os.truncate truncateSync outputFileSync writeJsonSync"},
	{names: "appendFile appendFileSync makedirs mkdirSync os.mkdir fs.mkdir os.chmod chmodSync mkdir_p", target: model.Target{Appends: true}},
	{names: "os.remove os.unlink os.rmdir unlinkSync fs.unlink File.delete FileUtils.rm rm_f", target: model.Target{Removes: true}},
	{names: "rmtree rmSync rmdirSync fs.rm rm_rf rm_r remove_tree Deno.remove fs.remove removeSync", target: model.Target{Removes: true, Deletes: true, Recursive: true}},
	{names: "shutil.copy copy2 copyfile copytree copyFile copyFileSync cpSync FileUtils.cp os.symlink symlinkSync", argument: 1},
	{names: "os.rename os.renames os.replace shutil.move renameSync fs.rename File.rename FileUtils.mv", argument: firstTwo},
	{names: "unlink rmdir", argument: theObject, target: model.Target{Removes: true}},
	{names: "rename replace", argument: objectAndFirst},
	{names: "touch mkdir", argument: theObject, target: model.Target{Appends: true}},
}

const (
	openingCalls = "open openSync fopen"
	readingCalls = "read_text read_bytes readFile readFileSync readTextFile file_get_contents File.read"
	processCalls = "system popen execSync spawnSync execFileSync shell_exec check_call check_output Popen getoutput execa execaSync " +
		"subprocess.run subprocess.call sp.run sp.call child_process.exec child_process.execFile child_process.spawn cp.exec cp.execFile cp.spawn"
	// fileModules take the path as their first argument, where any other object is itself the path.
	fileModules = "os fs fs.promises fsp io File codecs gzip"
)

type foreignUseKind uint8

const (
	readsFile foreignUseKind = iota
	writesFile
	startsProcess
)

// foreignUse is one thing that a call of a foreignSource does.
type foreignUse struct {
	kind foreignUseKind
	// name is the call's dotted name, and args are its arguments if it starts a process.
	name model.Span
	args []model.Span
	// path is the expression that names the file, unless spelled holds the name itself.
	path    model.Span
	spelled string
	target  model.Target
}

// eachUse visits the files that the script reads and writes and the processes that it starts, in the order of its text.
func (s *foreignSource) eachUse(visit func(foreignUse)) {
	imported := s.importedNames()
	for name := range callNames(s.bare) {
		if !s.spend(wordCost) {
			return
		}
		for _, use := range s.usesOf(name, imported) {
			use.name = name
			visit(use)
		}
	}
}

// importedNames gives the full name of each function that the script may call without its module, and of each module that it renames.
func (s *foreignSource) importedNames() map[string]string {
	const mostImports = 4
	names := map[string]string{}
	add := func(module, list string) {
		previous := ""
		for words := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(" \t\n,()", r) }); len(words) > 0; words = words[1:] {
			if words[0] == "as" && len(words) > 1 {
				words = words[1:]
				names[words[0]] = names[previous]
			} else {
				previous, names[words[0]] = words[0], module+"."+words[0]
			}
		}
	}
	for _, module := range [...]string{"os", "shutil", "subprocess"} {
		for rest, n := s.bare, 0; n < mostImports; n++ {
			var found bool
			if _, rest, found = strings.Cut(rest, "from "+module+" import "); !found {
				break
			}
			if strings.HasPrefix(rest, "*") {
				add(module, "copy move rename renames replace remove unlink symlink")
			}
			ends := ";\n"
			if strings.HasPrefix(rest, "(") {
				ends = ")"
			}
			add(module, rest[:strings.IndexAny(rest[:min(len(rest), s.maxExpression)]+ends, ends)])
		}
		if _, rest, found := strings.Cut(s.bare, " "+module+" as "); found {
			names[codeName().FindString(rest[:min(len(rest), shortText)])+"."] = module + "."
		}
	}
	for name := range s.launchers {
		names[name] = "subprocess.run"
	}
	if strings.Contains(s.bare, "subprocess") {
		add("subprocess", "run call")
	}
	if strings.Contains(s.text, "child_process") {
		add("child_process", "exec execFile spawn")
	}
	return names
}

func (s *foreignSource) usesOf(at model.Span, imported map[string]string) []foreignUse {
	name := s.bare[at.Start:at.End]
	dot := strings.LastIndexByte(name, '.')
	method := name[dot+1:]
	qualified := name[strings.LastIndexByte(name[:max(dot, 0)], '.')+1:]
	if full, ok := imported[name]; ok {
		qualified, method = full, full[strings.IndexByte(full, '.')+1:]
	} else if module, ok := imported[name[:dot+1]]; ok {
		qualified = module + method
	}
	is := func(names string) bool { return listed(names, method) || listed(names, qualified) }
	object := func() model.Span {
		if dot < 0 || listed(fileModules, name[:dot]) {
			return s.argumentsAt(at.End)[0]
		}
		return s.objectBefore(at.Start + dot)
	}
	switch {
	case is(openingCalls):
		return s.opened(object(), s.argumentsAt(at.End))
	case is(readingCalls) && strings.HasPrefix(method, "read_"):
		return []foreignUse{{kind: readsFile, path: object()}}
	case is(readingCalls):
		return []foreignUse{{kind: readsFile, path: s.argumentsAt(at.End)[0]}}
	case qualified == "fileinput.input" || method == "FileInput":
		if args := s.argumentsAt(at.End); strings.Contains(s.bare[args[1].Start:args[1].End], "inplace") {
			return []foreignUse{writeOf(args[0], model.Target{Edits: true})}
		}
	case is(processCalls):
		return []foreignUse{{kind: startsProcess, args: s.argumentsAt(at.End)}}
	}
	if i := slices.IndexFunc(writingCalls, func(call writingCall) bool { return is(call.names) }); i >= 0 {
		return s.written(writingCalls[i], object, s.argumentsAt(at.End))
	}
	return nil
}

func writeOf(path model.Span, t model.Target) foreignUse {
	return foreignUse{kind: writesFile, path: path, target: t}
}

func (s *foreignSource) written(call writingCall, object func() model.Span, args []model.Span) []foreignUse {
	moved := model.Target{Removes: true}
	if first := strings.TrimSpace(s.bare[args[0].Start:args[0].End]); args[1].End > 0 && startsWithAny(first, "dst=", "dst =") {
		args = []model.Span{args[1], args[0]}
	}
	switch call.argument {
	case theObject:
		return []foreignUse{writeOf(object(), call.target)}
	case objectAndFirst:
		// pandas and strings have methods of the same names, with other arguments, such as a regular expression.
		if only := s.bare[args[0].Start:args[0].End]; strings.ContainsAny(only, "={*") || strings.HasPrefix(only, "/") || !strings.HasSuffix(only, ")") || args[1].End != 0 {
			return nil
		}
		return []foreignUse{writeOf(object(), moved), writeOf(args[0], call.target)}
	case firstTwo:
		return []foreignUse{writeOf(args[0], moved), writeOf(args[1], call.target)}
	}
	return []foreignUse{writeOf(args[call.argument], call.target)}
}

var writingMode = model.LazyRegexp(`^(?:[wax][bt+]*|r[bt]?\+b?|\+?>>?.*)$`)

// opened tells by its mode whether a call to open reads or writes.
func (s *foreignSource) opened(file model.Span, args []model.Span) []foreignUse {
	for i, arg := range args {
		modes := s.strings(arg)
		if len(modes) == 0 || !writingMode().MatchString(modes[0]) || (arg == file && !strings.Contains(modes[0], ">")) {
			continue
		}
		mode := modes[0]
		use := writeOf(file, model.Target{Appends: mode[0] == 'a' || strings.HasPrefix(mode, ">>"), Edits: mode[0] == 'r'})
		switch name := strings.TrimLeft(mode, "+> "); {
		case name == mode:
		case name != "" && name[0] != ':': // Perl's open(F, ">name")
			use.spelled = name
		case i+1 < len(args): // Perl's open(F, ">", name)
			use.path = args[i+1]
		default:
			return nil
		}
		return []foreignUse{use}
	}
	return []foreignUse{{kind: readsFile, path: file}}
}
