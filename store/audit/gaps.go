package audit

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// GapIsOpen is SQL that holds while a gap awaits an admin.
const GapIsOpen = `(SELECT coalesce(max(seq), 0) FROM charter.ledger WHERE kind = 'gap_found' AND fleet = '@org') >
	(SELECT coalesce(max(seq), 0) FROM charter.ledger WHERE kind = 'gap_accepted' AND fleet = '@org')`

// OpenGap is the message of the fault that verification reports meanwhile.
const OpenGap = "the database went back, and no admin has accepted that; see charter audit gaps"

// Gaps returns each time that the database went back, the oldest first. Only the last can be open.
func (a *Auditor) Gaps(ctx context.Context) ([]model.Gap, error) { return ReadGaps(ctx, a.pool) }

// ReadGaps is Gaps for package store, which reads them under a lock.
func ReadGaps(ctx context.Context, db pg.Querier) (gaps []model.Gap, _ error) {
	type entry struct {
		Kind       model.EntryKind
		OccurredAt time.Time
		Body       []byte
	}
	entries, err := pg.Collect(ctx, db, pgx.RowToStructByPos[entry], `
		WITH marks AS MATERIALIZED (SELECT * FROM charter.ledger WHERE kind IN ('gap_found', 'gap_accepted') AND fleet = '@org')
		SELECT kind, occurred_at, body FROM marks ORDER BY seq`)
	if err != nil {
		return nil, fmt.Errorf("read the gaps: %w", err)
	}
	// An altered body reads as an empty one, and verification names it.
	for _, e := range entries {
		if len(gaps) == 0 || e.Kind == model.EntryGapFound && gaps[len(gaps)-1].Accepted != nil {
			gaps = append(gaps, model.Gap{FoundAt: e.OccurredAt})
		}
		if last := &gaps[len(gaps)-1]; e.Kind == model.EntryGapFound {
			var found model.GapFound
			_ = json.Unmarshal(e.Body, &found)
			last.Add(found)
		} else {
			last.Accepted, last.AcceptedAt = &model.GapAccepted{}, e.OccurredAt
			_ = json.Unmarshal(e.Body, last.Accepted)
		}
	}
	return gaps, nil
}

// acceptance is an entry that accepts a gap, with the hash of the entry before it.
type acceptance struct {
	model.GapAccepted
	after []byte
}

func (c acceptance) signedText() []byte {
	return fmt.Appendf(nil, "charter gap v1\n%d %x\n", c.SignedAt.UnixNano(), c.after)
}

func (c acceptance) signedBy(publicKey string) bool {
	signature, err := hex.DecodeString(c.Signature)
	return err == nil && signedWith(publicKey, c.signedText(), signature)
}

// signedWith verifies a signature against a key in hex.
func signedWith(publicKey string, text, signature []byte) bool {
	key, err := hex.DecodeString(publicKey)
	return err == nil && len(key) == ed25519.PublicKeySize && ed25519.Verify(key, text, signature)
}

func latestAcceptance(ctx context.Context, db pg.Querier) (acceptance, error) {
	latest, _, err := pg.Find(ctx, db, func(row pgx.CollectableRow) (c acceptance, err error) {
		var body []byte
		err = row.Scan(&body, &c.after)
		_ = json.Unmarshal(body, &c.GapAccepted) // An altered entry has no signature that holds.
		return c, err
	}, `
		SELECT body, (SELECT hash FROM charter.ledger WHERE fleet = '@org' AND seq = accepted.seq - 1)
		FROM charter.ledger AS accepted WHERE kind = 'gap_accepted' AND fleet = '@org' ORDER BY seq DESC LIMIT 1`)
	return latest, err
}

// Supersedes reports whether a gap was accepted after a checkpoint by one who holds its key, or the trusted one. The
// database's owner can append an acceptance too, and that alone must not put a rewritten history beyond the checkpoints.
func (a *Auditor) Supersedes(ctx context.Context, c *Checkpoint, trusted ed25519.PublicKey) (bool, error) {
	latest, err := latestAcceptance(ctx, a.pool)
	return latest.SignedAt.After(c.CreatedAt) && (latest.signedBy(c.PublicKey) || latest.signedBy(hex.EncodeToString(trusted))), err
}

// PrivateKey returns the key, whichever one a ledger names. It never makes one.
func (s KeySource) PrivateKey() (ed25519.PrivateKey, error) {
	key, err := s.read()
	if err != nil {
		return nil, s.explain(err)
	}
	return key, nil
}

// AcceptGap closes the open gap for every replica, and returns it. It takes the database's own credentials and no
// token, since a gap can bring back any token. Key may be nil; the acceptance can then be repeated with one.
func (a *Auditor) AcceptGap(ctx context.Context, key ed25519.PrivateKey, reason string) (gap model.Gap, _ error) {
	err := a.lockOrg(ctx, func(tx pgx.Tx) error {
		gaps, err := ReadGaps(ctx, tx)
		if err != nil {
			return err
		}
		latest, err := latestAcceptance(ctx, tx)
		if err != nil {
			return err
		}
		if len(gaps) == 0 || gaps[len(gaps)-1].Accepted != nil && (key == nil || latest.signedBy(hex.EncodeToString(publicHalf(key)))) {
			return model.Refuse(model.KindPrecondition, "NO_GAP", "no gap awaits acceptance in this database")
		}
		next := acceptance{GapAccepted: model.GapAccepted{Reason: reason, SignedAt: time.Now().UTC()}}
		err = tx.QueryRow(ctx, `SELECT session_user, hash, now() FROM charter.heads WHERE fleet = '@org'`).Scan(&next.DatabaseRole, &next.after, &gaps[len(gaps)-1].AcceptedAt)
		if err != nil {
			return fmt.Errorf("read the head: %w", err)
		}
		if key != nil {
			next.Signature = hex.EncodeToString(ed25519.Sign(key, next.signedText()))
		}
		gap = gaps[len(gaps)-1]
		gap.Accepted = &next.GapAccepted
		_, err = ledger.Append(ctx, tx, ledger.Entry{Fleet: model.Org, Kind: model.EntryGapAccepted, Actor: model.System, Body: next.GapAccepted})
		return err
	})
	return gap, err
}

// reconcileGaps counts the accepted gaps, and takes an open one for a fault.
func (a *Auditor) reconcileGaps(ctx context.Context, v *Verification) error {
	gaps, err := a.Gaps(ctx)
	for _, gap := range gaps {
		if gap.Accepted != nil {
			v.GapsAccepted++
		} else {
			v.Faults = append(v.Faults, Fault{Message: OpenGap})
		}
	}
	return err
}
