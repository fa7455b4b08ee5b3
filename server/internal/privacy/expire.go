package privacy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	// ExpiryInterval is how often Expire should run.
	ExpiryInterval = time.Minute
	// expiryBudget ends a run before its caller's deadline. The next one carries on.
	expiryBudget = 30 * time.Second
)

// errSettingMoved stops a batch that was chosen under an earlier revision's setting.
var errSettingMoved = errors.New("another revision is live")

// Expire erases the text that is older than each fleet's privacy.retention. The fleets take turns, a batch each.
func (e *Eraser) Expire(ctx context.Context) error {
	fleets, failures := e.Store.Fleets(ctx, model.FleetScope{AllFleets: true}, "", 0)
	for began := time.Now(); len(fleets) > 0 && time.Since(began) < expiryBudget; fleets = fleets[1:] {
		switch more, err := e.expireBatch(ctx, fleets[0]); {
		case errors.Is(err, errSettingMoved):
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("in fleet %s: %w", fleets[0].Name, err))
		case more:
			fleets = append(fleets, fleets[0])
		}
	}
	return failures
}

func (e *Eraser) expireBatch(ctx context.Context, fleet model.Fleet) (more bool, _ error) {
	compiled, err := e.Revisions.Get(ctx, fleet.Revision)
	if err != nil || compiled == nil || compiled.Privacy.Retention == 0 {
		return false, err
	}
	erasure := store.Erasure{Fleet: fleet.Name, Actor: model.System, Key: e.signingKey(ctx, model.System), Record: model.TextErased{
		Scope: model.EraseExpired, Reason: fmt.Sprintf("privacy.retention is %s in revision %d", compiled.Privacy.RetentionText(), fleet.Revision.Number),
	}}
	return e.Store.EraseExpired(store.WithPrecondition(ctx, func(ctx context.Context, db store.Reader) error {
		now, err := db.Fleet(ctx, fleet.Name)
		if err == nil && now.Revision.Number != fleet.Revision.Number {
			return errSettingMoved
		}
		return err
	}), erasure, compiled.Privacy.Retention)
}
