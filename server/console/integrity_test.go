package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/store"
)

func TestPagesTellOfCheckpointsAndGaps(t *testing.T) {
	t.Parallel()
	s := start(t)
	require.NoError(t, s.StartIntegrity(t.Context()))
	admin, member := s.signIn(t, s.AdminToken), s.as(t, "member-1", charterv1.Role_ROLE_MEMBER)
	admin.get("/integrity").says(http.StatusOK, "The latest was taken", "No gaps").omits("went back, so")

	_, err := s.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Reason: "incident"})
	require.NoError(t, err)
	_, err = s.SQL(t).Exec(t.Context(), `
		ALTER TABLE charter.ledger DISABLE TRIGGER USER; DELETE FROM charter.ledger WHERE kind = 'fleet_halted';
		UPDATE charter.heads SET (seq, hash) = (SELECT seq, hash FROM charter.ledger WHERE fleet = 'default' AND seq = 2) WHERE fleet = 'default';
		UPDATE charter.fleets SET halt_reason = ''`)
	require.NoError(t, err)
	require.NoError(t, s.Store.CheckWitness(t.Context()))
	member.get("/sessions").says(http.StatusOK, "The database went back, so nothing is permitted", "An admin must accept")
	s.signIn(t, s.AdminToken).get("/").follow("See what was lost.").says(http.StatusOK, "fleet halted", "Only up to entry 2", "charter audit accept-gap")

	_, err = s.Store.Auditor().AcceptGap(store.DespiteGap(t.Context()), nil, "A <b>drill</b>")
	require.NoError(t, err)
	admin.get("/integrity").says(http.StatusOK, "A <b>drill</b>").omits("went back, so")
}
