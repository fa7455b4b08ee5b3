package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/audit"
)

// RecordGap compares the database with the last state that a data folder's server saw of it, and records a gap as
// that server would. It is for commands, and changes nothing in the folder. It ignores the state of another database.
func (s *Store) RecordGap(ctx context.Context, dataDir string) error {
	seen, err := loadLastSeen(audit.SeriesIn(dataDir))
	if err != nil {
		return err
	}
	if origin, err := s.origin(ctx); err != nil || origin != seen.Origin {
		return err
	}
	_, err = s.settle(ctx, seen)
	return err
}

func (r Reader) origin(ctx context.Context) (origin string, _ error) {
	if err := r.db.QueryRow(ctx, `SELECT `+OriginSQL).Scan(&origin); err != nil {
		return "", fmt.Errorf("read the first entry: %w", err)
	}
	return origin, nil
}

// settle makes sure that the ledger tells of whatever it lacks of seen, so that every replica refuses. It returns when an admin accepted that, if one has.
func (s *Store) settle(ctx context.Context, seen lastSeen) (acceptedAt time.Time, _ error) {
	unrecorded, acceptedAt, err := s.gapFrom(ctx, seen)
	if unrecorded == nil {
		return acceptedAt, err
	}
	// This is the replica's own act, whichever caller it runs for.
	ctx = WithPrecondition(DespiteGap(Urgent(ctx)), func(context.Context, Reader) error { return nil })
	err = s.Update(ctx, model.Org, func(tx *Tx) error {
		if unrecorded, acceptedAt, err = tx.gapFrom(ctx, seen); unrecorded == nil {
			return err
		}
		return tx.recordGap(ctx, *unrecorded)
	})
	if err != nil {
		return time.Time{}, fmt.Errorf("record that the database went back: %w", err)
	}
	return acceptedAt, nil
}

// gapFrom returns what the database lacks of seen, unless the ledger tells of that already.
func (r Reader) gapFrom(ctx context.Context, seen lastSeen) (unrecorded *model.GapFound, acceptedAt time.Time, _ error) {
	gaps, err := audit.ReadGaps(ctx, r.db)
	if err != nil {
		return nil, time.Time{}, err
	}
	id := seen.digest()
	if i := slices.IndexFunc(gaps, func(g model.Gap) bool { return slices.Contains(g.IDs, id) }); i >= 0 {
		return nil, gaps[i].AcceptedAt, nil
	}
	found, err := r.lossFrom(ctx, seen)
	if err != nil || len(found.Ledgers) == 0 {
		return nil, time.Time{}, err
	}
	// A replica that was away joins a later acceptance, unless it knows of a lost change that the admin was not shown.
	unshown := slices.Clone(found.Changes)
	for _, gap := range gaps {
		if gap.AcceptedAt.After(seen.At) {
			acceptedAt, unshown = gap.AcceptedAt, slices.DeleteFunc(unshown, gap.Lists)
		}
	}
	if !acceptedAt.IsZero() && len(unshown) == 0 {
		return nil, acceptedAt, nil
	}
	return &found, time.Time{}, nil
}

func (r Reader) lossFrom(ctx context.Context, seen lastSeen) (found model.GapFound, err error) {
	found = model.GapFound{ID: seen.digest(), SeenAt: seen.At.UTC()}
	if found.Changes, err = lacked(ctx, r.db, seen.Changes, entryOfChange); err != nil {
		return found, err
	}
	lost, err := lacked(ctx, r.db, slices.Concat(receiptsOf(seen.Written, nil), receiptsOf(seen.Heads, nil)), func(e Receipt) Receipt { return e })
	if err != nil {
		return found, err
	}
	heads, err := r.Heads(ctx)
	for _, e := range lost {
		if slices.ContainsFunc(found.Ledgers, func(l model.LostLedger) bool { return l.Fleet == e.Fleet }) {
			continue
		}
		ledger := model.LostLedger{Fleet: e.Fleet, SeenSeq: e.Seq, SeenHash: hex.EncodeToString(e.Hash)}
		if i := slices.IndexFunc(heads, func(h Head) bool { return h.Fleet == e.Fleet }); i >= 0 {
			ledger.FoundSeq = heads[i].Seq
		}
		found.Ledgers = append(found.Ledgers, ledger)
	}
	return found, err
}

// recordGap also revokes again the tokens that have come back, which could otherwise read and halt until someone did.
func (tx *Tx) recordGap(ctx context.Context, found model.GapFound) error {
	if _, err := tx.Append(ctx, Entry{Fleet: model.Org, Kind: model.EntryGapFound, Actor: model.System, Body: found}); err != nil {
		return err
	}
	system := model.Principal{Name: model.System, FleetScope: model.FleetScope{AllFleets: true}}
	for _, change := range found.Changes {
		if change.Kind != model.EntryTokenRevoked {
			continue
		}
		_, err := tx.RevokeToken(ctx, system, change.Subject, "it was revoked before the database went back")
		// A token that was also made in the lost time is gone.
		if refusal, ok := errors.AsType[*model.Error](err); err != nil && (!ok || refusal.Kind != model.KindNotFound) {
			return err
		}
	}
	// Each replica then looks again before it commits another decision.
	return tx.NewEpoch(ctx)
}
