package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// maxAdviceNamed is how many changed rules of advice are named. Every enforced one is.
const maxAdviceNamed = 10

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "at a terminal, do not ask before removing or weakening enforced rules")
}

// atTerminal reports whether a person would see a question, and could answer it.
func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// confirmWeakening shows the changes of a held publish on standard error, and returns nil only on a yes.
func confirmWeakening(out *printer, changes []*charterv1.RuleChange, live *charterv1.Revision) error {
	printRuleChanges(&printer{stdout: out.stderr, stderr: out.stderr}, changes, live.GetFleet())
	switch yes, err := saysYes(out, "This removes or weakens rules that are enforced in "+live.GetFleet()+". Publish it?"); {
	case err != nil:
		return fmt.Errorf("%w; nothing was published", err)
	case !yes:
		return errors.New("not confirmed; nothing was published")
	}
	return nil
}

// saysYes puts a question to the person at the terminal.
func saysYes(out *printer, question string) (bool, error) {
	fmt.Fprintf(out.stderr, "%s [y/N] ", escapeLine(question))
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	switch {
	case errors.Is(err, io.EOF):
		fmt.Fprintln(out.stderr)
		return false, nil
	case err != nil:
		return false, fmt.Errorf("reading the answer: %w", err)
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), nil
}

// printRuleChanges ends with the weakenings, so that a long list cannot scroll them out of sight.
func printRuleChanges(out *printer, changes []*charterv1.RuleChange, target string) {
	if len(changes) == 0 {
		return
	}
	var advice, enforced, weakened [][]string
	counts := map[string]int{}
	for _, c := range changes {
		counts[c.GetChange()]++
		rule := c.GetRuleId() + ifSet(c.GetFleet() != target, " (fleet "+c.GetFleet()+")")
		row := []string{either(len(c.GetReasons()) > 0, "weakened", c.GetChange()), ruleKind(c.GetEnforced(), c.GetShadow()), rule, strings.Join(c.GetReasons(), "; ")}
		switch {
		case c.GetWeakened():
			weakened = append(weakened, row)
		case c.GetEnforced(), c.GetShadow():
			enforced = append(enforced, row)
		default:
			advice = append(advice, row)
		}
	}
	if unnamed := len(advice) - maxAdviceNamed; unnamed > 1 {
		advice = append(advice[:maxAdviceNamed], []string{"", adviceRule, fmt.Sprintf("and %d more", unnamed), ""})
	}
	out.table("CHANGE\tKIND\tRULE\tWHY", slices.Concat(advice, enforced, weakened))
	out.linef("Rules: %d added, %d changed, %d removed.%s", counts[constitution.RuleAdded], counts[constitution.RuleChanged], counts[constitution.RuleRemoved],
		ifSet(len(weakened) > 0, " Removed or weakened: "+model.Count(len(weakened), "enforced rule")+"."))
	out.linef("")
}

// publication is the answer to a publish or a rollback.
type publication interface {
	GetRevision() *charterv1.Revision
	GetChanged() bool
	GetRuleChanges() []*charterv1.RuleChange
	GetSkillChanges() []*charterv1.SkillChange
}

// printPublication leaves out the rules if a question has just shown them.
func printPublication(out *printer, p publication, asked bool) {
	if !asked {
		printRuleChanges(out, p.GetRuleChanges(), p.GetRevision().GetFleet())
	}
	printSkillChanges(out, p.GetSkillChanges())
	printPublished(out, p.GetRevision(), p.GetChanged())
}

func printPublished(out *printer, revision *charterv1.Revision, changed bool) {
	if changed {
		out.linef("Published revision %d of %s.", revision.GetNumber(), revision.GetFleet())
	} else {
		out.linef("Revision %d of %s has these files already.", revision.GetNumber(), revision.GetFleet())
	}
}

func printSkillChanges(out *printer, changes []*charterv1.SkillChange) {
	if len(changes) == 0 {
		return
	}
	out.table("SKILL\tFLEET\tCHANGE\tSTATE\tWHY", rows(changes, func(c *charterv1.SkillChange) []string {
		return []string{c.GetName() + "@" + c.GetVersion(), c.GetFleet(), c.GetAction(), enumName(c.GetState()), c.GetReason()}
	}))
	out.linef("")
}
