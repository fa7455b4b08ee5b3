package console

import (
	"cmp"
	"net/http"
	"time"

	"github.com/charter-governance/charter/server/model"
)

const (
	// sessionCookie holds the token of a console session, sealed.
	sessionCookie = "charter_console"
	// signInCookie holds the secret for the sign-in form's token, since there is no session yet.
	signInCookie = "charter_sign_in"
	// signOnCookie holds a sign-on, sealed, while the browser is at the provider.
	signOnCookie = "charter_sign_on"
	noticeCookie = "charter_notice"
)

// cookieName adds the prefix that stops a sibling domain from planting the cookie. Browsers allow it under TLS only.
func (v *visit) cookieName(name string) string {
	if overTLS(v.r) {
		return "__Host-" + name
	}
	return name
}

// cookie returns the empty string for one that is missing.
func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie clears the cookie if its lifetime is zero. Lax lets a link from another site find the session, and the cookie alone does nothing.
func (v *visit) setCookie(name, value string, lifetime time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: cmp.Or(int(lifetime.Seconds()), -1),
		HttpOnly: true, Secure: overTLS(v.r), SameSite: http.SameSiteLaxMode,
	})
}

func (v *visit) setSealed(name, value string, lifetime time.Duration) {
	v.setCookie(name, v.sealer.seal(name, value, v.browserKey, time.Now().Add(lifetime)), lifetime)
}

func (v *visit) openSealed(name, browserKey string) (string, error) {
	return v.sealer.open(name, v.cookie(name), browserKey, time.Now())
}

// leaveNotice seals a notice, which may tell of what only this person should see.
func (v *visit) leaveNotice(notice string) {
	v.setSealed(noticeCookie, model.ClipChars(notice, 300), time.Minute)
}

// takeNotice returns the notice that was left for this browser, or for anyone on the way to sign in.
func (v *visit) takeNotice() string {
	for _, key := range []string{v.browserKey, ""} {
		if notice, err := v.openSealed(noticeCookie, key); err == nil {
			v.setCookie(noticeCookie, "", 0)
			return notice
		}
	}
	return ""
}
