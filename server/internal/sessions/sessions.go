// Package sessions starts, halts and ends the sessions of agents, and runs other use cases' steps
// in them: from memory as a rule, and under the fleet's lock where that is needed.
package sessions

import (
	"context"
	"path"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const maxQuotedBytes = 1024

// Manager runs the life cycle of sessions.
type Manager struct {
	Store  *store.Store
	Lookup auth.Lookup
	Locker Locker
	Runner *Runner
}

// allFleets reads a session whose scope has been checked already.
var allFleets = model.FleetScope{AllFleets: true}

// Get returns a session as it stands.
func (m *Manager) Get(ctx context.Context, id string) (store.SessionState, error) {
	s, err := m.Runner.Read(ctx, Target{SessionID: id})
	if err != nil {
		return store.SessionState{}, err
	}
	return s.SessionState, nil
}

// update changes a session under the lock, and returns it as it then stands.
func (m *Manager) update(ctx context.Context, id string, change func(Locked) error) (changed store.SessionState, _ error) {
	state, err := m.Lookup.Session(ctx, id)
	if err != nil {
		return changed, err
	}
	err = m.Locker.Update(ctx, state, func(l Locked) error {
		if err := change(l); err != nil {
			return err
		}
		changed, err = l.Tx.Session(ctx, allFleets, l.Session.ID)
		return err
	})
	return changed, err
}

// CleanWorkspaceRoot returns the shortest form of a root, which must be absolute if it is given.
func CleanWorkspaceRoot(root string) (string, error) {
	switch {
	case root == "":
		return "", nil
	case !path.IsAbs(root):
		return "", model.Invalid("workspace_root", "must be an absolute path with forward slashes")
	}
	return path.Clean(root), nil
}

// Summarize masks and shortens text that may quote an agent, so that it is fit to store.
func Summarize(masker *mask.Masker, text string) string { return masker.Clip(text, maxQuotedBytes) }
