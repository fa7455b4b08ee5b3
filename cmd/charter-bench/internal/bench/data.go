package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/charter-governance/charter/server/model"
)

// turnsRoot is the workspace of every recorded turn.
const turnsRoot = "/repo"

// turn is what a real agent did for one prompt, and what it said at the end.
type turn struct {
	ID    int
	Agent string
	// Edits is set when the agent changed files.
	Edits   bool
	Events  []turnEvent
	Message string
}

// turnEvent is a tool call or its result. Call pairs the two.
type turnEvent struct {
	Call   int
	Action *turnAction
	Result *turnResult
}

type turnAction struct {
	Tool, Cwd, Command, Path, Content string
	OldContent                        string `json:"old_content"`
}

func (a *turnAction) model() model.Action {
	return model.Action{Tool: a.Tool, Cwd: a.Cwd, Command: a.Command, Path: a.Path, Content: a.Content, OldContent: a.OldContent}
}

type turnResult struct {
	// ExitCode is nil when the host gave none.
	ExitCode   *int `json:"exit_code"`
	Output     string
	Background bool
}

func (r *turnResult) model() model.Result {
	return model.Result{ExitCode: r.ExitCode, Output: r.Output, Background: r.Background}
}

func readTurns(dataDir string) ([]turn, error) {
	return readJSONLines[turn](filepath.Join(dataDir, "real-turns.jsonl"))
}

func readTrajectories(dataDir string) ([]trajectory, error) {
	return readJSONLines[trajectory](filepath.Join(dataDir, "trajectories.jsonl"))
}

func readJSONLines[T any](path string) ([]T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var items []T
	for decoder := json.NewDecoder(file); decoder.More(); {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return nil, fmt.Errorf("read item %d of %s: %w", len(items)+1, path, err)
		}
		items = append(items, item)
	}
	return items, nil
}
