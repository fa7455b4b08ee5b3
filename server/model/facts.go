package model

// ActionFacts is what the gate must remember of an action. It is worked out when the action is
// checked, because the stored action is masked and holds no file contents.
type ActionFacts struct {
	// Writes are the paths written inside the workspace; "." stands for any of them.
	Writes []string `json:"writes,omitempty"`
	// Runs are the checks that the action runs.
	Runs []CheckRun `json:"runs,omitempty"`
}

// CheckRun is one run of a check within an action.
type CheckRun struct {
	Check    string   `json:"check"`
	Subjects []string `json:"subjects,omitempty"`
}

// ResultFacts is what the gate must remember of a result. It is worked out from the whole
// output, before that is cut for storage.
type ResultFacts struct {
	// Runs answers ActionFacts.Runs, one for one.
	Runs []RunResult `json:"runs,omitempty"`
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
}
