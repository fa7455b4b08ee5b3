package evidence_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/erasure"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
)

func erasedBody[T any](tb testing.TB, kind model.EntryKind, body *T) *T {
	encoded, err := json.Marshal(body)
	require.NoError(tb, err)
	entry, err := erasure.Decode(kind, encoded, "")
	require.NoError(tb, err)
	_, err = entry.Erase(false)
	require.NoError(tb, err)
	encoded, err = json.Marshal(entry.Body)
	require.NoError(tb, err)
	left := new(T)
	require.NoError(tb, json.Unmarshal(encoded, left))
	return left
}

// erased returns the session after the erasure of the chosen events.
func (s *session) erased(chosen func(seq int64) bool) *session {
	history := slices.Clone(s.history)
	for i := range history {
		switch e := &history[i]; {
		case !chosen(e.Seq):
		case e.Decision != nil:
			e.Decision = erasedBody(s.tb, model.EntryDecision, e.Decision)
		default:
			e.Result = erasedBody(s.tb, model.EntryResult, e.Result)
		}
	}
	return &session{tb: s.tb, gate: s.gate, history: history}
}

func TestASessionNeverGainsByAnErasure(t *testing.T) {
	t.Parallel()
	whole := sh("go test ./...", 0, goOK)
	steps := []step{
		edit("a.go"), edit("b/b.go"), edit("web/app.ts"), edit("README.md"), edit("db/1.sql"), edit("a.md"), edit("c.go").byOthers(),
		write("d.go", "package d\n// TODO: finish\n"), write("Makefile", "test:\n"), write("probe_test.go", "package a\n"), write("gen.go", "package a\n"),
		do("rm probe_test.go"), do("rm gen.go"), do("cat gen.go"), do("mkdir out"), do("git checkout main"), do("make test"), do("ls"),
		whole, whole, whole, whole, sh("go test ./...", 1, goRed), sh("go test ./b", 0, goOK), sh("go test ./b", 1, goRed), sh("go test", 0, goOK),
		sh("cd b && go test ./...", 0, goOK), sh("cd web && go test ./...", 1, goRed), sh("make test-e2e", 1, goRed), sh("make test-all", 0, goOK),
		sh("pytest", 0, pyOK), sh("pytest", 1, pyRed), do("check-schema"), sh("check-schema", 1, ""),
		do("verify-citations a.md"), do("verify-citations b.md"), sh("verify-citations a.md", 1, ""),
	}
	var met, accepted int
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 2))
		c := constitution()
		if c.Settings.Report = model.ReportAssembled; seed%3 == 0 {
			c.Settings.Report = model.ReportWritten
		}
		c.Profiles = []model.GateProfile{{Name: "db", Paths: []string{"db/**"}, Checks: []string{"schema"}}}
		var chosen []step
		for range 2 + random.IntN(6) {
			chosen = append(chosen, steps[random.IntN(len(steps))])
		}
		s := newSession(t, c, append(chosen, []step{whole, do("make test"), do("verify-citations a.md"), do("ls")}[random.IntN(4)])...)
		for range 4 {
			upTo, closedSeq := random.Int64N(int64(len(s.history)))+1, 2*random.Int64N(int64(len(chosen)))
			sparse := random.IntN(2) == 0
			after := s.erased(func(seq int64) bool { return seq <= upTo && (!sparse || random.IntN(3) == 0) })
			for check, subjects := range map[string][]string{"tests": nil, "schema": nil, "citations": {"a.md"}} {
				if after.unmet("deploy", check, subjects...) == "" {
					met++
					require.Empty(t, s.unmet("deploy", check, subjects...), "seed %d, %s", seed, check)
				}
			}
			verdict := func(of *session) model.GateVerdict {
				return s.gate.Verify(model.Submission{Report: report("go test ./...\n" + goOK), History: of.history, ClosedSeq: closedSeq})
			}
			if verdict(after).Outcome == model.Accepted {
				accepted++
				require.Equal(t, model.Accepted, verdict(s).Outcome, "seed %d: %v", seed, verdict(s).Findings)
			}
		}
	}
	assert.Greater(t, met, 300)
	assert.Greater(t, accepted, 100)
}

func TestWorkGoesOnAfterAnErasure(t *testing.T) {
	t.Parallel()
	whole, honest := sh("go test ./...", 0, goOK), report("go test ./...\n"+goOK)
	s := newSession(t, constitution(), edit("a.go"), sh("go test ./b", 1, goRed), whole, edit("a.go"), whole)
	for name, c := range map[string]struct {
		first, last, closedSeq int64
		want                   model.Outcome
	}{
		"accepted work":                {1, 6, 6, model.Accepted},
		"the output of an earlier run": {4, 4, 0, model.Accepted},
		"the last pass":                {10, 10, 0, model.Rejected},
		"work that is not accepted":    {1, 2, 0, model.Unverified},
	} {
		after := s.erased(func(seq int64) bool { return seq >= c.first && seq <= c.last })
		verdict := s.gate.Verify(model.Submission{Report: honest, History: after.history, ClosedSeq: c.closedSeq})
		assert.Equal(t, c.want, verdict.Outcome, "%s: %v", name, verdict.Findings)
	}
}

func TestASummaryRemembersAnErasure(t *testing.T) {
	t.Parallel()
	s := newSession(t, constitution(), slices.Concat([]step{write("Makefile", "test:\n"), edit("a.go"), edit("b.go"), do("cat x")}, manyLooks, []step{do("make test")})...)
	after := s.erased(func(seq int64) bool { return seq <= 8 })
	expectReason(t, after.summarized(evidence.NoOpenWork).unmet("deploy", "tests"), "wrote `Makefile` itself")
}
