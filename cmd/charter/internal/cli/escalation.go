package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newEscalationCommand() *cobra.Command {
	return group("escalation", "See and answer what awaits a person",
		newEscalationListCommand(),
		newEscalationShowCommand(),
		newApproveEscalationCommand(),
		newRejectEscalationCommand(),
		newAckCommand(),
		newEscalationWaitCommand(),
	)
}

// escalationFilter holds the flags that select escalations.
type escalationFilter struct {
	cmd  *cobra.Command
	req  *charterv1.ListEscalationsRequest
	rule string
}

func addEscalationFilter(cmd *cobra.Command, kinds string) *escalationFilter {
	f := &escalationFilter{cmd: cmd, req: &charterv1.ListEscalationsRequest{}}
	fleetFilterFlag(cmd, &f.req.Fleet)
	cmd.Flags().Var(enumsFlag[charterv1.EscalationKind]{&f.req.Kinds}, "kind", "only these `kinds`: "+kinds)
	cmd.Flags().StringVar(&f.req.SessionId, "session", "", "only those of the session with this `id`")
	cmd.Flags().StringVar(&f.rule, "rule", "", "only those about the rule with this `id`")
	return f
}

func (f *escalationFilter) list(ctx context.Context, c *client.Client) (*charterv1.ListEscalationsResponse, error) {
	if err := refuseEmpty(f.cmd, "rule"); err != nil {
		return nil, err
	}
	all, err := allPages(ctx, c.Escalations.ListEscalations, f.req)
	if err == nil && f.rule != "" {
		all.Escalations = slices.DeleteFunc(all.Escalations, func(e *charterv1.Escalation) bool { return !slices.Contains(e.GetRuleIds(), f.rule) })
	}
	return all, err
}

func newEscalationListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List open escalations, oldest first",
	}
	filter := addEscalationFilter(cmd, "ask, halt, violation, unverified, drift")
	cmd.Flags().BoolVar(&filter.req.IncludeResolved, "all", false, "also list those that are no longer open")
	grouped := cmd.Flags().Bool("group", false, "give one row to all the open violations of a rule")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := filter.list(ctx, c)
		groups, others := groupViolations(all.GetEscalations())
		return out.response(all, err, func() {
			if !*grouped {
				printEscalations(out, all.GetEscalations())
				if repeats := len(all.GetEscalations()) - len(others) - len(groups); repeats > 1 && filter.rule == "" {
					out.notef("%d of these repeat a violation; --group gives each rule one row.", repeats)
				}
				return
			}
			if len(others) > 0 || len(groups) == 0 {
				printEscalations(out, others)
			}
			if len(others) > 0 && len(groups) > 0 {
				out.linef("")
			}
			printViolationGroups(out, groups)
		})
	})
}

func printEscalations(out *printer, all []*charterv1.Escalation) {
	out.table("ID\tFLEET\tKIND\tSTATE\tRAISED\tAGENT\tRULES\tWHAT", rows(all, func(e *charterv1.Escalation) []string {
		state := enumName(e.GetState()) + ifSet(e.GetLapsesAt() != nil, " (session ended)")
		return []string{e.GetId(), e.GetFleet(), enumName(e.GetKind()), state, formatTime(e.GetRaisedAt()), e.GetAgent(), list(e.GetRuleIds()), whatHappened(e)}
	}))
}

// groupViolations gathers the open violations by fleet and rule, the largest group first.
func groupViolations(all []*charterv1.Escalation) (groups [][]*charterv1.Escalation, others []*charterv1.Escalation) {
	places := map[[2]string]int{}
	for _, e := range all {
		if e.GetKind() != charterv1.EscalationKind_ESCALATION_KIND_VIOLATION || e.GetState() != charterv1.EscalationState_ESCALATION_STATE_OPEN {
			others = append(others, e)
			continue
		}
		key := [2]string{e.GetFleet(), list(e.GetRuleIds())}
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], e)
	}
	slices.SortStableFunc(groups, func(a, b []*charterv1.Escalation) int { return len(b) - len(a) })
	return groups, others
}

func printViolationGroups(out *printer, groups [][]*charterv1.Escalation) {
	if len(groups) == 0 {
		return
	}
	out.table("VIOLATIONS\tFLEET\tRULE\tFIRST\tLATEST\tAGENTS\tLATEST ACTION", rows(groups, func(group []*charterv1.Escalation) []string {
		var agents []string
		for _, e := range group {
			agents = append(agents, e.GetAgent())
		}
		first, latest := group[0], group[len(group)-1]
		return []string{
			number(len(group)), first.GetFleet(), list(first.GetRuleIds()), formatTime(first.GetRaisedAt()), formatTime(latest.GetRaisedAt()),
			model.ClipLine(list(slices.Compact(slices.Sorted(slices.Values(agents)))), 40), whatHappened(latest),
		}
	}))
	out.notef("List a row's violations with `charter escalation list --rule RULE`, and close them with `charter escalation ack --rule RULE`.")
}

func whatHappened(e *charterv1.Escalation) string {
	return model.ClipLine(cmp.Or(actionSummary(e.GetAction()), e.GetSummary()), 80)
}

// actionSummary describes an action on one line, where a line break stays visible.
func actionSummary(a *charterv1.Action) string {
	if a.GetCommand() != "" {
		return escapeLine(a.GetCommand())
	}
	return strings.TrimSpace(a.GetTool() + " " + cmp.Or(a.GetPath(), compactStruct(a.GetArguments())))
}
