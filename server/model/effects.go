package model

// Effects is what an action does, as far as can be told without running it.
type Effects struct {
	// Invocations lists the programs run, in order. A wrapper comes before the program it runs.
	Invocations []Invocation
	Reads       []Target
	Writes      []Target
	// Statements are what database clients are told to do.
	Statements []Statement
	// InlineContacts are the hosts that redirects and code in another language contact. shell.Contacts adds all others.
	InlineContacts []Contact
	// MissingArgument names an argument that the tool's declaration relies on and the call lacks.
	MissingArgument string
	// Unparsed says why a command could not be read; the lists are then incomplete.
	Unparsed string
	// TooLarge is set with Unparsed when the command is past the size or nesting limit.
	TooLarge bool
	// Documents are the byte ranges of the command that hold file contents, such as a heredoc
	// that no shell reads. They are cut before the command is stored.
	Documents []Span
	// WithScripts is the same action with the files that it runs followed too, or nil if none was.
	// Only the rules read it. To the gate, make test is one program whatever the makefile says.
	WithScripts *Effects
	// Wanted asks for the facts that the analysis looked for and did not have. It may be nil.
	Wanted *LocalFacts
}

// Statement is one kind of thing that a database is told to do, such as "drop table".
type Statement struct {
	Kind string
	// Invocation indexes Effects.Invocations; -1 for a tool that is no shell.
	Invocation int
	Script     *ScriptLine
}

// Span is a half-open range of bytes.
type Span struct{ Start, End int }

// Invocation is one run of a program.
type Invocation struct {
	// Program is the base name: "git" for /usr/bin/git, "pytest" for python -m pytest.
	Program string
	// Args are the words after the program, expanded as far as they are known.
	Args []string
	// Flags are the options among Args, with clusters split and values attached.
	Flags []Flag
	// Operands are the other words of Args, subcommands first.
	Operands []string
	// MaybeValues has bit i set when Operands[i] follows an option that may take it as its value,
	// as "s" does in "blog --site s publish". That option's Value then holds the word too.
	MaybeValues uint64
	// UnresolvedOperands has bit i set when Operands[i] is a glob or depends on an unknown value.
	// Bit 63 stands for every later operand.
	UnresolvedOperands uint64
	// Guesses are other readings of an unresolved invocation, each with a value that the command
	// itself suggests, such as the default in ${FLAGS:---force}.
	Guesses []Invocation
	// Env holds the variables that the command line sets for this program, as NAME=value.
	Env []string
	// Cwd is the working directory, in the form of Target.Path.
	Cwd string
	// Root is the folder that Cwd is relative to.
	Root string
	// Line is the line of the outermost script, from 1.
	Line int
	// Loop is 0 unless the program may run any number of times, as under while or xargs -n. The programs of one such loop share it.
	Loop int
	// Script is nil unless the invocation comes from a file on disk. Those of one statement share it.
	Script   *ScriptLine
	Findings Finding
	// Remotes are those that local facts give for a call of git, if they still hold when it runs.
	Remotes *RemotesFact
	// Input says what a pipe or a redirect gives the program, were it to send that on.
	Input Upload
	// Unresolved is set when some word depends on a value that cannot be known.
	Unresolved bool
	// Remote is empty for a program on this machine. Otherwise it names what carries the command
	// elsewhere: "ssh", "docker exec", "docker run", "docker compose" or "kubectl exec". Its paths are not local ones.
	Remote string
	// Unproven is set when only a fleet's own list of wrappers says that the program runs. It then passes no check.
	Unproven bool
	// Opaque is set when nothing is known of what the program reads or writes.
	Opaque bool
	Flow   Flow
}

// Flag is one option, as "-f" or "--force", with its value if it takes one.
type Flag struct{ Name, Value string }

// Flow says what becomes of an invocation's exit status and output.
type Flow struct {
	// ZeroMeansSuccess is set when the whole command exiting 0 proves that this invocation ran
	// and exited 0: true on both sides of &&, false before "| tail", "|| true" or "; echo".
	ZeroMeansSuccess bool
	// Discarded is set when the script throws the status away outright: "|| true", a pipe
	// without pipefail, "&". Merely being followed by another statement does not set it.
	Discarded bool
	// Conditional is set when the command may end without having run this invocation.
	Conditional bool
	Background  bool
	// OutputHidden is set when standard output goes to a file or a substitution.
	OutputHidden bool
	// OutputRun is set when a shell or an interpreter runs standard output as code.
	OutputRun bool
	// After indexes the invocations that must have exited 0 for this one to run, through &&,
	// if, "|| exit" or set -e.
	After []int
	// PipedTo indexes the invocations that standard output flows through, in order.
	PipedTo []int
}

// Certainty says how well a target is known.
type Certainty uint8

const (
	// Exact means that Path is the file or folder itself.
	Exact Certainty = iota
	// Pattern means that Path is a glob over the files touched.
	Pattern
	// Possible means that the target is unresolved, but the command plainly may touch Path, which may be a glob.
	Possible
	// WholeTree means that a tool rewrites files of its own choosing below Path, as gofmt -w . does.
	WholeTree
	// Unknown means that nothing is known of the target; Path is empty.
	Unknown
)

// Target is a path that an action reads or writes.
type Target struct {
	// Path is clean and slash-separated: relative to the workspace root when inside it ("." is
	// the root), otherwise absolute or starting with "~/".
	Path      string
	Certainty Certainty
	// Recursive is set when everything below Path is touched too.
	Recursive bool
	// Removes is set when the write deletes Path or moves it away.
	Removes bool
	// Deletes is set with Removes when no copy is kept, and when a sweep does not just clear out old files.
	Deletes bool
	// Loads is set on a read whose contents the program uses itself, as source and ssh -i do, and neither shows nor copies.
	Loads bool
	// Appends is set when the write keeps what the file held.
	Appends bool
	// Edits is set when the write changes part of the file and keeps the rest, as Edit and sed -i do.
	Edits bool
	// Except holds globs, in the form of Path, over what the command leaves out, with all below it.
	Except []string
	// Text is what is written and OldText what it replaces, where the action shows them.
	Text, OldText string
	// Invocation indexes Effects.Invocations; -1 for a file tool or a bare redirect.
	Invocation int
	Line       int
	Script     *ScriptLine
}
