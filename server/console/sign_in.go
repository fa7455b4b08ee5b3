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
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// signOnLifetime is how long a person may take at the provider.
const signOnLifetime = 15 * time.Minute

var (
	// tokenShape is what can travel in gRPC metadata.
	tokenShape      = model.LazyRegexp(`^[\w.~+/=-]{1,512}$`)
	browserKeyShape = model.LazyRegexp(`^[A-Z2-7]{26,64}$`)
	// localAddress matches only addresses that neither a browser nor a redirect could take for another host's.
	localAddress = model.LazyRegexp(`^(/|(/[\w-]+)+)(\?[\w%&=+.~@-]*)?$`)
)

type signInForm struct {
	Next, Problem string
	// BrowserKey is new on each page. static/sign-in.js stores it when a form is sent.
	BrowserKey string
	// Provider is the host at which people sign on, if they do.
	Provider string
	// Elsewhere is this page at the address to which the provider sends people back, if that is another.
	Elsewhere string
}

func (c *console) signInPage(v *visit) error {
	return c.showSignIn(v, http.StatusOK, v.Query("next"), "")
}

func (c *console) showSignIn(v *visit, code int, next, problem string) error {
	settings, err := c.signOn.GetSignOn(v.ctx, &charterv1.GetSignOnRequest{})
	if err != nil {
		return err
	}
	form := signInForm{Next: localOrHome(next), Problem: problem, BrowserKey: rand.Text(), Provider: hostOf(settings.GetIssuer())}
	if own := settings.GetConsoleUrl(); own != "" && !strings.EqualFold(hostOf(own), v.r.Host) {
		form.Elsewhere = link(own+"/sign-in", "next", form.Next)
	}
	secret := cmp.Or(v.cookie(signInCookie), rand.Text())
	v.setCookie(signInCookie, secret, model.SignInLifetime)
	v.FormToken = formToken(secret)
	return v.render(code, "sign-in", "Sign in", form)
}

// hostOf returns an address's host as a browser would send it.
func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}

// formToken proves that a form came from a page served to the holder of a secret, without showing the secret.
func formToken(secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("charter console form"))
	return hex.EncodeToString(mac.Sum(nil))
}

// readSignInForm checks either form of the sign-in page, and takes its browser key.
func (v *visit) readSignInForm() error {
	secret := v.cookie(signInCookie)
	v.browserKey = v.Field("browser_key")
	if secret == "" || !hmac.Equal([]byte(v.Field("form_token")), []byte(formToken(secret))) || !browserKeyShape().MatchString(v.browserKey) {
		return errStaleForm
	}
	return nil
}

func (c *console) signIn(v *visit) error {
	if err := v.readSignInForm(); err != nil {
		return err
	}
	token, next := strings.TrimSpace(v.Field("token")), v.Field("next")
	if !tokenShape().MatchString(token) {
		return c.showSignIn(v, http.StatusUnauthorized, next, "That is not a token. Paste the token alone.")
	}
	v.present(token)
	session, err := c.signOn.CreateConsoleSession(v.ctx, &charterv1.CreateConsoleSessionRequest{Description: v.browserName()})
	switch status.Code(err) {
	case codes.OK:
		return v.startSession(session.GetSecret(), next)
	case codes.Unauthenticated:
		return c.showSignIn(v, http.StatusUnauthorized, next, sentence(status.Convert(err).Message()))
	case codes.PermissionDenied:
		return c.showSignIn(v, http.StatusUnauthorized, next, "An agent's token cannot sign in, and nor can a login's. Use one that an admin issued to you.")
	}
	return err
}

// browserName lets an admin tell one of a person's sessions from another.
func (v *visit) browserName() string { return model.ClipLine(model.ValidUTF8(v.r.UserAgent()), 120) }

func (v *visit) startSession(secret, next string) error {
	v.setCookie(signInCookie, "", 0)
	v.setSealed(sessionCookie, secret, model.SignInLifetime)
	return v.redirect(localOrHome(next), "")
}

func localOrHome(address string) string {
	if localAddress().MatchString(address) {
		return address
	}
	return "/"
}

// startSignOn answers with a page that moves on by itself. The content security policy would stop a
// form's redirect to another site.
func (c *console) startSignOn(v *visit) error {
	if err := v.readSignInForm(); err != nil {
		return err
	}
	state, next := rand.Text(), localOrHome(v.Field("next"))
	started, err := c.signOn.StartConsoleSignOn(v.ctx, &charterv1.StartConsoleSignOnRequest{State: state})
	if status.Code(err) == codes.Unavailable {
		return c.showSignIn(v, http.StatusServiceUnavailable, next, sentence(status.Convert(err).Message()))
	}
	if err != nil {
		return err
	}
	v.setSealed(signOnCookie, url.Values{"state": {state}, "verifier": {started.GetVerifier()}, "next": {next}}.Encode(), signOnLifetime)
	v.w.Header().Set("Refresh", "0; url="+started.GetAuthorizationUrl())
	return v.show("sign-on", "Signing on", started.GetAuthorizationUrl())
}

// finishSignOn needs the browser key as well. Another port could otherwise plant the cookie of a sign-on
// that it began, send the browser to the provider, and hold the key of the session that comes back.
func (c *console) finishSignOn(v *visit) error {
	if v.lacksBrowserKey() {
		return v.showLoader()
	}
	sealed, err := v.openSealed(signOnCookie, v.browserKey)
	begun, _ := url.ParseQuery(sealed) // startSignOn encoded it.
	if err != nil || !hmac.Equal([]byte(v.Query("state")), []byte(begun.Get("state"))) {
		if _, err := v.openSealed(sessionCookie, v.browserKey); err == nil {
			return v.redirect("/", "") // Back leads here, by way of the provider.
		}
		return v.sendToSignIn("", "This sign-on did not begin in this browser, or took too long. Try again.")
	}
	v.setCookie(signOnCookie, "", 0)
	if refusal := v.Query("error"); refusal != "" {
		return v.sendToSignIn(begun.Get("next"), "The identity provider refused: "+cmp.Or(v.Query("error_description"), refusal))
	}
	session, err := c.signOn.FinishConsoleSignOn(v.ctx,
		&charterv1.FinishConsoleSignOnRequest{Code: v.Query("code"), Verifier: begun.Get("verifier"), Description: v.browserName()})
	if err != nil {
		return v.sendToSignIn(begun.Get("next"), sentence(status.Convert(err).Message()))
	}
	return v.startSession(session.GetSecret(), begun.Get("next"))
}
