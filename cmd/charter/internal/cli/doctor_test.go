package cli

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client/hook"
)

func TestDoctorSuggestsTheRemedyThatFitsAFailedConnection(t *testing.T) {
	t.Setenv("CHARTER_TOKEN", "unused")
	t.Setenv("CHARTER_CA_FILE", "")
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	detailOf := func(c connection) string {
		c.addr, c.timeout = server.URL, 30*time.Second
		check := hostCheck{host: hook.Claude}
		require.False(t, check.checkServer(t.Context(), &hookFlags{connection: c}))
		return check.found[0].Detail
	}

	untrusted := detailOf(connection{})
	assert.Contains(t, untrusted, "`charter install claude` again with --ca-file")
	assert.NotContains(t, untrusted, "charter serve")

	caFile := filepath.Join(t.TempDir(), "ca.pem")
	saveFile(t, caFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	assert.NotContains(t, detailOf(connection{caFile: caFile}), "--ca-file")
}
