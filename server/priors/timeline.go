package priors

import (
	"sort"
	"time"

	"github.com/shopspring/decimal"

	"github.com/charter-governance/charter/server/model"
)

// Timeline keeps in memory what a server keeps of one fleet's past, to judge actions in order with no ledger.
type Timeline struct {
	marks    map[string]map[string]model.Sighting
	counters map[string][]runningTotal
	loops    map[string]Loops
}

type runningTotal struct {
	at    time.Time
	total decimal.Decimal
}

// Moment places an action on a timeline.
type Moment struct {
	Session         model.SessionInfo
	Tree, Workspace string
	// Stored is the action as the ledger keeps it.
	Stored model.Action
	// At is zero if the time is not known.
	At time.Time
}

// NewTimeline returns a timeline with no past.
func NewTimeline() *Timeline {
	return &Timeline{marks: map[string]map[string]model.Sighting{}, counters: map[string][]runningTotal{}, loops: map[string]Loops{}}
}

// Judge returns what judge makes of an action, given its session with the past filled in.
func (t *Timeline) Judge(m *Moment, judge func(model.SessionInfo) model.Verdict) model.Verdict {
	session := m.Session
	session.Past = model.Past{Now: m.At, Marks: t.marks[m.Tree], Failures: t.loops[m.Workspace].Failures(session.ID, &m.Stored, m.At)}
	verdict := judge(session)
	if len(verdict.Use.Charges) == 0 {
		return verdict
	}
	session.Past.Used = map[string]model.Usage{}
	for _, charge := range verdict.Use.Charges {
		session.Past.Used[charge.Counter] = usageOf(t.counters[charge.CounterOf(m.Tree, session.Principal.Name)], charge, m.At)
	}
	return judge(session)
}

// usageOf reads a counter, whose first total is zero.
func usageOf(totals []runningTotal, charge model.Charge, now time.Time) (usage model.Usage) {
	if len(totals) == 0 {
		return usage
	}
	last, within := totals[len(totals)-1].total, charge.Limit.Within
	if within == 0 {
		return model.Usage{Used: last}
	}
	expired := sort.Search(len(totals)-1, func(i int) bool { return totals[i+1].at.Add(within).After(now) })
	usage.Used = last.Sub(totals[expired].total)
	if enough := sort.Search(len(totals), func(i int) bool { return !charge.Exceeds(last.Sub(totals[i].total)) }); enough > expired && enough < len(totals) {
		usage.RenewsAt = totals[enough].at.Add(within)
	}
	return usage
}

// Ran adds an action that was let through.
func (t *Timeline) Ran(m *Moment, use model.PastUse, facts model.ActionFacts) {
	for _, mark := range use.Leaves {
		if t.marks[m.Tree] == nil {
			t.marks[m.Tree] = map[string]model.Sighting{}
		}
		t.marks[m.Tree][mark.ID] = max(t.marks[m.Tree][mark.ID], mark.Sighting)
	}
	for _, charge := range use.Charges {
		name := charge.CounterOf(m.Tree, m.Session.Principal.Name)
		totals := t.counters[name]
		if totals == nil {
			totals = []runningTotal{{}}
		}
		t.counters[name] = append(totals, runningTotal{m.At, totals[len(totals)-1].total.Add(charge.Amount)})
	}
	t.loops[m.Workspace].Ran(m.Session.ID, &model.Decision{Action: m.Stored, Facts: facts}, m.At)
}

// Ended adds how an action ended, by its FailureHash.
func (t *Timeline) Ended(m *Moment, failure uint32, at time.Time) {
	if t.loops[m.Workspace] == nil {
		t.loops[m.Workspace] = Loops{}
	}
	t.loops[m.Workspace].Ended(m.Session.ID, &m.Stored, failure, at)
}
