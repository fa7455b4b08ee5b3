package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	visitTimeout = 30 * time.Second
	maxFormBytes = 1 << 20
)

// visit is one request, and the value that every template is given. Its exported names are for the templates.
type visit struct {
	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request

	sealer sealer
	// browserKey is the request's word until a cookie has opened with it.
	browserKey string

	// Viewer, Fleets, Expiring and Integrity are set once the session has been accepted.
	Viewer    *charterv1.Principal
	Fleets    []*charterv1.Fleet
	Expiring  []*charterv1.Token
	Integrity *charterv1.GetIntegrityResponse
	// Fleet is the one that the page is about; empty means all of the viewer's fleets.
	Fleet     string
	FormToken string
	Title     string
	Notice    string
	// Problem is why the page's form was refused.
	Problem *pageError
	// Page is what the page's own template shows.
	Page any
}

// handler answers a visit, or returns the error that becomes its page.
type handler func(*visit) error

// public wraps a page that anyone may request: it reads the form, and renders any error.
func (c *console) public(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), visitTimeout)
		defer cancel()
		v := &visit{ctx: ctx, w: w, r: r, sealer: c.sealer, browserKey: r.Header.Get(browserKeyHeader)}
		err := v.parseForm()
		if err == nil {
			err = handle(v)
		}
		if err != nil {
			c.fail(v, err)
		}
	})
}

func (v *visit) parseForm() error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "The form holds more than 1 MiB.")
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "The address or the form is not properly encoded.")
	}
	texts := []string{v.r.URL.Path}
	for _, values := range v.r.Form {
		texts = append(texts, values...)
	}
	if !utf8.ValidString(strings.Join(texts, " ")) {
		return refuse(http.StatusBadRequest, "The address or the form holds text that is not UTF-8.")
	}
	return nil
}

// Query returns a parameter of the address.
func (v *visit) Query(name string) string { return v.r.URL.Query().Get(name) }

// Field returns a field of the posted form. Browsers send each line break as CRLF, which a shell would read differently.
func (v *visit) Field(name string) string {
	return strings.ReplaceAll(v.r.PostForm.Get(name), "\r\n", "\n")
}

func (v *visit) reason() string { return strings.TrimSpace(v.Field("reason")) }

// With returns the page's own address with parameters, given as name and value, changed.
func (v *visit) With(pairs ...string) string {
	return address(v.r.URL.EscapedPath(), v.r.URL.Query(), pairs)
}

// link returns an address with parameters given as name and value. Empty ones are left out.
func link(path string, pairs ...string) string { return address(path, url.Values{}, pairs) }

func address(path string, query url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if query.Del(pair[0]); pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// pager links a page of a list to the first and the next. Either may be empty.
type pager struct{ First, Next string }

// Pager returns the links of a list whose page token is in the given parameter.
func (v *visit) Pager(parameter, nextToken string) (p pager) {
	if v.Query(parameter) != "" {
		p.First = v.With(parameter, "")
	}
	if nextToken != "" {
		p.Next = v.With(parameter, nextToken)
	}
	return p
}

// CanDecide reports whether to show the controls of an approver. The server is what enforces the role.
func (v *visit) CanDecide() bool {
	return v.Viewer.GetRole() == charterv1.Role_ROLE_APPROVER || v.Viewer.GetRole() == charterv1.Role_ROLE_ADMIN
}

// CanAudit reports whether to offer the pages of an auditor.
func (v *visit) CanAudit() bool {
	return v.CanDecide() || v.Viewer.GetRole() == charterv1.Role_ROLE_AUDITOR
}

// Includes reports whether the viewer's own fleets include this one. Others can read the organisation's skills, but not decide them.
func (v *visit) Includes(fleet string) bool {
	return v.Viewer.GetAllFleets() || slices.Contains(v.Viewer.GetFleets(), fleet)
}

// oneFleet chooses the fleet of a page that cannot span several: by default, the first with a constitution.
func (v *visit) oneFleet() string {
	if v.Fleet == "" && len(v.Fleets) > 0 {
		published := slices.IndexFunc(v.Fleets, func(f *charterv1.Fleet) bool { return f.GetRevision() > 0 })
		v.Fleet = v.Fleets[max(published, 0)].GetName()
	}
	return v.Fleet
}

// HaltedFleets returns those of the page's fleets in which every action is being denied.
func (v *visit) HaltedFleets() []*charterv1.Fleet {
	return slices.DeleteFunc(slices.Clone(v.Fleets), func(f *charterv1.Fleet) bool {
		return !f.GetHalted() || v.Fleet != "" && v.Fleet != f.GetName()
	})
}
