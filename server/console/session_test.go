package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/server/signon/signontest"
	"github.com/charter-governance/charter/store/storetest"
)

// cookies returns what the person's browser would send to any port of the console's host.
func (p *person) cookies() (header string, values []string) {
	base, err := url.Parse(p.base)
	require.NoError(p.t, err)
	var pairs []string
	for _, cookie := range p.client.Jar.Cookies(base) {
		pairs, values = append(pairs, cookie.String()), append(values, cookie.Value)
	}
	return strings.Join(pairs, "; "), values
}

// replaying returns a stranger who sends these cookies with every request, and keeps none.
func (s *site) replaying(t *testing.T, cookies string) *person {
	p := s.stranger(t)
	p.client.Jar = nil
	p.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	p.header.Set("Cookie", cookies)
	return p
}

func (s *site) signIns(t *testing.T) []*charterv1.Token {
	live, err := s.Admin.SignOn.ListSignIns(t.Context(), &charterv1.ListSignInsRequest{})
	require.NoError(t, err)
	return live.GetTokens()
}

func TestWhatAnotherPortReceivesReadsNothingAndDoesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	first, second := s.proposePlain(t, "first-skill"), s.proposePlain(t, "second-skill")
	p := s.as(t, "reviewer", approver)
	// The redirect is not followed, so the notice is still among the cookies.
	form := p.get(addressOf(first))
	p.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	form.press("Approve", nil)
	p.client.CheckRedirect = nil
	cookies, values := p.cookies()
	require.Contains(t, cookies, "charter_notice")
	require.NotContains(t, cookies, "first-skill")

	// The other port may also have a session of its own, and so a key and a form token that the console made.
	own := s.as(t, "outsider", auditor)
	other := s.replaying(t, cookies)
	for _, guess := range append(values, "", own.browserKey, own.get("/sign-in").boxes("form_token")[0]) {
		for _, other.noScripts = range []bool{true, false} {
			other.browserKey = guess
			for _, address := range []string{"/", addressOf(second), "/rules", "/sign-in", "/nowhere", "/sign-on/callback"} {
				require.NotRegexp(t, `reviewer|first-skill|no-force-push|`+p.browserKey, other.get(address).source, address)
			}
			for _, address := range []string{addressOf(second), "/try", "/sign-out"} {
				other.post(address, url.Values{"form_token": {guess}, "do": {"approve"}, "digest": {second.GetDigest()}}).says(http.StatusForbidden, "out of date")
			}
		}
	}
	s.requireState(t, second, charterv1.SkillState_SKILL_STATE_PENDING)
	p.get("/").says(http.StatusOK, "first-skill 1.0.0 is approved in default.")
}

func TestASessionEndsOnEveryReplica(t *testing.T) {
	t.Parallel()
	s := start(t)
	replica := serveWithKey(t, s.Replica(t), httptest.NewServer, s.key)
	token := s.Token(t, "reviewer", approver)
	leaving, staying := s.signIn(t, token), s.signIn(t, token)
	cookies, _ := leaving.cookies()
	copied := replica.replaying(t, cookies)
	copied.browserKey = leaving.browserKey
	copied.get("/rules").says(http.StatusOK, "no-force-push")

	leaving.get("/").press("Sign out", nil)
	copied.get("/rules").says(http.StatusSeeOther)
	staying.get("/rules").says(http.StatusOK, "no-force-push")

	live := s.signIns(t)
	require.Len(t, live, 1)
	_, err := s.Admin.Access.RevokeToken(t.Context(), &charterv1.RevokeTokenRequest{Id: live[0].GetId()})
	require.NoError(t, err)
	staying.get("/rules").says(http.StatusOK, "You were signed out").omits("no-force-push")
	s.signIn(t, token)
}

func TestEveryPageWarnsOfATokenThatExpiresSoon(t *testing.T) {
	t.Parallel()
	s := start(t)
	p := s.signIn(t, s.AdminToken)
	p.get("/").omits("expires")
	_, err := s.SQL(t).Exec(t.Context(), `
		UPDATE charter.tokens SET created_at = now() - interval '1 year', expires_at = now() + length(principal) * interval '1 day' WHERE kind IS NULL`)
	require.NoError(t, err)
	p.get("/rules").says(http.StatusOK, "A token of admin expires", "So will 1 other soon", "orchestrator", "charter token create")
}

// startWithProvider returns a console whose people sign on, at a provider at which the browser is a lead's.
func startWithProvider(t *testing.T) (*site, *signontest.Provider) {
	idp, web := signontest.Start(t), httptest.NewUnstartedServer(nil)
	public := "http://" + web.Listener.Addr().String()
	idp.SetAccount("lead", signontest.Account{Email: "lead@example.com", Groups: []string{"leads"}})
	idp.Behave(func(b *signontest.Behaviour) { b.Browser, b.RedirectURL = "lead", public+"/sign-on/callback" })
	s := &servertest.Server{DatabaseURL: storetest.URL(t), DataDir: t.TempDir(), SignOn: idp.Settings(signontest.People + "  prompt: consent\n"), PublicURL: public}
	return serve(t, s.Replica(t), func(handler http.Handler) *httptest.Server {
		web.Config.Handler = handler
		web.Start()
		return web
	}), idp
}

// visitProvider begins a sign-on, and returns the address in the console to which the provider answers.
func (p *page) visitProvider(idp *signontest.Provider) string {
	p.t.Helper()
	leaving := p.press("Sign on with "+strings.TrimPrefix(idp.URL, "http://"), nil).says(http.StatusOK)
	address := strings.TrimPrefix(leaving.Header.Get("Refresh"), "0; url=")
	require.Regexp(p.t, "code_challenge_method=S256.*&nonce=.*&prompt=consent", address)
	browser := &http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if strings.HasPrefix(next.URL.String(), p.base) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	answer, err := browser.Get(address)
	require.NoError(p.t, err)
	defer answer.Body.Close()
	return strings.TrimPrefix(answer.Header.Get("Location"), p.base)
}

func TestSignOnLeadsToThePageAndItsVoteCounts(t *testing.T) {
	t.Parallel()
	s, idp := startWithProvider(t)
	skill := s.proposePlain(t, "tidy")
	s.as(t, "reviewer", approver).get(addressOf(skill)).press("Approve", nil).says(http.StatusForbidden, "people who have signed on")

	p := s.stranger(t)
	callback := p.get(addressOf(skill)).visitProvider(idp)
	p.get(callback).says(http.StatusOK, "lead@example.com").press("Approve", nil).says(http.StatusOK, "tidy 1.0.0 is approved in default.")
	p.get(callback).says(http.StatusOK, "Sign out")
	require.Len(t, s.signIns(t), 2)

	idp.SetAccount("lead", signontest.Account{Email: "lead@example.com"})
	_, err := s.SQL(t).Exec(t.Context(), `UPDATE charter.leases SET renew_at = '2000-01-01', usable_until = '2000-01-01'`)
	require.NoError(t, err)
	signedOut := p.get("/").says(http.StatusOK, "You were signed out")
	p.get(signedOut.visitProvider(idp)).says(http.StatusOK, "no role here goes with your groups")
}

func TestASignOnIsFinishedOnlyWhereItBegan(t *testing.T) {
	t.Parallel()
	s, idp := startWithProvider(t)
	const refused = "did not begin in this browser"
	p, other := s.stranger(t), s.stranger(t)
	own, foreign := p.get("/sign-in").visitProvider(idp), other.get("/sign-in").visitProvider(idp)
	p.get(foreign).says(http.StatusOK, refused)

	// Another port plants the cookie of its own sign-on, and sends the browser to the provider.
	planted, _ := other.cookies()
	victim := s.replaying(t, planted)
	victim.browserKey = p.browserKey
	require.Equal(t, "/sign-in", victim.get(foreign).Header.Get("Location"))
	victim.noScripts = true
	require.Empty(t, victim.get(foreign).Cookies())

	// The state is this browser's, and the code another's.
	swapped, err := url.Parse(own)
	require.NoError(t, err)
	stolen, err := url.Parse(foreign)
	require.NoError(t, err)
	p.get(swapped.Path+"?"+url.Values{"state": swapped.Query()["state"], "code": stolen.Query()["code"]}.Encode()).says(http.StatusOK, "The identity provider refused")

	idp.Behave(func(b *signontest.Behaviour) { b.Nonce = "replayed" })
	p.get(p.get("/sign-in").visitProvider(idp)).says(http.StatusOK, "belongs to another sign-on")
	require.Empty(t, s.signIns(t))

	p.base = strings.Replace(p.base, "127.0.0.1", "localhost", 1)
	p.get("/sign-in").says(http.StatusOK, "open the console at its own address")
}

func TestWithNoRefreshTokenASessionIsShort(t *testing.T) {
	t.Parallel()
	s, idp := startWithProvider(t)
	idp.Behave(func(b *signontest.Behaviour) { b.NoRefresh = true })
	p := s.stranger(t)
	p.get(p.get("/").visitProvider(idp)).says(http.StatusOK, "lead@example.com")
	require.WithinDuration(t, time.Now().Add(30*time.Minute), s.signIns(t)[0].GetExpiresAt().AsTime(), time.Minute)
}

func TestTheSkillPageMarksVotesThatShareAnIssuer(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"charter.yaml": "approval:\n  quorum: 2\n"})
	address := addressOf(s.proposePlain(t, "tidy"))
	s.as(t, "approver-1", approver).get(address).press("Approve", nil).says(http.StatusOK, "token issued by admin").omits("shares an issuer")
	s.as(t, "approver-2", approver).get(address).press("Approve", nil).says(http.StatusOK, "shares an issuer")
}
