package model

import "slices"

// LocalFacts is what a caller has seen on the machine where an action would run. The analyser asks
// for facts in the same form, with only the questions filled in. An answer left at zero relaxes nothing.
//
// A path or a folder here is absolute, starts with "~/", or is relative to the action's working directory.
type LocalFacts struct {
	// UnseenInput is set when the agent can type into a running command, and no check sees what it types.
	UnseenInput bool          `json:"unseen_input,omitempty"`
	Files       []FileFact    `json:"files,omitempty"`
	Paths       []PathFact    `json:"paths,omitempty"`
	Branches    []BranchFact  `json:"branches,omitempty"`
	Changes     []ChangesFact `json:"changes,omitempty"`
	Remotes     []RemotesFact `json:"remotes,omitempty"`
	Searches    []SearchFact  `json:"searches,omitempty"`
	// Home is the agent's home folder, as an absolute path.
	Home string `json:"home,omitempty"`
}

// HomeFolder returns the agent's home folder, or "" if no fact tells of it.
func (f *LocalFacts) HomeFolder() string {
	if f == nil {
		return ""
	}
	return f.Home
}

// FileFact is the text of a script, a package.json or a makefile.
type FileFact struct {
	Path string `json:"path"`
	// Text is never stored. Digest stands for it in the ledger and in an approval.
	Text    string `json:"-"`
	Digest  string `json:"digest,omitempty"`
	Missing bool   `json:"missing,omitempty"`
}

// PathFact says whether a path is there, such as one that a rule protects. Its Path is relative to the workspace root.
type PathFact struct {
	Path    string `json:"path"`
	Missing bool   `json:"missing,omitempty"`
}

// BranchFact is the branch that is checked out in Dir.
type BranchFact struct {
	Dir  string `json:"dir"`
	Name string `json:"name,omitempty"`
	// PushRemote and PushBranch are where a push that names nothing goes. They are empty unless that is one branch.
	PushRemote string `json:"push_remote,omitempty"`
	PushBranch string `json:"push_branch,omitempty"`
}

// RemotesFact lists each host of each remote of the repository in Dir.
type RemotesFact struct {
	Dir     string   `json:"dir"`
	Remotes []Remote `json:"remotes,omitempty"`
}

// Remote is one host of a git remote. Host is empty if it is not known.
type Remote struct {
	Name string `json:"name"`
	Host string `json:"host,omitempty"`
}

// ChangesFact says whether git has any uncommitted work of the kinds that a command would discard.
type ChangesFact struct {
	Dir string `json:"dir"`
	// Paths are git's pathspecs; empty is the whole repository.
	Paths     []string `json:"paths,omitempty"`
	Tracked   bool     `json:"tracked,omitempty"`
	Untracked bool     `json:"untracked,omitempty"`
	Ignored   bool     `json:"ignored,omitempty"`
	// Revision adds the files that git does not track and that a checkout of it would overwrite.
	Revision string `json:"revision,omitempty"`
	// None is the answer.
	None bool `json:"none,omitempty"`
}

// SameQuestion reports whether two facts are about the same work.
func (c ChangesFact) SameQuestion(other ChangesFact) bool {
	return c.Dir == other.Dir && c.Tracked == other.Tracked && c.Untracked == other.Untracked && c.Ignored == other.Ignored &&
		c.Revision == other.Revision && slices.Equal(c.Paths, other.Paths)
}

// SearchFact lists the guarded files from which a search of Dir would print a line.
type SearchFact struct {
	Dir string `json:"dir"`
	// Names and Filters are never stored: a secret that is searched for could not be masked in a pattern.
	Names        []string     `json:"-"`
	Filters      []LineFilter `json:"-"`
	SkipsHidden  bool         `json:"skips_hidden,omitempty"`
	SkipsIgnored bool         `json:"skips_ignored,omitempty"`
	// Found is the answer, relative to Dir.
	Found []string `json:"found,omitempty"`
}

// LineFilter passes the lines that match an RE2 pattern, or the others. Prefix goes before each line, with {file} and {number} filled in.
type LineFilter struct {
	Pattern, Prefix string
	Inverted        bool
}

// Answers reports whether the fact is about a question's search. A stored one has no filters, and answers for its folder.
func (s SearchFact) Answers(question SearchFact) bool {
	return s.Dir == question.Dir && s.SkipsHidden == question.SkipsHidden && s.SkipsIgnored == question.SkipsIgnored &&
		(len(s.Filters) == 0 || slices.Equal(s.Filters, question.Filters))
}

// Bounds on the facts of one action, as the API states them. The server asks for no more.
const (
	MaxFileFacts   = 64
	MaxPathFacts   = 64
	MaxGitFacts    = 16
	MaxPathspecs   = 64
	MaxSearchFacts = 16
	MaxSearchNames = 256
	MaxLineFilters = 8
	MaxFilterBytes = 4096
	// MaxFactName bounds each path and name, in bytes.
	MaxFactName = 1024
)

// Stored returns the facts as the ledger keeps them: without the text of any file, and without
// the answers that change no verdict. It is nil if nothing is left.
func (f *LocalFacts) Stored() *LocalFacts {
	if f == nil {
		return nil
	}
	stored := LocalFacts{
		UnseenInput: f.UnseenInput,
		Home:        f.Home,
		Paths:       slices.DeleteFunc(slices.Clone(f.Paths), func(p PathFact) bool { return !p.Missing }),
		Branches:    slices.DeleteFunc(slices.Clone(f.Branches), func(b BranchFact) bool { return b.Name == "" }),
		Changes:     slices.DeleteFunc(slices.Clone(f.Changes), func(c ChangesFact) bool { return !c.None }),
		Remotes:     slices.DeleteFunc(slices.Clone(f.Remotes), func(r RemotesFact) bool { return len(r.Remotes) == 0 }),
	}
	for _, file := range f.Files {
		if file.Digest != "" {
			stored.Files = append(stored.Files, FileFact{Path: file.Path, Digest: file.Digest})
		}
	}
	for _, search := range f.Searches {
		if search.Names, search.Filters = nil, nil; len(search.Found) > 0 {
			stored.Searches = append(stored.Searches, search)
		}
	}
	answers := len(stored.Files) + len(stored.Paths) + len(stored.Branches) + len(stored.Changes) + len(stored.Remotes) + len(stored.Searches)
	if !stored.UnseenInput && stored.Home == "" && answers == 0 {
		return nil
	}
	return &stored
}

// HasFiles reports whether the action was judged with the text of a file.
func (f *LocalFacts) HasFiles() bool {
	return f != nil && slices.ContainsFunc(f.Files, func(file FileFact) bool { return file.Digest != "" })
}

// AllowedFrom refuses facts from an agent's own token: they relax verdicts, and it could make them up.
func (f *LocalFacts) AllowedFrom(caller Caller) error {
	if f != nil && caller.Role == RoleAgent {
		return Invalid("action.facts", "must come from the program that runs the agent, so an agent's token may not send them")
	}
	return nil
}

// Finding is a set of things that local facts show of an invocation.
type Finding uint8

const (
	// NothingToLose is set on a git command that discards uncommitted work, when there is none.
	NothingToLose Finding = 1 << iota
	// TakesUnseenInput is set on a program that would take commands from input that no check sees.
	TakesUnseenInput
	// ScriptKnown is set on a package script or a make target that is known to write no file and to send no request.
	ScriptKnown
	// FilesAsSeen is set when no other part of the command line can have made a file before this one runs.
	FilesAsSeen
)

// ScriptLine is the place in a file on disk from which part of an action comes.
type ScriptLine struct {
	// Path is in the form of Target.Path.
	Path string
	Line int
	// Task is the package script or the make target, if the file has such parts.
	Task string
	// MayNotRun is set in a branch, and all through a file that the command line may first change.
	MayNotRun bool
}
