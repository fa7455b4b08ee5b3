package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// until waits for an expression to hold, across any number of pages.
func (b tab) until(expression string) {
	b.t.Helper()
	require.Eventually(b.t, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && Boolean(`+expression+`)`))
		return err == nil && holds
	}, time.Minute, 20*time.Millisecond, expression)
}

func (b tab) shows(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
}

// leave marks the page as stale, and runs a script that leaves it. The browser answers first, or the answer could be lost with the page.
func (b tab) leave(script string) {
	b.t.Helper()
	evaluate[bool](b, `window.stale = true, setTimeout(() => `+script+`), true`)
}

func TestASessionInChromium(t *testing.T) {
	t.Parallel()
	b := openChromium(t)
	s, _ := startWithProvider(t)
	skill := propose(t, s.Orchestrator, plainSkill("default", "tidy", strings.Repeat("Tidy one more shelf.\n\n", 150)))
	base, address := s.web.URL, s.web.URL+addressOf(skill)
	received := make(chan http.Header, 100)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- r.Header
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<a id="link" href=%q>A chat message</a>`, address+"#decide")
	}))
	defer elsewhere.Close()
	chat := strings.Replace(elsewhere.URL, "127.0.0.1", "localhost", 1)

	// A link from another site leads through the provider to its page.
	b.load(chromedp.Navigate(chat))
	b.do(chromedp.Click("#link"))
	b.shows("Sign on with")
	b.inspect("sign-on")
	b.do(chromedp.Click("#sign-on button"))
	b.shows("lead@example.com")
	require.Equal(t, address, evaluate[string](b, "location.href"))
	require.Equal(t, "CSS1Compat en", evaluate[string](b, `document.compatMode + " " + document.documentElement.lang`))

	// Once signed in, it leads straight there, to its anchor.
	b.load(chromedp.Navigate(chat))
	b.do(chromedp.Click("#link"))
	b.until(`document.querySelector(":target")?.id == "decide"`)

	// Back and reload keep the place.
	evaluate[bool](b, `scrollTo(0, 900), true`)
	b.leave(`location.assign("/rules")`)
	b.shows("no-force-push")
	b.leave(`history.back()`)
	b.until(`scrollY == 900 && document.title.includes("tidy")`)
	b.leave(`location.reload()`)
	b.until(`!window.stale && scrollY == 900`)

	// A new tab, as for a bookmark.
	ctx, closeTab := chromedp.NewContext(b.ctx)
	defer closeTab()
	second := tab{t, ctx}
	second.load(chromedp.Navigate(base + "/rules"))
	second.says("no-force-push")

	// Another port gets the cookie, and neither the key nor a page.
	for len(received) > 0 {
		<-received
	}
	second.leave(fmt.Sprintf(`location.assign(%q)`, elsewhere.URL))
	second.shows("A chat message")
	header := <-received
	require.Contains(t, header.Get("Cookie"), "charter_console=")
	require.Zero(t, evaluate[int](second, "localStorage.length"))
	require.NotContains(t, fmt.Sprint(header), evaluate[string](b, `localStorage.getItem("charter_browser_key")`))
	replay := s.replaying(t, "")
	replay.header, replay.noScripts = header, true
	require.NotContains(t, replay.get(addressOf(skill)).source, "tidy")
	closeTab()

	b.leave(`document.querySelector("#decide [value=approve]").click()`)
	b.shows("tidy 1.0.0 is approved in default.")
	s.requireState(t, skill, charterv1.SkillState_SKILL_STATE_APPROVED)
	b.leave(`document.querySelector("[action='/sign-out'] button").click()`)
	b.shows("You are signed out.")
	require.Empty(t, s.signIns(t))
	b.leave(`history.back()`)
	b.until(`!window.stale && location.pathname == "/sign-in"`)
}
