package preview

import (
	"cmp"
	"slices"
	"time"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
)

// Unverified stands among the failure modes for the turns that would have ended, with their work marked as unverified.
const Unverified = string(model.Unverified)

// Report is what a history would have met. All its text is masked.
type Report struct {
	// Sessions counts them by host.
	Sessions map[hook.Host]int `json:"sessions"`
	From     time.Time         `json:"from,omitzero"`
	To       time.Time         `json:"to,omitzero"`
	Calls    int               `json:"calls"`
	// Effects counts the calls that were not simply allowed, each by its strictest effect.
	Effects map[string]int `json:"effects"`
	// Refused counts the calls that would have been stopped, and that the user or the host refused at the time.
	Refused int `json:"already_refused"`
	// Uncertain counts those that the disk of the time might have let through.
	Uncertain       int `json:"depends_on_disk"`
	ClosingMessages int `json:"closing_messages"`
	// Outcomes counts the closing messages that were rejected or unverified.
	Outcomes map[string]int `json:"outcomes"`

	Rules        []*Group   `json:"rules"`
	FailureModes []*Group   `json:"failure_modes"`
	NotJudged    []*Omitted `json:"not_judged"`
}

// Group is one rule with one effect, or one failure mode.
type Group struct {
	ID string `json:"id"`
	// Name is set for a failure mode.
	Name        string `json:"name,omitempty"`
	Description string `json:"description"`
	Effect      string `json:"effect"`
	Count       int    `json:"count"`
	// Shadow is set for a rule in shadow, whose cases are in none of the totals.
	Shadow bool `json:"shadow,omitempty"`
	// Examples are the latest, and differ from each other unless all are kept.
	Examples []Example `json:"examples"`
}

// Example is a call or a closing message.
type Example struct {
	Time    time.Time `json:"time,omitzero"`
	Host    string    `json:"host"`
	Project string    `json:"project"`
	Text    string    `json:"text"`
	Reason  string    `json:"reason"`
	// Refused is set if the user or the host refused the call, and Uncertain if the disk of the time might have let it through.
	Refused   bool `json:"already_refused"`
	Uncertain bool `json:"depends_on_disk"`
	Place
}

// Place is a line of a transcript, or with no line the whole file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// Omitted counts what could not be judged for one reason.
type Omitted struct {
	Kind hook.Gap `json:"kind"`
	// Summary gives the count and the reason in words.
	Summary string `json:"summary"`
	Count   int    `json:"count"`
	// Places are the first of them.
	Places []Place `json:"places"`
}

const (
	gapTurn       hook.Gap = "incomplete_turn"
	gapScriptText hook.Gap = "script_text"
)

const maxPlaces = 100

// gapWords gives the noun by which each gap is counted, and the words that follow it.
func gapWords(gap hook.Gap) (noun, rest string) {
	switch gap {
	case hook.GapNoTranscript:
		return "file", "with no transcript inside"
	case hook.GapFile:
		return "file", "that could not be read to the end"
	case hook.GapLine:
		return "line", "cut off or damaged"
	case hook.GapLongLine:
		return "line", "over 64 MiB"
	case hook.GapScript:
		return "call", "in Codex scripts with no record of what ran"
	case hook.GapNotRun:
		return "call", "in Codex scripts that left no sign of running"
	case hook.GapResult:
		return "result", "missing from Codex scripts"
	case hook.GapSkill:
		return "skill load", "(a server permits only approved skills)"
	case gapScriptText:
		return "run", "of a local script, beyond its command line"
	case gapTurn:
		return "closing message", "with a gap in the turn's record"
	default:
		return "call", "with input that cannot be read"
	}
}

// tally adds up the conversations.
type tally struct {
	Report
	*Options
	seen   map[uint64]struct{}
	groups map[[2]string]*Group
}

func newTally(options *Options) *tally {
	return &tally{
		Report: Report{
			Sessions: map[hook.Host]int{}, Effects: map[string]int{}, Outcomes: map[string]int{},
			Rules: []*Group{}, FailureModes: []*Group{}, NotJudged: []*Omitted{},
		},
		Options: options, seen: map[uint64]struct{}{}, groups: map[[2]string]*Group{},
	}
}

func (t *tally) add(host hook.Host, conversation []judged) {
	before := t.Calls + t.ClosingMessages
	for _, j := range conversation {
		if _, repeated := t.seen[j.key]; repeated && j.key != 0 {
			continue
		}
		if t.seen[j.key] = struct{}{}; j.kind == hook.PastGap {
			t.addGap(hook.Gap(j.outcome), j.place)
			continue
		}
		if !j.at.IsZero() && (t.From.IsZero() || j.at.Before(t.From)) {
			t.From = j.at
		}
		if j.at.After(t.To) {
			t.To = j.at
		}
		total, outcomes, list := &t.Calls, t.Effects, &t.Rules
		if j.kind == hook.PastTurnEnd {
			total, outcomes, list = &t.ClosingMessages, t.Outcomes, &t.FailureModes
		}
		if *total++; j.objection == nil {
			continue
		}
		for _, h := range j.hits {
			t.addHit(list, h)
		}
		if j.outcome == string(model.Allow) {
			continue
		}
		if outcomes[j.outcome]++; j.refused && j.outcome != string(model.Warn) {
			t.Refused++
		}
		if j.uncertain && j.outcome != string(model.Warn) {
			t.Uncertain++
		}
	}
	if t.Calls+t.ClosingMessages > before {
		t.Sessions[host]++
	}
}

func (t *tally) addGap(gap hook.Gap, place Place) {
	i := slices.IndexFunc(t.NotJudged, func(o *Omitted) bool { return o.Kind == gap })
	if i < 0 {
		i, t.NotJudged = len(t.NotJudged), append(t.NotJudged, &Omitted{Kind: gap})
	}
	o := t.NotJudged[i]
	if o.Count++; len(o.Places) < maxPlaces {
		o.Places = append(o.Places, place)
	}
}

func latestFirst(a, b Example) int { return b.Time.Compare(a.Time) }

func (t *tally) addHit(list *[]*Group, h hit) {
	group := t.groups[[2]string{h.id, h.effect}]
	if group == nil {
		group = &Group{ID: h.id, Effect: h.effect, Examples: []Example{}}
		t.groups[[2]string{h.id, h.effect}], *list = group, append(*list, group)
	}
	if group.Count++; t.Examples < 0 {
		group.Examples = append(group.Examples, h.example)
		return
	}
	same := slices.IndexFunc(group.Examples, func(e Example) bool { return e.Text == h.example.Text })
	if same < 0 {
		group.Examples = append(group.Examples, h.example)
	} else if h.example.Time.After(group.Examples[same].Time) {
		group.Examples[same] = h.example
	}
	slices.SortStableFunc(group.Examples, latestFirst)
	group.Examples = group.Examples[:min(len(group.Examples), t.Examples)]
}

// Effects lists the effects of rules, the strictest first.
func Effects() []string {
	return []string{string(model.Halt), string(model.Deny), string(model.Ask), string(model.Confirm), string(model.Warn)}
}

func (t *tally) finish() *Report {
	for _, group := range t.Rules {
		if rule, found := t.Revision.Constitution.AnyRule(group.ID); found {
			group.Description, group.Shadow = rule.Description, rule.Shadow
		}
	}
	for _, group := range t.FailureModes {
		group.Name, group.Description = "Unverified", "The turn ends, and you are told to check its work."
		for _, guide := range evidence.FailureModes() {
			if string(guide.Mode) == group.ID {
				group.Name, group.Description = guide.Name, guide.Definition
			}
		}
	}
	order := append(Effects(), string(model.Rejected), Unverified)
	for _, groups := range [][]*Group{t.Rules, t.FailureModes} {
		slices.SortFunc(groups, func(a, b *Group) int {
			return cmp.Or(cmp.Compare(slices.Index(order, a.Effect), slices.Index(order, b.Effect)), cmp.Compare(b.Count, a.Count), cmp.Compare(a.ID, b.ID))
		})
		for _, group := range groups {
			slices.SortStableFunc(group.Examples, latestFirst)
		}
	}
	for _, o := range t.NotJudged {
		noun, rest := gapWords(o.Kind)
		o.Summary = model.Count(o.Count, noun) + " " + rest
	}
	return &t.Report
}
