package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// secretPrefix lets scanners, and Charter's own masking, tell a token from other text.
const secretPrefix = "charter_"

const tokenColumns = `tokens.id, tokens.principal, tokens.description, coalesce(tokens.session_id::text, ''),
	tokens.created_at, tokens.expires_at, tokens.revoked_at, coalesce(tokens.role, ''),
	coalesce(tokens.issued_by, CASE WHEN tokens.session_id IS NOT NULL THEN tokens.principal END, (
		SELECT actor FROM charter.ledger WHERE fleet = '@org' AND kind = 'token_created' AND body ->> 'id' = tokens.id LIMIT 1), '')`

func tokenFields(t *model.Token) []any {
	return []any{&t.ID, &t.Principal, &t.Description, &t.SessionID, &t.CreatedAt, &t.ExpiresAt, &t.RevokedAt, &t.Role, &t.IssuedBy}
}

func scanToken(row pgx.CollectableRow) (token model.Token, err error) {
	err = row.Scan(tokenFields(&token)...)
	return token, err
}

// hashSecret needs no salt or stretching: a secret is 130 random bits.
func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

const authenticateSQL = `
	SELECT ` + principalColumns + `, ` + tokenColumns + `, coalesce(tokens.fleet, ''),
	       issuer.revoked_at IS NOT NULL, coalesce(issuer.role, ''), ` + accessEpoch + `
	FROM charter.tokens JOIN charter.principals ON principals.name = tokens.principal
	LEFT JOIN LATERAL (SELECT revoked_at, role FROM charter.tokens AS issuer WHERE issuer.id = tokens.issued_with LIMIT 1) AS issuer ON true
	WHERE tokens.hash = $1`

// Authenticate returns the caller that a secret proves, as of now.
func (r Reader) Authenticate(ctx context.Context, secret string) (model.Caller, error) {
	var agentFleet string
	var issuerRevoked bool
	var issuerRole model.Role
	caller, found, err := pg.Find(ctx, r.db, func(row pgx.CollectableRow) (c model.Caller, err error) {
		fields := append(principalFields(&c.Principal), tokenFields(&c.Token)...)
		err = row.Scan(append(fields, &agentFleet, &issuerRevoked, &issuerRole, &c.AccessEpoch)...)
		return c, err
	}, authenticateSQL, hashSecret(secret))

	isAgent := agentFleet != ""
	caller.Role = cmp.Or(caller.Token.Role, issuerRole, caller.Role)
	caller.Member = caller.Role == model.RoleMember
	switch {
	case err != nil:
		return model.Caller{}, err
	case !found:
		return model.Caller{}, model.Refuse(model.KindUnauthenticated, "TOKEN_UNKNOWN", "this server did not issue the token")
	case caller.Token.RevokedAt != nil && isAgent:
		return model.Caller{}, model.Refuse(model.KindUnauthenticated, "TOKEN_REVOKED", "the token's session has ended")
	case caller.Token.RevokedAt != nil, issuerRevoked, caller.Disabled,
		isAgent && (!caller.Role.StartsSessions() || !caller.Includes(agentFleet)):
		return model.Caller{}, model.Refuse(model.KindUnauthenticated, "TOKEN_REVOKED", "the token has been revoked")
	case !time.Now().Before(caller.Token.ExpiresAt):
		return model.Caller{}, model.Refuse(model.KindUnauthenticated, "TOKEN_EXPIRED",
			"the token expired at %s", caller.Token.ExpiresAt.UTC().Format(time.RFC3339))
	case isAgent:
		caller.Role, caller.FleetScope = model.RoleAgent, model.FleetScope{Fleets: []string{agentFleet}}
	}
	return caller, nil
}

// NewToken describes a token to issue. SessionID and IssuedWith make it an agent token.
type NewToken struct {
	Principal, Description string
	TTL                    time.Duration
	SessionID, IssuedWith  string
	// Role, if set, takes the place of the principal's.
	Role model.Role
}

const issueTokenSQL = `
	INSERT INTO charter.tokens (id, hash, principal, description, expires_at, fleet, session_id, issued_with, role, issued_by)
	SELECT $2, $3, $4, $5, $6, nullif($7, '@org'), nullif($8, '')::uuid, nullif($9, ''), nullif($10, ''), $11 FROM ` + ledger.Appended

// TokenEntry makes a token and its secret, and returns the entry that stores it.
func TokenEntry(fleet, actor string, t NewToken) (_ Entry, _ model.Token, secret string) {
	secret = secretPrefix + rand.Text()
	hash := hashSecret(secret)
	token := model.Token{
		ID: "tok_" + strings.ToLower(rand.Text()[:16]), Principal: t.Principal, Description: t.Description, SessionID: t.SessionID,
		Role: t.Role, IssuedBy: actor, ExpiresAt: time.Now().Add(t.TTL).Truncate(time.Microsecond),
	}
	return Entry{
		Fleet: fleet, Kind: model.EntryTokenCreated, Actor: actor, SessionID: t.SessionID,
		Body: model.TokenChanged{
			ID: token.ID, Principal: token.Principal, ExpiresAt: token.ExpiresAt.UTC(), Role: t.Role,
			Fingerprint: model.Digest(hash), IssuedWith: t.IssuedWith, Reason: t.Description,
		},
		Change: change(issueTokenSQL, token.ID, hash, t.Principal, t.Description, token.ExpiresAt, fleet, t.SessionID, t.IssuedWith, string(t.Role), actor),
	}, token, secret
}

// IssueToken stores a new token, and returns its secret.
func (tx *Tx) IssueToken(ctx context.Context, actor string, t NewToken) (model.Token, string, error) {
	entry, token, secret := TokenEntry(tx.fleet, actor, t)
	outcome := tx.AppendGroup(ctx, Group{Fleet: tx.fleet, Entries: []Entry{entry}})
	token.CreatedAt = outcome.Now
	return token, secret, outcome.Err
}

const principalsTokens = `SELECT ` + tokenColumns + `
	FROM charter.tokens JOIN charter.principals ON principals.name = tokens.principal
	WHERE ` + principalCovered + ` AND tokens.session_id IS NULL`

// Tokens lists, by id, the tokens of the principals within scope, or of one of them.
func (r Reader) Tokens(ctx context.Context, scope model.FleetScope, principal, after string, limit int) ([]model.Token, error) {
	return pg.Collect(ctx, r.db, scanToken,
		principalsTokens+` AND $3 IN ('', tokens.principal) AND tokens.id > $4 ORDER BY tokens.id LIMIT $5`,
		scope.AllFleets, scope.Fleets, principal, after, limit)
}

// RevokeToken revokes the token of a principal within scope. It needs the organisation's lock.
func (tx *Tx) RevokeToken(ctx context.Context, actor model.Principal, id, reason string) (model.Token, error) {
	missing := model.Refuse(model.KindNotFound, "TOKEN_NOT_FOUND", "no token within your fleets has that id")
	token, err := pg.Get(ctx, tx.db, scanToken, missing, principalsTokens+` AND tokens.id = $3`, actor.AllFleets, actor.Fleets, id)
	if err != nil {
		return token, err
	}
	if token.RevokedAt != nil {
		return token, nil
	}
	token.RevokedAt = new(time.Now().Truncate(time.Microsecond))
	err = tx.record(ctx, Entry{
		Fleet: model.Org, Kind: model.EntryTokenRevoked, Actor: actor.Name,
		Body: model.TokenChanged{ID: id, Principal: token.Principal, ExpiresAt: token.ExpiresAt.UTC(), Reason: reason},
	}, `UPDATE charter.tokens SET revoked_at = $2 WHERE id = $1`, id, token.RevokedAt)
	if err != nil {
		return token, err
	}
	return token, tx.NewEpoch(ctx)
}
