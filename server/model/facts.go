package model

// ActionFacts is what the gate must remember of an action. It is worked out when the action is
// checked, because the stored action is masked and holds no file contents.
type ActionFacts struct {
	// Writes are the paths written inside the workspace, or globs over them; "." stands for any
	// of them, and a folder for all that it holds.
	Writes []string `json:"writes,omitempty"`
	// WriteDetails answers Writes one for one, or is empty in an older record where every entry would be zero.
	WriteDetails []WriteDetail `json:"write_details,omitempty"`
	// OtherWrites are those that the gate ignores: outside the workspace, in a tool's own folder, or to a check's log.
	OtherWrites []OtherWrite `json:"other_writes,omitempty"`
	// Rootless is set when the session named no workspace root. Writes may then be absolute, and
	// the others are relative to Base, if that is known.
	Rootless bool   `json:"rootless,omitempty"`
	Base     string `json:"base,omitempty"`
	// Runs are the checks that the action runs.
	Runs []CheckRun `json:"runs,omitempty"`
	// Markers are the debt markers and test skips that the action adds or takes away.
	Markers []Marker `json:"markers,omitempty"`
	// UnknownRunner is the command that looks like a test run and that no check recognises.
	UnknownRunner string `json:"unknown_runner,omitempty"`
	// ShowsFiles is set when the output holds file contents, and so is not stored.
	ShowsFiles bool `json:"shows_files,omitempty"`
	// ShowsOnlyChecks is set when the action runs a check, and nothing else in it prints data.
	ShowsOnlyChecks bool `json:"shows_only_checks,omitempty"`
	// Erased is set once the decision's text is erased. Each write then stands for any path, and no run is a pass.
	Erased bool `json:"erased,omitempty"`
}

// OtherWrite is a write that is recorded only for people to read.
type OtherWrite struct {
	Path   string      `json:"path"`
	Kind   WriteKind   `json:"kind,omitempty"`
	Extent WriteExtent `json:"extent,omitempty"`
}

// UnorderedStep is the step of a write that may happen at any point of its command.
const UnorderedStep = -1

// WriteDetail says when in its command a write happens, and what is left of the file.
type WriteDetail struct {
	// Step indexes Effects.Invocations, or is UnorderedStep.
	Step int       `json:"step,omitempty"`
	Kind WriteKind `json:"kind,omitempty"`
	// Extent is empty in older records, and is then read as ExtentLoose.
	Extent WriteExtent `json:"extent,omitempty"`
	// Makes is set when the write would make the file if it were not there, and does not show that it was.
	Makes bool `json:"makes,omitempty"`
	// Names holds short hashes of the files, modules and functions that the written text names.
	Names []uint16 `json:"names,omitempty"`
	// ManyNames is set in their place when there are too many to keep.
	ManyNames bool `json:"many_names,omitempty"`
	// Declares is set when such a file gives names to code that need not import it.
	Declares bool `json:"declares,omitempty"`
}

// WriteExtent says how much a written path stands for.
type WriteExtent string

// The extents of a write.
const (
	// ExtentFile is a file, or a glob over files.
	ExtentFile WriteExtent = "file"
	// ExtentTree may be a folder with all that it holds, or a glob over such folders.
	ExtentTree WriteExtent = "tree"
	// ExtentLoose is a tree whose wildcards stand for unknown text, which may span folders.
	ExtentLoose WriteExtent = "loose"
)

// WriteKind says what a write does to a file. It is empty for an edit.
type WriteKind string

// The kinds of write that are more than an edit.
const (
	// WriteReplaces leaves nothing of what the file held.
	WriteReplaces WriteKind = "replaces"
	WriteRemoves  WriteKind = "removes"
	// WriteMoves takes the file away, and keeps its contents elsewhere.
	WriteMoves WriteKind = "moves"
	// WriteMakesFolder makes an empty folder, and changes no file.
	WriteMakesFolder WriteKind = "makes_folder"
	// WriteFormats changes the layout of code, and not what it does.
	WriteFormats WriteKind = "formats"
	// WriteSwitchesBranch brings in what another branch holds, and is no work of the session's.
	WriteSwitchesBranch WriteKind = "switches_branch"
	// WriteSyncs is a pull, merge or rebase, whose output tells whether it changed anything.
	WriteSyncs WriteKind = "syncs"
)

// Marker is a line that defers work, such as a TODO or a skipped test.
type Marker struct {
	Path string `json:"path"`
	// Word is the marker as written: "FIXME", "t.Skip".
	Word string `json:"word"`
	// Hash tells the line from others without storing it. On a removal, zero stands for every Word in Path.
	Hash    uint32 `json:"hash,omitempty"`
	Removed bool   `json:"removed,omitempty"`
	// Skip is set when the line turns a test off.
	Skip bool `json:"skip,omitempty"`
}

// CheckRun is one run of a check within an action.
type CheckRun struct {
	Check    string   `json:"check"`
	Subjects []string `json:"subjects,omitempty"`
	// SubjectUnknown is set when the check has a subject and the action does not spell it out.
	SubjectUnknown bool `json:"subject_unknown,omitempty"`
	// Step indexes Effects.Invocations.
	Step int `json:"step,omitempty"`
	// Command is the run's own words, masked and shortened.
	Command string `json:"command,omitempty"`
	// Void says why the run can prove nothing, however it ends.
	Void string `json:"void,omitempty"`
	// StatusMasked is set when exit code 0 does not prove that the run passed.
	StatusMasked bool `json:"status_masked,omitempty"`
	// StatusShared is set when another exit code may come from a later program.
	StatusShared bool `json:"status_shared,omitempty"`
	// TimeLimit is the number of seconds after which timeout stops the run, or -1 when that is not known.
	TimeLimit int `json:"time_limit,omitempty"`
	// OutputDoubt says why the output may not be the run's own, or not all of it.
	OutputDoubt string `json:"output_doubt,omitempty"`
	// OutputFiltered is set when the doubt is only that lines may be missing.
	OutputFiltered bool `json:"output_filtered,omitempty"`
	// OutputHidden is set when the doubt is only that the output went to a file.
	OutputHidden bool `json:"output_hidden,omitempty"`
	// HeadLines is set when the doubt is only that head keeps this many lines.
	HeadLines int `json:"head_lines,omitempty"`
	// TailLines is the most lines that tail lets through, or 1 when that is not known.
	TailLines int `json:"tail_lines,omitempty"`
	// LinesDropped is set when a filter that cannot hide a failure may have hidden passes.
	LinesDropped bool `json:"lines_dropped,omitempty"`
	// ForeignOutput says what else on the command line may print what passes for the run's output.
	ForeignOutput string `json:"foreign_output,omitempty"`
	// Section bounds the run's own part of the output, where the command line prints headings.
	Section OutputSection `json:"section,omitzero"`
	// Conditional is set when the command line may end without having started the run, and
	// ZeroMeansRan when exit code 0 proves that it did start it.
	Conditional  bool `json:"conditional,omitempty"`
	ZeroMeansRan bool `json:"zero_means_ran,omitempty"`
	// StatusEcho is the line by which the command prints the run's exit status, with $? in its place.
	StatusEcho string `json:"status_echo,omitempty"`
	// Silent is set when a pass may print no summary, as that of a task named as a test run may.
	Silent bool `json:"silent,omitempty"`
	// Source is the name of the file that says what such a task does, where that is known.
	Source string    `json:"source,omitempty"`
	Scope  TestScope `json:"scope,omitzero"`
}

// OutputSection is the output between two headings. A zero heading is the start or the end of the output.
type OutputSection struct {
	From Heading `json:"from,omitzero"`
	To   Heading `json:"to,omitzero"`
}

// Heading is a line that a command prints with echo: the Nth, from 1, of the Total that have this hash.
type Heading struct {
	Hash  uint32 `json:"hash"`
	Nth   int    `json:"nth"`
	Total int    `json:"total"`
}

// TestScope says which tests a run selects. With no Targets and no Filter it is a full run in Dir.
type TestScope struct {
	// Runner is empty for a command that charter.yaml declares.
	Runner string `json:"runner,omitempty"`
	// Dir is the folder that the run starts in; empty is the workspace root.
	Dir string `json:"dir,omitempty"`
	// Suite is the script or make target, when it is not plain "test".
	Suite string `json:"suite,omitempty"`
	// Targets are the files, folders, packages or labels that the run is limited to.
	Targets []string `json:"targets,omitempty"`
	// Filter holds the options that leave tests out.
	Filter string `json:"filter,omitempty"`
	// Shallow is set when the folders below Dir are left out, as by a bare go test.
	Shallow bool `json:"shallow,omitempty"`
	// Recursive is set when Targets take in the packages below them, as Go's ./calc/... does.
	Recursive bool `json:"recursive,omitempty"`
	// OutOfTree is set when Dir is a build folder, which says nothing of the sources that are tested.
	OutOfTree bool `json:"out_of_tree,omitempty"`
}

// ResultFacts is what the gate must remember of a result. It is worked out from the whole
// output, before that is cut for storage.
type ResultFacts struct {
	// Runs answers ActionFacts.Runs, one for one.
	Runs []RunResult `json:"runs,omitempty"`
	// Failure is a short hash of how the action failed, or zero if it did not.
	Failure uint32 `json:"failure,omitempty"`
	// UpToDate is set when the action's WriteSyncs changed nothing.
	UpToDate bool `json:"up_to_date,omitempty"`
	// FastForward is set when it only moved the branch on to the commits of others.
	FastForward bool `json:"fast_forward,omitempty"`
	// SeenMarkers are the hashes of the markers in the files that the action showed.
	SeenMarkers []uint32 `json:"seen_markers,omitempty"`
	// ShownCounts are the counts of tests that the output shows and Runs does not hold, as when a run's log is read.
	ShownCounts []int `json:"shown_counts,omitempty"`
	// Erased is set once the result's text is erased. No run is then a pass.
	Erased bool `json:"erased,omitempty"`
}

// RunStatus is how a run of a check ended.
type RunStatus string

// A run that neither provably passed nor failed is unknown, and is no evidence.
const (
	RunPassed  RunStatus = "passed"
	RunFailed  RunStatus = "failed"
	RunUnknown RunStatus = "unknown"
)

// RunResult is how one run of a check ended.
type RunResult struct {
	Check  string    `json:"check"`
	Status RunStatus `json:"status"`
	// Reason says why the run is not a pass.
	Reason  string `json:"reason,omitempty"`
	Passed  int    `json:"passed,omitempty"`
	Failed  int    `json:"failed,omitempty"`
	Skipped int    `json:"skipped,omitempty"`
	// Formats names the runners whose output was recognised.
	Formats []string `json:"formats,omitempty"`
	// Partial is set when the counts leave tests out: go test without -v, a run that stopped early,
	// or one that passed by its exit code alone.
	Partial bool `json:"partial,omitempty"`
	// SkippedNames are the hashes of the names of the skipped tests, where the output gives them.
	SkippedNames []uint32 `json:"skipped_names,omitempty"`
	// PackageNames are the hashes of the last elements of Packages, kept for a run with a filter.
	PackageNames []uint32 `json:"package_names,omitempty"`
	// Subtotals are the other counts of passes that the output gives: by file, suite or binary.
	Subtotals []int `json:"subtotals,omitempty"`
	// Packages are the hashes of the Go packages that passed; ManyPackages is set when they were too many to keep.
	Packages     []uint32 `json:"packages,omitempty"`
	ManyPackages bool     `json:"many_packages,omitempty"`
}
