package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newSessionVerdictsCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "verdicts ID",
		Short: "Show the gate's verdicts on a session, with the source of each criterion",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		all, err := allPages(ctx, c.Audit.ListEvents, &charterv1.ListEventsRequest{SessionId: args[0], Kinds: []string{string(model.EntryVerdict)}})
		if err != nil {
			return err
		}
		verdicts := make([]model.RecordedVerdict, len(all.GetEvents()))
		for i, event := range all.GetEvents() {
			if err := json.Unmarshal([]byte(compactStruct(event.GetBody())), &verdicts[i]); err != nil {
				return fmt.Errorf("reading the verdict at entry %d: %w", event.GetSeq(), err)
			}
		}
		return out.result(all, func() {
			if len(verdicts) == 0 {
				out.notef("The session has no verdict.")
			}
			for i, event := range all.GetEvents() {
				printVerdict(out, event, &verdicts[i])
			}
		})
	})
}

func printVerdict(out *printer, event *charterv1.Event, verdict *model.RecordedVerdict) {
	if verdict.NothingOwed && verdict.Outcome == model.Accepted {
		out.linef("#%d %s: nothing was owed", event.GetSeq(), formatTime(event.GetOccurredAt()))
		return
	}
	out.linef("#%d %s: %s %s", event.GetSeq(), formatTime(event.GetOccurredAt()), verdict.Outcome, verdict.Reason)
	for _, finding := range verdict.Findings {
		out.linef("- %s: %s", strings.ReplaceAll(string(finding.Mode), "_", " "), finding.Message)
	}
	if len(verdict.Criteria) > 0 {
		out.table("CRITERION\tSOURCE\tANSWER", rows(verdict.Criteria, func(a model.CriterionAnswer) []string {
			return []string{a.Criterion, strings.ReplaceAll(string(a.Source), "_", " "), strings.ReplaceAll(a.Text, "\n", "; ")}
		}))
	}
	out.linef("")
}
