package shell

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/statements"
)

// This file judges a tool that nobody declared by its shape: the names of its arguments, and the words of its own name.

// The usual names of arguments, in lower case and without "_" or "-".
const (
	commandKeys     = "command cmd commandline shellcommand clicommand commands"
	cwdKeys         = "cwd workdir workingdirectory workingdir"
	pathKeys        = "path paths file files filepath filepaths filename targetfile relativepath absolutepath notebookpath pathinproject localpath dirpath"
	sourceKeys      = "source src sourcepath srcpath oldpath from"
	destinationKeys = "destination dest dst destinationpath destpath newpath target targetpath to"
	contentKeys     = "content contents text filetext newtext newstr newstring newsource code codeedit codecontent edits diff patch repl replace replacement"
	sqlKeys         = "sql sqlquery sqlstatement sqlstatements"
	queryKeys       = sqlKeys + " query statement statements"
	// unnamedKeys are what LangChain calls the argument of a tool that takes one text.
	unnamedKeys = "arg1 toolinput"
)

// The words of a tool's name that say what it does.
const (
	shellWords    = "shell bash sh terminal cmd"
	fileWords     = "file files filesystem fs dir directory directories folder path notebook editor"
	readingWords  = "read get view cat show search grep head tail upload attach"
	listingWords  = "list ls find glob stat info tree exists"
	writingWords  = "write create save put mkdir touch"
	editingWords  = "edit replace insert append update patch modify push"
	deletingWords = "delete remove rm unlink"
	movingWords   = "move rename mv"
	copyingWords  = "copy cp"
	databaseWords = "sql db database postgres postgresql pg mysql mariadb sqlite supabase neon bigquery snowflake clickhouse migration d1"
)

// shape is a call's arguments and the words of its tool's name.
type shape struct {
	arguments map[string]any
	// verbs are the words of the tool's own name, and words those of its server's too.
	verbs, words []string
}

func shapeOf(action model.Action) shape {
	own := action.Tool[strings.LastIndex(action.Tool, "__")+1:]
	return shape{arguments: action.Arguments, verbs: nameWords(own), words: nameWords(action.Tool)}
}

// nameWords splits snake_case, kebab-case and camelCase.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func anyListed(list string, words []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return listed(list, w) })
}

// keys returns, in order, the arguments that have one of some usual names.
func (s shape) keys(names string) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(s.arguments)), func(key string) bool {
		return len(key) > len(names) || !listed(names, strings.Join(nameWords(key), ""))
	})
	slices.Sort(keys)
	return keys
}

func (s shape) values(names string) (values []string) {
	for _, key := range s.keys(names) {
		values = append(values, argument(s.arguments, key)...)
	}
	return values
}

func (s shape) first(names string) string { return append(s.values(names), "")[0] }

// paths also finds those in a list of objects, as in files: [{path, content}].
func (s shape) paths() []string {
	paths := s.values(pathKeys)
	for _, key := range s.keys("files") {
		paths = append(paths, argument(s.arguments[key], "path")...)
	}
	return paths
}

func (s shape) content() string {
	edits := s.arguments["edits"]
	return strings.Join(slices.Concat(s.values(contentKeys), argument(edits, "newText"), argument(edits, "new_string")), "\n")
}

// command has a line for each argument that may be the command, since the tool may heed any one of them.
func (s shape) command() string {
	if keys := s.keys("commands"); len(keys) > 0 {
		return strings.Join(s.values(commandKeys), "\n")
	}
	var lines []string
	for _, key := range s.keys(commandKeys) {
		line := commandLine(argument(s.arguments, key))
		if line == "" {
			continue
		}
		if args := s.values("args arguments"); len(args) > 0 {
			line = strings.TrimSuffix(line+" "+commandLine(append(args, "")), " ''")
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 && anyListed(shellWords+" exec process", s.verbs) {
		return s.first("script input code " + unnamedKeys)
	}
	return strings.Join(lines, "\n")
}

// namesItsWork reports whether the tool's name says what it does to a file, whatever verb an argument holds.
// An editor such as str_replace_editor also views, but not when it is given a change to make.
func (s shape) namesItsWork() bool {
	edits, _ := s.arguments["edits"].([]any)
	return anyListed(readingWords+" "+writingWords+" "+deletingWords+" "+movingWords+" "+copyingWords, s.verbs) ||
		anyListed(editingWords, s.verbs) && (len(edits) > 0 || s.content() != "")
}

// withFieldsFromArguments serves a caller that sends a built-in tool's input as the host spells it, under arguments.
func withFieldsFromArguments(action model.Action) model.Action {
	switch s := (shape{arguments: action.Arguments}); action.Tool {
	case model.ToolBash:
		action.Command = cmp.Or(action.Command, s.command())
	case model.ToolWrite, model.ToolEdit, model.ToolRead, "MultiEdit", "NotebookEdit", "Grep", "Glob":
		action.Path, action.Content = cmp.Or(action.Path, s.first(pathKeys)), cmp.Or(action.Content, s.content())
	case model.ToolApplyPatch:
		action.Content = cmp.Or(action.Content, s.first("input patch command"))
	}
	return action
}

func (r *recorder) evidentTool(action model.Action, s shape, cwd string) {
	cwd = r.space.join(cwd, slashed(s.first(cwdKeys)))
	paths := s.paths()
	switch command := s.command(); {
	case strings.EqualFold(action.Tool, "PowerShell") && r.spend(16*len(action.Command+command)):
		r.addPowerShell(cmp.Or(action.Command, command), cwd)
	case action.Command != "":
		r.addCommand(action.Command, cwd)
	case command == "":
	case len(paths) > 0 && !strings.ContainsAny(command, " \n"): // An editor's own verb, as in {command: view, path: a.md}.
		if s.namesItsWork() { // It may ignore the argument.
			r.evidentPaths(action, s, cwd, paths)
		}
		s.verbs = nameWords(command)
	default:
		r.addCommand(command, cwd)
		if !r.TooLarge && !anyListed(shellWords, s.words) { // It may be another language's command.
			r.Unparsed = ""
		}
	}
	if patch := s.first("input patch"); strings.HasPrefix(strings.TrimSpace(patch), "*** Begin Patch") {
		r.envelope(cwd, patch, model.Target{Invocation: -1})
	}
	if action.Path != "" {
		paths = append(paths, action.Path)
	}
	r.evidentPaths(action, s, cwd, paths)
}

func (r *recorder) evidentPaths(action model.Action, s shape, cwd string, paths []string) {
	record := func(list *[]model.Target, names []string, t model.Target) {
		t.Invocation = -1
		for _, name := range names {
			if name = localPath(name); name != "" {
				t := t
				t.Recursive = t.Recursive && !looksLikeFile(name)
				r.toolPath(list, cwd, name, t)
			}
		}
	}
	text := cmp.Or(action.Content, s.content())
	hasContent := action.Content != "" || len(s.keys(contentKeys)) > 0
	// A path alone may be a URL's, or a key in a store. The tool's name or the argument's must speak of files.
	onFiles := anyListed(fileWords, s.words) || action.Path != "" || len(s.verbs) == 1 || len(s.keys(pathKeys)) > len(s.keys("path paths"))
	does := func(words string) bool { return anyListed(words, s.verbs) }
	switch moves := does(movingWords); {
	case onFiles && (moves || does(copyingWords)):
		sources := append(s.values(sourceKeys), paths...)
		record(&r.Reads, sources, model.Target{Recursive: true})
		record(&r.Writes, s.values(destinationKeys), model.Target{})
		if moves {
			record(&r.Writes, sources, model.Target{Removes: true, Recursive: true})
		}
	case onFiles && does(deletingWords):
		record(&r.Writes, paths, model.Target{Removes: true, Deletes: true, Recursive: true})
	case (onFiles || hasContent) && (does(writingWords) || does(editingWords)):
		record(&r.Writes, paths, model.Target{Text: text, OldText: action.OldContent, Edits: !does(writingWords)})
	case does(listingWords) && !does("read"):
		record(&r.Reads, paths, model.Target{Loads: true})
	case does(readingWords):
		record(&r.Reads, paths, model.Target{})
	case hasContent && onFiles:
		record(&r.Writes, paths, model.Target{Text: text, OldText: action.OldContent, Edits: true})
	case action.Path != "": // The caller says that it touches this file, and nothing says how.
		record(&r.Reads, paths, model.Target{Certainty: model.Possible})
		record(&r.Writes, paths, model.Target{Certainty: model.Possible, Edits: true})
	case onFiles:
		record(&r.Reads, paths, model.Target{Certainty: model.Possible})
	}
}

// localPath returns the file that an argument may name, or "" for the URL of something else. To a tool
// that takes it for a path, "ab://../c" is the file c.
func localPath(name string) string {
	scheme, rest, found := strings.Cut(name, "://")
	switch {
	case !found, strings.Contains(scheme, "/"):
	case strings.EqualFold(scheme, "file") && strings.HasPrefix(rest, "/") && !strings.Contains(rest, "/.."):
		decoded, _ := url.PathUnescape(rest)
		return cmp.Or(decoded, rest)
	case !strings.Contains("/"+rest, "/.."):
		return ""
	}
	return name
}

// toolStatements records the SQL that a database's tool is given.
func (r *recorder) toolStatements(s shape) {
	keys := sqlKeys
	if anyListed(databaseWords, s.words) && !anyListed("search docs explain", s.verbs) {
		keys = queryKeys
	}
	for _, text := range s.values(keys) {
		if len(text) > MaxCommandBytes {
			r.TooLarge, r.Unparsed = true, "the SQL is longer than a command may be"
			return
		}
		if !r.spend(statementsCost(text)) {
			return
		}
		r.addStatements(statements.SQL(text, statements.Standard), -1)
	}
}
