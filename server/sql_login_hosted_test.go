package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// The trigger stands for Neon, which refuses a verifier as the transaction commits. Charter's verifiers have a longer salt than Postgres's.
func TestALoginsPasswordIsSentOnlyWhereAVerifierIsRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	if !servertest.Column[bool](t, s, `SELECT rolsuper FROM pg_roles WHERE rolname = current_user`)[0] {
		t.Skip("only a superuser can see what was stored of a password")
	}
	const gotVerifier = `SELECT length(split_part(split_part(rolpassword, '$', 2), ':', 2)) > 24 FROM pg_authid WHERE rolname = `
	usual := uniqueRole(t, s)
	createLogin(t, s, usual)
	require.Equal(t, []bool{true}, servertest.Column[bool](t, s, gotVerifier+`$1`, usual))

	refuseWith := func(message string) {
		asOwner(t, s, `CREATE OR REPLACE FUNCTION charter.refuse() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN
			IF (`+gotVerifier+`NEW.name) THEN RAISE internal_error USING MESSAGE = '`+message+`'; END IF; RETURN NULL; END $f$`)
	}
	refuseWith("the control plane is away")
	asOwner(t, s, `CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON charter.sql_logins INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION charter.refuse()`)
	hosted := uniqueRole(t, s)
	_, err := s.Admin.Access.CreateSQLLogin(t.Context(), &charterv1.CreateSQLLoginRequest{Name: hosted, AllFleets: true})
	require.Error(t, err, "no other failure makes Charter send the password")

	refuseWith(`Received HTTP code 400 from control plane: {"error":"Neon only supports being given plaintext passwords"}`)
	login := connectAs(t, createLogin(t, s, hosted).GetUrl())
	assert.NotEmpty(t, textColumn(t, login, `SELECT kind FROM events`))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}
