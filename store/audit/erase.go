package audit

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// An erased entry keeps the digest that it had, so the chain holds but no longer vouches for what the entry says. The
// erasure's own entry does, by listing the digest of what is left. Anyone who owns the database can append
// such an entry, so a signed seal covers all the erasures of a ledger.

// Remains is what is left of an entry.
type Remains struct {
	Seq int64
	ledger.Content
	// Digest is that of the entry as it was written.
	Digest [sha256.Size]byte
}

// Erase puts remains in place of their entries, and appends and seals the entry that records it.
// The transaction must hold the fleet's head.
func Erase(ctx context.Context, tx pgx.Tx, key ed25519.PrivateKey, record ledger.Entry, remains []Remains) error {
	// A rotation of the key needs this head too, so none can come between this check and the commit.
	recorded, _, err := recordedKey(ctx, tx)
	if err != nil {
		return err
	}
	if err := recorded.require(publicHalf(key)); err != nil {
		return err
	}
	var by int64
	if err := tx.QueryRow(ctx, `SELECT seq + 1 FROM charter.heads WHERE fleet = $1`, record.Fleet).Scan(&by); err != nil {
		return fmt.Errorf("read the head: %w", err)
	}
	var seqs []int64
	var lines, bodies, attachments []string
	for _, r := range remains {
		r.Body = ledger.Mark{By: by, Digest: r.Digest}.On(r.Body)
		seqs, lines = append(seqs, r.Seq), append(lines, erasedLine(r.Seq, r.Content.Digest()))
		bodies, attachments = append(bodies, string(r.Body)), append(attachments, r.Attachment)
	}
	record.Kind, record.Attachment = model.EntryTextErased, strings.Join(lines, "\n")
	if _, err := ledger.Append(ctx, tx, record); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		UPDATE charter.ledger SET body = erased.body::json, attachment = nullif(erased.attachment, '')
		FROM unnest($2::bigint[], $3::text[], $4::text[]) AS erased (seq, body, attachment)
		WHERE fleet = $1 AND ledger.seq = ANY ($2) AND ledger.seq = erased.seq`, record.Fleet, seqs, bodies, attachments)
	if err != nil {
		return fmt.Errorf("replace the entries: %w", err)
	}
	return extendSeal(ctx, tx, key, record.Fleet, by)
}

// erasedLine is how an erasure lists an entry.
func erasedLine(seq int64, remains [sha256.Size]byte) string {
	return fmt.Sprintf("%d %x", seq, remains)
}

// explainErased marks the erased entries that their erasure lists as they now are.
func explainErased(ctx context.Context, tx pgx.Tx, fleet string, entries []storedEntry) error {
	var erasures []int64
	for _, e := range entries {
		if e.erasedBy != 0 && !slices.Contains(erasures, e.erasedBy) {
			erasures = append(erasures, e.erasedBy)
		}
	}
	if len(erasures) == 0 {
		return nil
	}
	listedBy := map[string]int64{}
	rows, _ := tx.Query(ctx, `
		SELECT seq, coalesce(attachment, '') FROM charter.ledger WHERE fleet = $1 AND seq = ANY ($2) AND kind || '' = 'text_erased'`,
		fleet, erasures) // The rows report the error too.
	var seq int64
	var list string
	_, err := pgx.ForEachRow(rows, []any{&seq, &list}, func() error {
		for line := range strings.SplitSeq(list, "\n") {
			listedBy[line] = seq
		}
		return nil
	})
	for i := range entries {
		if e := &entries[i]; e.erasedBy != 0 {
			e.explained = listedBy[erasedLine(e.seq, e.remains)] == e.erasedBy
		}
	}
	return err
}

// seal is a signed digest of all the erasures of a ledger. That of a ledger with none is zero, and unsigned.
type seal struct {
	Fleet             string
	Digest, Signature []byte
}

func (s seal) signedText() []byte {
	return fmt.Appendf(nil, "charter erasures v1\n%q %x\n", s.Fleet, s.Digest)
}

func (s seal) signedBy(key ed25519.PublicKey) bool {
	return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, s.signedText(), s.Signature)
}

func (s *seal) add(erasure storedEntry) {
	sum := sha256.Sum256(slices.Concat(s.Digest, binary.BigEndian.AppendUint64(nil, uint64(erasure.seq)), erasure.remains[:]))
	s.Digest = sum[:]
}

const selectSeals = `SELECT fleet, digest, signature FROM charter.erasure_seals`

func readSeal(ctx context.Context, db pg.Querier, fleet string) (seal, bool, error) {
	stored, found, err := pg.Find(ctx, db, pgx.RowToStructByPos[seal], selectSeals+` WHERE fleet = $1`, fleet)
	if !found {
		stored = seal{Fleet: fleet, Digest: zeroHash}
	}
	return stored, found, err
}

// extendSeal adds one erasure to what the key has signed before, so that it never signs one that was slipped in.
func extendSeal(ctx context.Context, tx pgx.Tx, key ed25519.PrivateKey, fleet string, seq int64) error {
	s, found, err := readSeal(ctx, tx, fleet)
	if err != nil {
		return err
	}
	if found && !s.signedBy(publicHalf(key)) {
		return model.Refuse(model.KindDataLoss, "LEDGER_BROKEN", "the earlier erasures of ledger %q do not bear the signing key's signature; run charter audit verify", fleet)
	}
	erasure, _, err := pg.Find(ctx, tx, scanEntry, selectEntries+` WHERE fleet = $1 AND seq = $2`, fleet, seq)
	if err != nil {
		return err
	}
	s.add(erasure)
	_, err = tx.Exec(ctx, `
		INSERT INTO charter.erasure_seals (fleet, digest, signature) VALUES ($1, $2, $3) ON CONFLICT (fleet) DO UPDATE SET digest = $2, signature = $3`,
		fleet, s.Digest, ed25519.Sign(key, s.signedText()))
	return err
}

// checkSeal returns a fault unless the ledger's erasures are exactly those that the key signed.
func (a *Auditor) checkSeal(ctx context.Context, req Request, fleet string) (faults []Fault, _ error) {
	err := pgx.BeginTxFunc(ctx, a.pool, snapshot, func(tx pgx.Tx) error {
		stored, found, err := readSeal(ctx, tx, fleet)
		if err != nil {
			return err
		}
		erasures, err := pg.Collect(ctx, tx, scanEntry, selectEntries+` WHERE fleet = $1 AND kind = 'text_erased' ORDER BY seq`, fleet)
		if err != nil || !found && len(erasures) == 0 {
			return err
		}
		computed := seal{Fleet: fleet, Digest: zeroHash, Signature: stored.Signature}
		for _, erasure := range erasures {
			computed.add(erasure)
		}
		key, err := req.PublicKey()
		if err != nil {
			// With no trusted key there is no checkpoint either, so the ledger is all that there is to go by.
			recorded, _, err := recordedKey(ctx, tx)
			if err != nil {
				return err
			}
			key = recorded.key()
		}
		if !slices.Equal(computed.Digest, stored.Digest) || !computed.signedBy(key) {
			faults = []Fault{{Message: fmt.Sprintf("the erasures are not the ones that key %x signed: one was forged, edited or removed", key)}}
		}
		return nil
	})
	return faults, err
}

// signSealsAgain leaves a forged seal as it is, so that it goes on failing verification.
func signSealsAgain(ctx context.Context, tx pgx.Tx, old ed25519.PublicKey, next ed25519.PrivateKey) error {
	seals, err := pg.Collect(ctx, tx, pgx.RowToStructByPos[seal], selectSeals)
	for _, s := range seals {
		if err == nil && s.signedBy(old) {
			_, err = tx.Exec(ctx, `UPDATE charter.erasure_seals SET signature = $2 WHERE fleet = $1`, s.Fleet, ed25519.Sign(next, s.signedText()))
		}
	}
	return err
}
