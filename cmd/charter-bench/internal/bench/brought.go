package bench

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter-bench/internal/routing"
	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func newBroughtCommand() *cobra.Command {
	var list bool
	cmd := &cobra.Command{
		Use:   "brought DATA_DIR",
		Short: "Count how often the actions and failures of public sessions bring a rule",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			starter, err := buildStarter()
			if err != nil {
				return err
			}
			turns, err := readTurns(args[0])
			if err != nil {
				return err
			}
			runs, err := readTrajectories(args[0])
			if err != nil {
				return err
			}
			corpus, _, err := readRoutingData(filepath.Join(args[0], "routing"))
			if err != nil {
				return err
			}
			for _, c := range []*model.Constitution{starter.Constitution, routing.Constitution(routing.WrittenRules()), routing.Constitution(corpus)} {
				began := time.Now()
				b := bringer{c: c, signs: attention.NewSigns(attention.NewScopes(c)), out: cmd.OutOrStdout(), list: list}
				fmt.Fprintf(b.out, "%d rules, whose signs were indexed in %s\n", len(c.Rules), time.Since(began).Round(time.Millisecond))
				b.index, b.gate = attention.NewIndex(c), evidence.NewGate(c)
				b.replay(cmd.Context(), "Real turns", turnsRoot, turns)
				b.replay(cmd.Context(), "Agent trajectories", "/testbed", asTurns(runs))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "print each rule that is brought, and by what")
	return cmd
}

// bringer replays sessions under one constitution.
type bringer struct {
	c     *model.Constitution
	signs *attention.Signs
	index *attention.Index
	gate  *evidence.Gate
	out   io.Writer
	list  bool
}

// replay takes each turn for a new session that was routed nothing, which is the most that can be brought.
func (b bringer) replay(ctx context.Context, title, root string, turns []turn) {
	var calls, failures, rules int
	var finding time.Duration
	answers := map[model.DeliveryCause]int{}
	for _, turn := range turns {
		var deliveries []model.Delivery
		bring := func(cause model.DeliveryCause, d *model.Decision, suggested []*model.Rule) {
			unread, _ := attention.Unread(b.c, deliveries, nil, suggested)
			if len(unread) == 0 {
				return
			}
			delivery := model.Delivery{Cause: cause}
			for _, rule := range unread {
				if delivery.RuleIDs = append(delivery.RuleIDs, rule.ID); b.list {
					fmt.Fprintf(b.out, "    %s\t%q\t%q\n", cause, rule.Name, model.ClipLine(d.Action.Command+d.Action.Path, 80))
				}
			}
			deliveries, rules = append(deliveries, delivery), rules+len(unread)
			answers[cause]++
		}
		decided := map[int]*model.Decision{}
		for _, event := range turn.Events {
			if event.Action != nil {
				action := event.Action.model()
				effects := shell.Analyze(ctx, action, root, nil)
				d := &model.Decision{Action: action, Facts: b.gate.Observe(action, &effects, root)}
				began := time.Now()
				suggested := b.signs.Suggested(&effects, "")
				decided[event.Call], calls, finding = d, calls+1, finding+time.Since(began)
				bring(model.ByAction, d, suggested)
			} else if d := decided[event.Call]; d != nil && event.Result != nil && b.gate.Assess(d, event.Result.model()).Failure != 0 {
				failures++
				bring(model.ByFailure, d, b.index.Failed(event.Result.Output, ""))
			}
		}
	}
	fmt.Fprintf(b.out, "  %s: %d of %d calls and %d of %d failures brought rules, %.1f a session; %s a call\n", title,
		answers[model.ByAction], calls, answers[model.ByFailure], failures, float64(rules)/float64(max(len(turns), 1)), finding/time.Duration(max(calls, 1)))
}
