package console

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

const (
	// sealedCookie holds the encrypted token, so that the server keeps no state and a revocation takes effect at once.
	sealedCookie = "charter_console"
	// signInCookie holds the secret for the sign-in form's token, since there is no sealedCookie yet.
	signInCookie = "charter_sign_in"
	noticeCookie = "charter_notice"

	signInLifetime = 12 * time.Hour
	maxFleets      = 1000
)

var (
	// tokenShape is what can travel in gRPC metadata and fit in a cookie.
	tokenShape = model.LazyRegexp(`^[\w.~+/=-]{1,512}$`)
	// localAddress matches only addresses that neither a browser nor a redirect could take for another host's.
	localAddress = model.LazyRegexp(`^(/|(/[\w-]+)+)(\?[\w%&=+.~@-]*)?$`)
)

// private wraps a page that needs a signed-in viewer. A posted form must also carry the viewer's form token.
func (c *console) private(handle handler) http.Handler {
	return c.public(func(v *visit) error {
		cookie := v.cookie(sealedCookie)
		token, err := c.sealer.open(cookie, time.Now())
		if err != nil {
			return err
		}
		if err := c.identify(v, token); err != nil {
			return err
		}
		fleets, err := c.fleets.ListFleets(v.ctx, &charterv1.ListFleetsRequest{PageSize: maxFleets})
		if err != nil {
			return err
		}
		v.Fleets, v.Fleet, v.FormToken = fleets.GetFleets(), v.Query("fleet"), formToken(cookie)
		if v.r.Method == http.MethodPost {
			if err := v.checkFormToken(cookie); err != nil {
				return err
			}
		}
		return handle(v)
	})
}

// identify asks the server whose token this is, and makes the visit's later calls carry it.
func (c *console) identify(v *visit, token string) error {
	v.ctx = metadata.NewOutgoingContext(v.ctx, metadata.Pairs("authorization", "Bearer "+token))
	who, err := c.access.WhoAmI(v.ctx, &charterv1.WhoAmIRequest{})
	if err != nil {
		return err
	}
	if who.GetPrincipal().GetRole() == charterv1.Role_ROLE_AGENT {
		return status.Error(codes.Unauthenticated, "this is an agent's token, and the console is for people")
	}
	v.Viewer = who.GetPrincipal()
	return nil
}

type signInForm struct{ Next, Problem string }

func (c *console) signInPage(v *visit) error { return v.showSignIn(http.StatusOK, v.Query("next"), "") }

func (v *visit) showSignIn(code int, next, problem string) error {
	secret := cmp.Or(v.cookie(signInCookie), rand.Text())
	v.setCookie(signInCookie, secret, signInLifetime)
	v.FormToken = formToken(secret)
	return v.render(code, "sign-in", "Sign in", signInForm{Next: localOrHome(next), Problem: problem})
}

func (c *console) signIn(v *visit) error {
	if err := v.checkFormToken(v.cookie(signInCookie)); err != nil {
		return err
	}
	token, next := strings.TrimSpace(v.Field("token")), v.Field("next")
	if !tokenShape().MatchString(token) {
		return v.showSignIn(http.StatusUnauthorized, next, "That is not a token. Paste the token alone.")
	}
	err := c.identify(v, token)
	if status.Code(err) == codes.Unauthenticated {
		return v.showSignIn(http.StatusUnauthorized, next, sentence(status.Convert(err).Message()))
	}
	if err != nil {
		return err
	}
	v.setCookie(signInCookie, "", 0)
	v.setCookie(sealedCookie, c.sealer.seal(token, time.Now().Add(signInLifetime)), signInLifetime)
	return v.redirect(localOrHome(next), "")
}

// signOut makes no call, so it works while the database is down.
func (c *console) signOut(v *visit) error {
	if cookie := v.cookie(sealedCookie); cookie != "" {
		if err := v.checkFormToken(cookie); err != nil {
			return err
		}
		v.setCookie(sealedCookie, "", 0)
	}
	return v.redirect("/sign-in", "You are signed out.")
}

// askToSignIn redirects a person whose token is missing or no longer accepted.
func (v *visit) askToSignIn(cause error) error {
	var notice, next string
	if v.cookie(sealedCookie) != "" {
		v.setCookie(sealedCookie, "", 0)
		notice = "You were signed out: " + status.Convert(cause).Message() + "."
	}
	if v.r.Method == http.MethodPost {
		notice = strings.TrimSpace(notice + " Nothing was done. Sign in, then send the form again.")
	} else if here := v.With(); here != "/" {
		next = here
	}
	return v.redirect(link("/sign-in", "next", next), notice)
}

func localOrHome(address string) string {
	if localAddress().MatchString(address) {
		return address
	}
	return "/"
}

// formToken proves that a form came from a page served to the holder of a secret, without showing the secret.
func formToken(secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("charter console form"))
	return hex.EncodeToString(mac.Sum(nil))
}

func (v *visit) checkFormToken(secret string) error {
	if secret == "" || !hmac.Equal([]byte(v.Field("form_token")), []byte(formToken(secret))) {
		return refuse(http.StatusForbidden, "This form is out of date or did not come from the console, so nothing was done. Load its page again; cookies must be on.")
	}
	return nil
}

// cookieName adds the prefix that stops a sibling domain from planting the cookie. Browsers allow it under TLS only.
func (v *visit) cookieName(name string) string {
	if overTLS(v.r) {
		return "__Host-" + name
	}
	return name
}

// cookie returns the empty string for one that is missing or garbled.
func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value)
	return value
}

// setCookie clears the cookie if its lifetime is zero.
func (v *visit) setCookie(name, value string, lifetime time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: url.QueryEscape(value), Path: "/", MaxAge: cmp.Or(int(lifetime.Seconds()), -1),
		HttpOnly: true, Secure: overTLS(v.r), SameSite: http.SameSiteStrictMode,
	})
}
