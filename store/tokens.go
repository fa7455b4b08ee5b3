package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	// secretPrefix lets scanners, and Charter's own masking, tell a token from other text.
	secretPrefix = "charter_"
	// limitedPrefix marks a token that has a role of its own, or is a sign-in.
	limitedPrefix = secretPrefix + "v2_"
)

const tokenColumns = `tokens.id, tokens.principal, tokens.description, coalesce(tokens.session_id::text, ''),
	tokens.created_at, tokens.expires_at, tokens.revoked_at, coalesce(tokens.role, ''), coalesce(tokens.kind, ''), coalesce(tokens.issued_with, ''),
	coalesce(tokens.issued_by, CASE WHEN tokens.session_id IS NOT NULL THEN tokens.principal END, (
		SELECT actor FROM charter.ledger WHERE fleet = '@org' AND kind = 'token_created' AND body ->> 'id' = tokens.id LIMIT 1), '')`

func tokenFields(t *model.Token) []any {
	return []any{&t.ID, &t.Principal, &t.Description, &t.SessionID, &t.CreatedAt, &t.ExpiresAt, &t.RevokedAt, &t.Role, &t.Kind, &t.IssuedWith, &t.IssuedBy}
}

func scanToken(row pgx.CollectableRow) (token model.Token, err error) {
	err = row.Scan(tokenFields(&token)...)
	return token, err
}

// TokenKey is what a token is stored under, in place of its secret.
type TokenKey []byte

// KeyOf needs no salt or stretching: a secret is 130 random bits. A replica of a release that knows
// no limited tokens would give one all that its principal has, so their keys are ones that it cannot find.
func KeyOf(secret string) TokenKey {
	sum := sha256.Sum256([]byte(secret))
	if strings.HasPrefix(secret, limitedPrefix) {
		return append(sum[:], 'l')
	}
	return sum[:]
}

// NewSecret returns a secret for NewToken.
func NewSecret() string { return secretPrefix + rand.Text() }

// IsFitSecret reports whether a secret from elsewhere is long and varied enough for KeyOf, and fits in a header.
func IsFitSecret(secret string) bool {
	distinct := map[rune]bool{}
	for _, r := range secret {
		distinct[r] = true
	}
	return len(distinct) >= 8 && regexp.MustCompile(`^[\w+/=-]{32,200}$`).MatchString(secret)
}

// authenticateSQL asks whether it runs on a standby, to which a pooler can move a connection that was checked.
const authenticateSQL = `
	SELECT ` + principalColumns + `, ` + tokenColumns + `, coalesce(tokens.fleet, ''),
	       issuer.revoked_at IS NOT NULL, coalesce(issuer.role, ''), 'login' IN (tokens.kind, issuer.kind) IS TRUE,
	       lease.renew_at, lease.usable_until, lease.grace_until, pg_is_in_recovery(), ` + accessEpoch + `
	FROM charter.tokens JOIN charter.principals ON principals.name = tokens.principal
	LEFT JOIN LATERAL (SELECT revoked_at, role, kind FROM charter.tokens AS issuer WHERE issuer.id = tokens.issued_with LIMIT 1) AS issuer ON true
	LEFT JOIN LATERAL (SELECT * FROM charter.leases WHERE token_id = coalesce(tokens.issued_with, tokens.id) LIMIT 1) AS lease ON true
	WHERE tokens.hash = $1`

// Two of the refusals of Authenticate.
var (
	ErrUnknownToken = model.Refuse(model.KindUnauthenticated, "TOKEN_UNKNOWN", "this server did not issue the token")
	ErrRevoked      = model.Refuse(model.KindUnauthenticated, "TOKEN_REVOKED", "the token has been revoked")

	errSignInEnded = model.Refuse(model.KindUnauthenticated, "TOKEN_REVOKED", "this login has been ended; a person must run `charter login` again")
)

// Authenticate returns the caller that a secret proves, as of now. With ErrLapsed it returns who that would be.
func (r Reader) Authenticate(ctx context.Context, secret string) (model.Caller, error) {
	return r.AuthenticateKey(ctx, KeyOf(secret))
}

// AuthenticateKey is Authenticate for one who has been proved to hold the key's token.
func (r Reader) AuthenticateKey(ctx context.Context, key TokenKey) (model.Caller, error) {
	var agentFleet string
	var issuerRevoked, needsLease, onStandby bool
	var renewAt, usableUntil, graceUntil *time.Time
	var issuerRole model.Role
	caller, found, err := pg.Find(ctx, r.db, func(row pgx.CollectableRow) (c model.Caller, err error) {
		fields := append(principalFields(&c.Principal), tokenFields(&c.Token)...)
		err = row.Scan(append(fields, &agentFleet, &issuerRevoked, &issuerRole, &needsLease, &renewAt, &usableUntil, &graceUntil, &onStandby, &c.AccessEpoch)...)
		return c, err
	}, authenticateSQL, []byte(key))

	isAgent := agentFleet != ""
	caller.Role = cmp.Or(caller.Token.Role, issuerRole, caller.Role)
	if caller.Member = caller.Role == model.RoleMember; caller.Member && caller.SignOn.IsPerson() {
		caller.FleetScope = caller.SignOn.MemberScope()
	}
	if graceUntil != nil && isAgent {
		caller.Lease.Until = *graceUntil // An agent cannot renew the login behind it.
	} else if graceUntil != nil {
		caller.Lease = model.Lease{RenewAt: *renewAt, Until: *usableUntil}
	}
	switch {
	case err != nil:
		return model.Caller{}, err
	case onStandby:
		return model.Caller{}, errStandby
	case !found:
		return model.Caller{}, ErrUnknownToken
	case caller.Token.RevokedAt != nil && isAgent:
		return model.Caller{}, model.Refuse(model.KindUnauthenticated, "TOKEN_REVOKED", "the token's session has ended")
	case caller.Token.RevokedAt != nil && caller.Token.Kind == model.TokenLogin:
		return model.Caller{}, errSignInEnded
	case caller.Token.RevokedAt != nil, issuerRevoked, caller.Disabled, caller.IsEmpty(),
		isAgent && (!caller.Role.StartsSessions() || !caller.Includes(agentFleet)):
		return model.Caller{}, ErrRevoked
	case !time.Now().Before(caller.Token.ExpiresAt):
		return model.Caller{}, model.ErrTokenExpired(caller.Token.ExpiresAt)
	case needsLease && graceUntil == nil:
		return model.Caller{}, errSignInEnded
	case isAgent:
		caller.Role, caller.FleetScope = model.RoleAgent, model.FleetScope{Fleets: []string{agentFleet}}
	}
	if caller.Lease.Lapsed(time.Now()) {
		return caller, ErrLapsed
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
	Kind model.TokenKind
	// IssuedBy, if set, takes the place of the actor as its issuer.
	IssuedBy string
	// Key, if set, makes a token whose secret, if it has one, is not Charter's to show.
	Key TokenKey
}

const issueTokenSQL = `
	INSERT INTO charter.tokens (id, hash, principal, description, expires_at, fleet, session_id, issued_with, role, issued_by, kind)
	SELECT $2, $3, $4, $5, $6, nullif($7, '@org'), nullif($8, '')::uuid, nullif($9, ''), nullif($10, ''), $11, nullif($12, '') FROM ` + ledger.Appended

// TokenEntry makes a token and its secret, and returns the entry that stores it.
func TokenEntry(fleet, actor string, t NewToken) (_ Entry, _ model.Token, secret string) {
	hash := []byte(t.Key)
	if hash == nil {
		prefix := secretPrefix
		if t.Role != "" || t.Kind != "" {
			prefix = limitedPrefix
		}
		secret = prefix + rand.Text()
		hash = KeyOf(secret)
	}
	token := model.Token{
		ID: "tok_" + strings.ToLower(rand.Text()[:16]), Principal: t.Principal, Description: t.Description, SessionID: t.SessionID,
		Role: t.Role, Kind: t.Kind, IssuedBy: cmp.Or(t.IssuedBy, actor), IssuedWith: t.IssuedWith, ExpiresAt: time.Now().Add(t.TTL).Truncate(time.Microsecond),
	}
	return Entry{
		Fleet: fleet, Kind: model.EntryTokenCreated, Actor: actor, SessionID: t.SessionID,
		Body: model.TokenChanged{
			ID: token.ID, Principal: token.Principal, ExpiresAt: token.ExpiresAt.UTC(), Role: t.Role, Kind: t.Kind, IssuedBy: t.IssuedBy,
			Fingerprint: model.Digest(hash), IssuedWith: t.IssuedWith, Reason: t.Description,
		},
		Change: change(issueTokenSQL,
			token.ID, hash, t.Principal, t.Description, token.ExpiresAt, fleet, t.SessionID, t.IssuedWith, string(t.Role), token.IssuedBy, string(t.Kind)),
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

// Tokens lists, by id, the issued tokens of the principals within scope, or of one of them.
func (r Reader) Tokens(ctx context.Context, scope model.FleetScope, principal, after string, limit int) ([]model.Token, error) {
	return pg.Collect(ctx, r.db, scanToken,
		principalsTokens+` AND tokens.kind IS NULL AND $3 IN ('', tokens.principal) AND tokens.id > $4 ORDER BY tokens.id LIMIT $5`,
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
	}, `WITH ended AS (UPDATE charter.leases SET refresh_token = '' WHERE token_id = $1) UPDATE charter.tokens SET revoked_at = $2 WHERE id = $1`, id, token.RevokedAt)
	// No replica remembers a console session, so signing out costs the agents nothing.
	if err != nil || token.Kind == model.TokenConsole {
		return token, err
	}
	return token, tx.NewEpoch(ctx)
}
