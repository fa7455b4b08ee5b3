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
	origin, err := s.origin(ctx)
	if err == nil && origin == seen.Origin {
		_, err = s.settle(ctx, seen)
	}
	if err != nil {
		return err
	}
	// A replica may have recorded the gap while a dump was still being loaded, before the tokens were there to revoke.
	gaps, err := audit.ReadGaps(ctx, s.pool)
	if err != nil || len(gaps) == 0 || gaps[len(gaps)-1].Accepted != nil {
		return err
	}
	return s.Update(ctx, model.Org, func(tx *Tx) error { return tx.repeatRemovals(ctx, gaps[len(gaps)-1].Changes) })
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
	// An empty ledger may be awaiting a restore, which an entry would spoil. The replica refuses meanwhile.
	var begun bool
	if err := r.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM charter.ledger WHERE fleet = '@org')`).Scan(&begun); !begun {
		return nil, time.Time{}, err
	}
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

func (tx *Tx) recordGap(ctx context.Context, found model.GapFound) error {
	if _, err := tx.Append(ctx, Entry{Fleet: model.Org, Kind: model.EntryGapFound, Actor: model.System, Body: found}); err != nil {
		return err
	}
	if err := tx.repeatRemovals(ctx, found.Changes); err != nil {
		return err
	}
	// Each replica then looks again before it commits another decision.
	return tx.NewEpoch(ctx)
}

// repeatRemovals takes away again the tokens, principals and webhooks that have come back, since those can read,
// halt or be sent messages while the gap is open. One that took the name after the change is another, and stays.
func (tx *Tx) repeatRemovals(ctx context.Context, lost []model.LostChange) error {
	const reason = "repeated, because the database went back"
	system := model.Principal{Name: model.System, FleetScope: model.FleetScope{AllFleets: true}}
	for _, change := range lost {
		var err error
		switch change.Kind {
		case model.EntryTokenRevoked:
			_, err = tx.RevokeToken(ctx, system, change.Subject, reason)
		case model.EntryPrincipalDisabled:
			var p model.Principal
			if p, err = tx.Principal(ctx, system.FleetScope, change.Subject); err == nil && !p.Disabled && !p.CreatedAt.After(change.OccurredAt) {
				err = tx.disableUnlessLastAdmin(ctx, p, reason)
			}
		case model.EntryWebhookDeleted:
			var d Destination
			if d, err = tx.Destination(ctx, system.FleetScope, change.Subject); err == nil && !d.CreatedAt.After(change.OccurredAt) {
				_, err = tx.DeleteWebhook(ctx, model.System, d, reason)
			}
		default:
		}
		// What was also made in the lost time is gone.
		if refusal, ok := errors.AsType[*model.Error](err); err != nil && (!ok || refusal.Kind != model.KindNotFound) {
			return err
		}
	}
	return nil
}

// disableUnlessLastAdmin spares one whose successor was lost too, or nobody could be issued a token again.
func (tx *Tx) disableUnlessLastAdmin(ctx context.Context, p model.Principal, reason string) error {
	var another bool
	err := tx.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM charter.principals WHERE role = $1 AND all_fleets AND NOT disabled AND name <> $2)`,
		model.RoleAdmin, p.Name).Scan(&another)
	if err != nil || !another && p.Role == model.RoleAdmin && p.AllFleets {
		return err
	}
	p.Disabled = true
	return tx.UpdatePrincipal(ctx, model.System, p, reason)
}
