package server_test

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/server/signon/signontest"
	"github.com/charter-governance/charter/store/storetest"
)

// signOnTeam is a server whose people sign on at a real provider.
type signOnTeam struct {
	*servertest.Server
	t   *testing.T
	idp *signontest.Provider
}

func startSignOn(t *testing.T, settings string) signOnTeam {
	t.Helper()
	return withSignOn(t, &servertest.Server{DatabaseURL: storetest.URL(t), DataDir: t.TempDir()}, settings)
}

// withSignOn starts a replica of s that has a new provider.
func withSignOn(t *testing.T, s *servertest.Server, settings string) signOnTeam {
	t.Helper()
	return signOnTeam{Server: s, t: t, idp: signontest.Start(t)}.restart(settings)
}

func (s signOnTeam) restart(settings string) signOnTeam {
	configured := *s.Server
	configured.SignOn = s.idp.Settings(settings)
	s.Server = configured.Replica(s.t)
	return s
}

func (s signOnTeam) hire(subject string, groups ...string) {
	s.idp.SetAccount(subject, signontest.Account{Email: subject + "@example.com", Groups: groups})
}

func (s signOnTeam) tryLogin(subject string, fullRole bool) (*charterv1.FinishLoginResponse, error) {
	s.t.Helper()
	stranger := s.Dial(s.t, "").SignOn
	started, err := stranger.StartLogin(s.t.Context(), &charterv1.StartLoginRequest{})
	if err != nil {
		return nil, err
	}
	request := &charterv1.FinishLoginRequest{DeviceCode: started.GetDeviceCode(), FullRole: fullRole, Description: "laptop"}
	pending, err := stranger.FinishLogin(s.t.Context(), request)
	require.NoError(s.t, err)
	require.Empty(s.t, pending.GetSecret())
	s.idp.Confirm(started.GetUserCode(), subject)
	return stranger.FinishLogin(s.t.Context(), request)
}

func (s signOnTeam) login(subject string, fullRole bool) (secret string) {
	s.t.Helper()
	finished, err := s.tryLogin(subject, fullRole)
	require.NoError(s.t, err)
	return finished.GetSecret()
}

// later moves every lease into the past, and returns a replica that remembers none of them.
func (s signOnTeam) later(by time.Duration) signOnTeam {
	s.t.Helper()
	_, err := s.SQL(s.t).Exec(s.t.Context(), `
		UPDATE charter.leases SET renew_at = renew_at - $1::interval, usable_until = usable_until - $1::interval, grace_until = grace_until - $1::interval`, by)
	require.NoError(s.t, err)
	s.Server = s.Replica(s.t)
	return s
}

// who words a token's caller as "name role fleets", or gives the reason for its refusal.
func (s signOnTeam) who(secret string) string {
	s.t.Helper()
	me, err := s.Dial(s.t, secret).Access.WhoAmI(s.t.Context(), &charterv1.WhoAmIRequest{})
	if p := me.GetPrincipal(); err == nil {
		return fmt.Sprintf("%s %s %v", p.GetName(), p.GetRole(), map[bool]any{true: "all", false: p.GetFleets()}[p.GetAllFleets()])
	}
	return client.Reason(err)
}

func (s signOnTeam) history() []string {
	s.t.Helper()
	return servertest.Column[string](s.t, s.Server, `SELECT concat_ws(' ', action, name, role) FROM audit.access_history WHERE actor = '@sign-on' ORDER BY seq`)
}

const (
	pastRecheck = 6 * time.Minute
	pastGrace   = 5 * time.Hour
)

func TestGroupsGiveRolesAndAHookIsOnlyEverAMember(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, signontest.People+"    - {group: web, role: member, fleets: web}\n")
	s.Fleet(t, "web")
	s.hire("engineer", "engineering", "unmapped")
	s.hire("lead", "leads", "web")
	s.hire("operator", "platform", "engineering")
	s.hire("inspector", "compliance")
	s.hire("visitor", "unmapped")

	assert.Equal(t, "engineer@example.com ROLE_MEMBER [default]", s.who(s.login("engineer", true)))
	assert.Equal(t, "lead@example.com ROLE_APPROVER [default]", s.who(s.login("lead", true)), "a role spread to the fleets of a lower one")
	assert.Equal(t, "lead@example.com ROLE_MEMBER [default web]", s.who(s.login("lead", false)))
	assert.Equal(t, "operator@example.com ROLE_ADMIN all", s.who(s.login("operator", true)))
	assert.Equal(t, "inspector@example.com ROLE_AUDITOR all", s.who(s.login("inspector", true)))
	for _, subject := range []string{"inspector", "visitor"} {
		_, err := s.tryLogin(subject, false)
		requireRefusal(t, err, codes.PermissionDenied, "NO_ROLE")
	}
	_, err := s.tryLogin("", false)
	requireRefusal(t, err, codes.Unauthenticated, "PROVIDER_REFUSED")
	assert.Empty(t, servertest.Column[string](t, s.Server, `SELECT name FROM charter.principals WHERE name LIKE 'visitor%'`))

	hook := s.Dial(t, s.login("operator", false))
	_, err = hook.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "admin"})
	requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")
	_, err = hook.SignOn.CreateConsoleSession(t.Context(), &charterv1.CreateConsoleSessionRequest{})
	requireRefusal(t, err, codes.PermissionDenied, "TOKEN_KIND")

	member := s.login("engineer", false)
	s.hire("engineer", "engineering", "platform")
	assert.Equal(t, "engineer@example.com ROLE_MEMBER all", s.later(pastRecheck).who(member), "a promotion reached the hook")
	assert.Empty(t, servertest.Column[string](t, s.Server, `SELECT token_id FROM charter.leases WHERE position('refresh-' IN refresh_token) > 0`))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestANameTakesOverNobody(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, signontest.People)
	s.Token(t, "owner@example.com", charterv1.Role_ROLE_ADMIN)
	s.hire("first", "engineering")
	assert.Equal(t, "first@example.com ROLE_MEMBER [default]", s.who(s.login("first", true)))
	for subject, account := range map[string]signontest.Account{
		"a": {Email: "admin"}, "b": {Email: "Owner@example.com"}, "c": {Email: "first@example.com"},
		"d": {Email: "next@example.com", Unverified: true}, "e": {Email: "@charter"}, "f": {Email: "\u0430dmin"}, "g": {},
	} {
		account.Groups = []string{"engineering"}
		s.idp.SetAccount(subject, account)
		assert.Regexp(t, `^\w[\w.@-]*\+[0-9a-f]{10} ROLE_MEMBER \[default\]$`, s.who(s.login(subject, true)), account.Email)
	}
	s.idp.SetAccount("first", signontest.Account{Email: "owner@example.com", Groups: []string{"engineering"}})
	assert.Equal(t, "first@example.com ROLE_MEMBER [default]", s.who(s.login("first", true)))

	// The same subject at another provider is another person, and the first provider's logins are not renewed there.
	secret := s.login("first", false)
	other := withSignOn(t, s.Server, signontest.People)
	other.hire("first", "engineering")
	assert.Regexp(t, `^first@example.com\+`, other.who(other.login("first", true)))
	assert.Equal(t, "SIGN_ON_LAPSED", other.later(pastRecheck).who(secret))
}

func TestAnAdminCannotActAsOrPromoteOneWhoSignsOn(t *testing.T) {
	t.Parallel()
	s, ctx := startSignOn(t, signontest.People), t.Context()
	s.hire("lead", "leads")
	secret := s.login("lead", false)
	const name = "lead@example.com"
	_, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: name})
	requireRefusal(t, err, codes.FailedPrecondition, "PRINCIPAL_SIGNS_ON")
	for _, change := range []*charterv1.UpdatePrincipalRequest{{Name: name, Role: charterv1.Role_ROLE_ADMIN}, {Name: name, Groups: []string{"sre"}}} {
		_, err = s.Admin.Access.UpdatePrincipal(ctx, change)
		requireRefusal(t, err, codes.FailedPrecondition, "PRINCIPAL_SIGNS_ON")
	}

	_, err = s.Admin.Access.DisablePrincipal(ctx, &charterv1.DisablePrincipalRequest{Name: name})
	require.NoError(t, err)
	assert.Equal(t, "TOKEN_REVOKED", s.who(secret))
	_, err = s.tryLogin("lead", false)
	requireRefusal(t, err, codes.FailedPrecondition, "PRINCIPAL_DISABLED")
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestManyCallsOnManyReplicasSpendARefreshTokenOnce(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, signontest.People)
	s.hire("engineer", "engineering")
	secret := s.login("engineer", false)
	session := startAs(t, s.Dial(t, secret), &charterv1.StartSessionRequest{})
	requireEffect(t, session, servertest.Bash("ls"), allow)
	require.Zero(t, s.idp.Renewals())

	for round := 1; round <= 3; round++ {
		s.idp.RotateKey(true)
		replicas := []signOnTeam{s.later(pastRecheck), s.later(0)}
		var calls sync.WaitGroup
		for i := range 16 {
			hook := replicas[i%2].Dial(t, secret).Session(session.ID)
			calls.Go(func() {
				decision, err := hook.Check(t.Context(), servertest.Bash("ls"))
				assert.NoError(t, err)
				assert.Equal(t, allow, decision.GetEffect())
			})
		}
		calls.Wait()
		for _, replica := range replicas {
			replica.StopSignOn()
		}
		require.Equal(t, round, s.idp.Renewals())
	}
	assert.Equal(t, []bool{true}, servertest.Column[bool](t, s.Server, `SELECT grace_until > now() + interval '239 minutes' FROM charter.leases`))
	assert.Equal(t, []string{"principal_created engineer@example.com member", "token_created engineer@example.com member"}, s.history())
}

func TestALoginInUseIsRenewedBeforeACallMustWait(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, signontest.People)
	s.hire("engineer", "engineering")
	secret, hold := s.login("engineer", false), make(chan struct{})
	s.idp.Behave(func(b *signontest.Behaviour) { b.Hold = hold })
	due := s.later(4 * time.Minute)
	requireEffect(t, startAs(t, due.Dial(t, secret), &charterv1.StartSessionRequest{}), servertest.Bash("ls"), allow)
	require.Zero(t, s.idp.Renewals())

	// A provider that hangs holds up a lapsed login only briefly, and its late answer is still kept.
	assert.Equal(t, "engineer@example.com ROLE_MEMBER [default]", s.later(pastRecheck).who(secret))
	close(hold)
	due.StopSignOn()
	require.Equal(t, 1, s.idp.Renewals())
	assert.Equal(t, "engineer@example.com ROLE_MEMBER [default]", s.later(pastGrace).who(secret))
	require.Equal(t, 2, s.idp.Renewals())
}

func TestARemovedGroupIsTakenAwayEverywhere(t *testing.T) {
	t.Parallel()
	for name, userinfoOnly := range map[string]bool{"in the ID token": false, "in userinfo": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSignOn(t, signontest.People)
			s.idp.Behave(func(b *signontest.Behaviour) { b.UserinfoOnly = userinfoOnly })
			s.hire("lead", "engineering", "leads")
			hook, full := s.login("lead", false), s.login("lead", true)
			session := startAs(t, s.Dial(t, hook), &charterv1.StartSessionRequest{})
			requireEffect(t, session, servertest.Bash("ls"), allow)

			s.hire("lead", "engineering")
			assert.Equal(t, "lead@example.com ROLE_MEMBER [default]", s.later(pastRecheck).who(full))
			s.hire("lead")
			assert.Equal(t, "TOKEN_REVOKED", s.later(pastRecheck).who(full))
			// The first replica still has the hook's login in memory, with time left.
			_, err := session.Check(t.Context(), servertest.Bash("ls"))
			requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
			assert.Equal(t, "TOKEN_REVOKED", s.who(session.AgentToken))

			s.hire("lead", "leads")
			assert.Equal(t, "lead@example.com ROLE_APPROVER [default]", s.who(s.login("lead", true)))
			assert.Equal(t, "TOKEN_REVOKED", s.who(hook))
			assert.Equal(t, []string{
				"principal_created lead@example.com approver", "token_created lead@example.com member", "token_created lead@example.com",
				"principal_updated lead@example.com member",
				"principal_updated lead@example.com member", "token_revoked lead@example.com", "token_revoked lead@example.com",
				"principal_updated lead@example.com approver", "token_created lead@example.com",
			}, s.history())
			assert.Empty(t, ledgerFaults(t, s.Admin, nil))
		})
	}
}

func TestALoginEndsWhenItsProviderSaysSoOrItGoesUnused(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, signontest.People)
	s.hire("leaver", "engineering")
	s.hire("traveller", "engineering")
	leaver, traveller := s.login("leaver", false), s.login("traveller", false)
	s.idp.SetAccount("leaver", signontest.Account{Groups: []string{"engineering"}, Blocked: true})
	assert.Equal(t, "TOKEN_REVOKED", s.later(pastRecheck).who(leaver))
	assert.Contains(t, s.later(29*24*time.Hour).who(traveller), "ROLE_MEMBER")
	assert.Equal(t, "SIGN_ON_LAPSED", s.later(31*24*time.Hour).who(traveller))

	s.idp.Behave(func(b *signontest.Behaviour) { b.NoRefresh = true })
	_, err := s.tryLogin("traveller", false)
	requireRefusal(t, err, codes.FailedPrecondition, "NO_REFRESH_TOKEN")
}

func TestARefusalEndsALoginInAnyWordsAndAFaultDoesNot(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, signontest.People)
	s.hire("engineer", "engineering")
	const ended, works = "TOKEN_REVOKED", "engineer@example.com ROLE_MEMBER [default]"
	for refusal, want := range map[signontest.Refusal]string{
		{Status: 400, Code: "invalid_request"}: ended, {Status: 400, Code: "interaction_required"}: ended, {Status: 403, Code: "invalid_grant"}: ended,
		{Status: 401, Code: "invalid_client"}: works, {Status: 429, Code: "too_many_requests"}: works,
		{Status: 500, Code: "invalid_request"}: works, {Status: 403}: works,
	} {
		s.idp.Behave(func(b *signontest.Behaviour) { b.Refusal = nil })
		secret := s.login("engineer", false)
		s.idp.Behave(func(b *signontest.Behaviour) { b.Refusal = &refusal })
		assert.Equal(t, want, s.later(pastRecheck).who(secret), refusal)
	}
}

// A release without members looks a token up by the SHA-256 of its secret, and gives it its principal's role.
func TestAnOlderReplicaFindsNoTokenWhoseLimitsItWouldIgnore(t *testing.T) {
	t.Parallel()
	s, ctx := startSignOn(t, signontest.People), t.Context()
	s.hire("operator", "platform")
	whole := s.Token(t, "lead", charterv1.Role_ROLE_ADMIN)
	limited, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "lead", Role: charterv1.Role_ROLE_MEMBER})
	require.NoError(t, err)
	console, err := s.Dial(t, whole).SignOn.CreateConsoleSession(ctx, &charterv1.CreateConsoleSessionRequest{})
	require.NoError(t, err)
	for _, secret := range []string{whole, limited.GetSecret(), console.GetSecret(), s.login("operator", false), s.login("operator", true)} {
		var found bool
		sum := sha256.Sum256([]byte(secret))
		require.NoError(t, s.SQL(t).QueryRow(ctx, `SELECT EXISTS (SELECT FROM charter.tokens WHERE hash = $1)`, sum[:]).Scan(&found))
		assert.Equal(t, secret == whole, found, s.who(secret))
		assert.Contains(t, s.who(secret), "ROLE_")
		assert.Equal(t, mask.Placeholder, mask.Secrets(secret))
	}
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestWhatWorksWhileTheProviderIsAway(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, signontest.People)
	s.hire("engineer", "engineering")
	secret, spare := s.login("engineer", false), s.login("engineer", false)
	session := startAs(t, s.Dial(t, secret), &charterv1.StartSessionRequest{})
	s.idp.Behave(func(b *signontest.Behaviour) { b.Away = true })

	_, err := s.tryLogin("engineer", false)
	requireRefusal(t, err, codes.Unavailable, "PROVIDER_UNAVAILABLE")
	inGrace := s.later(3 * time.Hour)
	for _, token := range []string{secret, session.AgentToken} {
		requireEffect(t, inGrace.Dial(t, token).Session(session.ID), servertest.Bash("ls"), allow)
	}
	lapsed := s.later(2 * time.Hour)
	for _, token := range []string{secret, session.AgentToken} {
		_, err = lapsed.Dial(t, token).Session(session.ID).Check(t.Context(), servertest.Bash("ls"))
		requireRefusal(t, err, codes.Unauthenticated, "SIGN_ON_LAPSED")
	}
	requireEffect(t, lapsed.Session(t), servertest.Bash("ls"), allow)
	_, err = lapsed.Dial(t, spare).SignOn.SignOut(t.Context(), &charterv1.SignOutRequest{})
	require.NoError(t, err)

	s.idp.Behave(func(b *signontest.Behaviour) { b.Away = false })
	back := s.later(time.Minute)
	assert.Equal(t, "engineer@example.com ROLE_MEMBER [default]", back.who(secret))
	assert.Equal(t, "TOKEN_REVOKED", back.who(spare))
}

func TestMemoryAndOpenStreamsDoNotOutlastALease(t *testing.T) {
	t.Parallel()
	const grace = 3 * time.Second
	s := startSignOn(t, "recheck: 1s\ngrace: 3s\n"+signontest.People)
	s.hire("engineer", "engineering")
	secret := s.login("engineer", false)
	hook, err := client.Dial(s.Addr, client.Options{Token: secret, Multiplex: true})
	require.NoError(t, err)
	defer hook.Close()
	session := startAs(t, hook, &charterv1.StartSessionRequest{})
	watch, err := hook.Audit.WatchEvents(t.Context(), &charterv1.WatchEventsRequest{SessionId: session.ID})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)

	s.idp.Behave(func(b *signontest.Behaviour) { b.Away = true })
	end := time.Now().Add(grace)
	for tick := time.Tick(50 * time.Millisecond); err == nil; <-tick {
		began := time.Now()
		_, err = session.Check(t.Context(), servertest.Bash("ls"))
		require.False(t, err == nil && began.After(end), "an action was allowed after the grace")
	}
	requireRefusal(t, err, codes.Unauthenticated, "SIGN_ON_LAPSED")
	_, err = readToEnd(watch, nil)
	requireRefusal(t, err, codes.Unauthenticated, "SIGN_ON_LAPSED")
}
