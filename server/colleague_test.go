package server_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// Every row of access that admits members is tried by a colleague, so a new RPC cannot forget them.
func TestEveryRPCKeepsAMembersSessionsFromAColleague(t *testing.T) {
	t.Parallel()
	s := startTwoFleets(t)
	conn, token := dialBare(t, s.Server), s.Token(t, "colleague", charterv1.Role_ROLE_MEMBER, "default")
	tokens := map[string]string{"member": token, "agent": startAs(t, s.Dial(t, token), &charterv1.StartSessionRequest{}).AgentToken}

	const unknownSession = "00000000-0000-7000-8000-000000000000"
	unknown := strings.NewReplacer("SESSION", unknownSession, "SPARE", unknownSession, "DECISION", "default:1:00000000", "ESCALATION", "esc_00000000000000000000")
	theirIDs := s.fill.Replace("SESSION|SPARE|DECISION|ESCALATION")
	theirs, anyID := regexp.MustCompile(theirIDs+"|default-member"), regexp.MustCompile(theirIDs+unknown.Replace("|SESSION|DECISION|ESCALATION"))
	theirEntries := func() []int64 {
		return servertest.Column[int64](t, s.Server,
			`SELECT count(*) FROM audit.events WHERE session_id IN (SELECT session_id FROM audit.sessions WHERE started_by = 'default-member')`)
	}

	before := theirEntries()
	for _, method := range charterMethods() {
		row := access[string(method.Name())]
		for role, token := range tokens {
			if !strings.Contains(row.roles, role) {
				continue
			}
			call := func(request string) string {
				answer, err := callRaw(t, conn, token, method, request)
				return strings.Join(strings.Fields(answer), " ") + status.Code(err).String() + status.Convert(err).Message()
			}
			requests := []string{row.request}
			// Whatever else the row sends, a field that names a session is tried too.
			for _, field := range []string{"session_id", "parent_id"} {
				if method.Input().Fields().ByTextName(field) != nil && !strings.Contains(row.request, field) {
					requests = append(requests, strings.Replace(`{"`+field+`":"SESSION",`+row.request[1:], ",}", "}", 1))
				}
			}
			for _, request := range requests {
				answer := call(s.fill.Replace(request))
				if guess := unknown.Replace(request); guess == request {
					assert.NotRegexp(t, theirs, answer, "%s as a colleague's %s", method.Name(), role)
				} else {
					assert.Equal(t, anyID.ReplaceAllString(call(s.fill.Replace(guess)), "ID"), anyID.ReplaceAllString(answer, "ID"),
						"%s tells a colleague's %s which ids exist", method.Name(), role)
				}
			}
		}
	}
	require.Equal(t, before, theirEntries())
}
