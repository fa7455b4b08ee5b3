package server_test

import (
	"context"
	"encoding/base64"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/server/signon/signontest"
)

const services = `
services:
  - name: publisher
    issuer: ISSUER
    audience: https://charter.example.com
    claims: {repository_id: 9007199254740993, ref: refs/heads/main}
    role: admin
    fleets: [default]
  - name: runner
    issuer: ISSUER
    audience: https://charter.example.com
    claims: {kubernetes.io.namespace: [agents, "batch-*"]}
    role: orchestrator
    fleets: [default]
    groups: [pods]
`

// tomorrow keeps a test's tokens on one day, whenever it runs.
func tomorrow() int64 { return time.Now().Truncate(24 * time.Hour).Add(36 * time.Hour).Unix() }

func (s signOnTeam) podToken(changes map[string]any) string {
	claims := map[string]any{"aud": "https://charter.example.com", "sub": "pod", "exp": tomorrow(), "kubernetes.io": map[string]any{"namespace": "batch-7"}}
	maps.Copy(claims, changes)
	return s.idp.WorkloadToken(claims)
}

const asRunner = "runner ROLE_ORCHESTRATOR [default]"

func TestAWorkloadNeedsItsIssuerAudienceAndClaims(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, services)
	job := func(id int64, ref string) string {
		return s.podToken(map[string]any{"sub": "job", "kubernetes.io": nil, "repository_id": id, "ref": ref})
	}
	good := strings.Split(s.podToken(nil), ".")
	stranger := signOnTeam{idp: signontest.Start(t)}
	for name, c := range map[string]struct{ token, want string }{
		"a pod":              {s.podToken(nil), asRunner},
		"two audiences":      {s.podToken(map[string]any{"aud": []string{"other", "https://charter.example.com"}}), asRunner},
		"a job":              {job(9007199254740993, "refs/heads/main"), "publisher ROLE_ADMIN [default]"},
		"another branch":     {job(9007199254740993, "refs/heads/main-2"), "TOKEN_UNTRUSTED"},
		"another repository": {job(9007199254740992, "refs/heads/main"), "TOKEN_UNTRUSTED"},
		"wrong audience":     {s.podToken(map[string]any{"aud": "https://vault.example.com"}), "TOKEN_UNTRUSTED"},
		"expired":            {s.podToken(map[string]any{"exp": time.Now().Unix() - 1}), "TOKEN_EXPIRED"},
		"no expiry":          {s.podToken(map[string]any{"exp": nil}), "TOKEN_UNTRUSTED TOKEN_EXPIRED"},
		"not yet valid":      {s.podToken(map[string]any{"nbf": time.Now().Add(time.Hour).Unix()}), "TOKEN_UNTRUSTED"},
		"another issuer":     {stranger.podToken(nil), "TOKEN_UNTRUSTED"},
		"another's key":      {stranger.podToken(map[string]any{"iss": s.idp.URL}), "TOKEN_UNTRUSTED"},
		"altered claims":     {good[0] + "." + strings.Split(job(9007199254740993, "refs/heads/main"), ".")[1] + "." + good[2], "TOKEN_UNTRUSTED"},
		"unsigned":           {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + good[1] + ".", "TOKEN_UNTRUSTED"},
		"no JWT":             {"a.b.c", "TOKEN_UNTRUSTED"},
	} {
		got := s.who(c.token)
		assert.True(t, got != "" && strings.Contains(c.want, got), "%s: %s", name, got)
	}
	assert.Zero(t, stranger.idp.Calls("/.well-known/openid-configuration"), "a token chose whom the server asks")
	assert.ElementsMatch(t, []string{
		"principal_created publisher admin", "principal_created runner orchestrator", "token_created publisher", "token_created runner",
	}, s.history())
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))

	_, err := s.Admin.Access.DisablePrincipal(t.Context(), &charterv1.DisablePrincipalRequest{Name: "runner"})
	require.NoError(t, err)
	assert.Equal(t, "TOKEN_REVOKED", s.who(s.podToken(nil)))
	assert.Equal(t, "TOKEN_REVOKED", s.who(s.podToken(map[string]any{"sub": "new-pod"})))
}

func TestKeysRotateAndForgedTokensDoNotFloodTheProvider(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, services)
	first := s.podToken(nil)
	assert.Equal(t, asRunner, s.who(first))
	s.idp.RotateKey(false)
	assert.Equal(t, asRunner, s.who(s.podToken(nil)))
	assert.Equal(t, asRunner, s.who(first))
	s.idp.RotateKey(true)
	assert.Equal(t, asRunner, s.who(s.podToken(nil)))
	assert.Equal(t, "TOKEN_UNTRUSTED", s.who(first))

	began, asked := time.Now(), s.idp.Calls(signontest.KeysPath)
	for range 30 {
		assert.Equal(t, "TOKEN_UNTRUSTED", s.who(first))
	}
	assert.LessOrEqual(t, s.idp.Calls(signontest.KeysPath)-asked, 4+int(time.Since(began)/time.Second))

	s.idp.Behave(func(b *signontest.Behaviour) { b.Away = true })
	assert.Equal(t, asRunner, s.who(s.podToken(nil)))
	assert.Equal(t, "PROVIDER_UNAVAILABLE", s.restart(services).who(s.podToken(nil)))
}

func TestAWithdrawnKeyIsDroppedThoughNoNewOneIsSeen(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, "recheck: 1s\n"+services)
	session := startAs(t, s.Dial(t, s.podToken(nil)), &charterv1.StartSessionRequest{})
	s.idp.RotateKey(true)
	require.Eventually(t, func() bool {
		_, err := session.Check(t.Context(), servertest.Bash("ls"))
		return client.Reason(err) == "TOKEN_UNTRUSTED"
	}, time.Minute, 100*time.Millisecond)
}

func TestTheSettingsAloneDecideAService(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, services)
	token := s.podToken(nil)
	demoted := s.restart(strings.Replace(services, "orchestrator", "auditor", 1))
	assert.Equal(t, "runner ROLE_AUDITOR [default]", s.who(token))
	assert.Equal(t, "TOKEN_UNTRUSTED", demoted.restart(strings.Replace(services, "batch-*", "other", 1)).who(token))

	taken := server.New(server.Config{Store: s.Store, SignOn: s.idp.Settings(strings.Replace(services, "name: runner", "name: admin", 1))})
	require.ErrorContains(t, taken.StartSignOn(t.Context()), "service admin: a principal that is no service")
}

func TestTheGoClientOutlastsAWorkloadsTokens(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, services)
	expiry := time.Now().Add(4 * time.Second).Truncate(time.Second)
	first, next := s.podToken(map[string]any{"exp": expiry.Unix()}), s.podToken(nil)
	var replaced atomic.Bool
	pod, err := client.Dial(s.Addr, client.Options{Multiplex: true, TokenSource: func(context.Context) (string, error) {
		return map[bool]string{false: first, true: next}[replaced.Load()], nil
	}})
	require.NoError(t, err)
	defer pod.Close()
	session := startAs(t, pod, &charterv1.StartSessionRequest{})
	requireEffect(t, session, servertest.Bash("ls"), allow)

	for batch, err := range pod.Watch(t.Context(), &charterv1.WatchEventsRequest{SessionId: session.ID, Kinds: []string{"decision"}}) {
		require.NoError(t, err)
		if len(batch.GetEvents()) > 0 {
			break
		}
		if !replaced.Swap(true) { // Both streams are open, with the first token.
			<-time.After(time.Until(expiry))
			requireEffect(t, session, servertest.Bash("ls"), allow)
		}
	}
	_, err = s.Dial(t, first).Session(session.ID).Check(t.Context(), servertest.Bash("ls"))
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_EXPIRED")
}
