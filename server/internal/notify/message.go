package notify

import (
	"encoding/json"
	"strings"
	"time"
	"unicode"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

const typeTest = "webhook.test"

// The most that a message quotes, in bytes.
const (
	maxSummaryBytes = 500
	maxActionBytes  = 200
	maxNameBytes    = 128
	maxRules        = 10
)

// message is the body of the standard format, and what the others are made from.
type message struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      details   `json:"data"`

	id string
	// page is the path and query of the console's page about it.
	page string
	// settled is set when the matter has moved on since the entry.
	settled bool
}

type details struct {
	// Title is in Charter's words alone.
	Title        string   `json:"title"`
	URL          string   `json:"url,omitempty"`
	Fleet        string   `json:"fleet,omitempty"`
	Seq          int64    `json:"seq,omitempty"`
	Actor        string   `json:"actor"`
	State        string   `json:"state,omitempty"`
	Summary      string   `json:"summary,omitempty"`
	EscalationID string   `json:"escalation_id,omitempty"`
	SessionID    string   `json:"session_id,omitempty"`
	Person       string   `json:"person,omitempty"`
	Agent        string   `json:"agent,omitempty"`
	RuleIDs      []string `json:"rule_ids,omitempty"`
	Tool         string   `json:"tool,omitempty"`
	Action       string   `json:"action,omitempty"`
	Skill        *skill   `json:"skill,omitempty"`
}

type skill struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Digest   string `json:"digest"`
	Proposer string `json:"proposer"`
}

// clean makes the free text fit to leave the server. The ledger's was masked by the patterns of its day, and this applies today's.
func (d *details) clean(masker *mask.Masker) {
	d.Summary, d.Action = quote(masker, d.Summary, maxSummaryBytes), quote(masker, d.Action, maxActionBytes)
	d.Agent, d.Tool = quote(masker, d.Agent, maxNameBytes), quote(masker, d.Tool, maxNameBytes)
	d.RuleIDs = d.RuleIDs[:min(len(d.RuleIDs), maxRules)]
}

// quote returns text masked, cut and on one line, with a mark for each character that could hide or reorder words.
func quote(masker *mask.Masker, text string, limit int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Join_Control, r) {
			return '?'
		}
		return r
	}, strings.Join(strings.Fields(masker.Clip(text, limit)), " "))
}

func (m message) encode(format model.WebhookFormat, consoleURL string) ([]byte, error) {
	if m.Timestamp = m.Timestamp.UTC(); consoleURL != "" {
		m.Data.URL = consoleURL + m.page
	}
	if format == model.WebhookSlack {
		return json.Marshal(slackMessageOf(m))
	}
	return json.Marshal(m)
}
