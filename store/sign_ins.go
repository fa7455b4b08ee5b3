package store

import (
	"context"
	"crypto/sha256"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// WorkloadKey returns the key of the row that stands for some of a workload's tokens. Its last byte
// sets it apart from the key of any secret, so that knowing its parts is no way in.
func WorkloadKey(parts ...string) TokenKey {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return append(sum[:], 'w')
}

// PrincipalOf returns the principal of a person, if they have signed on before.
func (r Reader) PrincipalOf(ctx context.Context, issuer, subject string) (_ model.Principal, found bool, _ error) {
	return pg.Find(ctx, r.db, scanPrincipal,
		`SELECT `+principalColumns+` FROM charter.principals WHERE sign_on ->> 'issuer' = $1 AND sign_on ->> 'subject' = $2`, issuer, subject)
}

// TokenOf returns the token that has a key, whether or not it is still valid.
func (r Reader) TokenOf(ctx context.Context, key TokenKey) (_ model.Token, found bool, _ error) {
	return pg.Find(ctx, r.db, scanToken, `SELECT `+tokenColumns+` FROM charter.tokens WHERE hash = $1`, []byte(key))
}

const tokenIsLive = `tokens.revoked_at IS NULL AND tokens.expires_at > now() AND NOT principals.disabled`

// SignIns lists, by id, the live console sessions, logins and workloads of the principals within scope, or of one of them.
func (r Reader) SignIns(ctx context.Context, scope model.FleetScope, principal, after string, limit int) ([]model.Token, error) {
	return pg.Collect(ctx, r.db, scanToken, principalsTokens+` AND `+tokenIsLive+` AND tokens.kind IS NOT NULL
		AND NOT EXISTS (SELECT FROM charter.tokens AS issuer WHERE issuer.id = tokens.issued_with AND issuer.revoked_at IS NOT NULL)
		AND (tokens.kind <> 'login' OR EXISTS (SELECT FROM charter.leases WHERE token_id = tokens.id AND `+renewable+`))
		AND $3 IN ('', tokens.principal) AND tokens.id > $4 ORDER BY tokens.id LIMIT $5`,
		scope.AllFleets, scope.Fleets, principal, after, limit)
}
