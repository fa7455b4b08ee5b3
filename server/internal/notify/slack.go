package notify

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// maxSlackChars keeps a block within Slack's 3,000 characters, even if each is escaped as five.
const maxSlackChars = 590

// slackMessage keeps what agents wrote to blocks of plain text. A chat that knows no blocks shows only Text,
// in a markup of its own, so that has none of their words.
type slackMessage struct {
	Text        string       `json:"text"`
	Blocks      []slackBlock `json:"blocks"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackMessageOf(m message) slackMessage {
	d := m.Data
	headline := d.Title
	switch d.Fleet {
	case "":
	case model.Org:
		headline += " in the organisation"
	default:
		headline += " in fleet " + d.Fleet
	}
	if headline += "."; m.settled {
		headline += " It is now " + d.State + "."
	}
	if d.URL != "" {
		headline += " <" + slackEscaper.Replace(d.URL) + "|Open in Charter>"
	}
	s := slackMessage{Text: headline, Blocks: []slackBlock{{"section", slackText{Type: "mrkdwn", Text: headline, Verbatim: true}}}}

	if d.Skill != nil {
		s.addPlain("Skill", d.Skill.Name+"@"+d.Skill.Version, "Proposed by", d.Skill.Proposer)
	}
	s.addPlain("Tool", d.Tool, "Action", d.Action)
	s.addPlain("Why", d.Summary)
	s.addPlain("Agent", d.Agent, "Person", d.Person, "Rules", strings.Join(d.RuleIDs, ", "))
	if d.EscalationID == "" && d.Skill == nil {
		s.addPlain("By", d.Actor)
	}
	if d.URL == "" {
		s.addPlain("Escalation", d.EscalationID)
	}
	return s
}

// addPlain adds a block with a line for each pair of a label and a value, leaving out those whose value is empty.
func (s *slackMessage) addPlain(pairs ...string) {
	var lines []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			lines = append(lines, pairs[i]+": "+pairs[i+1])
		}
	}
	if len(lines) > 0 {
		// The brackets keep a client from making a link of a URL that it finds in plain text.
		text := model.ClipChars(strings.ReplaceAll(strings.Join(lines, "\n"), "://", "[:]//"), maxSlackChars)
		s.Blocks = append(s.Blocks, slackBlock{"section", slackText{Type: "plain_text", Text: slackEscaper.Replace(text), Emoji: new(false)}})
	}
}
