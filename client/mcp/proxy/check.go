package proxy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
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
	err = p.charter.inSession(ctx, "mcp-proxy/"+p.serverName(), f.root, func(charter *client.Client, session *charterv1.Session) error {
		f.root, d.sessionID = session.GetWorkspaceRoot(), session.GetId()
		v, err := newView(charter, session, f, c)
		if err != nil {
			return err
		}
		p.mu.Lock()
		revision, plain := p.plain[v.shape]
		p.mu.Unlock()
		var checked proto.Message
		if plain && !v.needsExplaining() {
			if d.CheckActionResponse, err = charter.Actions.CheckAction(ctx, v.request); err != nil || d.GetRevision() == revision {
				return err
			}
			checked = proto.Clone(v.request) // The new revision may declare the tool.
		}
		if revision, plain, err = v.complete(ctx); err != nil {
			return err
		}
		p.mu.Lock()
		if delete(p.plain, v.shape); plain && len(p.plain) < maxPlain {
			p.plain[v.shape] = revision
		}
		p.mu.Unlock()
		if checked == nil || !proto.Equal(checked, v.request) {
			d.CheckActionResponse, err = charter.Actions.CheckAction(ctx, v.request)
		}
		return err
	})
	return d, err
}

// view puts one call in Charter's terms. Its action is the one that the hook would send, and all else goes into aliases,
// which can only make a verdict stricter.
type view struct {
	folders
	input
	charter *client.Client
	request *charterv1.CheckActionRequest
	// texts are the strings of the call that could be paths, and hints those of which the schema says more.
	texts []string
	hints []hint
	// shape is the same for calls that Charter reads in the same way.
	shape      string
	mayRunCode bool
	aliased    map[touch]bool
}

type hint struct {
	text string
	use  use
}

// touch is a read or a write of an absolute path.
type touch struct {
	path   string
	writes bool
}

func newView(charter *client.Client, session *charterv1.Session, f folders, c *call) (*view, error) {
	arguments, err := client.Arguments(c.arguments)
	if err != nil {
		return nil, err
	}
	v := &view{folders: f, input: c.input, charter: charter, aliased: map[touch]bool{}, request: &charterv1.CheckActionRequest{
		SessionId: session.GetId(), CallId: c.id,
		Action: &charterv1.Action{Tool: c.action, Cwd: f.bases[0], Arguments: arguments, Facts: hook.StandingFacts()},
	}}
	if c.action == resourceTool {
		v.readResource()
	} else {
		v.readTexts()
	}
	if !slices.ContainsFunc(v.texts, func(text string) bool { return !filepath.IsAbs(text) }) && !v.mayRunCode {
		v.bases = v.bases[:1]
	}
	for _, base := range v.bases[1:] {
		v.request.Aliases = append(v.request.Aliases, &charterv1.Alias{Cwd: base})
	}
	return v, nil
}

func (v *view) readResource() {
	v.shape = resourceTool
	for i, path := range v.paths {
		if i == 0 {
			v.request.Action.Path = absolute(v.bases[0], path)
			v.aliased[touch{path: v.request.Action.Path}] = true
		}
		for _, base := range v.bases {
			v.alias(v.names(base, path), false)
		}
	}
}

func (v *view) readTexts() {
	shape := slices.Sorted(maps.Keys(v.arguments))
	eachText(v.arguments, "", v.tool.inputSchema(), func(text, name string, s schema) {
		if text == "" {
			return
		}
		v.mayRunCode = v.mayRunCode || namesCode(lettersOf(name))
		use := v.tool.useOf(name, s)
		shape = append(shape, fmt.Sprint(name, " ", use))
		if use == runsShell {
			v.hints, v.mayRunCode = append(v.hints, hint{text, use}), true
			return
		}
		if len(text) > maxPathBytes {
			text = filepath.Clean(text) // A server may tidy a path that is too long for the system.
		}
		if len(text) > maxPathBytes {
			return
		}
		if v.texts = append(v.texts, text); use != noUse {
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
	v.texts, v.shape = distinct(v.texts), fmt.Sprintf("%s %q", v.action, distinct(shape))
}

func isFileURL(text string) bool { return len(text) > 6 && strings.EqualFold(text[:6], "file:/") }

// leavesDrive reports whether a path such as c:/../a is the file a here, where Charter would take it for one on Windows.
func leavesDrive(text string) bool {
	return len(text) > 2 && text[1:3] == ":/" && !filepath.IsAbs(text) && strings.Contains(text, "/..")
}

// needsExplaining reports whether this call's own values could give its files other names.
func (v *view) needsExplaining() bool {
	if v.mayRunCode || len(v.texts) > maxTextsTried || len(v.tool.heeded(v.arguments)) < len(v.arguments) {
		return true
	}
	for _, base := range v.bases {
		for _, text := range v.texts {
			if isFileURL(text) || leavesDrive(text) || len(v.names(base, text)) > 1 || len(v.texts) > 1 && isFolder(absolute(base, text)) {
				return true
			}
		}
	}
	return false
}

// complete adds the facts and the aliases. It reports whether the call's shape, apart from its values, needs neither.
func (v *view) complete(ctx context.Context) (revision int64, plain bool, _ error) {
	explained, err := hook.GatherFacts(ctx, v.request.GetAction(), v.root, v.explain)
	if err != nil {
		return 0, false, err
	}
	if explained, err = v.addHintedCommand(ctx, explained); err != nil {
		return 0, false, err
	}
	plain = len(explained.GetRuns()) == 0 && explained.GetWantedFacts() == nil
	heeded := v.tool.heeded(v.arguments)
	for i, base := range v.bases {
		action, seen := proto.CloneOf(v.request.GetAction()), explained
		if action.Cwd = base; i > 0 {
			if seen, err = v.explain(ctx, action); err != nil {
				return 0, false, err
			}
		}
		for t := range v.touches(seen) {
			v.aliased[t] = true
		}
		v.aliasTargets(base, seen)
		plain = v.aliasHints(base, seen) && plain
		// An argument that the server ignores, such as a cwd, must not lead the rules away from a file.
		if len(heeded) < len(v.arguments) {
			if action.Arguments, err = client.Arguments(heeded); err != nil {
				return 0, false, err
			}
			if seen, err = v.explain(ctx, action); err != nil {
				return 0, false, err
			}
			if len(seen.GetRuns()) > 0 && seen.GetEffect() > explained.GetEffect() && i == 0 { // No alias can stand for a command.
				return 0, false, status.Error(codes.InvalidArgument, "an argument that the tool's schema lacks hides what the call runs, so leave it out")
			}
			v.aliasTargets(base, seen)
		}
	}
	return explained.GetRevision(), plain, nil
}

func (v *view) explain(ctx context.Context, action *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
	return v.charter.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{SessionId: v.request.GetSessionId(), Action: action})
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
	v.request.Action.Command = strings.Join(lines, "\n")
	return hook.GatherFacts(ctx, v.request.GetAction(), v.root, v.explain)
}

// touches returns the files that Charter says an action reads and writes.
func (v *view) touches(explained *charterv1.ExplainActionResponse) map[touch]*charterv1.Target {
	all := map[touch]*charterv1.Target{}
	for i, target := range slices.Concat(explained.GetReadTargets(), explained.GetWriteTargets()) {
		if target.GetCertainty() != charterv1.Certainty_CERTAINTY_UNKNOWN {
			all[touch{absolute(v.root, target.GetPath()), i >= len(explained.GetReadTargets())}] = target
		}
	}
	return all
}

// aliasTargets adds the other names of an action's files, and what a folder holds under the name that it is moved or copied to.
func (v *view) aliasTargets(base string, explained *charterv1.ExplainActionResponse) {
	spellings := map[string][]string{} // Charter tidies a path, but the system applies ".." after following a link.
	for _, text := range v.texts {
		path := absolute(base, text)
		spellings[path] = append(spellings[path], text)
	}
	touches, runs := v.touches(explained), len(explained.GetRuns()) > 0
	ordered := sorted(touches)
	for _, t := range ordered {
		var names []string
		for _, spelling := range append(spellings[t.path], t.path) {
			names = append(names, v.names(base, spelling)...)
		}
		v.alias(names, t.writes)
		if runs || !touches[t].GetRecursive() || !isFolder(t.path) {
			continue
		}
		places := slices.DeleteFunc(distinct(names), func(name string) bool { return !t.writes || name == t.path })
		for _, to := range ordered {
			if !t.writes && to.writes && to.path != t.path {
				places = append(places, v.names(base, to.path)...)
			}
		}
		if len(places) == 0 {
			continue
		}
		for _, file := range filesBelow(t.path) {
			for _, place := range places {
				v.alias([]string{filepath.Join(place, file)}, true)
			}
		}
	}
}

// sorted gives the aliases an order, so that the same call gets the same message.
func sorted(touches map[touch]*charterv1.Target) []touch {
	return slices.SortedFunc(maps.Keys(touches), func(a, b touch) int {
		return cmp.Or(strings.Compare(a.path, b.path), strings.Compare(strconv.FormatBool(a.writes), strconv.FormatBool(b.writes)))
	})
}

// aliasHints adds the files that only the schema tells of, and reports whether Charter had seen them all.
func (v *view) aliasHints(base string, explained *charterv1.ExplainActionResponse) (seenAll bool) {
	touches := v.touches(explained)
	seenAll = true
	for _, h := range v.hints {
		path := absolute(base, h.text)
		read, written := touches[touch{path, false}], touches[touch{path, true}]
		switch {
		case h.use == runsShell, written != nil:
		case h.use == readsFile && read != nil:
		case h.use == mayWriteFile && read.GetCertainty() == charterv1.Certainty_CERTAINTY_EXACT:
		default:
			seenAll = false
			// A tool that is only said to be destructive may as well read the file.
			if h.use != writesFile {
				v.alias(v.names(base, h.text), false)
			}
			if h.use != readsFile {
				v.alias(v.names(base, h.text), true)
			}
		}
	}
	return seenAll
}

// alias has each name judged as a read or a write, unless it already is.
func (v *view) alias(names []string, writes bool) {
	for _, name := range names {
		t := touch{name, writes}
		if v.aliased[t] || len(name) > maxPathBytes || strings.ContainsRune(name, 0) {
			continue
		}
		alias := &charterv1.Alias{Reads: name}
		if writes {
			alias = &charterv1.Alias{Writes: name}
		}
		v.aliased[t], v.request.Aliases = true, append(v.request.Aliases, alias)
	}
}
