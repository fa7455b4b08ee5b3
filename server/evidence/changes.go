package evidence

import (
	"maps"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// change is what a session's writes have left of one path.
type change struct {
	// path is a file, a folder, a glob, or anywhere.
	path string
	// created is set when the first write made the whole file, and gone when the last one took it away.
	created, gone bool
	// pulled is set when each write only fetched the commits of others.
	pulled bool
	// seq is the event of the last write.
	seq int64
}

// changes lists, by path, what the session and its descendants changed after closedSeq. It leaves
// out empty folders, scratch files, a change of branch, and writes that are known to have changed nothing. digest is
// the workspace's now, if known.
func (r *record) changes(closedSeq int64, digest string) []change {
	undone := r.undone(digest)
	byPath := map[string]*change{}
	for i := range r.actions {
		a := &r.actions[i]
		if !a.own || a.lastSeq() <= closedSeq || undone[a] {
			continue
		}
		for file, detail := range a.effectiveWrites {
			kind := detail.Kind
			if kind == model.WriteSwitchesBranch {
				continue
			}
			if byPath[file] == nil {
				byPath[file] = &change{path: file, pulled: true, created: detail.Makes || detail.Extent == "" && kind == model.WriteReplaces}
			}
			byPath[file].pulled = byPath[file].pulled && kind == model.WriteSyncs && a.result != nil && a.result.Facts.FastForward
			byPath[file].gone, byPath[file].seq = kind == model.WriteRemoves || kind == model.WriteMoves, a.seq
		}
	}
	var changes []change
	for _, file := range slices.Sorted(maps.Keys(byPath)) {
		if !r.scratch[file] {
			changes = append(changes, *byPath[file])
		}
	}
	return changes
}

// undone finds the actions that ran wholly between two equal digests of the workspace.
func (r *record) undone(digest string) map[*action]bool {
	firstSeen := map[string]int64{}
	for i := range r.actions {
		if a := &r.actions[i]; a.result != nil && a.result.WorkspaceDigest != "" && firstSeen[a.result.WorkspaceDigest] == 0 {
			firstSeen[a.result.WorkspaceDigest] = a.resultSeq
		}
	}
	undone := map[*action]bool{}
	// Going backwards, the workspace at the event `until` was as it had been at the event `since`.
	since, until := firstSeen[digest], int64(1<<62)
	for i := len(r.actions) - 1; i >= 0; i-- {
		a := &r.actions[i]
		if (since == 0 || a.seq < since) && a.result != nil {
			since, until = firstSeen[a.result.WorkspaceDigest], a.resultSeq
		}
		if since != 0 && a.seq > since && a.result != nil && a.resultSeq <= until {
			undone[a] = true
		}
	}
	return undone
}

// unknownRunners lists the session's commands after closedSeq that look like a test run and that
// no check recognises, newest first.
func (r *record) unknownRunners(closedSeq int64) []string {
	var commands []string
	for _, a := range slices.Backward(r.actions) {
		command := a.decision.Facts.UnknownRunner
		if a.own && a.seq > closedSeq && command != "" && len(commands) < maxListed && !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}
