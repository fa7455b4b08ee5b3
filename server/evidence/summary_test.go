package evidence_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
)

// summarized returns the session as a replica that has only its summary sees it.
func (s *session) summarized(closedSeq int64) *session {
	return &session{tb: s.tb, gate: s.gate, history: s.gate.Summarize(s.history, closedSeq)}
}

var manyLooks = slices.Repeat([]step{do("ls")}, 300)

func TestASummaryKeepsWhatStillStands(t *testing.T) {
	t.Parallel()
	whole, cite := sh("go test ./...", 0, goOK), do("verify-citations a.md")
	for name, c := range map[string]struct {
		check, want string
		old, recent []step
	}{
		"a fresh pass":               {check: "tests", old: []step{edit("a.go"), whole, edit("README.md"), edit("NOTES.md"), edit("HACKING.md")}},
		"a pass on each subject":     {check: "citations", old: []step{cite, do("verify-citations b.md"), do("verify-citations c.md")}},
		"a write after a pass":       {check: "tests", old: []step{whole, edit("a.go"), edit("README.md"), edit("NOTES.md")}, want: "wrote `a.go`"},
		"a write to its inputs":      {check: "schema", old: []step{do("check-schema"), edit("db/1.sql"), edit("a.go"), edit("b.go")}, want: "wrote `db/1.sql`"},
		"a failure after a pass":     {check: "citations", old: []step{cite, sh("verify-citations a.md", 1, "")}, want: "failed"},
		"a failure of other tests":   {check: "tests", old: []step{sh("pytest", 1, pyRed), edit("a.go"), edit("b.go")}, recent: []step{whole}, want: "`pytest`"},
		"no failure that is cleared": {check: "tests", old: []step{sh("pytest", 1, pyRed), sh("pytest", 0, pyOK), edit("a.go"), whole}},
		"who wrote the Makefile":     {check: "tests", old: []step{write("Makefile", "test:\n"), edit("a.go"), edit("b.go")}, recent: []step{do("make test")}, want: "wrote `Makefile` itself"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSession(t, constitution(), slices.Concat(c.old, manyLooks, c.recent)...)
			summary := s.summarized(evidence.NoOpenWork)
			require.Less(t, len(summary.history), len(s.history)-80)
			var subjects []string
			if c.check == "citations" {
				subjects = []string{"a.md"}
			}
			expectReason(t, s.unmet("deploy", c.check, subjects...), c.want)
			expectReason(t, summary.unmet("deploy", c.check, subjects...), c.want)
		})
	}
}

func TestASummaryKeepsOpenWorkWhole(t *testing.T) {
	t.Parallel()
	s := newSession(t, constitution(), slices.Concat([]step{edit("a.go")}, manyLooks)...)
	assert.Equal(t, s.history, s.gate.Summarize(s.history, 0))
}

func TestAMarkerThatWasReadLongAgoIsNotNewDebt(t *testing.T) {
	t.Parallel()
	const text = "package a\n// TODO: split this\n"
	closed := slices.Concat([]step{read("a.go", text)}, manyLooks)
	s := newSession(t, constitution(), append(closed, write("a.go", text), sh("go test ./...", 0, goOK))...)
	closedSeq := int64(2 * len(closed))
	verdict := s.gate.Verify(model.Submission{Report: report("go test ./...\n" + goOK), History: s.gate.Summarize(s.history, closedSeq), ClosedSeq: closedSeq})
	assert.Empty(t, verdict.Findings)
}

func TestASummaryDoesNotGrowWithThePast(t *testing.T) {
	t.Parallel()
	size := func(rounds int) int {
		var steps []step
		for i := range rounds {
			dir := fmt.Sprint("./pkg", i)
			steps = append(steps, edit(dir+"/a.go"), sh("go test "+dir, 1, goRed), edit(dir+"/a.go"), sh("go test "+dir, 0, goOK))
		}
		return len(newSession(t, constitution(), steps...).summarized(evidence.NoOpenWork).history)
	}
	assert.Equal(t, size(100), size(500))
}

// A replica that has followed a history and one that reads it afresh must hold the same summary, and
// both must answer as the whole history does.
func TestASummaryAnswersAsTheWholeHistoryDoes(t *testing.T) {
	t.Parallel()
	busy := []step{
		edit("a.go"), edit("b/b.go"), edit("README.md"), edit("db/1.sql"), edit("a.go").as(model.Deny), edit("c.go").as(model.Ask),
		sh("go test ./...", 0, goOK), sh("go test ./...", 0, goOK), sh("go test ./...", 1, goRed), sh("go test ./b", 0, goOK), sh("go test ./b", 1, goRed),
		sh("pytest", 0, pyOK), sh("pytest", 1, pyRed), do("check-schema"), do("check-schema"), sh("check-schema", 1, ""),
		do("verify-citations a.md"), do("verify-citations b.md"), sh("verify-citations a.md", 1, ""),
	}
	met := 0
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := newSession(t, constitution())
		var closedSeq int64
		var running []func()
		var passes, work follower
		for range 12 {
			for n := range 20 + random.IntN(200) {
				next := do("ls")
				if n < random.IntN(12) {
					next = busy[random.IntN(len(busy))]
				}
				next.foreign = random.IntN(3) == 0
				seq := s.check(next)
				if next.effect != model.Deny {
					running = append(running, func() { s.record(seq, *next.result) })
				}
				for len(running) > 0 && random.IntN(4) > 0 {
					i := random.IntN(len(running))
					running[i]()
					running = slices.Delete(running, i, i+1)
				}
			}

			summary := s.summarized(evidence.NoOpenWork)
			require.Equal(t, seqs(summary.history), seqs(passes.follow(s, evidence.NoOpenWork)), "seed %d", seed)
			for check, subjects := range map[string][]string{"tests": nil, "schema": nil, "citations": {"a.md"}} {
				want := s.unmet("deploy", check, subjects...)
				require.Equal(t, want == "", summary.unmet("deploy", check, subjects...) == "", "seed %d, %s: %s", seed, check, want)
				if want == "" {
					met++
				}
			}

			followed := work.follow(s, closedSeq)
			require.Equal(t, seqs(s.summarized(closedSeq).history), seqs(followed), "seed %d", seed)
			outcome := func(history []model.Event) model.Outcome {
				return s.gate.Verify(model.Submission{Report: report("go test ./...\n" + goOK), History: history, ClosedSeq: closedSeq}).Outcome
			}
			require.Equal(t, outcome(s.history), outcome(followed), "seed %d", seed)
			if random.IntN(2) == 0 {
				closedSeq = int64(len(s.history))
			}
		}
	}
	assert.Greater(t, met, 30)
}

// follower extends a summary as the store does.
type follower struct {
	summary []model.Event
	read    int
}

func (f *follower) follow(s *session, closedSeq int64) []model.Event {
	events := slices.Concat(f.summary, s.history[f.read:])
	for _, event := range s.history[f.read:] {
		if event.Result != nil && !slices.Contains(seqs(events), event.Result.DecisionSeq) {
			events = append(events, s.history[event.Result.DecisionSeq-1])
		}
	}
	slices.SortFunc(events, func(a, b model.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	f.summary, f.read = s.gate.Summarize(events, closedSeq), len(s.history)
	return f.summary
}

// seqs lists the events that the gate reads.
func seqs(events []model.Event) (seqs []int64) {
	for _, event := range events {
		if event.Decision == nil || event.Decision.Effect != model.Deny {
			seqs = append(seqs, event.Seq)
		}
	}
	return seqs
}
