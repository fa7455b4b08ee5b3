package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/console"
	"github.com/charter-governance/charter/server/servertest"
)

func TestSignInReturnsToThePageAndSignOutEndsTheVisit(t *testing.T) {
	t.Parallel()
	s := start(t)
	p := s.stranger(t)
	rules := p.get("/rules?fleet=default").says(http.StatusOK, "Sign in").omits("no-force-push").
		press("Sign in", url.Values{"token": {" " + s.AdminToken + "\r\n"}}).says(http.StatusOK, "no-force-push")
	require.NotContains(t, rules.source, s.AdminToken)

	rules.press("Sign out", nil).says(http.StatusOK, "You are signed out.")
	require.Equal(t, "/sign-in", p.get("/rules").Request.URL.Path)
}

func TestSignInRefusesWhatIsNotAPersonsToken(t *testing.T) {
	t.Parallel()
	s := start(t)
	started, err := s.Orchestrator.Sessions.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder"})
	require.NoError(t, err)
	for token, cause := range map[string]string{
		started.GetAgentToken():  "agent's token",
		s.AdminToken + "x":       "token",
		"Bearer " + s.AdminToken: "That is not a token",
		"jeton-é":                "That is not a token",
	} {
		p := s.stranger(t)
		refused := p.get("/sign-in").press("Sign in", url.Values{"token": {token}}).says(http.StatusUnauthorized, cause)
		require.NotContains(t, refused.source, token)
		require.Equal(t, "/sign-in", p.get("/").Request.URL.Path)
	}
	require.Equal(t, "/sign-in", s.stranger(t).get("/?token="+s.AdminToken).Request.URL.Path)
}

func TestSignInLeadsOnlyToTheConsole(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, next := range []string{"https://example.com/", "//example.com", `/\example.com`, "/\t/example.com", `/a/../\example.com`, "javascript:alert(1)"} {
		form := s.stranger(t).get("/sign-in")
		form.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		require.Equal(t, "/", form.press("Sign in", url.Values{"token": {s.AdminToken}, "next": {next}}).Header.Get("Location"), next)
	}
}

func TestTheCookieIsGuarded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for name, c := range map[string]struct {
		listen    func(http.Handler) *httptest.Server
		cookie    string
		encrypted bool
	}{
		"plain": {httptest.NewServer, "charter_console", false},
		"TLS":   {httptest.NewTLSServer, "__Host-charter_console", true},
	} {
		form := serve(t, s, c.listen).stranger(t).get("/sign-in")
		form.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		answer := form.press("Sign in", url.Values{"token": {s.AdminToken}})
		i := slices.IndexFunc(answer.Cookies(), func(cookie *http.Cookie) bool { return cookie.Name == c.cookie })
		require.GreaterOrEqual(t, i, 0, name)
		cookie := answer.Cookies()[i]
		require.True(t, cookie.HttpOnly, name)
		require.Equal(t, http.SameSiteLaxMode, cookie.SameSite, name)
		require.Equal(t, c.encrypted, cookie.Secure, name)
		require.Equal(t, c.encrypted, answer.Header.Get("Strict-Transport-Security") != "", name)
	}

	proxied := serve(t, s, httptest.NewServer).stranger(t)
	proxied.header.Set("X-Forwarded-Proto", "https")
	require.True(t, proxied.get("/sign-in").Cookies()[0].Secure)
}

func TestTheCookieIsNoTokenAndATokenIsNoCookie(t *testing.T) {
	t.Parallel()
	s := start(t)
	p := s.signIn(t, s.AdminToken)
	var sent []*http.Cookie
	otherPort := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { sent = r.Cookies() }))
	p.base = otherPort.URL
	p.get("/")
	otherPort.Close()
	require.Len(t, sent, 1)
	require.NotContains(t, sent[0].Value, s.AdminToken)
	_, err := s.Dial(t, sent[0].Value).Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
	require.Equal(t, codes.Unauthenticated, status.Code(err))
	s.stranger(t).get("/sign-in").press("Sign in", url.Values{"token": {sent[0].Value}}).says(http.StatusUnauthorized)

	planted := s.stranger(t)
	planted.header.Set("Cookie", sent[0].Name+"="+s.AdminToken)
	require.Equal(t, "/sign-in", planted.get("/constitution").Request.URL.Path)
}

func TestRevokingTheTokenEndsTheVisit(t *testing.T) {
	t.Parallel()
	s := start(t)
	p := s.as(t, "reviewer", approver)
	tokens, err := s.Admin.Access.ListTokens(t.Context(), &charterv1.ListTokensRequest{Principal: "reviewer"})
	require.NoError(t, err)
	_, err = s.Admin.Access.RevokeToken(t.Context(), &charterv1.RevokeTokenRequest{Id: tokens.GetTokens()[0].GetId()})
	require.NoError(t, err)
	p.get("/rules").says(http.StatusOK, "You were signed out").omits("no-force-push")
}

func TestAServerWithAnotherKeyAsksToSignInAgain(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	// Each console that is given no key makes its own.
	p := serveWithKey(t, s, httptest.NewServer, console.Key{}).signIn(t, s.AdminToken)
	p.base = serveWithKey(t, s, httptest.NewServer, console.Key{}).web.URL
	p.get("/rules").says(http.StatusOK, "You were signed out", "does not have the key").omits("no-force-push").
		press("Sign in", url.Values{"token": {s.AdminToken}}).says(http.StatusOK, "no-force-push")
}

func TestAFormFromOneReplicaWorksOnAnotherUntilThePrincipalIsDisabled(t *testing.T) {
	t.Parallel()
	s := start(t)
	skill := s.proposePlain(t, "tidy")
	p := s.as(t, "reviewer", approver)
	form := p.get(addressOf(skill))
	p.base = serveWithKey(t, s.Replica(t), httptest.NewServer, s.key).web.URL
	approved := form.press("Approve", nil).says(http.StatusOK, "tidy 1.0.0 is approved in default.")

	_, err := s.Admin.Access.DisablePrincipal(t.Context(), &charterv1.DisablePrincipalRequest{Name: "reviewer"})
	require.NoError(t, err)
	approved.press("Revoke", because("Late")).says(http.StatusOK, "You were signed out", "Nothing was done")
	s.requireState(t, skill, charterv1.SkillState_SKILL_STATE_APPROVED)
}

func TestEveryFormNeedsItsTokenAndItsOrigin(t *testing.T) {
	t.Parallel()
	s := start(t)
	skill := s.proposePlain(t, "tidy")
	p, other := s.as(t, "reviewer", approver), s.as(t, "team-lead", approver)
	own, foreign := p.formToken(), other.formToken()
	for _, address := range []string{addressOf(skill), "/", "/escalations/1", "/batch", "/sessions/1", "/try", "/sign-in", "/sign-on", "/sign-out"} {
		form := url.Values{"do": {"approve"}, "digest": {skill.GetDigest()}, "token": {s.AdminToken}}
		p.post(address, form).says(http.StatusForbidden, "out of date")
		form["form_token"] = foreign
		p.post(address, form).says(http.StatusForbidden, "out of date")

		form["form_token"] = own
		for _, header := range []http.Header{{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"https://example.com"}}} {
			p.header = header
			p.post(address, form).says(http.StatusForbidden, "another site")
		}
		p.header = http.Header{}
	}
	p.get(addressOf(skill)+"&do=approve&digest="+skill.GetDigest()).says(http.StatusOK, "reviewer")
	s.requireState(t, skill, charterv1.SkillState_SKILL_STATE_PENDING)
}

func TestErrorsArePagesThatSayTheCause(t *testing.T) {
	t.Parallel()
	s := start(t)
	p := s.signIn(t, s.AdminToken)
	for address, want := range map[string]struct {
		status int
		cause  string
	}{
		"/nowhere":                    {http.StatusNotFound, "no page at this address"},
		"/rules/rule?id=absent":       {http.StatusNotFound, "absent"},
		"/rules?fleet=absent":         {http.StatusNotFound, "absent"},
		"/skills/version?name=absent": {http.StatusNotFound, "absent"},
		"/sessions/absent":            {http.StatusNotFound, "session"},
		"/revisions/first":            {http.StatusBadRequest, "by its number"},
		"/revisions/99":               {http.StatusNotFound, "99"},
		"/sessions?page=stale":        {http.StatusBadRequest, "not one that this list returned"},
		"/sessions?agent=%ff":         {http.StatusBadRequest, "not UTF-8"},
		"/sessions?agent=%zz":         {http.StatusBadRequest, "not properly encoded"},
	} {
		requireGuarded(t, p.get(address).says(want.status, want.cause))
	}
	p.get("/try").press("Try it", url.Values{"command": {strings.Repeat("x", 1<<20)}}).says(http.StatusRequestEntityTooLarge, "1 MiB")

	signedIn := p.get("/")
	s.Store.Close()
	require.GreaterOrEqual(t, p.get("/").StatusCode, http.StatusInternalServerError)
	signedIn.press("Sign out", nil).says(http.StatusOK, "You are signed out of this browser, but the server could not end the session")
}
