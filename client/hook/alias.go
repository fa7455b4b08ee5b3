package hook

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// names returns the file that a name leads to, and its other names. Rules' paths are relative to the
// root that the session started in, so a file of a linked worktree, or of another repository that the
// agent has moved to, is also named by the same path under that root.
func (c *call) names(cwd, name string) (target string, aliases []string) {
	target, aliases = Locate(cwd, name)
	tree, linked := repository(target)
	if tree == "" || tree == c.session.GetWorkspaceRoot() {
		return target, aliases
	}
	if here, _ := repository(realPath(c.Cwd)); linked || tree == here {
		aliases = append(aliases, filepath.Join(c.session.GetWorkspaceRoot(), strings.TrimPrefix(target, tree)))
	}
	return target, aliases
}

// shellAliases returns the other names of the files that the server says a command reads and writes.
func (c *call) shellAliases(explained *charterv1.ExplainActionResponse) (aliases []*charterv1.Alias) {
	for _, name := range c.otherNames(explained.GetWriteTargets()) {
		aliases = append(aliases, &charterv1.Alias{Writes: name})
	}
	for _, name := range c.otherNames(explained.GetReadTargets()) {
		aliases = append(aliases, &charterv1.Alias{Reads: name})
	}
	return aliases
}

// otherNames returns every name of those targets that have more than one.
func (c *call) otherNames(targets []*charterv1.Target) []string {
	var all []string
	for _, target := range targets {
		if target.GetCertainty() == charterv1.Certainty_CERTAINTY_UNKNOWN {
			continue
		}
		if resolved, others := c.names(c.session.GetWorkspaceRoot(), target.GetPath()); len(others) > 0 {
			all = append(append(all, others...), resolved)
		}
	}
	return all
}

// aliasToolFiles completes the check of an MCP call as the proxy would, but with no schema to go by.
func (c *call) aliasToolFiles(ctx context.Context, req *charterv1.CheckActionRequest) (*charterv1.ExplainActionResponse, error) {
	action, root := req.GetAction(), c.session.GetWorkspaceRoot()
	// The server stays in the folder where the host started it, wherever the agent has moved since.
	files := ToolFiles{Folders: Folders{Root: root, Bases: Distinct([]string{action.GetCwd(), root})}, Request: req, Explain: c.explain}
	if here, _ := repository(action.GetCwd()); here != "" {
		files.Trees = []string{here}
	}
	input := action.GetArguments().AsMap()
	eachString(input, func(text string) { files.AddText(text) })
	explained, err := GatherFacts(ctx, action, root, ScriptsOnly(c.explain))
	runs := len(explained.GetRuns()) > 0
	if err != nil || !runs && len(files.Touches(explained)) == 0 {
		return explained, err
	}
	files.AliasBases(runs)
	if _, err := files.AliasFiles(ctx, explained); err != nil {
		return nil, err
	}
	if heeded := WithoutFolder(input, explained); len(heeded) < len(input) {
		_, err = files.AliasFilesWith(ctx, heeded)
	}
	return explained, err
}

// eachString visits the strings in a JSON value, in a fixed order.
func eachString(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, item := range value {
			eachString(item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			eachString(value[key], visit)
		}
	}
}
