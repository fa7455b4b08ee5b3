package audit

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Checkpoint is a signed statement of where ledgers stood, to be kept outside the database.
type Checkpoint struct {
	Heads     []ledger.Receipt
	CreatedAt time.Time
	// PublicKey is in hex.
	PublicKey string
	Signature []byte
}

func (c Checkpoint) signedText() []byte {
	text := fmt.Appendf(nil, "charter checkpoint v1\n%d\n", c.CreatedAt.UnixNano())
	for _, head := range c.Heads {
		text = fmt.Appendf(text, "%q %d %x\n", head.Fleet, head.Seq, head.Hash)
	}
	return text
}

// Checkpoint signs the present heads of the ledgers within scope.
func (a *Auditor) Checkpoint(ctx context.Context, scope model.FleetScope, key ed25519.PrivateKey) (Checkpoint, error) {
	heads, err := pg.Collect(ctx, a.pool, pgx.RowToStructByPos[ledger.Receipt],
		`SELECT fleet, seq, hash FROM charter.heads WHERE $1 OR fleet = ANY ($2) ORDER BY fleet`, scope.AllFleets, scope.Fleets)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("read the heads: %w", err)
	}
	checkpoint := Checkpoint{Heads: heads, CreatedAt: time.Now(), PublicKey: hex.EncodeToString(publicHalf(key))}
	checkpoint.Signature = ed25519.Sign(key, checkpoint.signedText())
	return checkpoint, nil
}

// signedHeads returns the heads of the request's checkpoint by fleet, provided that the trusted key
// signed it, or a key that the trusted one replaced.
func (a *Auditor) signedHeads(ctx context.Context, req Request) (map[string]ledger.Receipt, error) {
	c := req.Checkpoint
	if c == nil {
		var err error
		if c, err = a.inForce(ctx, req.Series, req.PublicKey); c == nil {
			return nil, err
		}
	}
	trusted, err := req.PublicKey()
	if err != nil {
		return nil, err
	}
	recorded, _, err := recordedKey(ctx, a.pool)
	if err != nil {
		return nil, err
	}
	accepted := append(recorded.formerKeysSignedBy(trusted), hex.EncodeToString(trusted))
	key, malformed := hex.DecodeString(c.PublicKey)
	if malformed != nil || len(key) != ed25519.PublicKeySize || !slices.Contains(accepted, hex.EncodeToString(key)) {
		return nil, model.Refuse(model.KindPrecondition, "SIGNING_KEY_DIFFERS",
			"the checkpoint names key %q, which is neither the trusted key, %x, nor one that it replaced", c.PublicKey, trusted)
	}
	if !ed25519.Verify(key, c.signedText(), c.Signature) {
		return nil, model.Invalid("checkpoint", "does not match its signature: it was altered")
	}
	heads := map[string]ledger.Receipt{}
	for _, head := range c.Heads {
		heads[head.Fleet] = head
	}
	return heads, nil
}
