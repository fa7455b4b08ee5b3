package console

import (
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// historyKinds holds the entries behind each tab of the history but the first.
var historyKinds = map[string][]model.EntryKind{
	"skills":      {model.EntrySkillChanged},
	"escalations": {model.EntryEscalationVoted, model.EntryEscalationResolved},
	"revisions":   {model.EntryPublished},
	"halts":       {model.EntrySessionHalted, model.EntrySessionResumed, model.EntryFleetHalted, model.EntryFleetResumed},
}

type history struct {
	Rows          []historyRow
	NextPageToken string
	Filters       []string
	Filter        string
}

type historyRow struct {
	*entry
	About *charterv1.HistoryEntry
}

func (c *console) history(v *visit) error {
	page := history{Filters: []string{"all", "skills", "escalations", "revisions", "halts"}, Filter: "all"}
	req := &charterv1.ListHistoryRequest{Fleet: v.Fleet, Search: v.Query("search")}
	for _, kind := range historyKinds[v.Query("show")] {
		page.Filter, req.Kinds = v.Query("show"), append(req.Kinds, string(kind))
	}
	found, next, err := fillPage(v, func(size int32, token string) ([]*charterv1.HistoryEntry, string, error) {
		req.PageSize, req.PageToken = size, token
		list, err := c.audit.ListHistory(v.ctx, req)
		return list.GetEntries(), list.GetNextPageToken(), err
	})
	for _, about := range found {
		page.Rows = append(page.Rows, historyRow{readEntry(about.GetEvent()), about})
	}
	page.NextPageToken = next
	return v.showUnlessFailed("history", "Approval history", page, v.excuse(err))
}
