package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// expiresSoon scales with a token's life, so that one issued for a day is not a warning from its start.
const expiresSoon = `tokens.kind IS NULL AND tokens.expires_at < now() + interval '30 days'
	AND tokens.expires_at - now() < (tokens.expires_at - tokens.created_at) / 6`

// ExpiringTokens lists the issued tokens that expire soon, the soonest first: those of the principals
// within scope, the one with the given id, and if asked the admins' that Charter itself issued.
func (r Reader) ExpiringTokens(ctx context.Context, scope model.FleetScope, id string, firstAdmin bool) ([]model.Token, error) {
	return pg.Collect(ctx, r.db, scanToken, `
		SELECT `+tokenColumns+` FROM charter.tokens JOIN charter.principals ON principals.name = tokens.principal
		WHERE tokens.session_id IS NULL AND `+tokenIsLive+` AND `+expiresSoon+`
		  AND (`+principalCovered+` OR tokens.id = $3 OR $4 AND principals.role = 'admin' AND tokens.issued_by = '@charter')
		ORDER BY tokens.expires_at, tokens.id LIMIT 100`, scope.AllFleets, emptyIfNil(scope.Fleets), id, firstAdmin)
}

// tokenExpiry is what the metrics say of the issued tokens of one role.
type tokenExpiry struct {
	Role     string
	Expiring int64
	// Last is when the last of them that reaches every fleet expires.
	Last *time.Time
}

func (r Reader) tokenExpiries(ctx context.Context) ([]tokenExpiry, error) {
	return pg.Collect(ctx, r.db, pgx.RowToStructByPos[tokenExpiry], `
		SELECT coalesce(tokens.role, principals.role), count(*) FILTER (WHERE `+expiresSoon+` AND tokens.expires_at > now()),
		       max(tokens.expires_at) FILTER (WHERE principals.all_fleets)
		FROM charter.tokens JOIN charter.principals ON principals.name = tokens.principal
		WHERE tokens.session_id IS NULL AND tokens.kind IS NULL AND tokens.revoked_at IS NULL AND NOT principals.disabled GROUP BY 1`)
}

// MeasureTokens reports to a meter how near the issued tokens are to their end. It names no principal,
// since anyone may read the metrics.
func (s *Store) MeasureTokens(meter metric.Meter) error {
	expiring, expiringErr := meter.Int64ObservableGauge("charter.tokens.expiring", metric.WithDescription("Issued tokens that expire soon, by role."))
	left, leftErr := meter.Float64ObservableGauge("charter.admin_token.remaining", metric.WithUnit("s"),
		metric.WithDescription("The time until the last token of an admin of all fleets expires."))
	sample := NewSample(s, s.tokenExpiries)
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		roles, ok := sample.Get()
		if !ok {
			return nil
		}
		for _, role := range roles {
			o.ObserveInt64(expiring, role.Expiring, metric.WithAttributes(attribute.String("role", role.Role)))
			if role.Role == string(model.RoleAdmin) && role.Last != nil {
				o.ObserveFloat64(left, time.Until(*role.Last).Seconds())
			}
		}
		return nil
	}, expiring, left)
	return errors.Join(expiringErr, leftErr, err)
}
