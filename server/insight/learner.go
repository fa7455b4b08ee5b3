package insight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
	"github.com/charter-governance/charter/server/skills"
)

// maxRunSteps keeps the latest steps of a long session.
const maxRunSteps = 200

// Learner drafts skills from accepted work. It judges every recorded command by the live
// governance, which may be stricter than the one that the command ran under.
type Learner struct {
	Constitution *model.Constitution
	Policy       *priors.Policy
	Gate         *evidence.Gate
	Reviewer     *skills.Reviewer

	runs []run
}

// A run is what may be learned from one session.
type run struct {
	sessionID string
	steps     []step
}

// A step is a command that was permitted and succeeded.
type step struct {
	command
	// checks are those that it passed, and requires those that it needs.
	checks, requires []string
	// guards indexes the earlier steps whose passes it relied on.
	guards []int
	// shape is what it has in common with other runs of the same step, and fixed counts the words
	// from the program on that belong to the shape.
	shape string
	fixed int
}

// A pass is a check with one thing that it ran on, or none.
type pass struct{ check, subject string }

// Read takes in one session. Read the latest first. It fails only once ctx has ended.
func (l *Learner) Read(ctx context.Context, work model.AcceptedWork) error {
	results := map[int64]*model.RecordedResult{}
	for _, event := range work.History {
		if event.Result != nil {
			results[event.Result.DecisionSeq] = event.Result
		}
	}
	if isPartlyErased(work) || leftCheckUnpassed(work.History, results) {
		return nil
	}
	var commands []command
	for _, event := range work.History {
		if d := event.Decision; d != nil && d.Action.Command != "" && d.Effect.Permits() && succeeded(results[event.Seq]) {
			commands = append(commands, splitCommands(ctx, d.Action.Command, d.Action.Cwd, work.WorkspaceRoot)...)
		}
	}
	r, passes := run{sessionID: work.SessionID}, map[pass]int{}
	for _, c := range latest(commands, maxRunSteps) {
		if s, ok := l.examine(ctx, c, work.WorkspaceRoot, passes, len(r.steps)); ok {
			r.steps = append(r.steps, s)
		}
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("reading session %s: %w", work.SessionID, err)
	}
	l.runs = append(l.runs, r)
	return nil
}

// isPartlyErased reports whether a step may be missing, which could be the workflow's check.
func isPartlyErased(work model.AcceptedWork) bool {
	return work.WorkspaceRoot == model.Erased ||
		slices.ContainsFunc(work.History, func(e model.Event) bool { return e.Decision != nil && e.Decision.Facts.Erased })
}

func succeeded(result *model.RecordedResult) bool {
	return result != nil && result.ExitCode != nil && *result.ExitCode == 0 && !result.Background &&
		!slices.ContainsFunc(result.Facts.Runs, func(r model.RunResult) bool { return r.Status != model.RunPassed })
}

// leftCheckUnpassed reports whether a check was called and its last run on some subject did not
// pass. What is left of such a session is the workflow without its check: the worst thing to learn.
func leftCheckUnpassed(history []model.Event, results map[int64]*model.RecordedResult) bool {
	unpassed := map[pass]bool{}
	for _, event := range history {
		if event.Decision == nil || !event.Decision.Effect.Permits() {
			continue
		}
		for i, called := range event.Decision.Facts.Runs {
			status := model.RunUnknown
			if result := results[event.Seq]; result != nil && i < len(result.Facts.Runs) {
				status = result.Facts.Runs[i].Status
			}
			for _, p := range passesOf(called.Check, called.Subjects) {
				if status == model.RunPassed {
					delete(unpassed, p)
				} else if status == model.RunFailed || called.Check != model.TestsCheck { // Agents often cut the tests' output short.
					unpassed[p] = true
				}
			}
		}
	}
	return len(unpassed) > 0
}

func passesOf(check string, subjects []string) []pass {
	if len(subjects) == 0 {
		return []pass{{check: check}}
	}
	passes := make([]pass, len(subjects))
	for i, subject := range subjects {
		passes[i] = pass{check, subject}
	}
	return passes
}

// examine returns the step that a command makes at index, and notes its passes. It refuses one that
// the rules do not permit, or whose check the session's earlier steps do not show.
func (l *Learner) examine(ctx context.Context, c command, root string, passes map[pass]int, index int) (s step, ok bool) {
	action := model.Action{Tool: model.ToolBash, Cwd: c.dir, Command: c.String()}
	effects := shell.Analyze(ctx, action, root, &l.Constitution.Toolset)
	verdict := l.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: root})
	if verdict.Effect != model.Ask && !verdict.Effect.Permits() {
		return s, false
	}
	s.command = c
	for _, need := range verdict.Requirements {
		for _, p := range passesOf(need.Check, need.Subjects) {
			guard, passed := passes[p]
			if !passed {
				return s, false
			}
			s.guards = append(s.guards, guard)
		}
		s.requires = appendNew(s.requires, need.Check)
	}
	for _, ran := range l.Gate.Observe(action, &effects, root).Runs {
		for _, p := range passesOf(ran.Check, ran.Subjects) {
			passes[p] = index
		}
		s.checks = appendNew(s.checks, ran.Check)
	}
	return s, len(s.checks)+len(s.requires) > 0 || !c.isIncidental()
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

// Suggest drafts the sequences that recur in at least minSessions of the sessions read.
func (l *Learner) Suggest(minSessions int) []Draft {
	assignShapes(l.runs, minSessions)
	var drafts []Draft
	for _, p := range mine(l.runs, minSessions) {
		drafts = append(drafts, l.draft(p, drafts))
	}
	return drafts
}

// title is the program and subcommands of a step.
func (s *step) title() string {
	var words []string
	for _, w := range s.words[s.program : s.program+s.fixed] {
		words = append(words, w.value)
	}
	return strings.Join(words, " ")
}
