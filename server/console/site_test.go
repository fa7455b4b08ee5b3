package console_test

import (
	"cmp"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/console"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const (
	auditor  = charterv1.Role_ROLE_AUDITOR
	approver = charterv1.Role_ROLE_APPROVER
)

// site is a console in front of a real server.
type site struct {
	*servertest.Server
	web *httptest.Server
	key console.Key
}

func start(t *testing.T) *site { return serve(t, servertest.Start(t), httptest.NewServer) }

func serve(t *testing.T, s *servertest.Server, listen func(http.Handler) *httptest.Server) *site {
	return serveWithKey(t, s, listen, console.NewKey())
}

func serveWithKey(t *testing.T, s *servertest.Server, listen func(http.Handler) *httptest.Server, key console.Key) *site {
	conn, err := grpc.NewClient(s.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	web := listen(console.New(conn, console.Options{Key: key, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}))
	t.Cleanup(web.Close)
	return &site{s, web, key}
}

// person is a browser without a renderer: it keeps cookies, follows redirects and sends forms as they were served.
// It also does what the scripts do: it keeps the browser key of a sign-in form, and asks for each page with it.
type person struct {
	t      *testing.T
	base   string
	client *http.Client
	// header is added to every request.
	header http.Header
	// browserKey is the origin's storage. With noScripts it is never sent.
	browserKey string
	noScripts  bool
}

func (s *site) stranger(t *testing.T) *person {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &person{t: t, base: s.web.URL, client: &http.Client{Transport: s.web.Client().Transport, Jar: jar}, header: http.Header{}}
}

func (s *site) signIn(t *testing.T, token string) *person {
	t.Helper()
	p := s.stranger(t)
	p.get("/sign-in").press("Sign in", url.Values{"token": {token}}).says(http.StatusOK, "Sign out")
	return p
}

func (s *site) as(t *testing.T, name string, role charterv1.Role, fleets ...string) *person {
	t.Helper()
	return s.signIn(t, s.Token(t, name, role, fleets...))
}

func (p *person) get(address string) *page { return p.send(http.MethodGet, address, nil) }

func (p *person) post(address string, form url.Values) *page {
	return p.send(http.MethodPost, address, form)
}

func (p *person) send(method, address string, form url.Values) *page {
	p.t.Helper()
	req, err := http.NewRequestWithContext(p.t.Context(), method, p.base+address, strings.NewReader(form.Encode()))
	require.NoError(p.t, err)
	req.Header = p.header.Clone()
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if form.Has("browser_key") {
		p.browserKey = form.Get("browser_key")
	}
	if !p.noScripts {
		req.Header.Set("Charter-Browser-Key", cmp.Or(p.browserKey, "none"))
	}
	response, err := p.client.Do(req)
	require.NoError(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	root, err := html.Parse(strings.NewReader(string(body)))
	require.NoError(p.t, err)
	return &page{person: p, Response: response, source: string(body), root: root}
}

// formToken returns the token that the person's forms carry.
func (p *person) formToken() []string {
	return fieldsOf(p.get("/").find("form")[0])["form_token"]
}

type page struct {
	*person
	*http.Response
	source string
	root   *html.Node
}

func (p *page) says(status int, texts ...string) *page {
	p.t.Helper()
	text := textOf(p.root)
	require.Equal(p.t, status, p.StatusCode, "%s: %s", p.Request.URL, text)
	for _, want := range texts {
		require.Contains(p.t, text, want, p.Request.URL.String())
	}
	return p
}

func (p *page) omits(texts ...string) *page {
	p.t.Helper()
	for _, unwanted := range texts {
		require.NotContains(p.t, textOf(p.root), unwanted, p.Request.URL.String())
	}
	return p
}

func (p *page) find(tag string) []*html.Node { return find(p.root, tag) }

func (p *page) buttons() (labels []string) {
	for _, button := range p.find("button") {
		if label := textOf(button); label != "" && label != "Sign out" {
			labels = append(labels, label)
		}
	}
	return labels
}

// follow opens the first link whose text starts with label.
func (p *page) follow(label string) *page {
	p.t.Helper()
	links := p.find("a")
	i := slices.IndexFunc(links, func(a *html.Node) bool { return strings.HasPrefix(textOf(a), label) })
	require.GreaterOrEqual(p.t, i, 0, "no link %q in %s", label, textOf(p.root))
	return p.get(attribute(links[i], "href"))
}

// press posts the form of the button with this label, with the given fields filled in.
func (p *page) press(label string, typed url.Values) *page {
	p.t.Helper()
	for _, form := range p.find("form") {
		for _, button := range find(form, "button") {
			if textOf(button) != label {
				continue
			}
			fields := fieldsOf(form)
			if name := attribute(button, "name"); name != "" {
				fields.Set(name, attribute(button, "value"))
			}
			for name, values := range typed {
				fields[name] = values
			}
			return p.post(attribute(form, "action"), fields)
		}
	}
	require.FailNow(p.t, "no such button", "%q is not among %q", label, p.buttons())
	return nil
}

// boxes returns the values of the page's checkboxes of one name.
func (p *page) boxes(name string) (values []string) {
	for _, input := range p.find("input") {
		if attribute(input, "name") == name {
			values = append(values, attribute(input, "value"))
		}
	}
	return values
}

func fieldsOf(form *html.Node) url.Values {
	fields := url.Values{}
	for _, input := range find(form, "input") {
		checked := slices.ContainsFunc(input.Attr, func(a html.Attribute) bool { return a.Key == "checked" })
		if attribute(input, "type") != "checkbox" || checked {
			fields.Add(attribute(input, "name"), attribute(input, "value"))
		}
	}
	return fields
}

func because(reason string) url.Values { return url.Values{"reason": {reason}} }

func find(root *html.Node, tag string) (found []*html.Node) {
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && node.Data == tag {
			found = append(found, node)
		}
	}
	return found
}

func attribute(node *html.Node, name string) string {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func textOf(root *html.Node) string {
	var words []string
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			words = append(words, strings.Fields(node.Data)...)
		}
	}
	return strings.Join(words, " ")
}

// crawl visits every page that links lead to from the inbox.
func (p *person) crawl(visit func(address string, got *page)) {
	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		got := p.get(queue[0])
		visit(queue[0], got)
		for _, a := range got.find("a") {
			if address, _, _ := strings.Cut(attribute(a, "href"), "#"); address != "" && !seen[address] {
				seen[address], queue = true, append(queue, address)
			}
		}
	}
}
