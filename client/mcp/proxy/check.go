package proxy

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// maxTextsTried is the number of strings past which asking Charter for the paths is quicker than trying each on the disk.
	maxTextsTried = 32
	maxPlain      = 4096
)

// check has Charter decide about a call.
//
// Only Charter can tell what a call runs and touches, and only the proxy where links lead, so Charter must first explain
// it. That costs a third round trip. It is saved when a call of the same shape gained nothing by it, and no string leads elsewhere.
func (p *proxy) check(ctx context.Context, c *call) (d decision, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	p.mu.Lock()
	served := p.folders
	p.mu.Unlock()
	f := served()
	err = p.charter.inSession(ctx, "mcp-proxy/"+p.serverName(), f.Root, func(charter *client.Client, session *charterv1.Session) error {
		f.Root, d.sessionID = session.GetWorkspaceRoot(), session.GetId()
		explain := func(ctx context.Context, action *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
			return charter.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{SessionId: session.GetId(), Action: action})
		}
		if p.URL != "" {
			explain = hook.ScriptsOnly(explain)
		}
		v, err := newView(explain, session.GetId(), f, c)
		if err != nil {
			return err
		}
		p.mu.Lock()
		revision, plain := p.plain[v.shape]
		p.mu.Unlock()
		var checked proto.Message
		if plain && !v.needsExplaining() {
			if d.CheckActionResponse, err = charter.Actions.CheckAction(ctx, v.Request); err != nil || d.GetRevision() == revision {
				return err
			}
			checked = proto.Clone(v.Request) // The new revision may declare the tool.
		}
		if revision, plain, err = v.complete(ctx); err != nil {
			return err
		}
		p.mu.Lock()
		if delete(p.plain, v.shape); plain && len(p.plain) < maxPlain {
			p.plain[v.shape] = revision
		}
		p.mu.Unlock()
		if checked == nil || !proto.Equal(checked, v.Request) {
			d.CheckActionResponse, err = charter.Actions.CheckAction(ctx, v.Request)
		}
		return err
	})
	return d, err
}

// view puts one call in Charter's terms. Its action is the one that the hook would send, and all else goes into aliases,
// which can only make a verdict stricter.
type view struct {
	hook.ToolFiles
	input
	// hints are the texts of which the schema says more.
	hints []hint
	// shape is the same for calls that Charter reads in the same way.
	shape      string
	mayRunCode bool
}

type hint struct {
	text string
	use  use
}

func newView(explain hook.Explainer, sessionID string, f hook.Folders, c *call) (*view, error) {
	arguments, err := client.Arguments(c.arguments)
	if err != nil {
		return nil, err
	}
	v := &view{input: c.input, ToolFiles: hook.ToolFiles{Folders: f, Explain: explain, Request: &charterv1.CheckActionRequest{
		SessionId: sessionID, CallId: c.id,
		Action: &charterv1.Action{Tool: c.action, Cwd: f.Bases[0], Arguments: arguments, Facts: hook.StandingFacts()},
	}}}
	if c.action == resourceTool {
		v.readResource()
	} else {
		v.readTexts()
	}
	v.AliasBases(v.mayRunCode)
	return v, nil
}

func (v *view) readResource() {
	v.shape = resourceTool
	for i, path := range v.paths {
		if i == 0 {
			v.Request.Action.Path = hook.Absolute(v.Bases[0], path)
			v.MarkJudged(hook.Touch{Path: v.Request.Action.Path})
		}
		for _, base := range v.Bases {
			v.Alias(v.Names(base, path), false)
		}
	}
}

func (v *view) readTexts() {
	shape := slices.Sorted(maps.Keys(v.arguments))
	eachText(v.arguments, "", v.tool.inputSchema(), func(text, name string, s schema) {
		if text == "" {
			return
		}
		v.mayRunCode = v.mayRunCode || namesCode(hook.Letters(name))
		use := v.tool.useOf(name, s)
		shape = append(shape, fmt.Sprint(name, " ", use))
		if use == runsShell {
			v.hints, v.mayRunCode = append(v.hints, hint{text, use}), true
			return
		}
		if text = v.AddText(text); text != "" && use != noUse {
			v.hints = append(v.hints, hint{text, use})
		}
		if leavesDrive(text) {
			v.hints = append(v.hints, hint{text, mayWriteFile})
		}
		if isFileURL(text) {
			for _, path := range resourcePaths(text) {
				v.hints = append(v.hints, hint{path, max(use, readsFile)})
			}
		}
	})
	v.shape = fmt.Sprintf("%s %q", v.action, hook.Distinct(shape))
}

func isFileURL(text string) bool { return len(text) > 6 && strings.EqualFold(text[:6], "file:/") }

// leavesDrive reports whether a path such as c:/../a is the file a here, where Charter would take it for one on Windows.
func leavesDrive(text string) bool {
	return len(text) > 2 && text[1:3] == ":/" && !filepath.IsAbs(text) && strings.Contains(text, "/..")
}

// needsExplaining reports whether this call's own values could give its files other names.
func (v *view) needsExplaining() bool {
	if v.mayRunCode || len(v.Texts) > maxTextsTried || v.mayHaveIgnored() {
		return true
	}
	for _, base := range v.Bases {
		for _, text := range v.Texts {
			if isFileURL(text) || leavesDrive(text) || len(v.Names(base, text)) > 1 || len(v.Texts) > 1 && hook.IsFolder(hook.Absolute(base, text)) {
				return true
			}
		}
	}
	return false
}

// mayHaveIgnored reports whether the call has an argument that could lead the rules astray if the tool ignores it.
func (v *view) mayHaveIgnored() bool {
	if declared := v.tool.declared(v.arguments); declared != nil {
		return len(declared) < len(v.arguments)
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(v.arguments)), hook.NamesFolder)
}

// complete adds the facts and the aliases. It reports whether the call's shape, apart from its values, needs neither.
func (v *view) complete(ctx context.Context) (revision int64, plain bool, _ error) {
	explained, err := hook.GatherFacts(ctx, v.Request.GetAction(), v.Root, v.Explain)
	if err != nil {
		return 0, false, err
	}
	if explained, err = v.addHintedCommand(ctx, explained); err != nil {
		return 0, false, err
	}
	plain = len(explained.GetRuns()) == 0 && explained.GetWantedFacts() == nil
	inBases, err := v.AliasFiles(ctx, explained)
	if err != nil {
		return 0, false, err
	}
	for i, seen := range inBases {
		plain = v.aliasHints(v.Bases[i], seen) && plain
	}
	heeded := v.tool.declared(v.arguments)
	if heeded == nil {
		heeded = hook.WithoutFolder(v.arguments, explained)
	}
	if len(heeded) < len(v.arguments) {
		seen, err := v.AliasFilesWith(ctx, heeded)
		if err != nil {
			return 0, false, err
		}
		if len(seen.GetRuns()) > 0 && seen.GetEffect() > explained.GetEffect() { // No alias can stand for a command.
			return 0, false, status.Error(codes.InvalidArgument, "an argument that the tool's schema lacks hides what the call runs, so leave it out")
		}
	}
	return explained.GetRevision(), plain, nil
}

// addHintedCommand judges an argument as a command line if the schema says that it is one. A command would take the
// place of whatever Charter sees in the call by itself, so it is added only where that is nothing.
func (v *view) addHintedCommand(ctx context.Context, explained *charterv1.ExplainActionResponse) (*charterv1.ExplainActionResponse, error) {
	var lines []string
	for _, h := range v.hints {
		if h.use == runsShell {
			lines = append(lines, h.text)
		}
	}
	if len(lines) == 0 || len(explained.GetRuns())+len(explained.GetWrites()) > 0 || !client.Permitted(explained.GetEffect()) {
		return explained, nil
	}
	v.Request.Action.Command = strings.Join(lines, "\n")
	return hook.GatherFacts(ctx, v.Request.GetAction(), v.Root, v.Explain)
}

// aliasHints adds the files that only the schema tells of, and reports whether Charter had seen them all.
func (v *view) aliasHints(base string, explained *charterv1.ExplainActionResponse) (seenAll bool) {
	touches := v.Touches(explained)
	seenAll = true
	for _, h := range v.hints {
		path := hook.Absolute(base, h.text)
		read, written := touches[hook.Touch{Path: path}], touches[hook.Touch{Path: path, Writes: true}]
		switch {
		case h.use == runsShell, written != nil:
		case h.use == readsFile && read != nil:
		case h.use == mayWriteFile && read.GetCertainty() == charterv1.Certainty_CERTAINTY_EXACT:
		default:
			seenAll = false
			// A tool that is only said to be destructive may as well read the file.
			if h.use != writesFile {
				v.Alias(v.Names(base, h.text), false)
			}
			if h.use != readsFile {
				v.Alias(v.Names(base, h.text), true)
			}
		}
	}
	return seenAll
}
