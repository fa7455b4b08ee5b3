package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/store/internal/pg"
)

// ErrHeld means that a group was not appended, because a transaction is holding its fleet's head
// for longer than the other fleets of a commit should wait.
var ErrHeld = errors.New("the fleet's head is held")

// heldHeads are the fleets whose heads may have made a commit give up waiting.
type heldHeads map[string]bool

// appendUnlessHeld calls commit with the groups whose heads are free, and gives the others ErrHeld.
func (h heldHeads) appendUnlessHeld(ctx context.Context, conn *pgx.Conn, groups []*group, commit func([]*group) error) (err error) {
	for {
		if groups, err = h.skipHeld(ctx, conn, groups); err != nil {
			return fmt.Errorf("look for held heads: %w", err)
		}
		if len(groups) == 0 {
			return nil
		}
		if err := commit(groups); !pg.HasState(err, pg.LockNotAvailable) {
			return err
		}
		for _, g := range groups {
			h[g.fleet] = true
		}
	}
}

func (h heldHeads) skipHeld(ctx context.Context, conn *pgx.Conn, groups []*group) (free []*group, _ error) {
	isHeld := func(g *group) bool { return h[g.fleet] }
	if len(h) == 0 || !slices.ContainsFunc(groups, isHeld) {
		return groups, nil
	}
	stillHeld, err := pg.Collect(ctx, conn, pgx.RowTo[string], `
		SELECT fleet FROM charter.heads WHERE fleet = ANY ($1)
		EXCEPT SELECT * FROM (SELECT fleet FROM charter.heads WHERE fleet = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED) AS free`,
		slices.Collect(maps.Keys(h)))
	if err != nil {
		return nil, err
	}
	clear(h)
	for _, fleet := range stillHeld {
		h[fleet] = true
	}
	for _, g := range groups {
		if isHeld(g) {
			g.fail(ErrHeld)
		} else {
			free = append(free, g)
		}
	}
	return free, nil
}
