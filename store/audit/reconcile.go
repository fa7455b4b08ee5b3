package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// maxFaultsOfAKind keeps one badly damaged table from filling the report.
const maxFaultsOfAKind = 20

// comparison is the SQL that sets one kind of live state against what a ledger says that it should be.
type comparison struct {
	noun string
	// recorded selects (key, seq, facts) from entries, the ledger's governance history, and stored
	// selects (key, facts) from the tables. Facts are a jsonb object, and $1 is the fleet.
	recorded, stored string
}

type mismatch struct {
	Key              string
	Seq              int64
	Recorded, Stored map[string]json.RawMessage
}

// reconcile finds state that the ledger does not explain. Each comparison is one statement, and a
// change shares a transaction with its entry, so work that goes on meanwhile raises no alarm.
func (a *Auditor) reconcile(ctx context.Context, req Request, fleet string) (faults []Fault, _ error) {
	for _, c := range comparisons {
		mismatches, err := pg.Collect(ctx, a.pool, pgx.RowToStructByPos[mismatch], `
			WITH entries AS NOT MATERIALIZED (SELECT * FROM charter.ledger WHERE fleet = $1),
			recorded (key, seq, facts) AS (`+c.recorded+`), stored (key, facts) AS (`+c.stored+`)
			SELECT coalesce(recorded.key, stored.key, ''), coalesce(recorded.seq, 0), recorded.facts, stored.facts
			FROM recorded FULL JOIN stored ON stored.key = recorded.key COLLATE "C"
			WHERE recorded.facts IS DISTINCT FROM stored.facts ORDER BY 2, 1 LIMIT $2`, fleet, maxFaultsOfAKind)
		const dataException = "22"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, dataException) {
			faults = append(faults, Fault{Message: fmt.Sprintf("the record of some %s holds a value that Charter does not write", c.noun)})
		} else if err != nil {
			return nil, fmt.Errorf("reconcile %s: %w", c.noun, err)
		}
		for _, m := range mismatches {
			faults = append(faults, Fault{Seq: m.Seq, Message: fmt.Sprintf("%s %q %s", c.noun, m.Key, m.describe())})
		}
	}
	misdescribed, err := a.reconcileDescriptions(ctx, fleet, req.Describe)
	if err != nil {
		return nil, fmt.Errorf("reconcile the descriptions of skills: %w", err)
	}
	if faults = append(faults, misdescribed...); fleet != model.Org {
		return faults, nil
	}
	recorded, found, err := recordedKey(ctx, a.pool)
	if key, missing := req.PublicKey(); found && missing == nil && !recorded.names(key) {
		faults = append(faults, Fault{Message: fmt.Sprintf("the ledger names signing key %.64s, and the trusted key is %x", recorded.PublicKey, key)})
	}
	return faults, err
}

func (m mismatch) describe() string {
	switch {
	case m.Recorded == nil:
		return "is in the database, and the ledger has no record of it"
	case m.Stored == nil:
		return "is in the ledger, and gone from the database"
	}
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(m.Recorded)) {
		if stored, recorded := string(m.Stored[name]), string(m.Recorded[name]); stored != recorded {
			differences = append(differences, fmt.Sprintf("%s %.200s where the ledger says %.200s", name, stored, recorded))
		}
	}
	return "has " + strings.Join(differences, ", and ")
}
