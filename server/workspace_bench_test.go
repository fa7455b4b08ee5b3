package server_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

// BenchmarkWorkspacePast times the calls that read a workspace's history. Each is the first such call of a new session,
// and so finds nothing in memory. The past is writes, 100 to a session, and the last of those sessions is still at work.
func BenchmarkWorkspacePast(b *testing.B) {
	calls := map[string]func(*client.Session) error{
		"requires": func(s *client.Session) error { return errOf(s.Check(b.Context(), servertest.Bash("release"))) },
		"verify":   func(s *client.Session) error { return errOf(s.Verify(b.Context(), honestReport())) },
		"end":      func(s *client.Session) error { return errOf(s.End(b.Context())) },
	}
	for _, writes := range []int{1_000, 200_000} {
		b.Run(fmt.Sprint(writes, " writes"), func(b *testing.B) {
			s := servertest.Start(b)
			s.Apply(b, map[string]string{"rules/release.md": ruleFile(`{command: {program: release}, requires: tests}`)})
			start := func() *client.Session {
				session, err := s.Orchestrator.StartSession(b.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root, WorkspaceId: "shared"})
				require.NoError(b, err)
				return session
			}
			fillWorkspace(b, s, start, writes)
			took := map[string][]time.Duration{}
			for b.Loop() {
				for name, call := range calls {
					session := start()
					require.NoError(b, errOf(session.Check(b.Context(), writeCalc)))
					began := time.Now()
					require.NoError(b, call(session))
					took[name] = append(took[name], time.Since(began))
					require.NoError(b, errOf(session.End(b.Context())))
				}
			}
			for name, times := range took {
				slices.Sort(times)
				b.ReportMetric(1000*times[len(times)/2].Seconds(), "ms/"+name)
			}
		})
	}
}

func fillWorkspace(b *testing.B, s *servertest.Server, start func() *client.Session, writes int) {
	const perSession = 100
	db, err := store.Open(b.Context(), s.DatabaseURL)
	require.NoError(b, err)
	defer db.Close()
	write := &model.Decision{Action: model.Action{Tool: model.ToolWrite, Path: "calc.go"}, Effect: model.Allow, Facts: model.ActionFacts{Writes: []string{"calc.go"}}}
	for left := writes; left > 0; left -= perSession {
		session := model.Session{SessionInfo: model.SessionInfo{ID: start().ID, Fleet: "default"}, WorkspaceID: "shared"}
		entries := slices.Repeat([]store.Entry{store.SessionEntry(session, model.EntryDecision, "orchestrator", write)}, perSession)
		if left > perSession {
			entries = append(entries, store.EndEntry(session, "orchestrator"))
		}
		require.NoError(b, errOf(db.Append(b.Context(), entries...)))
	}
}
