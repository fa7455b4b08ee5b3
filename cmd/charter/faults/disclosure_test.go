package faults_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

func TestMetricsNameFleetsOnlyToThoseWhoMayListThem(t *testing.T) {
	t.Parallel()
	p := serve(t)
	effectOf(t, p.Session(t), forcePush)
	p.Fleet(t, "takeover")
	p.Publish(t, "takeover", servertest.Folder(constitution.Starter(), nil))
	other := p.Principal(t, "service-1", charterv1.Role_ROLE_ORCHESTRATOR, "takeover")
	started := must(other.Sessions.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder"}))(t)
	effectOf(t, other.Session(started.GetSession().GetId()), forcePush)

	scrape := func(token string) string {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, p.ready.HTTP+"/metrics", nil))(t)
		if request.Header.Set("X-Forwarded-For", "192.0.2.1"); token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body))(t))
	}
	eventually(t, "an admin sees the fleet", func() bool {
		return strings.Contains(scrape(p.AdminToken), `charter_open_items{fleet="takeover",kind="violation"} 1`)
	})
	for _, token := range []string{"", "wrong", p.OrchestratorToken, p.Token(t, "auditor-1", charterv1.Role_ROLE_AUDITOR, "default")} {
		page := scrape(token)
		assert.Contains(t, page, `charter_open_items{kind="violation"} 2`)
		assert.Contains(t, page, `charter_open_items_oldest_age_seconds{kind="violation"}`)
		assert.NotContains(t, page, "takeover")
	}
}

func TestThePrivateDatabaseSealsWebhooksUnasked(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := serveOn(t, dir, "")
	urlFile := filepath.Join(t.TempDir(), "url")
	require.NoError(t, os.WriteFile(urlFile, []byte(p.ready.HTTP+"/hidden-part"), 0o600))
	output, err := run(t, "webhook", "create", "chat", "--all-fleets", "--url-file", urlFile, "--data-dir", dir)
	require.NoError(t, err, output)
	stored := servertest.Column[string](t, p.Server, `SELECT w::text FROM charter.webhooks w`)
	require.Len(t, stored, 1)
	assert.NotRegexp(t, "hidden-part|whsec_", stored[0])

	assert.NotContains(t, serveOn(t, dir, p.DatabaseURL).log(t), "webhook.key", "the folder's key is read with any database")
	bare := launch(t, t.TempDir(), p.DatabaseURL, nil).await(t)
	assert.Contains(t, bare.log(t), "cannot send to chat")
	assert.NoFileExists(t, filepath.Join(bare.DataDir, "webhook.key"))
}
