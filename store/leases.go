package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// ErrLapsed refuses a token that its provider has not confirmed lately. A renewal may yet mend that.
var ErrLapsed = model.Refuse(model.KindUnauthenticated, "SIGN_ON_LAPSED",
	"the identity provider has not confirmed this sign-on lately: try again once it answers, or sign on again with `charter login`")

// renewable holds until a lease has gone unused for a month.
const renewable = `leases.grace_until > now() - interval '30 days'`

// LeaseTerms are the times of a lease that a provider has just confirmed.
type LeaseTerms struct {
	model.Lease
	// GraceUntil is how far the lease can be stretched while the provider is away.
	GraceUntil time.Time
}

// refreshCipher seals a provider's refresh token under the secret of the token that it renews. The
// database has only that secret's hash, so a copy of the database renews nothing.
func refreshCipher(secret string) cipher.AEAD {
	// None of these can fail with a key of this size.
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "charter refresh token", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// StartLease makes a new token depend on its provider.
func (tx *Tx) StartLease(ctx context.Context, tokenID, secret, refreshToken string, terms LeaseTerms) error {
	_, err := tx.db.Exec(ctx, `
		INSERT INTO charter.leases (token_id, refresh_token, renew_at, usable_until, grace_until) VALUES ($1, $2, $3, $4, $5)`,
		tokenID, refreshCipher(secret).Seal(nil, nil, []byte(refreshToken), nil), terms.RenewAt, terms.Until, terms.GraceUntil)
	return err
}

// Renewal is the sole right, for a while, to spend a lease's refresh token. A provider that sees one
// spent twice takes it for stolen, and ends the sign-on.
type Renewal struct {
	TokenID, Subject, RefreshToken string
	Kind                           model.TokenKind

	db     pg.Querier
	secret string
}

// leaseOf selects the lease of the live token whose key is $1, if its person is of the issuer $2.
const leaseOf = `
	FROM charter.tokens JOIN charter.principals ON principals.name = tokens.principal
	WHERE tokens.hash = $1 AND leases.token_id = tokens.id AND principals.sign_on ->> 'issuer' = $2 AND ` + tokenIsLive + ` AND ` + renewable

// ClaimRenewal claims a lease that is due, unless a claim on it stands.
func (s *Store) ClaimRenewal(ctx context.Context, secret, issuer string, until time.Time) (_ Renewal, claimed bool, _ error) {
	return pg.Find(ctx, s.db, func(row pgx.CollectableRow) (Renewal, error) {
		r, sealed := Renewal{db: s.db, secret: secret}, []byte(nil)
		if err := row.Scan(&r.TokenID, &r.Kind, &r.Subject, &sealed); err != nil {
			return r, err
		}
		plain, err := refreshCipher(secret).Open(nil, nil, sealed, nil)
		if err != nil {
			return r, fmt.Errorf("open the refresh token of %s: %w", r.TokenID, err)
		}
		r.RefreshToken = string(plain)
		return r, nil
	}, `UPDATE charter.leases SET claimed_until = $4 `+leaseOf+` AND renew_at <= $3 AND claimed_until <= $3
		RETURNING tokens.id, tokens.kind, principals.sign_on ->> 'subject', refresh_token`, []byte(KeyOf(secret)), issuer, time.Now(), until)
}

// RenewalClaimed reports whether some replica is renewing a token's lease.
func (r Reader) RenewalClaimed(ctx context.Context, secret string) (claimed bool, err error) {
	err = r.db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM charter.leases JOIN charter.tokens ON id = token_id WHERE hash = $1 AND claimed_until > $2)`,
		[]byte(KeyOf(secret)), time.Now()).Scan(&claimed)
	return claimed, err
}

// StretchLease lets a token be used while its renewal takes long, and reports whether its grace allows that.
func (s *Store) StretchLease(ctx context.Context, secret, issuer string, until time.Time) (bool, error) {
	tag, err := s.db.Exec(ctx, `UPDATE charter.leases SET usable_until = greatest(usable_until, least(grace_until, $4)) `+leaseOf+` AND grace_until > $3`,
		[]byte(KeyOf(secret)), issuer, time.Now(), until)
	return tag.RowsAffected() > 0, err
}

// Keep stores the refresh token that has taken the place of the spent one.
func (r Renewal) Keep(ctx context.Context, refreshToken string) error {
	_, err := r.db.Exec(ctx, `UPDATE charter.leases SET refresh_token = $2 WHERE token_id = $1`,
		r.TokenID, refreshCipher(r.secret).Seal(nil, nil, []byte(refreshToken), nil))
	return err
}

// Confirm ends a renewal that the provider granted.
func (r Renewal) Confirm(ctx context.Context, terms LeaseTerms) error {
	_, err := r.db.Exec(ctx, `
		UPDATE charter.leases SET renew_at = $2, usable_until = $3, grace_until = $4, claimed_until = '-infinity' WHERE token_id = $1`,
		r.TokenID, terms.RenewAt, terms.Until, terms.GraceUntil)
	return err
}

// Postpone ends a renewal that got no answer. The lease holds as given, but never beyond its grace.
func (r Renewal) Postpone(ctx context.Context, lease model.Lease) error {
	_, err := r.db.Exec(ctx, `
		UPDATE charter.leases SET renew_at = $2, usable_until = least(grace_until, $3), claimed_until = '-infinity' WHERE token_id = $1`,
		r.TokenID, lease.RenewAt, lease.Until)
	return err
}
