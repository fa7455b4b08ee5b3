package attention

import (
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// The budgets for rules that programs, files and failures suggest: in one answer, and from one task to the next.
const suggestedPerAnswer, suggestedPerTask = 3, 10

// Unread returns the rules to bring with the answer to an action, given the session's deliveries in order: all that it
// has not read of those whose paths the action touches, and a few of those that it only suggests. It also returns
// the ids of those that the session has read.
func Unread(c *model.Constitution, deliveries []model.Delivery, scoped, suggested []*model.Rule) (unread []*model.Rule, read []string) {
	room, had := suggestedPerTask, map[string]bool{}
	for _, d := range deliveries {
		ids := d.RuleIDs
		switch d.Cause {
		case "":
			room = suggestedPerTask
		case model.ByAction, model.ByFailure:
			// A rule that was too long for one such answer would be too long for the next.
			ids = slices.Concat(ids, d.SummarizedIDs)
			for _, id := range ids {
				if rule, found := c.Rule(id); found && len(rule.Paths) == 0 {
					room--
				}
			}
		}
		for _, id := range ids {
			had[id] = true
		}
	}
	room = min(room, suggestedPerAnswer)
	for i, rule := range slices.Concat(scoped, suggested) {
		switch {
		case had[rule.ID]:
			read = append(read, rule.ID)
		case i < len(scoped):
			unread = append(unread, rule)
		case room > 0 && !slices.Contains(scoped, rule):
			unread, room = append(unread, rule), room-1
		}
	}
	return unread, read
}
