package hook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// maxScriptBytes is the API's bound on one file, and maxAllScriptBytes this package's on those of one action.
	maxScriptBytes    = 256 << 10
	maxAllScriptBytes = 1 << 20
	// maxFactRounds bounds how often the server may ask again, as it does when one script runs another.
	maxFactRounds = 8
)

// Explainer asks the server about an action.
type Explainer func(context.Context, *charterv1.Action) (*charterv1.ExplainActionResponse, error)

// StandingFacts returns the facts that go with every action, unasked.
func StandingFacts() *charterv1.LocalFacts {
	facts := &charterv1.LocalFacts{}
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		facts.Home = filepath.ToSlash(realPath(home))
	}
	return facts
}

// GatherFacts adds to an action the facts of this machine that the server asks for, and returns
// what the server says of the action with them. root is the workspace's absolute path.
func GatherFacts(ctx context.Context, action *charterv1.Action, root string, explain Explainer) (*charterv1.ExplainActionResponse, error) {
	if action.GetFacts() == nil {
		action.Facts = StandingFacts()
	}
	m := newMachine(action, root)
	for round := 0; ; round++ {
		explained, err := explain(ctx, action)
		if err != nil || explained.GetWantedFacts() == nil || round == maxFactRounds {
			return explained, err
		}
		m.answer(ctx, explained.GetWantedFacts())
		proto.Merge(action.GetFacts(), explained.GetWantedFacts())
	}
}

// ScriptsOnly is for a command that may run on another machine. The state of git and of the folders here must not relax its verdict.
func ScriptsOnly(explain Explainer) Explainer {
	return func(ctx context.Context, action *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
		explained, err := explain(ctx, action)
		if files := explained.GetWantedFacts().GetFiles(); len(files) > 0 {
			explained.WantedFacts = &charterv1.LocalFacts{Files: files}
		} else if err == nil {
			explained.WantedFacts = nil
		}
		return explained, err
	}
}

// machine answers the server's questions about one action.
type machine struct {
	cwd string
	// roots are the folders from which a rule's paths may start: the workspace, and any other tree that the action runs in.
	roots []string
	sent  int
}

func newMachine(action *charterv1.Action, root string) *machine {
	m := &machine{cwd: root, roots: []string{root}}
	m.cwd = m.path(action.GetCwd())
	if tree, _ := repository(m.cwd); tree != "" && tree != root {
		m.roots = append(m.roots, tree)
	}
	return m
}

// path returns the file that the server means by a name.
func (m *machine) path(name string) string {
	if rest, ok := strings.CutPrefix(name+"/", "~/"); ok {
		home, _ := os.UserHomeDir() // With none, the path leads nowhere.
		return filepath.Join(home, separator, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.cwd, name)
}

// answer fills in what it can find out. Any failure leaves an answer empty, which relaxes nothing.
func (m *machine) answer(ctx context.Context, wanted *charterv1.LocalFacts) {
	for _, file := range wanted.GetFiles() {
		text, err := readScript(m.path(file.GetPath()))
		if file.Missing = errors.Is(err, fs.ErrNotExist); m.sent+len(text) <= maxAllScriptBytes {
			file.Text, m.sent = text, m.sent+len(text)
		}
	}
	for _, path := range wanted.GetPaths() {
		path.Missing = !slices.ContainsFunc(m.roots, func(root string) bool { return mayExist(root, path.GetPath()) })
	}
	for _, branch := range wanted.GetBranches() {
		answerBranch(ctx, m.path(branch.GetDir()), branch)
	}
	for _, remotes := range wanted.GetRemotes() {
		remotes.Remotes = listRemotes(ctx, m.path(remotes.GetDir()))
	}
	for _, changes := range wanted.GetChanges() {
		changes.None = hasNoChanges(ctx, m.path(changes.GetDir()), changes)
	}
	answerSearches(ctx, m.path, wanted.GetSearches())
}

// readScript returns the text of a regular file, or "" for one that is too large or is no text.
func readScript(name string) (string, error) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptBytes {
		return "", err
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxScriptBytes+1))
	if err != nil || len(data) > maxScriptBytes || bytes.IndexByte(data, 0) >= 0 {
		return "", err
	}
	return strings.ToValidUTF8(strings.TrimPrefix(string(data), "\ufeff"), "?"), nil
}

// mayExist reports whether a path may be there in any case of its letters, since rules ignore case.
func mayExist(dir, path string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return true
	}
	name, rest, deeper := strings.Cut(path, "/")
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return strings.EqualFold(entry.Name(), name) && (!deeper || mayExist(filepath.Join(dir, entry.Name()), rest))
	})
}

// gatherFacts is GatherFacts for a shell call of the host's.
func (c *call) gatherFacts(ctx context.Context, req *charterv1.CheckActionRequest) (*charterv1.ExplainActionResponse, error) {
	action, root := req.GetAction(), c.session.GetWorkspaceRoot()
	explained, err := GatherFacts(ctx, action, root, c.explain)
	if err != nil {
		return nil, err
	}
	facts := action.GetFacts()
	if len(facts.GetBranches())+len(facts.GetChanges())+len(facts.GetRemotes()) == 0 && !slices.ContainsFunc(slices.Concat(explained.GetReadTargets(), explained.GetWriteTargets()), isSweep) {
		return explained, nil
	}
	// The action is also judged under its folder's other names, as in a worktree, and that may raise other questions.
	for _, alias := range req.GetAliases() {
		other, err := c.explain(ctx, &charterv1.Action{Tool: action.GetTool(), Command: action.GetCommand(), Cwd: alias.GetCwd(), Facts: facts})
		if err != nil {
			return nil, err
		}
		if wanted := other.GetWantedFacts(); wanted != nil {
			wanted.Files = nil // They would be those of another tree.
			newMachine(action, root).answer(ctx, wanted)
			proto.Merge(facts, wanted)
		}
	}
	return explained, nil
}

func isSweep(target *charterv1.Target) bool {
	return target.GetRecursive() || target.GetCertainty() != charterv1.Certainty_CERTAINTY_EXACT
}
