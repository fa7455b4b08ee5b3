package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// BenchmarkVerifyEvidence times a verdict through gRPC and Postgres. An event is a decision or a
// result. The report is rejected for one hedge, so that every call judges the whole history anew.
func BenchmarkVerifyEvidence(b *testing.B) {
	report := honestReport()
	report.EdgeCases = append(report.EdgeCases, "overflow is probably fine")
	for _, events := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(events, " events"), func(b *testing.B) {
			session := startWritten(b).Session(b)
			fillSession(b, session, events)
			timeVerdicts(b, session, report)
		})
	}
	b.Run("a pasted MiB", func(b *testing.B) {
		session := startWritten(b).Session(b)
		fillSession(b, session, 10)
		const line = "    calc_test.go:14: dividing 10 by 2 gave 5, as the table says\n"
		report.Tests = strings.Repeat(line, 1<<20/len(line)) + greenRun
		timeVerdicts(b, session, report)
	})
}

func timeVerdicts(b *testing.B, session *client.Session, report *charterv1.Report) {
	b.ReportAllocs()
	for b.Loop() {
		verdict, err := session.Verify(b.Context(), report)
		require.NoError(b, err)
		require.Len(b, verdict.GetFindings(), 1)
	}
}

// fillSession records rounds of reading, editing and testing a package, and ends with a full run.
func fillSession(b *testing.B, session *client.Session, events int) {
	record := func(action *charterv1.Action, exitCode int, output string) {
		decision, err := session.Check(b.Context(), action)
		if err == nil {
			_, err = session.Record(b.Context(), decision.GetDecisionId(), client.Result{ExitCode: &exitCode, Output: output})
		}
		if err != nil {
			b.Error(err)
		}
	}
	const workers = 16
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			for round := worker; round < events/10; round += workers {
				dir := fmt.Sprint("./pkg", round)
				record(servertest.Bash("cat "+dir+"/calc.go"), 0, "package calc\n")
				record(servertest.Write(dir+"/calc.go", "package calc\n"), 0, "")
				record(servertest.Bash("go test "+dir), 1, "FAIL\texample.com/calc\t0.010s\n")
				record(servertest.Write(dir+"/calc.go", "package calc\n"), 0, "")
				record(servertest.Bash("go test "+dir), 0, greenRun)
			}
		})
	}
	running.Wait()
	record(servertest.Bash("go test ./..."), 0, greenRun)
}
