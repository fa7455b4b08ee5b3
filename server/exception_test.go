package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

type grantRequest = charterv1.GrantExceptionRequest

func forFleet(rule string) *grantRequest {
	return &grantRequest{Fleet: "default", RuleId: rule, WholeFleet: true, Ttl: durationpb.New(time.Hour), Reason: "an incident"}
}

func forOne(rule, principal, sessionID string) *grantRequest {
	req := forFleet(rule)
	req.WholeFleet, req.Principal, req.SessionId = false, principal, sessionID
	return req
}

func grant(t *testing.T, by *client.Client, req *grantRequest) string {
	t.Helper()
	granted, err := by.Exceptions.GrantException(t.Context(), req)
	require.NoError(t, err)
	return granted.GetException().GetId()
}

func revoke(t *testing.T, by *client.Client, id string) {
	t.Helper()
	revoked, err := by.Exceptions.RevokeException(t.Context(), &charterv1.RevokeExceptionRequest{Id: id, Reason: "it is over"})
	require.NoError(t, err)
	require.Equal(t, charterv1.ExceptionState_EXCEPTION_STATE_REVOKED, revoked.GetException().GetState())
}

func requireLifted(t *testing.T, session *client.Session, action *charterv1.Action, id string) {
	t.Helper()
	used := requireEffect(t, session, action, allow).GetExceptions()
	require.Len(t, used, 1)
	require.Equal(t, id, used[0].GetId())
}

func TestAnExceptionCoversWhomItNamesUntilAnyReplicaRevokesIt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/deploys.md": ruleFile(`{tool: deploy}`)})
	other := s.Replica(t)
	member, colleague := twoMembers(t, s)
	token, err := s.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "admin", Role: charterv1.Role_ROLE_MEMBER})
	require.NoError(t, err)
	start := func(c *client.Client, parentID string) *client.Session {
		return startAs(t, c, &charterv1.StartSessionRequest{ParentId: parentID})
	}
	root := start(member, "")
	parent, grantors := start(member, root.ID), start(s.Dial(t, token.GetSecret()), "")
	sessions := []*client.Session{s.Dial(t, parent.AgentToken).Session(""), start(member, parent.ID), root, start(colleague, ""), grantors}

	for covered, req := range map[int]*grantRequest{2: forOne("deploys", "", strings.ToUpper(parent.ID)), 3: forOne("deploys", "engineer-1", ""), 4: forFleet("deploys")} {
		id := grant(t, other.Admin, req)
		for i, session := range sessions {
			if i >= covered {
				requireEffect(t, session, deployment(), deny, "deploys")
				continue
			}
			requireLifted(t, session, deployment(), id)
			requireLifted(t, session, deployment(), id)
			assert.Empty(t, requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push").GetExceptions())
		}
		revoke(t, other.Admin, id)
		revoke(t, s.Admin, id)
		requireEffect(t, sessions[0], deployment(), deny, "deploys")
		assert.Len(t, servertest.Column[string](t, s, `
			SELECT decision_id FROM audit.decisions JOIN audit.exceptions ON exception_id = ANY (exception_ids) WHERE exception_id = $1 AND state = 'revoked'`, id), 2*covered)
	}
	for _, req := range []*grantRequest{forOne("deploys", "admin", ""), forOne("deploys", "", grantors.ID)} {
		_, err := s.Admin.Exceptions.GrantException(t.Context(), req)
		requireRefusal(t, err, codes.PermissionDenied, "SELF_EXCEPTION")
	}
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestAnExceptionExpiresByTheDatabasesClock(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session, req := s.Session(t), forFleet("no-force-push")
	req.Ttl = durationpb.New(time.Second)
	grant(t, s.Admin, req)
	require.Eventually(t, func() bool {
		decision, err := session.Check(t.Context(), servertest.Bash("git push -f origin topic"))
		return err == nil && decision.GetEffect() == deny
	}, time.Minute, 100*time.Millisecond)
	assert.Empty(t, servertest.Column[int64](t, s, `
		SELECT seq FROM audit.events, audit.exceptions WHERE kind = 'decision' AND (body ->> 'effect' = 'allow') <> coalesce((body ->> 'now')::timestamptz < expires_at, false)`))
	for ended, want := range map[bool]int{false: 0, true: 1} {
		listed, err := s.Admin.Exceptions.ListExceptions(t.Context(), &charterv1.ListExceptionsRequest{IncludeEnded: ended})
		require.NoError(t, err)
		assert.Len(t, listed.GetExceptions(), want)
	}
}

func TestAnExceptionLiftsItsOwnRuleAndNoMore(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/stash.md": ruleFile(`{command: {program: git, subcommand: stash clear}}`), "rules/tested.md": ruleFile(`{tool: deploy, requires: tests}`),
		"rules/mail.md": ruleFile(`{tool: mail, limit: {count: 2}}`), "rules/frozen.md": ruleFile(`{write: "**"}`), "rules/protect-governance.md": "",
	})
	session, mail := s.Session(t), &charterv1.Action{Tool: "mail"}
	requireEffect(t, session, servertest.Bash("git stash clear"), deny, "stash")
	grant(t, s.Admin, forFleet("stash"))
	requireEffect(t, session, servertest.Bash("git stash clear"), ask, "packs/git/saved-work")

	requireLifted(t, session, deployment(), grant(t, s.Admin, forFleet("tested")))

	id := grant(t, s.Admin, forFleet("mail"))
	requireEffect(t, session, mail, allow)
	assert.Empty(t, requireEffect(t, session, mail, allow).GetExceptions())
	requireLifted(t, session, mail, id)
	revoke(t, s.Admin, id)
	requireEffect(t, session, mail, deny, "mail")

	requireLifted(t, session, servertest.Write("notes.md", "a"), grant(t, s.Admin, forFleet("frozen")))
	assert.Empty(t, requireEffect(t, session, servertest.Write("governance/rules/new.md", "a"), deny, "frozen").GetExceptions())
}

func TestAnExceptionEndsWhenItsRuleChanges(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session, first := s.Session(t), map[string]string{"rules/deploys.md": ruleFile(`{tool: deploy}`)}
	for _, changed := range []string{ruleFile(`{tool: [deploy, drop]}`), inShadow(`{tool: deploy}`), ""} {
		s.Apply(t, first)
		requireEffect(t, session, deployment(), deny, "deploys")
		id := grant(t, s.Admin, forFleet("deploys"))
		s.Apply(t, map[string]string{"rules/deploys.md": ruleFile(`{tool: deploy, message: Wait.}`)})
		next := map[string]string{"rules/deploys.md": changed}
		would, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{DryRun: true, Files: servertest.Folder(constitution.Starter(), next)})
		require.NoError(t, err)
		assert.Contains(t, would.String(), id)
		requireLifted(t, session, deployment(), id)
		assert.Contains(t, s.Apply(t, next).String(), id)
	}
	s.Apply(t, first)
	grant(t, s.Admin, forFleet("deploys"))
	s.Publish(t, model.Org, servertest.Folder(constitution.Starter(), first))
	requireEffect(t, session, deployment(), deny, "deploys")

	lead := s.Principal(t, "lead", charterv1.Role_ROLE_ADMIN, "default")
	_, err := lead.Exceptions.GrantException(t.Context(), forFleet("deploys"))
	requireRefusal(t, err, codes.PermissionDenied, "FLEET_FORBIDDEN")
	revoke(t, lead, grant(t, s.Admin, forFleet("deploys")))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestWhatNoExceptionIsGrantedFor(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/own/folder.md": ruleFile(`{write: "governance/rules/**"}`), "rules/own/hooks.md": ruleFile(`{write: ".claude/**", effect: ask}`),
		"rules/own/program.md": ruleFile(`{command: {program: charter}}`), "rules/own/protect-governance.md": ruleFile(`{write: "policy/**"}`),
		"rules/trial.md": inShadow(`{tool: deploy}`),
	})
	rules, err := s.Admin.Constitution.ListRules(t.Context(), &charterv1.ListRulesRequest{})
	require.NoError(t, err)
	want := map[string]string{"charter/unparsed": "RULE_PROTECTED", "absent": "RULE_NOT_FOUND"}
	for _, rule := range rules.GetRules() {
		switch id := rule.GetId(); {
		case strings.HasPrefix(id, "own/"), strings.HasPrefix(id, "protect-"):
			want[id] = "RULE_PROTECTED"
		case rule.GetEnforced():
			want[id] = ""
		default:
			want[id] = "RULE_NOT_ENFORCED"
		}
	}
	for id, reason := range want {
		_, err := s.Admin.Exceptions.GrantException(t.Context(), forFleet(id))
		assert.Equal(t, reason, client.Reason(err), "%s: %v", id, err)
	}

	for name, spoil := range map[string]func(*grantRequest){
		"no reason":  func(r *grantRequest) { r.Reason = " " },
		"no end":     func(r *grantRequest) { r.Ttl = nil },
		"two ends":   func(r *grantRequest) { r.ExpiresAt = timestamppb.Now() },
		"past":       func(r *grantRequest) { r.Ttl, r.ExpiresAt = nil, timestamppb.New(time.Now().Add(-time.Hour)) },
		"too long":   func(r *grantRequest) { r.Ttl = durationpb.New(366 * model.Day) },
		"nobody":     func(r *grantRequest) { r.WholeFleet = false },
		"two scopes": func(r *grantRequest) { r.Principal = "orchestrator" },
		"no fleet":   func(r *grantRequest) { r.Fleet = model.Org },
	} {
		req := forFleet("no-force-push")
		spoil(req)
		_, err := s.Admin.Exceptions.GrantException(t.Context(), req)
		assert.Equal(t, codes.InvalidArgument, status.Code(err), name)
	}
	_, err = s.Admin.Exceptions.GrantException(t.Context(), forOne("no-force-push", "absent", ""))
	requireRefusal(t, err, codes.NotFound, "PRINCIPAL_NOT_FOUND")
}
