package server_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestAWebhookKeyKeepsCredentialsOutOfTheDatabase(t *testing.T) {
	t.Parallel()
	keyless, ctx := servertest.Start(t), t.Context()
	withKeys := func(keys ...[32]byte) *servertest.Server {
		s := keyless.Replica(t)
		s.WebhookSender().Keys = keys
		return s
	}
	stored := func(name string) string {
		return strings.Join(servertest.Column[string](t, keyless, `SELECT w::text FROM charter.webhooks AS w WHERE name = $1`, name), "")
	}
	test := func(s *servertest.Server, r *receiver) {
		t.Helper()
		_, err := s.Admin.Webhooks.TestWebhook(ctx, &charterv1.TestWebhookRequest{Name: r.name})
		require.NoError(t, err)
	}
	rotate := func(s *servertest.Server, r *receiver) error {
		rotated, err := s.Admin.Webhooks.RotateWebhookSecret(ctx, &charterv1.RotateWebhookSecretRequest{Name: r.name})
		if err == nil {
			r.secret = rotated.GetSecret()
		}
		return err
	}
	older := addWebhook(t, keyless, webhookNamed("older"), nil)
	require.Contains(t, stored("older"), webhookCredential)
	require.Empty(t, keyless.CheckKeys(ctx))

	s := withKeys([32]byte{1})
	assert.ErrorContains(t, errors.Join(s.CheckKeys(ctx)...), "does not yet seal the URL and secret of older")
	test(s, older)
	older.next()
	former := older.secret
	require.NoError(t, rotate(s, older))
	newer := addWebhook(t, s, webhookNamed("newer"), nil)
	for _, r := range []*receiver{older, newer} {
		assert.NotContains(t, stored(r.name), webhookCredential)
		assert.NotContains(t, stored(r.name), "whsec_")
	}
	test(s, older)
	assert.NoError(t, older.next().verify(former))
	assert.Empty(t, s.CheckKeys(ctx))

	for _, lacking := range []*servertest.Server{keyless, withKeys([32]byte{2})} {
		assert.ErrorContains(t, errors.Join(lacking.CheckKeys(ctx)...), "cannot send to newer, older")
		assert.Equal(t, "WEBHOOK_KEY_MISSING", client.Reason(rotate(lacking, newer)))
		test(lacking, newer)
		assert.Empty(t, newer.taken())
	}

	require.NoError(t, rotate(withKeys([32]byte{2}, [32]byte{1}), newer))
	test(withKeys([32]byte{2}), newer)
	newer.next()
	_, err := keyless.Admin.Webhooks.DeleteWebhook(ctx, &charterv1.DeleteWebhookRequest{Name: "older"})
	require.NoError(t, err, "a lost key does not keep a webhook from being made again")
	assert.Empty(t, ledgerFaults(t, keyless.Admin, nil))
}

func TestAConsoleKeyDiffersWhileAnotherIsInUse(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	differs := func(key byte) bool {
		others, err := s.Store.NoteConsoleKey(t.Context(), [32]byte{key}, time.Hour)
		require.NoError(t, err)
		return others
	}
	aDayPasses := func() { asOwner(t, s, `UPDATE charter.console_keys SET used_at = used_at - interval '1 day'`) }
	assert.Equal(t, []bool{false, false, true, true}, []bool{differs(1), differs(1), differs(2), differs(2)})
	aDayPasses()
	assert.False(t, differs(2), "the first key has gone out of use")
	aDayPasses()
	assert.Equal(t, []bool{true, false}, []bool{differs(3), differs(3)}, "the key was lost while no replica ran")
}
