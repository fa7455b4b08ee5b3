package console_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestPagesShowThatTextWasErased(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.incident(t)
	session, _ := s.writerSession(t)
	asked := "/escalations/" + check(t, session, servertest.Bash("deploy --env production Quillon")).GetEscalationId()
	p := s.as(t, "reviewer", approver)
	require.Contains(t, p.get(asked).says(http.StatusOK, "Quillon").buttons(), "Approve once")

	erasing, err := s.Admin.Audit.EraseText(t.Context(), &charterv1.EraseTextRequest{Principal: "orchestrator", Reason: "A customer asked"})
	for err == nil {
		_, err = erasing.Recv()
	}
	require.ErrorIs(t, err, io.EOF)

	p.get("/sessions/"+session.ID).says(http.StatusOK, "[erased]", "text erased by admin").omits("Quillon")
	require.NotContains(t, p.get(asked).says(http.StatusOK, "[erased]").omits("Quillon").buttons(), "Approve once")
	for _, address := range []string{"/", "/sessions", "/escalations", "/history"} {
		p.get(address).says(http.StatusOK).omits("Quillon")
	}
}
