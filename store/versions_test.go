package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

func escalation(fleet, id string) store.Entry {
	return store.Entry{Fleet: fleet, Kind: model.EntryEscalationRaised, Actor: "a", Body: model.EscalationRaised{ID: id, Kind: model.EscalationViolation}}
}

// Whichever replica appends them, and however they share a commit, groups must have the outcomes that a simple model gives.
func TestAGroupIsAppendedOnlyWhileWhatItReadStands(t *testing.T) {
	t.Parallel()
	fleets := []string{"api", "blog", "ops"}
	db := openWithFleets(t, fleets...)
	replicas := []*store.Store{db.Store, db.replica(t)}
	random := rand.New(rand.NewPCG(7, 7))
	epochs, oldEpochs, seqs, taken := map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]bool{}
	versions, oldVersions := map[store.Scope]int64{}, map[store.Scope]int64{}
	renew := func(fleet string) {
		require.NoError(t, db.Update(t.Context(), fleet, func(tx *store.Tx) error { return tx.NewEpoch(t.Context()) }))
		state, err := db.Fleet(t.Context(), fleet)
		require.NoError(t, err)
		oldEpochs[fleet], epochs[fleet] = epochs[fleet], state.Epoch
	}
	for _, fleet := range fleets {
		renew(fleet)
		renew(fleet)
		seqs[fleet] = 1
	}
	// expect is the model. It returns the entry's seq, or why it has none.
	expect := func(entry store.Entry) (int64, error) {
		key := ""
		if raised, ok := entry.Body.(model.EscalationRaised); ok {
			key = entry.Fleet + raised.ID
		} else if entry.AnswersSeq != 0 {
			key = fmt.Sprint(entry.Fleet, entry.AnswersSeq)
		}
		if key != "" && taken[key] {
			return 0, store.ErrDuplicate
		}
		taken[key] = true
		seqs[entry.Fleet]++
		return seqs[entry.Fleet], nil
	}
	newGroup := func() store.Group {
		n := random.IntN(len(fleets))
		fleet, scope := fleets[n], func() store.Scope { return store.Scope{byte(n), byte(random.IntN(3))} }
		g := store.Group{Fleet: fleet, Epoch: []int64{0, epochs[fleet]}[random.IntN(2)], Entries: [][]store.Entry{
			nil,
			{decision(fleet, "ls")},
			{decision(fleet, "rm"), escalation(fleet, fmt.Sprint("esc_", random.IntN(40)))},
			{escalation(fleet, fmt.Sprint("esc_", random.IntN(200)))},
			{{Fleet: fleet, Kind: model.EntryResult, Actor: "a", AnswersSeq: 1 + random.Int64N(50)}},
		}[random.IntN(5)]}
		if random.IntN(20) == 0 {
			g.Epoch = oldEpochs[fleet]
		}
		for range random.IntN(3) {
			read, from := scope(), versions
			if random.IntN(10) == 0 {
				from = oldVersions
			}
			g.Read = append(g.Read, store.Version{Scope: read, Number: from[read]})
		}
		if len(g.Entries) > 0 && random.IntN(2) == 0 {
			g.Entries[0].Moves = []store.Scope{scope(), scope()}
		}
		return g
	}

	counts := map[error]int{}
	for round := range 400 {
		if random.IntN(30) == 0 {
			renew(fleets[random.IntN(len(fleets))])
		}
		groups := make([]store.Group, 1+random.IntN(4))
		for i := range groups {
			groups[i] = newGroup()
		}
		for i, outcome := range replicas[random.IntN(2)].Enqueue(groups...).Wait(t.Context()) {
			g := groups[i]
			counts[outcome.Err]++
			isStale := g.Epoch != 0 && g.Epoch != epochs[g.Fleet] || slices.ContainsFunc(g.Read, func(v store.Version) bool { return v.Number != versions[v.Scope] })
			if errors.Is(outcome.Err, store.ErrStale) {
				// One that follows another in its commit may be turned away to be safe.
				require.True(t, isStale || i > 0, "round %d", round)
				continue
			}
			require.False(t, isStale, "round %d", round)
			for j, entry := range g.Entries {
				if seq, err := expect(entry); j == 0 {
					require.ErrorIs(t, outcome.Err, err, "round %d", round)
					require.Equal(t, seq, outcome.Receipt.Seq, "round %d", round)
				}
				for _, scope := range entry.Moves {
					oldVersions[scope], versions[scope] = versions[scope], outcome.Version
				}
			}
		}
	}

	for _, err := range []error{nil, store.ErrStale, store.ErrDuplicate} {
		assert.Greater(t, counts[err], 50, "%v", err)
	}
	for fleet, seq := range seqs {
		assert.Equal(t, fmt.Sprint(seq), db.text(t, `SELECT seq::text FROM charter.heads WHERE fleet = $1`, fleet))
	}
	db.requireSoundChains(t)
	assert.Equal(t,
		db.text(t, `SELECT string_agg(concat_ws(' ', fleet, body ->> 'id', body ->> 'kind', occurred_at, body), ',' ORDER BY fleet, body ->> 'id' COLLATE "C") FROM charter.ledger WHERE kind = 'escalation_raised'`),
		db.text(t, `SELECT string_agg(concat_ws(' ', fleet, id, kind, raised_at, body), ',' ORDER BY fleet, id) FROM charter.escalations`))
}

func TestAnAnswerNeedsTheVeryEntryThatItNames(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	asked, err := db.Append(t.Context(), decision("blog", "ls"))
	require.NoError(t, err)
	answer := func(seq int64, hash []byte) error {
		_, err := db.Append(t.Context(), store.Entry{Fleet: "blog", Kind: model.EntryResult, Actor: "a", AnswersSeq: seq, AnswersHash: hash})
		return err
	}
	assert.ErrorIs(t, answer(asked.Seq, []byte("what a restore has undone")), store.ErrStale)
	assert.ErrorIs(t, answer(asked.Seq+1, asked.Hash), store.ErrStale)
	assert.NoError(t, answer(asked.Seq, asked.Hash))
}

func TestAChangeIsMadeOnlyWithItsEntry(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	require.NoError(t, db.Update(t.Context(), model.Org, func(tx *store.Tx) error {
		return tx.CreatePrincipal(t.Context(), "admin", model.Principal{Name: "runner", Role: model.RoleOrchestrator, FleetScope: model.FleetScope{AllFleets: true}})
	}))
	start := func(agent, startedBy string, epoch int64) store.Group {
		id := uuid.NewString()
		entry, err := store.StartEntry(model.Session{SessionInfo: model.SessionInfo{ID: id, Fleet: "blog", Agent: agent}, Lineage: []string{id}, StartedBy: startedBy}, time.Hour)
		require.NoError(t, err)
		return store.Group{Fleet: "blog", Epoch: epoch, Entries: []store.Entry{entry}}
	}
	outcomes := db.Enqueue(start("stale", "runner", 2), start("first", "runner", 0), start("refused", "nobody", 0), start("last", "runner", 0)).Wait(t.Context())
	assert.ErrorIs(t, outcomes[0].Err, store.ErrStale)
	assert.ErrorContains(t, outcomes[2].Err, "foreign key")
	assert.Equal(t, "first 2,last 3", db.text(t, `SELECT string_agg(agent || ' ' || started_seq, ',' ORDER BY started_seq) FROM charter.sessions`))
	assert.Equal(t, "3", db.text(t, `SELECT max(seq)::text FROM charter.ledger WHERE fleet = 'blog'`))
}
