package store_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/sampleledger"
	"github.com/charter-governance/charter/store/storetest"
)

// BenchmarkSearch times one call for a page of 100. The largest of the three fleets has about as many
// sessions as a call reads, so a search that finds nothing is near its worst.
func BenchmarkSearch(b *testing.B) {
	url := storetest.URL(b)
	conn, err := pgx.Connect(b.Context(), url)
	require.NoError(b, err)
	defer conn.Close(context.Background())
	require.NoError(b, sampleledger.Fill(b.Context(), conn, 1_400_000, 20_000))
	s, err := store.Open(b.Context(), url)
	require.NoError(b, err)
	defer s.Close()

	all := model.FleetScope{AllFleets: true}
	for name, filter := range map[string]store.SessionFilter{
		"unfiltered": {}, "common text": {Search: "FAILING"}, "absent text": {Search: "no such task"},
		"rejected": {Verdict: model.Rejected}, "unverified": {Verdict: model.Unverified}, "absent verdict": {Verdict: model.Open},
	} {
		filter.FleetScope = all
		b.Run("sessions/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := s.Sessions(b.Context(), filter, store.TimeKey{}, 100)
				require.NoError(b, err)
			}
		})
	}
	for name, search := range map[string]string{"unfiltered": "", "common text": "rule-1", "absent text": "no such command"} {
		b.Run("history/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := s.Approvals(b.Context(), store.ApprovalFilter{FleetScope: all, Kinds: store.ApprovalKinds, Search: search}, store.ApprovalKey{}, 100)
				require.NoError(b, err)
			}
		})
	}
}
