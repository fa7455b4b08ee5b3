package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

const (
	// recentActions is how many of the latest actions a summary holds whole, beside the open work.
	recentActions = 256
	// maxOldReads bounds the older actions that are kept for the markers that they showed.
	maxOldReads = 256
)

// NoOpenWork is the closedSeq for which Summarize gives a summary that serves Unmet alone.
const NoOpenWork = math.MaxInt64

// Summarize leaves out of a history the old actions that no longer bear on a verdict. It keeps the session's own work
// after closedSeq, and the latest of the other actions. Of the rest it keeps what still stands: the last writes to
// each check's inputs, the passes that are fresh and the failures that nothing has cleared.
//
// A summary that is extended and summarized again is the summary of the whole history, so a verdict does
// not depend on what a replica had in memory. closedSeq may only grow from one call to the next.
func (g *Gate) Summarize(history []model.Event, closedSeq int64) []model.Event {
	if len(history) <= recentActions {
		return history
	}
	whole := readHistory(history)
	old := &record{actions: oldActions(whole.actions, closedSeq), lastWrites: map[string][2]write{}, inputs: map[string]*glob.Matcher{}, erased: whole.erased}
	if len(old.actions) == 0 {
		return history
	}
	s := summary{record: old, whole: whole, kept: map[int64]bool{}}
	s.keepLastWrites(&check{}) // It reads every file.
	// An organisation's rules may read the tests with no regard to the inputs that a fleet declares.
	s.keepLastWrites(&check{Check: model.Check{Name: model.TestsCheck}})
	for _, name := range slices.Sorted(maps.Keys(g.checks)) {
		s.keepLastWrites(g.checks[name])
		s.keepRuns(g.checks[name])
	}
	s.keepTaskFiles()
	for _, a := range []*action{whole.erased.any, whole.erased.run, whole.erased.maker} {
		if a != nil {
			s.kept[a.seq] = true
		}
	}
	if closedSeq != NoOpenWork {
		s.keepReads()
	}
	return s.events(history)
}

// oldActions returns those that are not open work, and were over before the latest such ones began.
func oldActions(actions []action, closedSeq int64) []action {
	past := slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return a.own && a.lastSeq() > closedSeq })
	if len(past) <= recentActions {
		return nil
	}
	cut := past[len(past)-recentActions].seq
	return slices.DeleteFunc(past, func(a action) bool { return a.lastSeq() >= cut })
}

// summary chooses what to keep of a record of old actions. That record knows no scratch files, since
// what showed a file to be one may be gone.
type summary struct {
	*record
	whole *record
	// kept holds the seqs of their decisions.
	kept map[int64]bool
}

func (s *summary) keepLastWrites(c *check) {
	delete(s.lastWrites, c.Name)
	s.lastWrite(c, nil)
	for _, w := range s.lastWrites[c.Name] {
		if w.action != nil {
			s.kept[w.seq] = true
		}
	}
}

// keepRuns keeps, of each kind of run, the latest that can still decide a verdict.
func (s *summary) keepRuns(c *check) {
	runs := s.runs(c.Name)
	if len(runs) == 0 {
		return
	}
	// firstPass is the earliest pass that stays, whether it is old or not. A later failure counts against it.
	firstPass := int64(math.MaxInt64)
	for _, r := range s.whole.runs(c.Name) {
		_, isOld := slices.BinarySearchFunc(s.actions, r.seq, func(a action, seq int64) int { return cmp.Compare(a.seq, seq) })
		if !isOld && r.passed() {
			firstPass = min(firstPass, r.seq)
		}
	}
	runs = latestOfEachKind(runs)
	var passes []run
	for _, r := range runs {
		if !r.passed() {
			continue
		}
		// The latest pass stays even if it is stale, so that an agent can be told why.
		if len(passes) == 0 || s.staleness(c, r, "").fresh() {
			s.kept[r.seq], firstPass = true, min(firstPass, r.seq)
		}
		passes = append(passes, r)
	}
	for _, r := range runs {
		isRed := c.Name == model.TestsCheck && r.failed() &&
			!slices.ContainsFunc(passes, func(pass run) bool { return pass.after(r) && !s.whole.isOwnTask(pass) && clears(pass, r) })
		// A failure that is cleared must go with the pass that cleared it.
		isCleared := c.Name == model.TestsCheck && r.failed() && !isRed
		if isRed || !r.passed() && !isCleared && r.lastSeq() >= firstPass {
			s.kept[r.seq] = true
		}
	}
}

// latestOfEachKind returns, newest first, the runs that no later one repeats with the same outcome.
func latestOfEachKind(runs []run) (latest []run) {
	began := map[string]int64{}
	for _, r := range slices.Backward(runs) {
		spec, o := r.spec, r.outcome
		kind := fmt.Sprintf("%q %v %#v %q %q %q %v", spec.Subjects, spec.SubjectUnknown, spec.Scope, spec.Source, o.Status, o.Formats, r.ranNothing())
		if began[kind] <= r.lastSeq() {
			latest = append(latest, r)
		}
		began[kind] = max(began[kind], r.seq)
	}
	return latest
}

// keepTaskFiles keeps the first write of each Makefile or test script, which shows whether the session made it.
func (s *summary) keepTaskFiles() {
	written := map[string]bool{}
	for i := range s.actions {
		for file := range s.actions[i].effectiveWrites {
			if !written[file] && runners.IsSource(path.Base(file)) {
				written[file], s.kept[s.actions[i].seq] = true, true
			}
		}
	}
}

// keepReads keeps the session's reads that showed markers, which are then not taken for its own debt.
func (s *summary) keepReads() {
	count := 0
	for _, a := range slices.Backward(s.actions) {
		if a.own && a.result != nil && len(a.result.Facts.SeenMarkers) > 0 && count < maxOldReads {
			s.kept[a.seq] = true
			count++
		}
	}
}

// events returns the history less the old actions that were not kept, and less those that never ran.
func (s *summary) events(history []model.Event) []model.Event {
	summarized := make(map[int64]bool, len(s.whole.actions))
	for _, a := range s.whole.actions {
		summarized[a.seq] = false
	}
	for _, a := range s.actions {
		if summarized[a.seq] = true; !s.kept[a.seq] {
			delete(summarized, a.seq)
		}
	}
	events := make([]model.Event, 0, 2*len(summarized))
	for _, event := range history {
		seq, stays := event.Seq, false
		if event.Result != nil {
			seq = event.Result.DecisionSeq
		}
		if event.Summarized, stays = summarized[seq]; stays {
			events = append(events, event)
		}
	}
	return events
}
