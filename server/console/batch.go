package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A batch takes three pages: the inbox, a page that names what was ticked, and the result. Each is reached
// by a redirect, so a reload sends no form. Each step reads the items again and leaves out any that is no
// longer as it was shown, so a form that is sent twice finds nothing to do.

// The answers that a batch can give.
const (
	approve     = "approve"
	reject      = "reject"
	acknowledge = "acknowledge"
)

var batchVerbs = map[string]string{approve: "Approve", reject: "Reject", acknowledge: "Acknowledge"}

// ticket identifies a row of the inbox, and what the row showed.
type ticket struct {
	Fleet, Name string
	Version     string `json:",omitempty"`
	// First and Count are the oldest escalation of a group, and the group's size.
	First string `json:",omitempty"`
	Count int    `json:",omitempty"`
	Shown string
}

func fingerprint(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:10])
}

const tickPrefix = "tick:"

// Field is the name of the ticket's checkbox. After Back, browsers restore boxes that share a name by their position.
func (t ticket) Field() (string, error) {
	encoded, err := json.Marshal(t)
	return tickPrefix + string(encoded), err
}

// ticked returns what follows the prefix in the names of the form's ticked boxes.
func (v *visit) ticked(prefix string) (names []string) {
	for field := range v.r.PostForm {
		if name, ok := strings.CutPrefix(field, prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// itemResult says what became of one ticked row.
type itemResult struct{ Fleet, Name, Text string }

func (t ticket) with(text string) itemResult {
	return itemResult{t.Fleet, strings.TrimSpace(t.Name + " " + t.Version), model.ClipChars(text, 300)}
}

type batch struct {
	Do      string
	Tickets []ticket
	// PageToken is that of the list of escalations that the tickets come from.
	PageToken string `json:",omitempty"`
}

// checkedBatch is a batch as the queue stands now.
type checkedBatch struct {
	Skills  []skillRow
	Reports []reportGroup
	// ready holds the tickets of those two.
	ready   []ticket
	LeftOut []itemResult
}

func (b *checkedBatch) leaveOut(t ticket, why string) { b.LeftOut = append(b.LeftOut, t.with(why)) }

func (c *console) startBatch(v *visit) error {
	b := batch{Do: v.Field("do"), PageToken: v.Query("reported")}
	for _, encoded := range v.ticked(tickPrefix) {
		var t ticket
		if json.Unmarshal([]byte(encoded), &t) != nil {
			return refuse(http.StatusBadRequest, "The form names a row in a way that the inbox does not.")
		}
		b.Tickets = append(b.Tickets, t)
	}
	switch {
	case !v.CanDecide():
		return refuse(http.StatusForbidden, "Your role is "+word(v.Viewer.GetRole())+", and this takes an approver.")
	case batchVerbs[b.Do] == "":
		return errUnknownButton
	case len(b.Tickets) == 0:
		return errNoneSelected
	case len(b.Tickets) > reportsPageSize || b.Do != acknowledge && len(b.Tickets) > pageSize:
		return refuse(http.StatusBadRequest, "The form names more rows than a page of the inbox has.")
	}
	return v.redirectWith("/batch", b)
}

func (c *console) checkBatch(v *visit) (b batch, checked checkedBatch, err error) {
	if err := v.unpack("/batch", &b); err != nil {
		return b, checked, err
	}
	if b.Do == acknowledge {
		checked, err = c.checkReports(v, b)
	} else {
		checked, err = c.checkSkills(v, b)
	}
	return b, checked, err
}

type confirmation struct {
	checkedBatch
	Do string
	// Address takes the form, and names only the rows that the page offers to decide. Button is empty if there are none.
	Address, Button string
}

func (c *console) confirmBatch(v *visit) error {
	b, checked, err := c.checkBatch(v)
	if err != nil {
		return err
	}
	page := confirmation{checkedBatch: checked, Do: b.Do}
	if len(checked.ready) == 0 {
		return v.show("batch", "Nothing to "+b.Do, page)
	}
	what := model.Count(len(checked.Skills), "skill")
	if b.Do == acknowledge {
		what = model.Count(len(slices.Concat(checked.Reports...)), "escalation")
	}
	b.Tickets, page.Button = checked.ready, batchVerbs[b.Do]+" "+what
	page.Address, err = v.pack("/batch", b)
	return v.showUnlessFailed("batch", page.Button+"?", page, err)
}

type batchResult struct {
	Summary       string
	Done, Refused []itemResult
}

func (c *console) applyBatch(v *visit) error {
	b, checked, err := c.checkBatch(v)
	result := batchResult{Refused: checked.LeftOut}
	switch {
	case len(checked.Reports) > 0:
		err = c.acknowledgeReports(v, checked.Reports, &result)
	case len(checked.Skills) > 0:
		err = c.decideSkills(v, b.Do, checked.Skills, &result)
	}
	if err != nil {
		return err
	}
	return v.redirectWith("/batch/result", result)
}

func (c *console) batchResultPage(v *visit) error {
	var result batchResult
	err := v.unpack("/batch/result", &result)
	return v.showUnlessFailed("batch-result", cmp.Or(result.Summary, "Nothing was changed."), result, err)
}

// countSentence puts a count into a sentence, and returns none for a count of zero.
func countSentence(format string, n int, noun string) []string {
	if n == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, model.Count(n, noun))}
}
