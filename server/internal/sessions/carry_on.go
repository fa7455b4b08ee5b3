package sessions

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// carryOn returns the entry that makes a root session share the marks and limits of the one that it follows.
// A session that has a past of its own keeps that instead, so that following is no way to shed it.
func (started *Started) carryOn(ctx context.Context, s *Step, followed model.Session) ([]store.Entry, error) {
	session := &started.Session
	if followed.ID == "" || session.ParentID != "" || session.CarriesOn != "" || followed.TreeID() == session.ID {
		return nil, nil
	}
	if !started.Created { // A hook may learn only later where a conversation was forked from.
		has, err := s.DB.HasPast(ctx, *session)
		if err != nil {
			return nil, fmt.Errorf("reading the session's past: %w", err)
		}
		if has {
			return nil, nil
		}
		if _, err := s.Lock(); err != nil {
			return nil, err
		}
	}
	session.CarriesOn = followed.TreeID()
	return []store.Entry{store.CarryOnEntry(*session, s.Caller.Name, session.CarriesOn)}, nil
}
