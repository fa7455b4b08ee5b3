package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestNoPageShowsAMemberAColleaguesWork(t *testing.T) {
	t.Parallel()
	s := start(t)
	work := func(name string) (token, sessionID string) {
		token = s.Token(t, name, charterv1.Role_ROLE_MEMBER, "default")
		member := s.Dial(t, token)
		session, err := member.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: name + "-agent", Task: "The task of " + name, WorkspaceId: "shared"})
		require.NoError(t, err)
		_, err = session.Check(t.Context(), servertest.Bash("git push -f origin "+name))
		require.NoError(t, err)
		propose(t, member, plainSkill("default", name+"-notes", "Use short words."))
		return token, session.ID
	}
	token, _ := work("viewer")
	_, theirs := work("stranger")

	member, all := s.signIn(t, token), ""
	member.crawl(func(address string, got *page) {
		text := textOf(got.says(http.StatusOK).root)
		require.NotContains(t, text, "stranger", address)
		all += text
	})
	for _, own := range []string{"The task of viewer", "git push -f origin viewer", "viewer-notes"} {
		require.Contains(t, all, own)
	}
	member.get("/sessions/" + theirs).says(http.StatusNotFound)
}
