package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// CounterScope covers one counter of a fleet. It is the counter's id too.
func CounterScope(fleet, name string) Scope { return fleetScope(fleet, "counter", name) }

// MarkScope is the counter of a mark on a session's tree.
func MarkScope(s model.Session, mark string) Scope {
	return fleetScope(s.Fleet, "mark", s.TreeID()+mark)
}

// CallScope has no version until a call of the session has been counted.
func CallScope(s model.Session, call string) Scope { return fleetScope(s.Fleet, "call", s.ID+call) }

func fleetScope(fleet, kind, name string) Scope {
	return namedScope(model.Session{SessionInfo: model.SessionInfo{Fleet: fleet}}, kind, name)
}

// CounterID is a counter's scope as the ledger spells it.
func CounterID(scope Scope) string { return uuid.UUID(scope).String() }

// ScopeOfCounter undoes CounterID.
func ScopeOfCounter(id string) Scope { return pg.UUID(id).Bytes }

// AddCounts makes an entry add to counters. Its group must depend on the version of each.
func AddCounts(entry *Entry, counts []model.Counted) {
	entry.Counts = counts
	for _, count := range counts {
		entry.Moves = append(entry.Moves, ScopeOfCounter(count.Counter))
	}
}

// CounterQuery asks for a counter.
type CounterQuery struct {
	Scope Scope
	// Charge is nil when only the total is wanted.
	Charge *model.Charge
	// Call, if set, is a scope whose version is read too.
	Call Scope
}

// Counter is a running total.
type Counter struct {
	Version Version
	// Expired is the part of Total that had left the window when it was read. More may have left since.
	Total, Expired decimal.Decimal
	// RenewsAt is when enough will have left it for the charge, if that does not fit now.
	RenewsAt time.Time
	// CallVersion answers CounterQuery.Call.
	CallVersion int64
}

// Used is at least what is within the window now.
func (c *Counter) Used() decimal.Decimal { return c.Total.Sub(c.Expired) }

// lastTotal is SQL for the total of counter $2 at a time.
func lastTotal(at string) string {
	return `coalesce((SELECT total FROM charter.counts WHERE counter = $2 AND counted_at <= ` + at + ` ORDER BY counted_at DESC, seq DESC LIMIT 1), 0)`
}

// counterSQL reads two rows, however many the counter has. $5 is the most that may be used for the charge to fit.
var counterSQL = `
	SELECT ` + versionOf("$2", "$1") + `, ` + versionOf("$3", "$1") + `, latest::text, expired::text,
	       CASE WHEN $4::interval > '0' AND $5::text::numeric >= 0 AND latest - expired > $5::text::numeric THEN (
	           SELECT counted_at + $4 FROM charter.counts
	           WHERE counter = $2 AND counted_at > statement_timestamp() - $4 AND total >= latest - $5::text::numeric ORDER BY counted_at, seq LIMIT 1) END
	FROM (SELECT ` + lastTotal(`'infinity'`) + `, CASE WHEN $4::interval > '0' THEN ` + lastTotal(`statement_timestamp() - $4::interval`) + ` ELSE 0 END OFFSET 0) AS totals (latest, expired)`

// Counter reads a counter and its version in one snapshot.
func (r Reader) Counter(ctx context.Context, fleet string, q CounterQuery) (Counter, error) {
	var within time.Duration
	var room decimal.Decimal
	if q.Charge != nil {
		within, room = q.Charge.Limit.Within, decimal.NewFromFloat(q.Charge.Limit.Max).Sub(q.Charge.Amount)
	}
	c := Counter{Version: Version{Scope: q.Scope}}
	var renewsAt *time.Time
	err := r.db.QueryRow(ctx, counterSQL, fleet, [16]byte(q.Scope), [16]byte(q.Call), within, room.String()).
		Scan(&c.Version.Number, &c.CallVersion, &c.Total, &c.Expired, &renewsAt)
	if err != nil {
		return Counter{}, fmt.Errorf("read a counter: %w", err)
	}
	if renewsAt != nil {
		c.RenewsAt = *renewsAt
	}
	return c, nil
}

// Now reads the database's clock.
func (r Reader) Now(ctx context.Context) (now time.Time, err error) {
	if err := r.db.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now); err != nil {
		return now, fmt.Errorf("read the clock: %w", err)
	}
	return now, nil
}
