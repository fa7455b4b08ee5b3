package console

import (
	"errors"
	"net/http"
	"strings"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// A session has two halves. The cookie goes to every port of the host, and so is worth nothing without the
// browser key, which the sign-in page puts in the origin's own storage. static/load.js sends that key in a
// header to fetch a page, and each form on the page then carries it as its form token.
const (
	browserKeyHeader = "Charter-Browser-Key"
	maxFleets        = 1000
)

var errStaleForm = refuse(http.StatusForbidden, "This form is out of date or did not come from the console, so nothing was done. Load its page again; cookies must be on.")

// private wraps a page that needs a signed-in viewer.
func (c *console) private(handle handler) http.Handler {
	return c.public(func(v *visit) error {
		if v.r.Method != http.MethodPost && v.lacksBrowserKey() && v.cookie(sessionCookie) != "" {
			return v.showLoader()
		}
		if err := v.openSession(); err != nil {
			return err
		}
		who, err := c.access.WhoAmI(v.ctx, &charterv1.WhoAmIRequest{})
		if err != nil {
			return err
		}
		fleets, err := c.fleets.ListFleets(v.ctx, &charterv1.ListFleetsRequest{PageSize: maxFleets})
		if err != nil {
			return err
		}
		expiring, err := c.signOn.ListExpiringTokens(v.ctx, &charterv1.ListExpiringTokensRequest{})
		if err != nil {
			return err
		}
		if v.Integrity, err = c.audit.GetIntegrity(v.ctx, &charterv1.GetIntegrityRequest{}); err != nil {
			return err
		}
		v.Viewer, v.Fleets, v.Expiring = who.GetPrincipal(), fleets.GetFleets(), expiring.GetTokens()
		v.Fleet, v.FormToken = v.Query("fleet"), v.browserKey
		return handle(v)
	})
}

// lacksBrowserKey reports whether the browser asked for the page by itself, as it does for a link or a bookmark.
func (v *visit) lacksBrowserKey() bool { return len(v.r.Header.Values(browserKeyHeader)) == 0 }

// showLoader answers with a page that is the same for everyone, and asks for the address again with the key.
func (v *visit) showLoader() error {
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return pages()["loader"].ExecuteTemplate(v.w, "loader", nil)
}

// openSession makes the visit's later calls carry its session's token.
func (v *visit) openSession() error {
	posted := v.r.Method == http.MethodPost
	if posted {
		v.browserKey = v.Field("form_token")
	}
	secret, err := v.openSealed(sessionCookie, v.browserKey)
	if posted && errors.Is(err, errOtherBrowser) {
		return errStaleForm
	}
	if err == nil {
		v.present(secret)
	}
	return err
}

func (v *visit) present(secret string) {
	v.ctx = metadata.NewOutgoingContext(v.ctx, metadata.Pairs("authorization", "Bearer "+secret))
}

// signOut clears the cookie even if the server cannot be told.
func (c *console) signOut(v *visit) error {
	err := v.openSession()
	if errors.Is(err, errStaleForm) {
		return err
	}
	notice := "You are signed out."
	if err == nil {
		if _, err := c.signOn.SignOut(v.ctx, &charterv1.SignOutRequest{}); err != nil {
			notice = "You are signed out of this browser, but the server could not end the session: " + status.Convert(err).Message() + "."
		}
	}
	v.setCookie(sessionCookie, "", 0)
	return v.sendToSignIn("", notice)
}

// askToSignIn redirects a person whose session is missing or no longer accepted.
func (v *visit) askToSignIn(cause error) error {
	var notice, next string
	if v.cookie(sessionCookie) != "" {
		v.setCookie(sessionCookie, "", 0)
		notice = "You were signed out: " + status.Convert(cause).Message() + "."
	}
	if v.r.Method == http.MethodPost {
		notice = strings.TrimSpace(notice + " Nothing was done. Sign in, then send the form again.")
	} else if here := v.With(); here != "/" {
		next = here
	}
	return v.sendToSignIn(next, notice)
}

func (v *visit) sendToSignIn(next, notice string) error {
	if v.r.Method == http.MethodPost {
		v.browserKey = "" // The browser follows this redirect by itself, and so without its key.
	}
	return v.redirect(link("/sign-in", "next", next), notice)
}
