package store

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/charter-governance/charter/server/model"
)

// maxFaultsOfAKind keeps a wrecked table from drowning the report.
const maxFaultsOfAKind = 20

// account compares one kind of live state with what a ledger says that it should be.
type account struct {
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

// reconcile finds state that the ledger does not explain. Each account is one statement, and a
// change shares a transaction with its entry, so work that goes on meanwhile raises no alarm.
func (r Reader) reconcile(ctx context.Context, fleet string, trust Trust) (faults []Fault, _ error) {
	for _, a := range accounts {
		mismatches, err := collect(ctx, r.db, pgx.RowToStructByPos[mismatch], `
			WITH entries AS NOT MATERIALIZED (SELECT * FROM charter.ledger WHERE fleet = $1),
			recorded (key, seq, facts) AS (`+a.recorded+`), stored (key, facts) AS (`+a.stored+`)
			SELECT coalesce(recorded.key, stored.key, ''), coalesce(recorded.seq, 0), recorded.facts, stored.facts
			FROM recorded FULL JOIN stored ON stored.key = recorded.key COLLATE "C"
			WHERE recorded.facts IS DISTINCT FROM stored.facts ORDER BY 2, 1 LIMIT $2`, fleet, maxFaultsOfAKind)
		const dataException = "22"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, dataException) {
			faults = append(faults, Fault{Message: fmt.Sprintf("the record of some %s holds a value that Charter does not write", a.noun)})
		} else if err != nil {
			return nil, err
		}
		for _, m := range mismatches {
			faults = append(faults, Fault{Seq: m.Seq, Message: fmt.Sprintf("%s %q %s", a.noun, m.Key, m.describe())})
		}
	}
	misdescribed, err := r.reconcileDescriptions(ctx, fleet, trust.Describe)
	if faults = append(faults, misdescribed...); err != nil || fleet != model.Org {
		return faults, err
	}
	recorded, found, err := r.SigningKey(ctx)
	if key, missing := trust.PublicKey(); found && missing == nil && recorded != hex.EncodeToString(key) {
		faults = append(faults, Fault{Message: fmt.Sprintf("the ledger names signing key %.64s, and the trusted key is %x", recorded, key)})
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
