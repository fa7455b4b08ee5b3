package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestPagesShowRulesInShadowAndExceptions(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"rules/trial.md": "---\nmode: shadow\nenforce: [{command: {program: git}, effect: ask}]\n---\nNo git.\n"})
	granted, err := s.Admin.Exceptions.GrantException(t.Context(), &charterv1.GrantExceptionRequest{
		RuleId: "no-force-push", WholeFleet: true, Ttl: durationpb.New(time.Hour), Reason: "A <b>leaked</b> key",
	})
	require.NoError(t, err)
	id, p := granted.GetException().GetId(), s.as(t, "reviewer", approver)
	p.get("/rules/rule?id=trial").says(http.StatusOK, "in shadow", "not have fired")
	session := s.Session(t)
	check(t, session, servertest.Bash("git push -f origin topic"))

	p.get("/rules").says(http.StatusOK, "shadow")
	p.get("/rules/rule?id=trial").says(http.StatusOK, "fired 1 time in 1 session", "git push -f origin topic")
	p.get("/sessions/"+session.ID).says(http.StatusOK, id, "would ask")
	p.get("/rules/rule?id=no-force-push").follow("Who may break it").says(http.StatusOK, id, "A <b>leaked</b> key", "All but admin")
	_, err = s.Admin.Exceptions.RevokeException(t.Context(), &charterv1.RevokeExceptionRequest{Id: id})
	require.NoError(t, err)
	p.get("/exceptions").says(http.StatusOK, "No active exceptions")
	p.get("/exceptions?show=all").says(http.StatusOK, id, "Revoked by admin")
	s.as(t, "pipeline", charterv1.Role_ROLE_ORCHESTRATOR).get("/sessions/"+session.ID).says(http.StatusOK, id).omits("trial")
}
