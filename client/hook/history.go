package hook

import (
	"cmp"
	"hash/maphash"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// historyFormat describes the transcripts of one host. No host promises its format, so a reader
// takes what it knows and reports the rest as a [Gap].
type historyFormat struct {
	host Host
	// folders returns where the host keeps them.
	folders func() []string
	// identify reads one of a file's first lines into t. It reports whether the line is of this
	// format, and whether no further line is needed.
	identify func(line []byte, t *transcript) (known, done bool)
	// companions returns the folder of a transcript's subagents, if it has one of its own.
	companions func(path string) string
	newParser  func(*pastEvents) historyParser
}

// historyParser turns the lines of one transcript into the events that the hook would have had.
type historyParser interface {
	// parse may keep no part of the line.
	parse(line []byte) error
	finish()
}

var historyFormats = []*historyFormat{&claudeHistory, &codexHistory}

// PastKind says what a [PastEvent] is.
type PastKind int

// The kinds of past event.
const (
	PastPrompt PastKind = iota + 1
	PastCall
	PastResult
	PastTurnEnd
	PastGap
)

// Gap is a reason why part of a history cannot be judged.
type Gap string

// The gaps.
const (
	GapNoTranscript Gap = "no_transcript"
	GapFile         Gap = "unreadable_file"
	GapLine         Gap = "unreadable_line"
	GapLongLine     Gap = "long_line"
	GapCall         Gap = "unreadable_call"
	GapScript       Gap = "scripted_call"
	GapNotRun       Gap = "unrun_call"
	GapSkill        Gap = "skill"
	GapResult       Gap = "scripted_result"
)

// PastEvent is what the hook would have told the server at one moment of a past conversation.
type PastEvent struct {
	Kind PastKind
	// At is zero if the transcript has no times.
	At   time.Time
	File string
	Line int
	// Key is the same for an event and its copies in a resumed or forked conversation, within one
	// process. CallKey is the Key of the call that a result answers, or zero if that is lost.
	Key, CallKey uint64
	// Agent is the session's agent, and Subagent is set if that is a child session.
	Agent    string
	Subagent bool
	// Root is the folder in which the transcript starts.
	Root string

	// Text is a prompt or a turn's last message.
	Text    string
	TurnEnd *charterv1.TurnEnd
	// Check is a call. Refused is set if the user or the host refused it.
	Check   *charterv1.CheckActionRequest
	Refused bool
	// Result returns a result, given what the server explains of its call.
	Result func(*charterv1.ExplainActionResponse) *charterv1.RecordResultRequest
	Gap    Gap
}

var keySeed = sync.OnceValue(maphash.MakeSeed)

func keyOf(parts ...string) uint64 {
	var hash maphash.Hash
	hash.SetSeed(keySeed())
	for _, part := range parts {
		_, _ = hash.WriteString(part + "\x00") // It never fails.
	}
	return hash.Sum64()
}

// place is where an entry stands in its transcript.
type place struct {
	at   time.Time
	line int
}

// pastCall is a tool call that a parser has read.
type pastCall struct {
	event
	place
	key uint64
	// conditional is set for a call that its script may not reach.
	conditional bool
	// exitCode is what the transcript tells of a command's end, where the event does not.
	exitCode *int32
}

// pastEvents collects the events of one transcript, and translates them as the hook does live ones.
type pastEvents struct {
	*transcript
	// place is that of the line being parsed.
	place
	root, cwd string
	queue     []PastEvent
}

func (p *pastEvents) setCwd(dir string) { p.root, p.cwd = cmp.Or(p.root, dir), cmp.Or(dir, p.cwd) }

func (p *pastEvents) setTime(timestamp string) {
	if at, err := time.Parse(time.RFC3339Nano, timestamp); err == nil {
		p.at = at
	}
}

func (p *pastEvents) add(where place, e PastEvent) {
	e.At, e.File, e.Line, e.Root = where.at, p.path, where.line, p.root
	p.queue = append(p.queue, e)
}

func (p *pastEvents) gap(gap Gap, key uint64) {
	p.add(p.place, PastEvent{Kind: PastGap, Gap: gap, Key: key})
}

func (p *pastEvents) prompt(key uint64, e *event) {
	if !p.subagent && !e.isFromHost() {
		p.add(p.place, PastEvent{Kind: PastPrompt, Key: key, Text: asTask(e.Prompt)})
	}
}

// turnEnd leaves out a subagent's, as the hook does.
func (p *pastEvents) turnEnd(where place, key uint64, e *event) {
	if !p.subagent {
		p.add(where, PastEvent{
			Kind: PastTurnEnd, Key: key, Text: cutBytes(e.LastMessage, maxReportBytes),
			TurnEnd: &charterv1.TurnEnd{Held: e.StopHookActive, Paused: e.awaitsSubagent()},
		})
	}
}

func (p *pastEvents) handling(e event, kind eventKind) *call {
	for name, itsKind := range p.format.host.describe().events {
		if itsKind == kind {
			e.Name = name
		}
	}
	return &call{Config: Config{Host: p.format.host}, event: &e, past: true}
}

// call adds a call. replaced is the text of the file that it overwrites, if the transcript has that.
func (p *pastEvents) call(made *pastCall, refused bool, replaced string) {
	c := p.handling(made.event, beforeTool)
	c.ToolUseID = cmp.Or(c.ToolUseID, "past")
	check, err := c.checkRequest()
	if err != nil {
		p.add(made.place, PastEvent{Kind: PastGap, Gap: GapCall, Key: made.key})
		return
	}
	if c.tool().replacesFile {
		check.Action.OldContent = replaced
	}
	agent := strings.TrimSuffix(string(c.Host)+"/"+c.AgentType, "/")
	p.add(made.place, PastEvent{
		Kind: PastCall, Key: made.key, Agent: agent, Subagent: p.subagent || c.AgentID != "", Check: check, Refused: refused,
	})
	if tool := c.tool(); tool.kind == skillTool && !slices.Contains(c.host().skills.bundled, field[string](c.ToolInput, tool.input)) {
		p.add(made.place, PastEvent{Kind: PastGap, Gap: GapSkill, Key: made.key + 2})
	}
}

// result adds the result of a call whose event has gained a response, or an error.
func (p *pastEvents) result(made *pastCall, kind eventKind) {
	c, exitCode := p.handling(made.event, kind), made.exitCode
	result := func(explained *charterv1.ExplainActionResponse) *charterv1.RecordResultRequest {
		req := c.evidence(explained)
		if req.ExitCode == nil && len(explained.GetChecks()) > 0 && c.isShell() {
			req.ExitCode = exitCode // The hook looks it up for a check.
		}
		return req
	}
	p.add(p.place, PastEvent{Kind: PastResult, Key: made.key + 1, CallKey: made.key, Result: result})
}

// strayResult adds a result whose call is not in the transcript.
func (p *pastEvents) strayResult() { p.add(p.place, PastEvent{Kind: PastResult}) }

func withoutExtension(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
